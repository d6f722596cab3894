//! Tells an ordinary `check` which of its survivors and lost kills have a reason on record.

use std::collections::HashMap;

use anyhow::Result;
use camino::Utf8Path;

use super::{Direction, Grounds, Ledgers, Merges, Mode};
use crate::base::model::Measurement;

pub fn mark_admitted(root: &Utf8Path, measurement: &mut Measurement) -> Result<()> {
    if measurement.lost_kills.is_empty() && !measurement.mutants.iter().any(|it| it.outcome.status.is_missed()) {
        return Ok(());
    }
    mark(&Ledgers::read(root, Merges::Refuse)?, measurement);
    Ok(())
}

fn mark(ledgers: &Ledgers, measurement: &mut Measurement) {
    let consumed = ledgers.rows().iter().filter_map(|row| Some((row.id.as_str(), row.admitted.clone()?)));
    let open = ledgers.admissions.iter().filter(|admission| admission.direction == Direction::Enters);
    let grounds: HashMap<&str, Grounds> = consumed.chain(open.map(|it| (it.row.id.as_str(), it.grounds()))).collect();
    let reason = |id: &str| grounds.get(id).map(Grounds::to_string);
    for judged in measurement.mutants.iter_mut().filter(|judged| judged.outcome.status.is_missed()) {
        judged.outcome.admitted = reason(&judged.mutant.id);
    }
    // Strict mode never admits a lost kill.
    if ledgers.mode(None) == Mode::Plain {
        for lost in measurement.lost_kills.iter_mut().filter(|lost| lost.accepted.is_none()) {
            lost.accepted = reason(&lost.mutant.id).map(|reason| format!("admitted as {reason}"));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::testing::{History, fresh, judged};
    use super::*;
    use crate::base::model::{LostKill, Status};

    #[test]
    fn only_admitted_survivors_are_marked_and_only_plain_mode_accepts_a_lost_kill() {
        let mutants = vec![judged("a", Status::Survived), judged("b", Status::Survived)];
        for (mode, accepted) in [(Mode::Plain, Some("admitted as EQUIVALENT: same")), (Mode::Strict, None)] {
            let mut history = History::adopt(mode, &fresh([]));
            history.admit("a", &fresh(mutants.clone()), Default::default());
            let lost = |index: usize| LostKill {
                mutant: mutants[index].mutant.clone(),
                was_killed_by: vec![],
                accepted: None,
            };
            let mut measurement =
                Measurement { mutants: mutants.clone(), lost_kills: vec![lost(0), lost(1)], ..Default::default() };
            mark(&history.candidate, &mut measurement);
            let admitted: Vec<_> = measurement.mutants.iter().map(|it| it.outcome.admitted.as_deref()).collect();
            assert_eq!(admitted, [Some("EQUIVALENT: same"), None]);
            let losses: Vec<_> = measurement.lost_kills.iter().map(|it| it.accepted.as_deref()).collect();
            assert_eq!(losses, [accepted, None]);
        }
    }
}
