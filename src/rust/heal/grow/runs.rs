//! Runs the copies of tests, and reads what they show.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use camino::Utf8Path;
#[cfg(target_os = "linux")]
use parking_lot::Mutex;

use super::Copy;
use super::assertions::Assertions;
use super::cut::value_of;
use super::runtime::{COUNT_VARIABLE, TYPES_VARIABLE, VALUE_VARIABLE};
#[cfg(target_os = "linux")]
use super::{Caution, Piece, server::Server};
use crate::base::model::WorkerIndex;
use crate::engine::limits::{self, Conditions};
use crate::engine::run::{Cost, RunResult};
use crate::engine::suite::Mode;
use crate::heal::find::{Difference, Observation, Observed, Variants, conditions_for_variant, unfit};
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

pub struct Runs<'a, 'l> {
    pub launcher: &'a Launcher<'l>,
    pub sandbox: &'a Utf8Path,
    pub assertions: &'a Assertions,
    pub copies: &'a [Copy<'a>],
    /// By the id of their piece.
    pub tests: BTreeMap<usize, RustTest>,
    /// For each worker, the one that it used last, with the index of its copy.
    #[cfg(target_os = "linux")]
    pub servers: Vec<Mutex<Option<(usize, Server)>>>,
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

#[cfg(target_os = "linux")]
impl Runs<'_, '_> {
    /// `None` if the copy has no server, that would not be safe, or it died of this run.
    fn ask_server(
        &self,
        index: WorkerIndex,
        template: usize,
        steering: &Steering,
        mode: Mode,
        conditions: Conditions,
    ) -> Result<Option<Explored>> {
        let is_safe = self.copies[template].template.caution < Caution::Places;
        let Some(test) = self.tests.get(&Piece::Server.id(template)).filter(|_| is_safe) else { return Ok(None) };
        let mut slot = self.servers[index.0].lock();
        self.launcher.with_record(index, |worker, record| {
            let mut server = match slot.take().filter(|(own, _)| *own == template) {
                Some((_, server)) => server,
                None => {
                    let mut job = self.launcher.job(worker, &test.binary, conditions).with(RustTest::arguments([test]));
                    record.arm(&mut job, Mode::Unchanged, None);
                    Server::start(worker, job, record.path())?
                }
            };
            record.reset(mode, conditions.steps);
            record.allow_steering(steering.barred);
            let answer = server.ask(&steering.variables)?;
            *slot = answer.is_some().then_some((template, server));
            let (printed, passed) = answer.clone().unwrap_or_default();
            let result =
                if passed { RunResult::Passed } else { RunResult::Failed(crate::base::model::Reason::TestFailed) };
            let explored = Explored::of(record, crate::engine::run::Run { result, ..Default::default() }, printed);
            Ok(answer.map(|_| explored))
        })
    }
}

impl Variants for Runs<'_, '_> {
    fn template(&self, index: usize) -> &Template {
        &self.copies[index].template
    }

    fn run(&self, worker: WorkerIndex, index: usize, variant: &Variant, mode: Mode) -> Result<Observed> {
        let Copy { template: Template { slots, .. }, frame, survey, barred, .. } = &self.copies[index];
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
            steps: Some(limits::step_budget(survey.showing.observed.trace.steps, false, false) / 4),
            no_network: !survey.needs_network,
            terse: true,
            ..conditions_for_variant(survey.cost)
        };
        let steering = Steering { variables: values.chain(counts).collect(), barred, plan: None };
        #[cfg(target_os = "linux")]
        let served = self.ask_server(worker, index, &steering, mode, conditions)?;
        #[cfg(not(target_os = "linux"))]
        let served = None;
        let explored = match served {
            Some(explored) => explored,
            None => Explorer(self.launcher, worker).run(&self.tests[&index], steering, mode, conditions)?,
        };
        let result = explored.run.result;
        let is_void = explored.met_bar
            || result == RunResult::TimedOut
            || result == RunResult::OutOfSteps && mode == Mode::Recording;
        let mut observed = Observed { is_void, ..read(explored).observed };
        match result {
            RunResult::Passed if frame.is_macro => {
                _ = observed.seen.insert(0, Observation { holds: true, ..Observation::default() })
            }
            RunResult::Passed => {}
            _ => observed.failed_at = observed.failed_at.or(Some(0)),
        }
        Ok(observed)
    }

    fn objection(&self, (original, mutated): Difference) -> Option<&'static str> {
        unfit(&original.shown, self.sandbox).or_else(|| self.assertions.objection((original, mutated)))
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
