//! Runs the copies of tests, and reads what they show.

use std::time::Duration;

use anyhow::Result;
use camino::Utf8Path;

use super::assertions::Assertions;
use super::cut::value_of;
use super::runtime::{COUNT_VARIABLE, TYPES_VARIABLE, VALUE_VARIABLE};
use crate::base::model::WorkerIndex;
use crate::engine::limits::{self, Conditions, Needs};
use crate::engine::run::{Cost, RunResult};
use crate::engine::suite::Mode;
use crate::heal::find::{Observation, Observed, Variants, unfit};
use crate::heal::random::{self, Form, Literal};
use crate::heal::showing::Showing;
use crate::heal::template::{Template, Variant};
use crate::rust::heal::trial::{Explored, Explorer, Steering};
use crate::rust::testing::{Launcher, RustTest};

/// What a copy's first run showed, with nothing varied.
#[derive(Clone, Default)]
pub struct Survey {
    pub showing: Showing,
    pub cost: Cost,
    pub needs_network: bool,
}

/// How to run one copy.
pub struct Runnable {
    pub test: RustTest,
    pub survey: Survey,
    /// The probes of the functions that its variants must not enter.
    pub barred: Vec<u32>,
    pub is_macro: bool,
}

pub struct Runs<'a, 'l> {
    pub launcher: &'a Launcher<'l>,
    pub sandbox: &'a Utf8Path,
    pub assertions: &'a Assertions,
    /// These two are in step.
    pub templates: Vec<Template>,
    pub runnables: Vec<Runnable>,
}

/// `None` if the copy does not pass as its origin does. It gets the network only if it fails without.
pub fn survey(explorer: Explorer, test: &RustTest, timeout: Duration) -> Result<Option<Survey>> {
    for needs_network in [false, true] {
        let conditions = Conditions { time: Some(timeout), no_network: !needs_network, ..Conditions::default() };
        let steering = Steering { variables: vec![(TYPES_VARIABLE.to_owned(), "1".to_owned())], ..Steering::default() };
        let explored = explorer.run(test, steering, Mode::Recording, conditions)?;
        if explored.run.result == RunResult::Passed {
            return Ok(Some(Survey { needs_network, cost: explored.run.cost, showing: read(explored) }));
        }
    }
    Ok(None)
}

impl Variants for Runs<'_, '_> {
    fn templates(&self) -> &[Template] {
        &self.templates
    }

    fn run(&self, worker: WorkerIndex, index: usize, variant: &Variant, mode: Mode) -> Result<Observed> {
        let (Runnable { test, survey, barred, is_macro }, slots) =
            (&self.runnables[index], &self.templates[index].slots);
        let encode = |slot: usize, value: &Literal| match value {
            Literal::Whole(number) => number.to_string(),
            Literal::Float(number) => number.to_string(),
            Literal::Text(text) if slots[slot].form == Some(Form::Bytes) => hex::encode(random::bytes(text)),
            Literal::Text(text) => hex::encode(text),
        };
        let values =
            variant.values.iter().map(|(slot, value)| (format!("{VALUE_VARIABLE}{slot}"), encode(*slot, value)));
        let counts = variant.counts.iter().map(|(step, count)| (format!("{COUNT_VARIABLE}{step}"), count.to_string()));
        let conditions = Conditions {
            time: Some(survey.cost.time * 4 + Duration::from_millis(500)),
            steps: Some(limits::step_budget(survey.showing.observed.trace.steps, false, false) / 4),
            no_network: !survey.needs_network,
            terse: true,
            ..Conditions::following(survey.cost, Needs::default())
        };
        let steering = Steering { variables: values.chain(counts).collect(), barred, plan: None };
        let explored = Explorer(self.launcher, worker).run(test, steering, mode, conditions)?;
        let result = explored.run.result;
        let is_void = explored.met_bar
            || result == RunResult::TimedOut
            || result == RunResult::OutOfSteps && mode == Mode::Recording;
        let mut observed = Observed { is_void, ..read(explored).observed };
        match result {
            RunResult::Passed if *is_macro => {
                _ = observed.seen.insert(0, Observation { holds: true, ..Observation::default() })
            }
            RunResult::Passed => {}
            _ => observed.failed_at = observed.failed_at.or(Some(0)),
        }
        Ok(observed)
    }

    fn objection(&self, original: &Observation, mutated: Option<&Observation>) -> Option<&'static str> {
        unfit(&original.shown, self.sandbox).or_else(|| self.assertions.objection(original, mutated))
    }
}

fn read(Explored { run, printed, .. }: Explored) -> Showing {
    let mut showing = Showing::read(&printed);
    let side = |name: &str| {
        let shown =
            printed.lines().find_map(|line| line.trim_start().strip_prefix(name)).filter(|it| it.len() < 400)?;
        let inner = ["Some(", "Ok("].iter().find_map(|case| shown.strip_prefix(case)?.strip_suffix(')'));
        Some(value_of(&syn::parse_str(inner.unwrap_or(shown)).ok()?)?.0)
    };
    showing.observed.mismatch = side("left: ").zip(side("right: ")).map(Into::into);
    showing.observed.failed_at = showing.last_step.filter(|_| !run.passed());
    showing.observed.trace = run.trace;
    showing
}
