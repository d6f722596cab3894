//! A project's tests in a warm pytest. A mutant's switch is a fork in which its function has been replaced.
//!
//! A fork costs more than most tests, so the control run takes each file in one. A test's reach can then depend on those
//! before it, through a cache or a fixture. That is why a survivor always meets the whole file too.

mod attempts;
mod control;
mod launch;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use anyhow::{Result, bail, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use parking_lot::Mutex;

use super::Subject;
use super::launcher::Launcher;
use super::probes::Probes;
use super::protocol::Ending;
use super::traces::{Tracer, function_path};
use crate::base::collections::grouped;
use crate::base::model::{FunctionId, Mutant, MutantIndex, NondeterminismHints, TestIndex, WorkerIndex, digest};
use crate::engine::failure::NoVerdict;
use crate::engine::limits::Conditions;
use crate::engine::run::{Run, TestName};
use crate::engine::stopwatch::Stopwatch;
use crate::engine::suite::{Mode, ProgramIndex, Stage, Suite, Test, TestKind};
use crate::engine::trace::Visit;
use crate::python::mutate::Site;
use crate::system::sandbox::Sandbox;
use attempts::Streak;
use control::{FileControl, Solo};
pub use launch::Fork;

pub struct ForkedSuite<'a> {
    subject: Subject<'a>,
    watch: &'a Stopwatch<'a>,
    tracer: Tracer<'a>,
    launcher: Launcher<'a>,
    /// By `TestIndex`.
    tests: Vec<PythonTest>,
    /// By `ProgramIndex`.
    files: Vec<TestFile>,
    stages_built: usize,
    /// The mutants whose code runs while the tests are collected.
    at_import: BTreeMap<MutantIndex, Visit>,
    /// By `WorkerIndex`.
    streaks: Vec<Mutex<Streak>>,
    /// The files that have passed as a whole with a mutant. `None` for the whole suite.
    passed_whole: Mutex<BTreeSet<(MutantIndex, Option<ProgramIndex>)>>,
    /// How the whole suite does with no mutant. That is tried when it first fails with one.
    is_green_as_one: Mutex<Option<bool>>,
}

#[derive(Default)]
struct TestFile {
    path: Utf8PathBuf,
    /// pytest's, in its order.
    ids: Vec<String>,
    /// Made when the first of its tests is asked for. The lock keeps a second worker from making it too.
    control: OnceLock<FileControl>,
    recording: Mutex<()>,
    /// Whether it passes when no other file is collected. That is tried when it first fails so with a mutant.
    stands_alone: Mutex<Option<bool>>,
}

#[derive(Default)]
struct PythonTest {
    /// `None` for the whole suite.
    file: Option<ProgramIndex>,
    /// `None` for the whole file.
    id: Option<String>,
    /// Whether it may start another interpreter, which has to find the mutant on disk.
    goes_unseen: OnceLock<()>,
    /// How it does in a process of its own. That is tried when it first fails.
    solo: OnceLock<Solo>,
}

