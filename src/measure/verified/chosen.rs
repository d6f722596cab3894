//! Turns `--tests` into Cargo's arguments, by the rules that the fast tier follows.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{Result, ensure};

use super::bench::Bench;
use super::memory::Memory;
use super::reading::Section;
use super::suite::Guard;
use super::suite::{self, Step, Suite, words};
use crate::execute::Test;
use crate::measure::choice::Choice;
use crate::measure::task::Task;
use crate::rust::cargo;
use crate::rust::compile::{Harness, SuiteFailure, TestBinary, doctest_filter};

pub(super) fn narrow(task: &Task, suite: &mut Suite, bench: &mut Bench, memory: &Memory) -> Result<()> {
    if task.settings.run.tests.is_empty() {
        return Ok(());
    }
    if suite::is_configured(task.settings) {
        return memory.notice("--tests does not apply to a configured test command, which ran all that it selects.");
    }
    let mut choice = Choice::new(*task);
    let whole = std::mem::take(&mut suite.steps);
    let built = bench.run(&whole[0].build, Guard::Absent, None, false)?;
    ensure!(built.succeeded(), SuiteFailure(built.tail(30)));

    let (tests, arguments) = list(bench, &whole[0])?;
    let mut names: BTreeMap<&Vec<String>, Vec<String>> = BTreeMap::new();
    for test in choice.keep(tests) {
        names.entry(&arguments[&test.binary.source]).or_default().extend(test.name);
    }
    for (targets, names) in names {
        let filters = if names.is_empty() { names } else { [words(&["--exact"]), names].concat() };
        let step = Step::cargo(&suite.selection, targets, &filters);
        suite.steps.push(if suite.divisible { step } else { Step { build: whole[0].build.clone(), ..step } });
    }
    if let Some(step) = whole.get(1).filter(|_| choice.wants_doctests()) {
        let doctests = choice.keep(list(bench, step)?.0);
        let filters: Option<BTreeSet<&str>> = doctests.iter().map(|test| doctest_filter(test.label())).collect();
        let mut step = step.clone();
        step.run.extend(["--"].into_iter().chain(filters.unwrap_or_default()).map(str::to_owned));
        suite.steps.extend((!doctests.is_empty()).then_some(step));
    }
    suite.divisible = false;
    choice.require_met()
}

/// The arguments that choose a target, by the path of its root.
type Arguments = BTreeMap<Option<camino::Utf8PathBuf>, Vec<String>>;

fn list(bench: &mut Bench, step: &Step) -> Result<(Vec<Test>, Arguments)> {
    // A harness of the project's own may refuse these arguments.
    let command = [step.to_the_end().run, words(&["--", "--list", "--format=terse"])].concat();
    let time = bench.cargo.settings.run.timeout.saturating_mul(30);
    let output = bench.run(&command, Guard::Absent, Some(time), false)?.output;
    let sections = bench.sections(&output);
    let arguments = sections.iter().map(|it| (Some(it.target.src_path.clone()), suite::target_arguments(it.target)));
    Ok((sections.iter().flat_map(tests_of).collect(), arguments.collect()))
}

fn tests_of(section: &Section) -> Vec<Test> {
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
    let names = section.text.lines().filter_map(|line| line.strip_suffix(": test"));
    if section.is_doctests {
        names.map(|name| Test { binary: binary(name, Harness::Doctest { should_panic: false }), name: None }).collect()
    } else if cargo::uses_libtest(section.package, section.target) {
        let binary = binary(&section.target.name, Harness::Libtest);
        names.map(|name| Test { binary: binary.clone(), name: Some(name.to_owned()) }).collect()
    } else {
        vec![Test { binary: binary(&section.target.name, Harness::Custom), name: None }]
    }
}
