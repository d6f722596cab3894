//! Swaps a method for its counterpart of the same signature.

use syn::{Expr, ExprMethodCall};

use crate::base::model::Operator;
use crate::rust::mutate::context::{Edit, NodeContext};
use crate::rust::mutate::shapes::{callee, variable};

/// Two methods, and the numbers of arguments that the standard library's methods of those names take.
const PAIRS: &[(&str, &str, &[usize])] = &[
    ("min", "max", &[0, 1]),
    ("min_by", "max_by", &[1]),
    ("min_by_key", "max_by_key", &[1]),
    ("any", "all", &[1]),
    ("is_some", "is_none", &[0]),
    ("is_some_and", "is_none_or", &[1]),
    ("is_ok", "is_err", &[0]),
    ("starts_with", "ends_with", &[1]),
    ("strip_prefix", "strip_suffix", &[1]),
    ("trim_start", "trim_end", &[0]),
    ("trim_start_matches", "trim_end_matches", &[1]),
    ("split_once", "rsplit_once", &[1]),
    ("find", "rfind", &[1]),
    ("to_lowercase", "to_uppercase", &[0]),
    ("to_ascii_lowercase", "to_ascii_uppercase", &[0]),
    ("is_lowercase", "is_uppercase", &[0]),
    ("is_ascii_lowercase", "is_ascii_uppercase", &[0]),
    ("first", "last", &[0]),
    ("first_mut", "last_mut", &[0]),
    ("push_front", "push_back", &[1]),
    ("pop_front", "pop_back", &[0]),
    ("saturating_add", "saturating_sub", &[1]),
    ("checked_add", "checked_sub", &[1]),
    ("wrapping_add", "wrapping_sub", &[1]),
    ("overflowing_add", "overflowing_sub", &[1]),
    ("floor", "ceil", &[0]),
    ("leading_zeros", "trailing_zeros", &[0]),
    ("rotate_left", "rotate_right", &[1]),
    ("to_be_bytes", "to_le_bytes", &[0]),
];

pub(super) fn edits(context: &NodeContext) -> Vec<Edit> {
    let call = match context.expression() {
        Some(Expr::MethodCall(call)) => call,
        Some(Expr::Call(call)) => return free_extreme(context, call).into_iter().collect(),
        _ => return Vec::new(),
    };
    let name = context.text(call.method.span());
    let pairs = PAIRS.iter().filter(|pair| pair.2.contains(&call.args.len()));
    let counterpart = pairs.flat_map(|&(one, other, _)| [(one, other), (other, one)]).find(|pair| pair.0 == name);
    let counterpart = counterpart.filter(|(_, other)| has_counterpart(context, call, name, other));
    Vec::from_iter(counterpart.map(|(_, other)| context.swap(Operator::Method, "method", call.method.span(), other)))
}

/// `cmp::min(a, b)` or `min(a, b)`. The other may not be imported, and `Ord` always is.
fn free_extreme(context: &NodeContext, call: &syn::ExprCall) -> Option<Edit> {
    let Expr::Path(function) = &*call.func else { return None };
    let name = &function.path.segments.last().filter(|_| call.args.len() == 2)?.ident;
    let (_, other) = [("min", "max"), ("max", "min")].into_iter().find(|(one, _)| name == one)?;
    let other = if function.path.segments.len() == 1 { format!("Ord::{other}") } else { other.to_owned() };
    let is_own = function.path.segments.len() == 1 && context.file.types.workspace_declares_function(&name.to_string());
    (!is_own).then(|| context.swap(Operator::Method, "function", name.span(), &other))
}

/// Rules out receivers that have only one method of the pair.
fn has_counterpart(context: &NodeContext, call: &ExprMethodCall, name: &str, other: &str) -> bool {
    if variable(&call.receiver).is_some_and(|receiver| receiver == "self") {
        return context.file.types.declares_function(other) || !context.file.types.declares_function(name);
    }
    match name {
        // Paths have no `strip_suffix`, and neither regexes nor most iterators have `rfind`.
        "strip_prefix" | "find" => matches!(call.args.first(), Some(Expr::Lit(_))),
        // Iterators have no `first`.
        "last" => callee(&call.receiver).is_none_or(|source| source.starts_with("as_")),
        _ => true,
    }
}
