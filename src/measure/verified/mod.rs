//! The verified tier: each mutant is a literal edit, tested by the project's own command.

mod bench;
mod chosen;
mod control;
mod memory;
mod reading;
mod suite;
mod trial;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result};

use super::fast;
use super::task::{Findings, Task};
use crate::base::model::{Disagreement, Outcome, Reason, Status, TestNote, TestNoteKind, Tier};
use crate::rust::compile::{CargoSetup, SuiteFailure};
use crate::rust::syntax;
use crate::system::process;
use crate::system::sandbox::Sandbox;
use bench::Bench;
use memory::Memory;
use suite::Suite;
pub use suite::is_configured;
use trial::{Doubts, Trials};

pub fn judge(task: Task, cargo: &CargoSetup, sandbox: &mut Sandbox, findings: &mut Findings) -> Result<()> {
    run_fast_tier(task, cargo, sandbox, findings)?;
    let fast = &findings.outcomes;
    let due: Vec<usize> = (0..fast.len()).filter(|mutant| is_due(&task, fast[*mutant].as_ref())).collect();
    findings.reused = findings.reused.saturating_sub(due.len());
    if task.settings.run.tier == Tier::Verified {
        // The others tell how the fast tier ran a test.
        findings.remarks.notes.retain(|note| matches!(note.kind, TestNoteKind::Flaky | TestNoteKind::SetAside));
    }
    findings.remarks.notes.retain(|note| !note.message.contains("--verify"));
    recheck(task, cargo, sandbox, &due, findings)
}

/// Replaces the fast tier's verdicts on the `due` mutants with those of literal edits.
pub fn recheck(
    task: Task,
    cargo: &CargoSetup,
    sandbox: &Sandbox,
    due: &[usize],
    findings: &mut Findings,
) -> Result<()> {
    let fast = findings.outcomes.clone();
    let memory = Memory::open(&task, cargo, sandbox)?;
    let mut verified: BTreeMap<usize, Outcome> =
        due.iter().filter_map(|mutant| Some((*mutant, memory.recall(task.mutants[*mutant])?))).collect();
    findings.reused += verified.len();
    let open: Vec<usize> = due.iter().copied().filter(|mutant| !verified.contains_key(mutant)).collect();
    let mut session = Session { task, cargo, sandbox, fast: &fast, memory: &memory, verified: &mut verified };
    let ended = session.run(&open, &findings.remarks.notes);
    let learnt = memory.remarks();
    findings.remarks.notes.extend(learnt.notes);
    findings.remarks.notices.extend(learnt.notices);
    findings.remarks.tests_count = findings.remarks.tests_count.max(learnt.tests_count);
    findings.remarks.no_tests &= !suite::is_configured(task.settings);

    for &mutant in due {
        let (fast, verified) = (fast[mutant].as_ref(), verified.remove(&mutant));
        if let (Some(fast), Some(verified)) = (fast.map(|it| it.status), verified.as_ref().map(|it| it.status))
            && (fast.is_detected() && verified.is_missed() || fast.is_missed() && verified.is_detected())
        {
            findings.disagreements.push(Disagreement { id: task.mutants[mutant].id.clone(), fast, verified });
        }
        // Only the fast tier sees which tests came near a survivor.
        let explained = |verified: Outcome| {
            fast.filter(|fast| fast.status.is_missed() && verified.status.is_missed()).cloned().unwrap_or(verified)
        };
        findings.outcomes[mutant] = verified.map(explained);
    }
    ended
}

/// A literal edit may work where switches do not, so few of the fast tier's failures end the run.
fn run_fast_tier(task: Task, cargo: &CargoSetup, sandbox: &mut Sandbox, findings: &mut Findings) -> Result<()> {
    let Err(error) = fast::judge(task, cargo, sandbox, findings) else { return Ok(()) };
    let does_not_build = error.is::<SuiteFailure>() && findings.remarks.tests_count == 0;
    let is_final = process::interrupted().is_some() || does_not_build && !suite::is_configured(task.settings);
    if is_final && task.settings.run.tier == Tier::VerifiedSurvivors {
        return Err(error);
    }
    *findings = Findings::for_task(&task);
    if is_final {
        return Err(error);
    }
    let cause = SuiteFailure::headline(&error);
    findings
        .remarks
        .notices
        .insert(format!("The fast tier gave no verdicts, so every mutant was a literal edit: {cause}"));
    Ok(())
}

