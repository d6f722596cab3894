//! Runs a workspace's tests for the engine: as programs built with switches, or by Cargo with literal edits.

mod choice;
mod command;
mod inputs;
mod launcher;
mod packages;
mod suite;

use std::collections::BTreeSet;

pub use command::CargoCommand;
pub use inputs::inputs;
pub use launcher::{Launcher, RustTest};
pub use suite::{SwitchedSuite, numbered_schemata};

use super::changed_tests::ChangedTests;
use super::compile::CargoSetup;
use super::project::Project;
use crate::base::config::RunOptions;
use crate::engine::task::Care;

/// What is to be tested, and how.
#[derive(Clone)]
pub struct Subject<'a> {
    pub project: &'a Project,
    pub cargo: &'a CargoSetup,
    pub options: &'a RunOptions,
    /// If set, only tests that use this test code count.
    pub focus: Option<Focus<'a>>,
    /// The members that depend on the mutated code.
    pub tested: BTreeSet<String>,
}

#[derive(Clone, Copy, Debug)]
pub struct Focus<'a> {
    pub changed: &'a [ChangedTests],
    pub care: Care,
}
