//! The phrases that the formats share, so that they all say the same thing.

use strum::VariantArray;

use super::excerpt::Excerpt;
use crate::base::model::{
    Finding, GateName, Judged, LostKill, Mutant, MutationTesting, Operator, Outcome, Reason, Report, ReportStatus,
    Scanner, ScopeOrigin, ScopeSummary, Status, TestNote, TestNoteKind, Tier,
};
use crate::base::text::{counted, sentence, some_of};
use crate::gate::left_out;

pub(super) const PINS_BEHAVIOUR: &str = "pins today's behaviour; confirm that this behaviour is right";
pub(super) const LOST_KILL_ADVICE: &str =
    "restore the test or its assertion; if the loss is meant, pass --accept-lost-kills or run `deployproof accept`";

pub(super) fn tier(report: &Report) -> &'static str {
    match report.mutation_testing.measurement.tier {
        Tier::Fast => "LOCAL PRE-CHECK (approximate) — not the verified score",
        Tier::Verified => "VERIFIED SCORE — each mutant was a literal edit, run with the project's test command",
        Tier::VerifiedSurvivors => "VERIFIED SURVIVORS — kills are the fast tier's; only the rest were rechecked",
    }
}

pub(super) fn gate(name: GateName) -> &'static str {
    match Scanner::VARIANTS.iter().find(|scanner| name == GateName::from(**scanner)) {
        Some(scanner) => scanner.title(),
        None if name == GateName::LostKills => "Lost kills",
        None => "Mutation testing",
    }
}

pub(super) fn scope(scope: &ScopeSummary) -> String {
    let origin = match scope.origin {
        None => return "none".to_owned(),
        Some(ScopeOrigin::Files) => "the files named".to_owned(),
        Some(ScopeOrigin::FullRepo) => "the whole repository".to_owned(),
        Some(ScopeOrigin::Base) => format!("changes since {}", scope.base_ref.as_deref().unwrap_or_default()),
        Some(ScopeOrigin::Uncommitted) => "uncommitted changes".to_owned(),
        Some(ScopeOrigin::LastCommit) => "the last commit".to_owned(),
    };
    let chosen = if scope.selected_mutants.is_empty() { "" } else { ", chosen mutants only" };
    format!("{origin}{chosen} ({}, {} to mutate)", counted(scope.files_count, "file"), scope.target_files.len())
}

pub(super) fn score(report: &Report) -> String {
    let testing = &report.mutation_testing;
    let MutationTesting { killed_mutants: killed, valid_mutants_count: valid, .. } = testing;
    match testing.score {
        // With no mutants the score is 100 by convention, which would read as praise beside a failure.
        Some(_) if *valid == 0 && report.status != ReportStatus::Passed => "none (no mutable code changed)".to_owned(),
        Some(score) => format!("{score:.1}% ({killed}/{valid} mutants killed)"),
        None => "none".to_owned(),
    }
}

pub(super) fn state(outcome: &Outcome) -> &'static str {
    match (outcome.status, outcome.reason) {
        (Status::Killed, Some(Reason::Crashed)) => "killed: a test crashed",
        (Status::Killed, Some(Reason::Runaway)) => "killed: a test ran past its budget",
        (Status::Killed, _) => "killed",
        (Status::TimedOut, _) => "timed out",
        (Status::Survived, Some(Reason::NotInfected)) => "run, but no test's input tells the two apart",
        (Status::Survived, _) => "run, but not checked",
        (Status::NoCoverage, _) => "never run",
        (Status::Unviable, _) => "does not compile",
        (Status::NotCompiled, _) => "switched off by cfg",
        (Status::Skipped, _) => "skipped",
        (Status::Error, _) => "runner error",
    }
}

/// The state, with whatever explains or excuses it.
pub(super) fn reason(outcome: &Outcome) -> String {
    let explanation = outcome.explanation.iter().map(|explanation| format!(": {explanation}"));
    let admission = outcome.admitted.iter().map(|reason| format!(" (admitted: {reason})"));
    [state(outcome).to_owned()].into_iter().chain(explanation).chain(admission).collect()
}

/// What kind of test would kill a missed mutant.
pub(super) fn advice(Judged { mutant, outcome }: &Judged) -> &'static str {
    let uninfected = outcome.reason == Some(Reason::NotInfected);
    match mutant.operator {
        _ if outcome.status == Status::NoCoverage => "add a test that reaches this code and checks its result",
        Operator::Comparison if mutant.moves_boundary() => "test with both sides equal, and check the result",
        Operator::Range => "test a value at the very end of this range",
        Operator::Logical => "test a case where only one side is true",
        Operator::Condition if uninfected => "test a case where this condition goes the other way",
        Operator::Statement => "assert on what this statement changes, or remove it if nothing needs it",
        Operator::MatchArm => "assert on a result that only this arm gives",
        Operator::FunctionBody => "assert on what this function returns or changes, in a case where that differs",
        Operator::LoopControl => "test an input where the loop has more to do after this point",
        Operator::NumberLiteral => "test an input for which this exact number matters, and check the result",
        _ if uninfected => "test an input for which the two forms differ",
        _ => "assert on a result that depends on this value",
    }
}

