//! The ledger edit behind `baseline update`. It adds no admission, and the base stays in git, so it hides nothing.

use anyhow::Result;
use itertools::Itertools;

use super::fresh::by_id;
use super::pairing::Pairing;
use super::soundness::require_sound;
use super::strict::Consumption;
use super::{Admission, Base, Baseline, Direction, Fresh, LedgerKind, Ledgers, Mode, Movement, Row};
use crate::base::model::Operator;

/// The ledgers with `fresh` as their baseline. Without `mode`, the one on record is kept.
pub fn update(before: &Ledgers, base: Option<&Base>, fresh: &Fresh, mode: Option<Mode>) -> Result<Ledgers> {
    require_sound(&fresh.rows, "the measurement", "measure again")?;
    let base_baseline = base.and_then(|base| base.ledgers.baseline.as_ref());
    let earlier = before.baseline.as_ref().or(base_baseline);
    let earlier_rows: &[Row] = earlier.map_or(&[], |baseline| &baseline.rows);
    let judged_in = before.mode(base);
    let pairing = Pairing::new(earlier_rows, fresh, judged_in);

    let mut after = before.clone();
    let mut rows = fresh.rows.clone();
    for row in &mut rows {
        if let Some(old) = pairing.earlier(row) {
            row.admitted = old.admitted.clone();
            // Formatting can break a line in two, and should not change the ledger.
            if old.body == row.body && row.operator != Operator::FunctionBody.as_str() {
                row.context = old.context.clone();
            }
        }
    }
    match (judged_in, base.filter(|_| base_baseline.is_some())) {
        (Mode::Plain, _) => after.admissions = still_applying(&before.admissions, earlier_rows, fresh, &pairing),
        (Mode::Strict, Some(base)) => consume(&mut after, &mut rows, base, fresh),
        (Mode::Strict, None) => {}
    }
    rows.iter_mut().filter(|row| row.is_killed()).for_each(|row| row.admitted = None);

    let mode = mode.or(earlier.map(|baseline| baseline.mode)).unwrap_or_default();
    after.baseline = Some(Baseline { mode, analyzer: fresh.analyzer.clone(), rows });
    after.files.extend([LedgerKind::Baseline, LedgerKind::Admissions]);
    after.tidy();
    Ok(after)
}

fn consume(ledgers: &mut Ledgers, rows: &mut [Row], base: &Base, fresh: &Fresh) {
    let movement = Movement::new(base.ledgers.rows(), fresh, Mode::Strict);
    let consumption = Consumption::new(base, ledgers, fresh, &movement);
    let grounds = consumption.grounds(base);
    rows.iter_mut().for_each(|row| row.admitted = grounds.get(row.id.as_str()).cloned());
    ledgers.admissions.retain(|admission| !consumption.admissions.contains_key(admission.row.id.as_str()));
    if consumption.uses_certificate {
        ledgers.certificate = None;
    }
}

/// Plain mode: an admission follows its row to a new id, and ends when the row is killed or its code is deleted.
/// One for a row that the baseline has yet to see waits.
fn still_applying(admissions: &[Admission], earlier: &[Row], fresh: &Fresh, pairing: &Pairing) -> Vec<Admission> {
    let (earlier, population, left_out) = (by_id(earlier), by_id(&fresh.rows), by_id(&fresh.left_out));
    let follow = |admission: &Admission| -> Option<Admission> {
        let id: &str = &admission.row.id;
        if admission.direction == Direction::Leaves {
            let about_to_leave = earlier.contains_key(id) && population.contains_key(id);
            return (about_to_leave || left_out.contains_key(id)).then(|| admission.clone());
        }
        let now = match (population.get(id), earlier.get(id)) {
            // Made on the code as it is now, so its id is right even if ordinals have shifted since the baseline.
            (Some(row), _) if row.body == admission.row.body => row,
            (_, Some(old)) => pairing.later(old).filter(|row| population.contains_key(row.id.as_str()))?,
            (Some(row), None) => row,
            (None, None) => return Some(admission.clone()),
        };
        let unchanged: bool = now.id == id && now.body == admission.row.body;
        let row = if unchanged { &admission.row } else { now };
        (!now.is_killed()).then(|| Admission { row: row.clone(), ..admission.clone() })
    };
    admissions.iter().filter_map(follow).collect()
}

impl Ledgers {
    /// Sorts the records, and drops those that a merge doubled.
    pub(super) fn tidy(&mut self) {
        self.admissions = self.admissions.drain(..).unique_by(|admission| admission.row.id.clone()).collect();
        self.admissions.sort_by(|left, right| left.row.order().cmp(&right.row.order()));
        self.revocations.sort();
        self.revocations.dedup();
    }
}
