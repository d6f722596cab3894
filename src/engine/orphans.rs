//! Finds functions that a change has left with no test, by taking away the last call that tests made of them.
//!
//! The text only suggests where to look. Runs of today's tests and of the base's decide.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use camino::Utf8Path;

use super::failure;
use super::language::Project;
use super::scope::{self};
use super::task::{Care, Purpose};
use super::tiers::TierResults;
use super::workbench::{ProjectRun, Workbench};
use crate::base::model::{Mutant, Operator, Status};
use crate::base::text::calls;
use crate::system::process;

/// Each suspect costs as much as one more mutant.
const MOST_SUSPECTS: usize = 16;

/// A mutant in each function that the changed files now call less often, and that the change has not touched.
pub fn suspects(ProjectRun { settings, scope, project, .. }: ProjectRun) -> Result<Vec<Mutant>> {
    let edited = scope.files.iter().filter_map(|file| Some((file.old_path.as_ref()?, project.source(&file.path)?)));
    let edited: Vec<_> = edited.collect();
    if edited.is_empty() || settings.selection.shard.is_some() {
        return Ok(Vec::new());
    }
    let base = scope::base_overlay(settings, scope)?;
    let old: Vec<_> = edited
        .iter()
        .filter_map(|(path, new)| Some((String::from_utf8_lossy(base.get(*path)?.as_ref()?), *new)))
        .collect();
    let mut lost: HashMap<&str, isize> = HashMap::new();
    for (old, new) in &old {
        calls(old).for_each(|name| *lost.entry(name).or_default() += 1);
        calls(new).for_each(|name| *lost.entry(name).or_default() -= 1);
    }
    let names: BTreeSet<&str> = lost.into_iter().filter(|(_, count)| *count > 0).map(|(name, _)| name).collect();
    let mut suspects = one_mutant_in_each(project, &names)?;
    let is_touched = |mutant: &Mutant| {
        scope.files.iter().any(|file| file.path == mutant.file && file.lines.touch(mutant.line, mutant.end_line))
    };
    suspects.retain(|mutant| !is_touched(mutant));
    suspects.truncate(MOST_SUSPECTS);
    Ok(suspects)
}

/// For each function with one of these names, the mutant that a call is surest to reach.
fn one_mutant_in_each(project: &dyn Project, names: &BTreeSet<&str>) -> Result<Vec<Mutant>> {
    // A name as common as `new` or `get` says little about which function was meant.
    let files: BTreeSet<&Utf8Path> =
        names.iter().map(|name| project.files_defining(name)).filter(|files| files.len() <= 2).flatten().collect();
    let mut mutants = project.mutants_in(&Vec::from_iter(files))?.mutants;
    mutants.retain(|mutant| mutant.function.rsplit([':', '.']).next().is_some_and(|name| names.contains(name)));
    let functions = mutants.chunk_by(|one, other| (&one.file, &one.function) == (&other.file, &other.function));
    let surest =
        |own: &[Mutant]| own.iter().find(|it| it.operator == Operator::FunctionBody).unwrap_or(&own[0]).clone();
    Ok(functions.map(surest).collect())
}

/// A warning for each of `unreached`, which no test runs today, that a test did run at the base.
pub fn warnings(run: ProjectRun, unreached: &[&Mutant]) -> Result<Vec<String>> {
    if unreached.is_empty() {
        return Ok(Vec::new());
    }
    let measure = || {
        let run = ProjectRun { watch: &run.watch.all_as("Measuring the old tests"), ..run };
        let bench = Workbench::open(run, &scope::base_overlay(run.settings, run.scope)?)?;
        let old_project = run.project.as_it_is_in(&bench.sandbox)?;
        let files: BTreeSet<&Utf8Path> = unreached.iter().map(|mutant| mutant.file.as_path()).collect();
        let plan = old_project.mutants_in(&Vec::from_iter(files))?;
        let old: Vec<&Mutant> = plan.mutants.iter().filter(|old| unreached.iter().any(|it| it.id == old.id)).collect();
        let mut results = TierResults::default();
        if !old.is_empty() {
            let purpose = Purpose::OldTests { care: Care::Faithful, waits: false };
            bench.judge("base-reach", &*old_project, &old, purpose, &mut results)?;
        }
        anyhow::Ok(results.outcomes)
    };
    let outcomes = match measure() {
        Ok(outcomes) => outcomes,
        Err(error) => {
            let (name, cause) = (&unreached[0].function, failure::headline(&error));
            let notice = format!("No test runs `{name}`, and whether one did before this change is not known: {cause}");
            return process::check_interrupt().map(|()| vec![notice]);
        }
    };
    let warning = |Mutant { id, function, file, line, .. }: &Mutant| {
        let before = outcomes.get(id).filter(|it| it.status.is_scored() && it.status != Status::NoCoverage)?;
        let test = before.killed_by.iter().chain(&before.reached_by).next().map(|it| format!(", as `{it}` did"));
        Some(format!(
            "After this change no test runs `{function}` ({file}:{line}){}. Test it by itself, or delete it.",
            test.unwrap_or_default()
        ))
    };
    Ok(unreached.iter().filter_map(|mutant| warning(mutant)).collect())
}
