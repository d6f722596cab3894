//! A workspace's tests with every mutant behind a switch, built in stages.

mod survey;

use std::collections::{BTreeSet, HashMap};
use std::ops::RangeInclusive;
use std::sync::Arc;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use super::choice::Choice;
use super::launcher::{Launcher, RustTest};
use super::packages::{self, Packages};
use super::{Focus, Subject};
use crate::base::model::{
    FunctionId, Mutant, MutantIndex, NondeterminismHints, Reason, TestIndex, TestNote, TestNoteKind, WorkerIndex,
    digest,
};
use crate::engine::failure;
use crate::engine::limits::Conditions;
use crate::engine::run::{Run, TestName};
use crate::engine::stopwatch::Stopwatch;
use crate::engine::suite::{Mode, ProgramIndex, Stage, Suite, SwitchVerdict, Test, TestKind};
use crate::engine::task::{Care, Task};
use crate::rust::cargo;
use crate::rust::changed_tests::ChangedTests;
use crate::rust::compile::{Builder, Harness, Targets, TestBinary};
use crate::rust::project::{Role, SourceFile};
use crate::rust::schemata::{Function, ProbeNumbers, Schemata};
use crate::system::process;
use crate::system::sandbox::{self, Sandbox};

pub struct SwitchedSuite<'a> {
    subject: Subject<'a>,
    watch: &'a Stopwatch<'a>,
    packages: Packages,
    schemata: Schemata<'a>,
    /// The same without switches, until it has served for a survey.
    bare: Option<Schemata<'a>>,
    builder: Builder<'a>,
    launcher: Launcher<'a>,
    choice: Choice<'a>,
    /// The stages that are left, the next one last.
    stages: Vec<StageKind>,
    /// By `TestIndex`, each with the arguments that run it.
    tests: Vec<(RustTest, Vec<String>)>,
    /// By `ProgramIndex`, each with all the tests that it lists.
    programs: Vec<Vec<RustTest>>,
    /// For each mutated file, the members that depend on it.
    dependents: HashMap<&'a Utf8Path, BTreeSet<String>>,
    build_time_members: BTreeSet<String>,
    /// Of all code whose use no test can be seen to make, as it was built last.
    non_body_digest: String,
}

#[derive(Clone, Copy, PartialEq)]
enum StageKind {
    Tests,
    Doctests,
    OutsidersTests,
}

/// Schemata whose functions keep their ids from run to run, so that editing one changes no other's text.
pub fn numbered_schemata<'a>(
    sandbox: &Sandbox,
    sources: &[&'a SourceFile],
    mutants: &[&'a Mutant],
) -> Result<Schemata<'a>> {
    let file = sandbox.folder().join("functions.json");
    let mut numbers: ProbeNumbers = sandbox::load(&file);
    let schemata = Schemata::new(sources, mutants, &mut numbers);
    sandbox::save(&file, &numbers)?;
    Ok(schemata)
}

impl<'a> SwitchedSuite<'a> {
    pub fn new(subject: Subject<'a>, sandbox: &'a Sandbox, Task { mutants, watch, .. }: Task<'a>) -> Result<Self> {
        let (project, workspace) = (subject.project, &subject.cargo.workspace);
        let needed = workspace.needed_to_test(&subject.tested);
        let sources: Vec<&SourceFile> =
            project.sources.iter().filter(|source| source.packages.iter().any(|name| needed.contains(name))).collect();
        let prepare = || {
            sandbox.sync()?;
            cargo::seed_target(workspace, &workspace.target_dir, &sandbox.target_dir())?;
            anyhow::Ok(Packages::choose(&subject, sandbox))
        };
        let (schemata, packages) = rayon::join(|| numbered_schemata(sandbox, &sources, mutants), prepare);
        let (schemata, packages) = (schemata?, packages?);
        let has_survey = subject.focus.is_some_and(|focus| survey::is_worthwhile(focus, mutants.len()));
        let files: BTreeSet<&Utf8Path> = mutants.iter().map(|mutant| mutant.file.as_path()).collect();
        Ok(SwitchedSuite {
            watch,
            packages,
            builder: Builder::new(subject.cargo, sandbox, project)?,
            launcher: Launcher::new(sandbox, subject.cargo, subject.options, &schemata)?,
            schemata,
            bare: has_survey.then(|| numbered_schemata(sandbox, &sources, &[])).transpose()?,
            choice: Choice::new(&subject),
            stages: vec![StageKind::OutsidersTests, StageKind::Doctests, StageKind::Tests],
            tests: Vec::new(),
            programs: Vec::new(),
            dependents: files.into_iter().map(|file| (file, project.dependent_packages(file))).collect(),
            build_time_members: workspace.build_time_members(),
            non_body_digest: String::new(),
            subject,
        })
    }

