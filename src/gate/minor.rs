//! Tells the gaps that are seldom worth a test. Names and source text take part, so this only orders the report.

use crate::base::model::{Judged, Minor, Mutant, Operator, Reason, Status};
use crate::base::text::{calls, words};

const DESCRIBING_TRAITS: [&str; 2] = [" as Debug>::", " as Error>::"];
const DESCRIBERS: [&str; 4] = ["description", "expecting", "__repr__", "__rich_repr__"];
const HINTS: [&str; 7] =
    ["size_hint", "shrink_to_fit", "shrink_to", "with_capacity", "__length_hint__", "__sizeof__", "__hash__"];
const COPYING_TRAITS: [&str; 7] =
    [" as Clone>::", " as AsRef<", " as AsMut<", " as Borrow<", " as BorrowMut<", " as Deref>::", " as DerefMut>::"];
/// Those that branch, and Python's operators.
const WORKING_WORDS: [&str; 10] = ["if", "match", "for", "while", "loop", "and", "or", "not", "in", "is"];
const MACHINE_SIGNS: [&str; 7] =
    ["size_of", "align_of", "needs_drop", "is_null()", "u32::MAX", "usize::MAX", "isize::MAX"];
const EMPTINESS_SIGNS: [&str; 2] = ["is_empty()", "== 0"];

/// `survivors` are one gap's. `scored` are all the detected mutants and the survivors of its function.
pub(super) fn of(survivors: &[&Judged], scored: &[&Judged]) -> Option<Minor> {
    let function = &survivors.first()?.mutant.function;
    let name = words(function).next_back().unwrap_or_default();
    let spells_error = function.contains("Err") && (function.contains(" as Display>::") || name == "__str__");
    let body = Some(&survivors[0].mutant).filter(|first| first.operator == Operator::FunctionBody).map(code_of);
    let all = |holds: &dyn Fn(&Judged) -> bool| survivors.iter().all(|it| holds(it));
    let condition_with = |holds: &dyn Fn(&Judged) -> bool| {
        survivors.iter().any(|it| it.mutant.operator == Operator::Condition && has_all(it, survivors) && holds(it))
    };
    Some(match () {
        _ if spells_error || DESCRIBERS.contains(&name) || has_any(function, &DESCRIBING_TRAITS) => Minor::Description,
        // Wrong arithmetic in a hint that tests ask for is a fault like any other.
        _ if body.is_some() && (HINTS.contains(&name) || function.contains(" as Hash>::")) => Minor::Hint,
        _ if condition_with(&|it| has_any(&it.mutant.original_code, &MACHINE_SIGNS)) => Minor::Machine,
        _ if condition_with(&|it| is_shortcut(it, scored)) && all(&only_skips_choice) => Minor::Shortcut,
        _ if all(&is_tie) => Minor::Tie,
        _ if function.ends_with(" as Default>::default") && all(&is_plain_value) || all(&fills_buffer) => {
            Minor::Default
        }
        _ if body.is_some_and(|body| is_trivial(function, &body)) => Minor::Trivial,
        _ if all(&loosens_assertion) => Minor::Assertion,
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

pub(super) fn is_unreached(judged: &Judged) -> bool {
    judged.outcome.status == Status::NoCoverage
}

/// Only switches see which values the tests have tried, so a literal edit shows neither a tie nor a shortcut.
fn was_seen_to_differ(judged: &Judged) -> bool {
    is_unchecked(judged) && judged.outcome.reached_by_count > 0
}

/// If the terms of a condition can be changed too, nothing pins down when it holds, and it is more than a shortcut.
fn only_skips_choice(judged: &Judged) -> bool {
    let operator = judged.mutant.operator;
    operator == Operator::LoopControl || operator == Operator::Condition && is_unchecked(judged)
}

fn is_tie(judged: &Judged) -> bool {
    judged.mutant.operator == Operator::Comparison && judged.mutant.moves_boundary() && was_seen_to_differ(judged)
}

fn is_plain_value(judged: &Judged) -> bool {
    use Operator::{BooleanLiteral, CharacterLiteral, NumberLiteral, StringLiteral};
    is_unreached(judged)
        || matches!(judged.mutant.operator, BooleanLiteral | CharacterLiteral | NumberLiteral | StringLiteral)
}

/// The lines of the mutant, from where its edit starts.
fn code_of(mutant: &Mutant) -> String {
    mutant.original_code.chars().skip(mutant.column.saturating_sub(1).saturating_sub(mutant.indent)).collect()
}

/// Whether a body works nothing out: it has no branch and no operator, and calls only what builds or copies a value.
fn is_trivial(function: &str, body: &str) -> bool {
    let code: Vec<&str> = body.lines().map(|line| line.split("//").next().unwrap_or(line).trim()).collect();
    let code = code.join(" ").replace("&mut ", "").replace("&*", "").replace("{ &", "{ ").replace("{ *", "{ ");
    let builds = |callee: &str| callee.starts_with(char::is_uppercase) || callee == "return";
    words(&code).next().is_some()
        && !code.contains(['=', '+', '-', '*', '/', '%', '<', '>', '|', '&', '^', '!', '?', ';', '['])
        && !words(&code).any(|word| WORKING_WORDS.contains(&word))
        && (has_any(function, &COPYING_TRAITS) || calls(&code).all(builds))
}

/// An edit that tests never tell from the original is an untried boundary, and not this.
fn loosens_assertion(judged: &Judged) -> bool {
    let starts = |word: &str| judged.mutant.original_code.starts_with(word);
    was_seen_to_differ(judged)
        && judged.mutant.operator != Operator::Statement
        && (starts("assert!") || starts("assert "))
}

/// As the 0 does in `[0; 20]`.
fn fills_buffer(Judged { mutant, .. }: &Judged) -> bool {
    let zero = &mutant.identity.original;
    mutant.operator == Operator::NumberLiteral
        && zero.starts_with('0')
        && mutant.original_code.contains(&format!("[{zero}; "))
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
    let is_simple = !has_any(original_code, &["&&", "||", " and ", " or "]);
    was_seen_to_differ(condition)
        && is_simple
        && if condition.mutant.skips_branch() { is_checked || is_bare_exit } else { is_checked && compares_sizes }
}
