//! What `--tests` chooses: files, folders, target names and name filters.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use camino::Utf8PathBuf;

use super::task::Task;
use crate::execute::Test;
use crate::rust::project::SourceFile;

pub struct Choice<'a> {
    task: Task<'a>,
    /// The patterns that no test has matched yet.
    unmatched: BTreeSet<&'a str>,
}

impl<'a> Choice<'a> {
    pub fn new(task: Task<'a>) -> Choice<'a> {
        Choice { task, unmatched: task.settings.run.tests.iter().map(String::as_str).collect() }
    }

    pub fn keep(&mut self, mut tests: Vec<Test>) -> Vec<Test> {
        let patterns = &self.task.settings.run.tests;
        let mut chosen = vec![patterns.is_empty(); tests.len()];
        // A flag's path is typed from the current folder, and a config's from the root.
        let starts = [&self.task.settings.current_dir, &self.task.settings.root];
        for pattern in patterns {
            let path = starts.iter().find_map(|start| start.join(pattern).canonicalize_utf8().ok());
            let is_target = tests.iter().any(|test| test.binary.name == *pattern);
            for (test, chosen) in tests.iter().zip(&mut chosen) {
                let matches = match &path {
                    Some(path) => self.file_of(test).is_some_and(|file| file.starts_with(path)),
                    None if is_target => test.binary.name == *pattern,
                    None => {
                        test.label().contains(pattern.as_str()) || (test.binary.is_doctest() && pattern == "doctests")
                    }
                };
                if matches || (test.binary.source.is_some() && test.binary.source == path && !self.is_product(test)) {
                    *chosen = true;
                    self.unmatched.remove(pattern.as_str());
                }
            }
        }
        let mut chosen = chosen.into_iter();
        tests.retain(|_| chosen.next().unwrap_or(false));
        tests
    }

    /// Doctests are slow to build, so a choice of tests includes them only where nothing else answers to it.
    pub fn wants_doctests(&self) -> bool {
        self.task.settings.run.tests.is_empty() || self.is_unmet()
    }

    pub fn is_unmet(&self) -> bool {
        !self.unmatched.is_empty()
    }

    pub fn require_met(&self) -> Result<()> {
        if let Some(pattern) = self.unmatched.first() {
            bail!(
                "--tests '{pattern}' matches no test of the packages that can reach the change; give a test file, a folder, a test target or part of a test's name"
            );
        }
        Ok(())
    }

    fn root_of(&self, test: &Test) -> Option<&'a SourceFile> {
        self.task.project.source(test.binary.source.as_ref()?.strip_prefix(&self.task.settings.root).ok()?)
    }

    fn is_product(&self, test: &Test) -> bool {
        self.root_of(test).is_some_and(|root| root.role == crate::rust::project::Role::Product)
    }

    /// The file of the innermost module on the test's path.
    fn file_of(&self, test: &Test) -> Option<Utf8PathBuf> {
        let Some(root) = self.root_of(test) else {
            return Some(self.task.settings.root.join(test.label().split(" - ").next()?));
        };
        let path = format!("{}::{}", root.module, test.label());
        let holds = |source: &&SourceFile| {
            source.packages.contains(&test.binary.package)
                && path.strip_prefix(&source.module).is_some_and(|rest| rest.starts_with("::"))
        };
        let inner = self.task.project.sources.iter().filter(holds).filter(|source| source.module != root.module);
        Some(self.task.settings.root.join(&inner.max_by_key(|source| source.module.len()).unwrap_or(root).path))
    }
}
