//! Turns `--tests` into Cargo's arguments, by the rules that the fast tier follows.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::Result;
use camino::Utf8PathBuf;

use super::CargoCommand;
use super::reading::{self, Section};
use super::steps::{self, Step, words};
use crate::base::model::WorkerIndex;
use crate::engine::limits::{Conditions, JobKind};
use crate::rust::cargo;
use crate::rust::compile::{Harness, TestBinary, doctest_filter};
use crate::rust::testing::RustTest;
use crate::rust::testing::choice::Choice;
use crate::system::runner_output::{self, libtest};

/// The arguments that choose a target, by the path of its root.
type Arguments = BTreeMap<Option<Utf8PathBuf>, Vec<String>>;

impl CargoCommand<'_> {
    pub(super) fn choose_tests(&mut self) -> Result<()> {
        if self.subject.options.tests.is_empty() {
            return Ok(());
        }
        if self.subject.options.has_own_command() {
            self.notices
                .push("--tests does not apply to a configured test command, which ran all that it selects.".to_owned());
            return Ok(());
        }
        let (mut choice, whole) = (Choice::new(&self.subject), self.steps[0].clone());
        let (tests, arguments) = self.list(&whole, "--tests")?;
        let mut names: BTreeMap<&Vec<String>, Vec<String>> = BTreeMap::new();
        for test in choice.keep(tests) {
            names.entry(&arguments[&test.binary.source]).or_default().extend(test.name);
        }
        let exactly = |names: Vec<String>| if names.is_empty() { names } else { [words(&["--exact"]), names].concat() };
        self.steps = names.into_iter().map(|(targets, names)| whole.of_targets(targets, &exactly(names))).collect();
        if choice.wants_doctests() && !self.subject.cargo.workspace.with_doctests(&self.subject.tested).is_empty() {
            let doctests = choice.keep(self.list(&whole, "--doc")?.0);
            let filters: Option<BTreeSet<&str>> = doctests.iter().map(|test| doctest_filter(test.label())).collect();
            let filters = words(&Vec::from_iter(filters.unwrap_or_default()));
            self.steps.extend((!doctests.is_empty()).then(|| whole.of_targets(&words(&["--doc"]), &filters)));
        }
        choice.require_met()
    }

    fn list(&self, step: &Step, targets: &str) -> Result<(Vec<RustTest>, Arguments)> {
        // A harness of the project's own may refuse these arguments, so the command may fail.
        let command = step.of_targets(&words(&[targets]), &words(&["--list", "--format=terse"])).to_the_end().run;
        self.with_worker(WorkerIndex(0), &[], |worker| {
            let job = self.job(worker, &command, false);
            let output = runner_output::plain(
                &worker.run(job.clone(), JobKind::Command, Conditions::as_the_user_runs_it())?.output,
            );
            let sections = reading::sections(&output, &self.subject.cargo.workspace, &job.folder);
            let arguments =
                |it: &Section| (Some(it.target.src_path.clone()), steps::target_arguments(it.target, false));
            Ok((sections.iter().flat_map(tests_of).collect(), sections.iter().map(arguments).collect()))
        })
    }
}

fn tests_of(section: &Section) -> Vec<RustTest> {
    let binary = |name: &str, harness: Harness| {
        Arc::new(TestBinary {
            package: section.package.name.to_string(),
            name: name.to_owned(),
            source: (!section.is_doctests).then(|| section.target.src_path.clone()),
            harness,
            // Cargo starts it.
            program: Default::default(),
            folder: Default::default(),
            environment: Default::default(),
        })
    };
    let names = libtest::listed(section.text);
    if section.is_doctests {
        names
            .map(|name| RustTest { binary: binary(name, Harness::Doctest { should_panic: false }), name: None })
            .collect()
    } else if cargo::uses_libtest(section.package, section.target) {
        let binary = binary(&section.target.name, Harness::Libtest);
        names.map(|name| RustTest { binary: binary.clone(), name: Some(name.to_owned()) }).collect()
    } else {
        vec![RustTest { binary: binary(&section.target.name, Harness::Custom), name: None }]
    }
}
