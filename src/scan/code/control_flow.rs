//! Errors that are dropped unseen, and statements that can never run.

use std::ops::Range;

use syn::{Block, Expr, Macro, Pat, Stmt};

use super::context::{Context, Fault, Hit, Kind, ends_in};
use crate::base::text::is_one_of;
use crate::rust::names::last_name;
use crate::rust::syntax::{expression_attributes, macro_arguments, macro_name};

const HANDLE_IT: &str =
    "Return the error with `?` or handle it. If it cannot matter, add the comment `deployproof: allow`.";
const DISCARDED: Fault =
    Fault { rule: "swallowed_exception", message: "A result is discarded, and any error with it", advice: HANDLE_IT };
const ONLY_LOGGED: Fault = Fault {
    rule: "swallowed_exception",
    message: "Every error is at most logged, and the code goes on",
    advice: HANDLE_IT,
};
const IGNORED: Fault =
    Fault { rule: "bare_except", message: "Every error is ignored, whatever it is", advice: HANDLE_IT };
const CAUGHT_PANIC: Fault = Fault {
    rule: "bare_except",
    message: "A panic is caught and discarded",
    advice: "Check the result of `catch_unwind`, and pass the panic on with `resume_unwind`.",
};
pub(super) const UNREACHABLE: Fault = Fault {
    rule: "unreachable_code",
    message: "This statement never runs",
    advice: "Remove it, or the early exit before it.",
};

const LOGGING: &str = "print println eprint eprintln dbg log trace debug info warn error event";
const DIVERGING: &str = "panic unreachable todo unimplemented bail";
/// Without types, a discarded call is taken to be fallible unless it has one of these well-known names.
const INFALLIBLE: &str = "unwrap unwrap_err unwrap_or unwrap_or_else unwrap_or_default expect expect_err clone len \
    insert remove pop pop_front pop_back next take get get_mut replace iter into_iter collect count to_string \
    to_owned into as_ref as_mut new default from drop black_box is_ok is_err is_some is_none entry or_insert \
    drain swap fetch_add fetch_sub load from_raw into_raw size_of arg args env envs";

pub(super) fn check_statement(context: &mut Context, statement: &Stmt) {
    let fault = match statement {
        // `drop` has no way to pass an error on.
        _ if context.function.name == "drop" => None,
        Stmt::Local(local) if matches!(local.pat, Pat::Wild(_)) => {
            local.init.as_ref().and_then(|init| discarded(context, &init.expr))
        }
        Stmt::Expr(Expr::Assign(assignment), _) if matches!(*assignment.left, Expr::Infer(_)) => {
            discarded(context, &assignment.right)
        }
        Stmt::Expr(Expr::MethodCall(call), Some(_)) if call.method == "ok" && call.args.is_empty() => {
            discarded(context, &call.receiver).or(Some(&DISCARDED))
        }
        Stmt::Expr(call @ Expr::Call(_), Some(_)) => {
            discarded(context, call).filter(|fault| fault.rule == CAUGHT_PANIC.rule)
        }
        _ => None,
    };
    if let Some(fault) = fault {
        let extent = context.parsed.statement_range(statement);
        context.hits.push(Hit { kind: Kind::Flow(fault), at: extent.start, extent });
    }
}

fn discarded(context: &Context, value: &Expr) -> Option<&'static Fault> {
    let may_fail =
        |name: String| context.declared.fallible.get(&name).copied().unwrap_or(!is_one_of(&name, INFALLIBLE));
    let is_fallible = match value {
        Expr::Await(_) => true,
        Expr::MethodCall(call) => may_fail(call.method.to_string()),
        Expr::Call(call) if ends_in(&context.callee(&call.func), "catch_unwind") => return Some(&CAUGHT_PANIC),
        Expr::Call(call) => matches!(&*call.func, Expr::Path(path) if {
            let name = last_name(&path.path);
            !name.starts_with(char::is_uppercase) && may_fail(name)
        }),
        Expr::Macro(write) if is_one_of(&macro_name(&write.mac), "write writeln") => {
            // Writing to a string cannot fail, and it is what `fmt::Write` is imported for.
            let imports = &context.declared.imports;
            let writes_strings = imports.include(&["fmt", "Write"]) && !imports.include(&["io", "Write"]);
            !writes_strings
                && macro_arguments(&write.mac).first().is_some_and(|target| !context.facts(target).is_string)
        }
        _ => false,
    };
    is_fallible.then_some(&DISCARDED)
}