    /// Builds all that `cargo test` would, so that code which it refuses gets no score.
    fn build_tests(&mut self, stage: &mut Stage) -> Result<Vec<TestBinary>> {
        self.watch.phase("Building", None);
        let chosen = self.targets_in_focus();
        let targets = if chosen.is_empty() { Targets::Tests } else { Targets::Some(&chosen) };
        if !chosen.is_empty() {
            // A test that starts an example has to fail, and not run one that has other switches in it.
            self.builder.remove_examples()?;
        }
        if let Some((focus, bare)) = self.subject.focus.zip(self.bare.take()) {
            // Whatever has stopped the survey will show in the build with all switches.
            self.drop_unreached_switches(focus, bare, targets).or_else(|_| process::check_interrupt())?;
        }
        let tested = &self.subject.tested;
        let mut built = self.builder.build(&mut self.schemata, (&self.packages.built, targets));
        if let Err(error) = &built
            && self.packages.built != *tested
            && process::check_interrupt().is_ok()
        {
            stage.notices.push(packages::not_unified(&failure::headline(error)));
            self.packages = Packages { built: tested.clone(), outsiders: BTreeSet::new() };
            built = self.builder.build(&mut self.schemata, (tested, targets));
        }
        let mut binaries = built?;
        binaries.retain(|binary| tested.contains(&binary.package));
        stage.notes = self.unbuilt_targets(&binaries);
        Ok(binaries)
    }

    /// Cargo's arguments for the only programs that can hold a changed test. Empty if all have to be built.
    fn targets_in_focus(&self) -> Vec<String> {
        let Some(Focus { changed, care: Care::Quick }) = self.subject.focus else { return Vec::new() };
        let targets = self.subject.cargo.workspace.members.iter().flat_map(|member| &member.targets);
        // Cargo builds examples for the tests only when it is given no target.
        let mut tests = self.subject.project.sources.iter().filter(|source| source.role == Role::Test);
        if targets.clone().any(|it| it.is_example()) && tests.any(|it| it.text.contains("\"examples\"")) {
            return Vec::new();
        }
        let argument = |root: &Utf8PathBuf| {
            let target = targets.clone().find(|it| it.src_path == *root)?;
            // Cargo leaves such a target out in silence, but not if it is named.
            cargo::test_argument(target).filter(|_| target.test && target.required_features.is_empty())
        };
        let arguments: Option<BTreeSet<String>> = changed.iter().flat_map(|tests| &tests.roots).map(argument).collect();
        arguments.into_iter().flatten().collect()
    }

    fn unbuilt_targets(&self, binaries: &[TestBinary]) -> Vec<TestNote> {
        let mut notes = Vec::new();
        for package in self.subject.tested.iter().filter_map(|name| self.subject.cargo.workspace.member(name)) {
            for target in package.targets.iter().filter(|target| target.test && !target.required_features.is_empty()) {
                if !binaries.iter().any(|binary| binary.source.as_ref() == Some(&target.src_path)) {
                    let name = TestName { package: package.name.to_string(), name: target.name.clone() };
                    let message = format!("was not built; it needs --features {}", target.required_features.join(","));
                    notes.push(name.note(TestNoteKind::SetAside, message));
                }
            }
        }
        notes
    }

    /// Doctests are slow to build, so they wait until a mutant has outlived the other tests.
    fn build_doctests(&mut self, stage: &mut Stage) -> Result<Vec<TestBinary>> {
        let documented = self.subject.cargo.workspace.with_doctests(&self.subject.tested);
        if documented.is_empty()
            || self.subject.focus.is_some_and(|focus| focus.changed.iter().all(|it| it.doctests.is_empty()))
        {
            return Ok(Vec::new());
        }
        if !self.choice.wants_doctests() {
            stage
                .notices
                .push("Doctests were not run, since --tests does not name them; add `doctests` to it.".to_owned());
            return Ok(Vec::new());
        }
        self.watch.phase("Building doctests", None);
        let changed = self.subject.focus.iter().flat_map(|focus| focus.changed).flat_map(|it| it.doctests.clone());
        let filters = changed.sorted().dedup().collect_vec();
        self.builder.build_doctests(&mut self.schemata, &self.packages.built, &documented, &filters)
    }

