//! Runs the suite with no mutant, to find the strictest guard that it passes under and how long it takes.

use anyhow::{Result, bail};

use super::bench::{Attempt, Bench, Passed, Terms};
use super::memory::Memory;
use super::reading::FAILURE_SIGN;
use super::suite::Guard;
use super::suite::{self, Suite};
use super::trial::Doubts;
use crate::rust::compile::SuiteFailure;
use crate::rust::project::SourceFile;
use crate::system::runner_output;

/// Returns how many of the benches may work at once. `sample` is written anew, so that the times allow for a rebuild.
pub(super) fn establish(
    suite: &mut Suite,
    benches: &mut [Bench],
    sample: &SourceFile,
    doubts: &Doubts,
    memory: &Memory,
) -> Result<usize> {
    let excused = doubts.excused(None);
    let attempt = |bench: &mut Bench, guard: Guard| {
        bench.attempt((&sample.path, &sample.text), &suite.steps, Terms { guard, excused: &excused, is_control: true })
    };
    let mut first = super::on_each(benches, |bench| attempt(bench, Guard::Confined))?;
    let failed = first.iter().position(|attempt| !matches!(attempt, Attempt::Passed(_)));
    let first = first.swap_remove(failed.unwrap_or(0));
    if let Attempt::Passed(passed) = first {
        return adopt(suite, &benches[0], Guard::Confined, &passed, memory).map(|()| benches.len());
    }

    let mut found = match attempt(&mut benches[0], Guard::Absent)? {
        Attempt::Passed(passed) => (Guard::Absent, passed),
        Attempt::Unbuilt(errors) => bail!(SuiteFailure(errors)),
        Attempt::Failed(step, failure) => {
            let verb = if failure.timed_out { "does not end" } else { "fails" };
            let command = suite.steps[step].run.join(" ");
            bail!(SuiteFailure(format!("`{command}` {verb} on the unchanged code:\n{}", failure.said)))
        }
    };
    for guard in [Guard::Confined, Guard::Roomy, Guard::Unconfined] {
        if let Attempt::Passed(passed) = attempt(&mut benches[0], guard)? {
            found = (guard, passed);
            break;
        }
    }
    let (why, how) = match found.0 {
        Guard::Confined => ("failed once on the unchanged code and then passed alone", "one at a time"),
        Guard::Roomy => ("needs more memory or larger files than usual", "one at a time, with higher limits"),
        Guard::Unconfined => ("has to write outside its sandbox", "one at a time, with writes unconfined"),
        Guard::Absent => ("passes only as Cargo starts it", "one at a time, with no limit but time"),
    };
    let mut culprit = String::new();
    if let Attempt::Failed(_, failure) = &first {
        culprit.extend(failure.tests.first().map(|test| format!(" (`{}`)", test.name)));
        if found.0 == Guard::Confined {
            doubts.suspect(&failure.tests, memory)?;
        }
    }
    memory.notice(&format!("The test command {why}{culprit}, so literal edits were tested {how}."))?;
    adopt(suite, &benches[0], found.0, &found.1, memory).map(|()| 1)
}

fn adopt(suite: &mut Suite, bench: &Bench, guard: Guard, passed: &[Passed], memory: &Memory) -> Result<()> {
    suite.guard = guard;
    for (step, passed) in suite.steps.iter_mut().zip(passed) {
        step.usual = passed.took;
        // A test may print the report of other tests.
        step.stops_early &= !passed.output.contains(FAILURE_SIGN);
        suite.divisible &= step.stops_early;
        for section in bench.sections(&passed.output) {
            let targets =
                if section.is_doctests { suite::words(&["--doc"]) } else { suite::target_arguments(section.target) };
            suite.targets.extend(section.passed().chain([section.whole()]).map(|test| (test, targets.clone())));
        }
    }
    let count = passed.first().and_then(|passed| runner_output::passed(&passed.output)).unwrap_or_default();
    memory.remark(|remarks| remarks.tests_count = remarks.tests_count.max(count))
}
