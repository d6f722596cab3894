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

impl Focus<'_> {
    /// Leaves out the tests of a package in which only other tests have changed. What a helper, a constant or a macro
    /// serves is seen by running them all, and so is a changed test whose name no listed one holds.
    fn narrow(&self, tests: &mut Vec<RustTest>) {
        let packages: BTreeSet<&String> = self.changed.iter().map(|changed| &changed.package).collect();
        for package in packages {
            let changed = || self.changed.iter().filter(|changed| changed.package == *package);
            let names = || changed().flat_map(|changed| &changed.test_names);
            let holds = |test: &RustTest, name: &str| test.binary.package == *package && test.label().contains(name);
            let is_known = changed().all(|it| !it.whole_file && it.test_names.len() == it.lines.len())
                && names().all(|name| tests.iter().any(|test| holds(test, name)));
            let is_other = |test: &RustTest| {
                test.name.is_some() && test.binary.package == *package && !names().any(|name| holds(test, name))
            };
            tests.retain(|test| !(is_known && is_other(test)));
        }
    }
}
