//! The fast tier: one build with every mutant behind a switch, and only the tests that could make a difference.

mod admit;
mod doctests;
mod hunt;
mod memory;

use std::collections::BTreeSet;

use anyhow::Result;

use super::choice::Choice;
use super::task::{Findings, Remarks, Task};
use crate::base::model::{Outcome, Reason, TestNote, TestNoteKind};
use crate::execute::{self, Case, Coverage, Pool, Site};
use crate::rust::compile::{Builder, CargoSetup, Targets, TestBinary};
use crate::rust::project::{Role, SourceFile};
use crate::rust::schemata::{ProbeNumbers, Schemata};
use crate::system::process;
use crate::system::sandbox::{self, Sandbox};
use hunt::Standing;
use memory::Memory;

/// One pass over one workspace, from the first build to the last verdict.
struct Session<'a> {
    task: Task<'a>,
    schemata: Schemata<'a>,
    builder: Builder<'a>,
    pool: Pool<'a>,
    memory: Memory<'a>,
    choice: Choice<'a>,
    cases: Vec<Case>,
    /// These two have an entry for each mutant.
    coverage: Vec<Coverage>,
    standings: Vec<Standing>,
    /// Functions entered by tests that pass only without switches.
    unseen: BTreeSet<u32>,
    /// Whether any test exists, run or not.
    has_tests: bool,
    remarks: Remarks,
}

pub fn judge(task: Task, cargo: &CargoSetup, sandbox: &mut Sandbox, findings: &mut Findings) -> Result<()> {
    let workspace = &task.project.workspace;
    sandbox.link_target(&workspace.root.join("target"));
    let tested = task.tested_packages();
    let needed = workspace.needed_to_test(&tested);
    let (sources, unbuilt): (Vec<&SourceFile>, Vec<&SourceFile>) =
        task.project.sources.iter().partition(|source| source.packages.iter().any(|package| needed.contains(package)));
    let mut memory = Memory::open(task, cargo, sandbox, &sources)?;
    if memory.recall_whole_run(findings) {
        return Ok(());
    }

    let numbers_file = sandbox.folder().join("probes.json");
    let mut numbers: ProbeNumbers = sandbox::load(&numbers_file);
    let prepare = || {
        sandbox
            .sync()
            .and_then(|()| crate::rust::cargo::seed_target(workspace, &workspace.target_dir, &sandbox.target_dir()))
    };
    let (mut schemata, prepared) = rayon::join(|| Schemata::new(&sources, task.mutants, &mut numbers), prepare);
    prepared?;
    sandbox::save(&numbers_file, &numbers)?;
    memory.update(&schemata, None)?;
    let standings: Vec<Standing> =
        (0..task.mutants.len()).map(|mutant| memory.recall(&mut schemata, mutant)).collect::<Result<_>>()?;
    findings.reused = standings.iter().filter(|standing| matches!(standing, Standing::Settled(_))).count();

    let site = Site::new(sandbox, &task.settings.run, &schemata);
    let mut session = Session {
        task,
        builder: Builder::new(cargo, sandbox, &tested, unbuilt.iter().map(|source| source.path.as_str()).collect())?,
        pool: Pool::new(&site)?,
        choice: Choice::new(task),
        cases: Vec::new(),
        coverage: vec![Coverage::default(); task.mutants.len()],
        unseen: BTreeSet::new(),
        has_tests: false,
        remarks: Remarks::default(),
        schemata,
        memory,
        standings,
    };
    let ended = session.run(&tested, &sources);
    findings.outcomes = session.standings.into_iter().map(Standing::into_outcome).collect();
    findings.remarks = session.remarks;
    ended
}

