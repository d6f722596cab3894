//! Runs tests against a mutant in as few new processes as will do.
//!
//! A run is exact if its process is new and holds only the mutant's version of the code. Others are rough: those in a
//! fork that has run other tests, and those where the function was replaced after it had run at import. Rough runs find
//! the killer and repeat its failure, but a test fails only if it has failed in an exact run.

use std::time::Duration;

use anyhow::Result;

use super::launch::{Fork, Launch};
use super::{ForkedSuite, PythonTest};
use crate::base::model::{MutantIndex, TestIndex, WorkerIndex};
use crate::engine::limits::{Conditions, Needs};
use crate::engine::run::{Run, RunResult};
use crate::engine::suite::ProgramIndex;
use crate::python::testing::launcher::Way;

/// A quicker batch costs less in the fork that waits than its whole file does in a new one.
const LEAST_FOR_WHOLE_FILE: Duration = Duration::from_millis(60);

/// What one worker's runs with its present mutant have left.
#[derive(Default)]
pub struct Streak {
    mutant: Option<MutantIndex>,
    waiting: Waiting,
    /// The test that has failed in an exact run.
    shown: Option<TestIndex>,
    /// A failure that has not yet been counted as a run of that test.
    spare_failure: Option<(TestIndex, Run)>,
    /// Likewise, a test that has passed without the mutant since it failed.
    spare_pass: Option<TestIndex>,
    /// A swap has made a test fail that a fresh import did not.
    swap_misleads: bool,
    /// The file in which the whole suite failed.
    failed_file: Option<ProgramIndex>,
}

/// The fork that waits for another request.
#[derive(Clone, Copy, Default, PartialEq)]
enum Waiting {
    #[default]
    None,
    AfterPass,
    AfterFailure(TestIndex),
}

struct Attempt<'s, 'a> {
    suite: &'s ForkedSuite<'a>,
    streak: &'s mut Streak,
    worker: WorkerIndex,
    mutant: MutantIndex,
    conditions: Conditions,
}

fn has_failed(run: &Run) -> bool {
    matches!(run.result, RunResult::Failed(_))
}

impl ForkedSuite<'_> {
    pub(super) fn attempt(
        &self,
        worker: WorkerIndex,
        tests: &[TestIndex],
        mutant: MutantIndex,
        conditions: Conditions,
    ) -> Result<Run> {
        let (test, streak) = (&self.tests[tests[0].0], &mut *self.streaks[worker.0].lock());
        if [None, test.file].iter().any(|file| self.passed_whole.lock().contains(&(mutant, *file))) {
            return Ok(Run::default());
        }
        if streak.mutant != Some(mutant) {
            *streak = Streak { mutant: Some(mutant), ..Streak::default() };
        }
        let mut attempt = Attempt { suite: self, streak, worker, mutant, conditions };
        match tests {
            [whole] if test.file.is_none() => attempt.whole_suite(*whole),
            [test] => attempt.single(*test),
            _ => attempt.batch(tests),
        }
    }

    pub(super) fn run_unchanged(
        &self,
        worker: WorkerIndex,
        tests: &[TestIndex],
        conditions: Conditions,
    ) -> Result<Run> {
        let spare = self.streaks[worker.0].lock().spare_pass.take();
        if spare.as_slice() == tests && !conditions.needs.alone {
            return Ok(Run::default());
        }
        let launch = || anyhow::Ok(self.launch(worker, self.of(tests, None, conditions))?.run);
        let run = launch()?;
        if !run.passed() && self.try_solo(worker, tests[0], &run)? { launch() } else { Ok(run) }
    }
}

