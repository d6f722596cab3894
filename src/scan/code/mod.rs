//! The scanners that read Rust syntax: risky code, mocks and control flow. One parse and one walk serve all three.

mod context;
mod control_flow;
mod facts;
mod inference;
mod mocks;
mod sast;
mod sast_rules;
#[cfg(test)]
mod tests;
mod walk;

use camino::Utf8Path;

use super::fingerprint;
use super::source::{Place, Source};
use super::tally::Tally;
use crate::base::config::{ScanOptions, Settings};
use crate::base::model::{ControlFlowFinding, MockFinding, SastFinding, Severity};
use crate::engine::scope::Lines;
use crate::rust::syntax::{self};

use context::{Hit, Kind};

pub(super) struct CodeTallies<'a> {
    options: &'a ScanOptions,
    pub sast: Tally<'a, SastFinding>,
    pub mocks: Tally<'a, MockFinding>,
    pub control_flow: Tally<'a, ControlFlowFinding>,
}

impl<'a> CodeTallies<'a> {
    pub fn new(settings: &'a Settings) -> CodeTallies<'a> {
        let options = &settings.scans;
        CodeTallies {
            options,
            sast: Tally::switched(settings, options.sast, "sast_scanning"),
            mocks: Tally::switched(settings, options.mocks, "mock_scanning"),
            control_flow: Tally::switched(settings, options.control_flow, "control_flow_scanning"),
        }
    }

    pub fn is_wanted(&self) -> bool {
        self.options.sast || self.options.mocks || self.options.control_flow
    }

    pub fn merge(&mut self, other: CodeTallies) {
        self.sast.merge(other.sast);
        self.mocks.merge(other.mocks);
        self.control_flow.merge(other.control_flow);
    }

    pub fn skip(&mut self, path: &Utf8Path, reason: &str) {
        self.options.sast.then(|| self.sast.skip(path, reason));
        self.options.mocks.then(|| self.mocks.skip(path, reason));
        self.options.control_flow.then(|| self.control_flow.skip(path, reason));
    }

    /// Risky code counts in the whole file, and the rest on `changed` lines only.
    pub fn scan(&mut self, source: &Source, changed: &Lines) {
        let parsed = match syntax::parse(source.text) {
            Ok(parsed) => parsed,
            Err(error) => return self.skip(source.path, &format!("does not parse: {error}")),
        };
        self.sast.scanned += usize::from(self.options.sast);
        self.mocks.scanned += usize::from(self.options.mocks);
        self.control_flow.scanned += usize::from(self.options.control_flow);

        let is_new = |hit: &Hit| changed.touch(parsed.position(hit.extent.start).0, parsed.position(hit.extent.end).0);
        let mut hits = walk::hits(source, &parsed);
        hits.retain(|hit| match hit.kind {
            Kind::Risk(..) => self.options.sast,
            Kind::Mock { .. } => self.options.mocks && is_new(hit),
            Kind::Flow(_) => self.options.control_flow && is_new(hit),
        });
        hits.sort_by_key(|hit| hit.at);
        for (hit, place) in hits.iter().zip(source.places(hits.iter().map(|hit| hit.at))) {
            self.add(source.path, &hit.kind, place);
        }
    }

    fn add(&mut self, path: &Utf8Path, kind: &Kind, place: Place) {
        let Place { line, column, snippet, marked } = place;
        let file = path.to_string();
        let tokens: String = snippet.split_whitespace().collect();
        let fingerprint = |rule: &str| fingerprint(&[rule, path.as_str(), &tokens]);
        match *kind {
            Kind::Risk(rule, severity) => {
                let finding = SastFinding {
                    rule_id: rule.id.to_owned(),
                    rule_name: rule.name.to_owned(),
                    description: rule.description.to_owned(),
                    cwe: rule.cwe.to_owned(),
                    owasp: rule.owasp.to_owned(),
                    advice: rule.advice.to_owned(),
                    fingerprint: fingerprint(rule.id),
                    file,
                    line,
                    column,
                    severity,
                    snippet,
                };
                self.sast.add(finding, marked);
            }
            Kind::Mock { mock_type, ref what } => {
                let finding = MockFinding {
                    mock_type: mock_type.to_owned(),
                    what: what.clone(),
                    code: snippet,
                    message: format!("`{what}` puts a stand-in where the real thing would run"),
                    advice: "Make sure that some test still runs the real code, or use it here.".to_owned(),
                    fingerprint: fingerprint(mock_type),
                    file,
                    line,
                    column,
                };
                self.mocks.add(finding, marked);
            }
            Kind::Flow(fault) => {
                let finding = ControlFlowFinding {
                    rule: fault.rule.to_owned(),
                    severity: Severity::Warning,
                    message: fault.message.to_owned(),
                    advice: fault.advice.to_owned(),
                    fingerprint: fingerprint(fault.rule),
                    file,
                    line,
                    column,
                    snippet,
                };
                self.control_flow.add(finding, marked);
            }
        }
    }
}
