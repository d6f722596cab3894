//! Rows, counted by their outcome.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::base::collections::grouped;
use crate::ratchet::Row;

#[derive(Clone, Copy, Serialize)]
pub struct Counts {
    pub rows: usize,
    pub killed: usize,
    pub non_killed: usize,
}

impl Counts {
    pub fn of<'a>(rows: impl IntoIterator<Item = &'a Row>) -> Counts {
        let (rows, killed) =
            rows.into_iter().fold((0, 0), |sum, row| (sum.0 + 1, sum.1 + usize::from(row.is_killed())));
        Counts { rows, killed, non_killed: rows - killed }
    }

    pub fn by(rows: &[Row], key: fn(&Row) -> &str) -> BTreeMap<&str, Counts> {
        grouped(rows.iter().map(|row| (key(row), row))).into_iter().map(|(key, rows)| (key, Counts::of(rows))).collect()
    }
}
