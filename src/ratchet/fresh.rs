//! What this run measured, as rows. Every digest that the rules use is computed here.

use std::collections::HashMap;
use std::sync::OnceLock;

use anyhow::{Result, bail, ensure};
use rayon::prelude::*;
use serde_json::Value;

use super::names::Renames;
use super::row::Fate;
use super::soundness::require_sound;
use super::{Algorithm, Baseline, LedgerKind, Row, analyzer_record};
use crate::base::model::{Judged, Measurement, Mutant, Reason, Status, json_name};
use crate::base::secret;

#[derive(Clone, Debug, Default)]
pub struct Fresh {
    pub analyzer: Value,
    /// The population, in the order of a ledger.
    pub rows: Vec<Row>,
    /// Mutants whose code is there, but which a marker, exclude, filter or `cfg` keeps out of the score.
    pub left_out: Vec<Row>,
    /// Every mutant, by id, for its place and its tokens.
    pub mutants: HashMap<String, Judged>,
    raw: OnceLock<String>,
    authority: OnceLock<String>,
}

impl Fresh {
    /// Refuses a measurement with gaps, since a mutant without a verdict would look like deleted code.
    pub fn new(measurement: Measurement) -> Result<Fresh> {
        if let Some(error) = measurement.error {
            bail!("{error}");
        }
        ensure!(measurement.complete, "the measurement is partial: the run ended before every mutant had its turn");
        let mut fresh = Fresh { analyzer: analyzer_record(&measurement.analyzer), ..Fresh::default() };
        fresh.mutants.reserve(measurement.mutants.len());
        let rows: Vec<Row> = measurement.mutants.par_iter().map(|it| Row::new(&it.mutant, it.outcome.status)).collect();
        for (judged, row) in measurement.mutants.into_iter().zip(rows) {
            let Judged { mutant, outcome } = &judged;
            ensure!(
                outcome.status != Status::Error && outcome.reason != Some(Reason::NotRun),
                "the measurement is partial: mutant {} at {}:{} has no verdict ({}); run again, or mark its line \
                 `// pragma: no mutate`",
                mutant.short_id(),
                mutant.file,
                mutant.line,
                outcome.explanation.as_deref().unwrap_or("the runner failed"),
            );
            match outcome.status {
                // An edit that no longer compiles is a fault that can no longer be made.
                Status::Unviable => {}
                status if status.is_scored() => fresh.rows.push(row),
                _ => fresh.left_out.push(row),
            }
            fresh.mutants.insert(mutant.id.clone(), judged);
        }
        fresh.rows.par_sort_by(|left, right| left.order().cmp(&right.order()));
        Ok(fresh)
    }

    /// A baseline taken at its word, to show it. The rules never get one of these.
    pub fn recorded(Baseline { analyzer, rows, .. }: Baseline) -> Result<Fresh> {
        require_sound(&rows, LedgerKind::Baseline.path().as_str(), "run `deployproof baseline update`")?;
        Ok(Fresh { analyzer, rows, ..Fresh::default() })
    }

    pub fn digest(&self, algorithm: Algorithm) -> &str {
        let known = if algorithm == Algorithm::RawV1 { &self.raw } else { &self.authority };
        known.get_or_init(|| algorithm.digest(&self.analyzer, &self.rows))
    }
}

pub(super) fn by_id(rows: &[Row]) -> HashMap<&str, &Row> {
    rows.iter().map(|row| (row.id.as_str(), row)).collect()
}

impl Row {
    /// A mutant outside the population gets the status `left_out`; such a row is never written.
    pub fn new(mutant: &Mutant, status: Status) -> Row {
        Row {
            file: mutant.file.to_string(),
            function: mutant.function.clone(),
            change: without_strings(&mutant.description),
            status: if status.is_scored() { json_name(status) } else { "left_out".to_owned() },
            outcome: if status == Status::Killed { Fate::Killed } else { Fate::NonKilled },
            admitted: None,
            module: mutant.module.clone(),
            operator: mutant.operator.as_str().to_owned(),
            edit: mutant.identity.edit.clone(),
            ordinal: mutant.identity.ordinal,
            body: mutant.identity.body.chars().take(16).collect(),
            context: Renames::default().context(mutant),
            id: mutant.id.clone(),
        }
    }
}

/// Secrets live in string literals, and no scanner knows them all, so every literal goes.
fn without_strings(description: &str) -> String {
    let Some((before, rest)) = description.split_once('"') else {
        return secret::redact(description).into_owned();
    };
    // All that follows goes too: it may be the inside of a literal that the description cut short.
    let closed = if rest.contains('"') { "\"" } else { "" };
    format!("{}\"...{closed}", secret::redact(before))
}

#[test]
fn a_row_keeps_no_string_literal() {
    for (description, kept) in [
        ("Replace comparison '>' with '<='", "Replace comparison '>' with '<='"),
        (r#"Replace string '"hunter2"' with '""'"#, r#"Replace string '"...""#),
        (r#"Delete 'login("me", "hunte...'"#, r#"Delete 'login("...""#),
        (r#"Delete 'login("hunte...'"#, r#"Delete 'login("..."#),
    ] {
        assert_eq!(without_strings(description), kept);
    }
}
