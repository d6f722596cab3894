//! Finds the least that tests need, when they do not pass under the strictest conditions.
//!
//! It goes by trial, since the kernel does not tell an unprivileged process what it refused.

use anyhow::Result;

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
            let mut search = Search { attempt, needs: widest, passed };
            search.take_first((0..UNLIMITED_ROOM).map(|room| Needs { room, ..widest }))?;
            let (needs, stricter) = (search.needs, levels.iter().filter(|level| **level < access));
            search.take_first(stricter.map(|&access| Needs { access, ..needs }))?;
            search.take_first([Needs { build_tree: false, ..search.needs }].into_iter())?;
            // Only the build tree is shared by all workers.
            let Search { needs, passed, .. } = search;
            return Ok(Some((Needs { alone: needs.build_tree || needs == alone, ..needs }, passed)));
        }
    }
    Ok(None)
}

/// The narrowest needs so far, and what the tests gave under them.
struct Search<F, T> {
    attempt: F,
    needs: Needs,
    passed: T,
}

impl<F: FnMut(Needs) -> Result<Option<T>>, T> Search<F, T> {
    fn take_first(&mut self, narrower: impl Iterator<Item = Needs>) -> Result<()> {
        for needs in narrower {
            if let Some(passed) = (self.attempt)(needs)? {
                (self.needs, self.passed) = (needs, passed);
                break;
            }
        }
        Ok(())
    }
}
