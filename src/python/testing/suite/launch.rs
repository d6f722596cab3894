//! One run of some tests, from the request to its result.

use std::time::Duration;

use anyhow::{Result, ensure};
use parking_lot::Mutex;

use super::ForkedSuite;
use super::control::Solo;
use crate::base::model::{MutantIndex, Reason, TestIndex, WorkerIndex};
use crate::base::text::BYTE_ORDER_MARK;
use crate::engine::limits::{Conditions, JobKind};
use crate::engine::run::{Cost, Run, RunResult, TestName};
use crate::engine::suite::{Mode, ProgramIndex};
use crate::python::testing::launcher::{Launched, Way};
use crate::python::testing::protocol::{Answer, Ending, MutatedFile, Request};

/// Steps are not counted, so CPU time stands in for them: four times the usual, and an allowance within these bounds.
const CPU_ALLOWANCE: (Duration, Duration) = (Duration::from_millis(30), Duration::from_millis(300));

#[derive(Clone)]
pub struct Launch<'t> {
    /// `None` for the whole suite.
    pub file: Option<ProgramIndex>,
    /// `None` for the whole file.
    pub ids: Option<Vec<&'t str>>,
    pub mutant: Option<MutantIndex>,
    pub way: Way,
    pub fork: Fork,
    pub records: bool,
    pub conditions: Conditions,
    /// What the tests take beyond what their control run showed.
    pub extra_time: Duration,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Fork {
    /// It ends with this run.
    Single,
    /// A new one, which may stay for the next run with this mutant.
    First,
    /// The one that has stayed.
    Same,
    /// The one in which this test has just failed.
    Repeating,
    /// The one that has stayed, whatever has run in it. Its result is only a hint.
    Any,
}

pub struct Ran {
    pub run: Run,
    pub way: Way,
    pub stays: bool,
}

