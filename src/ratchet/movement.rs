//! What became of each row between an earlier baseline and a fresh measurement.

use super::pairing::Pairing;
use super::{Direction, Fresh, Mode, Row};

/// Rows are the fresh ones, except in `deleted`.
#[derive(Debug, Default)]
pub struct Movement<'a> {
    /// Killed before, and not now.
    pub lost: Vec<&'a Row>,
    /// Killed now, and not before.
    pub gained: Vec<&'a Row>,
    pub new_killed: Vec<&'a Row>,
    pub new_not_killed: Vec<&'a Row>,
    /// Rows that go on under another id.
    pub renamed: Vec<&'a Row>,
    /// Out of the population while their code stays: the earlier row, and the mutant as it is now.
    pub left_out: Vec<(&'a Row, &'a Row)>,
    pub deleted: Vec<&'a Row>,
}

impl<'a> Movement<'a> {
    pub fn new(earlier: &'a [Row], fresh: &'a Fresh, mode: Mode) -> Movement<'a> {
        let pairing = Pairing::new(earlier, fresh, mode);
        let mut movement = Movement::default();
        for row in &fresh.rows {
            let before = pairing.earlier(row);
            match (before.map(Row::is_killed), row.is_killed()) {
                (Some(true), false) => movement.lost.push(row),
                (Some(false), true) => movement.gained.push(row),
                (None, true) => movement.new_killed.push(row),
                (None, false) => movement.new_not_killed.push(row),
                (Some(true), true) | (Some(false), false) => {}
            }
            movement.renamed.extend(before.filter(|before| before.id != row.id).map(|_| row));
        }
        movement.left_out = fresh.left_out.iter().filter_map(|row| Some((pairing.earlier(row)?, row))).collect();
        movement.deleted = earlier.iter().filter(|row| pairing.later(row).is_none()).collect();
        movement
    }

    /// The rows that need an admission to enter or to leave, each with the row that it has to hold.
    pub(super) fn crossings(&self) -> impl Iterator<Item = Crossing<'a>> {
        let enter =
            self.new_not_killed.iter().map(|row| Crossing { direction: Direction::Enters, now: row, held: row });
        enter.chain(self.left_out.iter().map(|(held, now)| Crossing { direction: Direction::Leaves, now, held }))
    }
}

#[derive(Clone, Copy)]
pub(super) struct Crossing<'a> {
    pub direction: Direction,
    pub now: &'a Row,
    /// A row that leaves has no fresh status, so its admission holds the base's row.
    pub held: &'a Row,
}
