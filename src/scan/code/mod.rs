//! The scanners that read syntax: risky code, mocks and control flow. One parse and one walk serve all three.

mod context;
mod control_flow;
mod facts;
mod inference;
mod mocks;
mod python;
mod sast;
mod sast_rules;
#[cfg(test)]
mod tests;
mod walk;

use camino::Utf8Path;
use serde_json::json;

use super::fingerprint;
use super::source::{Place, Source};
use super::tally::Tally;
use crate::base::config::Settings;
use crate::base::model::{Finding, Scanner};
use crate::base::text::LineNumbers;
use crate::engine::scope::Lines;
use crate::python::is_python;
use crate::rust::syntax;

use context::{Hit, Kind};

/// Those of the scanners that read the text of files.
pub(super) struct FileTallies<'a> {
    pub secrets: Tally<'a>,
    pub sast: Tally<'a>,
    pub mocks: Tally<'a>,
    pub control_flow: Tally<'a>,
}

impl<'a> FileTallies<'a> {
    pub fn new(settings: &'a Settings) -> FileTallies<'a> {
        let options = &settings.scans;
        FileTallies {
            secrets: Tally::new(settings, options.secrets, "secrets_scanning"),
            sast: Tally::new(settings, options.sast, "sast_scanning"),
            mocks: Tally::new(settings, options.mocks, "mock_scanning"),
            control_flow: Tally::new(settings, options.control_flow, "control_flow_scanning"),
        }
    }

    /// Those that are about code and are switched on.
    pub fn of_code(&mut self) -> impl Iterator<Item = &mut Tally<'a>> {
        [&mut self.sast, &mut self.mocks, &mut self.control_flow].into_iter().filter(|tally| tally.is_on)
    }

    pub fn merge(&mut self, other: FileTallies) {
        self.secrets.merge(other.secrets);
        self.sast.merge(other.sast);
        self.mocks.merge(other.mocks);
        self.control_flow.merge(other.control_flow);
    }

    /// Risky code counts in the whole file, and the rest on `changed` lines only.
    pub fn scan(&mut self, source: &Source, changed: &Lines) {
        let of_rust =
            || syntax::parse(source.text).map(|parsed| walk::hits(source, &parsed)).map_err(|it| it.to_string());
        let mut hits = match if is_python(source.path) { python::hits(source) } else { of_rust() } {
            Ok(hits) => hits,
            Err(error) => {
                return self.of_code().for_each(|it| it.skip(source.path, format!("does not parse: {error}")));
            }
        };
        self.of_code().for_each(|tally| tally.scanned += 1);

        let lines = LineNumbers::of(source.text);
        let is_new = |hit: &Hit| changed.touch(lines.at(hit.extent.start), lines.at(hit.extent.end));
        hits.retain(|hit| match hit.kind {
            Kind::Risk(..) => self.sast.is_on,
            Kind::Mock { .. } => self.mocks.is_on && is_new(hit),
            Kind::Flow(_) => self.control_flow.is_on && is_new(hit),
        });
        hits.sort_by_key(|hit| hit.at);
        for (hit, place) in hits.iter().zip(source.places(hits.iter().map(|hit| hit.at))) {
            self.add(source.path, &hit.kind, place);
        }
    }

    fn add(&mut self, path: &Utf8Path, kind: &Kind, place: Place) {
        let Place { line, column, snippet, marked } = place;
        let tokens: String = snippet.split_whitespace().collect();
        let finding = |scanner: Scanner, rule: &str, message: &str, advice: &str| Finding {
            rule: rule.to_owned(),
            file: path.to_string(),
            line: Some(line),
            column: Some(column),
            snippet: Some(snippet),
            message: message.to_owned(),
            advice: advice.to_owned(),
            fingerprint: fingerprint(&[rule, path.as_str(), &tokens]),
            ..Finding::of(scanner)
        };
        match *kind {
            Kind::Risk(rule, severity) => {
                let details = json!({"rule_name": rule.name, "cwe": rule.cwe, "owasp": rule.owasp});
                let found = finding(Scanner::Sast, rule.id, rule.description, rule.advice);
                self.sast.add(Finding { severity, details, ..found }, marked);
            }
            Kind::Mock { mock_type, ref what } => {
                let message = format!("`{what}` puts a stand-in where the real thing would run");
                let advice = "Make sure that some test still runs the real code, or use it here.";
                let found = finding(Scanner::Mocks, mock_type, &message, advice);
                self.mocks.add(Finding { details: json!({ "what": what }), ..found }, marked);
            }
            Kind::Flow(fault) => {
                self.control_flow.add(finding(Scanner::ControlFlow, fault.rule, fault.message, fault.advice), marked);
            }
        }
    }
}
