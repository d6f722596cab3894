//! A test that has passed its control run, and what that run showed.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use anyhow::Result;
use itertools::Itertools;
use parking_lot::Mutex;

use crate::base::model::{FunctionId, NondeterminismHints, TestIndex, TestNote, TestNoteKind, WorkerIndex};
use crate::engine::limits::{self, Conditions, Needs};
use crate::engine::run::{Cost, Run, TestName};
use crate::engine::suite::{Mode, Suite, Test, TestKind};
use crate::engine::trace::{Nearest, Visit};
use crate::engine::trust::{self, CHEAP, Reliability, Trust};

pub type Tests = BTreeMap<TestIndex, ControlledTest>;

pub struct ControlledTest {
    pub test: Test,
    /// The tests of an earlier stage go first, so that a killer does not depend on when later ones were built.
    pub stage: usize,
    pub needs: Needs,
    pub cost: Cost,
    pub steps: u64,
    /// Those that it entered, sorted.
    pub functions: Vec<FunctionId>,
    pub path_digest: u64,
    pub hints: NondeterminismHints,
    pub started_build: bool,
    pub went_unseen: bool,
    /// Another run may take another path, so the switches that it passed once prune nothing.
    pub unpredictable: bool,
    /// Whether further control runs have looked for that.
    pub recorded_again: bool,
    pub trust: Mutex<Trust>,
    /// For a whole program, the test in it that was seen to fail with no mutant.
    culprit: OnceLock<TestName>,
}

/// Which tests passed one mutant's switch.
#[derive(Clone, Debug, Default)]
pub struct Coverage {
    /// Those in which the mutant would have changed a value.
    pub infecting: Vec<TestIndex>,
    pub harmless: Vec<TestIndex>,
    /// Those of `harmless` that have to be run all the same.
    pub unsure: Vec<TestIndex>,
    pub nearest: Nearest,
}

impl Coverage {
    pub fn add(&mut self, test: TestIndex, visit: &Visit) {
        if visit.infected { &mut self.infecting } else { &mut self.harmless }.push(test);
        self.unsure.extend((!visit.infected && visit.skips_effects).then_some(test));
        self.nearest.merge(&visit.nearest);
    }

    /// All of them, in order. A whole program counts only if none of the single tests got there.
    pub fn reaching(&self, tests: &Tests) -> Vec<TestIndex> {
        let mut reaching = self.infecting.iter().chain(&self.harmless).copied().sorted().dedup().collect_vec();
        if reaching.iter().any(|test| !tests[test].is_whole_program()) {
            reaching.retain(|test| !tests[test].is_whole_program());
        }
        reaching
    }
}

impl ControlledTest {
    pub fn new(test: Test, needs: Needs, control: Run, mut hints: NondeterminismHints) -> ControlledTest {
        // A whole program runs its tests on threads, so no two of its runs take the same steps.
        let is_whole_program = test.kind == TestKind::WholeProgram;
        hints.threads |= is_whole_program;
        ControlledTest {
            test,
            stage: 0,
            needs,
            cost: control.cost,
            steps: control.trace.steps,
            path_digest: control.trace.path_digest(),
            functions: control.trace.functions,
            hints,
            started_build: control.trace.started_build,
            went_unseen: control.trace.went_unseen,
            unpredictable: !is_whole_program && (hints.random || hints.clock),
            recorded_again: is_whole_program,
            trust: Mutex::default(),
            culprit: OnceLock::new(),
        }
    }

    pub fn is_cheap(&self) -> bool {
        self.cost.time < CHEAP
    }

    /// Stack traces can change timing, so a test goes without them only where both outcomes get a check. A cheap test's
    /// first kill is compared with a run without the mutant. For a pass, see `Trial::run`.
    pub fn may_be_terse(&self) -> bool {
        self.is_cheap() && !self.is_whole_program() && self.reliability() == Reliability::Sound
    }

    /// A whole program is the last word on a survivor, so it is started as the user's own command starts it.
    pub fn may_fork(&self) -> bool {
        self.is_cheap() && !self.is_whole_program() && !self.unpredictable && self.reliability() == Reliability::Sound
    }

    pub fn is_whole_program(&self) -> bool {
        self.test.kind == TestKind::WholeProgram
    }

    pub fn enters(&self, function: FunctionId) -> bool {
        self.functions.binary_search(&function).is_ok()
    }

    pub fn reliability(&self) -> Reliability {
        self.trust.lock().reliability
    }

    pub fn runs_alone(&self) -> bool {
        self.needs.alone || self.trust.lock().runs_alone()
    }

    pub fn step_budget(&self) -> u64 {
        let depends_on_timing = self.hints.depends_on_timing();
        limits::step_budget(self.steps, !self.unpredictable && !depends_on_timing, depends_on_timing)
    }

    /// For a test that has just contradicted itself: finds out whether it fails with no mutant too.
    pub fn distrust(&self, suite: &dyn Suite, worker: WorkerIndex, was_alone: bool) -> Result<()> {
        let conditions = Conditions::control(self.needs).alone_if(true);
        let run_alone = || {
            let run = suite.run(worker, &[self.test.index], Mode::Unchanged, conditions)?;
            run.failed_tests.first().map(|test| self.culprit.set(test.clone()));
            Ok(run)
        };
        let was_tried = self.trust.lock().wavered_alone;
        let is_flaky = !was_tried && trust::fails_by_itself(self.cost.time, run_alone)?;
        self.trust.lock().lower(is_flaky, was_alone || self.hints.random);
        Ok(())
    }

    /// What the report should say about it.
    pub fn notes(&self) -> Vec<TestNote> {
        let name = self.culprit.get().unwrap_or(&self.test.name);
        let mut notes = Vec::from_iter(self.trust.lock().note().map(|(kind, message)| name.note(kind, message)));
        let grants = self.needs.grants();
        if !grants.is_empty() && !self.is_whole_program() {
            let alone = if self.needs.alone { ", and runs alone" } else { "" };
            notes.push(name.note(TestNoteKind::Widened, format!("needs {grants}{alone}")));
        }
        if self.unpredictable {
            let cause = match self.hints {
                NondeterminismHints { random: true, .. } => "uses randomness",
                NondeterminismHints { clock: true, .. } => "reads the clock",
                _ => "took different paths in two runs, as threads or the order of a hash map can make it",
            };
            notes.push(name.note(TestNoteKind::Unpredictable, format!("{cause}, so it is not pruned")));
        }
        notes
    }
}
