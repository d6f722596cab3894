//! Swaps arithmetic, bitwise and shift operators, and their compound assignments.

use syn::Expr;

use crate::base::model::Operator::{self, Arithmetic, Bitwise, CompoundAssignment, Shift};
use crate::rust::mutate::context::{Edit, NodeContext};
use crate::rust::mutate::locals::Kind;

/// The first replacement is the operator's inverse, which the most types have.
const SWAPS: &[(&str, Operator, &[&str])] = &[
    ("+", Arithmetic, &["-", "*"]),
    ("-", Arithmetic, &["+", "/"]),
    ("*", Arithmetic, &["/", "+"]),
    ("/", Arithmetic, &["*", "%"]),
    ("%", Arithmetic, &["*", "/", "+"]),
    ("&", Bitwise, &["|", "^"]),
    ("|", Bitwise, &["&", "^"]),
    ("^", Bitwise, &["&", "|"]),
    ("<<", Shift, &[">>"]),
    (">>", Shift, &["<<"]),
    ("+=", CompoundAssignment, &["-=", "*="]),
    ("-=", CompoundAssignment, &["+=", "/="]),
    ("*=", CompoundAssignment, &["/=", "+="]),
    ("/=", CompoundAssignment, &["*=", "%="]),
    ("%=", CompoundAssignment, &["*=", "/=", "+="]),
    ("&=", CompoundAssignment, &["|="]),
    ("|=", CompoundAssignment, &["&="]),
    ("^=", CompoundAssignment, &["&=", "|="]),
    ("<<=", CompoundAssignment, &[">>="]),
    (">>=", CompoundAssignment, &["<<="]),
];

pub(super) fn edits(context: &NodeContext) -> Vec<Edit> {
    let Some(Expr::Binary(binary)) = context.expression() else { return Vec::new() };
    let written = context.text(binary.op);
    let Some(&(_, operator, replacements)) = SWAPS.iter().find(|swap| swap.0 == written) else { return Vec::new() };
    let replacements = match context.locals.kind(&binary.right).or_else(|| context.locals.kind(&binary.left)) {
        Some(Kind::Text) => &[],
        Some(Kind::Time) => &replacements[..1],
        None => replacements,
    };
    super::swap_binary(context, binary, operator, "binary operator", replacements)
}
