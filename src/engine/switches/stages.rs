//! Brings in more tests for as long as mutants are open: the likeliest first, and whole programs last.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::Result;
use parking_lot::Mutex;

use super::control::{Control, ControlRun};
use super::controlled::ControlledTest;
use super::{FastTier, MutantState};
use crate::base::collections::{grouped, next_ordinal};
use crate::base::model::{FunctionId, TestIndex, TestNoteKind};
use crate::engine::limits::Needs;
use crate::engine::suite::{ProgramIndex, Test, TestKind};
use crate::engine::task::{Care, Purpose};
use crate::engine::trust::Reliability;

/// A test that takes longer than this meets mutants only by itself, not again with its whole program. So does any
/// that is not cheap, unless it shows signs of global state and enters a function with an open mutant.
const SLOWEST_IN_PROGRAM: Duration = Duration::from_secs(1);

impl FastTier<'_> {
    pub(super) fn run_stages(&mut self) -> Result<()> {
        self.retired.extend(self.last_checks.values());
        self.run_mutants()?;
        loop {
            // What a test reached last time is only a hint, so no mutant is called missed on its word.
            if !self.open_mutants().is_empty() {
                let (tests, must_pass) = std::mem::take(&mut self.deferred);
                self.add_tests(tests, must_pass)?;
            }
            let Some(stage) = self.suite.next_stage(&self.open_mutants())? else { break };
            self.stage += 1;
            self.task.cache.watch(stage.outside_files)?;
            self.notes.notes.extend(stage.notes);
            self.notes.notices.extend(stage.notices);
            if self.notes.tests_count == 0 {
                self.notes.tests_count = stage.tests.len();
            }
            let (unlikely, likely) = self.split_by_last_reach(stage.tests);
            self.has_tests |= !unlikely.is_empty();
            self.deferred.0.extend(unlikely);
            self.deferred.1 = stage.must_pass;
            self.add_tests(likely, stage.must_pass)?;
        }
        if !self.open_mutants().is_empty() {
            let programs = self.whole_programs();
            let failed = self.run_control(programs, false)?;
            self.set_aside(failed)?;
            self.run_mutants()?;
        }
        Ok(())
    }

    /// First the tests that are known to have passed without entering a function whose mutants lack a verdict.
    fn split_by_last_reach(&self, tests: Vec<Test>) -> (Vec<Test>, Vec<Test>) {
        let unjudged = self.task.indices().filter(|mutant| matches!(self.states[mutant.0], MutantState::Open { .. }));
        let open: BTreeSet<FunctionId> = unjudged.filter_map(|mutant| self.suite.function_of(mutant)).collect();
        let stays_away = |reach: &[FunctionId]| !reach.iter().any(|function| open.contains(function));
        let is_unlikely = |test: &Test| {
            self.task.options.prune && self.task.cache.reach_of(&*self.suite, test).is_some_and(stays_away)
        };
        tests.into_iter().partition(is_unlikely)
    }

    fn add_tests(&mut self, tests: Vec<Test>, must_pass: bool) -> Result<()> {
        let must_pass = must_pass && self.require_green.is_some();
        let mut failed = self.run_control(tests, must_pass)?;
        if must_pass {
            // A test may count on what another of its program has set up.
            let programs: Vec<ProgramIndex> = failed.iter().filter_map(program_of).collect();
            for program in programs {
                if self.run_whole.insert(program)
                    && let Some(whole) = self.suite.whole_program(program, &[])
                    && self.run_control(vec![whole], false)?.is_empty()
                {
                    let message = "fails by itself, so it runs with the rest of its binary";
                    let saved = failed.extract_if(.., |test| program_of(test) == Some(program));
                    self.notes.notes.extend(saved.map(|test| test.name.note(TestNoteKind::Serial, message)));
                }
            }
            self.set_aside(failed)?;
        } else {
            self.notes.gave_up |=
                !failed.is_empty() && matches!(self.task.purpose, Purpose::OldTests { care: Care::Quick, .. });
        }
        self.run_mutants()
    }

    /// Returns the tests that fail.
    fn run_control(&mut self, mut tests: Vec<Test>, must_end: bool) -> Result<Vec<Test>> {
        if tests.is_empty() {
            return Ok(tests);
        }
        self.task.watch.phase("Control run", None);
        // Programs take turns, since a suite may record a whole one at once, and a second worker would wait for that.
        let mut counts = BTreeMap::new();
        tests.sort_by_cached_key(|test| next_ordinal(&mut counts, program_of(test)));
        let tests: Vec<(Test, Needs)> =
            tests.into_iter().map(|test| (test.clone(), self.task.cache.needs_of(&*self.suite, &test))).collect();
        let coverage = Mutex::new(&mut self.coverage[..]);
        let control = ControlRun { suite: &*self.suite, pool: &self.pool, must_end, coverage, failures: 0.into() };
        let mut failed = Vec::new();
        for (result, (test, _)) in control.of(&tests)?.into_iter().zip(tests) {
            self.has_tests |= matches!(result, Control::Passed(_) | Control::OutOfFocus);
            match result {
                Control::Passed(mut controlled) => {
                    controlled.stage = self.stage;
                    self.tests.insert(test.index, *controlled);
                }
                Control::Failed => failed.push(test),
                Control::OutOfFocus | Control::Ignored => {}
            }
        }
        Ok(failed)
    }

    /// These tests fail with switches in the code. Either the suite is red without them too, or the fault is ours.
    fn set_aside(&mut self, failed: Vec<Test>) -> Result<()> {
        let Some(require_green) = self.require_green.filter(|_| !failed.is_empty()) else { return Ok(()) };
        require_green(&failed.iter().map(|test| &test.name).collect::<Vec<_>>())?;
        let message = "passes only without switches in the code, so it is run against literal edits";
        self.notes.notes.extend(failed.iter().map(|test| test.name.note(TestNoteKind::SetAside, message)));
        self.has_tests = true;
        self.set_aside.extend(failed);
        Ok(())
    }

    /// Tests that share a process share its state, so together they can notice what each misses by itself.
    /// Returns those that have not had their control run.
    fn whole_programs(&mut self) -> Vec<Test> {
        let mut programs = grouped(self.tests.values().filter_map(|test| Some((program_of(&test.test)?, test))));
        programs.retain(|program, _| !self.run_whole.contains(program));
        let open = self.open_functions();
        let stays_out = |test: &ControlledTest| {
            let is_near = || test.cost.time <= SLOWEST_IN_PROGRAM && open.iter().any(|function| test.enters(*function));
            !(test.is_cheap() || test.hints.global_state && is_near()) || test.reliability() != Reliability::Sound
        };
        let mut whole = Vec::new();
        for (program, tests) in programs {
            let left_out: Vec<TestIndex> =
                tests.iter().filter(|test| stays_out(test)).map(|it| it.test.index).collect();
            // Among old tests, only the changed ones count.
            if self.require_green.is_some() {
                match self.last_checks.entry((program, left_out)) {
                    Entry::Occupied(known) => _ = self.retired.remove(known.get()),
                    Entry::Vacant(new) => {
                        if let Some(test) = self.suite.whole_program(program, &new.key().1) {
                            new.insert(whole.push_mut(test).index);
                        }
                    }
                }
            }
        }
        whole
    }
}

fn program_of(test: &Test) -> Option<ProgramIndex> {
    if let TestKind::InProgram(program) = test.kind { Some(program) } else { None }
}
