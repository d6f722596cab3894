//! A suite whose tests do as they are told, with no process and no compiler.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Result, ensure};
use camino::Utf8Path;

use crate::base::config::RunOptions;
use crate::base::model::*;
use crate::engine::inputs::InputDigests;
use crate::engine::journal::Journal;
use crate::engine::limits::Conditions;
use crate::engine::run::{Run, RunResult, TestName};
use crate::engine::saved::VerdictCache;
use crate::engine::stopwatch::Stopwatch;
use crate::engine::suite::*;
use crate::engine::switches::{self, SwitchResults};
use crate::engine::task::{Purpose, Task};
use crate::engine::trace::Visit;

/// What a mutant does to a test that reaches it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect {
    SameValue,
    Unnoticed,
    Fails,
    /// A signal from outside ends the first run.
    FailsOnce,
    /// Only after another test has run in its process.
    FailsInCompany,
    Hangs,
    Loops,
    /// It takes more steps than its budget, and then passes.
    WorksLonger,
    EndsWorker,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Habit {
    #[default]
    Sound,
    Slow,
    FailsEvery(usize),
    /// With a mutant on, it fails every other time unless it has the machine to itself.
    Clashes,
    AlwaysFails,
}

#[derive(Clone, Debug, Default)]
pub struct ScriptedTest {
    pub habit: Habit,
    pub stage: usize,
    /// By the mutant's index, which is also the id of its function.
    pub effects: BTreeMap<usize, Effect>,
}

#[derive(Default)]
pub struct Script {
    pub mutants: usize,
    pub tests: Vec<ScriptedTest>,
    pub options: RunOptions,
    /// By the mutant's id.
    pub old_kills: BTreeMap<String, Outcome>,
    /// Each process that was started. Test `n` is named `tn`.
    pub runs: Mutex<Vec<(Vec<usize>, Mode)>>,
    pub stages_built: Mutex<usize>,
}

struct ScriptedSuite<'a> {
    script: &'a Script,
    stage: usize,
    /// The tests of each whole program, whose indices follow the single tests'.
    programs: Vec<Vec<usize>>,
}

impl Script {
    pub fn of(mutants: usize, tests: &[(Habit, &[(usize, Effect)])]) -> Script {
        let test = |(habit, effects): &(Habit, &[_])| ScriptedTest {
            habit: *habit,
            stage: 0,
            effects: effects.iter().copied().collect(),
        };
        Script { mutants, tests: tests.iter().map(test).collect(), ..Script::default() }
    }

    pub fn judge(&self) -> SwitchResults {
        self.judge_with(&VerdictCache::default())
    }

    /// As a run on the version of the sources that `version` names, with what is saved in `file`.
    pub fn judge_saved(&self, file: &Utf8Path, version: &str) -> SwitchResults {
        let digests = InputDigests { environment: String::new(), everything: version.to_owned() };
        self.judge_with(&VerdictCache::open(file, digests, Arc::default()).unwrap())
    }

    fn judge_with(&self, cache: &VerdictCache) -> SwitchResults {
        self.runs.lock().unwrap().clear();
        let mutants: Vec<Mutant> =
            (0..self.mutants).map(|at| Mutant { id: digest([at.to_string()]), ..Mutant::default() }).collect();
        let (mutants, watch, journal) = (Vec::from_iter(&mutants), Stopwatch::new(&|_| {}), Journal::default());
        let task = Task {
            mutants: &mutants,
            options: &self.options,
            cache,
            journal: &journal,
            watch: &watch,
            purpose: Purpose::Change { old_kills: &self.old_kills },
        };
        let build = || Ok(Box::new(ScriptedSuite { script: self, stage: 0, programs: Vec::new() }) as Box<dyn Suite>);
        let mut results = SwitchResults::default();
        switches::judge(task, build, Some(&|_| Ok(())), &mut results).unwrap();
        results
    }

    /// The processes that had this mutant on.
    pub fn runs_with(&self, mutant: usize) -> Vec<Vec<usize>> {
        let runs = self.runs.lock().unwrap();
        runs.iter().filter(|run| run.1 == Mode::With(MutantIndex(mutant))).map(|run| run.0.clone()).collect()
    }
}

fn name(test: usize) -> TestName {
    TestName { package: "demo".to_owned(), name: format!("t{test}") }
}

