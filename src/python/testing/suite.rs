//! A project's tests in a warm pytest. A mutant's switch is a fork in which its function has been replaced.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::{Mutex, PoisonError};

use anyhow::{Result, bail, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use serde_json::Number;

use super::Subject;
use super::launcher::Launcher;
use super::probes::{Probes, function_id};
use super::protocol::{self, Answer, Ending, MutatedFile, Notes, Request};
use crate::base::model::{
    FunctionId, Mutant, MutantIndex, NondeterminismHints, Reason, TestIndex, WorkerIndex, digest,
};
use crate::base::text::BYTE_ORDER_MARK;
use crate::engine::failure::NoVerdict;
use crate::engine::limits::Conditions;
use crate::engine::run::{Cost, Run, RunResult, TestName};
use crate::engine::stopwatch::Stopwatch;
use crate::engine::suite::{Mode, ProgramIndex, Stage, Suite, SwitchVerdict, Test, TestKind};
use crate::engine::trace::{Nearest, Pair, Trace, Value, Visit};
use crate::python::mutate::Site;
use crate::system::sandbox::Sandbox;

/// Steps are not counted, so CPU time stands in for them: four times the usual, and this many seconds.
const LEAST_CPU_SECONDS: f64 = 0.1;

pub struct ForkedSuite<'a> {
    subject: Subject<'a>,
    mutants: &'a [&'a Mutant],
    watch: &'a Stopwatch<'a>,
    probes: Probes<'a>,
    launcher: Launcher<'a>,
    /// By `TestIndex`.
    tests: Vec<PythonTest>,
    /// The test files, by `ProgramIndex`.
    files: Vec<Utf8PathBuf>,
    stages_built: usize,
    /// The mutants whose code runs while the tests are collected.
    at_import: BTreeMap<MutantIndex, Visit>,
    /// The tests that have to find a mutant on disk.
    unseen: Mutex<HashSet<TestIndex>>,
}

struct PythonTest {
    /// `None` for the whole suite.
    file: Option<Utf8PathBuf>,
    /// pytest's. A whole file has several.
    ids: Vec<String>,
    kind: TestKind,
}

