//! The commands that build and run the tests of some packages.

use std::collections::BTreeSet;

use cargo_metadata::Target;

use crate::rust::cargo;
use crate::rust::testing::Subject;

/// One command that runs tests. Each has its own time limit, so slow doctests do not prolong the wait for a unit test.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Step {
    /// Builds what `run` needs. Empty where Cargo has no such command.
    pub build: Vec<String>,
    pub run: Vec<String>,
    /// The first failure that it prints is final, so the rest need not be waited for.
    pub stops_early: bool,
    /// `run` is `cargo test` with these arguments and a choice of targets, which `narrowed` may replace.
    pub selection: Vec<String>,
    pub can_narrow: bool,
    /// Tests may start programs that their own target does not depend on, so all of those have to be built for any.
    pub builds_whole: bool,
}

pub(super) fn words(words: &[&str]) -> Vec<String> {
    words.iter().map(|word| (*word).to_owned()).collect()
}

/// The arguments that make Cargo test this target.
pub(super) fn target_arguments(target: &Target, is_doctests: bool) -> Vec<String> {
    match cargo::kind_of(target) {
        _ if is_doctests => words(&["--doc"]),
        Some(kind) => vec![format!("--{kind}={}", target.name)],
        None => words(&["--lib"]),
    }
}

/// The steps that test `packages`.
pub(super) fn of(subject: &Subject, packages: &BTreeSet<String>) -> Vec<Step> {
    let (workspace, selection) = (&subject.cargo.workspace, subject.cargo.selection(packages));
    if subject.options.has_own_command() {
        return vec![Step::configured(&subject.options.test_command, &selection)];
    }
    let targets = || packages.iter().filter_map(|name| workspace.member(name)).flat_map(|member| &member.targets);
    let builds_whole = targets().any(|target| target.is_example() || target.is_bin() && packages.len() > 1);
    let step = |targets: &[&str]| Step {
        build: cargo_test(&selection, &words(&["--no-run", "--message-format=json"])),
        run: cargo_test(&selection, &words(targets)),
        stops_early: true,
        selection: selection.clone(),
        can_narrow: true,
        builds_whole,
    };
    let libraries = || targets().filter(|target| cargo::kind_of(target).is_none() && !target.is_custom_build());
    match libraries().filter(|library| library.doctest).count() {
        0 => vec![step(&["--tests"])],
        all if all == libraries().count() => vec![step(&["--tests"]), step(&["--doc"])],
        // `--doc` would overrule `doctest = false`.
        _ => vec![step(&[])],
    }
}

fn cargo_test(selection: &[String], more: &[String]) -> Vec<String> {
    [&words(&["cargo", "test"]), selection, more].concat()
}

impl Step {
    /// A command that we know gets the packages and features that it does not choose itself.
    fn configured(command: &[String], selection: &[String]) -> Step {
        let Some(length) = cargo::test_command_length(command) else {
            let build = cargo_test(selection, &words(&["--no-run", "--message-format=json"]));
            return Step { build, run: command.to_vec(), ..Step::default() };
        };
        let (start, rest) = command.split_at(length);
        let own = || rest.iter().take_while(|word| *word != "--");
        let has = |flags: &[&str]| own().any(|word| flags.contains(&word.split('=').next().unwrap_or(word)));
        let chooses_packages =
            has(&["--package", "--workspace", "--all", "--manifest-path"]) || own().any(|word| word.starts_with("-p"));
        let is_wanted =
            |word: &&String| if word.starts_with("--package=") { !chooses_packages } else { !rest.contains(word) };
        let run: Vec<String> = start.iter().chain(selection.iter().filter(is_wanted)).chain(rest).cloned().collect();
        // nextest has another flag for JSON, and may try a failed test again.
        let is_cargo_test = command[length - 1] == "test";
        let mut build = cargo::build_only(&run).unwrap_or_default();
        if is_cargo_test && !build.is_empty() && !has(&["--message-format"]) {
            build.push("--message-format=json".to_owned());
        }
        Step { build, run, stops_early: is_cargo_test, ..Step::default() }
    }

    /// Only the tests of `targets` that `filters` choose.
    pub fn of_targets(&self, targets: &[String], filters: &[String]) -> Step {
        let builds_part = !self.builds_whole && targets != ["--doc"];
        let build = if builds_part { [&self.build[..], targets].concat() } else { self.build.clone() };
        let run = cargo_test(&self.selection, &[targets, &words(&["--"]), filters].concat());
        Step { build, run, can_narrow: false, ..self.clone() }
    }

    /// The same, if this step can be cut down. Cargo cannot choose the doctests of one package among several.
    pub fn narrowed(&self, targets: &[String], doctest: Option<&str>) -> Step {
        let is_other_step = targets == ["--doc"] && self.run.last().is_none_or(|word| word != "--doc");
        if self.can_narrow && !is_other_step {
            self.of_targets(targets, &words(doctest.as_slice()))
        } else {
            self.clone()
        }
    }

    /// The same, going on past a test whose failure will not count.
    pub fn to_the_end(&self) -> Step {
        let mut run = self.run.clone();
        if let Some(length) =
            cargo::test_command_length(&run).filter(|_| !run.iter().any(|it| it.ends_with("fail-fast")))
        {
            run.insert(length, "--no-fail-fast".to_owned());
        }
        Step { run, stops_early: false, ..self.clone() }
    }
}

#[test]
fn a_known_command_gets_what_it_does_not_choose_itself() {
    let split = |text: &str| text.split(' ').map(str::to_owned).collect::<Vec<String>>();
    let cases = [
        (
            "cargo nextest run --no-fail-fast --max-fail 2",
            "cargo nextest run --no-run --package=a --all-features",
            "cargo nextest run --package=a --all-features --no-fail-fast --max-fail 2",
        ),
        (
            "cargo +beta test --workspace -- --ignored",
            "cargo +beta test --no-run --all-features --workspace --message-format=json",
            "cargo +beta test --all-features --workspace -- --ignored",
        ),
        ("cargo test -pb --all-features --doc", "", "cargo test -pb --all-features --doc"),
        ("make test", "cargo test --package=a --all-features --no-run --message-format=json", "make test"),
    ];
    for (command, build, run) in cases {
        let step = Step::configured(&split(command), &split("--package=a --all-features"));
        assert_eq!((step.build.join(" "), step.run.join(" ")), (build.to_owned(), run.to_owned()));
    }
}
