//! Chooses the tests to run against each open mutant, and goes on until no choice is left.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use camino::Utf8Path;

use super::Session;
use crate::base::model::{Outcome, Status};
use crate::execute::{self, Case, Judge, Judgement};

pub(super) enum Standing {
    /// With the cases that have passed against it, sorted.
    Open {
        passed: Vec<u32>,
    },
    /// It holds for as long as the case's doubts stay as they were.
    Caught {
        outcome: Box<Outcome>,
        case: u32,
        doubts: u8,
        /// Some of the cases that have passed against it.
        passed: Vec<u32>,
    },
    Settled(Box<Outcome>),
}

impl Default for Standing {
    fn default() -> Standing {
        Standing::Open { passed: Vec::new() }
    }
}

impl Standing {
    pub fn into_outcome(self) -> Option<Outcome> {
        match self {
            Standing::Open { .. } => None,
            Standing::Caught { outcome, .. } | Standing::Settled(outcome) => Some(*outcome),
        }
    }
}

impl Session<'_> {
    /// Those that have a switch and no verdict.
    pub(super) fn open_mutants(&self) -> Vec<usize> {
        let is_open = |mutant: &usize| {
            matches!(self.standings[*mutant], Standing::Open { .. }) && self.schemata.dropped(*mutant).is_none()
        };
        (0..self.standings.len()).filter(is_open).collect()
    }

    pub(super) fn hunt(&mut self) -> Result<()> {
        self.round()?;
        loop {
            self.look_for_unsteady_cases()?;
            self.reopen_doubted_kills()?;
            if !self.round()? {
                return Ok(());
            }
        }
    }

    /// Runs every open mutant against the cases that it has not met yet. False if there were none.
    fn round(&mut self) -> Result<bool> {
        let witnesses: HashMap<&Utf8Path, BTreeSet<String>> = self
            .task
            .mutated_sources()
            .into_iter()
            .map(|source| (source.path.as_path(), self.task.witnesses(source)))
            .collect();
        let prune = self.task.settings.run.prune;
        let unpruned: Vec<u32> =
            (0..self.cases.len() as u32).filter(|case| !prune || self.cases[*case as usize].unpredictable).collect();
        let (cases, schemata, coverage, standings) = (&self.cases, &self.schemata, &self.coverage, &self.standings);
        let candidates = |mutant: usize| -> Vec<u32> {
            let may_reach = |case: &&u32| {
                let case = &cases[**case as usize];
                let linked = witnesses
                    .get(schemata.mutant(mutant).file.as_path())
                    .is_some_and(|all| all.contains(&case.test.binary.package));
                let enters = schemata.probe_of(mutant).is_some_and(|probe| case.probes.binary_search(&probe).is_ok());
                enters || linked && (!prune || case.habits.random && case.is_cheap())
            };
            let mut chosen: Vec<u32> =
                unpruned.iter().filter(may_reach).chain(&coverage[mutant].infecting).copied().collect();
            chosen.sort_unstable();
            chosen.dedup();
            chosen.retain(
                |case| matches!(&standings[mutant], Standing::Open { passed } if passed.binary_search(case).is_err()),
            );
            chosen
        };
        let mut mutants = self.open_mutants();
        mutants.retain(|mutant| {
            schemata.verdict_without_tests(*mutant, &self.builder.compiled).is_none() && !candidates(*mutant).is_empty()
        });
        if mutants.is_empty() {
            return Ok(false);
        }

        let (watch, memory) = (self.task.watch, &self.memory);
        watch.phase("Judging mutants", Some(mutants.len()));
        let judged: Mutex<Vec<(usize, Standing, Vec<u32>)>> = Mutex::default();
        let done = |mutant: usize, judgement: Judgement| -> Result<()> {
            let (standing, executed_by) = match judgement {
                Judgement::Detected(kill) => {
                    memory.keep(schemata, mutant, &kill.outcome, Some(&kill.probes))?;
                    (
                        Standing::Caught {
                            outcome: Box::new(kill.outcome),
                            case: kill.case,
                            doubts: kill.doubts,
                            passed: kill.spared_by,
                        },
                        Vec::new(),
                    )
                }
                Judgement::Missed { executed_by } => (Standing::Open { passed: candidates(mutant) }, executed_by),
                Judgement::Fault(message) => {
                    (Standing::Settled(Box::new(Outcome::new(Status::Error, None).explained(message))), Vec::new())
                }
            };
            judged.lock().unwrap_or_else(PoisonError::into_inner).push((mutant, standing, executed_by));
            watch.step();
            Ok(())
        };
        let ended = Judge::new(cases, schemata).run(&self.pool, &mutants, candidates, done);
        for (mutant, standing, executed_by) in judged.into_inner().unwrap_or_else(PoisonError::into_inner) {
            match (&mut self.standings[mutant], standing) {
                (Standing::Open { passed }, Standing::Open { passed: more }) => {
                    passed.extend(more);
                    passed.sort_unstable();
                }
                (own, standing) => *own = standing,
            }
            let coverage = &mut self.coverage[mutant];
            if coverage.infecting.is_empty() && coverage.harmless.is_empty() {
                coverage.infecting = executed_by;
            }
        }
        ended.map(|()| true)
    }

    /// Pruning trusts a test to take the same path each time. Before a mutant is called missed, that is put to the proof.
    fn look_for_unsteady_cases(&mut self) -> Result<()> {
        let open = self.open_probes();
        let is_due = |case: &Case| {
            let could_vary = case.unpredictable || case.habits.threads;
            let matters = case.habits.random || case.probes.iter().any(|probe| open.contains(probe));
            !open.is_empty() && !case.recorded_again && matters && (could_vary || case.is_cheap())
        };
        let due: Vec<usize> = (0..self.cases.len()).filter(|case| is_due(&self.cases[*case])).collect();
        let entered =
            execute::record_again(&self.pool, &due.iter().map(|case| &self.cases[*case]).collect::<Vec<&Case>>())?;
        for (case, entered) in due.into_iter().zip(entered) {
            self.cases[case].take_in(entered);
        }
        Ok(())
    }

    fn reopen_doubted_kills(&mut self) -> Result<()> {
        for (mutant, standing) in self.standings.iter_mut().enumerate() {
            if let Standing::Caught { case, doubts, passed, .. } = standing
                && self.cases[*case as usize].doubts() > *doubts
            {
                passed.sort_unstable();
                *standing = Standing::Open { passed: std::mem::take(passed) };
                self.memory.forget(&self.schemata, mutant)?;
            }
        }
        Ok(())
    }
}
