//! Runs tests against one mutant until one of them provably fails.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::Result;

use super::case::Case;
use super::pool::Pool;
use super::test::{Needs, Test};
use super::trust::Proof;
use super::worker::{Conditions, Run, Verdict, Worker};
use crate::base::model::{Outcome, Reason, Status};
use crate::rust::schemata::Schemata;
use crate::system::process;

/// A test may take 100 times its control run's steps. Past `AMPLE_STEPS`, 20 times is proof enough.
const LEAST_STEPS: u64 = 2_000_000;
const AMPLE_STEPS: u64 = 20_000_000;
/// A test that is this far overdue is put off, in case another fails at once.
const LEAST_PATIENCE: Duration = Duration::from_secs(1);
/// After this many overdue tests the rest are likely to hang as well.
const MOST_PUT_OFF: usize = 3;
/// The most tests to name on one command line.
const LARGEST_BATCH: usize = 128;

pub enum Judgement {
    Detected(Kill),
    /// With the cases that ran its code.
    Missed {
        executed_by: Vec<u32>,
    },
    Fault(String),
}

pub struct Kill {
    pub outcome: Outcome,
    pub case: u32,
    /// The case's `doubts` at the time.
    pub doubts: u8,
    /// The functions that the test entered, with the mutant and without.
    pub probes: Vec<u32>,
    /// The slow cases that passed before it. They need not run again if the kill comes into doubt.
    pub spared_by: Vec<u32>,
}

pub struct Judge<'a> {
    cases: &'a [Case],
    schemata: &'a Schemata<'a>,
    /// The case that last killed a mutant of each function.
    killers: Mutex<HashMap<Option<u32>, u32>>,
}

