//! Drops a `!` or a minus sign.

use syn::{Expr, ExprLit, Lit, UnOp};

use super::literal::is_signed_minimum;
use crate::base::model::Operator;
use crate::rust::mutate::context::{Edit, NodeContext};

pub(super) fn edits(context: &NodeContext) -> Vec<Edit> {
    let Some(Expr::Unary(unary)) = context.expression() else { return Vec::new() };
    match (unary.op, &*unary.expr) {
        // `128i8` is out of range.
        (UnOp::Neg(_), Expr::Lit(ExprLit { lit: Lit::Int(number), .. }))
            if !number.suffix().is_empty() && is_signed_minimum(number) =>
        {
            Vec::new()
        }
        (UnOp::Neg(_) | UnOp::Not(_), _) => {
            let description = format!("Replace unary operator '{}' with nothing", context.text(unary.op));
            vec![Edit { description, ..context.swap(Operator::Unary, "unary operator", unary.op, "") }]
        }
        _ => Vec::new(),
    }
}
