//! Tells the gaps that are seldom worth a test. Names and source text take part, so this only orders the report.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use crate::base::model::{Judged, Minor, Mutant, Operator, Reason, Status};
use crate::base::text::{calls, contains_any, is_one_of, regex, words};

const DESCRIBING_TRAITS: [&str; 2] = [" as Debug>::", " as Error>::"];
const DESCRIBERS: [&str; 4] = ["description", "expecting", "__repr__", "__rich_repr__"];
const HINTS: [&str; 7] =
    ["size_hint", "shrink_to_fit", "shrink_to", "with_capacity", "__length_hint__", "__sizeof__", "__hash__"];
/// `&` and `*` where they are no operators, after what is to be kept.
static BORROWING: LazyLock<Regex> = LazyLock::new(|| regex(r"([{(,:=] *)(&mut |[&*])+"));
/// Those that branch, and Python's operators.
const WORKING_WORDS: [&str; 10] = ["if", "match", "for", "while", "loop", "and", "or", "not", "in", "is"];
const MACHINE_SIGNS: [&str; 8] =
    ["size_of", "align_of", "needs_drop", "ptr.is_null()", "u32::MAX", "usize::MAX", "isize::MAX", "cfg!("];
/// What a guard returns, where a shortcut returns a result.
const REFUSALS: [&str; 6] = ["return;", "Err(", "None", "false", "False", "return ()"];
const EMPTINESS_SIGNS: [&str; 2] = ["is_empty()", "== 0"];

/// `survivors` are one gap's. `scored` are all the detected mutants and the survivors of its function.
pub(super) fn of(survivors: &[&Judged], scored: &[&Judged]) -> Option<Minor> {
    let function = &survivors.first()?.mutant.function;
    let name = words(function).next_back().unwrap_or_default();
    let spells_error = function.contains("Err") && (function.contains(" as Display>::") || name == "__str__");
    let body = Some(&survivors[0].mutant).filter(|first| first.operator == Operator::FunctionBody).map(code_of);
    let is_hint = HINTS.iter().any(|hint| name.ends_with(hint)) || function.contains(" as Hash>::");
    // A trait asks for methods that the type has no use for.
    let is_idle = function.contains(" as ") && is_unreached(survivors[0]);
    let all = |holds: &dyn Fn(&Judged) -> bool| survivors.iter().all(|it| holds(it));
    let condition_with = |holds: &dyn Fn(&Judged) -> bool| {
        survivors.iter().any(|it| it.mutant.operator == Operator::Condition && has_all(it, survivors) && holds(it))
    };
    Some(match () {
        _ if spells_error || DESCRIBERS.contains(&name) || contains_any(function, &DESCRIBING_TRAITS) => {
            Minor::Description
        }
        // Wrong arithmetic in a hint that tests ask for is a fault like any other.
        _ if body.is_some() && is_hint => Minor::Hint,
        _ if condition_with(&|it| it.mutant.original_code.contains(".capacity()")) => Minor::Hint,
        _ if condition_with(&turns_on_machine) || all(&turns_on_machine) && body.is_none() => Minor::Machine,
        _ if condition_with(&|it| is_shortcut(it, scored)) && all(&only_skips_choice) => Minor::Shortcut,
        _ if condition_with(&|it| skips_early_result(it, scored)) && all(&only_skips_choice) => Minor::Shortcut,
        _ if all(&is_tie) => Minor::Tie,
        _ if function.ends_with(" as Default>::default") && all(&is_plain_value) => Minor::Default,
        _ if all(&fills_buffer) || all(&is_listed_text) => Minor::Default,
        _ if body.is_some_and(|body| is_trivial(name, is_idle, &body)) => Minor::Trivial,
        _ if all(&loosens_assertion) => Minor::Assertion,
        _ => return None,
    })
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
    operator == Operator::LoopControl
        || is_unchecked(judged)
            && (operator == Operator::Condition || operator == Operator::Statement && returns_result(judged))
}

