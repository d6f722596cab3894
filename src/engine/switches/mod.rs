//! The fast tier: one build with every mutant behind a switch, and only the tests that could make a difference.

mod conclusion;
mod control;
mod controlled;
mod rounds;
mod stages;
mod survivor;
#[cfg(test)]
mod tests;
mod trial;
mod turns;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::batches::batches;
use super::pool::Pool;
use super::run::TestName;
use super::suite::{ProgramIndex, Suite, SwitchVerdict, Test};
use super::task::{SuiteNotes, Task};
use super::trust::Reliability;
use crate::base::model::{FunctionId, MutantIndex, Outcome, TestIndex, digest};
use controlled::{Coverage, Tests};

/// Filled in as the work goes, so that an interrupted run still has what was done.
#[derive(Default)]
pub struct SwitchResults {
    /// One for each of the task's mutants.
    pub verdicts: Vec<Option<SwitchVerdict>>,
    /// The mutants whose verdicts an earlier run reached.
    pub reused: BTreeSet<MutantIndex>,
    pub notes: SuiteNotes,
}

/// Told of tests that fail with switches in the code and no mutant on. It fails if the suite is red without them too.
pub type RequireGreen<'a> = &'a (dyn Fn(&[&TestName]) -> Result<()> + Sync);

/// One pass over one project, from the first build to the last verdict.
struct FastTier<'a> {
    task: Task<'a>,
    suite: Box<dyn Suite + 'a>,
    /// `None` if failing tests are simply left out.
    require_green: Option<RequireGreen<'a>>,
    pool: Pool,
    tests: Tests,
    /// These two have an entry for each mutant.
    coverage: Vec<Coverage>,
    states: Vec<MutantState>,
    /// The mutants whose batch has begun.
    begun: Vec<MutantIndex>,
    /// How many stages have been built.
    stage: usize,
    /// The tests of the last of them that seem to reach no mutant, and whether they must pass.
    deferred: (Vec<Test>, bool),
    /// Tests that pass only without switches.
    set_aside: Vec<Test>,
    /// The programs that have been made a test of their own.
    run_whole: BTreeSet<ProgramIndex>,
    /// Each program, less some of its tests, that survivors have met as a whole.
    last_checks: BTreeMap<(ProgramIndex, Vec<TestIndex>), TestIndex>,
    /// Those of them that are not for the present batch.
    retired: BTreeSet<TestIndex>,
    /// Whether any test exists that is not ignored.
    has_tests: bool,
    notes: SuiteNotes,
}

/// `met` holds the tests that need not run against the mutant again.
enum MutantState {
    Open {
        met: BTreeSet<TestIndex>,
    },
    /// It holds for as long as the test stays as reliable as it was.
    Caught {
        outcome: Box<Outcome>,
        test: TestIndex,
        reliability: Reliability,
        met: BTreeSet<TestIndex>,
    },
    Settled(Box<SwitchVerdict>),
}

/// That today's tests do what the old ones did is not proved as a verdict is, so it is saved apart.
fn verdict_name(task: Task, mutant: MutantIndex) -> String {
    format!("{} {}", if task.old_kill(mutant).is_some() { "compared" } else { "switch" }, task.mutant(mutant).id)
}

/// `build` is not called if this very run has been made before.
pub fn judge<'a>(
    task: Task<'a>,
    build: impl FnOnce() -> Result<Box<dyn Suite + 'a>>,
    require_green: Option<RequireGreen<'a>>,
    results: &mut SwitchResults,
) -> Result<()> {
    results.verdicts = task.indices().map(|mutant| task.cache.recall(&verdict_name(task, mutant))).collect();
    results.reused = task.indices().filter(|mutant| results.verdicts[mutant.0].is_some()).collect();
    let run_name = digest(task.mutants.iter().map(|mutant| &mutant.id));
    if let Some(notes) =
        task.cache.recall(&run_name).filter(|it: &SuiteNotes| it.gave_up || results.reused.len() == task.mutants.len())
    {
        results.notes = notes;
        return Ok(());
    }

    let state = |verdict: &Option<SwitchVerdict>| match verdict {
        Some(verdict) => MutantState::Settled(Box::new(verdict.clone())),
        None => MutantState::Open { met: BTreeSet::new() },
    };
    let mut tier = FastTier {
        task,
        suite: build()?,
        require_green,
        pool: Pool::new(task.options.workers)?,
        tests: Tests::new(),
        coverage: vec![Coverage::default(); task.mutants.len()],
        states: results.verdicts.iter().map(state).collect(),
        begun: Vec::new(),
        stage: 0,
        deferred: Default::default(),
        last_checks: BTreeMap::new(),
        retired: BTreeSet::new(),
        set_aside: Vec::new(),
        run_whole: BTreeSet::new(),
        has_tests: false,
        notes: SuiteNotes::default(),
    };
    let ended = batches(task.mutants, task.options).iter().try_for_each(|batch| {
        tier.begun.extend(batch);
        tier.run_stages()?;
        if tier.notes.gave_up { Ok(()) } else { tier.conclude(batch) }
    });
    let ended = ended.and_then(|()| tier.remember_tests());
    results.verdicts = tier.states.into_iter().map(MutantState::into_verdict).collect();
    results.notes = tier.notes;
    ended.and_then(|()| task.cache.keep(&run_name, &results.notes))
}

impl FastTier<'_> {
    /// Those that have begun, and have a switch and no verdict.
    fn open_mutants(&self) -> Vec<MutantIndex> {
        let is_open = |mutant: &MutantIndex| {
            matches!(self.states[mutant.0], MutantState::Open { .. }) && self.suite.without_switch(*mutant).is_none()
        };
        self.begun.iter().copied().filter(|mutant| !self.notes.gave_up && is_open(mutant)).collect()
    }

    fn open_functions(&self) -> BTreeSet<FunctionId> {
        self.open_mutants().into_iter().filter_map(|mutant| self.suite.function_of(mutant)).collect()
    }
}

impl MutantState {
    fn met(&self) -> &BTreeSet<TestIndex> {
        static NONE: BTreeSet<TestIndex> = BTreeSet::new();
        match self {
            MutantState::Open { met } | MutantState::Caught { met, .. } => met,
            MutantState::Settled(_) => &NONE,
        }
    }

    fn into_verdict(self) -> Option<SwitchVerdict> {
        match self {
            MutantState::Open { .. } => None,
            MutantState::Caught { outcome, .. } => Some(SwitchVerdict::Final(*outcome)),
            MutantState::Settled(verdict) => Some(*verdict),
        }
    }
}
