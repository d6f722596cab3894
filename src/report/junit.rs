//! JUnit XML: a test case for each gate, finding and mutant. A case fails only if it helped to fail the gate.

use camino::Utf8Path;
use strum::Display;

use super::wording;
use crate::base::collections::grouped;
use crate::base::model::{Finding, Gate, GateName, GateStatus, Judged, LostKill, Mutant, Report};
use crate::base::text::markup;

/// Each is shown as its element.
#[derive(Clone, Copy, PartialEq, Display)]
#[strum(serialize_all = "lowercase")]
enum Ending {
    Pass,
    Failure,
    Error,
    Skipped,
}

struct TestCase {
    name: String,
    /// The source file that it is about. GitLab links to it.
    file: Option<String>,
    /// Only the run as a whole is timed.
    seconds: Option<f64>,
    ending: Ending,
    /// Its first line is the message.
    text: String,
}

pub fn render(report: &Report) -> String {
    let measurement = &report.mutation_testing.measurement;
    let failed = report.gate(GateName::Mutation).is_some_and(|gate| gate.status == GateStatus::Failed);
    let files = grouped(measurement.mutants.iter().map(|it| (it.mutant.file.as_str(), of_mutant(it, failed))));
    let general: [(&str, Vec<TestCase>); 3] = [
        ("gates", report.gates.iter().map(|gate| of_gate(report, gate)).collect()),
        ("findings", report.scans.findings().iter().map(of_finding).collect()),
        ("lost kills", measurement.lost_kills.iter().map(of_lost_kill).collect()),
    ];
    let suites: Vec<(&str, Vec<TestCase>)> =
        general.into_iter().chain(files).filter(|(_, cases)| !cases.is_empty()).collect();

    let all: Vec<&TestCase> = suites.iter().flat_map(|(_, cases)| cases).collect();
    let mut xml = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    let seconds = report.mutation_testing.duration_seconds;
    xml += &format!("<testsuites name=\"deployproof\" {} time=\"{seconds:.3}\">\n", totals(&all));
    for (name, cases) in &suites {
        let (class, name, cases) = (markup(&class_name(name)), markup(name), Vec::from_iter(cases));
        let skipped = count(&cases, Ending::Skipped);
        xml += &format!("  <testsuite name=\"{name}\" {} skipped=\"{skipped}\">\n", totals(&cases));
        xml.extend(cases.iter().map(|case| element(&class, case)));
        xml += "  </testsuite>\n";
    }
    xml + "</testsuites>\n"
}

/// Jenkins takes what follows the last dot for the class, so `src/cart.rs` is written `src.cart`.
fn class_name(suite: &str) -> String {
    let dotted = Utf8Path::new(suite).with_extension("").as_str().replace('.', "_").replace('/', ".");
    if dotted.contains('.') { dotted } else { format!("deployproof.{dotted}") }
}

fn count(cases: &[&TestCase], ending: Ending) -> usize {
    cases.iter().filter(|case| case.ending == ending).count()
}

fn totals(cases: &[&TestCase]) -> String {
    let (failures, errors) = (count(cases, Ending::Failure), count(cases, Ending::Error));
    format!("tests=\"{}\" failures=\"{failures}\" errors=\"{errors}\"", cases.len())
}

fn element(class: &str, case: &TestCase) -> String {
    let (message, text) = (markup(case.text.lines().next().unwrap_or_default()), markup(&case.text));
    let content = match case.ending {
        Ending::Pass => format!("<system-out>{text}</system-out>"),
        tag => format!("<{tag} message=\"{message}\">{text}</{tag}>"),
    };
    let file: String = case.file.iter().map(|file| format!(" file=\"{}\"", markup(file))).collect();
    let time: String = case.seconds.iter().map(|seconds| format!(" time=\"{seconds:.3}\"")).collect();
    format!("    <testcase classname=\"{class}\" name=\"{}\"{file}{time}>{content}</testcase>\n", markup(&case.name))
}

fn failure_if(fails: bool) -> Ending {
    if fails { Ending::Failure } else { Ending::Skipped }
}

fn of_gate(report: &Report, gate: &Gate) -> TestCase {
    let (ending, text) = match gate.status {
        GateStatus::Passed | GateStatus::Warning => (Ending::Pass, &gate.detail),
        GateStatus::NotChecked | GateStatus::Partial => (Ending::Skipped, &gate.detail),
        GateStatus::Failed => (Ending::Failure, &gate.detail),
        GateStatus::Error => (Ending::Error, report.summary.collection_error.as_ref().unwrap_or(&gate.detail)),
    };
    let tier = if gate.name == GateName::Mutation { wording::tier(report) } else { "" };
    let seconds = (gate.name == GateName::Mutation).then_some(report.mutation_testing.duration_seconds);
    TestCase { name: wording::gate(gate.name).to_owned(), file: None, seconds, ending, text: format!("{text}\n{tier}") }
}

fn of_finding(finding: &Finding) -> TestCase {
    let name = format!("{} {}", wording::finding_place(finding), finding.rule);
    TestCase {
        name,
        file: Some(finding.file.clone()),
        seconds: None,
        ending: failure_if(finding.fails_gate),
        text: wording::finding(finding),
    }
}

fn of_lost_kill(lost: &LostKill) -> TestCase {
    let text = format!("{}: {}", wording::place(&lost.mutant), wording::lost_kill(lost));
    about(&lost.mutant, failure_if(lost.accepted.is_none()), text)
}

fn of_mutant(judged: &Judged, gate_failed: bool) -> TestCase {
    let Judged { mutant, outcome } = judged;
    let (ending, text) = if outcome.is_survivor() {
        (failure_if(gate_failed), wording::survivor(judged, wording::state(outcome), wording::advice(judged)))
    } else {
        let ending = if outcome.status.is_detected() { Ending::Pass } else { Ending::Skipped };
        let killers = wording::killed_by(outcome).map(|tests| format!("\nKilled by: {tests}")).unwrap_or_default();
        (ending, wording::reason(outcome) + &killers)
    };
    about(mutant, ending, format!("{}: {text}", wording::place(mutant)))
}

fn about(mutant: &Mutant, ending: Ending, text: String) -> TestCase {
    // The name has no line number, so that a case keeps its history when code moves.
    let name = format!("{}: {} [{}]", mutant.function, mutant.description, mutant.short_id());
    TestCase { name, file: Some(mutant.file.to_string()), seconds: None, ending, text }
}
