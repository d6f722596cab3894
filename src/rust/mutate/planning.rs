//! Chooses the Rust files to mutate.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result, bail};
use camino::Utf8Path;
use globset::Glob;
use rayon::prelude::*;

use super::discover::{Target, discover};
use super::exclude_names;
use super::markers::marked_modules;
use super::types::Index;
use crate::base::config::Settings;
use crate::base::model::{Operator, Plan};
use crate::engine::planning::{self, Planner};
use crate::engine::scope::{ChangedFile, Lines, Origin, Scope};
use crate::rust::project::{Project, Role, SourceFile};

/// Finds the mutants in scope. Nothing is built, and no file is read: the projects hold the sources.
pub fn plan(settings: &Settings, scope: &Scope, projects: &[Project]) -> Result<Plan> {
    let mut planner = Planner::new(settings, exclude_names::name)?;
    let indexes: Vec<Index> =
        projects.iter().map(|project| Index::new(&project.sources, dependencies(project))).collect();
    let targets = targets(settings, scope, projects, &indexes)?;
    let wanted = |operator: Operator, id: &str| planner.wants(operator, id);
    let discoveries: Vec<_> = targets.par_iter().map(|target| discover(target, &wanted)).collect();
    for (Target { source, .. }, discovery) in targets.iter().zip(discoveries) {
        planner.add(&source.path, &source.text, discovery.map_err(|error| error.to_string()));
    }
    unreached_files(scope, projects).for_each(|path| planner.leave_out(path, "no target of the workspace reaches it"));
    Ok(planner.finish())
}

/// Every mutant of `files`, whatever the run's scope, packages and shard.
pub fn plan_whole_files(settings: &Settings, project: &Project, files: &[&Utf8Path]) -> Result<Plan> {
    let (settings, scope) = planning::for_whole_files(settings, files);
    plan(&settings, &scope, std::slice::from_ref(project))
}

/// The names by which the members' code refers to crates from outside the workspace.
fn dependencies(project: &Project) -> Vec<String> {
    let all = project.workspace.members.iter().flat_map(|member| &member.dependencies);
    let foreign = all.filter(|dependency| project.workspace.member(&dependency.name).is_none());
    foreign.map(|dependency| dependency.rename.as_ref().unwrap_or(&dependency.name).replace('-', "_")).collect()
}

fn targets<'a>(
    settings: &'a Settings,
    scope: &'a Scope,
    projects: &'a [Project],
    indexes: &'a [Index<'a>],
) -> Result<Vec<Target<'a>>> {
    let (packages, selection) = (packages(settings, projects)?, &settings.selection);
    let changed: HashMap<&Utf8Path, &ChangedFile> = scope.files.iter().map(|file| (&*file.path, file)).collect();
    let is_named = |source: &SourceFile| scope.origin == Origin::Files && changed.contains_key(&*source.path);
    // Someone who names only tests or examples wants them mutated.
    let mut sources = projects.iter().flat_map(|project| &project.sources);
    let any_role = !sources.any(|source| is_named(source) && source.role == Role::Product)
        && settings.selection.files.iter().all(|named| named.extension().is_some());

    let mut targets: Vec<Target> = Vec::new();
    for (project, index) in projects.iter().zip(indexes) {
        let marked = marked_modules(&project.sources);
        for (position, source) in project.sources.iter().enumerate() {
            let lines = match settings.selection.mutants.is_empty() {
                true => changed.get(&*source.path).map(|file| &file.lines),
                false => Some(&Lines::All),
            };
            if let Some(lines) = lines.filter(|lines| lines.touch(1, usize::MAX))
                && (source.role == Role::Product || (any_role && is_named(source)))
                && (settings.cargo.packages.is_empty()
                    || source.packages.iter().any(|package| packages.contains(&**package)))
            {
                let module = format!("{}::", source.module);
                let marked = marked.iter().any(|marked| module.starts_with(marked));
                let (disabled_filters, is_by_id) = (&selection.disabled_filters, !selection.mutants.is_empty());
                targets.push(Target { source, position, index, lines, marked, disabled_filters, is_by_id });
            }
        }
    }
    targets.sort_by_key(|target| &target.source.path);
    targets.dedup_by_key(|target| &target.source.path);
    Ok(targets)
}

/// The members that `-p` names. As in Cargo, a name may be a glob or carry a version.
fn packages<'a>(settings: &Settings, projects: &'a [Project]) -> Result<HashSet<&'a str>> {
    let members: Vec<&str> =
        projects.iter().flat_map(|project| &project.workspace.members).map(|member| member.name.as_str()).collect();
    let mut named: HashSet<&str> = HashSet::new();
    for spec in settings.cargo.packages.iter().filter(|_| !members.is_empty()) {
        let name: &str = spec.split_once('@').map_or(spec, |(name, _)| name);
        let glob = Glob::new(name).with_context(|| format!("'{spec}' is not a valid package name"))?.compile_matcher();
        if !members.iter().any(|member| glob.is_match(member)) {
            bail!("no package is named '{spec}'; the workspace has {}", members.join(", "));
        }
        named.extend(members.iter().filter(|member| glob.is_match(member)));
    }
    Ok(named)
}

fn unreached_files<'a>(scope: &'a Scope, projects: &'a [Project]) -> impl Iterator<Item = &'a Utf8Path> {
    let reached: HashSet<&Utf8Path> =
        projects.iter().flat_map(|project| &project.sources).map(|source| &*source.path).collect();
    let changed = scope.files.iter().filter(|file| file.lines.touch(1, usize::MAX)).map(|file| &*file.path);
    changed.filter(move |path| path.extension() == Some("rs") && !reached.contains(path))
}
