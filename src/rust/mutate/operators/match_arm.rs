//! Deletes a match arm whose values a later catch-all arm would take.

use syn::{Arm, Expr};

use crate::base::model::Operator;
use crate::rust::mutate::context::{Edit, NodeContext, Place};
use crate::rust::mutate::shapes::{diverges, guard, is_catch_all};
use crate::rust::syntax::{holds_let, is_test_code};

pub(super) fn edits(context: &NodeContext) -> Vec<Edit> {
    let Some(Expr::Match(choice)) = context.expression() else { return Vec::new() };
    let Some(catch_all) = choice.arms.iter().position(is_catch_all) else { return Vec::new() };
    // Without its only arm that gives a value, a match has no type to infer.
    let needs_its_value = !matches!(context.place, Place::Unit | Place::Declared)
        && choice.arms.iter().filter(|arm| !diverges(&arm.body)).count() == 1;
    let is_deletable = |arm: &&Arm| {
        // A guard that can be forced to `false` already gives this mutant.
        guard(&arm.pat).is_none_or(holds_let) && !is_test_code(&arm.attrs) && (!needs_its_value || diverges(&arm.body))
    };
    let deletion = |arm: &Arm| Edit::of(Operator::MatchArm, arm, context.range(arm), "", "Delete match arm");
    choice.arms[..catch_all].iter().filter(is_deletable).map(deletion).collect()
}
