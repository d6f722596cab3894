//! Filters for code that nobody would write a test for: diagnostics, hints and placeholders.

use syn::{Block, Expr, Macro, Stmt};

use super::{Dropped, Filter};
use crate::rust::mutate::context::{Node, NodeContext};
use crate::rust::mutate::shapes::{PANICS, bare, callee, statement_macro};
use crate::rust::syntax::macro_name;

const LOGS: &[&str] = &["trace", "debug", "info", "warn", "error", "log", "event", "dbg"];
const PRINTS: &[&str] = &["print", "println", "eprint", "eprintln"];
const CAPACITY_HINTS: &[&str] = &["reserve", "reserve_exact", "shrink_to", "shrink_to_fit"];

pub(in crate::rust::mutate) fn is_logging(invocation: &Macro) -> bool {
    let name = macro_name(invocation);
    LOGS.contains(&name.as_str()) || PRINTS.contains(&name.as_str())
}

/// The arguments of logging and of debug assertions, and the messages of panics and assertions.
pub(super) fn macros(context: &NodeContext) -> Vec<Dropped> {
    let Node::Macro(invocation, arguments) = context.node else { return Vec::new() };
    let (kept, filter) = match macro_name(invocation).as_str() {
        _ if is_logging(invocation) => (0, Filter::Logging),
        "debug_assert" | "debug_assert_eq" | "debug_assert_ne" => (0, Filter::DebugAssertion),
        "assert" => (1, Filter::PanicMessage),
        "assert_eq" | "assert_ne" => (2, Filter::PanicMessage),
        name if PANICS.contains(&name) => (0, Filter::PanicMessage),
        _ => return Vec::new(),
    };
    arguments.iter().skip(kept).map(|argument| Dropped::within(context.expression_range(argument), filter)).collect()
}

/// The message of `expect`, and the size given to `with_capacity` or `reserve`.
pub(super) fn arguments(context: &NodeContext) -> Vec<Dropped> {
    let Some(call) = context.expression() else { return Vec::new() };
    let (first, owner) = match call {
        Expr::MethodCall(call) => (call.args.first(), None),
        Expr::Call(call) => (call.args.first(), owner(&call.func)),
        _ => return Vec::new(),
    };
    let (Some(first), Some(name)) = (first, callee(call)) else { return Vec::new() };
    let filter = match name.as_str() {
        "expect" | "expect_err" if is_message(first) => Filter::PanicMessage,
        // A project's own `with_capacity` may set a length.
        "with_capacity" | "with_capacity_and_hasher"
            if owner.as_ref().is_some_and(|owner| !context.file.types.is_declared(owner)) =>
        {
            Filter::CapacityHint
        }
        name if CAPACITY_HINTS.contains(&name) && !context.file.types.declares_function(name) => Filter::CapacityHint,
        _ => return Vec::new(),
    };
    vec![Dropped::within(context.expression_range(first), filter)]
}

/// `Vec` in `Vec::with_capacity`.
fn owner(function: &Expr) -> Option<String> {
    let Expr::Path(path) = function else { return None };
    path.path.segments.iter().nth_back(1).map(|owner| owner.ident.to_string()).filter(|owner| owner != "Self")
}

fn is_message(argument: &Expr) -> bool {
    matches!(argument, Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(_), .. }) | Expr::Reference(_) | Expr::Macro(_))
}

/// Deleting a statement that only logs, reserves memory or drops a value sooner.
pub(super) fn statements(context: &NodeContext) -> Vec<Dropped> {
    let Node::Block(block) = context.node else { return Vec::new() };
    let dropped = |statement: &Stmt| {
        let filter = match statement {
            _ if statement_macro(statement).is_some_and(is_logging) => Filter::Logging,
            Stmt::Expr(call, _) => match callee(call)?.as_str() {
                "drop" => Filter::EarlyDrop,
                name if CAPACITY_HINTS.contains(&name) && !context.file.types.declares_function(name) => {
                    Filter::CapacityHint
                }
                _ => return None,
            },
            _ => return None,
        };
        Some(Dropped::exactly(context.file.parsed.statement_range(statement), "", filter))
    };
    block.stmts.iter().filter_map(dropped).collect()
}

/// Conditions that are fixed at build time, or that guard only a log line or a debug assertion.
pub(super) fn conditions(context: &NodeContext) -> Vec<Dropped> {
    let Some(Expr::If(branch)) = context.expression() else { return Vec::new() };
    let is_alone = branch.else_branch.is_none();
    let filter = match bare(&branch.cond) {
        Expr::Macro(condition) if macro_name(&condition.mac) == "cfg" => Filter::BuildCondition,
        // A `let` condition often does the work whose failure is logged.
        Expr::Let(_) => return Vec::new(),
        _ if is_alone && only_invokes(&branch.then_branch, LOGS) => Filter::Logging,
        _ if is_alone && only_invokes(&branch.then_branch, &["debug_assert", "debug_assert_eq", "debug_assert_ne"]) => {
            Filter::DebugAssertion
        }
        _ => return Vec::new(),
    };
    vec![Dropped::within(context.expression_range(&branch.cond), filter)]
}

/// Functions that only log, and functions and arms that are not written yet or never run.
pub(super) fn bodies(context: &NodeContext) -> Vec<Dropped> {
    match context.node {
        Node::Function(function) => {
            let kinds = [(LOGS, Filter::Logging), (&["todo", "unimplemented", "unreachable"], Filter::Placeholder)];
            let kind = kinds.into_iter().filter(|(names, _)| only_invokes(function.block, names));
            kind.map(|(_, filter)| Dropped::within(context.range(function.block.brace_token.span.join()), filter))
                .collect()
        }
        Node::Expression(Expr::Match(choice)) => {
            let never_runs = |arm: &&syn::Arm| matches!(bare(&arm.body), Expr::Macro(body) if macro_name(&body.mac) == "unreachable");
            choice
                .arms
                .iter()
                .filter(never_runs)
                .map(|arm| Dropped::exactly(context.range(arm), "", Filter::Placeholder))
                .collect()
        }
        _ => Vec::new(),
    }
}

fn only_invokes(block: &Block, names: &[&str]) -> bool {
    let is_named = |invocation: &Macro| names.contains(&macro_name(invocation).as_str());
    !block.stmts.is_empty() && block.stmts.iter().all(|statement| statement_macro(statement).is_some_and(is_named))
}
