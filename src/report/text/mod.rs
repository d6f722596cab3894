//! The report for a terminal. It starts with the verdict and what to do about it, and ends with the verdict again.

mod diagnostics;
mod printer;
mod scans;

use super::wording;
use crate::base::model::{
    GateName, GateStatus, Judged, Measurement, MutationTesting, Report, ReportStatus, Status, TargetFile,
};
use crate::base::text::{counted, some_of};
use crate::gate::{self, LeftOut};
use itertools::Itertools;
use printer::{BOLD, DIM, GREEN, PLAIN, Printer, RED, YELLOW};

#[derive(Clone, Copy, Default)]
pub struct Options {
    /// Cut no list short.
    pub all: bool,
    pub timings: bool,
}

/// The text has ANSI styles in it, for whoever prints it to keep or drop.
pub fn render(report: &Report, options: Options) -> String {
    let testing = &report.mutation_testing;
    let printer = &mut Printer { shows_all: options.all, ..Printer::default() };
    let verdict_style = if report.status == ReportStatus::Passed { GREEN } else { RED }.bold();
    printer.line(0, &[(BOLD, "DeployProof: "), (PLAIN, wording::tier(report))]);
    printer.paragraph(0, verdict_style, &report.verdict);
    result(printer, report);
    if let Some(error) = &testing.collection_error {
        printer.blank();
        printer.paragraph(0, PLAIN, error);
    }

    let (failing, other) = report.scans.findings().into_iter().partition(|finding| finding.fails_gate);
    scans::findings(printer, "Findings That Fail the Gate", failing);
    diagnostics::write(printer, testing);
    scans::findings(printer, "Other Findings", other);

    if report.scope.origin.is_some() {
        printer.blank();
        printer.line(0, &[(BOLD, "Target Scope: "), (PLAIN, &wording::scope(&report.scope))]);
        printer.list(2, report.scope.target_files.iter().map(target_file));
    }
    scans::summary(printer, report);
    left_out(printer, testing);
    let notes = wording::notes(report);
    if !notes.is_empty() {
        printer.heading("Notes");
        notes.iter().for_each(|note| printer.paragraph(2, PLAIN, note));
    }
    if options.timings && !testing.measurement.timings.is_empty() {
        printer.heading("Timings");
        for timing in &testing.measurement.timings {
            printer.line(2, &[(PLAIN, &format!("{:8.2}s  {}", timing.seconds, timing.phase))]);
        }
    }
    diagnostics::next_steps(printer, testing);
    printer.blank();
    printer.paragraph(0, verdict_style, &report.verdict);
    std::mem::take(&mut printer.text)
}

fn target_file(target: &TargetFile) -> String {
    format!("{} ({}{})", target.file, counted(target.loc, "line"), if target.is_large { ", large file" } else { "" })
}

fn result(printer: &mut Printer, report: &Report) {
    let testing = &report.mutation_testing;
    let (style, status, reason) = status(report);
    printer.blank();
    printer.line(2, &[(PLAIN, "Score:  "), (BOLD, &wording::score(report))]);
    let reason = reason.map(|reason| format!(" ({reason})")).unwrap_or_default();
    printer.line(2, &[(PLAIN, "Status: "), (style.bold(), status), (PLAIN, &reason)]);
    printer.line(
        2,
        &[(PLAIN, &format!("Time:   {:.2}s", testing.duration_seconds)), (DIM, &effort(&testing.measurement))],
    );
    // Any other message repeats the verdict.
    if let Some(message) =
        report.message.as_ref().filter(|_| report.scope.files_count == 0 && report.scope.origin.is_some())
    {
        printer.paragraph(2, PLAIN, message);
    }
}

