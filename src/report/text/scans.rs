//! The scanners' part of the text report: a diagnostic for each finding, and one line for all clean scanners.

use std::cmp::Reverse;

use super::printer::{BOLD, DIM, GREEN, PLAIN, Printer, RED, YELLOW, colour};
use crate::base::model::{Finding, GateStatus, Report, Scanner, Section};
use crate::base::text::some_of;
use crate::report::wording;

pub(super) fn summary(printer: &mut Printer, report: &Report) {
    let sections = report.scans.sections();
    if sections.is_empty() {
        return;
    }
    let gated = sections.iter().filter_map(|section| Some((section, report.gate(section.scanner.into())?)));
    let (clean, other): (Vec<_>, Vec<_>) = gated.partition(|(_, gate)| gate.status == GateStatus::Passed);
    let names: Vec<&str> = clean.iter().map(|(section, _)| section.scanner.subject()).collect();
    let state = if clean.is_empty() { String::new() } else { format!(" clean: {}", names.join(", ")) };
    printer.blank();
    printer.line(0, &[(BOLD, "Scanners"), (GREEN, &state)]);
    for (section, gate) in other {
        let coverage = section.coverage;
        let state = if gate.status == GateStatus::NotChecked { &coverage.status.name() } else { &gate.detail };
        let reason: String = coverage.not_checked.iter().take(1).map(|reason| format!(": {reason}")).collect();
        let title = format!("{:20}", format!("{}:", section.scanner.title()));
        printer.line(2, &[(PLAIN, &title), (colour(gate.status), state), (PLAIN, &reason)]);
        printer.list(22, remarks(report, section).into_iter());
    }
    if printer.shows_all {
        for (section, _) in clean {
            printer.list(
                2,
                remarks(report, section).iter().map(|remark| format!("{}: {remark}", section.scanner.title())),
            );
        }
    }
}

/// What the scanner passed over, or wants known.
fn remarks(report: &Report, section: &Section) -> Vec<String> {
    let coverage = section.coverage;
    let mut skipped: Vec<String> =
        coverage.skipped.iter().map(|item| format!("{} ({})", item.name, item.reason)).collect();
    if let (Scanner::Dependencies, Some(scan)) = (section.scanner, &report.scans.dependencies) {
        skipped.extend(scan.unscanned_sources.iter().map(|item| format!("{} ({})", item.source, item.reason)));
    }
    let accepted: Vec<String> =
        coverage.accepted.iter().map(|item| format!("{} in {}", item.rule, item.file)).collect();
    let lists = [("skipped", skipped), ("accepted", accepted)].into_iter().filter(|(_, items)| !items.is_empty());
    let lists = lists.map(|(what, items)| format!("{} {what}: {}", items.len(), some_of(&items, items.len())));
    coverage.not_checked.iter().skip(1).chain(&coverage.notes).cloned().chain(lists).collect()
}

pub(super) fn findings(printer: &mut Printer, title: &str, mut findings: Vec<Finding>) {
    if findings.is_empty() {
        return;
    }
    findings.sort_by_key(|finding| Reverse(finding.severity));
    printer.heading(&format!("{title} ({})", findings.len()));
    printer.diagnostics(&findings, "finding", |printer, _, finding| {
        let style = if finding.fails_gate { RED } else { YELLOW };
        let (severity, place) = (format!("[{}] ", finding.severity), wording::finding_place(finding));
        let (sentence, rule) = (format!("  {}", finding.sentence()), format!("  ({})", finding.rule));
        printer.line(2, &[(style, &severity), (BOLD, &place), (PLAIN, &sentence), (DIM, &rule)]);
        printer.field("Code:", PLAIN, finding.snippet.as_deref().unwrap_or_default());
        printer.field("To do:", PLAIN, &finding.advice);
        printer.field("Accept:", DIM, &format!("list {} under accepted_findings", finding.fingerprint));
    });
}
