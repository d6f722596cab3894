//! Swaps `break` and `continue`.

use syn::Expr;

use crate::base::model::Operator;
use crate::rust::mutate::context::{Edit, LoopKind, NodeContext};

pub(super) fn edits(context: &NodeContext) -> Vec<Edit> {
    let (keyword, label, replacement) = match context.expression() {
        Some(Expr::Break(jump)) if jump.expr.is_none() => (jump.break_token.span, &jump.label, "continue"),
        Some(Expr::Continue(jump)) => (jump.continue_token.span, &jump.label, "break"),
        _ => return Vec::new(),
    };
    let target = context.loops.iter().rfind(|candidate| match label {
        Some(label) => candidate.label.as_ref().is_some_and(|name| label.ident == name),
        None => candidate.kind != LoopKind::LabelledBlock,
    });
    let target = target.filter(|target| target.kind == LoopKind::Plain);
    target.map(|_| context.swap(Operator::LoopControl, "loop control", keyword, replacement)).into_iter().collect()
}
