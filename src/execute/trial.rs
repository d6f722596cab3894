//! Runs of tests that we wrote ourselves, under the conditions that mutants get.

use std::time::Duration;

use anyhow::Result;

use super::pool::Pool;
use super::test::{Needs, Test};
use super::worker::{Conditions, Verdict, Worker};
use crate::rust::schemata::LastCall;
use crate::system::process::Finished;

/// A worker, lent to a search.
pub struct Explorer<'a, 'b>(&'a mut Worker<'b>);

pub struct Explored {
    pub finished: Finished,
    pub printed: String,
    pub last_call: LastCall,
}

pub fn explore<T: Sync, R: Send>(
    pool: &Pool,
    shares: &[T],
    work: impl Fn(Explorer, &T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    pool.map(shares, |worker, share| work(Explorer(worker), share))
}

impl Explorer<'_, '_> {
    /// Runs a test that switches mutants itself. It finds `plan` in the file that `variable` names, and is stopped
    /// at the door of each function whose probe is `barred`.
    pub fn run(&mut self, test: &Test, variable: &str, plan: &str, barred: &[u32], time: Duration) -> Result<Explored> {
        let worker: &mut Worker = self.0;
        let [plan_file, printed] = ["plan", "out"].map(|end| worker.record.path().with_extension(end));
        std::fs::write(&plan_file, plan)?;
        let mut job = worker.job(&test.binary, &Needs::default()).with(["--exact", test.label()]);
        job.set(variable, &plan_file);
        job.limits.time = Some(time);
        job.limits.no_network = crate::system::process::can_cut_network();
        job.stdout_file = Some(printed.clone());
        worker.record.arm(&mut job, None, false, None);
        worker.record.allow_steering(barred);
        let finished = worker.supervisor.run(&job)?;
        let last_call = worker.record.last_call();
        worker.record.take();
        worker.place.restore()?;
        Ok(Explored { finished, printed: String::from_utf8_lossy(&std::fs::read(printed)?).into_owned(), last_call })
    }
}

/// For each test, those of its switches that make it fail; none unless it passes twice without them.
pub fn prove(pool: &Pool, claims: &[(Test, Vec<u32>)]) -> Result<Vec<Vec<u32>>> {
    pool.map(claims, |worker, (test, switches)| {
        let time = worker.site.options.timeout;
        let plain = Conditions {
            needs: &Needs::default(),
            alone: false,
            switch: None,
            recording: false,
            time,
            usual: None,
            steps: None,
        };
        let (first, second) = (worker.run(&[test], plain)?, worker.run(&[test], plain)?);
        let mut failed: Vec<u32> = Vec::new();
        for &switch in switches.iter().filter(|_| first.passed() && second.passed()) {
            let steps: Option<u64> = Some(first.trace.steps.saturating_mul(100).max(1_000_000));
            let run = worker.run(&[test], Conditions { switch: Some(switch), steps, ..plain })?;
            if matches!(run.verdict, Verdict::Failed(_)) {
                failed.push(switch);
            }
        }
        Ok(failed)
    })
}
