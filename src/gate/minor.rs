//! Tells the gaps that are seldom worth a test. Names and source text take part, so this only orders the report.

use crate::base::model::{Judged, Minor, Mutant, Operator, Reason};
use crate::base::text::words;

const DESCRIBING_TRAITS: [&str; 2] = [" as Debug>::", " as Error>::"];
const DESCRIBERS: [&str; 4] = ["description", "expecting", "__repr__", "__rich_repr__"];
const HINTS: [&str; 5] = ["size_hint", "shrink_to_fit", "shrink_to", "__length_hint__", "__sizeof__"];
const MACHINE_SIGNS: [&str; 7] =
    ["size_of", "align_of", "needs_drop", "is_null()", "u32::MAX", "usize::MAX", "isize::MAX"];
const EMPTINESS_SIGNS: [&str; 2] = ["is_empty()", "== 0"];

/// `survivors` are one gap's. `scored` are all the detected mutants and the survivors of its function.
pub(super) fn of(survivors: &[&Judged], scored: &[&Judged]) -> Option<Minor> {
    let function = &survivors.first()?.mutant.function;
    let name = words(function).next_back().unwrap_or_default();
    let spells_error = function.contains("Err") && (function.contains(" as Display>::") || name == "__str__");
    let all = |holds: fn(&Mutant) -> bool| survivors.iter().all(|it| is_unchecked(it) && holds(&it.mutant));
    let condition_with = |holds: &dyn Fn(&Judged) -> bool| {
        survivors.iter().any(|it| it.mutant.operator == Operator::Condition && has_all(it, survivors) && holds(it))
    };
    Some(match () {
        _ if spells_error || DESCRIBERS.contains(&name) || has_any(function, &DESCRIBING_TRAITS) => Minor::Description,
        _ if HINTS.contains(&name) => Minor::Hint,
        _ if condition_with(&|it| has_any(&it.mutant.original_code, &MACHINE_SIGNS)) => Minor::Machine,
        _ if condition_with(&|it| is_shortcut(it, scored)) => Minor::Shortcut,
        _ if all(is_plain_literal) => Minor::Literal,
        _ if all(|it| it.operator == Operator::Comparison && it.moves_boundary() || is_plain_literal(it))
            // A literal edit does not show whether a test has tried the boundary.
            && survivors.iter().all(|it| it.outcome.reached_by_count > 0) =>
        {
            Minor::Tie
        }
        _ => return None,
    })
}

fn has_any(text: &str, signs: &[&str]) -> bool {
    signs.iter().any(|sign| text.contains(sign))
}

/// Whether the mutant changed a value in some test.
fn is_unchecked(judged: &Judged) -> bool {
    judged.outcome.reason == Some(Reason::NotAsserted)
}

fn is_plain_literal(mutant: &Mutant) -> bool {
    let digits = mutant.identity.original.split(['u', 'i', '_']).next();
    mutant.operator == Operator::StringLiteral
        || mutant.operator == Operator::NumberLiteral && matches!(digits, Some("0" | "1"))
}

/// Whether `survivors` are about `condition` alone: none is an unchecked effect in its branch, or lies beyond that.
fn has_all(condition: &Judged, survivors: &[&Judged]) -> bool {
    let Mutant { line, end_line, branch_end_line, .. } = condition.mutant;
    survivors.iter().all(|it| {
        let is_in_branch = (line..=branch_end_line.unwrap_or(end_line)).contains(&it.mutant.line);
        (line..=end_line).contains(&it.mutant.line)
            || is_in_branch && (!is_unchecked(it) || it.mutant.operator == Operator::LoopControl)
    })
}

fn is_shortcut(condition: &Judged, scored: &[&Judged]) -> bool {
    let Mutant { end_line, branch_end_line, original_code, .. } = &condition.mutant;
    let branch = end_line.saturating_add(1)..=branch_end_line.unwrap_or_default();
    let inside = || scored.iter().filter(|it| branch.contains(&it.mutant.line));
    let is_checked = inside().any(|it| it.outcome.status.is_detected());
    let is_bare_exit =
        has_any(original_code, &EMPTINESS_SIGNS) && inside().all(|it| it.mutant.operator == Operator::LoopControl);
    // Work that is done in any case is harmless if a size decides on it, but not if an option or a match does.
    let compares_sizes = [" < ", " <= ", " > ", " >= "].iter().any(|sign| original_code.contains(sign));
    // Only switches see which way the tests went.
    let went_both_ways = is_unchecked(condition) && condition.outcome.reached_by_count > 0;
    went_both_ways
        && if condition.mutant.skips_branch() { is_checked || is_bare_exit } else { is_checked && compares_sizes }
}
