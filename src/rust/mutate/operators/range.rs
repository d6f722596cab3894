//! Swaps `..` and `..=`.

use syn::{Expr, RangeLimits};

use crate::base::model::Operator;
use crate::rust::mutate::site::{Edit, Place, Site};

pub(super) fn edits(site: &Site) -> Vec<Edit> {
    // The two are different types, so the swap cannot compile where a declaration names one of them.
    let Some(Expr::Range(range)) = site.expression().filter(|_| site.place != Place::Declared) else {
        return Vec::new();
    };
    let replacement = match range.limits {
        _ if range.end.is_none() => return Vec::new(),
        RangeLimits::HalfOpen(_) => "..=",
        RangeLimits::Closed(_) => "..",
    };
    vec![site.swap(Operator::Range, "range operator", range.limits, replacement)]
}
