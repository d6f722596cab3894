//! The verdict on one literal edit. A failure counts only if it can be told from a flaky test, a clash or load.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use parking_lot::Mutex;

use super::command::{Attempt, Request, TestCommand};
use crate::base::model::{NondeterminismHints, TestNote, TestNoteKind, WorkerIndex};
use crate::engine::failure::NoVerdict;
use crate::engine::limits::{Conditions, Needs};
use crate::engine::needs;
use crate::engine::pool::Pool;
use crate::engine::run::{Cost, Run, RunResult, TestName};
use crate::engine::runner::FileEdit;
use crate::engine::trust::{Confirmation, Proof, Reliability, Trust};
use crate::system::process;

/// How often to start a part over because a test was found flaky.
const ROUNDS: usize = 3;
/// What a part that has had no control run is taken to last, beyond the first part's time.
const GUESSED_TIME: Duration = Duration::from_secs(10);
const FIRST: WorkerIndex = WorkerIndex(0);

/// A test command whose control run has passed.
pub struct Tester<'a> {
    pub command: &'a dyn TestCommand,
    /// The control runs that were made at the start, in the order of the parts. The first part always has one.
    pub control: Vec<Run>,
    /// For each part, the cost of a control run that was made only when an edit did not pass it. `None` if that failed.
    late_control: Vec<OnceLock<Option<Cost>>>,
    pub needs: Needs,
    /// The test that failed under the strictest conditions, if one did.
    needy_test: Option<TestName>,
    trust: Mutex<BTreeMap<TestName, Trust>>,
}

pub enum Control<'a> {
    Green(Tester<'a>),
    /// With the part that did not pass, even with nothing holding it back.
    Red(usize, Attempt),
}

/// A late control run has failed. A new `Tester` has to find out why, with a control run of every part.
#[derive(Debug, thiserror::Error)]
#[error("a part of the test command fails on the unchanged code")]
pub struct LateControlFailed;

pub enum Judgement {
    /// With the run of the last part.
    Passed(Run),
    Refused(String),
    /// The failure has been confirmed.
    Failed(Run),
    /// The command fails now and then without the edit too, and names no test to blame.
    Unsteady,
}

