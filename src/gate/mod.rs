//! Pass or fail, in one place. The exit code and every format follow the `Report` made here.

mod merge;
mod mutation;
mod redact;
mod scans;

#[cfg(test)]
pub mod sample;
#[cfg(test)]
mod tests;

pub use merge::{Part, merge};
pub use mutation::{left_out, score};
pub use redact::redact_mutants;

use std::time::Duration;

use camino::Utf8Path;

use crate::base::config::Settings;
use crate::base::model::{
    Gate, GateName, GateStatus, Measurement, MutationTesting, REPORT_FORMAT, Report, Scans, ScopeOrigin, ScopeRecord,
    Summary, SynthesizedTest, Unhealed, Verdict,
};
use crate::engine::scope::{Origin, Scope};
use crate::rust::mutate::Plan;

const EMPTY_SCOPE: &str = "No modified files detected in current session.";

/// All that one run found.
#[derive(Debug, Default)]
pub struct Results {
    /// Its mutants are not read: the measurement has them, with their verdicts.
    pub plan: Plan,
    /// `None` under `--no-mutation`. With nothing to judge, it is an empty measurement that is `complete`.
    pub measurement: Option<Measurement>,
    pub scans: Scans,
    pub synthesized_tests: Vec<SynthesizedTest>,
    pub unhealed: Vec<Unhealed>,
    pub duration: Duration,
}

/// The report of a run, judged and with its secrets redacted.
pub fn assemble(settings: &Settings, scope: &Scope, results: Results) -> Report {
    let Results { plan, measurement, scans, synthesized_tests, unhealed, duration } = results;
    let enabled = measurement.is_some();
    let mut measurement = measurement.unwrap_or_default();
    let errors: Vec<String> = measurement.error.take().into_iter().chain(plan.unreadable).collect();
    let mut notices = scope.notices.clone();
    // Adding a test for a committed survivor lands here, and the pass must not read as its kill.
    if enabled && scope.origin == Origin::Uncommitted && scope.base.is_some() && measurement.mutants.is_empty() {
        notices.push(
            "No mutant is in the uncommitted changes. To judge the last commit too, add --base HEAD~1.".to_owned(),
        );
    }
    let (origin, base_ref) = match &scope.origin {
        Origin::Files => (ScopeOrigin::Files, None),
        Origin::FullRepo => (ScopeOrigin::FullRepo, None),
        Origin::Base(reference) => (ScopeOrigin::Base, Some(reference.clone())),
        Origin::Uncommitted => (ScopeOrigin::Uncommitted, None),
        Origin::LastCommit => (ScopeOrigin::LastCommit, None),
    };
    redact_and_judge(
        Some(&settings.root),
        Report {
            summary: Summary {
                strict_mocks_active: settings.scans.strict_mocks,
                strict_error_handling_active: settings.scans.strict_error_handling,
                ..Summary::default()
            },
            scope: ScopeRecord {
                target_files: plan.target_files,
                origin: Some(origin),
                base_ref,
                base_commit: scope.base.map(|commit| commit.to_string()),
                files_count: scope.files.len() + scope.deleted.len(),
                selected_mutants: settings.selection.mutants.clone(),
                notices,
            },
            mutation_testing: MutationTesting {
                collection_error: (!errors.is_empty()).then(|| errors.join("\n")),
                threshold: settings.threshold,
                duration_seconds: duration.as_millis() as f64 / 1000.0,
                skipped_constructs: plan.skipped_constructs,
                pruned_equivalent_mutants: plan.pruned,
                synthesized_tests,
                enabled,
                unhealed,
                measurement,
                ..MutationTesting::default()
            },
            scans,
            ..Report::default()
        },
    )
}

/// The report of a run that failed before it had anything to judge.
pub fn failure(threshold: f64, message: &str) -> Report {
    let collection_error = Some(message.to_owned());
    redact_and_judge(
        None,
        Report {
            mutation_testing: MutationTesting {
                collection_error,
                threshold,
                enabled: true,
                ..MutationTesting::default()
            },
            ..Report::default()
        },
    )
}

fn redact_and_judge(root: Option<&Utf8Path>, mut report: Report) -> Report {
    redact::redact(&mut report, root);
    judge(report)
}

/// Works out every count, gate and verdict from the facts in `report`.
fn judge(mut report: Report) -> Report {
    report.version = env!("CARGO_PKG_VERSION").to_owned();
    report.format_version = REPORT_FORMAT;
    sort(&mut report.mutation_testing);
    let lacks_dependency = report.scans.dependencies.as_ref().is_some_and(|scan| scan.blocks_build());
    let ruling = mutation::judge(&mut report.mutation_testing, lacks_dependency);
    let testing = &report.mutation_testing;
    let empty = report.scope.files_count == 0 && testing.total_mutants == 0 && testing.collection_error.is_none();
    report.message = if empty { Some(EMPTY_SCOPE.to_owned()) } else { ruling.message };
    report.gates = [ruling.gate].into_iter().chain(mutation::lost_kills(&testing.measurement)).collect();
    report.gates.extend(report.scans.sections().iter().map(scans::gate));
    report.summary = Summary {
        target_files_count: report.scope.target_files.len(),
        mutation_score: testing.score,
        collection_error: testing.collection_error.clone(),
        threshold: testing.threshold,
        ..scans::summary(&report.scans, &report.summary)
    };
    (report.status, report.verdict) = verdict(&report.gates);
    report
}

/// Makes the lists the same however the work was split. Each shard may report the same test or lost kill.
fn sort(testing: &mut MutationTesting) {
    testing.pruned_equivalent_mutants.sort();
    testing.unhealed.sort_by(|one, other| one.id.cmp(&other.id));
    let measurement = &mut testing.measurement;
    measurement.mutants.sort_by(|one, other| one.mutant.order().cmp(&other.mutant.order()));
    measurement.disagreements.sort_by(|one, other| one.id.cmp(&other.id));
    measurement.lost_kills.sort_by(|one, other| one.mutant.order().cmp(&other.mutant.order()));
    measurement.lost_kills.dedup_by(|one, other| one.mutant.id == other.mutant.id);
    measurement.test_notes.sort();
    measurement.test_notes.dedup();
}

fn verdict(gates: &[Gate]) -> (Verdict, String) {
    let having = |status: GateStatus| -> Vec<&Gate> { gates.iter().filter(|gate| gate.status == status).collect() };
    let details = |gates: &[&Gate]| gates.iter().map(|gate| gate.detail.as_str()).collect::<Vec<&str>>().join("; ");
    let (errors, failures) = (having(GateStatus::Error), having(GateStatus::Failed));
    if !errors.is_empty() {
        return (Verdict::Error, format!("Pre-check ERROR: {}.", details(&[errors, failures].concat())));
    }
    if !failures.is_empty() {
        let alarming = [GateName::Secrets, GateName::HistorySecrets, GateName::Symlinks];
        let (alerts, others): (Vec<&Gate>, Vec<&Gate>) =
            failures.iter().partition(|gate| alarming.contains(&gate.name));
        let opening = if alerts.is_empty() { "Pre-check FAILED" } else { "SECURITY ALERT" };
        return (Verdict::Failed, format!("{opening}: {}.", details(&[alerts, others].concat())));
    }
    let told: Vec<&Gate> =
        gates.iter().filter(|gate| gate.name == GateName::Mutation || gate.status != GateStatus::Passed).collect();
    let clean = gates.iter().all(|gate| gate.status == GateStatus::Passed);
    let opening = if clean { "Pre-check clean" } else { "Pre-check PASSED" };
    (Verdict::Passed, format!("{opening}: {}.", details(&told)))
}
