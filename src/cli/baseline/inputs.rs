//! What the ratchet's commands work on: the base, and a measurement that is made now or read from a report.

use anyhow::{Context, Result, bail, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use crate::base::config::{Selection, Settings};
use crate::base::model::{Measurement, Report, TestNoteKind};
use crate::base::text::harmless_lines;
use crate::cli::flags::{MutantFlags, ProjectFlags, RunFlags};
use crate::cli::setup;
use crate::cli::{output, progress};
use crate::engine;
use crate::engine::Planned;
use crate::engine::language::Language;
use crate::engine::scope::{self};
use crate::gate;
use crate::languages::Languages;
use crate::ratchet::{self, Base, Fresh};
use crate::report::{self, Results};
use crate::rust::project::Workspaces;
use crate::system::git::Repository;

const SAVE_ONE: &str = "save one with `deployproof check --full-repo --json -o FILE`";

#[derive(clap::Args)]
pub struct MeasureFlags {
    /// Take the measurement from this JSON report of `check` or `merge`
    #[arg(long, value_name = "REPORT")]
    pub from: Option<Utf8PathBuf>,
    #[command(flatten)]
    mutants: MutantFlags,
    #[command(flatten)]
    run: RunFlags,
    #[command(flatten)]
    cargo: ProjectFlags,
}

/// What a report must be to serve a command.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need {
    /// A full audit of the working tree, with today's analyzer.
    ThisTree,
    /// A full audit, perhaps of a change that is still to come.
    AnyTree,
    SomeMutants,
}

impl MeasureFlags {
    pub fn settings(&self) -> Result<Settings> {
        let mut settings = setup::settings(&[&self.mutants, &self.run, &self.cargo])?;
        settings.selection.full_repo = true;
        Ok(settings)
    }

    pub fn fresh(&self, settings: &Settings, need: Need) -> Result<Fresh> {
        match &self.from {
            Some(path) => {
                let report = report::json::read(path)?;
                saved(report, settings, need).with_context(|| format!("cannot use the report {path}"))
            }
            None => Fresh::new(measurement(audit(settings)?)),
        }
    }
}

/// Goes by way of a report, so that its secrets are redacted just as a saved one's are.
fn audit(settings: &Settings) -> Result<Report> {
    let languages = Languages::new(settings);
    let (scope, plan) = setup::plan(settings, &languages)?;
    ensure!(
        !languages.projects(&scope)?.is_empty(),
        "found no Cargo or Python project to measure; run in one, or give --manifest-path"
    );
    let planned = Planned { settings, language: &languages, scope: &scope, plan: &plan };
    let measurement = progress::watch(|progress| engine::measure(planned, progress))?;
    Ok(report::assemble(settings, &scope, Results { plan, measurement: Some(measurement), ..Results::default() }))
}

/// Also tells what qualifies the measurement, since a baseline has rows only for what was judged.
fn measurement(report: Report) -> Measurement {
    let measurement = &report.mutation_testing.measurement;
    let left_out =
        gate::left_out(&measurement.mutants).iter().map(|(why, all)| format!("{} {why}", all.len())).join(", ");
    let left_out = (!left_out.is_empty()).then(|| format!("Mutants without a row: {left_out}."));
    let tests =
        measurement.test_notes.iter().filter(|note| matches!(note.kind, TestNoteKind::Flaky | TestNoteKind::SetAside));
    let tests = tests.map(|note| format!("{} earns no kill: {}", note.test, note.message));
    for note in report.scope.notices.iter().chain(&measurement.notices).cloned().chain(tests).chain(left_out) {
        output::note(&harmless_lines(&note));
    }
    Measurement { error: report.mutation_testing.collection_error, ..report.mutation_testing.measurement }
}

fn saved(report: Report, settings: &Settings, need: Need) -> Result<Fresh> {
    let is_full = report.is_full_audit();
    let measurement = measurement(report);
    if let Some(error) = &measurement.error {
        bail!("its run had no verdict: {error}");
    }
    if need != Need::SomeMutants {
        ensure!(
            measurement.shard.is_none(),
            "it is partial, being one shard; join the shards with `deployproof merge`"
        );
        ensure!(is_full, "it is partial: it does not cover every mutant of the repository; {SAVE_ONE}");
    }
    if need == Need::ThisTree {
        ensure!(
            measurement.tree == scope::tree_digest(settings)?,
            "it measured another tree than this one; check out what it measured, or {SAVE_ONE}"
        );
        let [theirs, ours] = [&measurement.analyzer, &engine::analyzer(settings)].map(ratchet::analyzer_record);
        if let Some(difference) = ratchet::analyzer_difference(&theirs, &ours) {
            bail!("it was made with another analyzer ({difference}); give both commands the same settings");
        }
    }
    Fresh::new(measurement)
}

pub fn base(settings: &Settings, reference: &str) -> Result<Base> {
    let repository = Repository::discover(&settings.root)?.context("--base needs a git repository")?;
    Base::read(&repository, reference)
}

/// `None` if no base is named and there is no main branch.
pub fn base_or_main(settings: &Settings, reference: Option<String>) -> Result<Option<Base>> {
    let reference: Option<&str> = match &reference {
        Some(reference) => Some(reference),
        None => Repository::discover(&settings.root)?.and_then(|repository| repository.main_branch()),
    };
    reference.map(|reference| base(settings, reference)).transpose()
}

/// One source or test file that differs from the base, if any does.
pub fn touched(settings: &Settings, base: &Base) -> Result<Option<String>> {
    let selection = Selection { base: Some(base.commit.clone()), ..Selection::default() };
    let scope = scope::resolve_for_scanners(&Settings { selection, ..settings.clone() }, &Workspaces::new(settings))?;
    let is_code =
        |path: &&Utf8Path| matches!(path.extension(), Some("rs" | "py")) || path.iter().any(|part| part == "tests");
    let paths = scope.files.iter().flat_map(|file| file.old_path.iter().chain([&file.path])).chain(&scope.deleted);
    Ok(paths.map(Utf8PathBuf::as_path).find(is_code).map(Utf8Path::to_string))
}