impl ScriptedSuite<'_> {
    fn result(&self, test: usize, mode: Mode, conditions: Conditions, in_company: bool) -> Result<RunResult> {
        let (own, runs) = (&self.script.tests[test], self.script.runs.lock().unwrap());
        let runs = || runs.iter().filter(|run| run.0.contains(&test));
        let effect = if let Mode::With(mutant) = mode { own.effects.get(&mutant.0).copied() } else { None };
        ensure!(effect != Some(Effect::EndsWorker), "the worker died");
        let fails = match (own.habit, effect) {
            (Habit::AlwaysFails, _) | (_, Some(Effect::Fails)) => true,
            (Habit::FailsEvery(count), _) => runs().count() % count == 0,
            (Habit::Clashes, Some(_)) => !conditions.needs.alone && runs().filter(|run| run.1 == mode).count() % 2 == 1,
            (_, Some(Effect::FailsOnce)) => runs().filter(|run| run.1 == mode).count() == 1,
            (_, Some(Effect::FailsInCompany)) => in_company,
            (_, Some(Effect::Loops | Effect::WorksLonger)) if conditions.steps.is_some() => {
                return Ok(RunResult::OutOfSteps);
            }
            (_, Some(Effect::Loops | Effect::Hangs)) => return Ok(RunResult::TimedOut),
            _ => false,
        };
        Ok(if fails { RunResult::Failed(Reason::TestFailed) } else { RunResult::Passed })
    }
}

impl Suite for ScriptedSuite<'_> {
    fn next_stage(&mut self, open: &[MutantIndex]) -> Result<Option<Stage>> {
        let (stage, tests) = (self.stage, self.script.tests.iter().enumerate());
        let kind = TestKind::InProgram(ProgramIndex(stage));
        let test = |(at, _)| Test { index: TestIndex(at), name: name(at), key: at.to_string(), kind };
        let tests: Vec<Test> = tests.filter(|(_, test)| test.stage == stage).map(test).collect();
        if stage > 1 || stage > 0 && open.is_empty() {
            return Ok(None);
        }
        self.stage += 1;
        *self.script.stages_built.lock().unwrap() = self.stage;
        Ok(Some(Stage { tests, must_pass: true, ..Stage::default() }))
    }

    fn whole_program(&mut self, program: ProgramIndex, left_out: &[TestIndex]) -> Option<Test> {
        let (tests, index) = (&self.script.tests, self.script.tests.len() + self.programs.len());
        let is_in = |at: &usize| tests[*at].stage == program.0 && !left_out.contains(&TestIndex(*at));
        self.programs.push(Some(Vec::from_iter((0..tests.len()).filter(is_in))).filter(|it| !it.is_empty())?);
        Some(Test { index: TestIndex(index), name: name(index), key: index.to_string(), kind: TestKind::WholeProgram })
    }

    fn run(&self, _: WorkerIndex, tests: &[TestIndex], mode: Mode, conditions: Conditions) -> Result<Run> {
        let whole = tests[0].0.checked_sub(self.script.tests.len()).map(|at| self.programs[at].clone());
        let holds_many = whole.is_some() || tests.len() > 1;
        let tests = whole.unwrap_or_else(|| tests.iter().map(|test| test.0).collect());
        self.script.runs.lock().unwrap().push((tests.clone(), mode));
        let mut run = Run::default();
        for (place, &test) in tests.iter().enumerate() {
            let own = &self.script.tests[test];
            run.cost.time += Duration::from_millis(if own.habit == Habit::Slow { 2000 } else { 1 });
            for (&mutant, effect) in &own.effects {
                let (index, infected) = (MutantIndex(mutant), *effect != Effect::SameValue);
                run.trace.functions.push(FunctionId(mutant as u32));
                run.trace.executed |= mode == Mode::With(index);
                run.trace.visits.push(Visit { infected, ..Visit::infected(index) });
            }
            run.result = self.result(test, mode, conditions, place > 0)?;
            if !run.passed() {
                run.failed_tests.extend(holds_many.then(|| name(test)));
                break;
            }
        }
        run.trace.functions.sort();
        run.trace.functions.dedup();
        Ok(run)
    }

    fn function_of(&self, mutant: MutantIndex) -> Option<FunctionId> {
        Some(FunctionId(mutant.0 as u32))
    }

    fn comparison(&self, _: MutantIndex) -> Option<&str> {
        None
    }

    fn hints(&self, _: &[FunctionId]) -> NondeterminismHints {
        NondeterminismHints::default()
    }

    /// Only an edit between endless and slow shows in it, so other saved hints stay, however wrong they have become.
    fn code_digest(&self, functions: &[FunctionId]) -> String {
        let is_endless = |test: &ScriptedTest, function: &FunctionId| {
            test.effects.get(&(function.0 as usize)) == Some(&Effect::Loops)
        };
        let tests = self.script.tests.iter();
        format!("{:?}", Vec::from_iter(tests.flat_map(|test| functions.iter().map(move |it| is_endless(test, it)))))
    }

    fn test_code_digest(&self, _: &[FunctionId]) -> String {
        String::new()
    }

    fn is_in_focus(&self, _: TestIndex, _: &[FunctionId]) -> bool {
        true
    }
}
