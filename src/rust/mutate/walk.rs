//! Walks the code of one item, and shows each node to every operator and filter.

use std::ops::Range;

use syn::visit::{self, Visit};
use syn::{Attribute, Block, Expr, FnArg, Label, Lit, Local, Macro, Pat, ReturnType, Stmt, Type, UnOp};

use super::context::{Edit, File, Loop, LoopKind, Node, NodeContext, Place};
use super::filters::{self, Dropped, Filter};
use super::items::{Code, Item};
use super::locals::Locals;
use super::macros;
use super::markers::has_skip_attribute;
use super::omission::Omission;
use super::operators;
use super::shapes;
use crate::engine::planning::TABLE_LENGTH;
use crate::rust::syntax::{
    Fragment, MacroKind, expression_attributes, holds_let, is_test_code, macro_arguments, macro_kind, macro_name,
};

#[derive(Default)]
pub(super) struct Found {
    pub edits: Vec<Edit>,
    pub dropped: Vec<Dropped>,
    pub omissions: Vec<Omission>,
}

pub(super) fn walk(file: &File, item: &Item) -> Found {
    let (locals, loops, found) = Default::default();
    let mut walker = Walker { file, locals, loops, returned: Place::Declared, found };
    match &item.code {
        Code::Macro(invocation) => walker.invocation(invocation),
        Code::Value(value) => walker.expression(value, Place::Declared),
        Code::Function(function) => {
            walker.locals.variables = file.types.variables(function);
            for input in &function.signature.inputs {
                if let FnArg::Typed(input) = input {
                    walker.locals.declare(&input.pat, Some(&input.ty), None);
                }
            }
            walker.returned = returned_place(&function.signature.output, Place::Unit);
            walker.show(Node::Function(function), walker.returned);
            walker.block(function.block, walker.returned);
        }
    }
    item.macros.iter().for_each(|invocation| macros::adapt(file, invocation, &mut walker.found.edits));
    walker.found
}

fn returned_place(output: &ReturnType, unwritten: Place) -> Place {
    match output {
        ReturnType::Default => unwritten,
        ReturnType::Type(_, returned) => match &**returned {
            Type::Tuple(tuple) if tuple.elems.is_empty() => Place::Unit,
            Type::ImplTrait(_) => Place::Inferred,
            _ => Place::Declared,
        },
    }
}

struct Walker<'a> {
    file: &'a File<'a>,
    locals: Locals,
    loops: Vec<Loop>,
    /// The place of a value after `return`.
    returned: Place,
    found: Found,
}

