//! Moves a comparison's boundary, negates it, or turns it round.

use syn::{BinOp, Expr};

use crate::base::model::Operator;
use crate::rust::mutate::context::{Edit, NodeContext};

pub(super) fn edits(context: &NodeContext) -> Vec<Edit> {
    let Some(Expr::Binary(binary)) = context.expression() else { return Vec::new() };
    let replacements: &[&str] = match binary.op {
        BinOp::Eq(_) => &["!="],
        BinOp::Ne(_) => &["=="],
        BinOp::Lt(_) => &["<=", ">=", "==", ">"],
        BinOp::Gt(_) => &[">=", "<=", "==", "<"],
        BinOp::Le(_) => &["<", ">"],
        BinOp::Ge(_) => &[">", "<"],
        _ => &[],
    };
    super::swap_binary(context, binary, Operator::Comparison, "comparison", replacements)
}
