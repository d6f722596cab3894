//! A broken rule, with its place and its remedy.

use std::fmt;

use serde::Serialize;

use super::{LedgerKind, Row};

/// JSON and docs/ratchet-rules.md know a rule by its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Default)]
pub enum Rule {
    LostKill = 1,
    NewSurvivor = 6,
    MalformedId = 12,
    MalformedStatus = 13,
    RowRelocated = 14,
    AnalyzerChangedWithCode = 16,
    RowLeftOut = 21,
    #[default]
    UntrueRecord = 22,
    SelfAdmission = 31,
    AdmittedRowDiffers = 32,
    AdmittedAnalyzerDiffers = 33,
    AdmittedPopulationDiffers = 34,
    AdmissionOffBase = 35,
    AdmissionEdited = 36,
    AdmissionErased = 37,
    ConsumedAdmissionKept = 38,
    CertificateTargetDiffers = 40,
    CertificateSourceDiffers = 41,
    CertificateCoverageDiffers = 42,
    SelfCertification = 43,
    ConsumedCertificateKept = 44,
    CertificateOffBase = 45,
    CertificateEdited = 46,
    CertificateErased = 47,
}

impl fmt::Display for Rule {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "M{:02}", *self as u8)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Default, Serialize)]
pub struct Violation {
    #[serde(serialize_with = "as_text")]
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
    pub(super) fn in_ledger(rule: Rule, kind: LedgerKind, message: impl ToString, fix: impl ToString) -> Violation {
        let (message, fix) = (message.to_string(), fix.to_string());
        Violation { rule, file: kind.path().into(), message, fix, ..Violation::default() }
    }

    pub(super) fn at(rule: Rule, row: &Row, message: impl ToString, fix: impl ToString) -> Violation {
        Violation {
            file: row.file.clone(),
            id: Some(row.id.clone()),
            function: Some(row.function.clone()),
            change: Some(row.change.clone()),
            ..Violation::in_ledger(rule, LedgerKind::Baseline, message, fix)
        }
    }
}

fn as_text<S: serde::Serializer>(rule: &Rule, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(rule)
}