pub(super) fn reached_by(outcome: &Outcome) -> Option<String> {
    let total = outcome.reached_by_count.max(outcome.reached_by.len());
    (!outcome.reached_by.is_empty()).then(|| some_of(&outcome.reached_by, total))
}

pub(super) fn killed_by(outcome: &Outcome) -> Option<String> {
    let package: String = outcome.killed_in.iter().map(|package| format!(" (in {package})")).collect();
    (!outcome.killed_by.is_empty()).then(|| some_of(&outcome.killed_by, outcome.killed_by.len()) + &package)
}

pub(super) fn was_killed_by(lost: &LostKill) -> String {
    format!("no longer killed; it was caught by {}", some_of(&lost.was_killed_by, lost.was_killed_by.len()))
}

pub(super) fn place(mutant: &Mutant) -> String {
    format!("{}:{}:{}", mutant.file, mutant.line, mutant.column)
}

pub(super) fn brief(mutant: &Mutant) -> String {
    format!("{}  {}  (id {})", place(mutant), mutant.description, mutant.short_id())
}

pub(super) fn finding_place(finding: &Finding) -> String {
    let numbers = [finding.line, finding.column].into_iter().flatten();
    numbers.fold(finding.file.clone(), |place, number| format!("{place}:{number}"))
}

/// `None` for a test whose handling costs no kill and asks nothing of the reader.
fn test_note(note: &TestNote) -> Option<String> {
    let kind = match note.kind {
        TestNoteKind::Flaky => "flaky",
        TestNoteKind::Widened => "less confined",
        TestNoteKind::SetAside => "set aside",
        TestNoteKind::Serial | TestNoteKind::Unpredictable => return None,
    };
    Some(format!("{} ({}), {kind}: {}", note.test, note.package, note.message))
}

/// What qualifies the result, has no place in the source, and can be acted on. The JSON has every note.
pub(super) fn notes(report: &Report) -> Vec<String> {
    let measurement = &report.mutation_testing.measurement;
    let notices = report.scope.notices.iter().chain(&measurement.notices).cloned();
    notices.chain(measurement.test_notes.iter().filter_map(test_note)).collect()
}

/// A line for each kind of thing that was not judged.
pub(super) fn omissions(report: &Report) -> Vec<String> {
    let testing = &report.mutation_testing;
    let groups = left_out(&testing.measurement.mutants).into_iter();
    let mut lines: Vec<String> =
        groups.map(|(why, group)| format!("Left out of the score: {} {why}", counted(group.len(), "mutant"))).collect();
    let counts = [
        ("Not mutated", testing.skipped_constructs.len(), "construct"),
        ("Pruned as equivalent", testing.pruned_equivalent_count, "mutant"),
        ("The tiers disagree on", testing.measurement.disagreements.len(), "mutant"),
    ];
    let counts = counts.into_iter().filter(|(_, count, _)| *count > 0);
    lines.extend(counts.map(|(what, count, noun)| format!("{what}: {}", counted(count, noun))));
    for section in report.scans.sections() {
        let (title, status) = (section.scanner.title(), section.coverage.status.name());
        lines.extend(section.coverage.not_checked.iter().map(|reason| format!("{title} {status}: {reason}")));
    }
    lines
}

/// A missed mutant in full, for formats that take plain text.
pub(super) fn survivor(judged: &Judged, headline: &str, advice: &str) -> String {
    let Judged { mutant, outcome } = judged;
    let mut lines = vec![sentence(headline), mutant.description.clone()];
    lines.extend(change(mutant));
    lines.extend(outcome.explanation.iter().map(|explanation| format!("Why: {explanation}")));
    lines.extend(reached_by(outcome).map(|tests| format!("Run by: {tests}")));
    lines.push(format!("To do: {advice}"));
    lines.push(format!("Patch: deployproof show {}", mutant.short_id()));
    lines.join("\n")
}

pub(super) fn lost_kill(lost: &LostKill) -> String {
    let heading = format!("{} — {}", lost.mutant.description, was_killed_by(lost));
    let closing = match &lost.accepted {
        Some(reason) => format!("Accepted: {reason}"),
        None => format!("To do: {LOST_KILL_ADVICE}"),
    };
    [vec![heading], change(&lost.mutant), vec![closing]].concat().join("\n")
}

pub(super) fn finding(finding: &Finding) -> String {
    format!("{}\nTo do: {}", finding.sentence(), finding.advice)
}

/// The edit as the lines of a diff.
pub(super) fn change(mutant: &Mutant) -> Vec<String> {
    let excerpt = Excerpt::of(mutant);
    let removed = excerpt.original.iter().map(|line| format!("- {line}"));
    removed.chain(excerpt.mutated.iter().map(|line| format!("+ {line}"))).collect()
}
