//! The rules that a row can break on its own.

use std::collections::HashSet;

use anyhow::{Result, bail};

use super::row::Fate;
use super::{Row, Rule, Violation};

/// Rows whose id or status cannot be right.
pub(super) fn malformed<'a>(rows: impl IntoIterator<Item = &'a Row>, place: &str, fix: &str) -> Vec<Violation> {
    let mut found: Vec<Violation> = Vec::new();
    let mut seen: HashSet<&str> = HashSet::new();
    for row in rows {
        let mut flag = |rule, fault: &str| found.push(Violation::at(rule, row, format!("{fault}, in {place}"), fix));
        if !seen.insert(&row.id) {
            flag(Rule::MalformedId, "the id stands twice");
        } else if row.id.len() != 64 || !row.id.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f')) {
            flag(Rule::MalformedId, "the id is not 64 lower-case hex digits");
        } else if row.id != row.computed_id() {
            flag(Rule::MalformedId, "the id does not match the fields that it is computed from");
        }
        match Fate::of(&row.status) {
            None => flag(Rule::MalformedStatus, &format!("the status `{}` is unknown", row.status)),
            Some(fate) if fate != row.outcome => {
                flag(
                    Rule::MalformedStatus,
                    &format!("the outcome {} contradicts the status {}", row.outcome, row.status),
                );
            }
            Some(_) => {}
        }
    }
    found
}

/// For commands that have no violations to report, and must not build on such rows.
pub(super) fn require_sound(rows: &[Row], place: &str, fix: &str) -> Result<()> {
    if let Some(Violation { rule, id, file, message, .. }) = malformed(rows, place, fix).first() {
        bail!("{rule}, for row {:.10} of {file}: {message}; {fix}", id.as_deref().unwrap_or_default());
    }
    Ok(())
}
