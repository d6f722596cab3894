//! Runs with no mutant: a file's control run, and a test's first run by itself.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::Result;
use camino::Utf8Path;

use super::launch::Launch;
use super::{ForkedSuite, PythonTest};
use crate::base::model::{TestIndex, WorkerIndex};
use crate::engine::limits::Conditions;
use crate::engine::run::{Cost, Run, RunResult};
use crate::engine::suite::ProgramIndex;
use crate::python::testing::launcher::{Launched, Way};
use crate::python::testing::protocol::{Ending, Recorded, Request};

pub struct FileControl {
    /// Set if all its tests passed together.
    pub whole: Option<Run>,
    /// Those that passed, by id.
    tests: HashMap<String, Run>,
    /// The time of its slowest test.
    pub slowest: Duration,
}

#[derive(Clone, Copy, Default)]
pub struct Solo {
    /// It passes only with the rest of its file.
    pub needs_file: bool,
    /// With all that another test had set up for it.
    pub time: Duration,
}

impl ForkedSuite<'_> {
    /// What the run of its file showed, if that has been made and the test passed in it.
    pub(super) fn control_of(&self, test: &PythonTest) -> Option<&Run> {
        let control = self.files[test.file?.0].control.get()?;
        test.id.as_ref().map_or(control.whole.as_ref(), |id| control.tests.get(id))
    }

    pub(super) fn record(&self, worker: WorkerIndex, index: TestIndex, conditions: Conditions) -> Result<Run> {
        let test = &self.tests[index.0];
        let Some(file) = test.file else { return self.record_whole_suite(worker, index, conditions) };
        self.record_file(worker, file)?;
        let run = match self.control_of(test) {
            Some(control) => control.clone(),
            None => self.launch(worker, Launch { records: true, ..self.of(&[index], None, conditions) })?.run,
        };
        if run.trace.went_unseen {
            test.goes_unseen.get_or_init(|| ());
        }
        Ok(run)
    }

    /// If each file has passed, the whole is not run without a mutant until it fails with one.
    fn record_whole_suite(&self, worker: WorkerIndex, index: TestIndex, conditions: Conditions) -> Result<Run> {
        let times = self.files.iter().map(|file| Some(file.control.get()?.whole.as_ref()?.cost.time));
        let mut run = match times.sum::<Option<Duration>>() {
            Some(time) => {
                Run { cost: Cost { time: time + self.launcher.start_time, ..Cost::default() }, ..Run::default() }
            }
            None => self.launch(worker, self.of(&[index], None, conditions))?.run,
        };
        run.trace.visits = self.at_import.values().cloned().collect();
        Ok(run)
    }

    fn record_file(&self, worker: WorkerIndex, program: ProgramIndex) -> Result<()> {
        let file = &self.files[program.0];
        let _turn = file.recording.lock();
        if file.control.get().is_some() {
            return Ok(());
        }
        let (tests, files) = (Some(file.ids.iter().map(String::as_str).collect()), vec![file.path.as_path()]);
        let request = Request { records: true, goes_on: true, tests, files, ..Request::default() };
        let Launched { answer, time, .. } = self.launcher.run(worker, &request, Way::Swap, Conditions::default())?;
        let is_green = answer.ending == Ending::Passed && answer.recorded.iter().all(|it| it.ending != Ending::Failed);
        let own = |test: &Recorded| {
            let time = Duration::try_from_secs_f64(test.seconds).unwrap_or(time).min(time);
            (test.id.clone(), self.recorded(&file.path, std::slice::from_ref(test), time))
        };
        let tests: HashMap<String, Run> =
            answer.recorded.iter().filter(|test| test.ending != Ending::Failed).map(own).collect();
        file.control.get_or_init(|| FileControl {
            whole: is_green.then(|| self.recorded(&file.path, &answer.recorded, time)),
            slowest: tests.values().map(|run| run.cost.time).max().unwrap_or(time),
            tests,
        });
        Ok(())
    }

    pub(super) fn recorded(&self, file: &Utf8Path, tests: &[Recorded], time: Duration) -> Run {
        let trace = self.tracer.trace(file, tests);
        // A test that is expected to fail counts as skipped too, and can notice a mutant by passing.
        let is_idle = trace.visits.is_empty() && tests.iter().all(|test| test.ending == Ending::Skipped);
        let result = if is_idle { RunResult::Ignored } else { RunResult::Passed };
        Run { result, cost: Cost { time, ..Cost::default() }, trace, ..Run::default() }
    }

    /// For a test that has just failed by itself. True if what this finds makes that run void.
    pub(super) fn try_solo(&self, worker: WorkerIndex, index: TestIndex, failure: &Run) -> Result<bool> {
        let test = &self.tests[index.0];
        if test.solo.get().is_none() && test.id.is_some() && self.control_of(test).is_some() {
            let run = self.launch(worker, self.of(&[index], None, Conditions::default()))?.run;
            let of_file = self.control_of(&PythonTest { file: test.file, ..PythonTest::default() });
            let time = if run.passed() { run.cost.time } else { of_file.map(|it| it.cost.time).unwrap_or_default() };
            let solo = test.solo.get_or_init(|| Solo { needs_file: !run.passed(), time });
            return Ok(solo.needs_file || !matches!(failure.result, RunResult::Failed(_)));
        }
        Ok(false)
    }
}
