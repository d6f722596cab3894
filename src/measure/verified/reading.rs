//! Reads a test command's output for the package and test behind a failure.

use std::collections::BTreeSet;

use camino::Utf8Path;
use cargo_metadata::{Package, Target};

use crate::base::model::{Outcome, Reason, Status};
use crate::rust::cargo::Workspace;
use crate::system::process::{Ending, Finished};
use crate::system::runner_output;

/// libtest prints this as soon as a test has failed.
pub(super) const FAILURE_SIGN: &str = " ... FAILED\n";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct TestName {
    /// Empty where the output does not tell.
    pub package: String,
    pub name: String,
}

/// What one test binary, or one package's doctests, printed under `cargo test`.
pub(super) struct Section<'w, 't> {
    pub package: &'w Package,
    pub target: &'w Target,
    pub is_doctests: bool,
    pub text: &'t str,
}

pub(super) struct Failure {
    pub timed_out: bool,
    pub reason: Reason,
    /// A target stands in for a test that did not live to be named.
    pub tests: BTreeSet<TestName>,
    pub names_tests: bool,
    /// The end of the output.
    pub said: String,
}

impl Section<'_, '_> {
    pub fn test(&self, name: &str) -> TestName {
        TestName { package: self.package.name.to_string(), name: name.to_owned() }
    }

    /// Its name, as a single test.
    pub fn whole(&self) -> TestName {
        self.test(if self.is_doctests { "doctests" } else { &self.target.name })
    }

    pub fn passed(&self) -> impl Iterator<Item = TestName> {
        let names = self.text.lines().filter_map(|line| line.strip_prefix("test ")?.strip_suffix(" ... ok"));
        names.map(|name| self.test(name.trim_end_matches(" - should panic")))
    }
}

pub(super) fn sections<'w, 't>(
    output: &'t str,
    workspace: &'w Workspace,
    target_dir: &Utf8Path,
) -> Vec<Section<'w, 't>> {
    let mut sections: Vec<Section> = Vec::new();
    let (mut start, mut end): (usize, usize) = (0, 0);
    for line in output.split_inclusive('\n') {
        end += line.len();
        if let Some(section) = announced(line.trim_end(), workspace, target_dir) {
            sections.push(section);
            start = end;
        } else if let Some(section) = sections.last_mut() {
            section.text = &output[start..end];
        }
    }
    sections
}

/// The section that this line of Cargo's opens.
fn announced<'w>(line: &str, workspace: &'w Workspace, target_dir: &Utf8Path) -> Option<Section<'w, 'static>> {
    let targets = workspace.members.iter().flat_map(|package| package.targets.iter().map(move |it| (package, it)));
    let named = |name: &str| targets.filter(|(_, target)| target.name.replace('-', "_") == name).collect::<Vec<_>>();
    if let Some(name) = line.strip_prefix("   Doc-tests ") {
        let (package, target) = named(&name.replace('-', "_")).into_iter().find(|(_, target)| target.doctest)?;
        return Some(Section { package, target, is_doctests: true, text: "" });
    }
    let (source, program) = line.strip_prefix("     Running ")?.strip_suffix(')')?.split_once(".rs (")?;
    let source = format!("{}.rs", source.trim_start_matches("unittests "));
    let mut namesakes = named(Utf8Path::new(program).file_stem()?.rsplit_once('-')?.0);
    namesakes.retain(|(_, target)| target.src_path.ends_with(&source));
    if namesakes.len() > 1 {
        // The compiler's list of what it read tells whose it is.
        let read = std::fs::read_to_string(target_dir.join(program).with_extension("d")).unwrap_or_default();
        let was_read = |path: &Utf8Path| read.contains(&format!("\n{}:", path.as_str().replace(' ', "\\ ")));
        namesakes.retain(|(_, target)| target.src_path.strip_prefix(&workspace.root).is_ok_and(was_read));
    }
    namesakes.first().map(|(package, target)| Section { package, target, is_doctests: false, text: "" })
}

/// Whether the command failed in compiling. What a failed test prints may quote the compiler too.
pub(super) fn is_build_failure(output: &str) -> bool {
    let ran_tests = output.contains("\n     Running ") || !runner_output::failures(output).is_empty();
    !ran_tests && output.lines().any(|line| line.starts_with("error: could not compile `"))
}

/// Why a run did not succeed. `None` if only `excused` tests failed.
pub(super) fn failure(
    ran: &Finished,
    sections: &[Section],
    workspace: &Workspace,
    excused: &BTreeSet<TestName>,
) -> Option<Failure> {
    let (mut named, mut unnamed): (BTreeSet<TestName>, BTreeSet<TestName>) = Default::default();
    for section in sections {
        let failures = runner_output::failures(section.text);
        named.extend(failures.iter().map(|failure| section.test(&failure.name)));
        let died = section.text.contains("process didn't exit successfully");
        if section.text.contains(" failed, to rerun pass ") && (died || failures.is_empty()) {
            unnamed.insert(section.whole());
        }
    }
    if sections.is_empty() {
        // nextest starts a test's path with its package.
        let only = workspace.members.first().filter(|_| workspace.members.len() == 1);
        named.extend(runner_output::failures(&ran.output).into_iter().map(|failure| {
            let package = only.or(failure.path.first().and_then(|name| workspace.member(name)));
            TestName { package: package.map(|it| it.name.to_string()).unwrap_or_default(), name: failure.name }
        }));
    }
    if ran.ending == Ending::TimedOut {
        unnamed.extend(sections.last().map(Section::whole));
    }
    let is_explained = ran.ending != Ending::TimedOut && !(named.is_empty() && unnamed.is_empty());
    let (named, unnamed) = (&named - excused, &unnamed - excused);
    if is_explained && named.is_empty() && unnamed.is_empty() {
        return None;
    }
    let says = |signs: &[&str]| signs.iter().any(|sign| ran.output.contains(sign));
    let reason = match ran.ending {
        _ if says(&["memory allocation of ", "SIGXFSZ"]) => Reason::Runaway,
        Ending::Signalled(_) => Reason::Crashed,
        _ if says(&["(signal: ", "has overflowed its stack", "(test aborted with signal"]) => Reason::Crashed,
        _ => Reason::TestFailed,
    };
    Some(Failure {
        timed_out: ran.ending == Ending::TimedOut && named.is_empty(),
        reason,
        names_tests: !named.is_empty(),
        tests: if named.is_empty() { unnamed } else { named },
        said: ran.tail(30),
    })
}

impl Failure {
    /// One test is named, as in the fast tier. That tier's is preferred, since a run ends at whichever fails first.
    pub fn outcome(&self, fast: Option<&Outcome>) -> Outcome {
        let mut outcome = match self.timed_out {
            true => Outcome::new(Status::TimedOut, None),
            false => Outcome::new(Status::Killed, Some(self.reason)),
        };
        let credited = credited(fast).find(|test| !self.names_tests || self.tests.contains(test));
        if let Some(test) = credited.or_else(|| self.tests.first().cloned()) {
            outcome.killed_by = vec![test.name];
            outcome.killed_in = Some(test.package).filter(|package| !package.is_empty());
        }
        outcome
    }
}

/// The tests that a verdict credits.
pub(super) fn credited(outcome: Option<&Outcome>) -> impl Iterator<Item = TestName> {
    outcome.into_iter().flat_map(|outcome| {
        let package = outcome.killed_in.clone().unwrap_or_default();
        outcome.killed_by.iter().map(move |name| TestName { package: package.clone(), name: name.clone() })
    })
}
