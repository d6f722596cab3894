//! One view of what any scanner found, so that the gate and the output formats need know no scanner.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::scans::*;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Severity {
    #[default]
    Unknown,
    Low,
    Warning,
    Medium,
    High,
    Critical,
}

/// In the order of the text report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scanner {
    Symlinks,
    Secrets,
    History,
    Sast,
    Dependencies,
    Advisories,
    Mocks,
    ControlFlow,
}

/// Its text is already redacted.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub scanner: Scanner,
    pub rule: String,
    pub severity: Severity,
    pub file: String,
    /// In the working tree, so a finding in history has none.
    pub line: Option<usize>,
    pub column: Option<usize>,
    /// The trimmed source line.
    pub snippet: Option<String>,
    pub message: String,
    /// What to do.
    pub advice: String,
    /// Listing this under `accepted_findings` accepts the finding.
    pub fingerprint: String,
    pub fails_gate: bool,
}

/// One scanner's result.
#[derive(Clone, Debug)]
pub struct Section<'a> {
    pub scanner: Scanner,
    /// How many of [`Scanner::unit`].
    pub scanned: usize,
    pub coverage: &'a Coverage,
    pub findings: Vec<Finding>,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Severity::Unknown => "UNKNOWN",
            Severity::Low => "LOW",
            Severity::Warning => "WARNING",
            Severity::Medium => "MEDIUM",
            Severity::High => "HIGH",
            Severity::Critical => "CRITICAL",
        }
    }
}

impl Scanner {
    pub fn title(self) -> &'static str {
        match self {
            Scanner::Symlinks => "Symlinks",
            Scanner::Secrets => "Secrets",
            Scanner::History => "Secrets in history",
            Scanner::Sast => "Risky code (SAST)",
            Scanner::Dependencies => "New dependencies",
            Scanner::Advisories => "Advisories (CVE)",
            Scanner::Mocks => "New mocks",
            Scanner::ControlFlow => "Control flow",
        }
    }

    /// What one of its findings is called, as in an annotation's title.
    pub fn finding_title(self) -> &'static str {
        match self {
            Scanner::Symlinks => "Symlink Sandbox Escape",
            Scanner::Secrets => "Leaked Secret Detected",
            Scanner::History => "Secret in Git History",
            Scanner::Sast => "SAST Security Vulnerability",
            Scanner::Dependencies => "Suspicious Dependency",
            Scanner::Advisories => "Dependency CVE Advisory",
            Scanner::Mocks => "New Mock Usage",
            Scanner::ControlFlow => "Control Flow Issue",
        }
    }

    /// What it counts, in the singular.
    pub fn unit(self) -> &'static str {
        match self {
            Scanner::History => "commit",
            Scanner::Dependencies | Scanner::Advisories => "package",
            _ => "file",
        }
    }
}

impl Scans {
    /// The sections that are present, in the order of [`Scanner`].
    pub fn sections(&self) -> Vec<Section<'_>> {
        let dependencies = self.dependencies.as_ref().map(|scan| {
            // A failed lookup is told once, in `not_checked`, rather than for every package.
            let mut section = Section::new(scan.total_scanned, &scan.coverage, &scan.findings);
            section.findings.retain(|finding| finding.severity != Severity::Unknown);
            section
        });
        let history = self.git_history_secrets.as_ref();
        let advisories = self.cve_vulnerabilities.as_ref();
        let sections = [
            self.symlinks.as_ref().map(Section::of_files),
            self.secrets.as_ref().map(Section::of_files),
            history.map(|scan| Section::new(scan.commits_scanned, &scan.coverage, &scan.findings)),
            self.sast.as_ref().map(Section::of_files),
            dependencies,
            advisories.map(|scan| Section::new(scan.packages_checked, &scan.coverage, &scan.advisories)),
            self.mocks.as_ref().map(Section::of_strict),
            self.control_flow.as_ref().map(Section::of_strict),
        ];
        sections.into_iter().flatten().collect()
    }

    pub fn findings(&self) -> Vec<Finding> {
        self.sections().into_iter().flat_map(|section| section.findings).collect()
    }
}

