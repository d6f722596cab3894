//! A project's tests in a warm pytest. A mutant's switch is a fork in which its function has been replaced.
//!
//! A fork costs more than most tests, so the control run takes each file in one. A test's reach can then depend on those
//! before it, through a cache or a fixture. That is why a survivor always meets the whole file too.

use std::collections::{BTreeMap, HashMap};
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use camino::{Utf8Path, Utf8PathBuf};

use super::Subject;
use super::launcher::Launcher;
use super::probes::Probes;
use super::protocol::{Answer, Ending, MutatedFile, Recorded, Request};
use super::traces::{Tracer, function_path};
use crate::base::model::{
    FunctionId, Mutant, MutantIndex, NondeterminismHints, Reason, TestIndex, WorkerIndex, digest,
};
use crate::base::text::BYTE_ORDER_MARK;
use crate::engine::failure::NoVerdict;
use crate::engine::limits::{Conditions, JobKind};
use crate::engine::pool::Pool;
use crate::engine::run::{Cost, Run, RunResult, TestName};
use crate::engine::stopwatch::Stopwatch;
use crate::engine::suite::{Mode, ProgramIndex, Stage, Suite, SwitchVerdict, Test, TestKind};
use crate::engine::trace::Visit;
use crate::python::mutate::Site;
use crate::system::sandbox::Sandbox;

/// Steps are not counted, so CPU time stands in for them: four times the usual, and this much.
const LEAST_CPU_TIME: Duration = Duration::from_millis(150);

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
}

struct TestFile {
    path: Utf8PathBuf,
    /// pytest's, in its order.
    ids: Vec<String>,
    /// Set if all its tests passed together.
    control: Option<Run>,
}

#[derive(Default)]
struct PythonTest {
    /// `None` for the whole suite.
    file: Option<ProgramIndex>,
    /// `None` for the whole file.
    id: Option<String>,
    /// From the run of its file, if it passed there.
    control: Option<Run>,
    /// Whether it may start another interpreter, which has to find the mutant on disk.
    goes_unseen: OnceLock<()>,
    /// How it does in a process of its own. That is tried when it first fails.
    solo: OnceLock<Solo>,
}

