//! What any scanner found, in one shape, so that the gate and the output formats need know no scanner.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::{Display, VariantArray};

use super::{Coverage, FileScan, Scans, StrictScan};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE")]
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
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, VariantArray)]
pub enum Scanner {
    Symlinks,
    #[default]
    Secrets,
    History,
    Sast,
    Dependencies,
    Advisories,
    Mocks,
    ControlFlow,
}

/// Its text is already redacted. `finding_json` gives it the keys that its scanner's section has.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self", default)]
pub struct Finding {
    #[serde(skip)]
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
    /// An object with the keys that only this scanner's findings have, such as `cwe`.
    #[serde(flatten)]
    pub details: Value,
    /// Set by [`Scans::sections`], since it depends on the section's strict flag.
    #[serde(skip)]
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

impl Scanner {
    /// Its title, its subject, and the title and the noun of its findings.
    fn names(self) -> [&'static str; 4] {
        match self {
            Scanner::Symlinks => ["Symlinks", "symlinks", "Symlink Sandbox Escape", "escaping symlink"],
            Scanner::Secrets => ["Secrets", "secrets", "Leaked Secret Detected", "secret"],
            Scanner::History => ["Secrets in history", "history", "Secret in Git History", "committed secret"],
            Scanner::Sast => ["Risky code (SAST)", "risky code", "SAST Security Vulnerability", "risky code pattern"],
            Scanner::Dependencies => {
                ["New dependencies", "dependencies", "Suspicious Dependency", "suspicious dependency"]
            }
            Scanner::Advisories => ["Advisories (CVE)", "advisories", "Dependency CVE Advisory", "advisory"],
            Scanner::Mocks => ["New mocks", "mocks", "New Mock Usage", "new mock"],
            Scanner::ControlFlow => ["Control flow", "control flow", "Control Flow Issue", "control flow issue"],
        }
    }

    pub fn title(self) -> &'static str {
        self.names()[0]
    }

    /// What it looks at, for the middle of a sentence.
    pub fn subject(self) -> &'static str {
        self.names()[1]
    }

    /// What one of its findings is called, as in an annotation's title.
    pub fn finding_title(self) -> &'static str {
        self.names()[2]
    }

    pub fn finding_noun(self) -> &'static str {
        self.names()[3]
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

impl Finding {
    /// The message, with the details that a reader needs.
    pub fn sentence(&self) -> String {
        let Finding { rule, message, details, .. } = self;
        let detail = |key: &str| details[key].as_str().map_or_else(|| details[key].to_string(), str::to_owned);
        match self.scanner {
            Scanner::History => {
                let [value, line, commit, author, date, subject] =
                    ["redacted_value", "line_in_commit", "commit", "author", "date", "commit_message"].map(detail);
                format!("{rule} {value} was added at line {line} by commit {commit} ({author}, {date}: {subject})")
            }
            Scanner::Sast => format!("{}: {message} ({})", detail("rule_name"), detail("cwe")),
            Scanner::Advisories => {
                let [package, version, cve_id, url] = ["package", "version", "cve_id", "url"].map(detail);
                format!("{package} {version}: {message} ({cve_id}, {url})")
            }
            _ => message.clone(),
        }
    }
}

impl Scans {
    /// The sections that are present, in the order of [`Scanner`].
    pub fn sections(&self) -> Vec<Section<'_>> {
        use Scanner::*;
        let sections = [
            self.symlinks.as_ref().map(|scan| Section::of_files(Symlinks, scan)),
            self.secrets.as_ref().map(|scan| Section::of_files(Secrets, scan)),
            self.git_history_secrets
                .as_ref()
                .map(|it| Section::new(History, it.commits_scanned, &it.coverage, &it.findings)),
            self.sast.as_ref().map(|scan| Section::of_files(Sast, scan)),
            self.dependencies
                .as_ref()
                .map(|it| Section::new(Dependencies, it.total_scanned, &it.coverage, &it.findings)),
            self.cve_vulnerabilities
                .as_ref()
                .map(|it| Section::new(Advisories, it.packages_checked, &it.coverage, &it.advisories)),
            self.mocks.as_ref().map(|scan| Section::of_strict(Mocks, scan)),
            self.control_flow.as_ref().map(|scan| Section::of_strict(ControlFlow, scan)),
        ];
        sections.into_iter().flatten().collect()
    }

    pub fn findings(&self) -> Vec<Finding> {
        self.sections().into_iter().flat_map(|section| section.findings).collect()
    }
}

impl<'a> Section<'a> {
    /// `HIGH` and above fail the gate.
    fn new(scanner: Scanner, scanned: usize, coverage: &'a Coverage, findings: &[Finding]) -> Section<'a> {
        // A dependency's failed lookup is told once, in `not_checked`, rather than for every package.
        let told = findings.iter().filter(|it| scanner != Scanner::Dependencies || it.severity != Severity::Unknown);
        let findings = told.map(|it| Finding { fails_gate: it.severity >= Severity::High, ..it.clone() }).collect();
        Section { scanner, scanned, coverage, findings }
    }

    fn of_files(scanner: Scanner, scan: &'a FileScan) -> Section<'a> {
        Section::new(scanner, scan.files_scanned, &scan.coverage, &scan.findings)
    }

    fn of_strict(scanner: Scanner, scan: &'a StrictScan) -> Section<'a> {
        let mut section = Section::new(scanner, scan.files_scanned, &scan.coverage, &scan.findings);
        for finding in &mut section.findings {
            finding.fails_gate = scan.strict_gate_triggered;
        }
        section
    }
}
