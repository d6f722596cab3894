//! Conditions that bind names.

use syn::{BinOp, Expr};

/// Whether a condition is a `let`, or a chain with one.
pub fn holds_let(mut condition: &Expr) -> bool {
    while let Expr::Binary(chain) = condition
        && matches!(chain.op, BinOp::And(_))
    {
        if matches!(*chain.right, Expr::Let(_)) {
            return true;
        }
        condition = &chain.left;
    }
    matches!(condition, Expr::Let(_))
}
