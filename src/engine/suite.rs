//! A project's tests, built with every mutant behind a switch.

use anyhow::Result;
use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use super::limits::Conditions;
use super::run::{Run, TestName};
use crate::base::model::{FunctionId, MutantIndex, NondeterminismHints, Outcome, TestIndex, TestNote, WorkerIndex};

pub trait Suite: Sync {
    /// Builds and lists more tests, the cheapest to build first. `None` if no others could notice the `open` mutants.
    fn next_stage(&mut self, open: &[MutantIndex]) -> Result<Option<Stage>>;

    /// The tests of one program as a single test, run as the project's own command runs them, but for `left_out`,
    /// which a suite may keep all the same. `None` if no test is left.
    fn whole_program(&mut self, program: ProgramIndex, left_out: &[TestIndex]) -> Option<Test>;

    /// Runs one test, or several of one program in one process up to the first that fails.
    fn run(&self, worker: WorkerIndex, tests: &[TestIndex], mode: Mode, conditions: Conditions) -> Result<Run>;

    /// The verdict on a mutant that has no switch in what has been built so far.
    fn without_switch(&self, _mutant: MutantIndex) -> Option<SwitchVerdict> {
        None
    }

    /// Why tests that miss a switch prove nothing about this mutant, if there is such a reason.
    fn blind_spot(&self, _mutant: MutantIndex) -> Option<String> {
        None
    }

    fn function_of(&self, mutant: MutantIndex) -> Option<FunctionId>;

    /// Whether the test could run the mutant's code at all.
    fn can_reach(&self, _test: TestIndex, _mutant: MutantIndex) -> bool {
        true
    }

    /// The text of the comparison that a mutant changes, if it changes one.
    fn comparison(&self, mutant: MutantIndex) -> Option<&str>;

    fn hints(&self, functions: &[FunctionId]) -> NondeterminismHints;

    /// The digest of the bodies of `functions`, and of all code that is no function's body.
    fn code_digest(&self, functions: &[FunctionId]) -> String;

    /// The digest of those of `functions` that are test code.
    fn test_code_digest(&self, functions: &[FunctionId]) -> String;

    /// Whether a test that entered `functions` is one of those that this run is about.
    fn is_in_focus(&self, _test: TestIndex, _functions: &[FunctionId]) -> bool {
        true
    }
}

#[derive(Default)]
pub struct Stage {
    pub tests: Vec<Test>,
    /// Whether a test that fails with no mutant makes the suite red. Otherwise it is only left out.
    pub must_pass: bool,
    /// The files beyond the root that the build read.
    pub outside_files: Vec<Utf8PathBuf>,
    pub notes: Vec<TestNote>,
    pub notices: Vec<String>,
}

/// Tests with the same index can share a process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ProgramIndex(pub usize);

#[derive(Clone, Debug)]
pub struct Test {
    pub index: TestIndex,
    pub name: TestName,
    /// Names it from one run to the next.
    pub key: String,
    pub kind: TestKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TestKind {
    /// One of the tests of a program, which can run any of them by name.
    InProgram(ProgramIndex),
    /// It has a program to itself.
    Standalone,
    /// From `Suite::whole_program`.
    WholeProgram,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// No mutant is on, and the trace says which switches were passed.
    Recording,
    Unchanged,
    With(MutantIndex),
}

/// What switches have to say of one mutant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum SwitchVerdict {
    Final(Outcome),
    /// The tests that work with switches missed it. Others may not.
    Unproved {
        missed: Outcome,
        cause: String,
    },
    /// Only a literal edit can judge it. An audit leaves it out if the compiler is what evaluates it.
    NoSwitch {
        cause: String,
        is_constant: bool,
        /// No marker shows that the build has its code, so a literal edit that passes does not make it a survivor.
        #[serde(default)]
        may_be_left_out: bool,
    },
}
