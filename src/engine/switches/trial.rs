//! Runs tests against one mutant until one of them provably fails.

use std::collections::VecDeque;
use std::time::Duration;

use anyhow::Result;

use super::controlled::{ControlledTest, Tests};
use super::turns::Turn;
use crate::base::model::{MutantIndex, Outcome, Reason, TestIndex, WorkerIndex};
use crate::engine::journal;
use crate::engine::limits::{Conditions, JobKind, LEAST_STEPS, Needs};
use crate::engine::run::{Cost, Run, RunResult, TestName};
use crate::engine::suite::{Mode, Suite, TestKind};
use crate::engine::task::{Purpose, Task};
use crate::engine::trust::{Confirmation, Proof, Reliability};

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

enum Step {
    /// With how the test was stopped before, if this is its second run.
    Run(TestIndex, Option<Overrun>),
    /// A failure, with the overrun that its run followed and the conditions under which to repeat it.
    Confirm(Box<Kill>, Option<Overrun>, Conditions),
}

pub enum TrialState {
    Killed(Box<Kill>),
    Missed,
    /// Its next run has to wait for another turn.
    Waiting,
}

pub struct Trial<'a> {
    suite: &'a dyn Suite,
    tests: &'a Tests,
    task: Task<'a>,
    pub mutant: MutantIndex,
    /// The one that it last ran on.
    worker: WorkerIndex,
    /// What is to be done before more tests are taken from `queue`.
    steps: VecDeque<Step>,
    queue: Vec<TestIndex>,
    batch_size: usize,
    /// Tests that did not end, how they were stopped, and whether that took long. They get their full time if no other
    /// test fails.
    put_off: Vec<(TestIndex, Overrun, bool)>,
    pub passed: Vec<TestIndex>,
    /// Those of `passed` that ran the mutant's code.
    pub executed_by: Vec<TestIndex>,
    /// For the journal: what happened besides passes.
    pub events: Vec<String>,
}

