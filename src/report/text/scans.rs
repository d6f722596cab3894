//! The scanners' part of the text report: a line for each, and a diagnostic for each finding.

use super::page::{BOLD, DIM, PLAIN, Printer, RED, YELLOW, colour};
use crate::base::model::{Finding, GateStatus, Report, Scanner, Section};
use crate::base::text::counted;
use crate::report::wording;

pub(super) fn write(page: &mut Printer, report: &Report) {
    let sections = report.scans.sections();
    if !sections.is_empty() {
        page.heading("Scanners");
    }
    for section in &sections {
        let Some(gate) = report.gate(section.scanner.into()) else { continue };
        let coverage = section.coverage;
        let state = match gate.status {
            GateStatus::Passed => format!("clean ({})", counted(section.scanned, section.scanner.unit())),
            GateStatus::NotChecked => coverage.status.name().to_owned(),
            _ => gate.detail.clone(),
        };
        let reasons: String = coverage.not_checked.iter().take(1).map(|reason| format!(": {reason}")).collect();
        let title = format!("{:20}", format!("{}:", section.scanner.title()));
        page.line(2, &[(PLAIN, &title), (colour(gate.status), &state), (PLAIN, &reasons)]);
        page.list(22, remarks(report, section).into_iter());
    }
    sections.iter().flat_map(|section| &section.findings).for_each(|finding| diagnostic(page, finding));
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
    let lists = lists.map(|(what, items)| format!("{} {what}: {}", items.len(), wording::some_of(&items, items.len())));
    coverage.not_checked.iter().skip(1).chain(&coverage.notes).cloned().chain(lists).collect()
}

fn diagnostic(page: &mut Printer, finding: &Finding) {
    let style = if finding.fails_gate { RED } else { YELLOW };
    let severity = format!("[{}] ", finding.severity.name());
    page.blank();
    page.line(
        2,
        &[(style, &severity), (BOLD, &wording::finding_place(finding)), (PLAIN, "  "), (PLAIN, &finding.rule)],
    );
    page.field("Found:", PLAIN, &finding.sentence());
    page.field("Code:", PLAIN, finding.snippet.as_deref().unwrap_or_default());
    page.field("To do:", PLAIN, &finding.advice);
    page.field("Accept:", DIM, &format!("list {} under accepted_findings", finding.fingerprint));
}
