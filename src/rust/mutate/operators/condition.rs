//! Forces a condition or a match guard to `true` and to `false`.

use syn::Expr;

use crate::base::model::Operator;
use crate::rust::mutate::context::{Edit, NodeContext};
use crate::rust::mutate::shapes::{bare, guard};
use crate::rust::syntax::{holds_let, is_test_code};

pub(super) fn edits(context: &NodeContext) -> Vec<Edit> {
    match context.expression() {
        Some(Expr::If(branch)) => forced(context, &branch.cond, "condition", &["true", "false"]),
        // A loop that cannot end tells nothing about the tests.
        Some(Expr::While(repeat)) => forced(context, &repeat.cond, "condition", &["false"]),
        Some(Expr::Match(choice)) => {
            let guards = choice.arms.iter().filter(|arm| !is_test_code(&arm.attrs)).filter_map(|arm| guard(&arm.pat));
            guards.flat_map(|guard| forced(context, guard, "match guard", &["true", "false"])).collect()
        }
        _ => Vec::new(),
    }
}

fn forced(context: &NodeContext, condition: &Expr, what: &str, values: &[&str]) -> Vec<Edit> {
    if holds_let(condition) || matches!(bare(condition), Expr::Lit(_)) {
        return Vec::new();
    }
    let edit = |value: &&str| {
        let description = format!("Replace {what} with '{value}'");
        Edit::of(Operator::Condition, condition, context.expression_range(condition), value, &description)
    };
    values.iter().map(edit).collect()
}
