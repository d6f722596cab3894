//! Swaps `..` and `..=`.

use syn::{Expr, RangeLimits};

use crate::base::model::Operator;
use crate::rust::mutate::context::{Edit, NodeContext, Place};

pub(super) fn edits(context: &NodeContext) -> Vec<Edit> {
    // The two are different types, so the swap cannot compile where a declaration names one of them.
    let Some(Expr::Range(range)) = context.expression().filter(|_| context.place != Place::Declared) else {
        return Vec::new();
    };
    let replacement = match range.limits {
        _ if range.end.is_none() => return Vec::new(),
        RangeLimits::HalfOpen(_) => "..=",
        RangeLimits::Closed(_) => "..",
    };
    vec![context.swap(Operator::Range, "range operator", range.limits, replacement)]
}