impl<'a> ForkedSuite<'a> {
    pub fn new(
        subject: Subject<'a>,
        sandbox: &'a Sandbox,
        mutants: &'a [&'a Mutant],
        watch: &'a Stopwatch,
    ) -> Result<ForkedSuite<'a>> {
        let (probes, synced) = rayon::join(|| Probes::new(subject.project, mutants), || sandbox.sync());
        let probes = synced.and(probes)?;
        let launcher = Launcher::new(subject, sandbox, &probes)?;
        let (tests, files, stages_built, at_import, unseen) = Default::default();
        Ok(ForkedSuite { subject, mutants, watch, probes, launcher, tests, files, stages_built, at_import, unseen })
    }

    fn collect(&mut self) -> Result<Vec<Test>> {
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
        self.at_import = self.visits(&listing.notes).into_iter().map(|visit| (visit.mutant, visit)).collect();
        let is_unseen = |it: &MutantIndex| {
            listing.notes.started_python || listing.notes.unprobed.contains(&self.mutants[it.0].file)
        };
        let unseen = MutantIndex::all(self.mutants.len()).filter(is_unseen);
        self.at_import.extend(unseen.map(|mutant| (mutant, Visit::infected(mutant))));

        let mut programs: BTreeMap<Utf8PathBuf, ProgramIndex> = BTreeMap::new();
        let mut tests = Vec::new();
        for listed in listing.tests {
            let program = *programs.entry(listed.file.clone()).or_insert_with(|| {
                self.files.push(listed.file.clone());
                ProgramIndex(self.files.len() - 1)
            });
            let test = PythonTest {
                file: Some(listed.file),
                ids: vec![listed.id.clone()],
                kind: TestKind::InProgram(program),
            };
            tests.push(self.add(listed.id, test));
        }
        Ok(tests)
    }

    fn add(&mut self, name: String, test: PythonTest) -> Test {
        let (index, kind) = (TestIndex(self.tests.len()), test.kind);
        self.tests.push(test);
        Test { index, key: name.clone(), name: TestName { package: String::new(), name }, kind }
    }

    fn source(&self, mutant: &Mutant) -> &'a str {
        self.subject.project.sources.get(&mutant.file).map_or("", |source| &source.text)
    }

    fn visits(&self, notes: &Notes) -> Vec<Visit> {
        let mut nearest: BTreeMap<usize, Nearest> = BTreeMap::new();
        for (site, order, left, right) in &notes.nearest {
            let value =
                |it: &Number| it.as_i128().map_or(Value::Float(it.as_f64().unwrap_or_default()), Value::Integer);
            let distance = left.as_f64().zip(right.as_f64()).map_or(0.0, |(left, right)| (left - right).abs());
            let place = [protocol::LESS, protocol::EQUAL].iter().position(|it| it == order).unwrap_or(2);
            nearest.entry(*site).or_default().0[place] =
                Some(Pair { distance, left: value(left), right: value(right) });
        }
        let mut visits = Vec::new();
        for (site, &seen) in &notes.sites {
            for &index in self.probes.mutants_at.get(site).into_iter().flatten() {
                let (mutant, nearest) = (self.mutants[index.0], nearest.get(site).copied().unwrap_or_default());
                let visit = Visit { nearest, ..Visit::infected(index) };
                visits.push(match &self.probes.places[&index].site {
                    Site::Condition(_) => {
                        let forced = if mutant.replacement.trim() == "True" { protocol::TRUE } else { protocol::FALSE };
                        Visit { infected: seen != forced, skips_effects: true, ..visit }
                    }
                    Site::Comparison { .. } => {
                        let differing = true_for(&mutant.identity.original) ^ true_for(&mutant.replacement);
                        let ordered = protocol::LESS | protocol::EQUAL | protocol::GREATER;
                        Visit { infected: seen & (differing | !ordered) != 0, ..visit }
                    }
                    Site::Statement(_) | Site::Expression(_) => visit,
                });
            }
        }
        visits
    }

    fn trace(&self, index: TestIndex, notes: &Notes) -> Trace {
        let test = &self.tests[index.0];
        let Some(file) = &test.file else {
            // What ran at import can change what any later code does, so it is never pruned.
            let visits = self.at_import.values().map(|visit| Visit { skips_effects: true, ..visit.clone() }).collect();
            return Trace { visits, ..Trace::default() };
        };
        let went_unseen = notes.started_python || !notes.unprobed.is_empty();
        if went_unseen {
            self.unseen.lock().unwrap_or_else(PoisonError::into_inner).insert(index);
        }
        let own = test.ids.iter().map(|id| function_id(file, &function_path(id)));
        let functions: BTreeSet<FunctionId> = notes.functions.iter().copied().map(FunctionId).chain(own).collect();
        let (steps, visits) = ((notes.sites.len() + functions.len()) as u64, self.visits(notes));
        Trace { steps, visits, functions: functions.into_iter().collect(), went_unseen, ..Trace::default() }
    }
}

/// The orders of the operands for which a comparison is true.
fn true_for(sign: &str) -> u8 {
    let bit = |has: bool, bit: u8| if has { bit } else { 0 };
    let orders = bit(sign.contains('<'), protocol::LESS) | bit(sign.contains('>'), protocol::GREATER);
    if sign == "!=" { protocol::LESS | protocol::GREATER } else { orders | bit(sign.contains('='), protocol::EQUAL) }
}

/// `TestCart.test_total` for `tests/test_cart.py::TestCart::test_total[1-2]`.
fn function_path(id: &str) -> String {
    id.split('[').next().unwrap_or(id).split("::").skip(1).collect::<Vec<_>>().join(".")
}

