//! The score, and the gates that rest on mutants.

use std::collections::BTreeMap;

use crate::base::model::{
    Gate, GateName, GateStatus, Judged, Measurement, MutationTesting, Outcome, Reason, Status, SurvivingMutant,
};
use crate::base::text::counted;

pub(super) struct Ruling {
    pub gate: Gate,
    /// Why nothing was measured.
    pub message: Option<String>,
}

/// Fills in the counts and the score, and rules on them.
pub(super) fn judge(testing: &mut MutationTesting, lacks_dependency: bool) -> Ruling {
    count(testing);
    testing.collection_error = testing.collection_error.take().or_else(|| fault(testing));
    testing.score = match (&testing.collection_error, testing.total_mutants) {
        (Some(_), _) => None,
        (None, 0) if testing.enabled && testing.measurement.shard.is_none() => Some(100.0),
        (None, _) => score(testing.killed_mutants, testing.valid_mutants_count),
    };
    let (status, detail) = match lacks_dependency && testing.collection_error.is_none() {
        true => (GateStatus::NotChecked, "nothing was built, since a dependency does not exist".to_owned()),
        false => rule(testing),
    };
    let message = match status {
        GateStatus::NotChecked => Some(format!("N{}.", &detail[1..])),
        GateStatus::Passed if testing.total_mutants == 0 => Some("No mutable code changed.".to_owned()),
        _ => None,
    };
    Ruling { gate: Gate { name: GateName::Mutation, status, detail }, message }
}

/// Percent, to one decimal.
pub fn score(detected: usize, scored: usize) -> Option<f64> {
    (scored > 0).then(|| (1000.0 * detected as f64 / scored as f64).round_ties_even() / 10.0)
}

fn count(testing: &mut MutationTesting) {
    let mutants = &testing.measurement.mutants;
    let having = |test: fn(&Outcome) -> bool| mutants.iter().filter(|judged| test(&judged.outcome)).count();
    testing.total_mutants = mutants.len();
    testing.killed_mutants = having(|outcome| outcome.status.is_detected());
    testing.runner_errors_count = having(|outcome| outcome.status == Status::Error);
    testing.admitted_mutants_count = having(|outcome| outcome.status.is_missed() && !outcome.is_survivor());
    testing.surviving_mutants = mutants
        .iter()
        .filter(|judged| judged.outcome.is_survivor())
        .map(|Judged { mutant, .. }| SurvivingMutant {
            file: mutant.file.to_string(),
            line: mutant.line,
            description: mutant.description.clone(),
            original_code: mutant.original_code.clone(),
            mutated_code: mutant.mutated_code.clone(),
            id: mutant.id.clone(),
        })
        .collect();
    testing.survived_mutants_count = testing.surviving_mutants.len();
    testing.valid_mutants_count = testing.killed_mutants + testing.survived_mutants_count;
    testing.pruned_equivalent_count = testing.pruned_equivalent_mutants.len();
    testing.synthesized_tests_count = testing.synthesized_tests.len();

    let mut reached: BTreeMap<&str, bool> = BTreeMap::new();
    for Judged { mutant, outcome } in mutants.iter().filter(|judged| judged.outcome.status.is_scored()) {
        *reached.entry(mutant.file.as_str()).or_default() |= outcome.status != Status::NoCoverage;
    }
    testing.untested_files = reached.into_iter().filter(|(_, seen)| !seen).map(|(file, _)| file.to_owned()).collect();
}

/// What keeps a run that reported no error from having a score.
fn fault(testing: &MutationTesting) -> Option<String> {
    let mutants = &testing.measurement.mutants;
    if testing.enabled && !testing.measurement.complete {
        let waiting = mutants.iter().filter(|judged| judged.outcome.reason == Some(Reason::NotRun)).count();
        return Some(format!(
            "The run is incomplete: {waiting} of {} had no turn\nRun the same command again to finish it.",
            counted(mutants.len(), "mutant")
        ));
    }
    if mutants.iter().any(|judged| judged.outcome.status.is_scored()) {
        return None;
    }
    let first = mutants.iter().find(|judged| judged.outcome.status == Status::Error)?;
    let cause = first.outcome.explanation.as_deref().unwrap_or("unknown");
    Some(format!("Every mutant that was run ended in a runner error\nThe first: {cause}"))
}