impl Walker<'_> {
    fn show(&mut self, node: Node, place: Place) {
        let context = NodeContext { node, place, file: self.file, locals: &self.locals, loops: &self.loops };
        self.found.edits.extend(operators::ALL.iter().flat_map(|edits| edits(&context)));
        self.found.dropped.extend(filters::ALL.iter().flat_map(|dropped| dropped(&context)));
    }

    /// Whether to walk code with these attributes: not if it is test code. A skip marker is noted.
    fn enters(&mut self, attributes: &[Attribute], bytes: impl Fn() -> Range<usize>) -> bool {
        if has_skip_attribute(attributes) {
            self.found.dropped.push(Dropped::within(bytes(), Filter::Attribute));
        }
        !is_test_code(attributes)
    }

    fn block(&mut self, block: &Block, place: Place) {
        let parsed = self.file.parsed;
        let last = block.stmts.iter().rposition(|statement| !matches!(statement, Stmt::Item(_)));
        for (index, statement) in block.stmts.iter().enumerate() {
            let attributes = shapes::statement_attributes(statement);
            if !self.enters(attributes, || parsed.statement_range(statement)) {
                continue;
            }
            // With its neighbours switched off by `cfg`, a statement may be the block's value.
            let is_last = Some(index) == last || shapes::is_conditional(attributes);
            match statement {
                Stmt::Local(local) => self.local(local),
                Stmt::Macro(statement) => self.invocation(&statement.mac),
                Stmt::Expr(expression, None) => self.expression(expression, if is_last { place } else { Place::Unit }),
                Stmt::Expr(expression, Some(_)) => self.expression(expression, Place::Inferred),
                Stmt::Item(_) => {}
            }
        }
        // Last, so that the block's own declarations are known.
        self.show(Node::Block(block), place);
    }

    fn local(&mut self, local: &Local) {
        let (pattern, declared): (&Pat, Option<&Type>) = match &local.pat {
            Pat::Type(typed) => (&typed.pat, Some(&typed.ty)),
            pattern => (pattern, None),
        };
        match &local.init {
            None => self.locals.deferred.extend(shapes::bindings(pattern)),
            Some(init) => {
                self.expression(&init.expr, if declared.is_some() { Place::Declared } else { Place::Inferred });
                init.diverge.iter().for_each(|(_, otherwise)| self.expression(otherwise, Place::Declared));
            }
        }
        self.locals.declare(pattern, declared, local.init.as_ref().map(|init| &*init.expr));
    }

    fn expression(&mut self, expression: &Expr, place: Place) {
        let parsed = self.file.parsed;
        if !self.enters(expression_attributes(expression), || parsed.expression_range(expression)) {
            return;
        }
        self.show(Node::Expression(expression), place);
        // A type that is declared for the whole is declared for its parts.
        let part = if place == Place::Declared { place } else { Place::Inferred };
        match expression {
            Expr::Binary(chain) if place == Place::LetChain && matches!(chain.op, syn::BinOp::And(_)) => {
                self.expression(&chain.left, place);
                self.expression(&chain.right, place);
            }
            Expr::Unary(unary) if matches!(unary.op, UnOp::Neg(_)) => self.expression(&unary.expr, Place::Negated),
            Expr::Paren(inner) => self.expression(&inner.expr, part),
            Expr::Tuple(tuple) => tuple.elems.iter().for_each(|element| self.expression(element, part)),
            Expr::Array(array) => self.list(array.elems.iter().collect(), Place::Declared),
            Expr::Call(call) if matches!(shapes::callee(expression).as_deref(), Some("Some" | "Ok" | "Err")) => {
                call.args.iter().for_each(|argument| self.expression(argument, part));
            }
            // Methods often take any kind of range, where functions as a rule name one.
            Expr::Call(call) if !matches!(shapes::callee(expression).as_deref(), Some("from_iter" | "zip")) => {
                self.expression(&call.func, Place::Inferred);
                for argument in &call.args {
                    let is_range = matches!(argument, Expr::Range(_));
                    self.expression(argument, if is_range { Place::Declared } else { Place::Inferred });
                }
            }
            Expr::Repeat(repeat) => {
                self.expression(&repeat.expr, part);
                // Another length would be another type.
                match (place, &*repeat.len) {
                    (Place::Declared, Expr::Lit(_)) => {}
                    _ => self.expression(&repeat.len, Place::Inferred),
                }
            }
            Expr::Assign(assignment) => {
                self.expression(&assignment.left, Place::Inferred);
                self.expression(&assignment.right, Place::Declared);
            }
            Expr::Return(jump) => jump.expr.iter().for_each(|value| self.expression(value, self.returned)),
            Expr::Macro(invocation) => self.invocation(&invocation.mac),
            Expr::Verbatim(tokens) => self.found.omissions.push(Omission::of_unknown_syntax(parsed.range(tokens))),
            _ => self.control_flow(expression, place),
        }
    }

    fn control_flow(&mut self, expression: &Expr, place: Place) {
        match expression {
            Expr::If(branch) => {
                self.condition(&branch.cond);
                self.block(&branch.then_branch, if branch.else_branch.is_some() { place } else { Place::Unit });
                branch.else_branch.iter().for_each(|(_, otherwise)| self.expression(otherwise, place));
            }
            Expr::Match(choice) => {
                self.expression(&choice.expr, Place::Inferred);
                let parsed = self.file.parsed;
                for arm in &choice.arms {
                    if self.enters(&arm.attrs, || parsed.range(arm)) {
                        shapes::guard(&arm.pat).inspect(|guard| self.condition(guard));
                        self.expression(&arm.body, place);
                    }
                }
            }
            Expr::While(repeat) => {
                self.condition(&repeat.cond);
                self.looped(&repeat.label, LoopKind::Plain, &repeat.body, Place::Unit);
            }
            Expr::ForLoop(repeat) => {
                self.expression(&repeat.expr, Place::Inferred);
                self.looped(&repeat.label, LoopKind::Plain, &repeat.body, Place::Unit);
            }
            Expr::Loop(repeat) => {
                let is_plain = place == Place::Unit && !shapes::assigns(&repeat.body, &self.locals.deferred);
                let kind = if is_plain { LoopKind::Plain } else { LoopKind::Committed };
                self.looped(&repeat.label, kind, &repeat.body, Place::Unit);
            }
            Expr::Block(inner) => self.looped(&inner.label, LoopKind::LabelledBlock, &inner.block, place),
            Expr::Unsafe(inner) => self.block(&inner.block, place),
            Expr::Closure(closure) => {
                let returned = returned_place(&closure.output, Place::Inferred);
                let outer = std::mem::replace(&mut self.returned, returned);
                self.expression(&closure.body, returned);
                self.returned = outer;
            }
            _ => visit::visit_expr(self, expression),
        }
    }

    fn condition(&mut self, condition: &Expr) {
        self.expression(condition, if holds_let(condition) { Place::LetChain } else { Place::Inferred });
    }

    fn looped(&mut self, label: &Option<Label>, kind: LoopKind, body: &Block, place: Place) {
        self.loops.push(Loop { label: label.as_ref().map(|label| label.name.ident.to_string()), kind });
        self.block(body, place);
        self.loops.pop();
    }

    fn list(&mut self, elements: Vec<&Expr>, place: Place) {
        if elements.len() >= TABLE_LENGTH && elements.iter().all(|element| is_plain_value(element)) {
            let ends = [elements[0], elements[elements.len() - 1]].map(|end| self.file.parsed.expression_range(end));
            let construct = format!("table of {} values", elements.len());
            let reason = "a mutant for each entry would bury the rest";
            return self.found.omissions.push(Omission::new(ends[0].start..ends[1].end, construct, reason));
        }
        elements.into_iter().for_each(|element| self.expression(element, place));
    }

    fn invocation(&mut self, invocation: &Macro) {
        let arguments = macro_arguments(invocation);
        self.show(Node::Macro(invocation, &arguments), Place::Inferred);
        let name = macro_name(invocation);
        if arguments.is_empty() || matches!(name.as_str(), "assert" | "ensure") && arguments.len() == 1 {
            let outside = std::mem::take(&mut self.found.edits);
            self.list(arguments.iter().collect(), Place::Inferred);
            self.fragments(invocation);
            let mut inside = std::mem::replace(&mut self.found.edits, outside);
            macros::adapt(self.file, invocation, &mut inside);
            self.found.edits.append(&mut inside);
        } else {
            let format_string = format_string(&name, &arguments);
            let values = arguments.iter().enumerate().filter(|(index, _)| Some(*index) != format_string);
            self.list(values.map(|(_, value)| value).collect(), Place::Inferred);
        }
    }

    /// Whatever parses as code in a macro whose grammar is not known.
    fn fragments(&mut self, invocation: &Macro) {
        let (parsed, kind) = (self.file.parsed, macro_kind(invocation));
        if filters::is_logging(invocation) || kind == MacroKind::PropertyTests {
            return;
        }
        let (fragments, mut values) = (parsed.fragments(invocation), Vec::new());
        if fragments.is_empty() && macro_arguments(invocation).is_empty() {
            self.found.omissions.extend(Omission::of_macro(parsed, invocation, ""));
        }
        // A jump in a template belongs to a loop where the macro is used.
        let is_template = matches!(kind, MacroKind::Definition | MacroKind::Quote);
        let loops = is_template.then(|| std::mem::take(&mut self.loops));
        let returned = std::mem::replace(&mut self.returned, Place::Declared);
        for fragment in fragments {
            match fragment {
                Fragment::Block(block) => self.block(block, Place::Declared),
                Fragment::Expression(value) => values.push(&**value),
            }
        }
        // The first string that a macro is given is as a rule a format or a name.
        let first_text = values.iter().position(|value| is_text(value)).filter(|_| !is_template);
        first_text.map(|index| values.remove(index));
        self.list(values, Place::Declared);
        self.returned = returned;
        self.loops.extend(loops.into_iter().flatten());
    }
}

