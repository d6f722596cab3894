//! The control run: each test in a process of its own, with no mutant on.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use anyhow::{Result, bail, ensure};

use super::case::Case;
use super::pool::Pool;
use super::standing::Trust;
use super::test::{Needs, Test};
use super::widen;
use super::worker::{Run, Verdict, conditions};
use crate::rust::compile::{Harness, SuiteFailure, TestBinary};
use crate::rust::schemata::{Habits, Schemata, Trace, Visit};

/// After this many tests that fail under any conditions, the rest get no second chance.
const PATIENT_FAILURES: usize = 20;

pub enum Control {
    Passed(Box<Case>),
    Ignored,
    /// With the functions that it entered.
    Failed(Vec<u32>),
}

/// Runs each test, starting from what it is known to need. `visited` gets each passing test's index and switches.
pub fn control(
    pool: &Pool,
    schemata: &Schemata,
    tests: &[(Test, Needs)],
    visited: impl Fn(usize, &[Visit]) + Sync,
) -> Result<Vec<Control>> {
    let failures = AtomicUsize::new(0);
    let indexed: Vec<(usize, &(Test, Needs))> = tests.iter().enumerate().collect();
    pool.map(&indexed, |worker, (index, (test, needs))| {
        let mut run = worker.run(&[test], conditions(worker, needs))?;
        let (mut needs, mut trust) = (needs.clone(), Trust::default());
        if run.verdict == Verdict::Overran && test.is_last_resort() {
            return Ok(Control::Failed(run.trace.probes));
        } else if run.verdict == Verdict::Overran {
            let seconds = run.finished.duration.as_secs();
            bail!(SuiteFailure(format!(
                "`{}` was still running after {seconds} s; if it needs longer, raise --timeout",
                test.label()
            )));
        }
        if !run.passed() {
            let hopeful = failures.load(Ordering::Relaxed) < PATIENT_FAILURES;
            let Some((found, passing)) = hopeful.then(|| widen::find_needs(worker, test)).transpose()?.flatten() else {
                failures.fetch_add(1, Ordering::Relaxed);
                return Ok(Control::Failed(run.trace.probes));
            };
            if found == (Needs { alone: true, ..needs }) {
                trust = Trust::after_unexplained_failure(worker, test, &found, passing.finished.duration)?;
            }
            (needs, run) = (found, passing);
        }
        if test.name.is_some() && run.finished.output.contains("0 passed; 0 failed; 1 ignored") {
            return Ok(Control::Ignored);
        }
        visited(*index, &run.trace.visits);
        let habits = habits_of(schemata, &run.trace.probes);
        Ok(Control::Passed(Box::new(Case {
            test: test.clone(),
            needs,
            duration: run.finished.duration,
            steps: run.trace.steps,
            path: path_of(&run.trace),
            probes: run.trace.probes,
            habits,
            unpredictable: habits.random || habits.clock,
            recorded_again: false,
            trust: Mutex::new(trust),
        })))
    })
}

fn habits_of(schemata: &Schemata, probes: &[u32]) -> Habits {
    probes
        .iter()
        .filter_map(|probe| schemata.function_of(*probe))
        .fold(Habits::default(), |all, function| all.join(function.habits))
}

fn path_of(trace: &Trace) -> u64 {
    let mut hasher = DefaultHasher::new();
    (trace.steps, &trace.probes).hash(&mut hasher);
    trace.visits.iter().for_each(|visit| (visit.switch, visit.infected).hash(&mut hasher));
    hasher.finish()
}

fn failure_message(run: &Run) -> String {
    let details = run
        .finished
        .output
        .split_once(" stdout ----\n")
        .map(|(_, details)| details.split("\nfailures:").next().unwrap_or(details));
    details
        .map_or_else(|| run.finished.tail(20), |details| details.trim().lines().take(20).collect::<Vec<_>>().join("\n"))
}

/// Runs the cases again with no mutant. For each, the functions that it entered if it took another path this time.
///
/// Such a run is also a fresh run against every mutant in a function that it did not enter.
pub fn record_again(pool: &Pool, cases: &[&Case]) -> Result<Vec<Option<Vec<u32>>>> {
    pool.map(cases, |worker, case| {
        let mut entered: Option<Vec<u32>> = None;
        for round in 0..3 {
            let run = worker.run(&[&case.test], conditions(worker, &case.needs))?;
            if !run.passed() {
                case.distrust(worker)?;
            }
            if path_of(&run.trace) != case.path {
                entered.get_or_insert_default().extend(run.trace.probes);
            }
            if entered.is_none() || (round > 0 && !case.is_cheap()) {
                break;
            }
        }
        Ok(entered)
    })
}

/// For tests built without switches: `None` if one passes with nothing in its way, or else its output.
pub fn passes_plain(pool: &Pool, tests: &[Test]) -> Result<Vec<Option<String>>> {
    pool.map(tests, |worker, test| {
        let run = worker.run(&[test], conditions(worker, &widen::widest()))?;
        Ok((!run.passed()).then(|| failure_message(&run)))
    })
}

/// Asks each binary for its tests. One that libtest does not drive is a single test.
pub fn list_tests(pool: &Pool, binaries: Vec<TestBinary>) -> Result<Vec<Test>> {
    let binaries: Vec<Arc<TestBinary>> = binaries.into_iter().map(Arc::new).collect();
    let lists: Vec<Vec<Test>> = pool.map(&binaries, |worker, binary| {
        if binary.harness != Harness::Libtest {
            return Ok(vec![Test { binary: binary.clone(), name: None }]);
        }
        let (finished, list) = worker.list(binary)?;
        ensure!(
            finished.succeeded(),
            SuiteFailure(format!("`{}` cannot list its tests:\n{}", binary.name, finished.tail(20)))
        );
        let names = list.lines().filter_map(|line| line.strip_suffix(": test").or(line.strip_suffix(": benchmark")));
        Ok(names.map(|name| Test { binary: binary.clone(), name: Some(name.to_owned()) }).collect())
    })?;
    Ok(lists.concat())
}