impl<'a> Trial<'a> {
    /// It tries the tests of `queue` in its order.
    pub fn new(
        suite: &'a dyn Suite,
        tests: &'a Tests,
        task: Task<'a>,
        mutant: MutantIndex,
        mut queue: Vec<TestIndex>,
    ) -> Trial<'a> {
        let flaky = queue.extract_if(.., |test| tests[test].reliability() == Reliability::Flaky);
        let events = flaky.map(|test| format!("`{}` was skipped: it is flaky", tests[&test].test.name.name)).collect();
        let (worker, (steps, put_off, passed, executed_by)) = (WorkerIndex(0), Default::default());
        // Most mutants fall to the first test. For the rest, sharing a process saves most of the cost.
        Trial { suite, tests, task, mutant, worker, steps, queue, batch_size: 1, put_off, passed, executed_by, events }
    }

    /// Goes on for as long as `turn` allows.
    pub fn advance(&mut self, worker: WorkerIndex, turn: Turn) -> Result<TrialState> {
        self.worker = worker;
        loop {
            if self.steps.is_empty() && self.queue.is_empty() {
                self.take_up_put_off();
            }
            let is_alone = match (self.steps.front(), self.queue.first()) {
                (Some(Step::Run(_, Some(Overrun::Waiting))), _) => true,
                (Some(Step::Run(test, _)), _) | (None, Some(test)) => self.tests[test].runs_alone(),
                (Some(Step::Confirm(kill, _, conditions)), _) => {
                    conditions.needs.alone || self.proof_for(kill).needs_run_alone()
                }
                (None, None) => return Ok(TrialState::Missed),
            };
            if !turn.allows(is_alone) {
                return Ok(TrialState::Waiting);
            }
            let kill = match self.steps.pop_front() {
                Some(Step::Run(test, overrun)) => self.try_one(test, overrun)?,
                Some(Step::Confirm(kill, overrun, conditions)) => self.settle(kill, overrun, conditions)?,
                None => {
                    let batch = self.take_batch();
                    self.steps = self.suspects_in(batch)?.into_iter().map(|it| Step::Run(it, None)).collect();
                    None
                }
            };
            if let Some(kill) = kill {
                return Ok(TrialState::Killed(kill));
            }
        }
    }

    /// The events, after a line for the tests that passed.
    pub fn history(&mut self) -> Vec<String> {
        let passed = journal::named(self.passed.iter().map(|test| self.tests[test].test.name.name.as_str()));
        let passed = (!self.passed.is_empty()).then(|| format!("passed with the switch on: {passed}"));
        passed.into_iter().chain(self.events.drain(..)).collect()
    }

    fn take_up_put_off(&mut self) {
        for (test, overrun, _) in self.put_off.drain(..).rev() {
            self.steps.push_front(Step::Run(test, Some(overrun)));
        }
    }

    fn put_off(&mut self, test: TestIndex, overrun: Overrun, run: &Run) {
        // One that was let out of its circles has run on for long.
        self.put_off.push((test, overrun, overrun != Overrun::Steps || run.trace.was_let_go));
        let hung = self.put_off.iter().filter(|(.., took_long)| *took_long).count();
        if hung >= MOST_HUNG || self.put_off.len() >= MOST_RUNAWAYS {
            self.take_up_put_off();
        }
    }

    /// The first test of the queue, with others that can share its process.
    fn take_batch(&mut self) -> Vec<TestIndex> {
        let (queue, size) = (&mut self.queue, self.batch_size);
        self.batch_size = LARGEST_BATCH.min(size * 16);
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

    fn for_runaway(&self, full: Conditions) -> Conditions {
        self.cut_short(Conditions { steps: None, ..full }, LEAST_TIME_FOR_RUNAWAY)
    }

    /// `put_off` says how the test was stopped before, if this is its second run.
    fn try_one(&mut self, index: TestIndex, put_off: Option<Overrun>) -> Result<Option<Box<Kill>>> {
        let test = &self.tests[&index];
        let (steps, terse, may_fork) = (Some(test.step_budget()), test.may_be_terse(), test.may_fork());
        let full = Conditions { steps, terse, may_fork, ..Conditions::following(test.cost, test.needs) };
        let conditions = match put_off {
            None => self.cut_short(full, LEAST_SOFT_TIMEOUT),
            Some(Overrun::Steps) => self.for_runaway(full),
            Some(Overrun::Working | Overrun::Deadlock) => full,
            Some(Overrun::Waiting) => full.alone_if(true),
        };
        let conditions = conditions.alone_if(test.runs_alone());
        let reliability = test.reliability();
        let mut run = self.run(test, conditions)?;
        if run.passed() {
            self.passed.push(index);
            self.executed_by.extend(run.trace.executed.then_some(index));
            return Ok(None);
        }
        self.events.push(format!("`{}` {}", test.test.name.name, run.result.describe()));
        if let Some(precedent) = self.precedent(test, &run) {
            self.events.push(format!("that counts: {precedent}"));
            return Ok(Some(Box::new(Kill { test: index, reliability, run })));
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
                self.put_off(index, overrun, &run);
                return Ok(None);
            }
            // Without a budget it would get less time than it has just used.
            (RunResult::OutOfSteps, Some(_)) if self.for_runaway(full).time < Some(run.cost.time) => {}
            (RunResult::OutOfSteps, Some(_)) => return self.go_on_with(Step::Run(index, Some(Overrun::Steps))),
            (RunResult::TimedOut, Some(Overrun::Deadlock)) if !run.is_deadlocked => {
                return self.go_on_with(Step::Run(index, Some(Overrun::Waiting)));
            }
            (RunResult::TimedOut | RunResult::Failed(Reason::Runaway), Some(Overrun::Steps)) => {
                run.result = RunResult::OutOfSteps
            }
            _ => {}
        }

        // A test that failed past its step budget has to be repeated without one.
        let steps = if run.result == RunResult::OutOfSteps { full.steps } else { conditions.steps };
        let kill = Box::new(Kill { test: index, reliability, run });
        self.go_on_with(Step::Confirm(kill, put_off, Conditions { time: None, steps, ..conditions }))
    }

    /// A pass without stack traces is repeated with them, unless a survivor will meet the test in its whole program.
    fn run(&self, test: &ControlledTest, conditions: Conditions) -> Result<Run> {
        let run = self.suite.run(self.worker, &[test.test.index], Mode::With(self.mutant), conditions)?;
        let is_met_again = test.is_cheap() && matches!(test.test.kind, TestKind::InProgram(_));
        if run.passed() && run.was_terse && !is_met_again {
            return self.run(test, Conditions { terse: false, ..conditions });
        }
        Ok(run)
    }

    fn go_on_with(&mut self, step: Step) -> Result<Option<Box<Kill>>> {
        self.steps.push_front(step);
        Ok(None)
    }

    /// Gives the kill back if its failure is confirmed.
    fn settle(
        &mut self,
        kill: Box<Kill>,
        put_off: Option<Overrun>,
        conditions: Conditions,
    ) -> Result<Option<Box<Kill>>> {
        let test = &self.tests[&kill.test];
        // The test may have given itself away against another mutant since it failed here.
        if test.reliability() == kill.reliability {
            if self.confirm(&kill, conditions)? {
                test.trust.lock().confirmed_kills += 1;
                self.task.cache.keep_failure(self.suite, self.task.mutant(self.mutant), &test.test, &kill.run)?;
                return Ok(Some(kill));
            }
            test.distrust(self.suite, self.worker, test.runs_alone() || self.task.options.workers == 1)?;
        }
        // A real failure may have been among the false ones, and the stricter proof can now tell.
        let is_stricter = test.reliability() > kill.reliability && test.reliability() != Reliability::Flaky;
        if is_stricter { self.go_on_with(Step::Run(kill.test, put_off)) } else { Ok(None) }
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
        let is_trusted = !test.hints.random && (test.trust.lock().confirmed_kills > 0 || is_overdue);
        let mutant = self.task.mutant(self.mutant);
        (is_trusted && self.task.cache.has_failure(self.suite, mutant, &test.test, failure))
            .then_some("an earlier run confirmed the same failure in the same code")
    }

    fn proof_for(&self, kill: &Kill) -> Proof {
        let test = &self.tests[&kill.test];
        test.trust.lock().proof_for(&kill.run, test.hints, test.cost.time)
    }

    fn confirm(&mut self, kill: &Kill, conditions: Conditions) -> Result<bool> {
        if !kill.run.trace.executed {
            self.events.push("that does not count: the mutant's code had not run".to_owned());
            return Ok(false);
        }
        let (test, proof) = (&self.tests[&kill.test], self.proof_for(kill));
        let conditions = conditions.alone_if(proof.alone);
        // The failure has been seen once as the user would see it, so a repeat need not print its stack trace again.
        let terse = conditions.terse || test.reliability() == Reliability::Sound && !test.hints.threads;
        let confirmation = proof.confirm(|with_mutant| match with_mutant {
            true => self.run(test, Conditions { terse, ..conditions }),
            false => self.suite.run(self.worker, &[kill.test], Mode::Unchanged, conditions),
        })?;
        self.events.push(confirmation.describe(proof));
        Ok(matches!(confirmation, Confirmation::Confirmed))
    }
}

fn can_batch(test: &ControlledTest) -> bool {
    let is_plain = test.needs == Needs::default() && test.reliability() == Reliability::Sound;
    is_plain && test.cost.time < SLOWEST_IN_BATCH && !test.hints.shared
}
