//! Questions about the shape of code, which several operators and filters ask.

use std::collections::HashSet;

use syn::visit::{self, Visit};
use syn::{Block, Expr, Macro, Pat, Stmt};

use crate::rust::names::last_name;
use crate::rust::syntax::macro_name;
pub(super) use crate::rust::syntax::{bindings, guard, is_conditional, statement_attributes};

pub(super) const PANICS: &[&str] = &["panic", "unreachable", "todo", "unimplemented"];

/// Looks through parentheses, and through braces around a single expression.
pub(super) fn bare(mut expression: &Expr) -> &Expr {
    loop {
        expression = match expression {
            Expr::Paren(inner) => &inner.expr,
            Expr::Block(inner) => match inner.block.stmts.as_slice() {
                [Stmt::Expr(only, None)] if inner.label.is_none() => only,
                _ => return expression,
            },
            _ => return expression,
        };
    }
}

/// The name, if the expression is a plain variable.
pub(super) fn variable(expression: &Expr) -> Option<String> {
    let Expr::Path(path) = expression else { return None };
    path.path.get_ident().map(ToString::to_string)
}

/// The name of the function or method that the expression calls.
pub(super) fn callee(expression: &Expr) -> Option<String> {
    match expression {
        Expr::MethodCall(call) => Some(call.method.to_string()),
        Expr::Call(call) => match &*call.func {
            Expr::Path(path) => Some(last_name(&path.path)),
            _ => None,
        },
        _ => None,
    }
}

pub(super) fn statement_macro(statement: &Stmt) -> Option<&Macro> {
    match statement {
        Stmt::Macro(statement) => Some(&statement.mac),
        Stmt::Expr(Expr::Macro(expression), _) => Some(&expression.mac),
        _ => None,
    }
}

/// Whether control plainly never gets past the expression.
pub(super) fn diverges(expression: &Expr) -> bool {
    match expression {
        Expr::Return(_) | Expr::Break(_) | Expr::Continue(_) => true,
        Expr::Macro(invocation) => macro_diverges(&invocation.mac),
        Expr::Block(inner) => inner.label.is_none() && inner.block.stmts.last().is_some_and(always_diverges),
        Expr::Call(call) => {
            matches!(&*call.func, Expr::Path(path) if path.path.segments.iter().any(|segment| segment.ident == "process"))
                && callee(expression).is_some_and(|name| name == "exit" || name == "abort")
        }
        _ => false,
    }
}

/// Whatever `cfg` says.
pub(super) fn always_diverges(statement: &Stmt) -> bool {
    statement_diverges(statement) && statement_attributes(statement).is_empty()
}

pub(super) fn statement_diverges(statement: &Stmt) -> bool {
    match statement {
        Stmt::Expr(expression, _) => diverges(expression),
        Stmt::Macro(statement) => macro_diverges(&statement.mac),
        Stmt::Local(_) | Stmt::Item(_) => false,
    }
}

fn macro_diverges(invocation: &Macro) -> bool {
    let name = macro_name(invocation);
    name == "bail" || PANICS.contains(&name.as_str())
}

/// Whether the target of an assignment is, or holds, one of these variables.
pub(super) fn is_among(target: &Expr, names: &HashSet<String>) -> bool {
    match target {
        Expr::Tuple(tuple) => tuple.elems.iter().any(|part| is_among(part, names)),
        _ => variable(target).is_some_and(|name| names.contains(&name)),
    }
}

/// Whether the block assigns to any of these variables.
pub(super) fn assigns(block: &Block, names: &HashSet<String>) -> bool {
    struct Search<'a>(&'a HashSet<String>, bool);
    impl Visit<'_> for Search<'_> {
        fn visit_expr_assign(&mut self, assignment: &syn::ExprAssign) {
            self.1 |= is_among(&assignment.left, self.0);
            visit::visit_expr_assign(self, assignment);
        }
    }
    let mut search = Search(names, false);
    if !names.is_empty() {
        search.visit_block(block);
    }
    search.1
}

/// The variables that these statements hand over whole, and so may move.
pub(super) fn handed_over(statements: &[Stmt]) -> HashSet<String> {
    struct Search(HashSet<String>);
    impl Visit<'_> for Search {
        fn visit_expr(&mut self, expression: &Expr) {
            match expression {
                Expr::Call(call) => self.0.extend(call.args.iter().filter_map(variable)),
                Expr::MethodCall(call) => {
                    let consumed = call.method.to_string().starts_with("into").then_some(&*call.receiver);
                    self.0.extend(call.args.iter().chain(consumed).filter_map(variable));
                }
                Expr::Struct(literal) => self.0.extend(literal.fields.iter().filter_map(|field| variable(&field.expr))),
                Expr::Assign(assignment) => self.0.extend(variable(&assignment.right)),
                _ => {}
            }
            visit::visit_expr(self, expression);
        }
    }
    let mut search = Search(HashSet::new());
    statements.iter().for_each(|statement| search.visit_stmt(statement));
    search.0
}

/// Whether an arm takes every value that reaches it, in every build.
pub(super) fn is_catch_all(arm: &syn::Arm) -> bool {
    fn takes_all(pattern: &Pat) -> bool {
        match pattern {
            Pat::Wild(_) | Pat::Rest(_) => true,
            Pat::Ident(binding) => match &binding.subpat {
                Some((_, inner)) => takes_all(inner),
                None => !bindings(pattern).is_empty(),
            },
            Pat::Or(choice) => choice.cases.iter().any(takes_all),
            Pat::Paren(inner) => takes_all(&inner.pat),
            Pat::Reference(inner) => takes_all(&inner.pat),
            Pat::Tuple(tuple) => tuple.elems.iter().all(takes_all),
            _ => false,
        }
    }
    takes_all(&arm.pat) && !is_conditional(&arm.attrs)
}
