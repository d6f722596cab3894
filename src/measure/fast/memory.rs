//! What earlier runs found that still holds: verdicts, and which functions each test enters.
//!
//! A test is taken to do the same again if the functions that it entered, and all that is not a function, are as
//! they were.

use std::collections::BTreeSet;

use anyhow::Result;
use camino::Utf8PathBuf;

use super::hunt::Standing;
use crate::base::model::{Outcome, Status, digest};
use crate::execute::{Needs, Test};
use crate::measure::inputs::{Inputs, inputs};
use crate::measure::task::{Findings, Remarks, Task};
use crate::measure::verdicts::Verdicts;
use crate::rust::compile::CargoSetup;
use crate::rust::project::SourceFile;
use crate::rust::schemata::Schemata;
use crate::system::sandbox::{self, Sandbox};

/// A verdict that depends on more functions than this is kept only for an unchanged tree, to bound the cache.
const MOST_PROBES: usize = 1000;

pub(super) struct Memory<'a> {
    task: Task<'a>,
    cargo: &'a CargoSetup<'a>,
    sandbox: &'a Sandbox<'a>,
    sources: &'a [&'a SourceFile],
    outside: BTreeSet<Utf8PathBuf>,
    inputs: Inputs,
    /// The inputs apart from functions' bodies.
    frame: String,
    saved: Verdicts,
}

fn test_name(test: &Test) -> String {
    format!("{} {:?} {}", test.binary.package, test.binary.source, test.label())
}

