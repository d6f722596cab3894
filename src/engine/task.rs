//! What a tier is asked to judge, and what it learns about the suite.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::journal::Journal;
use super::saved::VerdictCache;
use super::stopwatch::Stopwatch;
use crate::base::config::RunOptions;
use crate::base::model::{Mutant, MutantIndex, TestNote};

/// The mutants of one project.
#[derive(Clone, Copy)]
pub struct Task<'a> {
    pub mutants: &'a [&'a Mutant],
    pub options: &'a RunOptions,
    pub cache: &'a VerdictCache,
    pub journal: &'a Journal,
    pub watch: &'a Stopwatch<'a>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SuiteNotes {
    pub tests_count: usize,
    /// Some mutant was missed because the packages that could notice it have no test at all.
    pub no_tests: bool,
    /// Tests that need not pass were left out because they do not.
    pub some_fail: bool,
    pub notes: BTreeSet<TestNote>,
    pub notices: BTreeSet<String>,
}

impl<'a> Task<'a> {
    pub fn mutant(&self, index: MutantIndex) -> &'a Mutant {
        self.mutants[index.0]
    }

    pub fn indices(&self) -> impl Iterator<Item = MutantIndex> + use<> {
        MutantIndex::all(self.mutants.len())
    }
}

impl SuiteNotes {
    pub fn add(&mut self, other: SuiteNotes) {
        self.tests_count = self.tests_count.max(other.tests_count);
        self.some_fail |= other.some_fail;
        self.no_tests |= other.no_tests;
        self.notes.extend(other.notes);
        self.notices.extend(other.notices);
    }
}
