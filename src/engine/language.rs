//! What the engine asks of a language.

use std::collections::BTreeSet;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use super::inputs::ProjectInputs;
use super::literal::TestCommand;
use super::run::TestName;
use super::runner::FileEdit;
use super::scope::{Scope, SourceMap};
use super::suite::Suite;
use super::task::{Care, Task};
use crate::base::model::{Mutant, Plan};
use crate::system::sandbox::Sandbox;

pub trait Language {
    fn source_map(&self) -> &dyn SourceMap;

    /// The mutants of the lines in scope. Nothing is built.
    fn plan(&self, scope: &Scope) -> Result<Plan>;

    /// Whether the scope adds, edits or removes tests or their data. Prose is none of that.
    fn changes_tests(&self, scope: &Scope) -> Result<bool>;

    /// The projects that own the files in scope.
    fn projects(&self, scope: &Scope) -> Result<Vec<Box<dyn Project + '_>>>;
}

/// Sources that are built and tested together, such as a Cargo workspace.
pub trait Project: Sync {
    /// The text of the file at `path`, from the root, if the project builds it.
    fn source(&self, path: &Utf8Path) -> Option<&str>;

    /// The text of each of its sources.
    fn sources(&self) -> Vec<&str>;

    /// Every mutant of these files, changed or not.
    fn mutants_in(&self, files: &[&Utf8Path]) -> Result<Plan>;

    /// Those of its mutated files whose text seems to define a function of that name.
    fn files_defining(&self, function: &str) -> Vec<&Utf8Path>;

    /// The version of the project whose files `sandbox` holds.
    fn as_it_is_in(&self, sandbox: &Sandbox) -> Result<Box<dyn Project + '_>>;

    /// What verdicts on `mutants` depend on, besides the files in the tree.
    fn inputs(&self, mutants: &[&Mutant]) -> Result<ProjectInputs>;

    /// Adds to a sandbox what its tests expect to find in the tree, before anything is copied.
    fn lay_out(&self, _sandbox: &mut Sandbox) {}

    /// The tests, built once with each of `mutants` behind a switch.
    fn with_switches<'a>(&'a self, sandbox: &'a Sandbox, task: Task<'a>) -> Result<Box<dyn Suite + 'a>>;

    /// Mutants with the same group are tested by the same command.
    fn test_group(&self, _mutant: &Mutant) -> String {
        String::new()
    }

    /// The project's own command for the tests that can notice `mutants`, with nothing of ours linked in. Its control
    /// run will have the edits `rewritten`, which change nothing.
    fn test_command<'a>(
        &'a self,
        sandbox: &'a Sandbox,
        mutants: &[&Mutant],
        rewritten: &[FileEdit],
    ) -> Result<Box<dyn TestCommand + 'a>>;

    /// What a person types to run `test`, or else all the tests that can notice `mutant`.
    fn command_by_hand(&self, mutant: &Mutant, test: Option<&TestName>) -> Vec<String>;

    /// Other builds of the project that may hold `mutants`, which this one leaves out. The least different is first.
    fn other_configurations(&self, _mutants: &[&Mutant]) -> Vec<Configuration<'_>> {
        Vec::new()
    }

    /// What of the change could make today's tests miss something that the base's caught. `None` if nothing.
    fn test_changes(&self, scope: &Scope) -> Result<Option<Box<dyn TestChanges + '_>>>;
}

pub struct Configuration<'a> {
    /// How the user would ask for it, such as `--features json`.
    pub name: String,
    /// Those of the left-out mutants that it should hold.
    pub mutant_ids: BTreeSet<String>,
    pub project: Box<dyn Project + 'a>,
}

pub trait TestChanges {
    /// The file, from the root, that fixes the versions of dependencies.
    fn lock_file(&self) -> Option<Utf8PathBuf> {
        None
    }

    /// The project as it was at the base, whose files `sandbox` holds. Only its tests that have changed since count.
    fn at_base(&self, sandbox: &Sandbox, care: Care) -> Result<BaseProject<'_>>;
}

pub struct BaseProject<'a> {
    pub project: Box<dyn Project + 'a>,
    /// Every mutant that the changed tests could have reached.
    pub mutants: Vec<Mutant>,
}