fn rule(testing: &MutationTesting) -> (GateStatus, String) {
    let MutationTesting { threshold, killed_mutants: killed, valid_mutants_count: valid, .. } = testing;
    if let Some(error) = &testing.collection_error {
        return (GateStatus::Error, error.lines().next().unwrap_or_default().trim_end_matches(['.', ':']).to_owned());
    }
    if !testing.enabled {
        return (GateStatus::NotChecked, "no mutant was measured; leave out --no-mutation to measure them".to_owned());
    }
    if let Some(shard) = testing.measurement.shard {
        let (index, count) = (shard.index, shard.count);
        let detail = format!(
            "shard {index}/{count} is partial ({killed}/{valid} mutants killed); `deployproof merge` applies the threshold"
        );
        return (GateStatus::Partial, detail);
    }
    if testing.measurement.no_tests {
        return (GateStatus::Failed, "there are no tests that could notice a break in this code; add one".to_owned());
    }
    let Some(score) = testing.score else {
        return (GateStatus::NotChecked, format!("nothing was measured: {}", unmeasured(&testing.measurement.mutants)));
    };
    if testing.total_mutants == 0 {
        return (GateStatus::Passed, "no mutable code changed".to_owned());
    }
    let tally = format!("mutation score {score:.1}% ({killed}/{valid})");
    if score < *threshold {
        (GateStatus::Failed, format!("{tally} is below the threshold of {threshold:?}%"))
    } else if killed == valid && testing.runner_errors_count == 0 {
        (GateStatus::Passed, format!("{tally}; the tests noticed every change"))
    } else {
        (GateStatus::Warning, format!("{tally} meets the threshold of {threshold:?}%"))
    }
}

fn unmeasured(mutants: &[Judged]) -> String {
    let reasons: Vec<String> =
        left_out(mutants).iter().map(|(why, mutants)| format!("{} {why}", counted(mutants.len(), "mutant"))).collect();
    reasons.join(", ")
}

/// The mutants that do not count in the score, by a phrase that says why and what would measure them.
pub fn left_out(mutants: &[Judged]) -> BTreeMap<&'static str, Vec<&Judged>> {
    let mut groups: BTreeMap<&str, Vec<&Judged>> = BTreeMap::new();
    for judged in mutants.iter().filter(|judged| !judged.outcome.status.is_detected() && !judged.outcome.is_survivor())
    {
        let why = match (judged.outcome.status, judged.outcome.reason) {
            (Status::Survived | Status::NoCoverage, _) => "admitted by the baseline",
            (Status::Unviable, _) => "rejected by the compiler",
            (Status::NotCompiled, _) => "switched off by `cfg` (try --features or --all-features)",
            (Status::Error, _) => "lost to a runner error",
            (_, Some(Reason::NeedsVerify)) => "out of reach of a run-time switch (measure with --verify)",
            (_, Some(Reason::Marker)) => "skipped by a marker in the source",
            (_, Some(Reason::Excluded)) => "skipped by --exclude",
            (_, Some(Reason::Filter)) => "dropped by a filter as not worth a test",
            _ => "not run",
        };
        groups.entry(why).or_default().push(judged);
    }
    groups
}

pub(super) fn lost_kills(measurement: &Measurement) -> Option<Gate> {
    let open = measurement.lost_kills.iter().filter(|lost| lost.accepted.is_none()).count();
    let (status, detail) = match (open, measurement.lost_kills.len()) {
        (_, 0) => return None,
        (0, accepted) => (GateStatus::Warning, format!("{} accepted", counted(accepted, "lost kill"))),
        _ => (GateStatus::Failed, format!("the changed tests miss {} that they used to kill", counted(open, "mutant"))),
    };
    Some(Gate { name: GateName::LostKills, status, detail })
}
