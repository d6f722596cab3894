//! Doctests are slow to build, so only those are built that could catch a mutant which has outlived the other tests.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::Session;
use crate::execute::{self, Case};
use crate::rust::compile::{Targets, doctest_filter};

/// The filter under which doctests are remembered that no filter selects.
const UNNAMED: &str = "";

fn memory_name(filter: &str) -> String {
    format!("doctests {filter}")
}

/// Whether documentation in this text could hold a block of code.
fn may_hold_doctest(text: &str) -> bool {
    let is_indented = |line: &str| {
        let line = line.trim_start();
        line.strip_prefix("///")
            .or(line.strip_prefix("//!"))
            .is_some_and(|rest| rest.starts_with("    ") || rest.contains('\t'))
    };
    ["```", "~~~", "/**", "/*!", "doc =", "doc=", "doctest"].iter().any(|sign| text.contains(sign))
        || text.lines().any(is_indented)
}

impl Session<'_> {
    pub(super) fn try_doctests(&mut self, tested: &BTreeSet<String>) -> Result<()> {
        let documented = |name: &String| {
            let package = self.task.project.workspace.member(name);
            let mut sources = self.task.project.sources.iter().filter(|source| source.packages.contains(name));
            package.is_some_and(|package| package.targets.iter().any(|target| target.doctest))
                && sources.any(|source| may_hold_doctest(&source.text))
        };
        let in_focus = self.task.focus.is_none_or(|focus| focus.iter().any(|changed| changed.doctests));
        if !in_focus || !tested.iter().any(documented) || (self.open_mutants().is_empty() && !self.choice.is_unmet()) {
            return Ok(());
        }
        if !self.choice.wants_doctests() {
            self.remarks
                .notices
                .insert("Doctests were not run, since --tests does not name them; add `doctests` to it.".to_owned());
            return Ok(());
        }
        let filters = self.doctests_worth_building();
        if filters.as_ref().is_some_and(Vec::is_empty) {
            return Ok(());
        }

        self.task.watch.phase("Building doctests", None);
        let targets = Targets::Doctests { filters: filters.as_deref().unwrap_or_default() };
        let binaries = self.build(targets)?;
        self.task.watch.phase("Control run", None);
        let tests = self.choice.keep(execute::list_tests(&self.pool, binaries)?);
        let (first, count) = (self.cases.len(), tests.len());
        self.admit(tests, targets)?;
        self.hunt()?;
        if self.cases.len() == first + count { self.remember_doctests(first, filters.is_none()) } else { Ok(()) }
    }

    /// `None` for all of them.
    fn doctests_worth_building(&mut self) -> Option<Vec<String>> {
        let mut filters =
            self.memory.doctest_filters().filter(|_| self.task.settings.run.prune && !self.choice.is_unmet())?;
        self.has_tests |= !filters.is_empty();
        // Code under `cfg(not(test))` may be compiled for doctests alone.
        if self
            .open_mutants()
            .into_iter()
            .any(|mutant| self.schemata.verdict_without_tests(mutant, &self.builder.compiled).is_some())
        {
            return None;
        }
        let open = self.open_probes();
        let is_idle = |probes: &[u32]| !probes.iter().any(|probe| open.contains(probe));
        filters.retain(|filter| !self.memory.reach(&self.schemata, &memory_name(filter)).is_some_and(is_idle));
        filters.iter().all(|filter| filter != UNNAMED).then_some(filters)
    }

    fn remember_doctests(&self, first: usize, built_all: bool) -> Result<()> {
        let mut groups: BTreeMap<&str, Vec<&Case>> = BTreeMap::new();
        for case in &self.cases[first..] {
            groups.entry(doctest_filter(case.test.label()).unwrap_or(UNNAMED)).or_default().push(case);
        }
        if built_all {
            self.memory.keep_doctest_filters(&groups.keys().copied().collect::<Vec<&str>>())?;
        }
        for (filter, cases) in groups {
            if (built_all || filter != UNNAMED) && cases.iter().all(|case| case.is_repeatable()) {
                let probes: BTreeSet<u32> = cases.iter().flat_map(|case| case.probes.iter().copied()).collect();
                self.memory.keep_reach(&self.schemata, &memory_name(filter), &Vec::from_iter(probes))?;
            }
        }
        Ok(())
    }
}
