//! Runs tests against one mutant until one of them provably fails.

use std::time::Duration;

use anyhow::Result;

use super::controlled::{ControlledTest, Tests};
use crate::base::model::{MutantIndex, Outcome, Reason, TestIndex, WorkerIndex};
use crate::engine::journal;
use crate::engine::limits::{Conditions, JobKind, LEAST_STEPS, Needs};
use crate::engine::run::{Cost, Run, RunResult, TestName};
use crate::engine::suite::{Mode, Suite, TestKind};
use crate::engine::task::{Purpose, Task};
use crate::engine::trust::{Confirmation, Reliability};

/// A test that is this far overdue is put off, in case another fails at once.
const LEAST_SOFT_TIMEOUT: Duration = Duration::from_secs(1);
/// A test that ran past its steps gets at least this long without a budget, in case its work is only larger.
const LEAST_TIME_FOR_RUNAWAY: Duration = Duration::from_secs(2);
/// After so many tests that hang or run away, the rest are likely to as well. A runaway is stopped far sooner.
const MOST_HUNG: usize = 3;
const MOST_RUNAWAYS: usize = 8;
/// A test that fails in a batch is run again by itself, which for a slower one would cost more than it saves.
const SLOWEST_IN_BATCH: Duration = Duration::from_millis(150);
/// The most tests to name on one command line.
const LARGEST_BATCH: usize = 128;

pub struct Kill {
    pub test: TestIndex,
    /// That of the test at the time. The kill is judged again if it falls.
    pub reliability: Reliability,
    pub run: Run,
}

#[derive(Clone, Copy, PartialEq)]
enum Overrun {
    Steps,
    /// Of time, while it did far more work than usual.
    Working,
    /// Of time, in a wait that neither another test nor load can have caused.
    Deadlock,
    /// Of time, perhaps because another test held something that it needs, or the machine.
    Waiting,
}

pub struct Trial<'a> {
    suite: &'a dyn Suite,
    tests: &'a Tests,
    task: Task<'a>,
    worker: WorkerIndex,
    mutant: MutantIndex,
    /// Tests that did not end, with how they were stopped. They get their full time if no other test fails.
    put_off: Vec<(TestIndex, Overrun)>,
    pub passed: Vec<TestIndex>,
    /// Those of `passed` that ran the mutant's code.
    pub executed_by: Vec<TestIndex>,
    /// For the journal: what happened besides passes.
    pub events: Vec<String>,
}

