//! The control run: each test in a process of its own, with no mutant on.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::{Result, bail};
use parking_lot::Mutex;

use super::controlled::{ControlledTest, Coverage};
use crate::base::model::{FunctionId, WorkerIndex};
use crate::engine::failure::NoVerdict;
use crate::engine::limits::{Conditions, Needs};
use crate::engine::needs;
use crate::engine::pool::Pool;
use crate::engine::run::RunResult;
use crate::engine::suite::{Mode, Suite, Test, TestKind};

/// After this many tests that fail under any conditions, the rest get no second chance.
const MOST_SEARCHED_FAILURES: usize = 20;

pub enum Control {
    Passed(Box<ControlledTest>),
    /// It passed, and is not one of the tests that this run is about.
    OutOfFocus,
    Ignored,
    Failed,
}

pub struct ControlRun<'a> {
    pub suite: &'a dyn Suite,
    pub pool: &'a Pool,
    /// Whether a test that does not end is an error.
    pub must_end: bool,
    /// One for each mutant. The switches that passing tests met are added to it.
    pub coverage: Mutex<&'a mut [Coverage]>,
    pub failures: AtomicUsize,
}

impl ControlRun<'_> {
    /// Runs each test, starting from what it is known to need.
    pub fn of(&self, tests: &[(Test, Needs)]) -> Result<Vec<Control>> {
        self.pool.map(tests, |worker, (test, needs)| self.of_one(worker, test, *needs))
    }

    fn of_one(&self, worker: WorkerIndex, test: &Test, known: Needs) -> Result<Control> {
        let record = |conditions: Conditions| self.suite.run(worker, &[test.index], Mode::Recording, conditions);
        let may_fork = test.kind != TestKind::WholeProgram;
        let (mut needs, mut run) = (known, record(Conditions { may_fork, ..Conditions::control(known) })?);
        let failed_at_first = !run.passed();
        match run.result {
            RunResult::Passed => {}
            RunResult::Ignored => return Ok(Control::Ignored),
            RunResult::TimedOut if self.must_end && test.kind != TestKind::WholeProgram => {
                let (name, seconds) = (&test.name.name, run.cost.time.as_secs());
                bail!(NoVerdict::RedSuite(format!(
                    "`{name}` was still running after {seconds} s; if it needs longer, raise --timeout"
                )));
            }
            RunResult::TimedOut => return Ok(Control::Failed),
            _ if self.failures.load(Ordering::Relaxed) >= MOST_SEARCHED_FAILURES => return Ok(Control::Failed),
            _ => {
                let mut time = None;
                let attempt = |needs: Needs| {
                    let run = record(Conditions { time, ..Conditions::control(needs) })?;
                    // A test that is refused something may wait for it.
                    time = time.or(run.passed().then(|| run.cost.time * 5 + Duration::from_secs(2)));
                    Ok(run.passed().then_some(run))
                };
                let Some(found) = needs::find(attempt)? else {
                    self.failures.fetch_add(1, Ordering::Relaxed);
                    return Ok(Control::Failed);
                };
                (needs, run) = found;
            }
        }
        if !self.suite.is_in_focus(test.index, &run.trace.functions) {
            return Ok(Control::OutOfFocus);
        }

        let mut coverage = self.coverage.lock();
        for visit in &run.trace.visits {
            coverage.get_mut(visit.mutant.0).into_iter().for_each(|own| own.add(test.index, visit));
        }
        drop(coverage);
        let hints = self.suite.hints(&run.trace.functions);
        let controlled = ControlledTest::new(test.clone(), needs, run, hints);
        if failed_at_first && needs == (Needs { alone: true, ..known }) {
            // It failed and then passed with nothing changed. With one worker, there was nothing to clash with.
            match self.pool.size() {
                1 => controlled.trust.lock().lower(true, false),
                _ => controlled.distrust(self.suite, worker, false)?,
            }
        }
        Ok(Control::Passed(Box::new(controlled)))
    }
}

/// Runs a test again with no mutant. If it takes another path, returns the functions that it entered on those.
///
/// Such a run is also a fresh run against every mutant in a function that it did not enter.
pub fn record_again(suite: &dyn Suite, worker: WorkerIndex, test: &ControlledTest) -> Result<Option<Vec<FunctionId>>> {
    let mut entered: Option<Vec<FunctionId>> = None;
    for round in 0..3 {
        let run = suite.run(worker, &[test.test.index], Mode::Recording, Conditions::control(test.needs))?;
        if !run.passed() {
            test.distrust(suite, worker, test.runs_alone())?;
        }
        if run.trace.path_digest() != test.path_digest {
            entered.get_or_insert_default().extend(run.trace.functions);
        }
        if entered.is_none() || (round > 0 && !test.is_cheap()) {
            break;
        }
    }
    Ok(entered)
}
