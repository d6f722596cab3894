//! Spares the old tests a build with a switch for every mutant of a large project. A build with none shows first which
//! functions the changed tests enter.

use std::collections::BTreeSet;

use anyhow::Result;

use super::SwitchedSuite;
use crate::base::model::{MutantIndex, WorkerIndex};
use crate::engine::limits::Conditions;
use crate::engine::suite::{Mode, Suite};
use crate::rust::changed_tests::ChangedTests;
use crate::rust::compile::Targets;
use crate::rust::schemata::Schemata;
use crate::rust::testing::{Focus, RustTest};

/// Fewer switches than this cost less than a further build does.
const LEAST_MUTANTS: usize = 1000;
/// A guess at how many mutants one changed test brings in anyway, and at the tests that a changed file stands for.
const MUTANTS_OF_TEST: usize = 50;
const TESTS_OF_FILE: usize = 40;

/// Changed doctests are built later, so a survey would miss what they enter.
pub(super) fn is_worthwhile(focus: Focus, mutants: usize) -> bool {
    let tests = |changed: &ChangedTests| if changed.whole_file { TESTS_OF_FILE } else { changed.lines.len() };
    focus.changed.iter().all(|changed| changed.doctests.is_empty())
        && mutants >= LEAST_MUTANTS + MUTANTS_OF_TEST * focus.changed.iter().map(tests).sum::<usize>()
}

impl SwitchedSuite<'_> {
    /// `bare` has no switch. Nothing is dropped unless every test passes, and shows no sign that it could go elsewhere.
    pub(super) fn drop_unreached_switches(&mut self, focus: Focus, mut bare: Schemata, targets: Targets) -> Result<()> {
        let mut binaries = self.builder.build(&mut bare, (&self.packages.built, targets))?;
        binaries.retain(|binary| self.subject.tested.contains(&binary.package));
        let mut tests = self.launcher.list(binaries)?;
        focus.narrow(&mut tests);
        let record = |worker: WorkerIndex, test: &RustTest| {
            let conditions = Conditions { may_fork: true, ..Conditions::default() };
            self.launcher.run(worker, (&test.binary, &RustTest::arguments([test]), false), Mode::Recording, conditions)
        };
        let mut unreached: BTreeSet<u32> = bare.entry_probes().collect();
        for (test, run) in tests.iter().zip(self.launcher.pool.map(&tests, record)?) {
            let functions = &run.trace.functions;
            let (counts, hints) = (self.uses_changed_code(&test.binary, functions), self.hints(functions));
            if !run.passed() || counts && (hints.random || hints.clock || run.trace.started_build) {
                return Ok(());
            }
            functions.iter().filter(|_| counts).for_each(|function| _ = unreached.remove(&function.0));
        }
        let is_unreached = |mutant: &MutantIndex| {
            self.blind_spot(*mutant).is_none() && self.function_of(*mutant).is_some_and(|it| unreached.contains(&it.0))
        };
        let dropped: Vec<MutantIndex> = MutantIndex::all(self.schemata.switch_count()).filter(is_unreached).collect();
        tracing::debug!("{} mutants get no switch, since no changed test enters their functions", dropped.len());
        dropped.into_iter().for_each(|mutant| self.schemata.drop_unreached(mutant.0));
        Ok(())
    }
}
