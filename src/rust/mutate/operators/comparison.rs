//! Moves a comparison's boundary, negates it, or turns it round.

use syn::{BinOp, Expr, ExprBinary};

use crate::base::model::Operator;
use crate::rust::mutate::context::{Edit, NodeContext};

pub(super) fn edits(context: &NodeContext) -> Vec<Edit> {
    let Some(Expr::Binary(binary)) = context.expression() else { return Vec::new() };
    let replacements: &[&str] = match binary.op {
        BinOp::Eq(_) => &["!="],
        BinOp::Ne(_) => &["=="],
        BinOp::Lt(_) if opens_generics(context, binary) => &[],
        BinOp::Lt(_) => &["<=", ">=", "==", ">"],
        BinOp::Gt(_) => &[">=", "<=", "==", "<"],
        BinOp::Le(_) => &["<", ">"],
        BinOp::Ge(_) => &[">", "<"],
        _ => &[],
    };
    super::swap_binary(context, binary, Operator::Comparison, "comparison", replacements)
}

/// In a macro's input, the `Vec<u8` of `Vec<u8, A>` parses as a comparison.
fn opens_generics(context: &NodeContext, binary: &ExprBinary) -> bool {
    let Expr::Path(left) = &*binary.left else { return false };
    let name = left.path.segments.last().map(|segment| segment.ident.to_string()).unwrap_or_default();
    let is_type_name = name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase);
    is_type_name && context.range(left).end == context.range(binary.op).start
}
