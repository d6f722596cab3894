//! Runs a Python project's tests: forked from a warm pytest, or by the plain command.

mod bytecode;
mod command;
mod environment;
mod launcher;
mod probes;
mod protocol;
mod server;
mod suite;
mod traces;

pub use command::PytestCommand;
pub use environment::{Environment, interpreter};
pub use suite::{Fork, ForkedSuite};

use super::changed_tests::ChangedTests;
use super::project::Project;
use crate::base::config::RunOptions;

/// What is to be tested, and how.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub project: &'a Project,
    pub environment: &'a Environment,
    pub options: &'a RunOptions,
    /// If set, only these tests count.
    pub focus: Option<&'a ChangedTests>,
}
