//! The scanners' sections of the JSON document.
//!
//! In every section `clean` means that everything was checked and nothing was found.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Severity;

/// A section is absent when the run ended before its scanner started. One that is switched off says "not checked".
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Scans {
    pub secrets: Option<FileScan<SecretFinding>>,
    pub git_history_secrets: Option<HistoryScan>,
    pub sast: Option<FileScan<SastFinding>>,
    pub symlinks: Option<FileScan<SymlinkFinding>>,
    pub dependencies: Option<DependencyScan>,
    pub cve_vulnerabilities: Option<AdvisoryScan>,
    pub mocks: Option<StrictScan<MockFinding>>,
    pub control_flow: Option<StrictScan<ControlFlowFinding>>,
}

/// What a scanner did not judge.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Coverage {
    pub status: ScanStatus,
    /// Why the status is not "checked".
    pub not_checked: Vec<String>,
    /// What the scanner passes over by design, such as a binary file or a path dependency.
    pub skipped: Vec<Unscanned>,
    /// Findings that a marker or a fingerprint accepts.
    pub accepted: Vec<AcceptedFinding>,
    /// Facts that bear on the result, such as the age of the advisory data.
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum ScanStatus {
    #[default]
    #[serde(rename = "checked")]
    Checked,
    #[serde(rename = "partly checked")]
    PartlyChecked,
    #[serde(rename = "not checked")]
    NotChecked,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Unscanned {
    /// A file or a package.
    pub name: String,
    pub reason: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AcceptedFinding {
    pub file: String,
    pub line: Option<usize>,
    pub rule: String,
    pub fingerprint: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FileScan<F> {
    pub clean: bool,
    pub files_scanned: usize,
    pub findings: Vec<F>,
    #[serde(flatten)]
    pub coverage: Coverage,
}

/// A scan whose findings fail the gate only under its strict flag.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct StrictScan<F> {
    pub clean: bool,
    pub strict_gate_triggered: bool,
    pub findings: Vec<F>,
    pub files_scanned: usize,
    #[serde(flatten)]
    pub coverage: Coverage,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct HistoryScan {
    pub clean: bool,
    pub commits_scanned: usize,
    pub findings: Vec<HistoryFinding>,
    #[serde(flatten)]
    pub coverage: Coverage,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DependencyScan {
    pub clean: bool,
    /// New crates.io dependencies, whether or not their lookup succeeded.
    pub total_scanned: usize,
    pub findings: Vec<DependencyFinding>,
    pub unscanned_sources: Vec<UnscannedSource>,
    /// Those that were looked up and have no finding.
    pub ok: usize,
    #[serde(flatten)]
    pub coverage: Coverage,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AdvisoryScan {
    pub clean: bool,
    pub packages_checked: usize,
    pub advisories: Vec<AdvisoryFinding>,
    #[serde(flatten)]
    pub coverage: Coverage,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SecretFinding {
    pub file: String,
    pub line: usize,
    pub rule: String,
    pub severity: Severity,
    pub redacted_value: String,
    pub snippet: String,
    pub message: String,
    pub column: usize,
    pub advice: String,
    pub fingerprint: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct HistoryFinding {
    pub commit: String,
    pub author: String,
    pub date: String,
    pub file: String,
    pub rule: String,
    pub redacted_value: String,
    pub snippet: String,
    pub commit_message: String,
    /// In the file as that commit has it.
    pub line: usize,
    pub advice: String,
    pub fingerprint: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SastFinding {
    pub file: String,
    pub line: usize,
    pub rule_id: String,
    pub rule_name: String,
    pub severity: Severity,
    pub snippet: String,
    pub description: String,
    pub cwe: String,
    pub owasp: String,
    pub column: usize,
    pub advice: String,
    pub fingerprint: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SymlinkFinding {
    pub file: String,
    pub target_raw: String,
    pub resolved_target: String,
    pub target_exists: bool,
    pub severity: Severity,
    pub message: String,
    pub advice: String,
    pub fingerprint: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DependencyFinding {
    pub package: String,
    pub import_name: String,
    pub file: String,
    pub line: Option<usize>,
    pub source_type: String,
    pub status: DependencyStatus,
    pub severity: Severity,
    pub age_days: Option<i64>,
    pub first_release_date: Option<String>,
    pub message: String,
    pub rule: String,
    pub advice: String,
    pub fingerprint: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum DependencyStatus {
    HighRisk,
    MediumRisk,
    #[default]
    Unknown,
}

/// A new dependency that does not come from crates.io.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct UnscannedSource {
    pub source: String,
    pub file: String,
    pub line: Option<usize>,
    pub source_type: String,
    pub reason: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AdvisoryFinding {
    pub package: String,
    pub version: String,
    pub cve_id: String,
    pub summary: String,
    pub severity: Severity,
    pub fixed_version: Option<String>,
    pub url: String,
    /// The advisory's id in its own database.
    pub id: String,
    /// "unmaintained", "unsound" or "notice", for an advisory that reports no vulnerability.
    pub informational: Option<String>,
    /// The lock file.
    pub file: String,
    pub line: usize,
    pub advice: String,
    pub fingerprint: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct MockFinding {
    pub file: String,
    pub line: usize,
    pub mock_type: String,
    pub what: String,
    pub code: String,
    pub message: String,
    pub column: usize,
    pub advice: String,
    pub fingerprint: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ControlFlowFinding {
    pub file: String,
    pub line: usize,
    pub rule: String,
    pub severity: Severity,
    pub snippet: String,
    pub message: String,
    pub column: usize,
    pub advice: String,
    pub fingerprint: String,
}

#[cfg(test)]
impl Coverage {
    pub fn not_checked(reason: impl Into<String>) -> Coverage {
        Coverage { status: ScanStatus::NotChecked, not_checked: vec![reason.into()], ..Coverage::default() }
    }
}

impl ScanStatus {
    pub fn name(self) -> &'static str {
        match self {
            ScanStatus::Checked => "checked",
            ScanStatus::PartlyChecked => "partly checked",
            ScanStatus::NotChecked => "not checked",
        }
    }
}

impl DependencyScan {
    pub fn count(&self, status: DependencyStatus) -> usize {
        self.findings.iter().filter(|finding| finding.status == status).count()
    }

    /// Whether a new dependency does not exist, so that no build can succeed.
    pub fn blocks_build(&self) -> bool {
        self.count(DependencyStatus::HighRisk) > 0
    }
}
