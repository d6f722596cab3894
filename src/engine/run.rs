//! How one run of tests ended.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::trace::Trace;
use crate::base::model::{Outcome, Reason, Status, TestNote, TestNoteKind};
use crate::base::text::last_lines;
use crate::system::process::{Ending, Finished};

#[derive(Clone, Debug, Default)]
pub struct Run {
    pub result: RunResult,
    pub cost: Cost,
    pub output: String,
    /// It has timed out, and was seen to wait for nothing outside itself.
    pub is_deadlocked: bool,
    /// It was kept from printing the stack traces that the user has asked for.
    pub was_terse: bool,
    /// The tests that the output names as failed, where the run held more than one.
    pub failed_tests: Vec<TestName>,
    /// Empty without switches.
    pub trace: Trace,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RunResult {
    #[default]
    Passed,
    /// The test is marked as not to be run.
    Ignored,
    Failed(Reason),
    OutOfSteps,
    TimedOut,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cost {
    pub build: Duration,
    pub time: Duration,
    /// The most bytes that one process was seen to hold.
    pub memory: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TestName {
    /// Empty where a command's output does not tell.
    pub package: String,
    pub name: String,
}

impl Run {
    /// What the process alone says. A caller that can read the output fills in the rest.
    pub fn of(finished: Finished) -> Run {
        let result = match finished.ending {
            Ending::Exited(0) => RunResult::Passed,
            Ending::TimedOut | Ending::Deadlocked => RunResult::TimedOut,
            Ending::FileTooLarge | Ending::OutOfMemory => RunResult::Failed(Reason::Runaway),
            Ending::Signalled(_) => RunResult::Failed(Reason::Crashed),
            Ending::Exited(_) | Ending::Stopped => RunResult::Failed(Reason::TestFailed),
        };
        let cost = Cost { build: Duration::ZERO, time: finished.duration, memory: finished.peak_memory };
        let is_deadlocked = finished.ending == Ending::Deadlocked;
        Run { result, cost, is_deadlocked, output: finished.output, ..Run::default() }
    }

    /// A test that fails even after it was let out of its circles has been harmed, not only slowed.
    pub fn count_steps(&mut self, ran_out: bool) {
        self.result = match self.result {
            RunResult::Failed(_) if self.trace.was_let_go && !ran_out => RunResult::Failed(Reason::Runaway),
            _ if self.trace.was_let_go || ran_out => RunResult::OutOfSteps,
            result => result,
        };
    }

    pub fn passed(&self) -> bool {
        matches!(self.result, RunResult::Passed | RunResult::Ignored)
    }

    /// The last `count` lines of the output.
    pub fn tail(&self, count: usize) -> String {
        last_lines(&self.output, count)
    }

    /// The verdict that this failure earns once it is confirmed.
    pub fn kill_by(&self, test: Option<&TestName>) -> Outcome {
        let outcome = match self.result {
            RunResult::Failed(reason) => Outcome::new(Status::Killed, Some(reason)),
            RunResult::OutOfSteps => Outcome::new(Status::Killed, Some(Reason::Runaway)),
            _ => Outcome::new(Status::TimedOut, None),
        };
        Outcome {
            killed_by: test.iter().map(|test| test.name.clone()).collect(),
            killed_in: test.map(|test| test.package.clone()).filter(|package| !package.is_empty()),
            ..outcome
        }
    }
}

impl RunResult {
    /// In words, to follow a test's name.
    pub fn describe(self) -> &'static str {
        match self {
            RunResult::Passed => "passed",
            RunResult::Ignored => "is ignored",
            RunResult::Failed(Reason::Crashed) => "crashed",
            RunResult::Failed(Reason::Runaway) => "ran away: in circles, or past its limit on memory or file size",
            RunResult::Failed(_) => "failed",
            RunResult::OutOfSteps => "ran past its budget of steps",
            RunResult::TimedOut => "did not end in time",
        }
    }
}

impl TestName {
    /// Whether both may be forms of one test. A name may end in a line number in brackets, which moves with any edit above it.
    pub fn is_like(&self, other: &TestName) -> bool {
        self.package == other.package && self.name.split(" (").next() == other.name.split(" (").next()
    }

    /// The test that a verdict credits.
    pub fn killer(outcome: &Outcome) -> Option<TestName> {
        let package = outcome.killed_in.clone().unwrap_or_default();
        Some(TestName { package, name: outcome.killed_by.first()?.clone() })
    }

    pub fn note(&self, kind: TestNoteKind, message: impl Into<String>) -> TestNote {
        TestNote { package: self.package.clone(), test: self.name.clone(), kind, message: message.into() }
    }
}