    fn build_outsiders_tests(&mut self, stage: &mut Stage) -> Result<Vec<TestBinary>> {
        if self.packages.outsiders.is_empty() {
            return Ok(Vec::new());
        }
        self.watch.phase("Building the other members' tests", None);
        stage.must_pass = false;
        let all = self.subject.cargo.workspace.member_names();
        let mut binaries = self.builder.build(&mut self.schemata, (&all, Targets::Tests)).or_else(|error| {
            stage.notices.push(packages::not_unified(&failure::headline(&error)));
            process::check_interrupt().map(|()| Vec::new())
        })?;
        binaries.retain(|binary| self.packages.outsiders.contains(&binary.package));
        Ok(binaries)
    }

    /// Gives the listed tests that `--tests` chooses their indices.
    fn register(&mut self, listed: Vec<RustTest>) -> Vec<Test> {
        let first = self.programs.len();
        self.programs.extend(listed.chunk_by(|one, other| Arc::ptr_eq(&one.binary, &other.binary)).map(<[_]>::to_vec));
        let (mut chosen, mut tests) = (self.choice.keep(listed), Vec::new());
        self.subject.focus.inspect(|focus| focus.narrow(&mut chosen));
        for test in chosen {
            let is_own = |program: &Vec<RustTest>| Arc::ptr_eq(&program[0].binary, &test.binary);
            let kind = match self.programs[first..].iter().position(is_own).filter(|_| test.name.is_some()) {
                Some(at) => TestKind::InProgram(ProgramIndex(first + at)),
                None => TestKind::Standalone,
            };
            let arguments = RustTest::arguments([&test]);
            tests.push(self.add(test, arguments, kind));
        }
        tests
    }

    fn add(&mut self, test: RustTest, arguments: Vec<String>, kind: TestKind) -> Test {
        let key = format!("{} {:?} {}", test.binary.package, test.binary.source, test.label());
        let (index, name) = (TestIndex(self.tests.len()), test.test_name());
        self.tests.push((test, arguments));
        Test { index, name, key, kind }
    }

    fn entered<'s>(&'s self, functions: &'s [FunctionId]) -> impl Iterator<Item = &'s Function> {
        functions.iter().filter_map(|id| self.schemata.function_of(id.0))
    }

    fn runs_at_build_time(&self, file: &Utf8Path, packages: &[String]) -> bool {
        packages.iter().any(|name| self.build_time_members.contains(name))
            || self.builder.compiled.script_files.contains(file)
    }

    /// Always true if the run has no focus.
    fn uses_changed_code(&self, binary: &TestBinary, functions: &[FunctionId]) -> bool {
        self.subject.focus.is_none_or(|focus| focus.changed.iter().any(|changed| self.uses(binary, functions, changed)))
    }

    /// Whether a test that entered `functions` runs test code that has changed since.
    fn uses(&self, binary: &TestBinary, functions: &[FunctionId], changed: &ChangedTests) -> bool {
        if binary.package != changed.package {
            return false;
        }
        if binary.is_doctest() {
            let file = binary.name.split_once(" - ").map(|(file, _)| file);
            return !changed.doctests.is_empty()
                && file.is_none_or(|file| changed.path.ends_with(file) || !file.ends_with(".rs"));
        }
        let mut test_code = self.entered(functions).filter(|function| function.is_test_code).peekable();
        // A test that a macro wrote does not report its entry, so it may be any of the changed ones.
        let is_unplaced = test_code.peek().is_none();
        let is_changed = |lines: &RangeInclusive<usize>| {
            changed.whole_file
                || changed.lines.iter().any(|old| old.start() <= lines.end() && lines.start() <= old.end())
        };
        (is_unplaced && (changed.whole_file || !changed.lines.is_empty()))
            || test_code.any(|function| function.file == changed.path && is_changed(&function.lines))
    }
}