impl<'a> Section<'a> {
    fn new<F: ToFinding>(scanned: usize, coverage: &'a Coverage, findings: &[F]) -> Section<'a> {
        Section { scanner: F::SCANNER, scanned, coverage, findings: findings.iter().map(F::finding).collect() }
    }

    fn of_files<F: ToFinding>(scan: &'a FileScan<F>) -> Section<'a> {
        Section::new(scan.files_scanned, &scan.coverage, &scan.findings)
    }

    fn of_strict<F: ToFinding>(scan: &'a StrictScan<F>) -> Section<'a> {
        let mut section = Section::new(scan.files_scanned, &scan.coverage, &scan.findings);
        for finding in &mut section.findings {
            finding.fails_gate = scan.strict_gate_triggered;
        }
        section
    }
}

/// A finding in the shape that its own section has in the JSON.
pub trait ToFinding {
    const SCANNER: Scanner;

    fn finding(&self) -> Finding;
}

/// Fills the fields that every kind of finding names alike. `HIGH` and above fail the gate.
macro_rules! finding {
    ($from:ident, $rule:expr, $severity:expr, $message:expr) => {
        Finding {
            scanner: Self::SCANNER,
            rule: $rule.to_string(),
            severity: $severity,
            file: $from.file.clone(),
            line: None,
            column: None,
            snippet: None,
            message: $message.to_string(),
            advice: $from.advice.clone(),
            fingerprint: $from.fingerprint.clone(),
            fails_gate: $severity >= Severity::High,
        }
    };
}

impl Finding {
    fn at(self, line: usize, column: usize, snippet: &str) -> Finding {
        Finding { line: Some(line), column: Some(column), snippet: Some(snippet.to_owned()), ..self }
    }
}

impl ToFinding for SecretFinding {
    const SCANNER: Scanner = Scanner::Secrets;

    fn finding(&self) -> Finding {
        finding!(self, self.rule, self.severity, self.message).at(self.line, self.column, &self.snippet)
    }
}

impl ToFinding for HistoryFinding {
    const SCANNER: Scanner = Scanner::History;

    fn finding(&self) -> Finding {
        let HistoryFinding { rule, redacted_value, line, commit, author, date, commit_message, .. } = self;
        let message = format!(
            "{rule} {redacted_value} was added at line {line} by commit {commit} ({author}, {date}: {commit_message})"
        );
        Finding { snippet: Some(self.snippet.clone()), ..finding!(self, rule, Severity::High, message) }
    }
}

impl ToFinding for SastFinding {
    const SCANNER: Scanner = Scanner::Sast;

    fn finding(&self) -> Finding {
        let message = format!("{}: {} ({})", self.rule_name, self.description, self.cwe);
        finding!(self, self.rule_id, self.severity, message).at(self.line, self.column, &self.snippet)
    }
}

impl ToFinding for SymlinkFinding {
    const SCANNER: Scanner = Scanner::Symlinks;

    fn finding(&self) -> Finding {
        finding!(self, "symlink_escape", self.severity, self.message)
    }
}

impl ToFinding for DependencyFinding {
    const SCANNER: Scanner = Scanner::Dependencies;

    fn finding(&self) -> Finding {
        Finding { line: self.line, ..finding!(self, self.rule, self.severity, self.message) }
    }
}

impl ToFinding for AdvisoryFinding {
    const SCANNER: Scanner = Scanner::Advisories;

    fn finding(&self) -> Finding {
        let message = format!("{} {}: {} ({}, {})", self.package, self.version, self.summary, self.cve_id, self.url);
        Finding { line: Some(self.line), ..finding!(self, self.id, self.severity, message) }
    }
}

impl ToFinding for MockFinding {
    const SCANNER: Scanner = Scanner::Mocks;

    fn finding(&self) -> Finding {
        finding!(self, self.mock_type, Severity::Warning, self.message).at(self.line, self.column, &self.code)
    }
}

impl ToFinding for ControlFlowFinding {
    const SCANNER: Scanner = Scanner::ControlFlow;

    fn finding(&self) -> Finding {
        finding!(self, self.rule, self.severity, self.message).at(self.line, self.column, &self.snippet)
    }
}
