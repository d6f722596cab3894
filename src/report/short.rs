//! One line for each thing to put right, as `path:line:column: message`, and then the verdict.

use super::{gap, wording};
use crate::base::model::Report;
use crate::base::text::{harmless, no_command};

pub fn render(report: &Report) -> String {
    findings(report).concat() + &line(&report.verdict)
}

pub(super) fn line(text: &str) -> String {
    no_command(&harmless(text)) + "\n"
}

/// All the lines but the verdict.
pub fn findings(report: &Report) -> Vec<String> {
    let testing = &report.mutation_testing;
    let findings = report.scans.findings();
    let findings = findings.iter().filter(|finding| finding.fails_gate).map(|finding| {
        let (line, column) = (finding.line.unwrap_or(1), finding.column.unwrap_or(1));
        format!("{}:{line}:{column}: {}", finding.file, finding.sentence())
    });
    let lost_kills = testing.measurement.open_lost_kills().map(|lost| {
        let (mutant, loss) = (&lost.mutant, wording::was_killed_by(lost));
        format!("{}: {loss}: {} [{}]", wording::place(mutant), mutant.description, mutant.short_id())
    });
    let gaps = gap::shown(testing).into_iter().map(|gap| {
        let mutant = &gap.lead.mutant;
        format!("{}: {}: {} [{}]", wording::place(mutant), gap.headline(), mutant.description, mutant.short_id())
    });
    findings.chain(lost_kills).chain(gaps).map(|text| line(&text)).collect()
}
