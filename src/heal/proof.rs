//! A written test is offered only after it has passed on the code and failed on the mutant.

use std::time::Duration;

use anyhow::Result;

use crate::base::model::{MutantIndex, NondeterminismHints};
use crate::engine::limits::{self, Conditions, Needs};
use crate::engine::run::{Run, RunResult};
use crate::engine::suite::Mode;
use crate::engine::trust::{Confirmation, Trust};

/// Those of `mutants` on which the test fails. It kills none if it fails without one, or wavers.
pub fn confirmed_kills(
    mutants: &[MutantIndex],
    timeout: Duration,
    run: impl Fn(Mode, Conditions) -> Result<Run>,
) -> Result<Vec<MutantIndex>> {
    let control = run(Mode::Unchanged, Conditions { time: Some(timeout), ..Conditions::default() })?;
    let steps = Some(limits::step_budget(control.trace.steps, false, false));
    let conditions = Conditions { steps, ..Conditions::following(control.cost, Needs::default()) };
    let (mut trust, mut killed) = (Trust::default(), Vec::new());
    for &mutant in mutants.iter().filter(|_| control.passed()) {
        let failure = run(Mode::With(mutant), conditions)?;
        // A timeout may be the machine's fault, where a count of steps cannot.
        if matches!(failure.result, RunResult::Failed(_) | RunResult::OutOfSteps) {
            let proof = trust.proof_for(&failure, NondeterminismHints::default(), control.cost.time);
            let mode = |with_mutant: bool| if with_mutant { Mode::With(mutant) } else { Mode::Unchanged };
            let Confirmation::Confirmed = proof.confirm(|with_mutant| run(mode(with_mutant), conditions))? else {
                return Ok(Vec::new());
            };
            trust.confirmed_kills += 1;
            killed.push(mutant);
        }
    }
    // Its first kill may have been confirmed without another clean run.
    Ok(if killed.is_empty() || run(Mode::Unchanged, conditions)?.passed() { killed } else { Vec::new() })
}