impl Suite for SwitchedSuite<'_> {
    fn next_stage(&mut self, open: &[MutantIndex]) -> Result<Option<Stage>> {
        let is_needed = |kind: &mut StageKind| *kind == StageKind::Tests || !open.is_empty() || self.choice.is_unmet();
        let Some(kind) = self.stages.pop_if(is_needed) else { return self.choice.require_met().map(|()| None) };
        let mut stage = Stage { must_pass: true, ..Stage::default() };
        let binaries = match kind {
            StageKind::Tests => self.build_tests(&mut stage)?,
            StageKind::Doctests => self.build_doctests(&mut stage)?,
            StageKind::OutsidersTests => self.build_outsiders_tests(&mut stage)?,
        };
        self.non_body_digest = self.schemata.skeleton(|source| self.runs_at_build_time(&source.path, &source.packages));
        stage.outside_files = self.builder.outside_files.iter().cloned().collect();
        stage.tests = self.register(self.launcher.list(binaries)?);
        Ok(Some(stage))
    }

    fn whole_program(&mut self, program: ProgramIndex, left_out: &[TestIndex]) -> Option<Test> {
        let listed = &self.programs[program.0];
        let binary = listed[0].binary.clone();
        let is_wanted = |(index, (test, _)): &(usize, &(RustTest, _))| {
            Arc::ptr_eq(&test.binary, &binary) && !left_out.contains(&TestIndex(*index))
        };
        let wanted: BTreeSet<&str> =
            self.tests.iter().enumerate().filter(is_wanted).map(|(_, (it, _))| it.label()).collect();
        wanted.first()?;
        // A command line has a limit, so it gets the shorter list.
        let skipped = listed.iter().map(RustTest::label).filter(|name| !wanted.contains(name));
        let names: Vec<String> = match wanted.len() * 2 < listed.len() {
            true => wanted.iter().map(|name| (*name).to_owned()).collect(),
            false => skipped.map(|name| format!("--skip={name}")).collect(),
        };
        let arguments = ["--color=never", "--exact"].map(String::from).into_iter().chain(names).collect();
        Some(self.add(RustTest { binary, name: None }, arguments, TestKind::WholeProgram))
    }

    fn run(&self, worker: WorkerIndex, tests: &[TestIndex], mode: Mode, conditions: Conditions) -> Result<Run> {
        let (first, arguments) = &self.tests[tests[0].0];
        if tests.len() > 1 {
            let arguments = RustTest::arguments(tests.iter().map(|test| &self.tests[test.0].0));
            return self.launcher.run(worker, (&first.binary, &arguments, true), mode, conditions);
        }
        let holds_many =
            first.name.is_none() && matches!(first.binary.harness, Harness::Libtest | Harness::MergedDoctests);
        self.launcher.run(worker, (&first.binary, arguments, holds_many), mode, conditions)
    }

    fn without_switch(&self, mutant: MutantIndex) -> Option<SwitchVerdict> {
        let outcome = self.schemata.verdict_without_tests(mutant.0, &self.builder.compiled)?;
        Some(match outcome.reason {
            Some(Reason::NeedsVerify) => SwitchVerdict::NoSwitch {
                cause: outcome.explanation.unwrap_or_default(),
                is_constant: self.schemata.is_evaluated_early(mutant.0),
                may_be_left_out: self.schemata.is_unmarked(mutant.0, &self.builder.compiled),
            },
            _ => SwitchVerdict::Final(outcome),
        })
    }

    fn blind_spot(&self, mutant: MutantIndex) -> Option<String> {
        let Mutant { file, package, .. } = self.schemata.mutant(mutant.0);
        let is_blind = self.runs_at_build_time(file, std::slice::from_ref(package));
        is_blind.then(|| "this code also runs while other code compiles".to_owned())
    }

    fn function_of(&self, mutant: MutantIndex) -> Option<FunctionId> {
        self.schemata.probe_of(mutant.0).map(FunctionId)
    }

    fn can_reach(&self, test: TestIndex, mutant: MutantIndex) -> bool {
        let package = &self.tests[test.0].0.binary.package;
        self.dependents[self.schemata.mutant(mutant.0).file.as_path()].contains(package)
            || self.packages.outsiders.contains(package)
    }

    fn comparison(&self, mutant: MutantIndex) -> Option<&str> {
        self.schemata.comparison(mutant.0)
    }

    fn hints(&self, functions: &[FunctionId]) -> NondeterminismHints {
        self.entered(functions).fold(NondeterminismHints::default(), |all, function| all.join(function.hints))
    }

    fn code_digest(&self, functions: &[FunctionId]) -> String {
        digest(self.entered(functions).flat_map(|it| [&it.key, &it.digest]).chain([&self.non_body_digest]))
    }

    fn test_code_digest(&self, functions: &[FunctionId]) -> String {
        digest(self.entered(functions).filter(|function| function.is_test_code).map(|function| &function.digest))
    }

    fn is_in_focus(&self, test: TestIndex, functions: &[FunctionId]) -> bool {
        self.uses_changed_code(&self.tests[test.0].0.binary, functions)
    }
}
