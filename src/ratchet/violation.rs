//! A broken rule, with its place and its remedy.

use std::fmt;

use serde::Serialize;

use super::{LedgerKind, Row};

/// JSON and docs/ratchet-rules.md know a rule by its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Rule {
    #[serde(rename = "M01")]
    LostKill,
    #[serde(rename = "M06")]
    NewSurvivor,
    #[serde(rename = "M12")]
    MalformedId,
    #[serde(rename = "M13")]
    MalformedStatus,
    #[serde(rename = "M14")]
    RowRelocated,
    #[serde(rename = "M16")]
    AnalyzerChangedWithCode,
    #[serde(rename = "M21")]
    RowLeftOut,
    #[serde(rename = "M22")]
    UntrueRecord,
    #[serde(rename = "M31")]
    SelfAdmission,
    #[serde(rename = "M32")]
    AdmittedRowDiffers,
    #[serde(rename = "M33")]
    AdmittedAnalyzerDiffers,
    #[serde(rename = "M34")]
    AdmittedPopulationDiffers,
    #[serde(rename = "M35")]
    AdmissionOffBase,
    #[serde(rename = "M36")]
    AdmissionEdited,
    #[serde(rename = "M37")]
    AdmissionErased,
    #[serde(rename = "M38")]
    ConsumedAdmissionKept,
    #[serde(rename = "M40")]
    CertificateTargetDiffers,
    #[serde(rename = "M41")]
    CertificateSourceDiffers,
    #[serde(rename = "M42")]
    CertificateCoverageDiffers,
    #[serde(rename = "M43")]
    SelfCertification,
    #[serde(rename = "M44")]
    ConsumedCertificateKept,
    #[serde(rename = "M45")]
    CertificateOffBase,
    #[serde(rename = "M46")]
    CertificateEdited,
    #[serde(rename = "M47")]
    CertificateErased,
}

impl fmt::Display for Rule {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Violation {
    pub rule: Rule,
    /// The mutant's file, or else the ledger's.
    pub file: String,
    /// `None` unless the mutant is in the measured code.
    pub line: Option<usize>,
    pub column: Option<usize>,
    pub id: Option<String>,
    pub function: Option<String>,
    pub change: Option<String>,
    pub original_code: Option<String>,
    pub mutated_code: Option<String>,
    pub message: String,
    /// The command or edit that would put it right.
    pub fix: String,
}

impl Violation {
    pub(super) fn in_ledger(
        rule: Rule,
        kind: LedgerKind,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) -> Violation {
        Violation {
            rule,
            file: kind.path().into(),
            line: None,
            column: None,
            id: None,
            function: None,
            change: None,
            original_code: None,
            mutated_code: None,
            message: message.into(),
            fix: fix.into(),
        }
    }

    pub(super) fn at(rule: Rule, row: &Row, message: impl Into<String>, fix: impl Into<String>) -> Violation {
        Violation {
            file: row.file.clone(),
            id: Some(row.id.clone()),
            function: Some(row.function.clone()),
            change: Some(row.change.clone()),
            ..Violation::in_ledger(rule, LedgerKind::Baseline, message, fix)
        }
    }
}
