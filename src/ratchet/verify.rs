//! The verifier: a pure function from base, candidate and fresh rows to violations. Here, the rules of both modes.

use std::collections::HashSet;

use super::fresh::by_id;
use super::movement::Crossing;
use super::soundness::malformed;
use super::{
    Algorithm, Baseline, Change, Direction, Fresh, LedgerKind, Mode, Movement, Row, Rule, Violation,
    analyzer_difference, strict,
};
use crate::base::model::{Reason, Status};

#[derive(Debug, Default)]
pub struct Ruling {
    pub mode: Mode,
    /// The base has no baseline, so the ratchet starts here.
    pub adoption: bool,
    pub violations: Vec<Violation>,
    pub notices: Vec<String>,
}

pub fn verify(change: Change) -> Ruling {
    let Change { base, candidate, fresh, .. } = change;
    let mut ruling = Ruling { mode: candidate.mode(Some(base)), ..Ruling::default() };
    let mode = ruling.mode;
    let against_base = || match &base.ledgers.baseline {
        Some(baseline) => compare(change, baseline, &mut ruling),
        None => {
            ruling.adoption = true;
            ruling.notices.push(format!("The ratchet starts here: {} has no baseline.", base.reference));
        }
    };
    let (own, ()) = rayon::join(|| candidates_own(change, mode), against_base);
    ruling.violations.extend(own);
    ruling.violations.iter_mut().for_each(|violation| locate(violation, fresh));
    ruling.violations.sort();
    ruling.violations.dedup();
    ruling
}

/// The rules that hold whatever the base recorded.
fn candidates_own(change: Change, mode: Mode) -> Vec<Violation> {
    let Change { candidate, fresh, .. } = change;
    let mut found: Vec<Violation> = Vec::new();
    found.extend(malformed(&fresh.rows, "the measurement", "measure again; do not edit a report"));
    found.extend(malformed(candidate.rows(), LedgerKind::Baseline.path().as_str(), &change.update()));
    let admitted = candidate.admissions.iter().map(|admission| &admission.row);
    found.extend(malformed(
        admitted,
        LedgerKind::Admissions.path().as_str(),
        "delete that line, and admit the row again",
    ));
    found.extend(missing_ledgers(change));
    if let Some(baseline) = &candidate.baseline {
        found.extend(untrue_record(change, baseline, mode));
    }
    found
}

/// A missing ledger counts as empty too, so the rules on its records apply as well.
fn missing_ledgers(Change { base, candidate, .. }: Change) -> impl Iterator<Item = Violation> {
    base.ledgers.files.difference(&candidate.files).map(|kind| {
        let fix = format!("run `git checkout {:.10} -- {}`", base.commit, kind.path());
        Violation::in_ledger(Rule::UntrueRecord, *kind, "the base has this ledger, and the working tree lacks it", fix)
    })
}

fn untrue_record(change: Change, baseline: &Baseline, mode: Mode) -> Vec<Violation> {
    let fix = change.update();
    let mut found: Vec<Violation> = Vec::new();
    if let Some(difference) = analyzer_difference(&baseline.analyzer, &change.fresh.analyzer) {
        let message = format!("the baseline was measured with another analyzer: {difference}");
        found.push(Violation::in_ledger(Rule::UntrueRecord, LedgerKind::Baseline, message, &fix));
    }
    let algorithm = if mode == Mode::Strict { Algorithm::RawV1 } else { Algorithm::AuthorityV2 };
    let mut recorded = by_id(&baseline.rows);
    for row in &change.fresh.rows {
        let message = match recorded.remove(row.id.as_str()) {
            None => "the baseline lacks this row".to_owned(),
            Some(old) => match old.difference(row, algorithm) {
                None => continue,
                Some(difference) if [old, row].iter().any(|row| row.status == "timed_out") => {
                    format!("the baseline is not what was measured, because a timeout moved: {difference}")
                }
                Some(difference) => format!("the baseline is not what was measured: {difference}"),
            },
        };
        found.push(Violation::at(Rule::UntrueRecord, row, message, &fix));
    }
    let unmeasured = |row| Violation::at(Rule::UntrueRecord, row, "the baseline has a row that was not measured", &fix);
    found.extend(recorded.into_values().map(unmeasured));
    found
}