fn returns_result(Judged { mutant, .. }: &Judged) -> bool {
    mutant.original_code.starts_with("return ") && !contains_any(&mutant.original_code, &REFUSALS)
}

fn turns_on_machine(judged: &Judged) -> bool {
    contains_any(&judged.mutant.original_code, &MACHINE_SIGNS)
}

/// As the text of a constant is, or that of an arm which no test takes.
fn is_listed_text(judged: &Judged) -> bool {
    let Mutant { operator, original_code, function, .. } = &judged.mutant;
    let is_constant = words(function).next_back().is_some_and(|name| !name.contains(char::is_lowercase));
    *operator == Operator::StringLiteral && (is_constant || is_unreached(judged) && original_code.contains("=> \""))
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

/// Whether a body works nothing out: it has no branch and no operator, and its calls only build, copy or hand on a value.
fn is_trivial(name: &str, is_idle: bool, body: &str) -> bool {
    let code = body.lines().map(|line| line.split("//").next().unwrap_or(line).trim()).join(" ");
    let code = BORROWING.replace_all(&code, "$1").replace("; }", " }");
    let code = if name == "eq" { code.replacen("==", "", 1) } else { code };
    let builds = |callee: &str| callee.starts_with(char::is_uppercase) || callee == "return";
    let hands_on = is_idle || calls(&code).any(|callee| callee == name);
    words(&code).next().is_some()
        && !code.contains(['=', '+', '-', '*', '/', '%', '<', '>', '|', '&', '^', '!', '?', ';', '['])
        && !words(&code).any(|word| WORKING_WORDS.contains(&word))
        && (hands_on || calls(&code).all(builds))
}

/// An edit that makes it stricter shows a valid input that no test has, and one that is never told apart a boundary.
fn loosens_assertion(judged: &Judged) -> bool {
    let Mutant { original_code, replacement, .. } = &judged.mutant;
    let is_assertion = original_code.starts_with("assert!") || original_code.starts_with("assert ");
    is_assertion && was_seen_to_differ(judged) && is_one_of(replacement.trim(), "<= >= || or")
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
            || is_in_branch && (!is_unchecked(it) || it.mutant.operator != Operator::Condition && only_skips_choice(it))
    })
}

fn is_shortcut(condition: &Judged, scored: &[&Judged]) -> bool {
    let Mutant { end_line, branch_end_line, original_code, .. } = &condition.mutant;
    let branch = end_line.saturating_add(1)..=branch_end_line.unwrap_or_default();
    let inside = || scored.iter().filter(|it| branch.contains(&it.mutant.line));
    let is_checked = inside().any(|it| it.outcome.status.is_detected());
    let is_bare_exit =
        contains_any(original_code, &EMPTINESS_SIGNS) && inside().all(|it| it.mutant.operator == Operator::LoopControl);
    // Work that is done in any case is harmless if a size decides on it, but not if an option or a match does.
    let compares_sizes = contains_any(original_code, &[" < ", " <= ", " > ", " >= "]);
    let is_simple = !contains_any(original_code, &["&&", "||", " and ", " or "]);
    was_seen_to_differ(condition)
        && is_simple
        && if condition.mutant.skips_branch() { is_checked || is_bare_exit } else { is_checked && compares_sizes }
}

/// Whether the branch only returns a result early, and tests fail if it is always taken.
fn skips_early_result(condition: &Judged, scored: &[&Judged]) -> bool {
    let Mutant { line, end_line, branch_end_line, .. } = condition.mutant;
    let is_opposite = |it: &&&Judged| it.mutant.operator == Operator::Condition && it.mutant.line == line;
    let first = scored.iter().find(|it| end_line < it.mutant.line && Some(it.mutant.line) <= branch_end_line);
    was_seen_to_differ(condition)
        && condition.mutant.skips_branch()
        && scored.iter().filter(is_opposite).any(|it| it.outcome.status.is_detected())
        && first.is_some_and(|first| returns_result(first))
}
