//! Gathers the runs that must have the machine to themselves. Each would otherwise hold up every worker, for as long as
//! the slowest run that is under way.

use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use parking_lot::Mutex;

use crate::base::model::WorkerIndex;
use crate::engine::pool::Pool;

/// For each worker. An interrupted run loses the work of those that wait.
const MOST_WAITING: usize = 24;

/// Which runs may be made now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Turn {
    Together,
    Alone,
    /// There is only one worker.
    Any,
}

impl Turn {
    pub fn allows(self, is_alone: bool) -> bool {
        self == Turn::Any || is_alone == (self == Turn::Alone)
    }
}

/// `advance` works on an item for as long as the turn allows, and tells whether the item is done.
pub fn take_turns<T: Send>(
    pool: &Pool,
    items: impl Iterator<Item = T>,
    advance: impl Fn(WorkerIndex, &mut T, Turn) -> Result<bool> + Sync,
) -> Result<()> {
    let mut items: Vec<Mutex<T>> = items.map(Mutex::new).collect();
    let mut turn = if pool.size() == 1 { Turn::Any } else { Turn::Together };
    while !items.is_empty() {
        let waiting = AtomicUsize::new(0);
        let are_done = pool.map(&items, |worker, item| {
            if turn == Turn::Together && waiting.load(Ordering::Relaxed) >= MOST_WAITING * pool.size() {
                return Ok(false);
            }
            let is_done = advance(worker, &mut item.lock(), turn)?;
            waiting.fetch_add(usize::from(!is_done), Ordering::Relaxed);
            Ok(is_done)
        })?;
        items = items.into_iter().zip(are_done).filter(|(_, is_done)| !is_done).map(|(item, _)| item).collect();
        turn = if turn == Turn::Together { Turn::Alone } else { Turn::Together };
    }
    Ok(())
}

#[test]
fn runs_that_need_the_machine_are_made_in_few_turns_and_none_is_lost() {
    let log = Mutex::new(Vec::new());
    // Each item needs a run together, one alone and another together.
    let advance = |_, done: &mut usize, turn: Turn| {
        while *done < 3 && turn.allows(*done == 1) {
            log.lock().push(*done == 1);
            *done += 1;
        }
        Ok(*done == 3)
    };
    take_turns(&Pool::new(2).unwrap(), [0; 200].into_iter(), advance).unwrap();
    let log = log.into_inner();
    let turns_alone: Vec<usize> = log.chunk_by(|one, next| one == next).filter(|it| it[0]).map(<[_]>::len).collect();
    assert_eq!((log.len(), turns_alone.iter().sum::<usize>(), turns_alone.len()), (600, 200, 5));
}
