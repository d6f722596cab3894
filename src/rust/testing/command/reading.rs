//! Reads a test command's output for the package and test behind a failure.

use std::collections::BTreeSet;

use camino::Utf8Path;
use cargo_metadata::{Package, Target};

use crate::base::model::Reason;
use crate::base::text::contains_any;
use crate::engine::run::{Run, RunResult, TestName};
use crate::rust::cargo::Workspace;
use crate::system::runner_output;

/// What one test binary, or one package's doctests, printed under `cargo test`.
pub(super) struct Section<'w, 't> {
    pub package: &'w Package,
    pub target: &'w Target,
    pub is_doctests: bool,
    pub text: &'t str,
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

/// `folder` is where Cargo was started.
pub(super) fn sections<'w, 't>(output: &'t str, workspace: &'w Workspace, folder: &Utf8Path) -> Vec<Section<'w, 't>> {
    let mut sections: Vec<Section> = Vec::new();
    let (mut start, mut end): (usize, usize) = (0, 0);
    for line in output.split_inclusive('\n') {
        end += line.len();
        if let Some(section) = announced(line.trim_end(), workspace, folder) {
            sections.push(section);
            start = end;
        } else if let Some(section) = sections.last_mut() {
            section.text = &output[start..end];
        }
    }
    sections
}

/// The section that this line of Cargo's opens.
fn announced<'w>(line: &str, workspace: &'w Workspace, folder: &Utf8Path) -> Option<Section<'w, 'static>> {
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
        let read = std::fs::read_to_string(folder.join(program).with_extension("d")).unwrap_or_default();
        let was_read = |path: &Utf8Path| read.contains(&format!("\n{}:", path.as_str().replace(' ', "\\ ")));
        namesakes.retain(|(_, target)| target.src_path.strip_prefix(&workspace.root).is_ok_and(was_read));
    }
    namesakes.first().map(|(package, target)| Section { package, target, is_doctests: false, text: "" })
}

fn failed_before_tests(output: &str, sign: &str) -> bool {
    // What a failed test prints may quote Cargo too.
    let ran_tests = output.contains("\n     Running ") || !runner_output::failures(output).is_empty();
    !ran_tests && output.lines().any(|line| line.starts_with(sign))
}

/// Whether the compiler refused the code, for a command that prints no JSON. Its errors then point at a place.
pub(super) fn is_refusal(output: &str) -> bool {
    failed_before_tests(output, "error: could not compile `") && output.contains(" --> ")
}

pub(super) fn is_build_script_failure(output: &str) -> bool {
    failed_before_tests(output, "error: failed to run custom build command for `")
}

/// The tests that a failed run names. A target stands in for a test that did not live to be named.
pub(super) fn failures(run: &Run, sections: &[Section], workspace: &Workspace) -> BTreeSet<TestName> {
    let mut failed = BTreeSet::new();
    for section in sections {
        let named = runner_output::failures(section.text);
        failed.extend(named.iter().map(|failure| section.test(&failure.name)));
        if named.is_empty() && section.text.contains(" failed, to rerun pass ") {
            failed.insert(section.whole());
        }
    }
    if sections.is_empty() {
        // nextest starts a test's path with its package.
        let only = workspace.members.first().filter(|_| workspace.members.len() == 1);
        failed.extend(runner_output::failures(&run.output).into_iter().map(|failure| {
            let package = only.or(failure.path.first().and_then(|name| workspace.member(name)));
            TestName { package: package.map(|it| it.name.to_string()).unwrap_or_default(), name: failure.name }
        }));
    }
    if run.result == RunResult::TimedOut && failed.is_empty() {
        failed.extend(sections.last().map(Section::whole));
    }
    failed
}

/// Cargo exits alike however a test ended, so only the output tells.
pub(super) fn reason(output: &str, by_exit: Reason) -> Reason {
    let says = |signs: &[&str]| contains_any(output, signs);
    match by_exit {
        _ if says(&["memory allocation of ", "SIGXFSZ"]) => Reason::Runaway,
        Reason::TestFailed if says(&["(signal: ", "has overflowed its stack", "(test aborted with signal"]) => {
            Reason::Crashed
        }
        reason => reason,
    }
}
