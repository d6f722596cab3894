//! Runs tests that we wrote ourselves, under the conditions that mutants get and with no network.

use std::time::Duration;

use anyhow::Result;

use crate::base::model::{NondeterminismHints, SwitchNumber, WorkerIndex};
use crate::engine::limits::{self, Conditions, JobKind, Needs};
use crate::engine::run::RunResult;
use crate::engine::suite::Mode;
use crate::engine::trust::{Confirmation, Trust};
use crate::rust::schemata::LastCall;
use crate::rust::testing::{Launcher, RustTest};
use crate::system::process::Finished;

/// A worker, lent to a search.
#[derive(Clone, Copy)]
pub struct Explorer<'a, 'l>(pub &'a Launcher<'l>, pub WorkerIndex);

pub struct Explored {
    pub finished: Finished,
    pub printed: String,
    pub last_call: LastCall,
}

impl Explorer<'_, '_> {
    /// Runs a test that switches mutants itself. It finds `plan` in the file that `variable` names, and is stopped
    /// at the door of each function whose probe is `barred`.
    pub fn run(self, test: &RustTest, variable: &str, plan: &str, barred: &[u32], time: Duration) -> Result<Explored> {
        let Explorer(launcher, index) = self;
        launcher.with_record(index, |worker, record| {
            let [plan_file, printed] = ["plan", "out"].map(|end| record.path().with_extension(end));
            std::fs::write(&plan_file, plan)?;
            let mut job = launcher.job(worker, &test.binary, Needs::default()).with(["--exact", test.label()]);
            job.set(variable, &plan_file);
            job.stdout_file = Some(printed.clone());
            record.arm(&mut job, Mode::Unchanged, None);
            record.allow_steering(barred);
            let finished = worker.run(job, JobKind::Test, Conditions { time: Some(time), ..Conditions::default() })?;
            let last_call = record.last_call();
            record.take();
            Ok(Explored {
                finished,
                printed: String::from_utf8_lossy(&std::fs::read(printed)?).into_owned(),
                last_call,
            })
        })
    }
}

/// For each test, the switches of its claim on which it fails. A test that fails with no switch on kills none.
pub fn confirmed_kills(
    launcher: &Launcher,
    claims: &[(RustTest, Vec<u32>)],
    timeout: Duration,
) -> Result<Vec<Vec<u32>>> {
    launcher.pool.map(claims, |worker, (test, switches)| {
        let arguments = RustTest::arguments([test]);
        let run = |mode: Mode, conditions| launcher.run(worker, (&test.binary, &arguments, false), mode, conditions);
        let control = run(Mode::Unchanged, Conditions { time: Some(timeout), ..Conditions::default() })?;
        let steps = Some(limits::step_budget(control.trace.steps, false, false));
        let conditions = Conditions { steps, ..Conditions::following(control.cost, Needs::default()) };
        let (mut trust, mut killed) = (Trust::default(), Vec::new());
        for mutant in switches.iter().filter(|_| control.passed()).filter_map(|it| SwitchNumber(*it).mutant()) {
            let failure = run(Mode::With(mutant), conditions)?;
            // A timeout may be the machine's fault, where a count of steps cannot.
            if matches!(failure.result, RunResult::Failed(_) | RunResult::OutOfSteps) {
                let proof = trust.proof_for(&failure, NondeterminismHints::default(), control.cost.time);
                let mode = |with_mutant: bool| if with_mutant { Mode::With(mutant) } else { Mode::Unchanged };
                let Confirmation::Confirmed = proof.confirm(|with_mutant| run(mode(with_mutant), conditions))? else {
                    return Ok(Vec::new());
                };
                trust.confirmed_kills += 1;
                killed.push(mutant.switch().0);
            }
        }
        Ok(killed)
    })
}
