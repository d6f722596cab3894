//! The commands that build and run the tests of some packages.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use cargo_metadata::Target;

use super::reading::TestName;
use crate::base::config::Settings;
use crate::base::model::Outcome;
use crate::measure::task::Task;
use crate::rust::cargo;
use crate::rust::compile::{CargoSetup, doctest_filter};
use crate::rust::project::Role;

/// One command that runs tests. Each has its own time limit, so slow doctests do not prolong the wait for a unit test.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Step {
    /// Builds what `run` needs. Empty where Cargo has no such command.
    pub build: Vec<String>,
    pub run: Vec<String>,
    /// How long the two took with no mutant.
    pub usual: (Duration, Duration),
    /// The first failure that it prints is final, so the rest need not be waited for.
    pub stops_early: bool,
}

pub(super) struct Suite {
    pub steps: Vec<Step>,
    /// The arguments that choose packages and features.
    pub selection: Vec<String>,
    pub guard: Guard,
    /// Whether a test target can be built and run without the others.
    pub divisible: bool,
    /// For each test that the baseline ran, the arguments that choose its target.
    pub targets: HashMap<TestName, Vec<String>>,
}

/// Whether the user has chosen a command other than a plain `cargo test`.
pub fn is_configured(settings: &Settings) -> bool {
    !settings.run.test_command.is_empty() && settings.run.test_command != ["cargo", "test"]
}

pub(super) fn words(words: &[&str]) -> Vec<String> {
    words.iter().map(|word| (*word).to_owned()).collect()
}

/// The arguments that make Cargo test this target.
pub(super) fn target_arguments(target: &Target) -> Vec<String> {
    vec![cargo::kind_of(target).map_or_else(|| "--lib".to_owned(), |kind| format!("--{kind}={}", target.name))]
}

impl Step {
    /// `cargo test` for the `targets`, with `filters` for the harness.
    pub fn cargo(selection: &[String], targets: &[String], filters: &[String]) -> Step {
        let start = [&words(&["cargo", "test"]), selection, targets].concat();
        Step {
            build: if targets == ["--doc"] { Vec::new() } else { [&start[..], &words(&["--no-run"])].concat() },
            run: if filters.is_empty() { start } else { [&start[..], &words(&["--"]), filters].concat() },
            stops_early: true,
            ..Step::default()
        }
    }

    /// A command that we know gets the packages and features that it does not choose itself.
    fn configured(command: &[String], selection: &[String]) -> Step {
        let Some(length) = cargo::test_command_length(command) else {
            return Step { build: Step::cargo(selection, &[], &[]).build, run: command.to_vec(), ..Step::default() };
        };
        let (start, rest) = command.split_at(length);
        let own = || rest.iter().take_while(|word| *word != "--");
        let has = |flags: &[&str]| own().any(|word| flags.contains(&word.split('=').next().unwrap_or(word)));
        let chooses_packages =
            has(&["--package", "--workspace", "--all", "--manifest-path"]) || own().any(|word| word.starts_with("-p"));
        let is_wanted =
            |word: &&String| if word.starts_with("--package=") { !chooses_packages } else { !rest.contains(word) };
        let run: Vec<String> = start.iter().chain(selection.iter().filter(is_wanted)).chain(rest).cloned().collect();
        Step {
            build: cargo::build_only(&run).unwrap_or_default(),
            run,
            // nextest may try a failed test again.
            stops_early: command[length - 1] == "test",
            ..Step::default()
        }
    }

    /// The same, going on past a test whose failure will not count.
    pub fn to_the_end(&self) -> Step {
        let mut run = self.run.clone();
        if let Some(length) =
            cargo::test_command_length(&run).filter(|_| !run.iter().any(|word| word.ends_with("fail-fast")))
        {
            run.insert(length, "--no-fail-fast".to_owned());
        }
        Step { run, stops_early: false, ..self.clone() }
    }
}

impl Suite {
    pub fn new(task: &Task, cargo: &CargoSetup, packages: &BTreeSet<String>) -> Suite {
        let (workspace, selection) = (&task.project.workspace, cargo.selection(packages));
        let mut sources = task.project.sources.iter();
        // Tests may start the examples, and an example may be the one user of a macro.
        let needs_examples = !workspace.build_time_members().is_disjoint(packages)
            || sources.any(|source| source.role == Role::Test && source.text.contains("examples"));
        let divisible = !needs_examples && !is_configured(task.settings);
        let mut steps: Vec<Step> = Vec::new();
        if is_configured(task.settings) {
            steps.push(Step::configured(&task.settings.run.test_command, &selection));
        } else {
            steps.push(Step::cargo(&selection, &words(&["--tests"]), &[]));
            if needs_examples {
                steps[0].build = Step::cargo(&selection, &[], &[]).build;
            }
            let documented = workspace.with_doctests(packages);
            if !documented.is_empty() {
                steps.push(Step::cargo(&cargo.selection(&documented), &words(&["--doc"]), &[]));
            }
        }
        Suite { steps, selection, guard: Guard::Confined, divisible, targets: HashMap::new() }
    }

    /// The part of the suite that holds the fast tier's killer. If that fails, the rest need not even be built.
    pub fn likeliest_part(&self, fast: &Outcome) -> Option<Step> {
        let test = TestName { package: fast.killed_in.clone()?, name: fast.killed_by.first()?.clone() };
        let targets = self.targets.get(&test).filter(|_| self.divisible)?;
        if targets != &["--doc"] {
            return Some(Step { usual: self.steps.first()?.usual, ..Step::cargo(&self.selection, targets, &[]) });
        }
        let mut step = self.steps.last()?.clone();
        step.run.extend(words(&["--", doctest_filter(&test.name)?]));
        Some(step)
    }
}

/// What holds a test back, strictest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Guard {
    Confined,
    /// Confined, with higher limits on memory and file size.
    Roomy,
    /// It may write anywhere.
    Unconfined,
    /// Cargo starts it as it would for the user.
    Absent,
}

#[test]
fn a_known_command_gets_what_it_does_not_choose_itself() {
    let split = |text: &str| text.split(' ').map(str::to_owned).collect::<Vec<String>>();
    let cases = [
        (
            "cargo nextest run --no-fail-fast",
            "cargo nextest run --no-run --package=a --all-features",
            "cargo nextest run --package=a --all-features --no-fail-fast",
        ),
        (
            "cargo +beta test --workspace -- --ignored",
            "cargo +beta test --no-run --all-features --workspace",
            "cargo +beta test --all-features --workspace -- --ignored",
        ),
        ("cargo test -pb --all-features --doc", "", "cargo test -pb --all-features --doc"),
        ("make test", "cargo test --package=a --all-features --no-run", "make test"),
    ];
    for (command, build, run) in cases {
        let step = Step::configured(&split(command), &split("--package=a --all-features"));
        assert_eq!((step.build.join(" "), step.run.join(" ")), (build.to_owned(), run.to_owned()));
    }
}
