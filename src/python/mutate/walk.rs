//! Shows every statement and expression of a file to the operators and the filters.

use std::cmp::Reverse;
use std::ops::Range;

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{self as ast, Expr, Stmt};

use super::edit::Edit;
use super::filters::{self, Noisy};
use super::{expressions, statements};
use crate::base::model::{Noise, Operator};
use crate::engine::planning::TABLE_LENGTH;
use crate::python::syntax::{self, Parsed, range};

/// The name of the code that lies in no function or class.
const MODULE: &str = "<module>";

pub struct Found {
    pub edit: Edit,
    /// The path of the function or class around it, such as `Cart.total`.
    pub function: String,
    pub function_bytes: Range<usize>,
    pub noise: Option<Noise>,
}

/// In source order, the wider edit first.
pub fn walk(parsed: &Parsed) -> Vec<Found> {
    let mut walker = Walker { parsed, around: Vec::new(), noisy: Vec::new(), found: Vec::new() };
    walker.visit_body(parsed.body());
    walker.found.sort_by_key(|found| (found.edit.bytes.start, Reverse(found.edit.bytes.end)));
    walker.found
}

struct Walker<'a> {
    parsed: &'a Parsed<'a>,
    /// The functions and classes around the node, outermost first.
    around: Vec<(&'a str, Range<usize>)>,
    /// Those of the nodes around this one.
    noisy: Vec<Noisy>,
    found: Vec<Found>,
}

impl Walker<'_> {
    fn add(&mut self, edits: Vec<Edit>) {
        for mut edit in edits {
            edit.keep_apart(self.parsed.text);
            let covers = |noisy: &&Noisy| {
                noisy.bytes.start <= edit.bytes.start
                    && edit.bytes.end <= noisy.bytes.end
                    && noisy.only.is_none_or(|only| only == edit.operator)
            };
            let names: Vec<&str> = self.around.iter().map(|(name, _)| *name).collect();
            self.found.push(Found {
                function: if names.is_empty() { MODULE.to_owned() } else { names.join(".") },
                function_bytes: self.around.last().map(|(_, bytes)| bytes.clone()).unwrap_or_default(),
                noise: self.noisy.iter().find(covers).map(|noisy| noisy.noise),
                edit,
            });
        }
    }

    /// In a function of one statement, deleting that or returning `None` is the same as replacing the body.
    fn drop_twins(&mut self, first: usize, only: &Stmt) {
        let Some(body) = self.found.get(first).filter(|it| it.edit.operator == Operator::FunctionBody) else { return };
        let (bytes, returned) = (body.edit.bytes.clone(), only.as_return_stmt().and_then(|it| it.value.as_deref()));
        let is_twin = |found: &mut Found| match found.edit.operator {
            Operator::Statement => found.edit.bytes == bytes,
            Operator::ReturnValue => Some(&found.edit.bytes) == returned.map(range).as_ref(),
            _ => false,
        };
        let noise = self.found.extract_if(first.., is_twin).last().and_then(|twin| twin.noise);
        self.found[first].noise = self.found[first].noise.or(noise);
    }
}

impl<'a> Visitor<'a> for Walker<'a> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        if filters::is_declaration(statement) {
            return;
        }
        if let Stmt::If(branch) = statement
            && filters::is_type_checking(&branch.test)
        {
            return branch.elif_else_clauses.iter().for_each(|clause| self.visit_elif_else_clause(clause));
        }
        let (around, noisy, first) = (self.around.len(), self.noisy.len(), self.found.len());
        let name =
            statement.as_function_def_stmt().map(|it| &it.name).or(statement.as_class_def_stmt().map(|it| &it.name));
        self.around.extend(name.map(|name| (name.as_str(), range(name).start..range(statement).end)));
        self.noisy.extend(filters::in_statement(self.parsed, statement));
        self.add(statements::edits(self.parsed, statement));
        visitor::walk_stmt(self, statement);
        if let Some([only]) = statement.as_function_def_stmt().map(|it| syntax::without_docstring(&it.body)) {
            self.drop_twins(first, only);
        }
        self.around.truncate(around);
        self.noisy.truncate(noisy);
    }

    fn visit_expr(&mut self, expression: &'a Expr) {
        if let Some(value) = filters::cast_value(expression) {
            return self.visit_expr(value);
        } else if filters::is_type(expression) {
            return;
        }
        let noisy = self.noisy.len();
        self.noisy.extend(expression.as_call_expr().map(filters::in_call).unwrap_or_default());
        self.add(expressions::edits(self.parsed, expression));
        let elements = match expression {
            Expr::List(it) => &it.elts[..],
            Expr::Tuple(it) => &it.elts,
            Expr::Set(it) => &it.elts,
            _ => &[],
        };
        match elements.len() >= TABLE_LENGTH && elements.iter().all(Expr::is_literal_expr) {
            true => self.visit_expr(&elements[0]),
            false => visitor::walk_expr(self, expression),
        }
        self.noisy.truncate(noisy);
    }

    fn visit_comprehension(&mut self, comprehension: &'a ast::Comprehension) {
        for test in &comprehension.ifs {
            self.add(expressions::condition(test, range(test).end, true));
        }
        visitor::walk_comprehension(self, comprehension);
    }

    /// `f"{x=}"` prints the text of its expression, probes and all.
    fn visit_interpolated_string_element(&mut self, element: &'a ast::InterpolatedStringElement) {
        if element.as_interpolation().is_none_or(|field| field.debug_text.is_none()) {
            visitor::walk_interpolated_string_element(self, element);
        }
    }

    fn visit_annotation(&mut self, _: &'a Expr) {}

    fn visit_type_params(&mut self, _: &'a ast::TypeParams) {}

    fn visit_pattern(&mut self, _: &'a ast::Pattern) {}
}
