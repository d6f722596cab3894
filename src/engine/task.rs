//! What a tier is asked to judge, and what it learns about the suite.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::journal::Journal;
use super::saved::VerdictCache;
use super::stopwatch::Stopwatch;
use crate::base::config::RunOptions;
use crate::base::model::{Mutant, MutantIndex, Outcome, TestNote};

/// The mutants of one project.
#[derive(Clone, Copy)]
pub struct Task<'a> {
    pub mutants: &'a [&'a Mutant],
    pub options: &'a RunOptions,
    pub cache: &'a VerdictCache,
    pub journal: &'a Journal,
    pub watch: &'a Stopwatch<'a>,
    pub purpose: Purpose<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose<'a> {
    /// Every mutant that switches cannot judge gets a literal edit.
    Change {
        /// By id, the verdicts of the old tests on mutants that are only judged to see whether those were lost.
        old_kills: &'a BTreeMap<String, Outcome>,
    },
    /// So does every one but constants, of which a whole project has too many.
    Audit,
    /// These are the base's mutants. None gets a literal edit without `--verify`.
    OldTests {
        care: Care,
        /// Without it, a test that is overdue is taken to be endless, and its kill is only suspected.
        waits: bool,
    },
}

/// How the base's tests are run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Care {
    /// With today's dependencies, and only the programs that hold changed tests. A test that fails ends the attempt.
    Quick,
    /// As the base's own test command would. A test that fails is left out.
    Faithful,
}

impl Purpose<'_> {
    pub const CHANGE: Purpose<'static> = Purpose::Change { old_kills: &BTreeMap::new() };

    pub fn is_old_tests(self) -> bool {
        matches!(self, Purpose::OldTests { .. })
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SuiteNotes {
    pub tests_count: usize,
    /// Some mutant was missed because the packages that could notice it have no test at all.
    pub no_tests: bool,
    /// A quick attempt at the old tests has ended, since one of them does not pass.
    pub gave_up: bool,
    pub notes: BTreeSet<TestNote>,
    pub notices: BTreeSet<String>,
}

impl<'a> Task<'a> {
    pub fn mutant(&self, index: MutantIndex) -> &'a Mutant {
        self.mutants[index.0]
    }

    /// What an old test did to the mutant, if it is judged for that reason alone.
    pub fn old_kill(&self, index: MutantIndex) -> Option<&'a Outcome> {
        let Purpose::Change { old_kills } = self.purpose else { return None };
        old_kills.get(&self.mutant(index).id)
    }

    pub fn indices(&self) -> impl Iterator<Item = MutantIndex> + use<> {
        MutantIndex::all(self.mutants.len())
    }
}

impl SuiteNotes {
    pub fn add(&mut self, other: SuiteNotes) {
        self.tests_count = self.tests_count.max(other.tests_count);
        self.gave_up |= other.gave_up;
        self.no_tests |= other.no_tests;
        self.notes.extend(other.notes);
        self.notices.extend(other.notices);
    }
}
