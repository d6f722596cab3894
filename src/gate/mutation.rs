//! The score, and the gates that rest on mutants.

use std::collections::BTreeMap;

use super::gaps::gaps;
use super::left_out::{LeftOut, left_out, left_out_where};
use crate::base::model::{
    FailOn, Gate, GateName, GateStatus, Judged, Measurement, MutationTesting, Outcome, Reason, Status, SurvivingMutant,
};
use crate::base::text::counted;

/// What the mutation gate needs to know from the rest of the report.
#[derive(Clone, Copy)]
pub(super) struct Circumstances {
    /// A new dependency does not exist, so nothing was built.
    pub lacks_dependency: bool,
    /// Flags chose some of the mutants in scope.
    pub is_narrowed: bool,
}

/// Fills in the counts, the gaps and the score, and rules on them.
pub(super) fn judge(testing: &mut MutationTesting, circumstances: Circumstances) -> Gate {
    count(testing);
    testing.collection_error = testing.collection_error.take().or_else(|| fault(testing));
    let is_whole_run = testing.enabled && testing.measurement.shard.is_none();
    testing.score = match testing.collection_error {
        Some(_) => None,
        None if is_whole_run && testing.total_mutants == 0 && testing.skipped_constructs.is_empty() => Some(100.0),
        None => score(testing.killed_mutants, testing.valid_mutants_count),
    };
    let (status, detail) = rule(testing, circumstances);
    Gate { name: GateName::Mutation, status, detail }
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
    testing.gaps = gaps(mutants);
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
    if testing.enabled && !testing.measurement.complete && testing.measurement.stopped_by.is_none() {
        let waiting = mutants.iter().filter(|judged| judged.outcome.reason == Some(Reason::NotRun)).count();
        return Some(format!(
            "The run is incomplete: {waiting} of {} had no turn\nRun the same command again to finish it.",
            counted(mutants.len(), "mutant")
        ));
    }
    let unjudged: Vec<&Judged> = left_out_where(mutants, LeftOut::is_failure).collect();
    let old_kills = &testing.measurement.unjudged_old_kills;
    let (first, headline) = if !unjudged.is_empty() && could_change_verdict(testing, unjudged.len()) {
        let share = format!("{} of {}", unjudged.len(), counted(mutants.len(), "mutant"));
        if testing.measurement.stopped_by.is_some() {
            return Some(format!(
                "The time ran out before {share} had a turn, which could change the verdict\n\
                 Run the same command again to go on from here, or raise --budget."
            ));
        }
        (unjudged[0], format!("{share} ended in a runner error, which could change the verdict"))
    } else {
        let some = counted(old_kills.len(), "mutant");
        (old_kills.first()?, format!("{some} that the old tests killed ended in a runner error, so a kill may be lost"))
    };
    Some(format!(
        "{headline}\nThe first, at {}:{}: {}\nPut that right and run the same command again. \
         `deployproof check --mutant {}` tries this mutant alone.",
        first.mutant.file,
        first.mutant.line,
        first.outcome.explanation.as_deref().unwrap_or("no cause is known"),
        first.mutant.short_id()
    ))
}

/// Whether the gate passes if `unjudged` more mutants are killed, and fails if they survive.
fn could_change_verdict(testing: &MutationTesting, unjudged: usize) -> bool {
    let (killed, valid) = (testing.killed_mutants, testing.valid_mutants_count);
    if valid == 0 {
        // Not one verdict was reached, which no threshold may turn into a pass.
        return true;
    }
    let meets = |killed: usize| score(killed, valid + unjudged).is_some_and(|score| score >= testing.threshold);
    let passes_at_best = meets(killed + unjudged) && forbidden(testing).is_empty() && !testing.measurement.no_tests;
    let passes_at_worst = meets(killed) && testing.fail_on.is_empty();
    // A shard's score decides nothing; `merge` asks again for the whole audit.
    (testing.measurement.shard.is_none() || !testing.measurement.complete) && passes_at_best && !passes_at_worst
}

/// A phrase for each rule of `--fail-on` that is broken.
fn forbidden(testing: &MutationTesting) -> Vec<String> {
    let mutants = &testing.measurement.mutants;
    let broken = testing.fail_on.iter().filter_map(|rule| match rule {
        FailOn::Uncovered => {
            let is_uncovered = |it: &&Judged| it.outcome.is_survivor() && it.outcome.status == Status::NoCoverage;
            let first = &mutants.iter().find(is_uncovered)?.mutant;
            Some(format!("no test runs the code at {}:{} (--fail-on uncovered)", first.file, first.line))
        }
        FailOn::Gap => (!testing.gaps.is_empty())
            .then(|| format!("the tests have {} (--fail-on gap)", counted(testing.gaps.len(), "gap"))),
        FailOn::Unmeasured => {
            // A failure to measure gives no verdict, rather than a failed one.
            let what = unmeasured(testing, |why| why.is_unmeasured() && !why.is_failure())?;
            Some(format!("{what} went unmeasured (--fail-on unmeasured)"))
        }
    });
    broken.collect()
}

