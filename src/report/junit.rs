//! JUnit XML: a test case for each gate, finding and mutant. A case fails only if it helped to fail the gate.

use std::collections::BTreeMap;

use super::wording;
use crate::base::model::{Finding, Gate, GateName, GateStatus, Judged, LostKill, Mutant, Report};
use crate::base::text::markup;

#[derive(Clone, Copy, PartialEq)]
enum Ending {
    Pass,
    Failure,
    Error,
    Skipped,
}

struct Case {
    name: String,
    ending: Ending,
    /// Its first line is the message.
    text: String,
}

pub fn render(report: &Report) -> String {
    let measurement = &report.mutation_testing.measurement;
    let failed = report.gate(GateName::Mutation).is_some_and(|gate| gate.status == GateStatus::Failed);
    let mut files: BTreeMap<&str, Vec<Case>> = BTreeMap::new();
    for judged in &measurement.mutants {
        files.entry(judged.mutant.file.as_str()).or_default().push(of_mutant(judged, failed));
    }
    let general: [(&str, Vec<Case>); 3] = [
        ("gates", report.gates.iter().map(|gate| of_gate(report, gate)).collect()),
        ("findings", report.scans.findings().iter().map(of_finding).collect()),
        ("lost kills", measurement.lost_kills.iter().map(of_lost_kill).collect()),
    ];
    let suites: Vec<(&str, Vec<Case>)> =
        general.into_iter().chain(files).filter(|(_, cases)| !cases.is_empty()).collect();

    let all: Vec<&Case> = suites.iter().flat_map(|(_, cases)| cases).collect();
    let mut xml = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    let seconds = report.mutation_testing.duration_seconds;
    xml += &format!("<testsuites name=\"deployproof\" {} time=\"{seconds:.3}\">\n", totals(&all));
    for (name, cases) in &suites {
        let (name, cases) = (markup(name), Vec::from_iter(cases));
        let skipped = count(&cases, Ending::Skipped);
        xml += &format!("  <testsuite name=\"{name}\" {} skipped=\"{skipped}\">\n", totals(&cases));
        xml.extend(cases.iter().map(|case| element(&name, case)));
        xml += "  </testsuite>\n";
    }
    xml + "</testsuites>\n"
}

fn count(cases: &[&Case], ending: Ending) -> usize {
    cases.iter().filter(|case| case.ending == ending).count()
}

fn totals(cases: &[&Case]) -> String {
    let (failures, errors) = (count(cases, Ending::Failure), count(cases, Ending::Error));
    format!("tests=\"{}\" failures=\"{failures}\" errors=\"{errors}\"", cases.len())
}

fn element(class: &str, case: &Case) -> String {
    let (message, text) = (markup(case.text.lines().next().unwrap_or_default()), markup(&case.text));
    let tagged = |tag: &str| format!("<{tag} message=\"{message}\">{text}</{tag}>");
    let content = match case.ending {
        Ending::Pass => format!("<system-out>{text}</system-out>"),
        Ending::Failure => tagged("failure"),
        Ending::Error => tagged("error"),
        Ending::Skipped => tagged("skipped"),
    };
    format!("    <testcase classname=\"{class}\" name=\"{}\">{content}</testcase>\n", markup(&case.name))
}

fn failure_if(fails: bool) -> Ending {
    if fails { Ending::Failure } else { Ending::Skipped }
}

fn of_gate(report: &Report, gate: &Gate) -> Case {
    let (ending, text) = match gate.status {
        GateStatus::Passed | GateStatus::Warning => (Ending::Pass, &gate.detail),
        GateStatus::NotChecked | GateStatus::Partial => (Ending::Skipped, &gate.detail),
        GateStatus::Failed => (Ending::Failure, &gate.detail),
        GateStatus::Error => (Ending::Error, report.summary.collection_error.as_ref().unwrap_or(&gate.detail)),
    };
    let tier = if gate.name == GateName::Mutation { wording::tier(report) } else { "" };
    Case { name: wording::gate(gate.name).to_owned(), ending, text: format!("{text}\n{tier}") }
}

fn of_finding(finding: &Finding) -> Case {
    let name = format!("{} {}", wording::finding_place(finding), finding.rule);
    Case { name, ending: failure_if(finding.fails_gate), text: wording::finding(finding) }
}

fn of_lost_kill(lost: &LostKill) -> Case {
    let text = format!("{}: {}", wording::place(&lost.mutant), wording::lost_kill(lost));
    Case { name: name(&lost.mutant), ending: failure_if(lost.accepted.is_none()), text }
}

fn of_mutant(judged: &Judged, gate_failed: bool) -> Case {
    let Judged { mutant, outcome } = judged;
    let (ending, text) = if outcome.is_survivor() {
        (failure_if(gate_failed), wording::survivor(judged, wording::state(outcome), wording::advice(judged)))
    } else {
        let ending = if outcome.status.is_detected() { Ending::Pass } else { Ending::Skipped };
        let killers = wording::killed_by(outcome).map(|tests| format!("\nKilled by: {tests}")).unwrap_or_default();
        (ending, wording::reason(outcome) + &killers)
    };
    Case { name: name(mutant), ending, text: format!("{}: {text}", wording::place(mutant)) }
}

/// It has no line number, so that a case keeps its history when code moves.
fn name(mutant: &Mutant) -> String {
    format!("{}: {} [{}]", mutant.function, mutant.description, mutant.short_id())
}
