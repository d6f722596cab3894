//! The scanners' sections of the JSON document.
//!
//! In every section `clean` means that everything was checked and nothing was found.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Finding, Severity, json_name};

/// A section is absent when the run ended before its scanner started. One that is switched off says "not checked".
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Scans {
    pub secrets: Option<FileScan>,
    pub git_history_secrets: Option<HistoryScan>,
    pub sast: Option<FileScan>,
    pub symlinks: Option<FileScan>,
    pub dependencies: Option<DependencyScan>,
    pub cve_vulnerabilities: Option<AdvisoryScan>,
    pub mocks: Option<StrictScan>,
    pub control_flow: Option<StrictScan>,
}

/// What a scanner did not judge.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Coverage {
    pub status: ScanStatus,
    /// Whether any status but "checked" fails the gate, as it does under `--strict-scans`.
    #[serde(default)]
    pub required: bool,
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
pub struct FileScan {
    pub clean: bool,
    pub files_scanned: usize,
    pub findings: Vec<Finding>,
    #[serde(flatten)]
    pub coverage: Coverage,
}

/// A scan whose findings fail the gate only under its strict flag.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct StrictScan {
    pub clean: bool,
    pub strict_gate_triggered: bool,
    pub findings: Vec<Finding>,
    pub files_scanned: usize,
    #[serde(flatten)]
    pub coverage: Coverage,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct HistoryScan {
    pub clean: bool,
    pub commits_scanned: usize,
    pub findings: Vec<Finding>,
    #[serde(flatten)]
    pub coverage: Coverage,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DependencyScan {
    pub clean: bool,
    /// New crates.io dependencies, whether or not their lookup succeeded.
    pub total_scanned: usize,
    pub findings: Vec<Finding>,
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
    pub advisories: Vec<Finding>,
    #[serde(flatten)]
    pub coverage: Coverage,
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

impl ScanStatus {
    pub fn name(self) -> String {
        json_name(self)
    }
}

#[cfg(test)]
impl Coverage {
    pub fn not_checked(reason: impl Into<String>) -> Coverage {
        Coverage { status: ScanStatus::NotChecked, not_checked: vec![reason.into()], ..Coverage::default() }
    }
}

impl DependencyStatus {
    pub fn of(severity: Severity) -> DependencyStatus {
        match severity {
            Severity::High => DependencyStatus::HighRisk,
            Severity::Medium => DependencyStatus::MediumRisk,
            _ => DependencyStatus::Unknown,
        }
    }
}

impl DependencyScan {
    pub fn count(&self, status: DependencyStatus) -> usize {
        self.findings.iter().filter(|finding| DependencyStatus::of(finding.severity) == status).count()
    }

    /// Whether a new dependency does not exist, so that no build can succeed.
    pub fn blocks_build(&self) -> bool {
        self.count(DependencyStatus::HighRisk) > 0
    }
}
