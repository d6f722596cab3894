//! Puts what one run found together as a `Report`, hides its secrets, and has the gate judge it.

use std::time::Duration;

use super::redact;
use crate::base::config::Settings;
use crate::base::model::{
    Measurement, MutationTesting, Plan, Report, Scans, ScopeOrigin, ScopeSummary, Summary, SynthesizedTest, Unhealed,
};
use crate::engine::scope::{Origin, Scope};
use crate::gate;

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
    let (origin, base_ref) = match &scope.origin {
        Origin::Files => (ScopeOrigin::Files, None),
        Origin::FullRepo => (ScopeOrigin::FullRepo, None),
        Origin::Base(reference) => (ScopeOrigin::Base, Some(reference.clone())),
        Origin::Uncommitted => (ScopeOrigin::Uncommitted, None),
        Origin::LastCommit => (ScopeOrigin::LastCommit, None),
    };
    let mut report = Report {
        summary: Summary {
            strict_mocks_active: settings.scans.strict_mocks,
            strict_error_handling_active: settings.scans.strict_error_handling,
            ..Summary::default()
        },
        scope: ScopeSummary {
            target_files: plan.target_files,
            origin: Some(origin),
            base_ref,
            base_commit: scope.base.map(|commit| commit.to_string()),
            files_count: scope.files.len() + scope.deleted.len(),
            selected_mutants: settings.selection.mutants.clone(),
            notices: scope.notices.clone(),
        },
        mutation_testing: MutationTesting {
            collection_error: (!errors.is_empty()).then(|| errors.join("\n")),
            threshold: settings.threshold,
            fail_on: settings.fail_on.clone(),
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
    };
    redact::redact(&mut report, Some(&settings.root));
    gate::judge(report)
}

/// The report of a run that failed before it had anything to judge.
pub fn failure(threshold: f64, message: &str) -> Report {
    let collection_error = Some(message.to_owned());
    let mutation_testing = MutationTesting { collection_error, threshold, enabled: true, ..MutationTesting::default() };
    let mut report = Report { mutation_testing, ..Report::default() };
    redact::redact(&mut report, None);
    gate::judge(report)
}
