//! The literal tier: each mutant is an edit in a worker's copy, tested by the project's own command.

mod command;
mod tester;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};
use camino::Utf8Path;
use parking_lot::Mutex;

pub use command::{Attempt, Request, TestCommand};
use tester::LateControlFailed;
pub use tester::{Control, Judgement, Tester};

use super::failure::NoVerdict;
use super::pool::Pool;
use super::run::{RunResult, TestName};
use super::runner::FileEdit;
use super::task::{SuiteNotes, Task};
use super::trust::Reliability;
use crate::base::model::{Event, Judged, Mutant, MutantIndex, Outcome, Reason, Status, TestNote, Tier, WorkerIndex};
use crate::base::text::counted;
use crate::system::{process, runner_output};

/// The most survivors that share one build. A larger group would be split more often than it saves.
const LARGEST_GROUP: usize = 32;

/// A mutant that gets a literal edit, with what its switch has shown.
#[derive(Clone, Debug)]
pub(super) struct Due {
    pub mutant: MutantIndex,
    pub caught_by: Option<TestName>,
    /// Tests with switches missed it, so it is likely to survive.
    pub was_missed: bool,
    /// The test command is known to compile its code.
    pub is_compiled: bool,
}

pub(super) struct LiteralTier<'a> {
    pub task: Task<'a>,
    /// The text of each file that holds a mutant.
    pub sources: &'a BTreeMap<&'a Utf8Path, &'a str>,
    /// Filled in as the work goes, with the reliability that a killer had at the time.
    pub outcomes: Mutex<BTreeMap<MutantIndex, (Outcome, Reliability)>>,
}

pub(super) fn verdict_name(mutant: &Mutant) -> String {
    format!("literal {}", mutant.id)
}