/// Such as `3 mutants and 1 skipped construct`.
fn unmeasured(testing: &MutationTesting, counts: fn(LeftOut) -> bool) -> Option<String> {
    let mutants = left_out_where(&testing.measurement.mutants, counts).count();
    let parts = [(mutants, "mutant"), (testing.skipped_constructs.len(), "skipped construct")];
    let parts = parts.into_iter().filter(|(count, _)| *count > 0).map(|(count, noun)| counted(count, noun));
    parts.reduce(|mutants, constructs| format!("{mutants} and {constructs}"))
}

/// Whether some code in scope was not measured, although nobody chose to leave it out.
pub fn is_partly_measured(testing: &MutationTesting) -> bool {
    unmeasured(testing, LeftOut::is_unmeasured).is_some()
}

fn rule(testing: &MutationTesting, circumstances: Circumstances) -> (GateStatus, String) {
    let MutationTesting { threshold, killed_mutants: killed, valid_mutants_count: valid, .. } = testing;
    if let Some(error) = &testing.collection_error {
        return (GateStatus::Error, error.lines().next().unwrap_or_default().trim_end_matches(['.', ':']).to_owned());
    }
    if circumstances.lacks_dependency {
        return (GateStatus::NotChecked, "nothing was built, since a dependency does not exist".to_owned());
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
    let mut failures = forbidden(testing);
    if let Some(score) = testing.score.filter(|score| score < threshold) {
        failures.insert(
            0,
            format!("mutation score {score:.1}% ({killed}/{valid}) is below the threshold of {threshold:?}%"),
        );
    }
    match testing.score {
        _ if !failures.is_empty() => (GateStatus::Failed, failures.join("; ")),
        None => (GateStatus::NotChecked, format!("nothing was measured: {}", why_nothing_counts(testing))),
        Some(_) if testing.total_mutants == 0 && circumstances.is_narrowed => {
            (GateStatus::Passed, "no chosen mutant is in scope".to_owned())
        }
        Some(_) if testing.total_mutants == 0 => (GateStatus::Passed, "no mutable code changed".to_owned()),
        Some(score) => passing(testing, score, circumstances.is_narrowed),
    }
}

/// Claims no more for the tests than was measured.
fn passing(testing: &MutationTesting, score: f64, is_narrowed: bool) -> (GateStatus, String) {
    let MutationTesting { threshold, killed_mutants: killed, valid_mutants_count: valid, gaps, .. } = testing;
    let tally = format!("mutation score {score:.1}% ({killed}/{valid})");
    let reservations = [
        (!gaps.is_empty()).then(|| format!("the tests have {}", counted(gaps.len(), "gap"))),
        unmeasured(testing, LeftOut::is_unmeasured).map(|what| format!("{what} went unmeasured")),
    ];
    if let Some(reservations) = reservations.into_iter().flatten().reduce(|one, other| format!("{one}, and {other}")) {
        return (GateStatus::Warning, format!("{tally} meets the threshold of {threshold:?}%, but {reservations}"));
    }
    let claim = match left_out_where(&testing.measurement.mutants, LeftOut::is_deliberate).count() {
        0 if is_narrowed => "the tests killed the chosen mutants".to_owned(),
        0 => "the tests noticed every change".to_owned(),
        count => format!("{} left out on purpose", counted(count, "more mutant")),
    };
    (GateStatus::Passed, format!("{tally}; {claim}"))
}

fn why_nothing_counts(testing: &MutationTesting) -> String {
    let groups = left_out(&testing.measurement.mutants);
    let mut reasons: Vec<_> =
        groups.iter().map(|(why, group)| format!("{} {why}", counted(group.len(), "mutant"))).collect();
    if !testing.skipped_constructs.is_empty() {
        reasons.push(format!("{} that cannot be mutated", counted(testing.skipped_constructs.len(), "construct")));
    }
    reasons.join(", ")
}

pub(super) fn lost_kills(measurement: &Measurement) -> Option<Gate> {
    let open = measurement.open_lost_kills().count();
    let (status, detail) = match (open, measurement.lost_kills.len()) {
        (_, 0) => return None,
        (0, accepted) => (GateStatus::Warning, format!("{} accepted", counted(accepted, "lost kill"))),
        _ => (GateStatus::Failed, format!("the changed tests miss {} that they used to kill", counted(open, "mutant"))),
    };
    Some(Gate { name: GateName::LostKills, status, detail })
}
