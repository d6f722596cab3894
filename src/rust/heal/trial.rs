//! Runs tests that we wrote ourselves, under the conditions that mutants get.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::harness_build::Built;
use super::healer::HealContext;
use super::operation::MARK;
use crate::base::model::{MutantIndex, WorkerIndex};
use crate::engine::limits::{Conditions, JobKind};
use crate::engine::run::Run;
use crate::engine::suite::Mode;
use crate::heal::proof;
use crate::rust::compile::TestBinary;
use crate::rust::schemata::{LastCall, Record};
use crate::rust::testing::{Launcher, RustTest};

/// A worker, lent to a search.
#[derive(Clone, Copy)]
pub struct Explorer<'a, 'l>(pub &'a Launcher<'l>, pub WorkerIndex);

/// What a test of ours is told, and where it may not go.
#[derive(Default)]
pub struct Steering<'a> {
    pub variables: Vec<(String, String)>,
    /// A variable, and the text of the file that it is to name.
    pub plan: Option<(&'a str, &'a str)>,
    /// It is stopped at the door of each function with one of these probes.
    pub barred: &'a [u32],
}

pub struct Explored {
    pub run: Run,
    /// Whether the process passed, even if some call in it ran out of steps.
    pub has_ended: bool,
    pub printed: String,
    pub last_call: LastCall,
    pub met_bar: bool,
}

/// One way to write the test for one find.
pub struct Candidate<T> {
    pub find: usize,
    pub draft: T,
    /// The mutants that it is said to fail on.
    pub kills: Vec<MutantIndex>,
    pub needs_network: bool,
}

impl Explored {
    /// Adds what `record` shows to `run`.
    pub fn of(record: &mut Record, run: Run, printed: String) -> Explored {
        let (last_call, met_bar, (trace, ran_out)) = (record.last_call(), record.met_bar(), record.take());
        let (has_ended, mut run) = (run.passed(), Run { trace, ..run });
        run.count_steps(ran_out);
        Explored { run, has_ended, printed, last_call, met_bar }
    }
}

impl Explorer<'_, '_> {
    pub fn run(self, test: &RustTest, steering: Steering, mode: Mode, conditions: Conditions) -> Result<Explored> {
        let Explorer(launcher, index) = self;
        launcher.with_record(index, |worker, record| {
            let [plan_file, printed] = ["plan", "out"].map(|end| record.path().with_extension(end));
            let mut job = launcher.job(worker, &test.binary, conditions).with(RustTest::arguments([test]));
            if let Some((variable, plan)) = steering.plan {
                std::fs::write(&plan_file, plan)?;
                job.set(variable, &plan_file);
            }
            steering.variables.into_iter().for_each(|(variable, value)| job.set(variable, value));
            job.stdout_file = Some(printed.clone());
            record.arm(&mut job, mode, conditions.steps);
            record.allow_steering(steering.barred);
            let finished = worker.run(job, JobKind::Test, conditions)?;
            Ok(Explored::of(record, Run::of(finished), String::from_utf8_lossy(&std::fs::read(printed)?).into_owned()))
        })
    }
}

/// Our tests in `binaries`, by the id in their names.
pub fn marked_tests(launcher: &Launcher, binaries: Vec<TestBinary>) -> Result<BTreeMap<usize, RustTest>> {
    let id_of = |test: &RustTest| test.label().rsplit_once(MARK)?.1.parse::<usize>().ok();
    Ok(launcher.list(binaries)?.into_iter().filter_map(|test| Some((id_of(&test)?, test))).collect())
}

/// Runs the first candidate of each find that was built with no warning, and keeps it with the kills that are confirmed.
pub fn prove<T: Sync>(
    context: &HealContext,
    Built { binaries, warnings }: Built,
    mut candidates: BTreeMap<usize, Candidate<T>>,
) -> Result<Vec<Candidate<T>>> {
    let (launcher, timeout) = (context.launcher, context.settings.run.timeout);
    let (tests, mut finds) = (marked_tests(launcher, binaries)?, BTreeSet::new());
    candidates.retain(|id, candidate| {
        tests.contains_key(id) && warnings.iter().all(|it| it.piece != *id) && finds.insert(candidate.find)
    });
    let kills = launcher.pool.map(&Vec::from_iter(&candidates), |worker, (id, candidate)| {
        let test = &tests[*id];
        let arguments = RustTest::arguments([test]);
        proof::confirmed_kills(&candidate.kills, timeout, |mode, conditions| {
            let conditions = Conditions { no_network: !candidate.needs_network, ..conditions };
            launcher.run(worker, (&test.binary, &arguments, false), mode, conditions)
        })
    })?;
    let tried = candidates.into_values().zip(kills).map(|(candidate, kills)| Candidate { kills, ..candidate });
    Ok(tried.filter(|candidate| !candidate.kills.is_empty()).collect())
}
