//! Swaps `&&` and `||`. A survivor means that no test tells "both" from "either".

use syn::{BinOp, Expr};

use crate::base::model::Operator;
use crate::rust::mutate::context::{Edit, NodeContext, Place};

pub(super) fn edits(context: &NodeContext) -> Vec<Edit> {
    let Some(Expr::Binary(binary)) = context.expression() else { return Vec::new() };
    let replacements: &[&str] = match binary.op {
        BinOp::And(_) if context.place != Place::LetChain => &["||"],
        BinOp::Or(_) => &["&&"],
        _ => &[],
    };
    super::swap_binary(context, binary, Operator::Logical, "logical operator", replacements)
}