/// The status of mutation testing, and the rule that it follows from.
fn status(report: &Report) -> (anstyle::Style, &'static str, Option<String>) {
    let testing = &report.mutation_testing;
    let status_of = |name: GateName| report.gate(name).map(|gate| gate.status);
    let failed = |reason: &str| (RED, "FAILED", Some(reason.to_owned()));
    let threshold = format!("threshold {:?}%", testing.threshold);
    match (status_of(GateName::Mutation), testing.measurement.shard) {
        (None | Some(GateStatus::Error), _) => (RED, "ERROR", None),
        (Some(GateStatus::Failed), _) if testing.measurement.no_tests => failed("no tests"),
        (Some(GateStatus::Failed), _) if testing.score.is_some_and(|score| score < testing.threshold) => {
            failed(&threshold)
        }
        (Some(GateStatus::Failed), _) => failed("--fail-on"),
        _ if status_of(GateName::LostKills) == Some(GateStatus::Failed) => failed("a kill was lost"),
        (Some(GateStatus::NotChecked), _) => (YELLOW, report.status.into(), Some("nothing was measured".to_owned())),
        (_, Some(shard)) => (YELLOW, "PARTIALLY VERIFIED", Some(format!("shard {} of {}", shard.index, shard.count))),
        _ if gate::is_partly_measured(testing) => (YELLOW, "PARTIALLY VERIFIED", Some(threshold)),
        _ => (GREEN, "PASSED", Some(threshold)),
    }
}

fn effort(measurement: &Measurement) -> String {
    let timed_out = measurement.mutants.iter().filter(|judged| judged.outcome.status == Status::TimedOut).count();
    let facts = [
        (measurement.tests_count, "test", ""),
        (timed_out, "kill", " by timeout"),
        (measurement.reused_verdicts, "verdict", " reused"),
    ];
    let facts = facts.iter().filter(|it| it.0 > 0).map(|(count, noun, rest)| counted(*count, noun) + rest).join(", ");
    if facts.is_empty() { facts } else { format!(" ({facts})") }
}

fn left_out(printer: &mut Printer, testing: &MutationTesting) {
    let mutants = &testing.measurement.mutants;
    printer.section("Untested Files", testing.untested_files.iter().cloned());
    let errors = mutants.iter().filter(|it| it.outcome.status == Status::Error).map(|Judged { mutant, outcome }| {
        let cause = outcome.explanation.as_deref().unwrap_or("no cause is known");
        format!("{} (id {}): {cause}", wording::place(mutant), mutant.short_id())
    });
    printer.section("Runner Errors", errors);

    let groups = gate::left_out(mutants);
    if !groups.is_empty() {
        printer.heading(&format!("Left Out of the Score ({})", groups.values().map(Vec::len).sum::<usize>()));
    }
    for (why, group) in groups {
        let places = group.iter().map(|it| format!("{}:{}", it.mutant.file, it.mutant.line)).dedup().collect_vec();
        let places = format!(": {}", some_of(&places, places.len()));
        printer.line(2, &[(PLAIN, &format!("{} {why}", group.len())), (DIM, &places)]);
        if why == LeftOut::Filter && printer.shows_all {
            let filters = group.iter().map(|it| it.outcome.explanation.as_deref().unwrap_or_default()).counts();
            filters.iter().sorted().for_each(|(filter, count)| printer.line(4, &[(DIM, &format!("{count} {filter}"))]));
        }
    }
    let admitted = mutants.iter().filter(|judged| LeftOut::of(&judged.outcome) == Some(LeftOut::Admitted));
    let admitted =
        admitted.filter_map(|it| Some(format!("{}: {}", wording::brief(&it.mutant), it.outcome.admitted.as_ref()?)));
    printer.section("Admitted Survivors", admitted);

    let constructs = testing.skipped_constructs.iter();
    printer.section(
        "Skipped Constructs",
        constructs
            .map(|skipped| format!("{}:{} {}: {}", skipped.file, skipped.line, skipped.construct, skipped.reason)),
    );
    let pruned = testing.pruned_equivalent_mutants.iter();
    printer.section(
        "Equivalence Pruned",
        pruned.map(|pruned| format!("{}:{} {}: {}", pruned.file, pruned.line, pruned.category, pruned.description)),
    );
}
