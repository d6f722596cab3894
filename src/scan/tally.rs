//! Collects one scanner's results, sets accepted findings aside, and decides whether the section is clean.

use crate::base::config::Settings;
use crate::base::model::{AcceptedFinding, Coverage, FileScan, Finding, ScanStatus, StrictScan, Unscanned};

pub(super) struct Tally<'a> {
    accepted_findings: &'a [String],
    pub is_on: bool,
    pub scanned: usize,
    pub findings: Vec<Finding>,
    pub coverage: Coverage,
}

impl<'a> Tally<'a> {
    /// A tally that says "not checked" unless the config `key` is on.
    pub fn new(settings: &'a Settings, is_on: bool, key: &str) -> Tally<'a> {
        let accepted_findings = &settings.scans.accepted_findings;
        let coverage = Coverage { required: is_on && settings.scans.strict, ..Coverage::default() };
        let mut tally = Tally { accepted_findings, is_on, scanned: 0, findings: Vec::new(), coverage };
        if !is_on {
            tally.not_checked(format!("switched off ({key})"));
        }
        tally
    }

    pub fn accepts(&self, name: &str) -> bool {
        self.accepted_findings.iter().any(|accepted| accepted.trim().eq_ignore_ascii_case(name))
    }

    pub fn add(&mut self, finding: Finding, marked: bool) {
        if marked || self.accepts(&finding.fingerprint) {
            let Finding { file, line, rule, fingerprint, .. } = finding;
            self.coverage.accepted.push(AcceptedFinding { file, line, rule, fingerprint });
        } else {
            self.findings.push(finding);
        }
    }

    pub fn skip(&mut self, name: impl ToString, reason: impl ToString) {
        self.coverage.skipped.push(Unscanned { name: name.to_string(), reason: redacted(reason) });
    }

    pub fn not_checked(&mut self, reason: impl ToString) {
        let reason = redacted(reason);
        if !self.coverage.not_checked.contains(&reason) {
            self.coverage.not_checked.push(reason);
        }
    }

    /// The value; or else the reason goes under "not checked".
    pub fn checked<T>(&mut self, result: Result<T, String>) -> Option<T> {
        result.map_err(|reason| self.not_checked(reason)).ok()
    }

    pub fn merge(&mut self, mut other: Tally) {
        self.scanned += other.scanned;
        self.findings.append(&mut other.findings);
        self.coverage.skipped.append(&mut other.coverage.skipped);
        self.coverage.accepted.append(&mut other.coverage.accepted);
    }

    /// Settles the status, and whether the section is clean.
    pub fn into_file_scan(mut self) -> FileScan {
        self.coverage.skipped.sort();
        self.coverage.skipped.dedup();
        self.coverage.status = match (self.coverage.not_checked.len(), self.scanned) {
            (0, _) => ScanStatus::Checked,
            (_, 0) => ScanStatus::NotChecked,
            _ => ScanStatus::PartlyChecked,
        };
        let clean = self.coverage.status == ScanStatus::Checked && self.findings.is_empty();
        FileScan { clean, files_scanned: self.scanned, findings: self.findings, coverage: self.coverage }
    }

    pub fn into_strict_scan(self, strict: bool) -> StrictScan {
        let FileScan { clean, files_scanned, findings, coverage } = self.into_file_scan();
        StrictScan { clean, strict_gate_triggered: strict && !findings.is_empty(), findings, files_scanned, coverage }
    }
}

/// A reason may quote a parser's message, and with it a line of the file.
fn redacted(reason: impl ToString) -> String {
    crate::base::secret::redact(&reason.to_string()).into_owned()
}
