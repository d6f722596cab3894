//! A test, and what its control run showed.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::standing::Trust;
use super::test::{Needs, Test};
use crate::base::model::{TestNote, TestNoteKind};
use crate::rust::schemata::{Habits, Nearest, Visit};

/// Below this, running a test again costs little more than starting a process.
const CHEAP: Duration = Duration::from_millis(40);

pub struct Case {
    pub test: Test,
    pub needs: Needs,
    pub duration: Duration,
    pub steps: u64,
    /// Of the functions that it entered, sorted.
    pub probes: Vec<u32>,
    /// Digest of its path through the switches.
    pub path: u64,
    pub habits: Habits,
    /// Another run may take another path, so what it reached once prunes nothing.
    pub unpredictable: bool,
    /// Whether a second control run has checked that.
    pub recorded_again: bool,
    pub(super) trust: Mutex<Trust>,
}

/// Which cases reached one mutant.
#[derive(Clone, Debug, Default)]
pub struct Coverage {
    /// Those in which it would have changed a value.
    pub infecting: Vec<u32>,
    pub harmless: Vec<u32>,
    pub nearest: Nearest,
}

impl Coverage {
    pub fn add(&mut self, case: u32, visit: &Visit) {
        if visit.infected { &mut self.infecting } else { &mut self.harmless }.push(case);
        self.nearest.merge(&visit.nearest);
    }
}

impl Case {
    pub fn is_cheap(&self) -> bool {
        self.duration < CHEAP
    }

    /// Whether a later run may count on it to enter the same functions.
    pub fn is_repeatable(&self) -> bool {
        !self.habits.random && self.doubts() == 0
    }

    /// Takes in a result of `record_again`.
    pub fn take_in(&mut self, entered: Option<Vec<u32>>) {
        self.recorded_again = true;
        self.unpredictable |= entered.is_some();
        self.probes.extend(entered.into_iter().flatten());
        self.probes.sort_unstable();
        self.probes.dedup();
    }

    pub(super) fn trust(&self) -> MutexGuard<'_, Trust> {
        self.trust.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Rises whenever its earlier kills have to be judged again.
    pub fn doubts(&self) -> u8 {
        self.trust().doubts()
    }

    /// What the report should say about it.
    pub fn notes(&self) -> Vec<TestNote> {
        let mut notes: Vec<TestNote> =
            self.trust().note().map(|(kind, message)| self.test.note(kind, message)).into_iter().collect();
        let mut grants: Vec<String> = Vec::new();
        grants.extend(self.needs.build_tree.then(|| "the shared build tree".to_owned()));
        grants.extend(self.needs.writable.iter().map(|path| format!("writes to {path}")));
        grants.extend(self.needs.unconfined.then(|| "writes anywhere".to_owned()));
        grants.extend((self.needs.room > 0).then(|| "higher limits on memory, stack or file size".to_owned()));
        if !grants.is_empty() {
            notes.push(self.test.note(TestNoteKind::Widened, format!("needs {}, and runs alone", grants.join(", "))));
        }
        if self.unpredictable {
            let cause = match self.habits {
                Habits { random: true, .. } => "uses randomness",
                Habits { clock: true, .. } => "reads the clock",
                _ => "took different paths in two runs, as threads or the order of a hash map can make it",
            };
            let message = format!("{cause}, so it is not pruned");
            notes.push(self.test.note(TestNoteKind::Unpredictable, message));
        }
        notes
    }
}
