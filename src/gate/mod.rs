//! Pass or fail, in one place. The exit code and every format follow the `Report` that is judged here.

mod gaps;
mod left_out;
mod minor;
mod mutation;
mod scans;

pub use gaps::gaps;
pub use left_out::{LeftOut, left_out};
pub use mutation::{is_partly_measured, score};

use crate::base::model::{Gate, GateName, GateStatus, MutationTesting, REPORT_FORMAT, Report, ReportStatus, Summary};
use crate::base::text::sentence;
use itertools::Itertools;
use mutation::Circumstances;

pub const EMPTY_SCOPE: &str = "No modified files detected in current session.";

/// Works out every count, gate and verdict from the facts in `report`.
pub fn judge(mut report: Report) -> Report {
    report.version = env!("CARGO_PKG_VERSION").to_owned();
    report.format_version = REPORT_FORMAT;
    sort(&mut report.mutation_testing);
    let analyzer = &report.mutation_testing.measurement.analyzer;
    let circumstances = Circumstances {
        lacks_dependency: report.scans.dependencies.as_ref().is_some_and(|scan| scan.blocks_build()),
        is_narrowed: !(report.scope.selected_mutants.is_empty()
            && analyzer.operators.is_empty()
            && analyzer.packages.is_empty()),
    };
    let mutation_gate = mutation::judge(&mut report.mutation_testing, circumstances);
    let testing = &report.mutation_testing;
    let has_no_mutants = testing.total_mutants == 0 && testing.collection_error.is_none();
    report.message = match mutation_gate.status {
        _ if has_no_mutants && report.scope.files_count == 0 => Some(EMPTY_SCOPE.to_owned()),
        GateStatus::NotChecked => Some(sentence(&mutation_gate.detail)),
        GateStatus::Passed if has_no_mutants => Some(sentence(&mutation_gate.detail)),
        _ => None,
    };
    report.gates = [mutation_gate].into_iter().chain(mutation::lost_kills(&testing.measurement)).collect();
    report.gates.extend(report.scans.sections().iter().map(scans::gate));
    report.summary = Summary {
        target_files_count: report.scope.target_files.len(),
        mutation_score: testing.score,
        collection_error: testing.collection_error.clone(),
        threshold: testing.threshold,
        ..scans::summary(&report.scans, &report.summary)
    };
    (report.status, report.verdict) = verdict(&report.gates, &scans::alarms(&report.scans));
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

fn verdict(gates: &[Gate], alarming: &[GateName]) -> (ReportStatus, String) {
    let having = |status: GateStatus| -> Vec<&Gate> { gates.iter().filter(|gate| gate.status == status).collect() };
    let details = |gates: &[&Gate]| gates.iter().map(|gate| gate.detail.as_str()).join("; ");
    let (errors, failures) = (having(GateStatus::Error), having(GateStatus::Failed));
    if !errors.is_empty() {
        return (ReportStatus::Error, format!("Pre-check ERROR: {}.", details(&[errors, failures].concat())));
    }
    if !failures.is_empty() {
        let (alerts, others): (Vec<&Gate>, Vec<&Gate>) =
            failures.iter().partition(|gate| alarming.contains(&gate.name));
        let opening = if alerts.is_empty() { "Pre-check FAILED" } else { "SECURITY ALERT" };
        return (ReportStatus::Failed, format!("{opening}: {}.", details(&[alerts, others].concat())));
    }
    let told: Vec<&Gate> =
        gates.iter().filter(|gate| gate.name == GateName::Mutation || gate.status != GateStatus::Passed).collect();
    let clean = gates.iter().all(|gate| gate.status == GateStatus::Passed);
    let opening = if clean { "Pre-check clean" } else { "Pre-check PASSED" };
    (ReportStatus::Passed, format!("{opening}: {}.", details(&told)))
}
