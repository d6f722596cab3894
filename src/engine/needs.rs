//! Finds the least that tests need, when they do not pass under the strictest conditions.
//!
//! It goes by trial, since the kernel does not tell an unprivileged process what it refused.

use anyhow::Result;
use itertools::Itertools;

use super::limits::{Needs, UNLIMITED_ROOM};
use crate::system::sandbox::Access;

/// `attempt` runs the tests with no mutant, and gives a value if they pass. `None` if nothing helps.
pub fn find<T>(mut attempt: impl FnMut(Needs) -> Result<Option<T>>) -> Result<Option<(Needs, T)>> {
    let alone = Needs { alone: true, ..Needs::default() };
    if let Some(passed) = attempt(alone)? {
        return Ok(Some((alone, passed)));
    }
    let levels = Access::available();
    for &access in levels.iter().rev().filter(|access| **access != Access::Sandbox) {
        let widest = Needs { alone: true, build_tree: true, access, room: UNLIMITED_ROOM };
        if let Some(passed) = attempt(widest)? {
            // The narrowest needs so far, and what the tests gave under them.
            let mut best = (widest, passed);
            let mut take_first = |best: &mut (Needs, T), narrower: Vec<Needs>| -> Result<Needs> {
                let tried = narrower.into_iter().map(|needs| attempt(needs).map(|it| it.map(|passed| (needs, passed))));
                tried.flatten_ok().next().transpose()?.into_iter().for_each(|found| *best = found);
                Ok(best.0)
            };
            let needs = take_first(&mut best, (0..UNLIMITED_ROOM).map(|room| Needs { room, ..widest }).collect())?;
            let stricter = levels.iter().filter(|level| **level < access);
            let needs = take_first(&mut best, stricter.map(|&access| Needs { access, ..needs }).collect())?;
            let needs = take_first(&mut best, vec![Needs { build_tree: false, ..needs }])?;
            // Only the build tree is shared by all workers.
            return Ok(Some((Needs { alone: needs.build_tree || needs == alone, ..needs }, best.1)));
        }
    }
    Ok(None)
}
