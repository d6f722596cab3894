//! Filters for numbers that tune a program and leave its results alone: capacities, waits and counts of threads.

use syn::{Expr, Stmt};

use super::{Dropped, Filter};
use crate::base::model::Noise;
use crate::base::text::is_one_of;
use crate::rust::mutate::context::{Node, NodeContext};
use crate::rust::mutate::shapes::callee;
use crate::rust::mutate::types::TypeOrigin;

/// Library functions whose first argument tunes, and whether a whole call of theirs does nothing else.
const TUNERS: &[(&str, Noise, bool)] = &[
    ("with_capacity with_capacity_and_hasher", Noise::CapacityHint, false),
    ("reserve reserve_exact shrink_to shrink_to_fit", Noise::CapacityHint, true),
    ("sleep yield_now spin_loop", Noise::Waiting, true),
    ("timeout connect_timeout recv_timeout park_timeout set_read_timeout set_write_timeout", Noise::Waiting, false),
    ("worker_threads max_blocking_threads num_threads stack_size thread_stack_size", Noise::ThreadCount, false),
];

/// What a call tunes, and whether that is all it does. The project's own function of such a name may do anything.
fn tuned_by(context: &NodeContext, call: &Expr) -> Option<(Noise, bool)> {
    let name = callee(call)?;
    let (_, noise, is_all) = TUNERS.iter().find(|(names, ..)| is_one_of(&name, names))?;
    let types = &context.file.types;
    let is_librarys = match call {
        Expr::MethodCall(call) => match context.type_of(&call.receiver) {
            TypeOrigin::Library(_) => true,
            TypeOrigin::Workspace => false,
            TypeOrigin::Unknown => !types.workspace_declares_function(&name),
        },
        Expr::Call(call) => match owner(&call.func).filter(|owner| owner.starts_with(char::is_uppercase)) {
            Some(owner) => owner != "Self" && !types.is_declared(&owner),
            None => !types.workspace_declares_function(&name),
        },
        _ => false,
    };
    is_librarys.then_some((*noise, *is_all))
}

/// `Vec` in `Vec::with_capacity`.
fn owner(function: &Expr) -> Option<String> {
    let Expr::Path(path) = function else { return None };
    path.path.segments.iter().nth_back(1).map(|owner| owner.ident.to_string())
}

pub(super) fn arguments(context: &NodeContext) -> Vec<Dropped> {
    let (call, first) = match context.expression() {
        Some(call @ Expr::MethodCall(method)) => (call, method.args.first()),
        Some(call @ Expr::Call(function)) => (call, function.args.first()),
        _ => return Vec::new(),
    };
    let dropped = |first: &Expr| Some(Dropped::noise(context.expression_range(first), tuned_by(context, call)?.0));
    first.and_then(dropped).into_iter().collect()
}

/// Deleting a statement that only tunes.
pub(super) fn statements(context: &NodeContext) -> Vec<Dropped> {
    let Node::Block(block) = context.node else { return Vec::new() };
    let dropped = |statement: &Stmt| {
        let call = match statement {
            Stmt::Expr(Expr::Await(awaited), _) => &awaited.base,
            Stmt::Expr(call, _) => call,
            _ => return None,
        };
        let (noise, _) = tuned_by(context, call).filter(|(_, is_all)| *is_all)?;
        Some(Dropped::exactly(context.file.parsed.statement_range(statement), "", Filter::Noise(noise)))
    };
    block.stmts.iter().filter_map(dropped).collect()
}
