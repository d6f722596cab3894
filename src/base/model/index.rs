//! The numbers by which one run knows its mutants, switches, functions, tests and workers.

use serde::{Deserialize, Serialize};

/// A mutant's place in the list that is being judged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct MutantIndex(pub usize);

/// What instrumented code calls a mutant. 0 stands for none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SwitchNumber(pub u32);

/// What a function reports when it is entered. It lasts from run to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct FunctionId(pub u32);

/// A test's place among those that its suite has listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TestIndex(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct WorkerIndex(pub usize);

impl MutantIndex {
    /// Those of a list of `count` mutants.
    pub fn all(count: usize) -> impl Iterator<Item = MutantIndex> + Clone {
        (0..count).map(MutantIndex)
    }

    pub fn switch(self) -> SwitchNumber {
        SwitchNumber(self.0 as u32 + 1)
    }
}

impl SwitchNumber {
    pub fn mutant(self) -> Option<MutantIndex> {
        (self.0 as usize).checked_sub(1).map(MutantIndex)
    }
}