/// Looks at the arms and branches that take an `Err`.
pub(super) fn check_handlers(context: &mut Context, expression: &Expr) {
    match expression {
        Expr::Match(choice) => {
            for arm in choice.arms.iter().filter(|arm| only_logs(&arm.body)) {
                check_handler(context, &arm.pat, context.parsed.expression_range(&arm.body).end);
            }
        }
        Expr::If(choice) => {
            if let Expr::Let(test) = &*choice.cond
                && block_only_logs(&choice.then_branch)
            {
                check_handler(
                    context,
                    &test.pat,
                    context.parsed.range(choice.then_branch.brace_token.span.close()).end,
                );
            }
        }
        _ => {}
    }
}

/// A guard or a pattern for one kind of error shows that the error was thought about.
fn check_handler(context: &mut Context, pattern: &Pat, end: usize) {
    let Pat::TupleStruct(variant) = pattern else { return };
    let fault = match variant.elems.first() {
        _ if last_name(&variant.path) != "Err" || context.function.name == "drop" => return,
        Some(Pat::Wild(_) | Pat::Rest(_)) => &IGNORED,
        Some(Pat::Ident(error))
            if error.subpat.is_none() && !error.ident.to_string().starts_with(char::is_uppercase) =>
        {
            &ONLY_LOGGED
        }
        _ => return,
    };
    let at = context.parsed.range(&variant.path).start;
    context.hits.push(Hit { kind: Kind::Flow(fault), at, extent: at..end });
}

fn only_logs(expression: &Expr) -> bool {
    match expression {
        Expr::Tuple(unit) => unit.elems.is_empty(),
        Expr::Block(block) => block_only_logs(&block.block),
        Expr::Macro(invocation) => is_logging(&invocation.mac),
        _ => false,
    }
}

fn block_only_logs(block: &Block) -> bool {
    block.stmts.iter().all(|statement| match statement {
        Stmt::Macro(invocation) => is_logging(&invocation.mac),
        Stmt::Expr(expression, _) => only_logs(expression),
        _ => false,
    })
}

fn is_logging(invocation: &Macro) -> bool {
    is_one_of(&macro_name(invocation), LOGGING)
}

pub(super) fn check_reachability(context: &mut Context, block: &Block) {
    let mut statements =
        block.stmts.iter().filter(|statement| !matches!(statement, Stmt::Item(_) | Stmt::Expr(Expr::Verbatim(_), _)));
    if let Some(exit) = statements.find(|statement| diverges(context, statement))
        && let Some(dead) = statements.next()
    {
        let Range { start: at, end } = context.parsed.statement_range(dead);
        let extent = context.parsed.statement_range(exit).start..end;
        context.hits.push(Hit { kind: Kind::Flow(&UNREACHABLE), at, extent });
    }
}

/// An exit with an attribute may be compiled out.
fn diverges(context: &Context, statement: &Stmt) -> bool {
    match statement {
        Stmt::Macro(invocation) => invocation.attrs.is_empty() && is_one_of(&macro_name(&invocation.mac), DIVERGING),
        Stmt::Expr(expression, _) if expression_attributes(expression).is_empty() => match expression {
            Expr::Return(_) | Expr::Break(_) | Expr::Continue(_) => true,
            Expr::Call(call) => ends_in(&context.callee(&call.func), "process::exit process::abort"),
            _ => false,
        },
        _ => false,
    }
}