impl LiteralTier<'_> {
    /// The files that the edits of `due` will touch, as they are.
    pub fn rewritten(&self, due: &[Due]) -> Vec<FileEdit> {
        let files: BTreeSet<&Utf8Path> = due.iter().map(|due| self.task.mutant(due.mutant).file.as_path()).collect();
        files.into_iter().map(|file| edit(file, self.sources[file].to_owned())).collect()
    }

    /// Fails unless the first `parts` of `command` pass on the unchanged code.
    pub fn start<'c>(
        &self,
        command: &'c dyn TestCommand,
        parts: usize,
        pool: &Pool,
        due: &[Due],
        known: &BTreeSet<TestNote>,
    ) -> Result<Tester<'c>> {
        self.task.watch.phase("Running the test command", None);
        match Tester::start(command, parts, pool, &self.rewritten(due), known)? {
            Control::Green(tester) => Ok(tester),
            Control::Red(_, Attempt::Refused(errors)) => bail!(NoVerdict::RedSuite(errors)),
            Control::Red(part, Attempt::Ran(run)) => {
                let verb = if run.result == RunResult::TimedOut { "does not end" } else { "fails" };
                let command = command.describe(part);
                bail!(NoVerdict::RedSuite(format!("`{command}` {verb} on the unchanged code:\n{}", run.tail(40))))
            }
        }
    }

    /// Judges mutants that one command tests.
    pub fn judge(&self, command: &dyn TestCommand, due: &[Due], notes: &mut SuiteNotes) -> Result<()> {
        // Whoever asks for literal edits is promised a green run of the whole command.
        let parts = if self.task.options.tier == Tier::Fast { 1 } else { command.parts() };
        match self.judge_after(parts, command, due, notes) {
            Err(error) if error.is::<LateControlFailed>() => self.judge_after(command.parts(), command, due, notes),
            ended => ended,
        }
    }

    /// Starts with a control run of that many `parts`.
    fn judge_after(&self, parts: usize, command: &dyn TestCommand, due: &[Due], notes: &mut SuiteNotes) -> Result<()> {
        let mut groups = self.share_builds(due);
        // A worker's first build and control run cost about as much as two edits.
        let pool = Pool::new(self.task.options.workers.min(groups.len() / 2))?;
        let tester = self.start(command, parts, &pool, due, &notes.notes)?;
        notes.notices.extend(tester.notice().into_iter().chain(command.notices()));
        notes.tests_count = notes.tests_count.max(runner_output::passed(&tester.control[0].output).unwrap_or_default());
        while !groups.is_empty() {
            self.task.watch.phase("Verifying mutants", Some(groups.iter().map(Vec::len).sum()));
            let ended = pool.map(&groups, |worker, group| self.judge_group(&tester, worker, group));
            let learnt = tester.notes();
            notes.notes.retain(|old| !learnt.iter().any(|new| (&new.package, &new.test) == (&old.package, &old.test)));
            notes.notes.extend(learnt);
            ended?;
            // A test may have earned kills before it gave itself away.
            let outcomes = self.outcomes.lock();
            let is_doubted = |due: &&Due| {
                let (outcome, then) = &outcomes[&due.mutant];
                due.caught_by.is_none()
                    && TestName::killer(outcome).is_some_and(|it| tester.reliability_of(&it) > *then)
            };
            groups = due.iter().filter(is_doubted).map(|due| vec![due]).collect();
        }
        Ok(())
    }

    /// Likely survivors on different lines share a build. Two edits to one line could undo each other.
    fn share_builds<'d>(&self, due: &'d [Due]) -> Vec<Vec<&'d Due>> {
        let (shared, single): (Vec<&Due>, Vec<&Due>) = due.iter().partition(|due| due.was_missed && due.is_compiled);
        let mut groups: Vec<Vec<&Due>> = Vec::new();
        for due in shared {
            let one = self.task.mutant(due.mutant);
            let is_apart = |other: &&Due| {
                let other = self.task.mutant(other.mutant);
                one.file != other.file || one.end_line < other.line || other.end_line < one.line
            };
            match groups.iter_mut().find(|group| group.len() < LARGEST_GROUP && group.iter().all(is_apart)) {
                Some(group) => group.push(due),
                None => groups.push(vec![due]),
            }
        }
        groups.extend(single.into_iter().map(|due| vec![due]));
        groups
    }

    /// If the tests pass with all the edits at once, each survives. Otherwise the group is split.
    fn judge_group(&self, tester: &Tester, worker: WorkerIndex, group: &[&Due]) -> Result<()> {
        if let [due] = group {
            let outcome = match self.judge_one(tester, worker, due) {
                Err(error) if !error.is::<LateControlFailed>() && process::check_interrupt().is_ok() => {
                    Outcome::new(Status::Error, None).explained(format!("{error:#}"))
                }
                judged => judged?,
            };
            return self.record(tester, due.mutant, outcome);
        }
        if !tester.passes(worker, &self.edits(group)).unwrap_or(false) {
            let (first, second) = group.split_at(group.len() / 2);
            return [first, second].into_iter().try_for_each(|half| self.judge_group(tester, worker, half));
        }
        let event = format!("the test command passed with this edit and {}", counted(group.len() - 1, "other"));
        for due in group {
            self.task.journal.add(self.task.mutant(due.mutant), vec![event.clone()], None);
            self.record(tester, due.mutant, survived())?;
        }
        Ok(())
    }

    fn judge_one(&self, tester: &Tester, worker: WorkerIndex, due: &Due) -> Result<Outcome> {
        let (mutant, mut events) = (self.task.mutant(due.mutant), Vec::new());
        let judgement = tester.judge(worker, &self.edits(&[due]), due.caught_by.as_ref(), &mut events)?;
        self.task.journal.add(mutant, events, if let Judgement::Failed(run) = &judgement { Some(run) } else { None });
        Ok(match judgement {
            Judgement::Failed(run) => {
                // A run ends at whichever test fails first, so the switch's killer is named if it may be among them.
                let caught_by = due.caught_by.as_ref();
                let is_named = |test: &&TestName| {
                    run.failed_tests.contains(test) || !matches!(run.result, RunResult::Failed(Reason::TestFailed))
                };
                run.kill_by(caught_by.filter(is_named).or(run.failed_tests.first()).or(caught_by))
            }
            Judgement::Refused(errors) => {
                let first = errors.lines().next().unwrap_or_default();
                Outcome::new(Status::Unviable, None).explained(first.split_once(": ").map_or(first, |(_, text)| text))
            }
            Judgement::Unsteady => Outcome::new(Status::Error, None)
                .explained("the test command fails now and then without the mutant too"),
            // A pass says nothing if the compiler never saw the edit.
            Judgement::Passed(_) => match tester.command.poisoned(mutant).filter(|_| !due.is_compiled) {
                Some(text) if tester.passes(worker, &[edit(&mutant.file, text.clone())])? => {
                    Outcome::new(Status::NotCompiled, None).explained("the test command does not compile this code")
                }
                _ => survived(),
            },
        })
    }

    fn record(&self, tester: &Tester, mutant: MutantIndex, outcome: Outcome) -> Result<()> {
        if outcome.status != Status::Error {
            self.task.cache.keep(&verdict_name(self.task.mutant(mutant)), &outcome)?;
        }
        let judged = Judged { mutant: self.task.mutant(mutant).clone(), outcome: outcome.clone() };
        self.task.watch.tell(Event::Judged(vec![judged]));
        let reliability = TestName::killer(&outcome).map(|test| tester.reliability_of(&test)).unwrap_or_default();
        self.outcomes.lock().insert(mutant, (outcome, reliability));
        self.task.watch.step();
        Ok(())
    }

    /// The files with all the group's mutants in them.
    fn edits(&self, group: &[&Due]) -> Vec<FileEdit> {
        let mut mutants: Vec<&Mutant> = group.iter().map(|due| self.task.mutant(due.mutant)).collect();
        // From the end, so that each edit leaves the places of those before it as they are.
        mutants.sort_by_key(|mutant| std::cmp::Reverse(mutant.bytes.start));
        let mut texts: BTreeMap<&Utf8Path, String> = BTreeMap::new();
        for mutant in mutants {
            let text = texts.entry(&mutant.file).or_insert_with(|| self.sources[&*mutant.file].to_owned());
            *text = mutant.apply(text);
        }
        texts.into_iter().map(|(file, text)| edit(file, text)).collect()
    }
}

fn edit(path: &Utf8Path, text: String) -> FileEdit {
    FileEdit { path: path.to_owned(), text: Some(text), executable: None }
}

fn survived() -> Outcome {
    Outcome::new(Status::Survived, Some(Reason::NotAsserted)).explained("the test command passes with this edit")
}
