//! Gives the mutants that no test has killed their verdicts, and keeps what was learnt about the tests.

use std::collections::BTreeSet;

use anyhow::Result;

use super::controlled::ControlledTest;
use super::{FastTier, MutantState, survivor, verdict_name};
use crate::base::model::{Event, FunctionId, Judged, MutantIndex, Status, TestIndex, Tier};
use crate::base::text::counted;
use crate::engine::journal;
use crate::engine::limits::Needs;
use crate::engine::suite::SwitchVerdict;
use crate::engine::trust::Reliability;

impl FastTier<'_> {
    pub(super) fn conclude(&mut self, batch: &[MutantIndex]) -> Result<()> {
        for &mutant in batch {
            if self.suite.without_switch(mutant).is_none() && !matches!(self.states[mutant.0], MutantState::Settled(_))
            {
                self.task.journal.add_reach(self.task.mutant(mutant), self.describe_coverage(mutant));
            }
        }
        for mutant in self.begun.clone() {
            if matches!(self.states[mutant.0], MutantState::Open { .. }) {
                let verdict = self.suite.without_switch(mutant).unwrap_or_else(|| self.missed(mutant));
                self.notes.no_tests |=
                    !self.has_tests && matches!(&verdict, SwitchVerdict::Final(it) if it.status.is_missed());
                self.task.cache.keep(&verdict_name(self.task, mutant), &verdict)?;
                self.states[mutant.0] = MutantState::Settled(Box::new(verdict));
            }
        }
        let judged = batch.iter().filter_map(|mutant| {
            let outcome = match &self.states[mutant.0] {
                MutantState::Caught { outcome, .. } => outcome,
                MutantState::Settled(verdict) if let SwitchVerdict::Final(outcome) = &**verdict => outcome,
                _ => return None,
            };
            let stands = self.task.options.tier == Tier::Fast && outcome.status != Status::Error
                || self.task.options.tier == Tier::VerifiedSurvivors && outcome.status.is_detected();
            stands.then(|| Judged { mutant: self.task.mutant(*mutant).clone(), outcome: outcome.clone() })
        });
        self.task.watch.tell(Event::Judged(judged.collect()));
        Ok(())
    }

    pub(super) fn remember_tests(&mut self) -> Result<()> {
        // Notes are only about tests that meet the mutants: the others may not have been run this time.
        let mutated: BTreeSet<FunctionId> = self.task.indices().filter_map(|it| self.suite.function_of(it)).collect();
        for test in self.tests.values() {
            let is_sound = test.reliability() == Reliability::Sound;
            if !is_sound || test.functions.iter().any(|function| mutated.contains(function)) {
                self.notes.notes.extend(test.notes());
            }
            if is_sound {
                self.remember(test)?;
            }
        }
        Ok(())
    }

    fn missed(&self, mutant: MutantIndex) -> SwitchVerdict {
        if let Some(cause) = self.suite.blind_spot(mutant) {
            return SwitchVerdict::NoSwitch { cause, is_constant: false, may_be_left_out: false };
        }
        let (coverage, comparison) = (&self.coverage[mutant.0], self.suite.comparison(mutant));
        let missed = survivor::missed(self.task.mutant(mutant), comparison, coverage, &self.tests);
        let set_aside = self.set_aside.iter().map(|test| (test, "passes only without switches"));
        let building = self.tests.values().filter(|test| test.started_build);
        let mut unseen = set_aside.chain(building.map(|test| (&test.test, "starts a build, which has no switches")));
        match unseen.find(|(test, _)| self.suite.can_reach(test.index, mutant)) {
            Some((test, why)) => SwitchVerdict::Unproved { missed, cause: format!("`{}` {why}", test.name.name) },
            None => SwitchVerdict::Final(missed),
        }
    }

    fn remember(&self, test: &ControlledTest) -> Result<()> {
        let (cache, suite) = (self.task.cache, &*self.suite);
        if test.needs != Needs::default() {
            cache.keep_needs(suite, &test.test, test.needs, &test.functions)?;
        }
        let is_news = || cache.reach_of(suite, &test.test) != Some(&test.functions);
        if !test.hints.random && !test.went_unseen && !test.is_whole_program() && is_news() {
            cache.keep_reach(suite, &test.test, &test.functions)?;
        }
        Ok(())
    }

    /// For the journal: which tests had a reason to run, and why the others had none.
    fn describe_coverage(&self, mutant: MutantIndex) -> Vec<String> {
        let coverage = &self.coverage[mutant.0];
        let pruned: Vec<TestIndex> =
            coverage.harmless.iter().filter(|it| !coverage.unsure.contains(it)).copied().collect();
        let line = |tests: &[TestIndex], what: &str| {
            let mut names: Vec<&str> = tests.iter().map(|test| self.tests[test].test.name.name.as_str()).collect();
            names.sort_unstable();
            (!names.is_empty()).then(|| format!("{what}: {}", journal::named(names.into_iter())))
        };
        let single = self.tests.values().filter(|test| !test.is_whole_program()).count();
        let others = single.saturating_sub(coverage.reaching(&self.tests).len());
        let lines = [
            line(&coverage.infecting, "in the control run, it would have changed a value in"),
            line(&pruned, "not needed, since it would have given the same value every time in"),
            (others > 0)
                .then(|| format!("not needed, since the control run never got there: {}", counted(others, "test"))),
        ];
        lines.into_iter().flatten().collect()
    }
}