/// The position of a macro's format string among its arguments.
fn format_string(name: &str, arguments: &[Expr]) -> Option<usize> {
    let values_before = match name {
        "vec" | "smallvec" | "matches" | "try" | "ready" | "dbg" => return None,
        "assert_eq" | "assert_ne" | "debug_assert_eq" | "debug_assert_ne" => 2,
        _ => 0,
    };
    arguments.iter().skip(values_before).position(is_text).map(|index| index + values_before)
}

fn is_text(argument: &Expr) -> bool {
    match argument {
        Expr::Lit(literal) => matches!(literal.lit, Lit::Str(_)),
        Expr::Macro(inner) => macro_name(&inner.mac) == "concat",
        _ => false,
    }
}

fn is_plain_value(expression: &Expr) -> bool {
    match expression {
        Expr::Lit(_) | Expr::Path(_) => true,
        Expr::Unary(inner) => is_plain_value(&inner.expr),
        Expr::Reference(inner) => is_plain_value(&inner.expr),
        Expr::Cast(inner) => is_plain_value(&inner.expr),
        Expr::Range(range) => [&range.start, &range.end].into_iter().flatten().all(|end| is_plain_value(end)),
        Expr::Array(array) => array.elems.iter().all(is_plain_value),
        Expr::Tuple(tuple) => tuple.elems.iter().all(is_plain_value),
        Expr::Call(call) => call.args.iter().all(is_plain_value),
        Expr::Struct(literal) => literal.fields.iter().all(|field| is_plain_value(&field.expr)),
        _ => false,
    }
}

impl Visit<'_> for Walker<'_> {
    fn visit_expr(&mut self, expression: &Expr) {
        self.expression(expression, Place::Inferred);
    }

    fn visit_block(&mut self, block: &Block) {
        self.block(block, Place::Inferred);
    }

    fn visit_field_value(&mut self, field: &syn::FieldValue) {
        let parsed = self.file.parsed;
        if self.enters(&field.attrs, || parsed.range(field)) {
            self.expression(&field.expr, Place::Declared);
        }
    }

    fn visit_attribute(&mut self, _: &Attribute) {}
    fn visit_generic_argument(&mut self, _: &syn::GenericArgument) {}
    fn visit_pat(&mut self, _: &Pat) {}
    fn visit_type(&mut self, _: &Type) {}
}