impl<'a> ForkedSuite<'a> {
    pub fn new(
        subject: Subject<'a>,
        sandbox: &'a Sandbox,
        mutants: &'a [&'a Mutant],
        watch: &'a Stopwatch,
    ) -> Result<ForkedSuite<'a>> {
        let (probes, synced) = rayon::join(|| Probes::new(subject.project, mutants), || sandbox.sync());
        let tracer = Tracer { probes: synced.and(probes)?, mutants };
        let launcher = Launcher::new(subject, sandbox, &tracer.probes)?;
        let (tests, files, stages_built, at_import) = Default::default();
        let (passed_whole, is_green_as_one) = Default::default();
        let streaks = (0..subject.options.workers.max(1)).map(|_| Mutex::default()).collect();
        Ok(ForkedSuite {
            subject,
            watch,
            tracer,
            launcher,
            tests,
            files,
            stages_built,
            at_import,
            streaks,
            passed_whole,
            is_green_as_one,
        })
    }

    fn collect(&mut self) -> Result<()> {
        self.watch.phase("Collecting tests", None);
        let listing = self.launcher.list()?;
        ensure!(listing.ending == Ending::Passed, "pytest did not collect the tests:\n{}", listing.output);
        let root = &self.subject.environment.root;
        let is_own =
            |file: &&Utf8PathBuf| file.strip_prefix(root).is_ok_and(|it| self.subject.project.sources.contains_key(it));
        if let Some(stray) = listing.strays.iter().find(is_own) {
            bail!(NoVerdict::Settings(format!(
                "The tests import {stray} itself, not its copy in the sandbox, so they would see no mutant\n\
                 Put the folder that it is imported from in PYTHONPATH, or in pytest's `pythonpath`."
            )));
        }
        if listing.tests.is_empty() && !self.subject.options.tests.is_empty() {
            bail!(NoVerdict::Settings(format!("--tests matches no test: {}", self.subject.options.tests.join(" "))));
        }
        self.at_import = self.tracer.at_import(&listing.notes);
        let changed = listing.tests.into_iter().filter(|test| self.is_changed(&test.file, &test.id));
        let files = grouped(changed.map(|test| (test.file, test.id)));
        self.files = files.into_iter().map(|(path, ids)| TestFile { path, ids, ..TestFile::default() }).collect();
        Ok(())
    }

    fn is_changed(&self, file: &Utf8Path, id: &str) -> bool {
        let holds = |(place, function): &(Utf8PathBuf, Option<String>)| {
            file.starts_with(place) && function.as_ref().is_none_or(|path| function_path(id) == *path)
        };
        self.subject.focus.is_none_or(|focus| focus.iter().any(holds))
    }

    fn add_all(&mut self) -> Vec<Test> {
        let mut tests = Vec::new();
        for program in (0..self.files.len()).map(ProgramIndex) {
            for id in self.files[program.0].ids.clone() {
                let test = PythonTest { file: Some(program), id: Some(id.clone()), ..PythonTest::default() };
                tests.push(self.add(id, TestKind::InProgram(program), test));
            }
        }
        tests
    }

    fn add(&mut self, name: String, kind: TestKind, test: PythonTest) -> Test {
        let index = TestIndex(self.tests.len());
        self.tests.push(test);
        Test { index, key: name.clone(), name: TestName { package: String::new(), name }, kind }
    }

    fn source(&self, mutant: &Mutant) -> &'a str {
        self.subject.project.sources.get(&mutant.file).map_or("", |source| &source.text)
    }
}

impl Suite for ForkedSuite<'_> {
    fn next_stage(&mut self, open: &[MutantIndex]) -> Result<Option<Stage>> {
        let needs_all = self.subject.focus.is_none() && open.iter().any(|mutant| self.at_import.contains_key(mutant));
        let tests = match self.stages_built {
            0 => self.collect().map(|()| self.add_all())?,
            1 if needs_all && !self.tests.is_empty() => {
                vec![self.add("the whole suite".to_owned(), TestKind::Standalone, PythonTest::default())]
            }
            _ => return Ok(None),
        };
        self.stages_built += 1;
        Ok(Some(Stage { tests, must_pass: true, ..Stage::default() }))
    }

    fn whole_program(&mut self, program: ProgramIndex, _: &[TestIndex]) -> Option<Test> {
        let test = PythonTest { file: Some(program), ..PythonTest::default() };
        Some(self.add(self.files[program.0].path.to_string(), TestKind::WholeProgram, test))
    }

    fn run(&self, worker: WorkerIndex, tests: &[TestIndex], mode: Mode, conditions: Conditions) -> Result<Run> {
        match mode {
            Mode::Recording => self.record(worker, tests[0], conditions),
            Mode::Unchanged => self.run_unchanged(worker, tests, conditions),
            Mode::With(mutant) => self.attempt(worker, tests, mutant, conditions),
        }
    }

    fn function_of(&self, mutant: MutantIndex) -> Option<FunctionId> {
        self.tracer.probes.places[&mutant].function
    }

    fn comparison(&self, mutant: MutantIndex) -> Option<&str> {
        let Site::Comparison { whole, .. } = &self.tracer.probes.places[&mutant].site else { return None };
        self.source(self.tracer.mutants[mutant.0]).get(whole.clone())
    }

    fn hints(&self, functions: &[FunctionId]) -> NondeterminismHints {
        let known = functions.iter().filter_map(|function| self.tracer.probes.functions.get(function));
        known.fold(NondeterminismHints::default(), |all, (hints, _)| all.join(*hints))
    }

    /// What a test reached only orders the work, so it is kept for as long as the test itself is unchanged.
    fn code_digest(&self, functions: &[FunctionId]) -> String {
        self.test_code_digest(functions)
    }

    fn test_code_digest(&self, functions: &[FunctionId]) -> String {
        digest(functions.iter().filter_map(|function| self.tracer.probes.functions.get(function)?.1.as_ref()))
    }
}
