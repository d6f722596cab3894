//! Annotations for GitHub Actions, the most important first, within what GitHub keeps.

use std::cmp::Reverse;

use itertools::Itertools;

use super::{gap, wording};
use crate::base::model::{Finding, GateName, GateStatus, Mutant, Report, Scanner};
use crate::base::text::{counted, harmless_text};

/// GitHub keeps this many errors and this many warnings of a step, and drops the rest in silence.
const PER_LEVEL: usize = 10;
/// The runner cuts a message at 4,096 characters.
const MESSAGE_CHARACTERS: usize = 4000;

struct Annotation {
    is_error: bool,
    title: &'static str,
    place: Vec<(&'static str, String)>,
    message: String,
}

pub fn annotations(report: &Report) -> String {
    let (errors, warnings): (Vec<Annotation>, Vec<Annotation>) =
        ranked(report).into_iter().partition(|one| one.is_error);
    let mut text = String::new();
    for (level, annotations) in [("error", &errors), ("warning", &warnings)] {
        text.extend(annotations.iter().take(PER_LEVEL).map(|one| command(level, &one.place, one.title, &one.message)));
    }
    let dropped = errors.len().saturating_sub(PER_LEVEL) + warnings.len().saturating_sub(PER_LEVEL);
    if dropped > 0 {
        let more = counted(dropped, "more annotation");
        let message = format!("GitHub has no room for {more}. The step summary and the log have the rest.");
        text += &command("notice", &[], "DeployProof", &message);
    }
    text
}

fn ranked(report: &Report) -> Vec<Annotation> {
    let testing = &report.mutation_testing;
    let general = |title: &'static str, message: &String| Annotation {
        is_error: true,
        title,
        place: Vec::new(),
        message: message.clone(),
    };
    let mut all: Vec<Annotation> = Vec::new();
    all.extend(testing.collection_error.iter().map(|error| general("DeployProof Test Collection Error", error)));
    let failed = report.gate(GateName::Mutation).filter(|gate| gate.status == GateStatus::Failed);
    all.extend(failed.map(|gate| general("DeployProof Mutation Gate", &gate.detail)));

    // A style finding that fails nothing must not take the place of a survivor.
    let findings = report.scans.findings().into_iter().sorted_by_key(|finding| Reverse(finding.severity));
    let (minor, major): (Vec<Finding>, Vec<Finding>) = findings
        .partition(|finding| !finding.fails_gate && matches!(finding.scanner, Scanner::Mocks | Scanner::ControlFlow));
    all.extend(major.iter().map(of_finding));
    all.extend(testing.measurement.lost_kills.iter().map(|lost| Annotation {
        is_error: lost.accepted.is_none(),
        title: "Lost Mutation Kill",
        place: place(&lost.mutant),
        message: wording::lost_kill(lost),
    }));
    all.extend(gap::shown(testing).iter().map(|gap| Annotation {
        is_error: false,
        title: "Surviving Mutation Test Gap",
        place: place(&gap.lead.mutant),
        message: gap.text(),
    }));
    all.extend(minor.iter().map(of_finding));
    all
}

fn of_finding(finding: &Finding) -> Annotation {
    let mut place = vec![("file", finding.file.clone())];
    place.extend(finding.line.map(|line| ("line", line.to_string())));
    place.extend(finding.column.map(|column| ("col", column.to_string())));
    let title = finding.scanner.finding_title();
    Annotation { is_error: finding.fails_gate, title, place, message: wording::finding(finding) }
}

/// GitHub takes columns only within one line, and its end column is inclusive.
fn place(mutant: &Mutant) -> Vec<(&'static str, String)> {
    let mut place = vec![("file", mutant.file.to_string()), ("line", mutant.line.to_string())];
    if mutant.end_line == mutant.line {
        let last = mutant.end_column.saturating_sub(1).max(mutant.column);
        place.extend([("col", mutant.column.to_string()), ("endColumn", last.to_string())]);
    } else {
        place.push(("endLine", mutant.end_line.to_string()));
    }
    place
}

fn command(level: &str, place: &[(&str, String)], title: &str, message: &str) -> String {
    let data = |text: &str| harmless_text(text).replace('%', "%25").replace('\n', "%0A");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let place: String = place.iter().map(|(name, value)| format!("{name}={},", property(value))).collect();
    let message: String = message.chars().take(MESSAGE_CHARACTERS).collect();
    format!("::{level} {place}title={}::{}\n", property(title), data(&message))
}
