//! Puts tests through the control run, and decides what a failure there means.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Result, bail};

use super::Session;
use crate::base::model::TestNoteKind;
use crate::execute::{self, Case, Control, Needs, Test};
use crate::rust::changed_tests::ChangedTests;
use crate::rust::compile::{SuiteFailure, Targets, TestBinary};
use crate::rust::schemata::Visit;

/// How many failing tests an error names.
const NAMED_FAILURES: usize = 5;

impl Session<'_> {
    /// The functions that hold a mutant which tests could still decide.
    pub(super) fn open_probes(&self) -> BTreeSet<u32> {
        self.open_mutants().into_iter().filter_map(|mutant| self.schemata.probe_of(mutant)).collect()
    }

    /// Makes cases of `tests`, apart from those that are known to pass and to enter no function of interest.
    pub(super) fn admit(&mut self, mut tests: Vec<Test>, targets: Targets) -> Result<()> {
        let open = self.open_probes();
        let listed = tests.len();
        if self.task.settings.run.prune {
            let is_idle = |probes: &[u32]| !probes.iter().any(|probe| open.contains(probe));
            tests.retain(|test| !self.memory.reach_of_test(&self.schemata, test).is_some_and(is_idle));
        }
        self.has_tests |= tests.len() < listed;
        let mut failed = self.control(tests)?;
        if self.task.focus.is_some() {
            // An old test that failed caught nothing.
            return Ok(());
        }

        // A test may count on what another of its binary has set up.
        let mut binaries: Vec<Arc<TestBinary>> =
            failed.iter().filter(|(test, _)| test.name.is_some()).map(|(test, _)| test.binary.clone()).collect();
        binaries.dedup_by(|left, right| Arc::ptr_eq(left, right));
        let failed_whole = self.control(binaries.into_iter().map(|binary| Test { binary, name: None }).collect())?;
        let passes_whole = |test: &Test| {
            test.name.is_some() && !failed_whole.iter().any(|(whole, _)| Arc::ptr_eq(&whole.binary, &test.binary))
        };
        for (test, _) in failed.extract_if(.., |(test, _)| passes_whole(test)) {
            self.remarks
                .notes
                .insert(test.note(TestNoteKind::Serial, "fails by itself, so it runs with the rest of its binary"));
        }
        if failed.is_empty() { Ok(()) } else { self.set_aside(failed, targets) }
    }

    /// Returns the tests that fail, with the functions that they entered.
    fn control(&mut self, tests: Vec<Test>) -> Result<Vec<(Test, Vec<u32>)>> {
        let tests: Vec<(Test, Needs)> = tests
            .into_iter()
            .map(|test| (self.memory.needs_of(&self.schemata, &test), test))
            .map(|(needs, test)| (test, needs))
            .collect();
        // Until the results are in, a test's place in `tests` stands for its case.
        let first = self.cases.len();
        let coverage = Mutex::new(std::mem::take(&mut self.coverage));
        let visited = |test: usize, visits: &[Visit]| {
            let mut coverage = coverage.lock().unwrap_or_else(PoisonError::into_inner);
            for visit in visits {
                coverage
                    .get_mut(visit.switch as usize - 1)
                    .into_iter()
                    .for_each(|own| own.add((first + test) as u32, visit));
            }
        };
        let results = execute::control(&self.pool, &self.schemata, &tests, visited)?;
        self.coverage = coverage.into_inner().unwrap_or_else(PoisonError::into_inner);

        let mut numbers: Vec<Option<u32>> = (0..first as u32).map(Some).collect();
        let mut failed: Vec<(Test, Vec<u32>)> = Vec::new();
        for ((test, _), result) in tests.into_iter().zip(results) {
            numbers.push(None);
            match result {
                Control::Passed(case) => {
                    self.has_tests = true;
                    if self.task.focus.is_none_or(|focus| focus.iter().any(|changed| self.uses(&case, changed))) {
                        numbers.last_mut().into_iter().for_each(|number| *number = Some(self.cases.len() as u32));
                        self.cases.push(*case);
                    }
                }
                Control::Failed(probes) => failed.push((test, probes)),
                Control::Ignored => {}
            }
        }
        for cases in self.coverage.iter_mut().flat_map(|own| [&mut own.infecting, &mut own.harmless]) {
            *cases = cases.iter().filter_map(|case| numbers[*case as usize]).collect();
        }
        Ok(failed)
    }

    /// Whether a case runs test code that has changed since.
    fn uses(&self, case: &Case, changed: &ChangedTests) -> bool {
        let binary = &case.test.binary;
        if binary.package != changed.package {
            return false;
        }
        if binary.is_doctest() {
            return changed.doctests
                && binary
                    .name
                    .split_once(" - ")
                    .is_none_or(|(file, _)| changed.path.ends_with(file) || !file.ends_with(".rs"));
        }
        let entered = case.probes.iter().filter_map(|probe| self.schemata.function_of(*probe));
        let mut test_code = entered.filter(|function| function.is_test_code).peekable();
        // A test that a macro wrote has no probe, so it may be any of them.
        let is_unplaced = test_code.peek().is_none();
        let is_changed = |lines: &std::ops::RangeInclusive<usize>| {
            changed.whole_file
                || changed.lines.iter().any(|old| old.start() <= lines.end() && lines.start() <= old.end())
        };
        (is_unplaced && (changed.whole_file || !changed.lines.is_empty()))
            || test_code.any(|function| function.file == changed.path && is_changed(&function.lines))
    }

    /// These tests fail with switches in the code. Either they fail without too, or the fault is ours.
    fn set_aside(&mut self, failed: Vec<(Test, Vec<u32>)>, targets: Targets) -> Result<()> {
        self.task.watch.phase("Checking failed tests without switches", None);
        let plain = self.builder.build_plain(targets)?;
        let twin = |(test, _): &(Test, Vec<u32>)| -> Option<Test> {
            let own = &test.binary;
            let binary = plain.iter().find(|binary| {
                (&binary.package, &binary.source, &binary.name) == (&own.package, &own.source, &own.name)
            })?;
            Some(Test { binary: Arc::new(binary.clone()), name: test.name.clone() })
        };
        let twins: Vec<Test> = failed.iter().filter_map(twin).collect();
        let outputs = execute::passes_plain(&self.pool, &twins)?;
        let describe = |(test, output): (&Test, Option<String>)| {
            Some(format!("`{}` of {} fails on the unchanged code:\n{}", test.label(), test.binary.package, output?))
        };
        let mut failures: Vec<String> = twins.iter().zip(outputs).filter_map(describe).collect();
        if !failures.is_empty() {
            let more = failures.split_off(NAMED_FAILURES.min(failures.len())).len();
            failures.extend((more > 0).then(|| format!("... and {more} more")));
            bail!(SuiteFailure(failures.join("\n\n")));
        }
        for (test, probes) in failed {
            self.remarks.notes.insert(
                test.note(TestNoteKind::SetAside, "passes only without switches in the code; --verify can use it"),
            );
            self.unseen.extend(probes);
        }
        // The plain build has put its own binaries under the names that tests start them by.
        self.build(Targets::Tests).map(drop)
    }

    /// Saves what steady tests enter and need, for the next run.
    pub(super) fn remember_cases(&self) -> Result<()> {
        for case in self.cases.iter().filter(|case| case.doubts() == 0) {
            if case.needs != Needs::default() {
                self.memory.keep_needs(&self.schemata, &case.test, &case.needs, &case.probes)?;
            }
            if !case.test.binary.is_doctest() && case.is_repeatable() {
                self.memory.keep_test(&self.schemata, &case.test, &case.probes)?;
            }
        }
        Ok(())
    }
}