/// The rules that need a baseline at the base.
fn compare(change: Change, baseline: &Baseline, ruling: &mut Ruling) {
    let Change { base, candidate, fresh, .. } = change;
    let found = &mut ruling.violations;
    found.extend(drift_with_code(change));
    found.extend(relocated(baseline, fresh));

    let movement = Movement::new(&baseline.rows, fresh, baseline.mode);
    let takes_over = change.only_changes_analyzer();
    if takes_over {
        let seen = movement.new_not_killed.len();
        ruling.notices.push(format!(
            "The analyzer changed and the code did not. New rows that are not killed, taken over without an \
             admission: {seen}. Rows that no longer exist: {}.",
            movement.deleted.len()
        ));
    }
    // In strict mode an admission of the change's own is a self-admission, which says more than a missing one would.
    let mut admissions: Vec<_> = candidate.admissions.iter().collect();
    if baseline.mode == Mode::Strict {
        admissions.extend(strict::admissions_in_force(base, candidate));
        found.extend(strict::verify(change, &movement));
    }
    let admitted: HashSet<(&str, Direction)> =
        admissions.iter().map(|admission| (admission.row.id.as_str(), admission.direction)).collect();
    for row in &movement.lost {
        if baseline.mode == Mode::Strict || !admitted.contains(&(&row.id, Direction::Enters)) {
            found.push(lost_kill(row, baseline.mode));
        }
    }
    let crossings = movement.crossings().filter(|it| !(takes_over && it.direction == Direction::Enters));
    let unadmitted = crossings.filter(|it| !admitted.contains(&(&it.now.id, it.direction)));
    found.extend(unadmitted.map(|crossing| not_admitted(crossing, change, baseline.mode)));
}

fn drift_with_code(change: Change) -> Option<Violation> {
    let message =
        format!("the change touches {}, and also how mutants are judged: {}", change.touched?, change.drift()?);
    let fix = "land the new settings with `deployproof baseline update`, in a change that touches no source or test";
    Some(Violation::in_ledger(Rule::AnalyzerChangedWithCode, LedgerKind::Baseline, message, fix))
}

fn relocated<'a>(baseline: &'a Baseline, fresh: &'a Fresh) -> impl Iterator<Item = Violation> {
    let before = by_id(&baseline.rows);
    fresh.rows.iter().filter_map(move |row| {
        let old =
            before.get(row.id.as_str()).filter(|old| (&old.module, &old.operator) != (&row.module, &row.operator))?;
        let message = format!(
            "the row keeps its id, but moved from {} ({}) to {} ({})",
            old.module, old.operator, row.module, row.operator
        );
        let fix = "keep the module's path, or move the file along with the module, which gives its rows new ids";
        Some(Violation::at(Rule::RowRelocated, row, message, fix))
    })
}

fn lost_kill(row: &Row, mode: Mode) -> Violation {
    let mut fix = "restore or add a test that kills it".to_owned();
    if row.status == "timed_out" {
        fix = format!("run again on a quieter machine; if it still times out, {fix}");
    }
    if mode == Mode::Plain {
        fix += &format!(", or run `deployproof baseline admit {} --class CLASS --reason TEXT`", row.short_id());
    }
    Violation::at(Rule::LostKill, row, format!("a lost kill: killed in the base, {} now", row.status), fix)
}

fn not_admitted(Crossing { direction, now: row, .. }: Crossing, change: Change, mode: Mode) -> Violation {
    let admit = |class: &str| {
        let command = format!("deployproof baseline admit {} --class {class} --reason TEXT", row.short_id());
        match mode {
            Mode::Plain => format!("run `{command}`"),
            Mode::Strict => format!(
                "save a full report of this change, and on a branch from {} land `{command} --from REPORT` first",
                change.base.reference
            ),
        }
    };
    if direction == Direction::Enters {
        let message = format!("a new mutant is not killed ({}), and has no admission", row.status);
        return Violation::at(
            Rule::NewSurvivor,
            row,
            message,
            format!("add a test that kills it, or {}", admit("CLASS")),
        );
    }
    let outcome = change.fresh.mutants.get(&row.id).map(|judged| (judged.outcome.status, judged.outcome.reason));
    let (cause, class) = match outcome {
        Some((_, Some(Reason::Marker))) => ("a marker", "EXCLUDED"),
        Some((_, Some(Reason::Excluded))) => ("an exclude pattern", "EXCLUDED"),
        Some((Status::NotCompiled, _)) => ("a `cfg`", "TOOLING_LIMITATION"),
        Some((_, Some(Reason::NeedsVerify))) => ("being constant", "TOOLING_LIMITATION"),
        _ => ("a filter", "TOOLING_LIMITATION"),
    };
    let message = format!("the code is still there, but {cause} now keeps its row out of the baseline");
    Violation::at(Rule::RowLeftOut, row, message, format!("undo that, or {}", admit(class)))
}

/// Rows have no line numbers and no code; the measurement does.
fn locate(violation: &mut Violation, fresh: &Fresh) {
    if let Some(judged) = violation.id.as_ref().and_then(|id| fresh.mutants.get(id)) {
        let mutant = &judged.mutant;
        (violation.file, violation.line, violation.column) =
            (mutant.file.to_string(), Some(mutant.line), Some(mutant.column));
        violation.change = Some(mutant.description.clone());
        violation.original_code = Some(mutant.original_code.clone());
        violation.mutated_code = Some(mutant.mutated_code.clone());
    }
}
