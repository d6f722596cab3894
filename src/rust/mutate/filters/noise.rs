//! Filters for code that nobody would write a test for: diagnostics and placeholders.

use syn::{Block, Expr, Macro, Stmt};

use super::{Dropped, Filter};
use crate::base::model::Noise;
use crate::rust::mutate::context::{Node, NodeContext};
use crate::rust::mutate::shapes::{PANICS, bare, callee, statement_macro};
use crate::rust::syntax::macro_name;

const LOGS: &[&str] = &["trace", "debug", "info", "warn", "error", "log", "event", "dbg"];
const PRINTS: &[&str] = &["print", "println", "eprint", "eprintln"];

pub(in crate::rust::mutate) fn is_logging(invocation: &Macro) -> bool {
    let name = macro_name(invocation);
    LOGS.contains(&name.as_str()) || PRINTS.contains(&name.as_str()) || name.rsplit('_').next() == Some("span")
}

/// The arguments of logging and of debug assertions, and the messages of panics and assertions.
pub(super) fn macros(context: &NodeContext) -> Vec<Dropped> {
    let Node::Macro(invocation, arguments) = context.node else { return Vec::new() };
    let (kept, filter) = match macro_name(invocation).as_str() {
        _ if is_logging(invocation) => (0, Noise::Logging),
        "debug_assert" | "debug_assert_eq" | "debug_assert_ne" => (0, Noise::DebugAssertion),
        "assert" => (1, Noise::PanicMessage),
        "assert_eq" | "assert_ne" => (2, Noise::PanicMessage),
        name if PANICS.contains(&name) => (0, Noise::PanicMessage),
        _ => return Vec::new(),
    };
    arguments.iter().skip(kept).map(|argument| Dropped::noise(context.expression_range(argument), filter)).collect()
}

/// The message of `expect`.
pub(super) fn arguments(context: &NodeContext) -> Vec<Dropped> {
    let Some(Expr::MethodCall(call)) = context.expression() else { return Vec::new() };
    let message =
        call.args.first().filter(|it| is_message(it) && (call.method == "expect" || call.method == "expect_err"));
    message.map(|it| Dropped::noise(context.expression_range(it), Noise::PanicMessage)).into_iter().collect()
}

fn is_message(argument: &Expr) -> bool {
    matches!(argument, Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(_), .. }) | Expr::Reference(_) | Expr::Macro(_))
}

/// Deleting a statement that only logs, or drops a value sooner.
pub(super) fn statements(context: &NodeContext) -> Vec<Dropped> {
    let Node::Block(block) = context.node else { return Vec::new() };
    let dropped = |statement: &Stmt| {
        let filter = match statement {
            _ if statement_macro(statement).is_some_and(is_logging) => Noise::Logging,
            Stmt::Expr(call, _) if callee(call)? == "drop" => Noise::EarlyDrop,
            _ => return None,
        };
        Some(Dropped::exactly(context.file.parsed.statement_range(statement), "", Filter::Noise(filter)))
    };
    block.stmts.iter().filter_map(dropped).collect()
}

/// Conditions that are fixed at build time, or that guard only a log line or a debug assertion.
pub(super) fn conditions(context: &NodeContext) -> Vec<Dropped> {
    let Some(Expr::If(branch)) = context.expression() else { return Vec::new() };
    let is_alone = branch.else_branch.is_none();
    let filter = match bare(&branch.cond) {
        Expr::Macro(condition) if macro_name(&condition.mac) == "cfg" => Noise::BuildCondition,
        // A `let` condition often does the work whose failure is logged.
        Expr::Let(_) => return Vec::new(),
        _ if is_alone && only_invokes(&branch.then_branch, LOGS) => Noise::Logging,
        _ if is_alone && only_invokes(&branch.then_branch, &["debug_assert", "debug_assert_eq", "debug_assert_ne"]) => {
            Noise::DebugAssertion
        }
        _ => return Vec::new(),
    };
    vec![Dropped::noise(context.expression_range(&branch.cond), filter)]
}

/// Functions that only log, and functions and arms that are not written yet or never run.
pub(super) fn bodies(context: &NodeContext) -> Vec<Dropped> {
    match context.node {
        Node::Function(function) => {
            let kinds = [(LOGS, Noise::Logging), (&["todo", "unimplemented", "unreachable"], Noise::Placeholder)];
            let kind = kinds.into_iter().filter(|(names, _)| only_invokes(function.block, names));
            kind.map(|(_, filter)| Dropped::noise(context.range(function.block.brace_token.span.join()), filter))
                .collect()
        }
        Node::Expression(Expr::Match(choice)) => {
            let never_runs = |arm: &&syn::Arm| matches!(bare(&arm.body), Expr::Macro(body) if macro_name(&body.mac) == "unreachable");
            let dropped = |arm| Dropped::exactly(context.range(arm), "", Filter::Noise(Noise::Placeholder));
            choice.arms.iter().filter(never_runs).map(dropped).collect()
        }
        _ => Vec::new(),
    }
}

fn only_invokes(block: &Block, names: &[&str]) -> bool {
    let is_named = |invocation: &Macro| names.contains(&macro_name(invocation).as_str());
    !block.stmts.is_empty() && block.stmts.iter().all(|statement| statement_macro(statement).is_some_and(is_named))
}
