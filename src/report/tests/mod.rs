//! The gate and the formats, on made-up runs.

mod formats;
mod gaps;
mod merging;
mod verdicts;

use super::sample::*;
use super::*;
use crate::base::model::Status::*;
use crate::base::model::*;

#[track_caller]
fn assert_ruling(results: Results, exit: u8, score: Option<f64>, verdict: &str) {
    let report = report(results);
    assert_eq!((report.status.exit_code(), report.summary.mutation_score), (exit, score), "{}", report.verdict);
    assert!(report.verdict.contains(verdict), "{}", report.verdict);
    assert_eq!(report.summary.collection_error.is_some(), exit == 2);
}