impl Suite for ForkedSuite<'_> {
    fn next_stage(&mut self, open: &[MutantIndex]) -> Result<Option<Stage>> {
        let needs_all = self.subject.focus.is_none() && open.iter().any(|mutant| self.at_import.contains_key(mutant));
        let tests = match self.stages_built {
            0 => self.collect()?,
            1 if needs_all && !self.tests.is_empty() => {
                vec![self.add(
                    "the whole suite".to_owned(),
                    PythonTest { file: None, ids: Vec::new(), kind: TestKind::Standalone },
                )]
            }
            _ => return Ok(None),
        };
        self.stages_built += 1;
        Ok(Some(Stage { tests, must_pass: true, ..Stage::default() }))
    }

    fn whole_program(&mut self, program: ProgramIndex, left_out: &[TestIndex]) -> Test {
        let is_wanted = |(at, test): &(usize, &PythonTest)| {
            test.kind == TestKind::InProgram(program) && !left_out.contains(&TestIndex(*at))
        };
        let ids = self.tests.iter().enumerate().filter(is_wanted).flat_map(|(_, test)| test.ids.clone()).collect();
        let file = self.files[program.0].clone();
        self.add(file.to_string(), PythonTest { file: Some(file), ids, kind: TestKind::WholeProgram })
    }

    fn run(&self, worker: WorkerIndex, tests: &[TestIndex], mode: Mode, conditions: Conditions) -> Result<Run> {
        let (first, mutant) =
            (&self.tests[tests[0].0], if let Mode::With(mutant) = mode { Some(mutant) } else { None });
        let ids = || tests.iter().flat_map(|test| &self.tests[test.0].ids).map(String::as_str).collect();
        let mutated = |index: MutantIndex| {
            let (mutant, source) = (self.mutants[index.0], self.source(self.mutants[index.0]));
            let function = self.probes.places[&index].frame.as_ref().map(|frame| frame.with(mutant, source));
            let text = mutant.apply(source).trim_start_matches(BYTE_ORDER_MARK).to_owned();
            MutatedFile { file: &mutant.file, text, function }
        };
        let usual = conditions.steps.and(conditions.usual).filter(|_| mutant.is_some());
        let request = Request {
            records: mode == Mode::Recording && first.file.is_some(),
            tests: first.file.is_some().then(ids),
            files: Vec::from_iter(first.file.as_deref()),
            mutant: mutant.map(mutated),
            cpu_seconds: usual.map(|usual| LEAST_CPU_SECONDS + usual.time.as_secs_f64() * 4.0),
            ..Request::default()
        };
        let is_unseen =
            tests.iter().any(|test| self.unseen.lock().unwrap_or_else(PoisonError::into_inner).contains(test));
        let needs_import =
            first.file.is_none() || mutant.is_some_and(|it| is_unseen || self.at_import.contains_key(&it));
        let (Answer { ending, output, test, notes, .. }, time) =
            self.launcher.run(worker, request, needs_import, conditions)?;
        let result = match ending {
            Ending::Passed => RunResult::Passed,
            // A test that is skipped only with the mutant, or that is expected to fail, has still passed.
            Ending::Skipped if notes.sites.is_empty() && mode == Mode::Recording && first.file.is_some() => {
                RunResult::Ignored
            }
            Ending::Skipped => RunResult::Passed,
            Ending::Failed | Ending::NeedsImport => RunResult::Failed(Reason::TestFailed),
            Ending::Crashed => RunResult::Failed(Reason::Crashed),
            Ending::TimedOut => RunResult::TimedOut,
            Ending::OutOfCpu => RunResult::OutOfSteps,
        };
        let mut trace = if mode == Mode::Recording { self.trace(tests[0], &notes) } else { Trace::default() };
        // The mutant has no probe. Where a test fails, its run without the mutant shows whether that is the cause.
        trace.executed = result != RunResult::Passed;
        let failed_tests = Vec::from_iter(test.map(|name| TestName { package: String::new(), name }));
        Ok(Run { result, cost: Cost { time, ..Cost::default() }, output, failed_tests, trace })
    }

    fn without_switch(&self, _: MutantIndex) -> Option<SwitchVerdict> {
        None
    }

    fn blind_spot(&self, _: MutantIndex) -> Option<String> {
        None
    }

    fn function_of(&self, mutant: MutantIndex) -> Option<FunctionId> {
        self.probes.places[&mutant].function
    }

    fn can_reach(&self, _: TestIndex, _: MutantIndex) -> bool {
        true
    }

    fn comparison(&self, mutant: MutantIndex) -> Option<&str> {
        let Site::Comparison { whole, .. } = &self.probes.places[&mutant].site else { return None };
        self.source(self.mutants[mutant.0]).get(whole.clone())
    }

    fn hints(&self, functions: &[FunctionId]) -> NondeterminismHints {
        let known = functions.iter().filter_map(|function| self.probes.functions.get(function));
        known.fold(NondeterminismHints::default(), |all, (hints, _)| all.join(*hints))
    }

    /// What a test reached only orders the work, so it is kept for as long as the test itself is unchanged.
    fn code_digest(&self, functions: &[FunctionId]) -> String {
        self.test_code_digest(functions)
    }

    fn test_code_digest(&self, functions: &[FunctionId]) -> String {
        digest(functions.iter().filter_map(|function| self.probes.functions.get(function)?.1.as_ref()))
    }

    fn is_in_focus(&self, index: TestIndex, _: &[FunctionId]) -> bool {
        let test = &self.tests[index.0];
        let is_changed = |(place, function): &(Utf8PathBuf, Option<String>)| {
            test.file.as_deref().is_some_and(|file: &Utf8Path| file.starts_with(place))
                && function.as_ref().is_none_or(|path| test.ids.iter().any(|id| function_path(id) == *path))
        };
        self.subject.focus.is_none_or(|focus| focus.iter().any(is_changed))
    }
}
