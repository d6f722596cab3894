//! The operator families. Each proposes edits for one node, and leaves out only those that cannot compile.

mod arithmetic;
mod comparison;
mod condition;
mod function_body;
mod literal;
mod logical;
mod loop_control;
mod match_arm;
mod method;
mod range;
mod statement;
mod unary;

pub(super) use function_body::panicking_body;

use syn::{Expr, ExprBinary, Type};

use super::context::{Edit, NodeContext};
use crate::base::model::Operator;

pub(super) const ALL: &[fn(&NodeContext) -> Vec<Edit>] = &[
    arithmetic::edits,
    comparison::edits,
    condition::edits,
    function_body::edits,
    literal::edits,
    logical::edits,
    loop_control::edits,
    match_arm::edits,
    method::edits,
    range::edits,
    statement::edits,
    unary::edits,
];

/// Swaps a binary operator for each of `replacements` that parses in its place.
fn swap_binary(
    context: &NodeContext,
    binary: &ExprBinary,
    operator: Operator,
    what: &str,
    replacements: &[&str],
) -> Vec<Edit> {
    let parses = |replacement: &&&str| !(matches!(**replacement, "<" | "<<") && ends_in_type_name(&binary.left));
    replacements.iter().filter(parses).map(|replacement| context.swap(operator, what, binary.op, replacement)).collect()
}

/// After `a as usize`, a `<` would open generic arguments.
fn ends_in_type_name(expression: &Expr) -> bool {
    match expression {
        Expr::Cast(cast) => !matches!(*cast.ty, Type::Infer(_) | Type::Paren(_)),
        Expr::Binary(binary) => ends_in_type_name(&binary.right),
        _ => false,
    }
}