impl<'a> ForkedSuite<'a> {
    /// The run that gives what a literal edit would, by the quickest way. `tests` are of one file.
    pub(super) fn of(&self, tests: &[TestIndex], mutant: Option<MutantIndex>, conditions: Conditions) -> Launch<'_> {
        let (file, tests) = (self.tests[tests[0].0].file, || tests.iter().map(|test| &self.tests[test.0]));
        let solos = || tests().filter_map(|test| test.solo.get());
        let ids: Option<Vec<&str>> = tests().map(|test| test.id.as_deref()).collect();
        let way = match mutant {
            _ if file.is_none() => Way::NewProcess,
            Some(mutant) if self.at_import.contains_key(&mutant) => Way::Import,
            Some(_) if tests().any(|test| test.goes_unseen.get().is_some()) => Way::SwapAndEdit,
            _ => Way::Swap,
        };
        let extra_time = solos().map(|Solo { time, .. }| *time).max().unwrap_or_default();
        let ids = ids.filter(|_| !solos().any(|solo| solo.needs_file));
        Launch { file, ids, mutant, way, fork: Fork::Single, records: false, conditions, extra_time }
    }

    pub(super) fn launch(&self, worker: WorkerIndex, launch: Launch) -> Result<Ran> {
        let Launch { mutant, fork, records, conditions, extra_time, .. } = launch;
        let file = launch.file.map(|it| &self.files[it.0]);
        let usual = conditions.steps.and(conditions.usual).filter(|_| mutant.is_some());
        let deadlock_after = conditions.limits(JobKind::Test, self.subject.options).deadlock_after;
        // Whichever test comes first in a process also pays for what the file's tests load and set up.
        let slowest = file.and_then(|file| file.control.get()).map_or(Duration::MAX, |control| control.slowest);
        let allowance = slowest.saturating_mul(2).clamp(CPU_ALLOWANCE.0, CPU_ALLOWANCE.1);
        let mut request = Request {
            records,
            may_stay: fork != Fork::Single,
            continues: matches!(fork, Fork::Same | Fork::Repeating | Fork::Any),
            switches: fork == Fork::Any,
            repeats: fork == Fork::Repeating,
            tests: launch.ids.clone().or_else(|| Some(file?.ids.iter().map(String::as_str).collect())),
            files: Vec::from_iter(file.map(|file| file.path.as_path())),
            mutant: mutant.map(|mutant| self.mutated(mutant)),
            cpu_seconds: usual.map(|usual| (allowance + (usual.time * 4).max(extra_time * 2)).as_secs_f64()),
            deadlock_seconds: deadlock_after.map(|time| (time + extra_time * 3).as_secs_f64()),
            ..Request::default()
        };
        let time = conditions.time_limit(JobKind::Test, self.subject.options.timeout).map(|it| it + extra_time * 4);
        let conditions = Conditions { time, ..conditions };
        let mut launched = self.launcher.run(worker, &request, launch.way, conditions)?;
        // The control run was made another way, so it does not show that the mutant is the cause.
        if launched.answer.ending != Ending::Passed && launched.way >= Way::Import && mutant.is_some() {
            let (mut clean, way) = (Launch { mutant: None, fork: Fork::Single, ..launch }, launched.way);
            (clean.ids, clean.way, clean.conditions) = (None, way, Conditions::control(conditions.needs));
            let passes = |known: &Mutex<Option<bool>>| -> Result<bool> {
                let mut known = known.lock();
                let passes = known.map_or_else(|| self.launch(worker, clean.clone()).map(|it| it.run.passed()), Ok)?;
                Ok(*known.insert(passes))
            };
            match file {
                None => ensure!(passes(&self.is_green_as_one)?, "the whole suite fails in one process"),
                Some(file) if !passes(&file.stands_alone)? => {
                    request.files.clear();
                    launched = self.launcher.run(worker, &request, Way::NewProcess, conditions)?;
                }
                Some(_) => {}
            }
        }

        let Launched { answer: Answer { ending, output, test, recorded, stays, .. }, time, way } = launched;
        let result = match ending {
            Ending::Passed | Ending::Skipped => RunResult::Passed,
            Ending::Failed | Ending::NeedsImport => RunResult::Failed(Reason::TestFailed),
            Ending::Crashed => RunResult::Failed(Reason::Crashed),
            Ending::TimedOut => RunResult::TimedOut,
            Ending::OutOfCpu => RunResult::OutOfSteps,
        };
        let failed_tests = Vec::from_iter(test.map(|name| TestName { package: String::new(), name }));
        let mut run = Run { result, cost: Cost { time, ..Cost::default() }, output, failed_tests, ..Run::default() };
        // The mutant has no probe. That the test passes without it is what shows it to be the cause.
        run.trace.executed = !run.passed();
        if let Some(file) = file.filter(|_| records && run.passed()) {
            run = self.recorded(&file.path, &recorded, time);
        }
        Ok(Ran { run, way, stays })
    }

    /// One test, with no result taken from earlier runs. For a test that reads what to do from a file.
    pub fn run_one(
        &self,
        worker: WorkerIndex,
        test: TestIndex,
        (mode, fork): (Mode, Fork),
        conditions: Conditions,
    ) -> Result<Run> {
        let (mutant, records) =
            (if let Mode::With(mutant) = mode { Some(mutant) } else { None }, mode == Mode::Recording);
        let mut run = self.launch(worker, Launch { records, fork, ..self.of(&[test], mutant, conditions) })?.run;
        run.trace.visits.extend(self.at_import.values().filter(|_| records).cloned());
        Ok(run)
    }

    pub fn runs_at_import(&self, mutant: MutantIndex) -> bool {
        self.at_import.contains_key(&mutant)
    }

    fn mutated(&self, index: MutantIndex) -> MutatedFile<'a> {
        let (mutant, frame) = (self.tracer.mutants[index.0], &self.tracer.probes.places[&index].frame);
        let text = mutant.apply(self.source(mutant)).trim_start_matches(BYTE_ORDER_MARK).to_owned();
        let function = frame.as_ref().map(|it| it.with(mutant, self.source(mutant)));
        MutatedFile { file: &mutant.file, text, function }
    }
}