impl<'a> Tester<'a> {
    /// Runs the command's first `parts` unchanged, and finds the least that they need. An edit that passes a later part
    /// shows that part to be green, so it gets its control run only if one does not.
    ///
    /// `rewritten` holds the files that will be edited, as they are, so that time limits allow for building them.
    /// `known` is what has been noted about tests before.
    pub fn start(
        command: &'a dyn TestCommand,
        parts: usize,
        pool: &Pool,
        rewritten: &[FileEdit],
        known: &BTreeSet<TestNote>,
    ) -> Result<Control<'a>> {
        let trust = Mutex::new(known.iter().filter_map(trust_from).collect());
        let (control, late_control) = (Vec::new(), vec![OnceLock::new(); command.parts()]);
        let mut tester = Tester { command, control, late_control, needs: Needs::default(), needy_test: None, trust };
        // On other workers, the first part is enough to build their copies and to show a clash.
        let run = |worker: WorkerIndex, conditions: Conditions| {
            tester.run_unchanged(worker, 0..if worker == FIRST { parts } else { 1 }, rewritten, conditions)
        };
        let first = pool.on_each(|worker| run(worker, Conditions::default()))?;
        let failure = match first.into_iter().collect::<Result<Vec<Vec<Run>>, _>>() {
            Ok(mut passed) => return Ok(Control::Green(Tester { control: passed.swap_remove(0), ..tester })),
            Err((part, Attempt::Ran(failure))) if failure.result == RunResult::TimedOut => {
                return Ok(Control::Red(part, Attempt::Ran(failure)));
            }
            Err((_, Attempt::Ran(failure))) => failure,
            Err((_, Attempt::Refused(errors))) => Run { output: errors, ..Run::default() },
        };
        let Some((needs, control)) = needs::find(|needs| Ok(run(FIRST, Conditions::control(needs))?.ok()))? else {
            // With no mutant in it, this run does only what the user's own would.
            return match run(FIRST, Conditions::as_the_user_runs_it())? {
                Ok(_) => bail!(NoVerdict::Settings(needs_writable(&failure))),
                Err((part, attempt)) => Ok(Control::Red(part, attempt)),
            };
        };
        if needs.grants().is_empty() {
            tester.lower(&failure.failed_tests, false);
        }
        tester.needy_test = failure.failed_tests.into_iter().next();
        Ok(Control::Green(Tester { control, needs, ..tester }))
    }

    /// The run of each part, or the first part that does not pass.
    fn run_unchanged(
        &self,
        worker: WorkerIndex,
        parts: Range<usize>,
        edits: &[FileEdit],
        conditions: Conditions,
    ) -> Result<Result<Vec<Run>, (usize, Attempt)>> {
        let (mut runs, excused) = (Vec::new(), self.flaky_tests());
        for part in parts {
            match self.command.attempt(worker, Request { edits, part, only: None, excused: &excused, conditions })? {
                Attempt::Ran(run) if run.passed() => runs.push(run),
                attempt => return Ok(Err((part, attempt))),
            }
        }
        Ok(Ok(runs))
    }

    /// `None` while the part has had no control run.
    fn usual_cost(&self, part: usize) -> Option<Cost> {
        self.control.get(part).map(|run| run.cost).or_else(|| *self.late_control[part].get()?)
    }

    fn control_late(&self, worker: WorkerIndex, part: usize) -> Result<()> {
        let cost = self.late_control[part].get_or_init(|| {
            let runs = self.run_unchanged(worker, part..part + 1, &[], Conditions::control(self.needs)).ok()?.ok()?;
            Some(runs[0].cost)
        });
        process::check_interrupt()?;
        cost.map(drop).context(LateControlFailed)
    }

    /// Whether every part passes with `edits`. A failure is not looked into.
    pub fn passes(&self, worker: WorkerIndex, edits: &[FileEdit]) -> Result<bool> {
        let excused = self.flaky_tests();
        for part in 0..self.command.parts() {
            if !self.command.attempt(worker, self.request(edits, part, &excused))?.passed() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// `caught_by` is a test whose failure with this mutant's switch on has been confirmed. `events` gets a line for
    /// each thing that happens.
    pub fn judge(
        &self,
        worker: WorkerIndex,
        edits: &[FileEdit],
        caught_by: Option<&TestName>,
        events: &mut Vec<String>,
    ) -> Result<Judgement> {
        // If the piece that holds the killer fails, the rest need not even be built.
        let likeliest = caught_by.and_then(|test| Some((self.command.part_holding(test)?, Some(test))));
        let mut last = Run::default();
        for (part, only) in likeliest.into_iter().chain((0..self.command.parts()).map(|part| (part, None))) {
            match self.judge_part(worker, edits, (part, only), caught_by, events)? {
                Judgement::Passed(run) => last = run,
                judgement => return Ok(judgement),
            }
        }
        Ok(Judgement::Passed(last))
    }

    fn judge_part(
        &self,
        worker: WorkerIndex,
        edits: &[FileEdit],
        (part, only): (usize, Option<&TestName>),
        caught_by: Option<&TestName>,
        events: &mut Vec<String>,
    ) -> Result<Judgement> {
        let mut alone = false;
        for _ in 0..=ROUNDS + usize::from(self.usual_cost(part).is_none()) {
            let is_controlled = self.usual_cost(part).is_some();
            let mut excused = self.flaky_tests();
            excused.retain(|test| Some(test) != caught_by);
            let mut request = Request { only, ..self.request(edits, part, &excused) };
            request.conditions = request.conditions.alone_if(alone);
            let run = match self.command.attempt(worker, request)? {
                Attempt::Refused(errors) => return Ok(Judgement::Refused(errors)),
                Attempt::Ran(run) => run,
            };
            events.push(format!("with the literal edit, `{}` {}", self.command.describe(part), run.result.describe()));
            if run.passed() {
                return Ok(Judgement::Passed(run));
            } else if !is_controlled {
                self.control_late(worker, part)?;
                continue;
            } else if caught_by.is_some() {
                return Ok(Judgement::Failed(run));
            } else if run.result == RunResult::TimedOut && !std::mem::replace(&mut alone, true) {
                // Load on the machine may have held it up.
                continue;
            }
            let (confirmation, proof) = self.confirm(worker, &run, request)?;
            events.push(confirmation.describe(proof));
            match confirmation {
                Confirmation::Confirmed => return Ok(Judgement::Failed(run)),
                Confirmation::PassedWithMutant => {
                    self.lower(&run.failed_tests, false);
                    // Only the piece that failed has passed so far, so the part is run again without its word.
                    excused.extend(run.failed_tests);
                    let again = Request { only, ..self.request(edits, part, &excused) };
                    match self.command.attempt(worker, again)? {
                        Attempt::Ran(run) if run.passed() => return Ok(Judgement::Passed(run)),
                        _ => alone = true,
                    }
                }
                Confirmation::FailedWithout(clean) if clean.failed_tests.is_empty() => break,
                Confirmation::FailedWithout(clean) => self.lower(&clean.failed_tests, true),
            }
        }
        Ok(Judgement::Unsteady)
    }

    fn confirm(&self, worker: WorkerIndex, failure: &Run, request: Request) -> Result<(Confirmation, Proof)> {
        // One sound test among those that failed is enough.
        let trust_in = |test: &TestName| self.trust.lock().get(test).copied().unwrap_or_default();
        let killer = failure.failed_tests.iter().min_by_key(|test| trust_in(test).reliability);
        // Nothing is known of what the command's tests do, so any of them may want a port or a lock.
        let hints = NondeterminismHints { shared: true, ..NondeterminismHints::default() };
        let usual = request.conditions.usual.unwrap_or_default().time;
        let proof = killer.map(trust_in).unwrap_or_default().proof_for(failure, hints, usual);
        let confirmation = proof.confirm(|with_mutant| {
            let edits = if with_mutant { request.edits } else { &[] };
            let conditions = request.conditions.alone_if(proof.alone);
            match self.command.attempt(worker, Request { edits, only: killer, conditions, ..request })? {
                Attempt::Ran(run) => Ok(run),
                Attempt::Refused(errors) => bail!("code that has built before does not build now:\n{errors}"),
            }
        })?;
        if let (Confirmation::Confirmed, Some(killer)) = (&confirmation, killer) {
            self.trust.lock().entry(killer.clone()).or_default().confirmed_kills += 1;
        }
        Ok((confirmation, proof))
    }

    fn request<'r>(&self, edits: &'r [FileEdit], part: usize, excused: &'r BTreeSet<TestName>) -> Request<'r> {
        let first = self.control[0].cost;
        let usual = self.usual_cost(part).unwrap_or(Cost { time: first.time + GUESSED_TIME, ..first });
        Request { edits, part, only: None, excused, conditions: Conditions::following(usual, self.needs) }
    }

    fn lower(&self, tests: &[TestName], is_flaky: bool) {
        tests.iter().for_each(|test| self.trust.lock().entry(test.clone()).or_default().lower(is_flaky, false));
    }

    fn flaky_tests(&self) -> BTreeSet<TestName> {
        let is_flaky = |(_, trust): &(&TestName, &Trust)| trust.reliability == Reliability::Flaky;
        self.trust.lock().iter().filter(is_flaky).map(|(test, _)| test.clone()).collect()
    }

    pub fn reliability_of(&self, test: &TestName) -> Reliability {
        self.trust.lock().get(test).map_or(Reliability::Sound, |trust| trust.reliability)
    }

    pub fn notes(&self) -> Vec<TestNote> {
        let note = |(test, trust): (&TestName, &Trust)| trust.note().map(|(kind, text)| test.note(kind, text));
        self.trust.lock().iter().filter_map(note).collect()
    }

    /// What the command was given beyond the strictest conditions, if anything.
    pub fn notice(&self) -> Option<String> {
        let culprit = self.needy_test.as_ref().map(|test| format!(" (`{}`)", test.name)).unwrap_or_default();
        match self.needs.grants() {
            _ if self.needs == Needs::default() => None,
            grants if grants.is_empty() => Some(format!(
                "The test command failed once on the unchanged code and then passed alone{culprit}, so its runs took turns."
            )),
            grants => Some(format!("The test command needs {grants}{culprit}, and was given that.")),
        }
    }
}

fn trust_from(note: &TestNote) -> Option<(TestName, Trust)> {
    let reliability = match note.kind {
        TestNoteKind::Serial => Reliability::Wavering,
        TestNoteKind::Flaky => Reliability::Flaky,
        _ => return None,
    };
    Some((
        TestName { package: note.package.clone(), name: note.test.clone() },
        Trust { reliability, ..Trust::default() },
    ))
}

/// For tests that pass only where they may write anywhere.
fn needs_writable(failure: &Run) -> String {
    let who = failure.failed_tests.first().map_or("The test command".to_owned(), |test| format!("`{}`", test.name));
    format!(
        "{who} passes only if it may write outside its sandbox, where a mutant could then destroy files\n\
         Name the folder that it writes to under `writable` in .deployproof.json, or leave the test out with --tests. \
         When it was confined, it said:\n{}",
        failure.tail(20)
    )
}
