//! The cascade: named files, the whole repository, a base, the uncommitted changes, the last commit.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail, ensure};
use camino::{Utf8Path, Utf8PathBuf};

use super::checkout::{self, Checkout};
use super::comparison::compare;
use super::{ChangedFile, Lines, Origin, Scope};
use crate::base::config::{HEALED_TESTS, Settings};
use crate::base::paths;
use crate::rust::project::Workspaces;
use crate::system::git::Commit;

const NOT_A_REPOSITORY: &str = "Not a git repository. Initialize git or specify files with --files.";

/// The files and lines that this run is about.
///
/// A manifest that Cargo rejects is no error here, since the scanners need none: [`projects`](super::projects)
/// reports it.
pub fn resolve(settings: &Settings) -> Result<Scope> {
    let mut workspaces = Workspaces::new(settings);
    let mut scope = cascade(settings, &mut workspaces)?;
    if scope.files.iter().any(ChangedFile::is_rust)
        && let Ok(projects) = workspaces.projects(&scope)
    {
        scope.notices.extend(workspaces.left_out(&scope, &projects));
        scope.loaded_projects = Some(projects);
    }
    Ok(tidied(scope))
}

/// The same files and lines. A folder may hold hundreds of workspaces, and the scanners need none of them loaded.
pub fn resolve_for_scanners(settings: &Settings) -> Result<Scope> {
    cascade(settings, &mut Workspaces::new(settings)).map(tidied)
}

fn cascade(settings: &Settings, workspaces: &mut Workspaces) -> Result<Scope> {
    let selection = &settings.selection;
    Ok(if !selection.files.is_empty() {
        named_files(settings)?
    } else if selection.full_repo || (!selection.mutants.is_empty() && selection.base.is_none()) {
        whole_repository(settings, workspaces)?
    } else {
        let checkout = Checkout::open(settings)?.context(NOT_A_REPOSITORY)?;
        match &selection.base {
            Some(name) => compare(&checkout, Some(checkout.repository.merge_base(name)?), Origin::Base(name.clone()))?,
            None => latest_change(&checkout, workspaces)?,
        }
    })
}

fn tidied(mut scope: Scope) -> Scope {
    scope.notices.sort();
    scope.notices.dedup();
    scope
}

/// What differs between `base` and the disk, found without asking Cargo.
pub fn changes_since(settings: &Settings, base: Commit) -> Result<Scope> {
    compare(&Checkout::open(settings)?.context(NOT_A_REPOSITORY)?, Some(base), Origin::Base(base.to_string()))
}

fn latest_change(checkout: &Checkout, workspaces: &mut Workspaces) -> Result<Scope> {
    let head = checkout.repository.head()?;
    let uncommitted = compare(checkout, head, Origin::Uncommitted)?;
    match head {
        Some(head) if !holds_rust_code(&uncommitted, workspaces) => {
            compare(checkout, checkout.repository.first_parent(head)?, Origin::LastCommit)
        }
        _ => Ok(uncommitted),
    }
}

/// A file counts only if a target reaches it, so that a stray one cannot hide the last commit.
fn holds_rust_code(scope: &Scope, workspaces: &mut Workspaces) -> bool {
    let is_rust = |path: &&Utf8PathBuf| path.extension() == Some("rs");
    let mut touched = scope.files.iter().map(|file| &file.path).chain(&scope.deleted);
    if !touched.any(|path| is_rust(&path)) {
        return false;
    }
    // Without Cargo's answer the wider scope is the safe one.
    let Ok(projects) = workspaces.projects(scope) else { return false };
    // The run after `--heal-tests` must judge the same change again, with the new tests.
    let is_ours = |file: &ChangedFile| file.old_path.is_none() && file.path.ends_with(HEALED_TESTS);
    projects.iter().any(|project| {
        scope.files.iter().any(|file| project.source(&file.path).is_some() && !is_ours(file))
            || scope.deleted.iter().filter(is_rust).any(|path| workspaces.is_in_member(project, path))
    })
}

