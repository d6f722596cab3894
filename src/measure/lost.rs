//! Finds what the old form of changed tests used to kill, so that today's suite can be held to it.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;

use super::fast;
use super::stopwatch::Stopwatch;
use super::task::{Findings, Task};
use crate::compile::CargoSetup;
use crate::config::{Selection, Settings};
use crate::model::{Mutant, Status};
use crate::mutate;
use crate::sandbox::Sandbox;
use crate::scope::{self, ChangedFile, ChangedTests, Lines, Origin, Project, Role, Scope};

/// A mutant of today's code, and the old tests that killed it.
pub struct OldKill {
    pub mutant: Mutant,
    pub killed_by: Vec<String>,
}

/// Empty, at no cost, if the change only adds tests.
pub fn old_kills(settings: &Settings, scope: &Scope, project: &Project, watch: &Stopwatch) -> Result<Vec<OldKill>> {
    let changed: Vec<ChangedTests> = scope::changed_tests(settings, scope, project)?;
    if changed.is_empty() {
        return Ok(Vec::new());
    }
    watch.phase("Measuring the old tests", None);
    // The usual sandbox, so that its dependencies and incremental state serve both versions.
    let mut sandbox = Sandbox::open(settings, super::SANDBOX, &scope::base_overlay(settings, scope)?, watch.progress)?;
    sandbox.sync()?;
    let old_project: Project = old_project(settings, project, &sandbox)?;
    let tested: BTreeSet<String> = changed.iter().map(|tests| tests.package.clone()).collect();
    let packages: BTreeSet<String> = old_project.workspace.needed_to_test(&tested);

    let mut today: HashMap<String, Mutant> =
        all_mutants(settings, project, &packages)?.into_iter().map(|mutant| (mutant.id.clone(), mutant)).collect();
    let old: Vec<Mutant> = all_mutants(settings, &old_project, &packages)?;
    let mutants: Vec<&Mutant> = old.iter().filter(|mutant| today.contains_key(&mutant.id)).collect();
    if mutants.is_empty() {
        return Ok(Vec::new());
    }
    let task = Task { settings, project: &old_project, mutants: &mutants, focus: Some(&changed), watch };
    let mut findings = Findings::for_task(&task);
    fast::judge(task, &CargoSetup::new(settings, &old_project.workspace)?, &mut sandbox, &mut findings)?;
    let kills = mutants.iter().zip(findings.outcomes).filter_map(|(mutant, outcome)| {
        let outcome = outcome.filter(|outcome| outcome.status == Status::Killed)?;
        Some(OldKill { mutant: today.remove(&mutant.id)?, killed_by: outcome.killed_by })
    });
    Ok(kills.collect())
}

/// The workspace as the sandbox now has it, under the user's paths.
fn old_project(settings: &Settings, project: &Project, sandbox: &Sandbox) -> Result<Project> {
    let mut there: Settings = settings.clone();
    there.root = sandbox.tree();
    there.current_dir = sandbox.locate(&project.workspace.root);
    there.cargo.manifest_path = Some(there.current_dir.join("Cargo.toml"));
    let mut old: Project = scope::projects(&there, &whole_files(Vec::new()))?.swap_remove(0);
    old.workspace.root = sandbox.original(&old.workspace.root);
    old.workspace.target_dir = project.workspace.target_dir.clone();
    for member in &mut old.workspace.members {
        member.manifest_path = sandbox.original(&member.manifest_path);
        member.targets.iter_mut().for_each(|target| target.src_path = sandbox.original(&target.src_path));
    }
    Ok(old)
}

fn whole_files(files: Vec<ChangedFile>) -> Scope {
    Scope {
        origin: Origin::FullRepo,
        base: None,
        files,
        deleted: Vec::new(),
        notices: Vec::new(),
        loaded_projects: Default::default(),
    }
}

/// Those that a marker or an exclude drops are not among them, which is one way to accept a loss.
fn all_mutants(settings: &Settings, project: &Project, packages: &BTreeSet<String>) -> Result<Vec<Mutant>> {
    let wanted = project
        .sources
        .iter()
        .filter(|source| source.role == Role::Product && source.packages.iter().any(|name| packages.contains(name)));
    let files: Vec<ChangedFile> =
        wanted.map(|source| ChangedFile { path: source.path.clone(), old_path: None, lines: Lines::All }).collect();
    let Selection { exclude, operators, shard, .. } = settings.selection.clone();
    let settings = Settings { selection: Selection { exclude, operators, ..Selection::default() }, ..settings.clone() };
    let mut mutants: Vec<Mutant> = mutate::plan(&settings, &whole_files(files), std::slice::from_ref(project))?.mutants;
    // By id, since the two versions list different mutants.
    let lot = |mutant: &Mutant| usize::from_str_radix(&mutant.id[..7], 16).unwrap_or_default();
    mutants.retain(|mutant| shard.is_none_or(|shard| lot(mutant) % shard.count + 1 == shard.index));
    Ok(mutants)
}
