//! The ways down for one project's mutants: a switch, else a literal edit, else no verdict.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use anyhow::{Context, Result};
use parking_lot::Mutex;

use super::batches::batches;
use super::failure::{self, NoVerdict};
use super::language::Project;
use super::literal::{self, Due, LiteralTier};
use super::pool::Pool;
use super::run::TestName;
use super::suite::SwitchVerdict;
use super::switches::{self, RequireGreen, SwitchResults};
use super::task::{Purpose, SuiteNotes, Task};
use crate::base::model::{Disagreement, Mutant, MutantIndex, Outcome, Reason, Status, TestNoteKind, Tier};
use crate::base::text::counted;
use crate::system::process;
use crate::system::sandbox::Sandbox;

const LITERAL_NOTES: &str = "notes on literal edits";

/// Filled in as the work goes, so that an interrupted run still has what was done.
#[derive(Default)]
pub struct TierResults {
    /// By the mutant's id.
    pub outcomes: BTreeMap<String, Outcome>,
    pub reused: usize,
    pub notes: SuiteNotes,
    pub disagreements: Vec<Disagreement>,
}

/// One project in a sandbox.
struct Tiers<'a> {
    project: &'a dyn Project,
    sandbox: &'a Sandbox<'a>,
    task: Task<'a>,
    literal: LiteralTier<'a>,
}

pub fn judge(task: Task, project: &dyn Project, sandbox: &Sandbox, results: &mut TierResults) -> Result<()> {
    let source = |mutant: &&Mutant| project.source(&mutant.file).context("a mutant lies outside the project");
    let sources =
        task.mutants.iter().map(|it| Ok((it.file.as_path(), source(it)?))).collect::<Result<BTreeMap<_, _>>>()?;
    let literal = LiteralTier { task, sources: &sources, outcomes: Mutex::default() };
    let tiers = Tiers { project, sandbox, task, literal };

    let mut fast = SwitchResults::default();
    let ended = tiers.run_switches(&mut fast);
    if fast.notes.gave_up {
        results.notes.gave_up = true;
        return ended.map(drop);
    }
    let due: Vec<Due> = batches(task.mutants, task.options)
        .into_iter()
        .flatten()
        .filter_map(|mutant| tiers.due(mutant, fast.verdicts[mutant.0].as_ref()))
        .collect();
    let ended = ended.and_then(|notice| {
        let ended = tiers.run_literal_edits(&due, &mut fast);
        // Where the project's own command fails too, the switches are not to blame.
        let is_red = ended.as_ref().is_err_and(|error| error.is::<NoVerdict>());
        fast.notes.notices.extend(notice.filter(|_| !is_red));
        ended
    });
    tiers.combine(fast, &due, results);
    ended
}

