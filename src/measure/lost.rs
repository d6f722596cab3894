//! Finds what the old form of changed tests used to kill, so that today's suite can be held to it.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::{Context, Result};
use camino::Utf8Path;

use super::stopwatch::Stopwatch;
use super::task::{Findings, Task};
use super::{fast, verified};
use crate::base::config::{Selection, Settings};
use crate::base::model::{Mutant, Outcome, Reason, Tier};
use crate::base::text::counted;
use crate::engine::scope::{self, ChangedFile, Lines, Origin, Scope};
use crate::rust::compile::{CargoSetup, SuiteFailure};
use crate::rust::mutate::{self, Plan};
use crate::rust::project::{Project, Role};
use crate::system::process;
use crate::system::sandbox::Sandbox;

/// A mutant of today's code, and the old tests that killed it.
pub struct OldKill {
    pub mutant: Mutant,
    pub killed_by: Vec<String>,
}

#[derive(Default)]
pub struct OldTests {
    pub kills: Vec<OldKill>,
    /// What was left out of the comparison.
    pub notices: Vec<String>,
}

/// Empty, at no cost, if the change only adds tests. Old tests that cannot be run leave a notice.
pub fn old_tests(settings: &Settings, scope: &Scope, project: &Project, watch: &Stopwatch) -> Result<OldTests> {
    measure(settings, scope, project, watch).or_else(|error| {
        let cause = SuiteFailure::headline(&error);
        let notice = format!("Tests changed, and what their old form caught was not measured: {cause}");
        process::check_interrupt().map(|()| OldTests { kills: Vec::new(), notices: vec![notice] })
    })
}

fn measure(settings: &Settings, scope: &Scope, project: &Project, watch: &Stopwatch) -> Result<OldTests> {
    let changed = crate::rust::changed_tests::changed_tests(settings, scope, project)?;
    let mut found = OldTests::default();
    if changed.is_empty() {
        return Ok(found);
    }
    watch.phase("Measuring the old tests", None);
    // The usual sandbox, so that its dependencies and incremental state serve both versions.
    let mut sandbox = Sandbox::open(
        &settings.root,
        &settings.cache_dir,
        super::SANDBOX,
        &scope::base_overlay(settings, scope)?,
        watch.progress,
    )?;
    sandbox.sync()?;
    let old_project = old_project(settings, project, &sandbox)?;
    let tested: BTreeSet<String> = changed.iter().map(|tests| tests.package.clone()).collect();
    let packages = old_project.workspace.needed_to_test(&tested);

    let moves: HashMap<&Utf8Path, &Utf8Path> =
        scope.files.iter().filter_map(|file| Some((file.old_path.as_deref()?, file.path.as_path()))).collect();
    let id_today = |old: &Mutant| {
        let file = moves.get(old.file.as_path()).copied().unwrap_or(&old.file);
        old.identity.id(file.as_str(), &old.function, old.operator)
    };
    // By id, since the two versions list different mutants.
    let is_in_shard = |old: &Mutant| {
        let lot = usize::from_str_radix(&old.id[..7], 16).unwrap_or_default();
        settings.selection.shard.is_none_or(|shard| lot % shard.count + 1 == shard.index)
    };
    let mut old = whole_plan(settings, &old_project, &packages)?.mutants;
    old.retain(is_in_shard);
    let plan = whole_plan(settings, project, &packages)?;
    let today: HashMap<&str, &Mutant> = plan.mutants.iter().map(|mutant| (mutant.id.as_str(), mutant)).collect();

    // A marked mutant is never run, so whether it is still killed stays unknown.
    let marked = plan.skipped.iter().filter(|judged| judged.outcome.reason == Some(Reason::Marker));
    let marked: HashSet<&str> = marked.map(|judged| judged.mutant.id.as_str()).collect();
    let excused = old.iter().filter(|old| marked.contains(id_today(old).as_str())).count();
    if excused > 0 {
        let mutants = counted(excused, "mutant");
        found
            .notices
            .push(format!("Tests changed, and new skip markers leave out {mutants} that they may have caught."));
    }

    let shared: Vec<&Mutant> = old.iter().filter(|old| today.contains_key(id_today(old).as_str())).collect();
    if shared.is_empty() {
        return Ok(found);
    }
    let task = Task { settings, project: &old_project, mutants: &shared, focus: Some(&changed), watch };
    let outcomes = judge(task, &mut sandbox)?;
    let unreached = outcomes.iter().flatten().filter(|outcome| needs_verify(outcome)).count();
    found.notices.extend((unreached > 0).then(|| unreached_notice(unreached)));
    found.kills.extend(shared.iter().zip(outcomes).filter_map(|(old, outcome)| {
        let killed_by = outcome.filter(|outcome| outcome.status.is_detected())?.killed_by;
        Some(OldKill { mutant: today[id_today(old).as_str()].clone(), killed_by })
    }));
    Ok(found)
}

/// Whatever the tier, literal edits are spent only on what no switch reaches.
fn judge(task: Task, sandbox: &mut Sandbox) -> Result<Vec<Option<Outcome>>> {
    let cargo = CargoSetup::new(task.settings, &task.project.workspace)?;
    let mut findings = Findings::for_task(&task);
    fast::judge(task, &cargo, sandbox, &mut findings)?;
    if task.settings.run.tier != Tier::Fast {
        let is_due = |mutant: &usize| findings.outcomes[*mutant].as_ref().is_some_and(needs_verify);
        let due: Vec<usize> = (0..task.mutants.len()).filter(is_due).collect();
        verified::recheck(task, &cargo, sandbox, &due, &mut findings)?;
    }
    Ok(findings.outcomes)
}

pub fn needs_verify(outcome: &Outcome) -> bool {
    outcome.reason == Some(Reason::NeedsVerify)
}

/// For mutants that the fast tier cannot judge, on either side of the change.
pub fn unreached_notice(count: usize) -> String {
    format!(
        "Tests changed, and a lost kill would go unseen for {} that only --verify can judge.",
        counted(count, "mutant")
    )
}

/// The workspace as the sandbox now has it, under the user's paths.
fn old_project(settings: &Settings, project: &Project, sandbox: &Sandbox) -> Result<Project> {
    let mut there = settings.clone();
    there.root = sandbox.tree();
    there.current_dir = sandbox.locate(&project.workspace.root);
    there.cargo.manifest_path = Some(there.current_dir.join("Cargo.toml"));
    let mut old = crate::rust::project::projects(&there, &whole_files(Vec::new()))?
        .pop()
        .context("the base has no such workspace")?;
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

/// Every mutant of the packages, changed or not.
fn whole_plan(settings: &Settings, project: &Project, packages: &BTreeSet<String>) -> Result<Plan> {
    let wanted = project
        .sources
        .iter()
        .filter(|source| source.role == Role::Product && source.packages.iter().any(|name| packages.contains(name)));
    let files: Vec<ChangedFile> =
        wanted.map(|source| ChangedFile { path: source.path.clone(), old_path: None, lines: Lines::All }).collect();
    let Selection { exclude, operators, .. } = settings.selection.clone();
    let settings = Settings { selection: Selection { exclude, operators, ..Selection::default() }, ..settings.clone() };
    mutate::plan(&settings, &whole_files(files), std::slice::from_ref(project))
}