/// Whether a mutant with this verdict from the fast tier gets a literal edit.
fn is_due(task: &Task, fast: Option<&Outcome>) -> bool {
    let Some(fast) = fast else { return true };
    match fast.status {
        // A configured command may switch on other features.
        Status::NotCompiled => suite::is_configured(task.settings),
        Status::Killed | Status::TimedOut | Status::Unviable => task.settings.run.tier == Tier::Verified,
        Status::Skipped => fast.reason == Some(Reason::NeedsVerify),
        Status::Survived | Status::NoCoverage | Status::Error => true,
    }
}

struct Session<'a> {
    task: Task<'a>,
    cargo: &'a CargoSetup<'a>,
    sandbox: &'a Sandbox<'a>,
    fast: &'a [Option<Outcome>],
    memory: &'a Memory,
    verified: &'a mut BTreeMap<usize, Outcome>,
}

impl Session<'_> {
    fn run(&mut self, open: &[usize], notes: &BTreeSet<TestNote>) -> Result<()> {
        if open.is_empty() {
            return Ok(());
        }
        let (task, workspace) = (self.task, &self.task.project.workspace);
        self.sandbox.sync()?;
        crate::rust::cargo::seed_target(workspace, &workspace.target_dir, &self.sandbox.target_dir())?;
        let doubts = Doubts::new(notes.iter().chain(&self.memory.remarks().notes));
        let mut benches: Vec<Bench> = Vec::new();
        for (packages, mutants) in self.by_witnesses(open) {
            task.watch.phase("Running the test command", None);
            let count = task.settings.run.workers.clamp(1, mutants.len());
            for index in benches.len()..count {
                benches.push(Bench::new(self.cargo, self.sandbox, index)?);
            }
            let mut suite = Suite::new(&task, self.cargo, &packages);
            chosen::narrow(&task, &mut suite, &mut benches[0], self.memory)?;
            let sample =
                task.project.source(&task.mutants[mutants[0]].file).context("a mutant lies outside the workspace")?;
            let count = control::establish(&mut suite, &mut benches[..count], sample, &doubts, self.memory)?;
            let trials = Trials::new(task, &suite, &doubts, self.memory);
            let mut due = mutants.clone();
            while !due.is_empty() {
                let known = doubts.count();
                self.try_all(&trials, &mut benches[..count], &due)?;
                // A test may have earned kills before it gave itself away.
                due = mutants.clone();
                due.retain(|mutant| {
                    doubts.count() > known && doubts.taint(&self.verified[mutant], self.fast[*mutant].as_ref())
                });
            }
        }
        Ok(())
    }

    /// The mutants, by the packages whose tests can reach them.
    fn by_witnesses(&self, mutants: &[usize]) -> BTreeMap<BTreeSet<String>, Vec<usize>> {
        let settings = self.task.settings;
        // A feature or a test that the user names may belong to any of the packages.
        let together = !settings.cargo.features.is_empty() || !settings.run.tests.is_empty();
        let all = self.task.tested_packages();
        let mut groups: BTreeMap<BTreeSet<String>, Vec<usize>> = BTreeMap::new();
        for mutant in mutants {
            let source = self.task.project.source(&self.task.mutants[*mutant].file).filter(|_| !together);
            groups.entry(source.map_or_else(|| all.clone(), |it| self.task.witnesses(it))).or_default().push(*mutant);
        }
        groups
    }

    fn try_all(&mut self, trials: &Trials, benches: &mut [Bench], mutants: &[usize]) -> Result<()> {
        let (task, fast, memory) = (self.task, self.fast, self.memory);
        task.watch.phase("Verifying mutants", Some(mutants.len()));
        let (next, verified) = (AtomicUsize::new(0), Mutex::new(&mut *self.verified));
        let take_mutants = |bench: &mut Bench| -> Result<()> {
            while let Some(&mutant) = mutants.get(next.fetch_add(1, Ordering::Relaxed)) {
                let outcome = trials.judge(bench, task.mutants[mutant], fast[mutant].as_ref())?;
                memory.keep(task.mutants[mutant], &outcome)?;
                verified.lock().unwrap_or_else(PoisonError::into_inner).insert(mutant, outcome);
                task.watch.step();
            }
            Ok(())
        };
        on_each(benches, |bench| take_mutants(bench).inspect_err(|_| next.store(mutants.len(), Ordering::Relaxed)))
            .map(drop)
    }
}

/// Does `work` at every bench at once.
fn on_each<T: Send>(benches: &mut [Bench], work: impl Fn(&mut Bench) -> Result<T> + Sync) -> Result<Vec<T>> {
    std::thread::scope(|threads| {
        let start =
            |bench| std::thread::Builder::new().stack_size(syntax::STACK_SIZE).spawn_scoped(threads, || work(bench));
        let started = benches.iter_mut().map(start).collect::<std::io::Result<Vec<_>>>()?;
        started
            .into_iter()
            .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}
