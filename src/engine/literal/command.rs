//! A project's own test command, run on a copy of the tree with edits in it.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::base::model::{Mutant, WorkerIndex};
use crate::engine::limits::Conditions;
use crate::engine::run::{Run, TestName};
use crate::engine::runner::FileEdit;

pub trait TestCommand: Sync {
    /// How many parts it has. They run in order, each with its own time limit.
    fn parts(&self) -> usize {
        1
    }

    /// The words of one part, for messages.
    fn describe(&self, part: usize) -> String;

    /// The part that ran `test` in the control run.
    fn part_holding(&self, _test: &TestName) -> Option<usize> {
        None
    }

    /// Makes the edits in the worker's copy, builds it, and runs the tests.
    fn attempt(&self, worker: WorkerIndex, request: Request) -> Result<Attempt>;

    /// The mutant's file with an error in its place, which only a build that compiles that place refuses.
    fn poisoned(&self, _mutant: &Mutant) -> Option<String> {
        None
    }

    /// What the report should say about how the command was chosen.
    fn notices(&self) -> Vec<String> {
        Vec::new()
    }
}

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub edits: &'a [FileEdit],
    pub part: usize,
    /// If set, any piece of the part that holds this test will do.
    pub only: Option<&'a TestName>,
    /// Tests whose failure counts for nothing.
    pub excused: &'a BTreeSet<TestName>,
    pub conditions: Conditions,
}

pub enum Attempt {
    Ran(Run),
    /// The compiler refused the code, in these words. A build that fails for any other reason is not this.
    Refused(String),
}

impl Attempt {
    pub fn passed(&self) -> bool {
        matches!(self, Attempt::Ran(run) if run.passed())
    }
}
