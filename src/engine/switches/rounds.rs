//! Chooses the tests to run against each open mutant, and goes on until no choice is left.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use anyhow::Result;
use itertools::Itertools;
use parking_lot::Mutex;

use super::controlled::ControlledTest;
use super::trial::{Kill, Trial, TrialState};
use super::turns::{Turn, take_turns};
use super::{FastTier, MutantState, control, verdict_name};
use crate::base::model::{Event, FunctionId, MutantIndex, Outcome, Status, TestIndex};
use crate::engine::run::TestName;
use crate::engine::suite::{SwitchVerdict, Test};
use crate::system::process;

const MOST_AWAITED: usize = 16;

/// The test that last killed a mutant of each function.
type NeighbourKillers = Mutex<HashMap<Option<FunctionId>, TestIndex>>;

/// What one trial found.
struct Tried {
    mutant: MutantIndex,
    state: MutantState,
    executed_by: Vec<TestIndex>,
}

impl FastTier<'_> {
    pub(super) fn run_mutants(&mut self) -> Result<()> {
        while self.round()? {}
        loop {
            self.look_for_unpredictable_tests()?;
            self.reopen_doubted_kills()?;
            if !self.round()? {
                return Ok(());
            }
        }
    }

    /// Runs open mutants against the tests that they have not met yet. False if there were none.
    fn round(&mut self) -> Result<bool> {
        let prune = self.task.options.prune;
        let unpruned: Vec<&ControlledTest> =
            self.tests.values().filter(|test| !prune || test.unpredictable || test.went_unseen).collect();
        let mut work: Vec<(MutantIndex, Vec<TestIndex>)> =
            self.open_mutants().into_iter().map(|mutant| (mutant, self.candidates(mutant, &unpruned))).collect();
        work.retain(|(_, candidates)| !candidates.is_empty());
        if work.is_empty() {
            return Ok(false);
        }
        // A few mutants that no test has ever killed, among others that one has, are what the user is waiting to hear of.
        // They get a round to themselves, so that no hang of another holds up their proof.
        let is_awaited =
            |(mutant, _): &(MutantIndex, _)| self.task.cache.killer_of(self.task.mutant(*mutant)).is_none();
        if (1..=MOST_AWAITED).contains(&work.iter().filter(|it| is_awaited(it)).count()) {
            work.retain(is_awaited);
        }
        // The longest work first, so that no worker is left with it at the end.
        let cost = |tests: &[TestIndex]| tests.iter().map(|test| self.tests[test].cost.time).sum::<Duration>();
        work.sort_by_cached_key(|(_, candidates)| Reverse(cost(candidates).as_millis().checked_ilog2()));

        self.task.watch.phase("Judging mutants", Some(work.len()));
        // Results are gathered as they come, so that an interrupted run reports them.
        let (killers, tried) = (NeighbourKillers::default(), Mutex::new(Vec::new()));
        let trials = work.iter().map(|(mutant, candidates)| (*mutant, candidates, None));
        let ended = take_turns(&self.pool, trials, |worker, (mutant, candidates, trial), turn| {
            // A trial starts as late as it can, since its order of tests learns from those before it.
            let trial = match trial {
                None if turn == Turn::Alone => return Ok(false),
                _ => trial.get_or_insert_with(|| self.start_trial(*mutant, candidates, &killers)),
            };
            let kill = match trial.advance(worker, turn) {
                Ok(TrialState::Waiting) => return Ok(false),
                Ok(TrialState::Killed(kill)) => Ok(Some(*kill)),
                ended => ended.map(|_| None),
            };
            let result = self.end_trial(candidates, trial, kill, &killers)?;
            tried.lock().push(result);
            self.task.watch.step();
            Ok(true)
        });
        for Tried { mutant, state, executed_by } in tried.into_inner() {
            self.states[mutant.0] = state;
            let coverage = &mut self.coverage[mutant.0];
            if coverage.infecting.is_empty() && coverage.harmless.is_empty() {
                coverage.infecting = executed_by;
            }
        }
        ended.map(|()| true)
    }

    /// The tests in which the mutant would change a value, and those of `unpruned` that may get to it.
    fn candidates(&self, mutant: MutantIndex, unpruned: &[&ControlledTest]) -> Vec<TestIndex> {
        let function = self.suite.function_of(mutant);
        let may_reach = |test: &&&ControlledTest| {
            let could_go_anywhere =
                !self.task.options.prune || test.went_unseen || test.hints.random && test.is_cheap();
            function.is_some_and(|function| test.enters(function))
                || could_go_anywhere && self.suite.can_reach(test.test.index, mutant)
        };
        let mut chosen: BTreeSet<TestIndex> = unpruned.iter().filter(may_reach).map(|test| test.test.index).collect();
        chosen.extend(self.coverage[mutant.0].infecting.iter().chain(&self.coverage[mutant.0].unsure));
        chosen.difference(self.states[mutant.0].met()).filter(|test| !self.retired.contains(test)).copied().collect()
    }

    fn start_trial(&self, index: MutantIndex, candidates: &[TestIndex], killers: &NeighbourKillers) -> Trial<'_> {
        let (task, mutant, function) = (self.task, self.task.mutant(index), self.suite.function_of(index));
        let neighbours_killer = killers.lock().get(&function).copied();
        let (last_killer, old_killer) = (task.cache.killer_of(mutant), task.old_kill(index).and_then(TestName::killer));
        let has_killed = |test: &Test| {
            last_killer.as_ref() == Some(&test.key) || old_killer.as_ref().is_some_and(|old| old.is_like(&test.name))
        };
        Trial::new(&*self.suite, &self.tests, task, index, self.ordered(candidates, has_killed, neighbours_killer))
    }

    fn end_trial(
        &self,
        candidates: &[TestIndex],
        trial: &mut Trial,
        result: Result<Option<Kill>>,
        killers: &NeighbourKillers,
    ) -> Result<Tried> {
        let index = trial.mutant;
        let (task, mutant, function) = (self.task, self.task.mutant(index), self.suite.function_of(index));
        task.journal.add(mutant, trial.history(), result.as_ref().ok().and_then(|kill| Some(&kill.as_ref()?.run)));
        let met = |more: &[TestIndex]| self.states[index.0].met().iter().chain(more).copied().collect();
        let state = match result {
            Ok(Some(kill)) => {
                let test = &self.tests[&kill.test].test;
                let outcome = kill.run.kill_by(kill.run.failed_tests.first().or(Some(&test.name)));
                killers.lock().insert(function, kill.test);
                task.watch.tell(Event::Killed(mutant.id.clone()));
                task.cache.keep(&verdict_name(task, index), &SwitchVerdict::Final(outcome.clone()))?;
                task.cache.keep_killer(mutant, test)?;
                let (outcome, met) = (Box::new(outcome), met(&trial.passed));
                MutantState::Caught { outcome, test: kill.test, reliability: kill.reliability, met }
            }
            Ok(None) => MutantState::Open { met: met(candidates) },
            Err(error) => {
                process::check_interrupt()?;
                let outcome = Outcome::new(Status::Error, None).explained(format!("{error:#}"));
                MutantState::Settled(Box::new(SwitchVerdict::Final(outcome)))
            }
        };
        Ok(Tried { mutant: index, state, executed_by: std::mem::take(&mut trial.executed_by) })
    }

    /// The mutant's last killer first, and then the cheapest. Among cheap tests that goes by steps, not time, so that
    /// each run names the same killer.
    fn ordered(
        &self,
        tests: &[TestIndex],
        has_killed: impl Fn(&Test) -> bool,
        neighbours: Option<TestIndex>,
    ) -> Vec<TestIndex> {
        let mut ordered = tests.to_vec();
        ordered.sort_by_cached_key(|index| {
            let test = &self.tests[index];
            // Among costly tests, the one that killed a neighbour is the best guess.
            let cost = (!test.is_cheap()).then_some((Some(*index) != neighbours, test.cost.time));
            (!has_killed(&test.test), test.stage, test.needs.alone, test.went_unseen, cost, test.steps, *index)
        });
        ordered
    }

    /// Pruning counts on a test to take the same path each time. Before a mutant is called missed, that is tried.
    fn look_for_unpredictable_tests(&mut self) -> Result<()> {
        let open = self.open_functions();
        let is_due = |test: &&ControlledTest| {
            let could_vary = test.unpredictable || test.hints.threads;
            let matters = test.hints.random || test.functions.iter().any(|function| open.contains(function));
            !open.is_empty() && !test.recorded_again && matters && (could_vary || test.is_cheap())
        };
        let due: Vec<&ControlledTest> = self.tests.values().filter(is_due).collect();
        let record =
            |worker, test: &&ControlledTest| Ok((test.test.index, control::record_again(&*self.suite, worker, test)?));
        for (index, entered) in self.pool.map(&due, record)? {
            let Some(test) = self.tests.get_mut(&index) else { continue };
            test.recorded_again = true;
            test.unpredictable |= entered.is_some();
            test.functions = test.functions.drain(..).chain(entered.into_iter().flatten()).sorted().dedup().collect();
        }
        Ok(())
    }

    /// A test may have earned kills before it gave itself away.
    fn reopen_doubted_kills(&mut self) -> Result<()> {
        for (index, state) in self.task.indices().zip(&mut self.states) {
            let mutant = self.task.mutant(index);
            if let MutantState::Caught { test, reliability, met, .. } = state
                && self.tests[test].reliability() > *reliability
            {
                let event = format!("`{}` has since contradicted itself", self.tests[test].test.name.name);
                self.task.journal.add(mutant, vec![event], None);
                self.task.cache.keep(&verdict_name(self.task, index), &())?;
                self.task.cache.forget_failure(mutant)?;
                *state = MutantState::Open { met: std::mem::take(met) };
            }
        }
        Ok(())
    }
}
