//! What `--tests` chooses: files, folders, target names and name filters.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use camino::Utf8PathBuf;

use super::{RustTest, Subject};
use crate::engine::failure::NoVerdict;
use crate::rust::compile::CargoSetup;
use crate::rust::project::{Project, Role, SourceFile};

pub struct Choice<'a> {
    project: &'a Project,
    cargo: &'a CargoSetup,
    patterns: &'a [String],
    /// The patterns that no test has matched yet.
    unmatched: BTreeSet<&'a str>,
}

impl<'a> Choice<'a> {
    pub fn new(subject: &Subject<'a>) -> Choice<'a> {
        let Subject { project, cargo, options, .. } = *subject;
        let unmatched = options.tests.iter().map(String::as_str).collect();
        Choice { project, cargo, patterns: &options.tests, unmatched }
    }

    pub fn keep(&mut self, mut tests: Vec<RustTest>) -> Vec<RustTest> {
        let patterns = self.patterns;
        let mut chosen = vec![patterns.is_empty(); tests.len()];
        // A flag's path is typed from the current folder, and a config's from the root.
        let starts = [&self.cargo.current_dir, &self.cargo.root];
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
        self.patterns.is_empty() || self.is_unmet()
    }

    pub fn is_unmet(&self) -> bool {
        !self.unmatched.is_empty()
    }

    pub fn require_met(&self) -> Result<()> {
        if let Some(pattern) = self.unmatched.first() {
            bail!(NoVerdict::Settings(format!(
                "--tests '{pattern}' matches no test of the packages that can reach the change; \
                 give a test file, a folder, a test target or part of a test's name"
            )));
        }
        Ok(())
    }

    fn root_of(&self, test: &RustTest) -> Option<&'a SourceFile> {
        self.project.source(test.binary.source.as_ref()?.strip_prefix(&self.cargo.root).ok()?)
    }

    fn is_product(&self, test: &RustTest) -> bool {
        self.root_of(test).is_some_and(|root| root.role == Role::Product)
    }

    /// The file of the innermost module on the test's path.
    fn file_of(&self, test: &RustTest) -> Option<Utf8PathBuf> {
        let Some(root) = self.root_of(test) else {
            return Some(self.cargo.root.join(test.label().split(" - ").next()?));
        };
        let path = format!("{}::{}", root.module, test.label());
        let holds = |source: &&SourceFile| {
            source.packages.contains(&test.binary.package)
                && path.strip_prefix(&source.module).is_some_and(|rest| rest.starts_with("::"))
        };
        let inner = self.project.sources.iter().filter(holds).filter(|source| source.module != root.module);
        Some(self.cargo.root.join(&inner.max_by_key(|source| source.module.len()).unwrap_or(root).path))
    }
}
