//! Rows, counted by their outcome.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::ratchet::Row;

#[derive(Clone, Copy, Default, Serialize)]
pub struct Counts {
    pub rows: usize,
    pub killed: usize,
    pub non_killed: usize,
}

impl Counts {
    pub fn of(rows: &[Row]) -> Counts {
        rows.iter().fold(Counts::default(), Counts::with)
    }

    fn with(self, row: &Row) -> Counts {
        let (rows, killed) = (self.rows + 1, self.killed + usize::from(row.is_killed()));
        Counts { rows, killed, non_killed: rows - killed }
    }

    pub fn by(rows: &[Row], key: fn(&Row) -> &str) -> BTreeMap<&str, Counts> {
        let mut groups: BTreeMap<&str, Counts> = BTreeMap::new();
        for row in rows {
            let counts = groups.entry(key(row)).or_default();
            *counts = counts.with(row);
        }
        groups
    }
}