impl Tiers<'_> {
    /// A literal edit may work where switches do not, so few of their failures end the run. The rest give a notice.
    fn run_switches(&self, fast: &mut SwitchResults) -> Result<Option<String>> {
        let is_green = OnceLock::new();
        let require_green = |_: &[&TestName]| match is_green.get() {
            Some(()) => Ok(()),
            None => self.require_green().map(|()| *is_green.get_or_init(|| ())),
        };
        let require_green = (!self.task.purpose.is_old_tests()).then_some::<RequireGreen>(&require_green);
        let build = || self.project.with_switches(self.sandbox, self.task);
        let Err(error) = switches::judge(self.task, build, require_green, fast) else { return Ok(None) };
        if error.is::<NoVerdict>() || process::check_interrupt().is_err() || self.task.purpose.is_old_tests() {
            return Err(error);
        }
        let cause = failure::headline(&error);
        tracing::debug!("switches do not work: {error:#}");
        Ok(Some(format!(
            "Switches do not work here, so mutants were judged by literal edits, which is slower: {cause}"
        )))
    }

    fn require_green(&self) -> Result<()> {
        let command = self.project.test_command(self.sandbox, self.task.mutants, &[])?;
        self.literal.start(&*command, command.parts(), &Pool::new(1)?, &[], &BTreeSet::new()).map(drop)
    }

    /// `None` if what switches say of the mutant stands.
    fn due(&self, mutant: MutantIndex, fast: Option<&SwitchVerdict>) -> Option<Due> {
        let (tier, has_own_command) = (self.task.options.tier, self.task.options.has_own_command());
        let is_asked_for = tier != Tier::Fast;
        let mut due = Due { mutant, caught_by: None, was_missed: false, is_compiled: !has_own_command };
        let is_due = match fast {
            None => {
                due.is_compiled = false;
                true
            }
            Some(SwitchVerdict::NoSwitch { is_constant, may_be_left_out, .. }) => {
                due.is_compiled &= !may_be_left_out;
                match self.task.purpose {
                    Purpose::Change { .. } => true,
                    Purpose::Audit => is_asked_for || !is_constant,
                    Purpose::OldTests { .. } => is_asked_for,
                }
            }
            Some(_) if self.task.purpose.is_old_tests() => false,
            Some(SwitchVerdict::Unproved { .. }) => {
                due.was_missed = true;
                true
            }
            Some(SwitchVerdict::Final(outcome)) => {
                (due.caught_by, due.was_missed) = (TestName::killer(outcome), outcome.status.is_missed());
                match outcome.status {
                    Status::Error => true,
                    Status::Survived | Status::NoCoverage => is_asked_for,
                    // A configured command may switch on other features.
                    Status::NotCompiled => is_asked_for && has_own_command,
                    _ => tier == Tier::Verified,
                }
            }
        };
        is_due.then_some(due)
    }

    fn run_literal_edits(&self, due: &[Due], fast: &mut SwitchResults) -> Result<()> {
        if due.is_empty() {
            return Ok(());
        }
        let task = self.task;
        self.explain_slowness(due, fast);
        if task.options.tier == Tier::Verified {
            // The other notes tell how tests were run with switches.
            fast.notes.notes.retain(|note| matches!(note.kind, TestNoteKind::Flaky | TestNoteKind::SetAside));
        }
        fast.notes.no_tests &= !task.options.has_own_command();
        fast.notes.add(task.cache.recall(LITERAL_NOTES).unwrap_or_default());

        let mut groups: BTreeMap<String, Vec<Due>> = BTreeMap::new();
        for due in due {
            let mutant = task.mutant(due.mutant);
            fast.reused.remove(&due.mutant);
            if let Some(outcome) = task.cache.recall(&literal::verdict_name(mutant)) {
                let mut outcomes = self.literal.outcomes.lock();
                outcomes.insert(due.mutant, (outcome, Default::default()));
                fast.reused.insert(due.mutant);
            } else {
                groups.entry(self.project.test_group(mutant)).or_default().push(due.clone());
            }
        }
        for group in groups.values() {
            task.watch.phase("Building for literal edits", None);
            let mutants: Vec<&Mutant> = group.iter().map(|due| task.mutant(due.mutant)).collect();
            let command = self.project.test_command(self.sandbox, &mutants, &self.literal.rewritten(group))?;
            let mut learnt = SuiteNotes { notes: fast.notes.notes.clone(), ..SuiteNotes::default() };
            let ended = self.literal.judge(&*command, group, &mut learnt);
            task.cache.keep(LITERAL_NOTES, &learnt)?;
            fast.notes.notes.clear();
            fast.notes.add(learnt);
            ended?;
        }
        Ok(())
    }

    /// A notice for each reason why mutants get literal edits that nobody asked for.
    fn explain_slowness(&self, due: &[Due], fast: &mut SwitchResults) {
        let mut causes: BTreeMap<&str, usize> = BTreeMap::new();
        for due in due {
            let cause = match &fast.verdicts[due.mutant.0] {
                Some(SwitchVerdict::NoSwitch { cause, .. } | SwitchVerdict::Unproved { cause, .. }) => cause,
                Some(SwitchVerdict::Final(Outcome { status: Status::Error, explanation: Some(cause), .. })) => cause,
                _ => continue,
            };
            self.task.journal.add(
                self.task.mutant(due.mutant),
                vec![format!("it needs a literal edit: {cause}")],
                None,
            );
            *causes.entry(cause).or_default() += 1;
        }
        for (cause, count) in causes.into_iter().filter(|_| self.task.options.tier == Tier::Fast) {
            let mutants = counted(count, "mutant");
            fast.notes.notices.insert(format!("Literal edits, which are slower, judged {mutants}: {cause}."));
        }
    }

    /// Where both tiers have a verdict, that of the literal edit counts.
    fn combine(self, fast: SwitchResults, due: &[Due], results: &mut TierResults) {
        let mut literal = self.literal.outcomes.into_inner();
        let due: BTreeSet<MutantIndex> = due.iter().map(|due| due.mutant).collect();
        for (index, verdict) in self.task.indices().zip(fast.verdicts) {
            let mutant = self.task.mutant(index);
            let outcome = match (verdict, literal.remove(&index).map(|(outcome, _)| outcome)) {
                (_, None) if due.contains(&index) => continue,
                (None, None) => continue,
                (Some(SwitchVerdict::Final(outcome)), None) => outcome,
                (Some(SwitchVerdict::NoSwitch { cause, .. } | SwitchVerdict::Unproved { cause, .. }), None) => {
                    Outcome::skipped(Reason::NeedsVerify, cause)
                }
                // Only switches see which tests came near a survivor.
                (Some(SwitchVerdict::Final(missed) | SwitchVerdict::Unproved { missed, .. }), Some(verified))
                    if missed.status.is_missed() && verified.status.is_missed() =>
                {
                    missed
                }
                (Some(SwitchVerdict::Final(Outcome { status: fast, .. })), Some(verified)) => {
                    if fast.is_scored()
                        && verified.status.is_scored()
                        && fast.is_missed() != verified.status.is_missed()
                    {
                        results.disagreements.push(Disagreement {
                            id: mutant.id.clone(),
                            fast,
                            verified: verified.status,
                        });
                    }
                    verified
                }
                (_, Some(verified)) => verified,
            };
            if !fast.reused.contains(&index) {
                self.task.journal.close(mutant, &outcome);
            }
            results.outcomes.insert(mutant.id.clone(), outcome);
        }
        results.reused += fast.reused.len();
        results.notes.add(fast.notes);
    }
}