impl<'a> Trial<'a> {
    pub fn new(
        suite: &'a dyn Suite,
        tests: &'a Tests,
        task: Task<'a>,
        worker: WorkerIndex,
        mutant: MutantIndex,
    ) -> Trial<'a> {
        let (put_off, passed, executed_by, events) = Default::default();
        Trial { suite, tests, task, worker, mutant, put_off, passed, executed_by, events }
    }

    /// Tries the tests of `queue` in its order.
    pub fn run(&mut self, mut queue: Vec<TestIndex>) -> Result<Option<Kill>> {
        for flaky in queue.extract_if(.., |test| self.tests[test].reliability() == Reliability::Flaky) {
            self.events.push(format!("`{}` was skipped: it is flaky", self.tests[&flaky].test.name.name));
        }
        // Most mutants fall to the first test. For the rest, sharing a process saves most of the cost.
        let mut size = 1;
        while !queue.is_empty() {
            let batch = self.take_batch(&mut queue, size);
            size = LARGEST_BATCH.min(size * 16);
            for suspect in self.suspects_in(batch)? {
                if let Some(kill) = self.try_one(suspect, None)? {
                    return Ok(Some(kill));
                }
                let hung = self.put_off.iter().filter(|(_, overrun)| *overrun != Overrun::Steps).count();
                if (hung >= MOST_HUNG || self.put_off.len() >= MOST_RUNAWAYS)
                    && let Some(kill) = self.try_put_off()?
                {
                    return Ok(Some(kill));
                }
            }
        }
        self.try_put_off()
    }

    /// The events, after a line for the tests that passed.
    pub fn history(&mut self) -> Vec<String> {
        let passed = journal::named(self.passed.iter().map(|test| self.tests[test].test.name.name.as_str()));
        let passed = (!self.passed.is_empty()).then(|| format!("passed with the switch on: {passed}"));
        passed.into_iter().chain(self.events.drain(..)).collect()
    }

    fn try_put_off(&mut self) -> Result<Option<Kill>> {
        for (test, overrun) in std::mem::take(&mut self.put_off) {
            if let Some(kill) = self.try_one(test, Some(overrun))? {
                return Ok(Some(kill));
            }
        }
        Ok(None)
    }

    /// The first test, with others that can share its process, up to `size` in all.
    fn take_batch(&self, queue: &mut Vec<TestIndex>, size: usize) -> Vec<TestIndex> {
        let program = |test: &ControlledTest| match test.test.kind {
            TestKind::InProgram(program) if can_batch(test) => Some(program),
            _ => None,
        };
        match program(&self.tests[&queue[0]]) {
            None => vec![queue.remove(0)],
            first => queue.extract_if(.., |test| program(&self.tests[test]) == first).take(size).collect(),
        }
    }

    /// The tests of a batch that have to run by themselves. Only such a run is compared with a control run.
    fn suspects_in(&mut self, mut batch: Vec<TestIndex>) -> Result<Vec<TestIndex>> {
        if batch.len() == 1 {
            return Ok(batch);
        }
        let tests = || batch.iter().map(|test| &self.tests[test]);
        let steps = tests().map(|test| test.step_budget() - LEAST_STEPS).fold(LEAST_STEPS, u64::saturating_add);
        let usual = Cost { time: tests().map(|test| test.cost.time).sum(), ..Cost::default() };
        let (terse, may_fork) = (tests().all(ControlledTest::may_be_terse), tests().all(ControlledTest::may_fork));
        let conditions =
            Conditions { steps: Some(steps), terse, may_fork, ..Conditions::following(usual, Needs::default()) };
        let conditions = self.cut_short(conditions, LEAST_SOFT_TIMEOUT);
        let run = self.suite.run(self.worker, &batch, Mode::With(self.mutant), conditions)?;
        if run.passed() {
            self.passed.append(&mut batch);
        } else if let Some(at) = tests().position(|test| run.failed_tests.contains(&test.test.name)) {
            batch[..=at].rotate_right(1);
        }
        Ok(batch)
    }

    /// With eight times the usual time or `least`, if that is less than the limit.
    fn cut_short(&self, conditions: Conditions, least: Duration) -> Conditions {
        let short = least.max(conditions.usual.unwrap_or_default().time * 8);
        let time = conditions.time_limit(JobKind::Test, self.task.options.timeout).map(|limit| limit.min(short));
        Conditions { time, ..conditions }
    }

    /// `put_off` says how the test was stopped before, if this is its second run.
    fn try_one(&mut self, index: TestIndex, put_off: Option<Overrun>) -> Result<Option<Kill>> {
        let test = &self.tests[&index];
        let (steps, terse, may_fork) = (Some(test.step_budget()), test.may_be_terse(), test.may_fork());
        let full = Conditions { steps, terse, may_fork, ..Conditions::following(test.cost, test.needs) };
        let conditions = match put_off {
            None => self.cut_short(full, LEAST_SOFT_TIMEOUT),
            Some(Overrun::Steps) => self.cut_short(Conditions { steps: None, ..full }, LEAST_TIME_FOR_RUNAWAY),
            Some(Overrun::Working | Overrun::Deadlock) => full,
            Some(Overrun::Waiting) => full.alone_if(true),
        };
        let conditions = conditions.alone_if(test.runs_alone());
        let reliability = test.reliability();
        let mut run = self.suite.run(self.worker, &[index], Mode::With(self.mutant), conditions)?;
        if run.passed() {
            self.passed.push(index);
            self.executed_by.extend(run.trace.executed.then_some(index));
            return Ok(None);
        }
        self.events.push(format!("`{}` {}", test.test.name.name, run.result.describe()));
        if let Some(precedent) = self.precedent(test, &run) {
            self.events.push(format!("that counts: {precedent}"));
            return Ok(Some(Kill { test: index, reliability, run }));
        }
        let is_self_contained = !test.hints.depends_on_timing() && !test.hints.shared;
        match (run.result, put_off) {
            (RunResult::OutOfSteps, _) if run.trace.stood_still && is_self_contained && !test.hints.clock => {
                self.events.push("it came back to the very same state, so it would never end".to_owned());
            }
            (RunResult::TimedOut | RunResult::OutOfSteps, None) => {
                let overrun = match run.result {
                    RunResult::OutOfSteps => Overrun::Steps,
                    _ if run.is_deadlocked => Overrun::Deadlock,
                    _ if run.trace.steps / 4 > test.steps && is_self_contained => Overrun::Working,
                    _ => Overrun::Waiting,
                };
                self.put_off.push((index, overrun));
                return Ok(None);
            }
            (RunResult::OutOfSteps, Some(_)) => return self.try_one(index, Some(Overrun::Steps)),
            (RunResult::TimedOut, Some(Overrun::Deadlock)) if !run.is_deadlocked => {
                return self.try_one(index, Some(Overrun::Waiting));
            }
            (RunResult::TimedOut | RunResult::Failed(Reason::Runaway), Some(Overrun::Steps)) => {
                run.result = RunResult::OutOfSteps
            }
            _ => {}
        }

        // A test that failed past its step budget has to be repeated without one.
        let steps = if run.result == RunResult::OutOfSteps { full.steps } else { conditions.steps };
        if self.confirm(test, &run, Conditions { time: None, steps, ..conditions })? {
            test.trust().confirmed_kills += 1;
            self.task.cache.keep_failure(self.suite, self.task.mutant(self.mutant), &test.test, &run)?;
            return Ok(Some(Kill { test: index, reliability, run }));
        }
        test.distrust(self.suite, self.worker, test.runs_alone() || self.task.options.workers == 1)?;
        // A real failure may have been among the false ones, and the stricter proof can now tell.
        let is_stricter = test.reliability() > reliability && test.reliability() != Reliability::Flaky;
        if is_stricter { self.try_one(index, put_off) } else { Ok(None) }
    }

    /// Why this failure needs no confirmation, if there is such a reason.
    fn precedent(&self, test: &ControlledTest, failure: &Run) -> Option<&'static str> {
        if !failure.trace.executed || test.reliability() != Reliability::Sound {
            return None;
        }
        let is_overdue = !matches!(failure.result, RunResult::Failed(_));
        if is_overdue && matches!(self.task.purpose, Purpose::OldTests { waits: false, .. }) {
            return Some("it is proved only if today's tests miss the mutant");
        }
        let today = failure.kill_by(Some(failure.failed_tests.first().unwrap_or(&test.test.name)));
        let is_alike = |old: &Outcome| {
            let killers = TestName::killer(old).zip(TestName::killer(&today));
            (old.status, old.reason) == (today.status, today.reason)
                && killers.is_some_and(|(old, new)| old.is_like(&new))
        };
        if self.task.old_kill(self.mutant).is_some_and(is_alike) {
            return Some("the old form of this test ended in the same way");
        }
        // A test's first failure in each run is looked into, in case an edit has made it flaky.
        let is_trusted = !test.hints.random && (test.trust().confirmed_kills > 0 || is_overdue);
        let mutant = self.task.mutant(self.mutant);
        (is_trusted && self.task.cache.has_failure(self.suite, mutant, &test.test, failure))
            .then_some("an earlier run confirmed the same failure in the same code")
    }

    fn confirm(&mut self, test: &ControlledTest, failure: &Run, conditions: Conditions) -> Result<bool> {
        if !failure.trace.executed {
            self.events.push("that does not count: the mutant's code had not run".to_owned());
            return Ok(false);
        }
        let proof = test.trust().proof_for(failure, test.hints, test.cost.time);
        let confirmation = proof.confirm(|with_mutant| {
            let mode = if with_mutant { Mode::With(self.mutant) } else { Mode::Unchanged };
            self.suite.run(self.worker, &[test.test.index], mode, conditions.alone_if(proof.alone))
        })?;
        self.events.push(confirmation.describe(proof));
        Ok(matches!(confirmation, Confirmation::Confirmed))
    }
}

fn can_batch(test: &ControlledTest) -> bool {
    let is_plain = test.needs == Needs::default() && test.reliability() == Reliability::Sound;
    is_plain && test.cost.time < SLOWEST_IN_BATCH && !test.hints.shared
}