fn whole_repository(settings: &Settings, workspaces: &mut Workspaces) -> Result<Scope> {
    let checkout = Checkout::open(settings)?;
    let mut scope = empty(Origin::FullRepo);
    let projects = workspaces.projects(&scope).unwrap_or_default();
    let roots = projects.iter().map(|project| project.workspace.root.as_path());
    let folders: Vec<Utf8PathBuf> = roots
        .chain([settings.current_dir.as_path()])
        .map(|folder| paths::from_root(&settings.root, folder).unwrap_or_default())
        .collect();
    let mut files = checkout::list(settings, checkout.as_ref(), &folders, &mut scope.notices)?;
    // Members and modules can lie outside the workspace's folder, or in a submodule.
    for source in projects.iter().flat_map(|project| &project.sources) {
        let is_ignored = |checkout: &Checkout| checkout.repository.ignores(source.path.as_std_path());
        if !files.contains(&source.path) && !checkout.as_ref().is_some_and(is_ignored) {
            files.insert(source.path.clone());
        }
    }
    scope.notices.extend(checkout.into_iter().flat_map(|checkout| checkout.untracked.notices));
    scope.files = files.into_iter().map(|path| ChangedFile { path, old_path: None, lines: Lines::All }).collect();
    Ok(scope)
}

fn named_files(settings: &Settings) -> Result<Scope> {
    let selection = &settings.selection;
    let mut scope = empty(Origin::Files);
    let checkout = match Checkout::open(settings) {
        Err(error) if selection.base.is_none() => {
            scope.notices.push(format!("Files are taken whole: {error:#}"));
            None
        }
        opened => opened?,
    };
    scope.base = match (&checkout, &selection.base) {
        _ if selection.full_repo => None,
        (Some(checkout), Some(name)) => Some(checkout.repository.merge_base(name)?),
        (Some(checkout), None) => checkout.repository.head()?,
        (None, Some(_)) => bail!("--base needs a git repository; leave it out to check the named files whole"),
        (None, None) => None,
    };
    let mut named: BTreeSet<Utf8PathBuf> = BTreeSet::new();
    for typed in &selection.files {
        named.append(&mut expand(settings, checkout.as_ref(), typed, &mut scope.notices)?);
    }
    let mut changed: BTreeMap<Utf8PathBuf, ChangedFile> = BTreeMap::new();
    if let (Some(checkout), Some(base)) = (&checkout, scope.base) {
        let files = compare(checkout, Some(base), Origin::Files)?.files.into_iter();
        changed.extend(files.map(|file| (file.path.clone(), file)));
    }
    for path in named {
        let file = match (changed.remove(&path), &checkout, scope.base) {
            (Some(file), ..) => file,
            (None, Some(checkout), Some(base)) => {
                let old_path = checkout.repository.file_at(base, &path)?.map(|_| path.clone());
                ChangedFile { path, old_path, lines: Lines::All }
            }
            (None, ..) => ChangedFile { path, old_path: None, lines: Lines::All },
        };
        scope.files.push(file);
    }
    Ok(scope)
}

/// The files that one argument of `--files` names.
fn expand(
    settings: &Settings,
    checkout: Option<&Checkout>,
    typed: &Utf8Path,
    notices: &mut Vec<String>,
) -> Result<BTreeSet<Utf8PathBuf>> {
    let given = settings.current_dir.join(typed);
    let metadata = given.symlink_metadata().with_context(|| format!("--files names {typed}, which cannot be found"))?;
    let real = match (given.parent(), given.file_name()) {
        (Some(folder), Some(name)) if metadata.is_symlink() => paths::real(folder)?.join(name),
        _ => paths::real(&given)?,
    };
    let path = paths::from_root(&settings.root, &real).with_context(|| {
        format!("--files names {typed}, which is outside {}; run deployproof in that file's project", settings.root)
    })?;
    if metadata.is_dir() {
        let files = checkout::list(settings, checkout, &[path], notices)?;
        ensure!(!files.is_empty(), "--files names the folder {typed}, which holds no file to check");
        return Ok(files);
    }
    ensure!(checkout::is_file_or_link(real.as_std_path()), "--files names {typed}, which is not a regular file");
    // Sources go by their real paths, so a link to one names both.
    let target = paths::real(&real).ok().filter(|target| target.is_file() && target.extension() == Some("rs"));
    Ok(target.and_then(|target| paths::from_root(&settings.root, &target)).into_iter().chain([path]).collect())
}

fn empty(origin: Origin) -> Scope {
    Scope { origin, base: None, files: Vec::new(), deleted: Vec::new(), notices: Vec::new(), loaded_projects: None }
}
