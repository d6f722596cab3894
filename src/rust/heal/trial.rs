//! Runs tests that we wrote ourselves, under the conditions that mutants get.

use std::time::Duration;

use anyhow::Result;

use crate::base::model::{MutantIndex, SwitchNumber, WorkerIndex};
use crate::engine::limits::{Conditions, JobKind};
use crate::engine::run::Run;
use crate::engine::suite::Mode;
use crate::heal::proof;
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

/// A test, and the switches that it is said to fail on.
pub struct Claim {
    pub test: RustTest,
    pub switches: Vec<u32>,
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

/// For each test, the switches of its claim on which it fails. A test that fails with no switch on kills none.
pub fn confirmed_kills(launcher: &Launcher, claims: &[Claim], timeout: Duration) -> Result<Vec<Vec<u32>>> {
    launcher.pool.map(claims, |worker, Claim { test, switches, needs_network }| {
        let arguments = RustTest::arguments([test]);
        let run = |mode: Mode, conditions: Conditions| {
            let conditions = Conditions { no_network: !needs_network, ..conditions };
            launcher.run(worker, (&test.binary, &arguments, false), mode, conditions)
        };
        let mutants: Vec<MutantIndex> = switches.iter().filter_map(|it| SwitchNumber(*it).mutant()).collect();
        Ok(proof::confirmed_kills(&mutants, timeout, run)?.into_iter().map(|it| it.switch().0).collect())
    })
}
