//! The report for a terminal. Survivors come last, next to the verdict, where they stay on the screen.

mod diagnostics;
mod page;
mod scans;

use std::collections::BTreeMap;

use super::wording;
use crate::base::model::{
    GateName, GateStatus, Judged, Measurement, MutationTesting, Reason, Report, ReportStatus, Status, TargetFile,
};
use crate::base::text::counted;
use crate::gate;
use page::{BOLD, DIM, GREEN, PLAIN, Printer, RED, YELLOW, colour};

/// The text has ANSI styles in it, for the printer to keep or drop.
pub fn render(report: &Report, timings: bool) -> String {
    let testing = &report.mutation_testing;
    let mut page = Printer::default();
    page.line(0, &[(BOLD, "DeployProof: "), (PLAIN, wording::tier(report))]);
    if report.scope.origin.is_some() {
        page.blank();
        page.line(0, &[(BOLD, "Target Scope: "), (PLAIN, &wording::scope(&report.scope))]);
        page.list(2, report.scope.target_files.iter().map(target_file));
    }
    scans::write(&mut page, report);
    result(&mut page, report);
    if timings && !testing.measurement.timings.is_empty() {
        page.heading("Timings");
        for timing in &testing.measurement.timings {
            page.line(2, &[(PLAIN, &format!("{:8.2}s  {}", timing.seconds, timing.phase))]);
        }
    }
    left_out(&mut page, testing);
    let notes = wording::notes(report);
    if !notes.is_empty() {
        page.heading("Notes");
        notes.iter().for_each(|note| page.paragraph(2, PLAIN, note));
    }
    diagnostics::write(&mut page, testing);
    if let Some(error) = &testing.collection_error {
        page.blank();
        page.paragraph(0, PLAIN, error);
    }
    page.blank();
    let style = if report.status == ReportStatus::Passed { GREEN } else { RED };
    page.paragraph(0, style.bold(), &report.verdict);
    page.text
}

fn target_file(target: &TargetFile) -> String {
    format!("{} ({}{})", target.file, counted(target.loc, "line"), if target.is_large { ", large file" } else { "" })
}

fn result(page: &mut Printer, report: &Report) {
    let testing = &report.mutation_testing;
    let worst =
        [GateName::Mutation, GateName::LostKills].iter().filter_map(|name| Some(report.gate(*name)?.status)).max();
    let unsure = testing.score.is_none() || testing.measurement.shard.is_some() || testing.runner_errors_count > 0;
    let (style, status) = match worst {
        Some(status @ (GateStatus::Failed | GateStatus::Error)) => (colour(status), wording::gate_status(status)),
        _ if unsure => (YELLOW, "PARTIALLY VERIFIED"),
        _ => (GREEN, "PASSED"),
    };
    let rule = match testing.measurement.shard {
        Some(shard) => format!(" (partial: shard {} of {})", shard.index, shard.count),
        None if testing.score.is_some() => format!(" (threshold {:?}%)", testing.threshold),
        None => String::new(),
    };
    page.heading("Mutation Testing");
    page.line(2, &[(PLAIN, "Score:  "), (BOLD, &wording::score(testing))]);
    page.line(2, &[(PLAIN, "Status: "), (style.bold(), status), (PLAIN, &rule)]);
    page.line(
        2,
        &[(PLAIN, &format!("Time:   {:.2}s", testing.duration_seconds)), (DIM, &effort(&testing.measurement))],
    );
    if let Some(message) = &report.message {
        page.paragraph(2, PLAIN, message);
    }
}

fn effort(measurement: &Measurement) -> String {
    let timed_out = measurement.mutants.iter().filter(|judged| judged.outcome.status == Status::TimedOut).count();
    let facts = [
        (measurement.tests_count, "test", ""),
        (timed_out, "kill", " by timeout"),
        (measurement.reused_verdicts, "verdict", " reused"),
    ];
    let facts: Vec<String> =
        facts.iter().filter(|(count, ..)| *count > 0).map(|(count, noun, rest)| counted(*count, noun) + rest).collect();
    if facts.is_empty() { String::new() } else { format!(" ({})", facts.join(", ")) }
}

fn left_out(page: &mut Printer, testing: &MutationTesting) {
    let mutants = &testing.measurement.mutants;
    page.section("Untested Files", testing.untested_files.iter().cloned());
    let errors: Vec<&Judged> = mutants.iter().filter(|judged| judged.outcome.status == Status::Error).collect();
    let errors = errors.iter().map(|Judged { mutant, outcome }| {
        let cause = outcome.explanation.as_deref().unwrap_or("no cause is known");
        format!("{} (id {}): {cause}", wording::place(mutant), mutant.short_id())
    });
    page.section("Runner Errors", errors);

    let groups = gate::left_out(mutants);
    if !groups.is_empty() {
        page.heading(&format!("Left Out of the Score ({})", groups.values().map(Vec::len).sum::<usize>()));
    }
    for (why, group) in groups {
        let mut places: Vec<String> =
            group.iter().map(|judged| format!("{}:{}", judged.mutant.file, judged.mutant.line)).collect();
        places.dedup();
        let places = format!(": {}", wording::some_of(&places, places.len()));
        page.line(2, &[(PLAIN, &format!("{} {why}", group.len())), (DIM, &places)]);
        let mut filters: BTreeMap<&str, usize> = BTreeMap::new();
        for Judged { outcome, .. } in group.iter().filter(|judged| judged.outcome.reason == Some(Reason::Filter)) {
            *filters.entry(outcome.explanation.as_deref().unwrap_or_default()).or_default() += 1;
        }
        filters.iter().for_each(|(filter, count)| page.line(4, &[(DIM, &format!("{count} {filter}"))]));
    }

    let constructs = testing.skipped_constructs.iter();
    page.section(
        "Skipped Constructs",
        constructs
            .map(|skipped| format!("{}:{} {}: {}", skipped.file, skipped.line, skipped.construct, skipped.reason)),
    );
    let pruned = testing.pruned_equivalent_mutants.iter();
    page.section(
        "Equivalence Pruned",
        pruned.map(|pruned| format!("{}:{} {}: {}", pruned.file, pruned.line, pruned.category, pruned.description)),
    );
}