impl<'s> Attempt<'s, '_> {
    fn of(&self, tests: &[TestIndex]) -> Launch<'s> {
        self.suite.of(tests, Some(self.mutant), self.conditions)
    }

    /// A test that is doubted, or has run away before, gets only exact runs.
    fn may_be_rough(&self) -> bool {
        self.conditions.steps.is_some() && !self.conditions.needs.alone
    }

    /// Says too whether it was exact all the same.
    fn rough(&mut self, tests: &[TestIndex]) -> Result<(Run, bool)> {
        let (exact, suite) = (self.of(tests), self.suite);
        // A survivor is imported anew for the whole suite in the end, except among old tests.
        let can_swap = suite.subject.focus.is_none()
            && !self.streak.swap_misleads
            && suite.tracer.probes.places[&self.mutant].frame.is_some();
        let way = if exact.way == Way::Import && can_swap { Way::Swap } else { exact.way };
        let fork = if self.streak.waiting == Waiting::AfterPass && way == Way::Swap { Fork::Same } else { Fork::First };
        let least = exact.way;
        let (run, way) = self.launch(Launch { way, fork, ..exact }, tests[0])?;
        Ok((run, way >= least && (fork == Fork::First || way >= Way::Import)))
    }

    fn exact(&mut self, test: TestIndex) -> Result<Run> {
        Ok(self.launch(Launch { fork: Fork::First, ..self.of(&[test]) }, test)?.0)
    }

    fn launch(&mut self, launch: Launch, first: TestIndex) -> Result<(Run, Way)> {
        let whole = launch.ids.is_none().then_some(launch.file);
        let (least, launch) = match whole {
            Some(_) => (self.of(&[first]).way, Launch { fork: Fork::Single, ..launch }),
            None => (Way::NewProcess, launch),
        };
        let ran = self.suite.launch(self.worker, launch)?;
        if let Some(file) = whole.filter(|_| ran.run.passed() && ran.way >= least) {
            self.suite.passed_whole.lock().insert((self.mutant, file));
        }
        self.streak.waiting = match ran.stays {
            false => Waiting::None,
            true if ran.run.passed() => Waiting::AfterPass,
            true => Waiting::AfterFailure(first),
        };
        Ok((ran.run, ran.way))
    }

    /// The engine runs a test that fails here again by itself.
    fn batch(&mut self, tests: &[TestIndex]) -> Result<Run> {
        let run = match self.as_whole_file(tests)? {
            Some(run) => run,
            None => self.rough(tests)?.0,
        };
        self.streak.spare_failure = self.failed_among(tests, &run).map(|test| (test, run.clone()));
        Ok(run)
    }

    fn failed_among(&self, tests: &[TestIndex], run: &Run) -> Option<TestIndex> {
        let name = run.failed_tests.first().filter(|_| has_failed(run))?;
        tests.iter().copied().find(|test| self.suite.tests[test.0].id.as_ref() == Some(&name.name))
    }

    /// A survivor meets its files as wholes in the end, so a batch that is most of one is not run beforehand.
    fn as_whole_file(&mut self, tests: &[TestIndex]) -> Result<Option<Run>> {
        let (suite, launch) = (self.suite, self.of(tests));
        let Some(whole) = suite.control_of(&PythonTest { file: launch.file, ..PythonTest::default() }) else {
            return Ok(None);
        };
        let usual = self.conditions.usual.unwrap_or_default().time;
        if usual < LEAST_FOR_WHOLE_FILE.max(whole.cost.time / 2) || launch.way != Way::Swap || whole.trace.went_unseen {
            return Ok(None);
        }
        let (run, _) = self.launch(Launch { ids: None, extra_time: whole.cost.time, ..launch }, tests[0])?;
        Ok((run.passed() || self.failed_among(tests, &run).is_some()).then_some(run))
    }

    fn single(&mut self, test: TestIndex) -> Result<Run> {
        let is_whole = self.suite.tests[test.0].id.is_none();
        let has_spare = self.streak.spare_failure.as_ref().is_some_and(|(own, _)| *own == test);
        let mut run = None;
        if self.may_be_rough() && !is_whole {
            if self.streak.shown == Some(test) {
                if let Some(failure) = self.repeat(test)?.filter(has_failed) {
                    return Ok(failure);
                }
            } else if !has_spare {
                match self.rough(&[test])? {
                    (rough, false) if has_failed(&rough) => self.streak.spare_failure = Some((test, rough)),
                    (rough, _) => run = Some(rough),
                }
            }
        }
        let mut run = run.map_or_else(|| self.exact(test), Ok)?;
        let is_first_failure = !run.passed() && self.suite.tests[test.0].solo.get().is_none();
        if !run.passed() && self.suite.try_solo(self.worker, test, &run)? {
            self.streak.spare_failure = None;
            run = self.exact(test)?;
        } else if is_first_failure && self.suite.tests[test.0].solo.get().is_some() {
            self.streak.spare_pass = Some(test);
        }
        self.streak.shown = has_failed(&run).then_some(test);
        if run.passed() {
            self.streak.swap_misleads |= self.streak.spare_failure.take().is_some();
        }
        Ok(run)
    }

    /// Another run of a test that has failed. `None` if only an exact one can be had.
    fn repeat(&mut self, test: TestIndex) -> Result<Option<Run>> {
        // In the same fork it has to run twice, which for a quick test is still less than a new one costs.
        let usual = self.conditions.usual.map_or(Duration::MAX, |usual| usual.time.saturating_mul(2));
        let is_quick = self.suite.tests[test.0].solo.get().is_some_and(|solo| usual < solo.time);
        let way = self.of(&[test]).way;
        if self.streak.waiting == Waiting::AfterFailure(test) && is_quick && way == Way::Swap {
            let (run, _) = self.launch(Launch { fork: Fork::Repeating, ..self.of(&[test]) }, test)?;
            self.streak.spare_pass = self.failed_among(&[test], &run);
            if self.streak.spare_pass.is_some() {
                return Ok(Some(run));
            }
        }
        if let Some((_, failure)) = self.streak.spare_failure.take().filter(|(own, _)| *own == test) {
            return Ok(Some(failure));
        }
        (way == Way::Import).then(|| Ok(self.rough(&[test])?.0)).transpose()
    }

    /// One file is far quicker to collect and run than all, so the likeliest goes first.
    fn whole_suite(&mut self, whole: TestIndex) -> Result<Run> {
        let (suite, launch) = (self.suite, self.of(&[whole]));
        let file = self.streak.failed_file.or_else(|| self.likeliest_file());
        if file.is_some() && suite.files.len() > 1 && self.conditions.steps.is_some() {
            // What the whole suite needs, a file that passed its control run does not.
            let is_plain = suite.control_of(&PythonTest { file, ..PythonTest::default() }).is_some();
            let needs = if is_plain { Needs::default() } else { self.conditions.needs };
            let conditions = Conditions { needs, ..self.conditions }.alone_if(self.conditions.needs.alone);
            let run = suite.launch(self.worker, Launch { file, way: Way::Import, conditions, ..launch.clone() })?.run;
            if has_failed(&run) {
                return Ok(run);
            }
        }
        let (run, _) = self.launch(launch, whole)?;
        let failed = run.failed_tests.first().map(|test| test.name.as_str());
        let holds = |file: &super::TestFile| file.ids.iter().any(|id| Some(id.as_str()) == failed);
        self.streak.failed_file = suite.files.iter().position(holds).map(ProgramIndex);
        Ok(run)
    }

    /// The one that enters the most functions of the mutant's file.
    fn likeliest_file(&self) -> Option<ProgramIndex> {
        let suite = self.suite;
        let near = suite.tracer.probes.functions_in.get(suite.tracer.mutants[self.mutant.0].file.as_path())?;
        let rank = |(at, file): (usize, &super::TestFile)| {
            let trace = &file.control.get()?.whole.as_ref()?.trace;
            let entered = near.iter().filter(|it| trace.functions.binary_search(it).is_ok()).count();
            Some((entered, std::cmp::Reverse(file.ids.len()), ProgramIndex(at)))
        };
        suite.files.iter().enumerate().filter_map(rank).max().map(|(.., file)| file)
    }
}
