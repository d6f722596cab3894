//! The whole of a check, in order.

use std::time::Instant;

use anyhow::Result;

use crate::base::config::Settings;
use crate::base::model::{Plan, Progress, Report, SynthesizedTest};
use crate::engine::Planned;
use crate::engine::language::Language;
use crate::engine::scope::{self, Origin, Scope};
use crate::heal::Healing;
use crate::languages::Languages;
use crate::report::{self, Results};
use crate::system::process;
use crate::{live, ratchet, scan};

/// The parts of a check that can be left out.
#[derive(Clone, Copy)]
pub struct Stages {
    pub mutation: bool,
    pub healing: bool,
}

pub struct Checked {
    pub report: Report,
    /// For survivors. Unlike those in the report, they have nothing hidden.
    pub tests: Vec<SynthesizedTest>,
}

pub fn check(settings: &Settings, language: &Languages, stages: Stages, progress: Progress) -> Result<Checked> {
    let started = Instant::now();
    let (scope, plan) = if stages.mutation {
        plan(settings, language)?
    } else {
        (scope::resolve_for_scanners(settings, language.source_map())?, Plan::default())
    };

    let scanning = scan::start(settings, &scope, &language.python, progress)?;
    let builds = stages.mutation && !scanning.blocks_build();
    let measure = || live::measure(Planned { settings, language, scope: &scope, plan: &plan }, started, progress);
    let mut measurement = builds.then(measure).transpose()?;
    let scans = scanning.finish()?;

    let mut healing = Healing::default();
    if let Some(measurement) = &mut measurement {
        ratchet::mark_admitted(&settings.root, measurement)?;
        if stages.healing && measurement.complete {
            // A signal ends the search, but the verdicts stand.
            let interrupted = |error| process::interrupted().map(|_| Healing::default()).ok_or(error);
            healing = language.heal(&scope, measurement, progress).or_else(interrupted)?;
        }
    }
    let Healing { tests, unhealed } = healing;
    let results =
        Results { plan, measurement, scans, synthesized_tests: tests.clone(), unhealed, duration: started.elapsed() };
    Ok(Checked { report: report::assemble(settings, &scope, results), tests })
}

/// The lines in scope, and their mutants. Nothing is built.
pub fn plan(settings: &Settings, language: &dyn Language) -> Result<(Scope, Plan)> {
    let mut scope = scope::resolve(settings, language.source_map())?;
    let plan = language.plan(&scope)?;
    let is_latest = matches!(scope.origin, Origin::Uncommitted | Origin::LastCommit) && !settings.selection.unpushed;
    if is_latest && plan.mutants.is_empty() && settings.selection.shard.is_none() && language.changes_tests(&scope)? {
        let with_mutants = |wider: &Scope| Ok(Some(language.plan(wider)?).filter(|plan| !plan.mutants.is_empty()));
        return Ok(scope::widen(settings, &mut scope, with_mutants)?.unwrap_or((scope, plan)));
    }
    Ok((scope, plan))
}