#[derive(Clone, Copy, Default)]
struct Solo {
    /// It passes only with the rest of its file.
    needs_file: bool,
    /// With all that another test had set up for it.
    time: Duration,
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
        Ok(ForkedSuite { subject, watch, tracer, launcher, tests, files, stages_built, at_import })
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
        let mut files: BTreeMap<Utf8PathBuf, Vec<String>> = BTreeMap::new();
        for test in listing.tests.into_iter().filter(|test| self.is_changed(&test.file, &test.id)) {
            files.entry(test.file).or_default().push(test.id);
        }
        self.files = files.into_iter().map(|(path, ids)| TestFile { path, ids, control: None }).collect();
        Ok(())
    }

    fn is_changed(&self, file: &Utf8Path, id: &str) -> bool {
        let holds = |(place, function): &(Utf8PathBuf, Option<String>)| {
            file.starts_with(place) && function.as_ref().is_none_or(|path| function_path(id) == *path)
        };
        self.subject.focus.is_none_or(|focus| focus.iter().any(holds))
    }

    /// The control run of each file.
    fn record_files(&mut self) -> Result<Vec<Test>> {
        self.watch.phase("Control run", None);
        let answers = Pool::new(self.subject.options.workers)?.map(&self.files, |worker, file| {
            let (tests, files) = (Some(file.ids.iter().map(String::as_str).collect()), vec![file.path.as_path()]);
            let request = Request { records: true, goes_on: true, tests, files, ..Request::default() };
            self.launcher.run(worker, request, false, Conditions::default())
        })?;
        let mut tests = Vec::new();
        for (at, (answer, time)) in answers.into_iter().enumerate() {
            let (file, program) = (&self.files[at], ProgramIndex(at));
            let is_green =
                answer.ending == Ending::Passed && answer.recorded.iter().all(|it| it.ending != Ending::Failed);
            let whole = is_green.then(|| self.control(&file.path, &answer.recorded, time));
            let own = |test: &Recorded| {
                let time = Duration::try_from_secs_f64(test.seconds).unwrap_or(time).min(time);
                self.control(&file.path, std::slice::from_ref(test), time)
            };
            let passed = answer.recorded.iter().filter(|test| test.ending != Ending::Failed);
            let mut controls: HashMap<&str, Run> = passed.map(|test| (&*test.id, own(test))).collect();
            for id in file.ids.clone() {
                let (control, file) = (controls.remove(&*id), Some(program));
                let test = PythonTest { file, id: Some(id.clone()), control, ..PythonTest::default() };
                tests.push(self.add(id, TestKind::InProgram(program), test));
            }
            self.files[at].control = whole;
        }
        Ok(tests)
    }

    fn control(&self, file: &Utf8Path, tests: &[Recorded], time: Duration) -> Run {
        let trace = self.tracer.trace(file, tests);
        // A test that is expected to fail counts as skipped too, and can notice a mutant by passing.
        let is_idle = trace.visits.is_empty() && tests.iter().all(|test| test.ending == Ending::Skipped);
        let result = if is_idle { RunResult::Ignored } else { RunResult::Passed };
        Run { result, cost: Cost { time, ..Cost::default() }, trace, ..Run::default() }
    }

    fn add(&mut self, name: String, kind: TestKind, test: PythonTest) -> Test {
        let index = TestIndex(self.tests.len());
        self.tests.push(test);
        Test { index, key: name.clone(), name: TestName { package: String::new(), name }, kind }
    }

    fn source(&self, mutant: &Mutant) -> &'a str {
        self.subject.project.sources.get(&mutant.file).map_or("", |source| &source.text)
    }

    fn mutated(&self, index: MutantIndex) -> MutatedFile<'a> {
        let (mutant, frame) = (self.tracer.mutants[index.0], &self.tracer.probes.places[&index].frame);
        let text = mutant.apply(self.source(mutant)).trim_start_matches(BYTE_ORDER_MARK).to_owned();
        MutatedFile {
            file: &mutant.file,
            text,
            function: frame.as_ref().map(|it| it.with(mutant, self.source(mutant))),
        }
    }

    /// `tests` are of one file. `solo` says what they need beyond what their control run showed.
    fn launch(
        &self,
        worker: WorkerIndex,
        tests: &[&PythonTest],
        mode: Mode,
        solo: Solo,
        conditions: Conditions,
    ) -> Result<Run> {
        let (file, mutant) =
            (tests[0].file.map(|it| &self.files[it.0]), if let Mode::With(it) = mode { Some(it) } else { None });
        let ids = |file: &'_ TestFile| -> Vec<String> {
            let own: Option<Vec<String>> = tests.iter().map(|test| test.id.clone()).collect();
            own.filter(|_| !solo.needs_file).unwrap_or_else(|| file.ids.clone())
        };
        let (ids, usual) = (file.map(ids), conditions.steps.and(conditions.usual).filter(|_| mutant.is_some()));
        let request = Request {
            records: mode == Mode::Recording && file.is_some(),
            tests: ids.as_ref().map(|ids| ids.iter().map(String::as_str).collect()),
            files: Vec::from_iter(file.map(|file| file.path.as_path())),
            mutant: mutant.map(|mutant| self.mutated(mutant)),
            cpu_seconds: usual.map(|usual| (LEAST_CPU_TIME + usual.time.max(solo.time) * 4).as_secs_f64()),
            ..Request::default()
        };
        let is_unseen = |test: &&PythonTest| test.goes_unseen.get().is_some();
        let needs_import =
            file.is_none() || mutant.is_some_and(|it| self.at_import.contains_key(&it) || tests.iter().any(is_unseen));
        let time = conditions.time_limit(JobKind::Test, self.subject.options.timeout).map(|it| it + solo.time * 4);
        let (answer, time) = self.launcher.run(worker, request, needs_import, Conditions { time, ..conditions })?;
        let Answer { ending, output, test, recorded, .. } = answer;
        let mut run = Run { cost: Cost { time, ..Cost::default() }, ..Run::default() };
        run.result = match (ending, file) {
            (Ending::Passed | Ending::Skipped, _) if mode != Mode::Recording => return Ok(run),
            (Ending::Passed | Ending::Skipped, Some(file)) => return Ok(self.control(&file.path, &recorded, time)),
            (Ending::Passed | Ending::Skipped, None) => {
                run.trace.visits = self.at_import.values().cloned().collect();
                return Ok(run);
            }
            (Ending::Failed | Ending::NeedsImport, _) => RunResult::Failed(Reason::TestFailed),
            (Ending::Crashed, _) => RunResult::Failed(Reason::Crashed),
            (Ending::TimedOut, _) => RunResult::TimedOut,
            (Ending::OutOfCpu, _) => RunResult::OutOfSteps,
        };
        // The mutant has no probe. That the test passes without it is what shows it to be the cause.
        run.trace.executed = true;
        Ok(Run {
            output,
            failed_tests: Vec::from_iter(test.map(|name| TestName { package: String::new(), name })),
            ..run
        })
    }

    fn try_solo(&self, worker: WorkerIndex, test: &PythonTest, conditions: Conditions) -> Result<Solo> {
        let run =
            self.launch(worker, &[test], Mode::Unchanged, Solo::default(), Conditions::control(conditions.needs))?;
        let of_file = test.file.and_then(|file| self.files[file.0].control.as_ref()).map(|it| it.cost.time);
        let time = if run.passed() { run.cost.time } else { of_file.unwrap_or_default() };
        Ok(*test.solo.get_or_init(|| Solo { needs_file: !run.passed(), time }))
    }
}