impl Session<'_> {
    fn run(&mut self, tested: &BTreeSet<String>, sources: &[&SourceFile]) -> Result<()> {
        self.task.watch.phase("Building", None);
        if sources.iter().any(|source| source.role == Role::Test && source.text.contains("examples")) {
            // Such tests may start the examples, which `cargo test` would have built.
            self.build(Targets::Everything)?;
        }
        let binaries = self.build(Targets::Tests)?;
        self.note_unbuilt_targets(tested, &binaries);
        if self.builder.may_have_missed_plain_library(&self.schemata, sources) {
            self.build(Targets::Everything)?;
        }

        self.task.watch.phase("Control run", None);
        let tests = self.choice.keep(execute::list_tests(&self.pool, binaries)?);
        self.remarks.tests_count = tests.len();
        self.admit(tests, Targets::Tests)?;
        self.hunt()?;
        self.try_doctests(tested)?;
        self.choice.require_met()?;
        self.conclude()
    }

    fn build(&mut self, targets: Targets) -> Result<Vec<TestBinary>> {
        let binaries = self.builder.build(&mut self.schemata, targets)?;
        self.memory.update(&self.schemata, Some(&self.builder.outside_files))?;
        Ok(binaries)
    }

    fn note_unbuilt_targets(&mut self, tested: &BTreeSet<String>, binaries: &[TestBinary]) {
        for package in tested.iter().filter_map(|name| self.task.project.workspace.member(name)) {
            for target in package.targets.iter().filter(|target| target.test && !target.required_features.is_empty()) {
                if !binaries.iter().any(|binary| binary.source.as_ref() == Some(&target.src_path)) {
                    let message = format!("was not built; it needs --features {}", target.required_features.join(","));
                    self.remarks.notes.insert(TestNote {
                        package: package.name.to_string(),
                        test: target.name.clone(),
                        kind: TestNoteKind::SetAside,
                        message,
                    });
                }
            }
        }
    }

    /// Gives every mutant that is still open its verdict.
    fn conclude(&mut self) -> Result<()> {
        let build_time = self.task.project.workspace.build_time_members();
        let runs_cargo = self.cases.iter().find(|case| case.habits.runs_cargo);
        for mutant in 0..self.standings.len() {
            if !matches!(self.standings[mutant], Standing::Open { .. }) {
                continue;
            }
            let beyond_switches = match runs_cargo {
                _ if build_time.contains(&self.schemata.mutant(mutant).package)
                    || self.builder.compiled.script_files.contains(&self.schemata.mutant(mutant).file) =>
                {
                    Some("this code also runs while other code compiles".to_owned())
                }
                _ if self.schemata.probe_of(mutant).is_some_and(|probe| self.unseen.contains(&probe)) => {
                    Some("a test that runs this code passes only without switches".to_owned())
                }
                Some(case) => Some(format!("`{}` has Cargo build the code again, without switches", case.test.label())),
                None => None,
            };
            let outcome = self.schemata.verdict_without_tests(mutant, &self.builder.compiled).unwrap_or_else(|| {
                match beyond_switches {
                    Some(reason) => Outcome::skipped(Reason::NeedsVerify, reason),
                    None => execute::missed(
                        self.schemata.mutant(mutant),
                        self.schemata.comparison(mutant),
                        &self.coverage[mutant],
                        &self.cases,
                    ),
                }
            });
            self.memory.keep(&self.schemata, mutant, &outcome, None)?;
            self.remarks.no_tests |= !self.has_tests && outcome.status.is_missed();
            self.standings[mutant] = Standing::Settled(Box::new(outcome));
        }

        // Only tests that meet the mutants: the others may not have been run this time.
        let mutated: BTreeSet<u32> =
            (0..self.standings.len()).filter_map(|mutant| self.schemata.probe_of(mutant)).collect();
        let involved = self
            .cases
            .iter()
            .filter(|case| case.doubts() > 0 || case.probes.iter().any(|probe| mutated.contains(probe)));
        self.remarks.notes.extend(involved.flat_map(Case::notes));
        if !process::can_confine() {
            let notice =
                "This system cannot confine a test's writes to its sandbox, so a mutant could change files outside it.";
            self.remarks.notices.insert(notice.to_owned());
        }
        self.remember_cases()?;
        self.memory.keep_whole_run(&self.remarks)
    }
}
