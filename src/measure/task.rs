//! What a tier is asked to judge, and what it hands back.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::stopwatch::Stopwatch;
use crate::base::config::Settings;
use crate::base::model::{Disagreement, Mutant, Outcome, TestNote};
use crate::rust::changed_tests::ChangedTests;
use crate::rust::project::{Project, SourceFile};

/// The mutants of one workspace.
#[derive(Clone, Copy)]
pub struct Task<'a> {
    pub settings: &'a Settings,
    pub project: &'a Project,
    pub mutants: &'a [&'a Mutant],
    /// If set, only tests that use this test code count.
    pub focus: Option<&'a [ChangedTests]>,
    pub watch: &'a Stopwatch<'a>,
}

/// Filled in as the work goes, so that an interrupted run still has what was done.
#[derive(Default)]
pub struct Findings {
    /// One for each of the task's mutants.
    pub outcomes: Vec<Option<Outcome>>,
    pub reused: usize,
    pub remarks: Remarks,
    pub disagreements: Vec<Disagreement>,
}

/// What was learnt about the suite.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Remarks {
    pub tests_count: usize,
    pub no_tests: bool,
    pub notes: BTreeSet<TestNote>,
    pub notices: BTreeSet<String>,
}

impl<'a> Task<'a> {
    /// The packages whose tests can run a file's code.
    pub fn witnesses(&self, source: &SourceFile) -> BTreeSet<String> {
        source.packages.iter().flat_map(|package| self.project.workspace.dependents(package)).collect()
    }

    /// The files that hold the mutants.
    pub fn mutated_sources(&self) -> Vec<&'a SourceFile> {
        let paths: BTreeSet<&camino::Utf8Path> = self.mutants.iter().map(|mutant| mutant.file.as_path()).collect();
        paths.into_iter().filter_map(|path| self.project.source(path)).collect()
    }

    /// The packages whose tests are worth building.
    pub fn tested_packages(&self) -> BTreeSet<String> {
        match self.focus {
            Some(changed) => changed.iter().map(|tests| tests.package.clone()).collect(),
            None => self.mutated_sources().into_iter().flat_map(|source| self.witnesses(source)).collect(),
        }
    }
}

impl Findings {
    pub fn for_task(task: &Task) -> Findings {
        Findings { outcomes: vec![None; task.mutants.len()], ..Findings::default() }
    }
}