impl Suite for ForkedSuite<'_> {
    fn next_stage(&mut self, open: &[MutantIndex]) -> Result<Option<Stage>> {
        let needs_all = self.subject.focus.is_none() && open.iter().any(|mutant| self.at_import.contains_key(mutant));
        let tests = match self.stages_built {
            0 => self.collect().and_then(|()| self.record_files())?,
            1 if needs_all && !self.tests.is_empty() => {
                vec![self.add("the whole suite".to_owned(), TestKind::Standalone, PythonTest::default())]
            }
            _ => return Ok(None),
        };
        self.stages_built += 1;
        Ok(Some(Stage { tests, must_pass: true, ..Stage::default() }))
    }

    fn whole_program(&mut self, program: ProgramIndex, _: &[TestIndex]) -> Option<Test> {
        let TestFile { path, control, .. } = &self.files[program.0];
        let test = PythonTest { file: Some(program), control: control.clone(), ..PythonTest::default() };
        Some(self.add(path.to_string(), TestKind::WholeProgram, test))
    }

    fn run(&self, worker: WorkerIndex, tests: &[TestIndex], mode: Mode, conditions: Conditions) -> Result<Run> {
        let tests: Vec<&PythonTest> = tests.iter().map(|test| &self.tests[test.0]).collect();
        let known = tests.iter().filter_map(|test| test.solo.get().copied());
        let solo = known.reduce(|one, other| Solo {
            needs_file: one.needs_file || other.needs_file,
            time: one.time.max(other.time),
        });
        let launch = |solo: Solo| self.launch(worker, &tests, mode, solo, conditions);
        let run = match &tests[0].control {
            Some(control) if mode == Mode::Recording => control.clone(),
            _ => launch(solo.unwrap_or_default())?,
        };
        if run.trace.went_unseen {
            tests[0].goes_unseen.get_or_init(|| ());
        }
        match tests[..] {
            [test] if !run.passed() && solo.is_none() && test.id.is_some() && test.control.is_some() => {
                let solo = self.try_solo(worker, test, conditions)?;
                if solo.needs_file || !matches!(run.result, RunResult::Failed(_)) { launch(solo) } else { Ok(run) }
            }
            _ => Ok(run),
        }
    }

    fn without_switch(&self, _: MutantIndex) -> Option<SwitchVerdict> {
        None
    }

    fn blind_spot(&self, _: MutantIndex) -> Option<String> {
        None
    }

    fn function_of(&self, mutant: MutantIndex) -> Option<FunctionId> {
        self.tracer.probes.places[&mutant].function
    }

    fn can_reach(&self, _: TestIndex, _: MutantIndex) -> bool {
        true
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

    /// Other tests were left out when they were collected.
    fn is_in_focus(&self, _: TestIndex, _: &[FunctionId]) -> bool {
        true
    }
}