impl<'a> Judge<'a> {
    pub fn new(cases: &'a [Case], schemata: &'a Schemata<'a>) -> Judge<'a> {
        Judge { cases, schemata, killers: Mutex::default() }
    }

    /// Judges each mutant by the cases that `candidates` gives for it, and tells `done` as each is finished.
    pub fn run(
        &self,
        pool: &Pool,
        mutants: &[usize],
        candidates: impl Fn(usize) -> Vec<u32> + Sync,
        done: impl Fn(usize, Judgement) -> Result<()> + Sync,
    ) -> Result<()> {
        // The longest work first, so that no worker is left with it at the end.
        let cost =
            |mutant: usize| candidates(mutant).iter().map(|case| self.cases[*case as usize].duration).sum::<Duration>();
        let mut order = mutants.to_vec();
        order.sort_by_cached_key(|mutant| std::cmp::Reverse(cost(*mutant).as_millis().checked_ilog2()));
        let judge = |worker: &mut Worker, mutant: &usize| -> Result<()> {
            let mut trial = Trial {
                cases: self.cases,
                worker,
                switch: *mutant as u32 + 1,
                overdue: Vec::new(),
                executed_by: Vec::new(),
                spared_by: Vec::new(),
            };
            let function = self.schemata.probe_of(*mutant);
            let judgement = match trial.run(self.ordered(candidates(*mutant), function)) {
                Ok(Some(kill)) => {
                    self.killers.lock().unwrap_or_else(PoisonError::into_inner).insert(function, kill.case);
                    Judgement::Detected(kill)
                }
                Ok(None) => Judgement::Missed { executed_by: trial.executed_by },
                Err(error) => process::check_interrupt().map(|()| Judgement::Fault(format!("{error:#}")))?,
            };
            done(*mutant, judgement)
        };
        pool.map(&order, judge).map(drop)
    }

    /// The cheapest first. Among cheap tests that goes by steps, not time, so that each run names the same killer.
    fn ordered(&self, mut candidates: Vec<u32>, function: Option<u32>) -> Vec<u32> {
        let case = |index: &u32| &self.cases[*index as usize];
        candidates.sort_by_key(|index| {
            let case = case(index);
            (case.needs.alone, (!case.is_cheap()).then_some(case.duration), case.steps, *index)
        });
        // Among costly ones, a neighbour's killer is the best guess.
        let neighbours = self.killers.lock().unwrap_or_else(PoisonError::into_inner).get(&function).copied();
        let first_costly = candidates.iter().position(|index| !case(index).is_cheap()).unwrap_or(candidates.len());
        if let Some(at) = candidates[first_costly..].iter().position(|index| Some(*index) == neighbours) {
            candidates[first_costly..=first_costly + at].rotate_right(1);
        }
        candidates
    }
}

struct Trial<'a, 'w> {
    cases: &'a [Case],
    worker: &'a mut Worker<'w>,
    switch: u32,
    overdue: Vec<u32>,
    executed_by: Vec<u32>,
    spared_by: Vec<u32>,
}

fn step_budget(case: &Case) -> u64 {
    let budget: u64 = case.steps.saturating_mul(100).min(case.steps.saturating_mul(20).saturating_add(AMPLE_STEPS));
    // A thread that spins while it waits takes as many steps as the scheduler lets it.
    budget.max(LEAST_STEPS).saturating_mul(if case.is_timing_dependent() { 20 } else { 1 })
}

impl<'a> Trial<'a, '_> {
    fn case(&self, index: u32) -> &'a Case {
        &self.cases[index as usize]
    }

    fn run(&mut self, mut queue: Vec<u32>) -> Result<Option<Kill>> {
        queue.retain(|index| !self.case(*index).is_flaky());
        // Most mutants fall to the first test. For the rest, sharing a process saves most of the cost.
        let mut size: usize = 1;
        while !queue.is_empty() {
            let batch = self.take_batch(&mut queue, size);
            size = LARGEST_BATCH.min(size * 16);
            for suspect in self.suspects_in(batch)? {
                if let Some(kill) = self.try_one(suspect, false)? {
                    return Ok(Some(kill));
                }
                if self.overdue.len() >= MOST_PUT_OFF
                    && let Some(kill) = self.wait_for_overdue()?
                {
                    return Ok(Some(kill));
                }
            }
        }
        self.wait_for_overdue()
    }

    fn wait_for_overdue(&mut self) -> Result<Option<Kill>> {
        for index in std::mem::take(&mut self.overdue) {
            if let Some(kill) = self.try_one(index, true)? {
                return Ok(Some(kill));
            }
        }
        Ok(None)
    }

    /// The first case, with up to `size` others that can share its process.
    fn take_batch(&self, queue: &mut Vec<u32>, size: usize) -> Vec<u32> {
        let is_sociable =
            |case: &Case| case.test.name.is_some() && case.is_cheap() && !case.runs_alone() && !case.unpredictable;
        let first = self.case(queue[0]);
        if !is_sociable(first) {
            return vec![queue.remove(0)];
        }
        let fits = |index: &mut u32| {
            is_sociable(self.case(*index)) && Arc::ptr_eq(&self.case(*index).test.binary, &first.test.binary)
        };
        queue.extract_if(.., fits).take(size).collect()
    }

    /// The cases of a batch that have to run by themselves. Only such a run is compared with a control run.
    fn suspects_in(&mut self, mut batch: Vec<u32>) -> Result<Vec<u32>> {
        if batch.len() == 1 {
            return Ok(batch);
        }
        let cases: Vec<&Case> = batch.iter().map(|index| self.case(*index)).collect();
        let tests: Vec<&Test> = cases.iter().map(|case| &case.test).collect();
        let steps = cases
            .iter()
            .map(|case| step_budget(case).saturating_sub(LEAST_STEPS))
            .fold(LEAST_STEPS, u64::saturating_add);
        let usual: Duration = cases.iter().map(|case| case.duration).sum();
        let conditions = Conditions {
            needs: &Needs::default(),
            alone: false,
            switch: Some(self.switch),
            recording: false,
            time: self.patience(usual),
            usual: Some(usual),
            steps: Some(steps),
        };
        let run = self.worker.run(&tests, conditions)?;
        if run.passed() {
            return Ok(Vec::new());
        }
        if let Some(at) = tests.iter().position(|test| Some(test.label()) == run.culprit()) {
            batch[..=at].rotate_right(1);
        }
        Ok(batch)
    }

    fn time_limit(&self, control: Duration) -> Duration {
        self.worker.site.options.timeout.max(control * 3)
    }

    fn patience(&self, control: Duration) -> Duration {
        LEAST_PATIENCE.max(control * 8).min(self.time_limit(control))
    }

    /// An `overdue` test gets its full time, with the machine to itself.
    fn try_one(&mut self, index: u32, overdue: bool) -> Result<Option<Kill>> {
        let case = self.case(index);
        let conditions = Conditions {
            needs: &case.needs,
            alone: overdue || case.runs_alone(),
            switch: Some(self.switch),
            recording: false,
            time: if overdue { self.time_limit(case.duration) } else { self.patience(case.duration) },
            usual: Some(case.duration),
            steps: Some(step_budget(case)),
        };
        let doubts = case.doubts();
        let run = self.worker.run(&[&case.test], conditions)?;
        let (status, reason) = match run.verdict {
            Verdict::Passed => {
                self.executed_by.extend(run.trace.executed.then_some(index));
                self.spared_by.extend((!case.is_cheap()).then_some(index));
                return Ok(None);
            }
            Verdict::Overran if !overdue => {
                self.overdue.push(index);
                return Ok(None);
            }
            Verdict::Overran => (Status::TimedOut, None),
            Verdict::Failed(reason) => (Status::Killed, Some(reason)),
        };
        if !self.confirm(case, &run, conditions)? {
            case.distrust(self.worker)?;
            // A real failure may have been among the false ones, and the stricter rules can now tell.
            let again = case.doubts() > doubts && !case.is_flaky();
            return if again { self.try_one(index, overdue) } else { Ok(None) };
        }
        case.credit();
        let name =
            if case.test.name.is_some() { case.test.label() } else { run.culprit().unwrap_or(case.test.label()) };
        let outcome = Outcome {
            killed_by: vec![name.to_owned()],
            killed_in: Some(case.test.binary.package.clone()),
            ..Outcome::new(status, reason)
        };
        let mut probes = [&case.probes[..], &run.trace.probes].concat();
        probes.sort_unstable();
        probes.dedup();
        Ok(Some(Kill { outcome, case: index, doubts, probes, spared_by: std::mem::take(&mut self.spared_by) }))
    }

    /// Whether the mutant, and nothing else, made the test fail.
    fn confirm(&mut self, case: &Case, failure: &Run, conditions: Conditions) -> Result<bool> {
        if !failure.trace.executed {
            return Ok(false);
        }
        let mut proof = case.proof_for(failure);
        match failure.verdict {
            // Counting steps and bytes does not depend on what else the machine is doing.
            Verdict::Failed(Reason::Runaway) if !case.is_timing_dependent() && !case.habits.random => return Ok(true),
            // Only a busy machine could have made it spin so long, and each run that shows otherwise is costly.
            Verdict::Failed(Reason::Runaway) if !case.habits.random && case.doubts() == 0 => {
                proof = Proof { repeats: (!conditions.alone).into(), clean_run: true, alone: true };
            }
            Verdict::Overran => proof = Proof { repeats: 0, clean_run: true, alone: true },
            _ => {}
        }
        let conditions =
            Conditions { alone: conditions.alone || proof.alone, time: self.time_limit(case.duration), ..conditions };
        for _ in 0..proof.repeats {
            if self.worker.run(&[&case.test], conditions)?.passed() {
                return Ok(false);
            }
        }
        Ok(!proof.clean_run || self.worker.run(&[&case.test], Conditions { switch: None, ..conditions })?.passed())
    }
}
