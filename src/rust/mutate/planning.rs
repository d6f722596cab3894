//! Chooses the files to mutate, and applies the selection to their mutants.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result, bail};
use camino::Utf8Path;
use globset::Glob;
use rayon::prelude::*;

use super::discover::{Target, discover};
use super::exclude_names::NameExclusions;
use super::filters::Filter;
use super::markers::marked_modules;
use super::omission::whole_file;
use super::types::Index;
use crate::base::config::{CargoOptions, Selection, Settings};
use crate::base::model::{Judged, Mutant, Operator, Outcome, Plan, PrunedMutant, Reason, Shard, TargetFile};
use crate::engine::scope::{ChangedFile, Exclusions, Lines, Origin, Scope};
use crate::rust::project::{Project, Role, SourceFile};

/// A file of this many lines gets a notice.
const LARGE_FILE_LINES: usize = 300;

/// Finds the mutants in scope. Nothing is built, and no file is read: the projects hold the sources.
pub fn plan(settings: &Settings, scope: &Scope, projects: &[Project]) -> Result<Plan> {
    let selection = &settings.selection;
    let exclusions = Exclusions::new(settings)?;
    let by_name = NameExclusions::new(selection)?;
    let is_excluded = |path: &Utf8Path| exclusions.excludes(path) || by_name.excludes_file(path);
    let indexes: Vec<Index> =
        projects.iter().map(|project| Index::new(&project.sources, dependencies(project))).collect();
    let targets = targets(settings, scope, projects, &indexes)?;

    let prefixes: Vec<String> = selection.mutants.iter().map(|prefix| prefix.to_ascii_lowercase()).collect();
    let wanted = |operator: Operator, id: &str| match prefixes.is_empty() {
        true => selection.operators.is_empty() || selection.operators.contains(&operator),
        false => prefixes.iter().any(|prefix| id.starts_with(prefix)),
    };
    let discoveries: Vec<_> = targets.par_iter().map(|target| discover(target, &wanted)).collect();

    let mut plan = Plan::default();
    let mut skipped: Vec<(Judged, Option<&str>)> = Vec::new();
    for (Target { source, .. }, discovery) in targets.iter().zip(discoveries) {
        let excluded = is_excluded(&source.path);
        let discovery = match discovery {
            Ok(discovery) if prefixes.is_empty() || !discovery.mutants.is_empty() => discovery,
            Err(error) if prefixes.is_empty() && !excluded => {
                plan.unreadable.push(format!("cannot parse {}: {error}", source.path));
                continue;
            }
            Err(error) if prefixes.is_empty() => {
                plan.skipped_constructs
                    .push(whole_file(&source.path, &format!("it is excluded, and does not parse: {error}")));
                continue;
            }
            _ => continue,
        };
        for (mutant, filter) in discovery.mutants {
            let outcome = excluded.then(|| Outcome::skipped(Reason::Excluded, "an exclude pattern matches its file"));
            let is_named = by_name.excludes(&mutant, &source.text);
            let outcome =
                outcome.or(is_named.then(|| Outcome::skipped(Reason::Excluded, "exclude_re matches its name")));
            let excluded = outcome.is_some();
            match outcome.or(filter.map(Filter::outcome)) {
                Some(outcome) => skipped
                    .push((Judged { mutant, outcome }, filter.filter(|_| !excluded).and_then(Filter::equivalence))),
                None => plan.mutants.push(mutant),
            }
        }
        if !excluded {
            let loc = source.text.lines().count();
            plan.target_files.push(TargetFile {
                file: source.path.to_string(),
                loc,
                is_large: loc >= LARGE_FILE_LINES,
            });
            plan.skipped_constructs.extend(discovery.skipped_constructs.into_iter().filter(|_| prefixes.is_empty()));
        }
    }

    for prefix in prefixes.iter().filter(|_| !selection.are_survivors) {
        require_one(prefix, plan.mutants.iter().chain(skipped.iter().map(|(judged, _)| &judged.mutant)))?;
    }
    if prefixes.is_empty() {
        let unreached = unreached_files(scope, projects).filter(|path| !is_excluded(path));
        plan.skipped_constructs.extend(unreached.map(|path| whole_file(path, "no target of the workspace reaches it")));
        plan.skipped_constructs.sort();
    }
    deal(&mut plan.mutants, selection.shard);
    deal(&mut skipped, selection.shard);
    plan.pruned = skipped.iter().filter_map(|(judged, category)| Some(pruned(&judged.mutant, (*category)?))).collect();
    plan.skipped = skipped.into_iter().map(|(judged, _)| judged).collect();
    Ok(plan)
}

/// Every mutant of `files`, whatever the run's scope, packages and shard.
pub fn plan_whole_files(settings: &Settings, project: &Project, files: &[&Utf8Path]) -> Result<Plan> {
    let selection = Selection { files: Vec::new(), mutants: Vec::new(), shard: None, ..settings.selection.clone() };
    let settings = Settings { selection, cargo: CargoOptions::default(), ..settings.clone() };
    plan(&settings, &Scope::whole_files(files.iter().map(|path| path.to_path_buf())), std::slice::from_ref(project))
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
    let packages = packages(settings, projects)?;
    let changed: HashMap<&Utf8Path, &ChangedFile> = scope.files.iter().map(|file| (&*file.path, file)).collect();
    let is_named = |source: &SourceFile| scope.origin == Origin::Files && changed.contains_key(&*source.path);
    // Someone who names only tests or examples wants them mutated.
    let any_role = !projects
        .iter()
        .flat_map(|project| &project.sources)
        .any(|source| is_named(source) && source.role == Role::Product)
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
                targets.push(Target {
                    source,
                    position,
                    index,
                    lines,
                    marked,
                    disabled_filters: &settings.selection.disabled_filters,
                });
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

fn require_one<'a>(prefix: &str, mutants: impl Iterator<Item = &'a Mutant>) -> Result<()> {
    let matching: Vec<&Mutant> = mutants.filter(|mutant| mutant.id.starts_with(prefix)).collect();
    match matching.as_slice() {
        [_] => Ok(()),
        [] => bail!(
            "no mutant has an id that starts with '{prefix}'; its code may have changed. `deployproof list --full-repo` shows the ids"
        ),
        [one, other, ..] => bail!(
            "{} mutants have an id that starts with '{prefix}', such as {} and {}; give more of the id",
            matching.len(),
            one.short_id(),
            other.short_id()
        ),
    }
}

/// Keeps a shard's part. Dealing in turn spreads slow functions over all the shards.
fn deal<T>(items: &mut Vec<T>, shard: Option<Shard>) {
    if let Some(Shard { index, count }) = shard {
        let mut turns = (1..=count).cycle();
        items.retain(|_| turns.next() == Some(index));
    }
}

fn pruned(mutant: &Mutant, category: &str) -> PrunedMutant {
    PrunedMutant {
        file: mutant.file.to_string(),
        line: mutant.line,
        category: category.to_owned(),
        description: mutant.description.clone(),
        original_code: mutant.original_code.clone(),
    }
}