impl<'a> Memory<'a> {
    pub fn open(
        task: Task<'a>,
        cargo: &'a CargoSetup,
        sandbox: &'a Sandbox,
        sources: &'a [&SourceFile],
    ) -> Result<Memory<'a>> {
        let outside: BTreeSet<Utf8PathBuf> = sandbox::load(&sandbox.folder().join("outside.json"));
        let file = if task.focus.is_some() { "base-verdicts.jsonl" } else { "verdicts.jsonl" };
        let mut saved = Verdicts::open(&sandbox.folder().join(file), task.settings.run.cache)?;
        sources.iter().for_each(|source| saved.redactor.learn(&source.text));
        let inputs = inputs(&task, cargo, sandbox, sources, &outside);
        Ok(Memory { task, cargo, sandbox, sources, outside, inputs, frame: String::new(), saved })
    }

    /// Takes in the schemata as they now are, and the files beyond the root that a build has read.
    pub fn update(&mut self, schemata: &Schemata, outside: Option<&BTreeSet<Utf8PathBuf>>) -> Result<()> {
        if let Some(outside) = outside.filter(|outside| !outside.is_subset(&self.outside)) {
            self.outside.extend(outside.iter().cloned());
            sandbox::save(&self.sandbox.folder().join("outside.json"), &self.outside)?;
            self.inputs = inputs(&self.task, self.cargo, self.sandbox, self.sources, &self.outside);
        }
        // No probe sees what runs inside the compiler.
        let build_time = self.task.project.workspace.build_time_members();
        let skeleton = schemata.skeleton(|source| source.packages.iter().any(|package| build_time.contains(package)));
        self.frame = digest([&self.inputs.surroundings, &skeleton]);
        Ok(())
    }

    /// The digest of all that a run through these functions depends on.
    fn inputs_of(&self, schemata: &Schemata, probes: &[u32]) -> String {
        let functions = probes.iter().map(|probe| schemata.function_of(*probe));
        let bodies =
            functions.flat_map(|function| function.map_or(["", ""], |function| [&function.key, &function.digest]));
        digest(bodies.chain([self.frame.as_str()]))
    }

    fn run_name(&self) -> String {
        digest(self.task.mutants.iter().map(|mutant| &mutant.id))
    }

    /// Fills in `findings` if this very run has been made before.
    pub fn recall_whole_run(&self, findings: &mut Findings) -> bool {
        let unchanged = |_: &[u32]| self.inputs.everything.clone();
        let Some(remarks) = self.saved.get(&self.run_name(), unchanged) else { return false };
        let outcomes: Vec<Option<Outcome>> =
            self.task.mutants.iter().map(|mutant| self.saved.get(&mutant.id, unchanged)).collect();
        let complete = outcomes.iter().all(Option::is_some);
        if complete {
            (findings.reused, findings.outcomes, findings.remarks) = (outcomes.len(), outcomes, remarks);
        }
        complete
    }

    pub fn keep_whole_run(&self, remarks: &Remarks) -> Result<()> {
        self.saved.put(&self.run_name(), remarks, &[&self.inputs.everything], &[])
    }

    pub fn recall(&self, schemata: &mut Schemata, mutant: usize) -> Result<Standing> {
        let id = &schemata.mutant(mutant).id;
        let outcome = if let Some(outcome) = self.saved.get(id, |_| self.inputs.everything.clone()) {
            outcome
        } else if let Some(outcome) = self.saved.get(id, |probes| self.inputs_of(schemata, probes)) {
            self.keep(schemata, mutant, &outcome, Some(self.saved.probes(id)))?;
            outcome
        } else {
            return Ok(Standing::default());
        };
        if outcome.status == Status::Unviable {
            schemata.drop_switch(mutant, outcome.clone());
        }
        Ok(Standing::Settled(Box::new(outcome)))
    }

    /// `entered` are the functions that the killing test ran. Any new test could catch a survivor, so it has none.
    pub fn keep(&self, schemata: &Schemata, mutant: usize, outcome: &Outcome, entered: Option<&[u32]>) -> Result<()> {
        let own = schemata.probe_of(mutant);
        let probes = match outcome.status {
            Status::Killed => entered.filter(|probes| probes.len() <= MOST_PROBES).unwrap_or_default(),
            Status::Unviable => own.as_slice(),
            _ => &[],
        };
        let narrow = (!probes.is_empty()).then(|| self.inputs_of(schemata, probes));
        let inputs: Vec<&str> = [self.inputs.everything.as_str()].into_iter().chain(narrow.as_deref()).collect();
        self.saved.put(&schemata.mutant(mutant).id, outcome, &inputs, probes)
    }

    /// For a kill by a test that is no longer trusted.
    pub fn forget(&self, schemata: &Schemata, mutant: usize) -> Result<()> {
        self.saved.put(&schemata.mutant(mutant).id, &(), &[], &[])
    }

    /// The functions that the tests known as `name` enter, if nothing that they depend on has changed.
    pub fn reach(&self, schemata: &Schemata, name: &str) -> Option<&[u32]> {
        let holds = self.saved.get(name, |probes| self.inputs_of(schemata, probes));
        holds.map(|()| self.saved.probes(name))
    }

    pub fn keep_reach(&self, schemata: &Schemata, name: &str, probes: &[u32]) -> Result<()> {
        if self.reach(schemata, name) == Some(probes) {
            return Ok(());
        }
        self.saved.put(name, &(), &[&self.inputs_of(schemata, probes)], probes)
    }

    pub fn reach_of_test(&self, schemata: &Schemata, test: &Test) -> Option<&[u32]> {
        self.reach(schemata, &test_name(test))
    }

    pub fn keep_test(&self, schemata: &Schemata, test: &Test, probes: &[u32]) -> Result<()> {
        self.keep_reach(schemata, &test_name(test), probes)
    }

    /// Finding out what a test needs is slow, so it is kept for as long as the test's own code is unchanged.
    pub fn needs_of(&self, schemata: &Schemata, test: &Test) -> Needs {
        self.saved.get(&format!("needs {}", test_name(test)), |probes| test_code(schemata, probes)).unwrap_or_default()
    }

    pub fn keep_needs(&self, schemata: &Schemata, test: &Test, needs: &Needs, probes: &[u32]) -> Result<()> {
        self.saved.put(&format!("needs {}", test_name(test)), needs, &[&test_code(schemata, probes)], probes)
    }

    /// The filters that together select every doctest, if no documentation has changed.
    pub fn doctest_filters(&self) -> Option<Vec<String>> {
        self.saved.get("doctests", |_| self.frame.clone())
    }

    pub fn keep_doctest_filters(&self, filters: &[&str]) -> Result<()> {
        self.saved.put("doctests", &filters, &[&self.frame], &[])
    }
}

fn test_code(schemata: &Schemata, probes: &[u32]) -> String {
    let functions = probes.iter().filter_map(|probe| schemata.function_of(*probe));
    digest(functions.filter(|function| function.is_test_code).map(|function| &function.digest))
}
