//! A broken rule, with its place and its remedy.

use serde::Serialize;

use super::{Kind, Row};

/// docs/ratchet-rules.md says what each one means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Rule {
    M01,
    M06,
    M12,
    M13,
    M14,
    M16,
    M21,
    M22,
    M31,
    M32,
    M33,
    M34,
    M35,
    M36,
    M37,
    M38,
    M40,
    M41,
    M42,
    M43,
    M44,
    M45,
    M46,
    M47,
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
    pub(super) fn in_ledger(rule: Rule, kind: Kind, message: impl Into<String>, fix: impl Into<String>) -> Violation {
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
            ..Violation::in_ledger(rule, Kind::Baseline, message, fix)
        }
    }
}
