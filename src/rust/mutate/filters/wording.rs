//! The filter for the wording of errors. A test that pins a sentence breaks with each edit to it, so few are written.

use syn::visit::{self, Visit};
use syn::{Expr, LitStr, Macro};

use super::Dropped;
use crate::base::model::Noise;
use crate::base::text::{is_one_of, words};
use crate::rust::mutate::context::{Node, NodeContext};
use crate::rust::syntax::{macro_arguments, macro_name, spelled};

/// Methods and macros whose arguments describe an error.
const DESCRIBERS: &str = "ok_or ok_or_else map_err context with_context wrap_err wrap_err_with expecting \
    anyhow bail ensure eyre format_err";

/// Prose in an error's value, or in the function that spells an error out. A single word may be a code, and stays.
pub(super) fn errors(context: &NodeContext) -> Vec<Dropped> {
    let describes = |name: &str| is_one_of(name, DESCRIBERS);
    let mut prose = Prose(context, Vec::new());
    match context.node {
        Node::Expression(Expr::Call(call))
            if matches!(*call.func, Expr::Path(_)) && names_error(&spelled(&call.func)) =>
        {
            call.args.iter().for_each(|argument| prose.visit_expr(argument));
        }
        Node::Expression(Expr::Struct(value)) if names_error(&spelled(&value.path)) => prose.visit_expr_struct(value),
        Node::Expression(Expr::MethodCall(call)) if describes(&call.method.to_string()) => {
            call.args.iter().for_each(|argument| prose.visit_expr(argument));
        }
        Node::Macro(invocation, arguments) if describes(&macro_name(invocation)) => {
            let condition = usize::from(macro_name(invocation) == "ensure");
            arguments.iter().skip(condition).for_each(|argument| prose.visit_expr(argument));
        }
        Node::Function(function) => {
            let name = &function.signature.ident;
            let is_of_error = function.owner.is_some_and(|owner| names_error(&spelled(&owner.self_ty)));
            if name == "expecting" || is_of_error && (name == "fmt" || name == "description") {
                prose.visit_block(function.block);
            }
        }
        _ => {}
    }
    prose.1
}

fn names_error(path: &str) -> bool {
    words(path).any(|word| matches!(word, "Err" | "error") || word.ends_with("Error") || word.ends_with("ErrorKind"))
}

struct Prose<'a>(&'a NodeContext<'a>, Vec<Dropped>);

impl Visit<'_> for Prose<'_> {
    fn visit_lit_str(&mut self, text: &LitStr) {
        if text.value().trim().contains(' ') {
            self.1.push(Dropped::noise(self.0.range(text.span()), Noise::ErrorMessage));
        }
    }

    /// What decides between two messages is logic.
    fn visit_expr_if(&mut self, branch: &syn::ExprIf) {
        self.visit_block(&branch.then_branch);
        branch.else_branch.iter().for_each(|(_, otherwise)| self.visit_expr(otherwise));
    }

    fn visit_macro(&mut self, invocation: &Macro) {
        macro_arguments(invocation).iter().for_each(|argument| visit::visit_expr(self, argument));
    }
}
