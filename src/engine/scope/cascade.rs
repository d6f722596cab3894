//! The cascade: named files, the whole repository, a base, the uncommitted changes, the last commit.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use super::checkout::{self, Checkout};
use super::comparison::compare;
use super::{ChangedFile, Lines, Origin, Scope};
use crate::base::config::Settings;
use crate::base::paths;
use crate::base::text::counted;
use crate::system::git::Commit;

const NOT_A_REPOSITORY: &str = "Not a git repository. Initialize git or specify files with --files.";
const MOST_COMMITS_BACK: usize = 50;

/// What the cascade asks of a language. A project that cannot be read is no error here, since the scanners need none.
pub trait SourceMap: Sync {
    /// Whether a file of this name can hold its code.
    fn is_source(&self, path: &Utf8Path) -> bool;

    /// Whether the scope touches code that a project builds. A stray file must not hide the last commit.
    fn holds_code(&self, scope: &Scope) -> bool;

    /// What an audit covers.
    fn extent(&self) -> Extent {
        Extent::default()
    }

    /// A notice for each project that has files in scope and is not part of this run.
    fn left_out(&self, scope: &Scope) -> Vec<String>;
}

#[derive(Default)]
pub struct Extent {
    /// Those of the projects. Absolute.
    pub folders: Vec<Utf8PathBuf>,
    /// From the root. They can lie outside those folders, or in a submodule.
    pub sources: Vec<Utf8PathBuf>,
}

/// The files and lines that this run is about.
pub fn resolve(settings: &Settings, sources: &dyn SourceMap) -> Result<Scope> {
    let mut scope = cascade(settings, sources)?;
    if scope.files.iter().any(|file| sources.is_source(&file.path)) {
        scope.notices.extend(sources.left_out(&scope));
    }
    Ok(tidied(scope))
}

/// The same files and lines. A folder may hold hundreds of projects, and the scanners need none of them loaded.
pub fn resolve_for_scanners(settings: &Settings, sources: &dyn SourceMap) -> Result<Scope> {
    cascade(settings, sources).map(tidied)
}

fn cascade(settings: &Settings, sources: &dyn SourceMap) -> Result<Scope> {
    let selection = &settings.selection;
    Ok(if !selection.files.is_empty() {
        named_files(settings, sources)?
    } else if selection.full_repo || (!selection.mutants.is_empty() && selection.base.is_none() && !selection.unpushed)
    {
        whole_repository(settings, sources)?
    } else {
        let checkout = Checkout::open(settings)?.context(NOT_A_REPOSITORY)?;
        match &selection.base {
            Some(name) => compare(&checkout, Some(checkout.repository.merge_base(name)?), Origin::Base(name.clone()))?,
            None if selection.unpushed => unpushed(&checkout)?,
            None => latest_change(&checkout, sources)?,
        }
    })
}

fn tidied(mut scope: Scope) -> Scope {
    scope.notices = scope.notices.into_iter().sorted().dedup().collect();
    scope
}

/// What differs between `base` and the disk, found without loading any project.
pub fn changes_since(settings: &Settings, base: Commit) -> Result<Scope> {
    compare(&Checkout::open(settings)?.context(NOT_A_REPOSITORY)?, Some(base), Origin::Base(base.to_string()))
}

fn latest_change(checkout: &Checkout, sources: &dyn SourceMap) -> Result<Scope> {
    let head = checkout.repository.head()?;
    let uncommitted = compare(checkout, head, Origin::Uncommitted)?;
    match head {
        Some(head) if !sources.holds_code(&uncommitted) => {
            compare(checkout, checkout.repository.first_parent(head)?, Origin::LastCommit)
        }
        _ => Ok(uncommitted),
    }
}

fn unpushed(checkout: &Checkout) -> Result<Scope> {
    let repository = &checkout.repository;
    let Some(outgoing) = repository.unpushed()? else {
        return compare(checkout, repository.head()?, Origin::Uncommitted);
    };
    repository.ensure_history(outgoing.tip, &outgoing.bases)?;
    let base = outgoing.bases.first().copied();
    let name = base.map_or("the start".to_owned(), |base| format!("{:.10}", base.to_string()));
    let mut scope = compare(checkout, base, Origin::Base(name))?;
    scope.notices.push(format!("Judged: {} that no remote has.", counted(outgoing.commits.len(), "commit")));
    if outgoing.bases.len() > 1 {
        scope
            .notices
            .push("They merge published commits, and what the older of those brought is in scope too.".to_owned());
    }
    Ok(scope)
}

/// `step` with ever more of the unpushed commits before it, up to the first scope for which `plan` gives a value.
///
/// Whoever adds a test after a failed check wants that change judged again.
pub fn widen<T>(
    settings: &Settings,
    step: &mut Scope,
    plan: impl Fn(&Scope) -> Result<Option<T>>,
) -> Result<Option<(Scope, T)>> {
    let Some(checkout) = Checkout::open(settings)? else { return Ok(None) };
    let (repository, mut next) = (&checkout.repository, step.base);
    let Some(outgoing) = repository.unpushed()? else { return Ok(None) };
    let first = if step.origin == Origin::Uncommitted { 1 } else { 2 };
    for count in first..=MOST_COMMITS_BACK {
        let Some(oldest) = next else { break };
        if !outgoing.commits.contains(&oldest) {
            let advice = format!("To judge the last pushed one with these tests, add --base HEAD~{count}.");
            step.notices
                .push(format!("The latest change holds only tests, and no unpushed commit has a mutant. {advice}"));
            break;
        }
        // A shallow clone ends here.
        let Ok(base) = repository.first_parent(oldest) else { break };
        let origin = if count == 1 { Origin::LastCommit } else { Origin::Base(format!("HEAD~{count}")) };
        let mut wider = compare(&checkout, base, origin)?;
        if let Some(planned) = plan(&wider)? {
            let (commits, oldest) = (counted(count, "commit"), oldest.to_string());
            wider.notices.push(format!(
                "The latest change holds tests and no mutant, so this judges {commits}, from {oldest:.10} on."
            ));
            wider.test_step = Some(Box::new(step.clone()));
            return Ok(Some((wider, planned)));
        }
        next = base;
    }
    Ok(None)
}

fn whole_repository(settings: &Settings, sources: &dyn SourceMap) -> Result<Scope> {
    let (checkout, extent, mut notices) = (Checkout::open(settings)?, sources.extent(), Vec::new());
    let folders = extent.folders.iter().chain([&settings.current_dir]);
    let folders: Vec<Utf8PathBuf> =
        folders.map(|it| paths::from_root(&settings.root, it).unwrap_or_default()).collect();
    let mut files = checkout::list(settings, checkout.as_ref(), &folders, &mut notices)?;
    for path in extent.sources {
        let is_ignored = |checkout: &Checkout| checkout.repository.ignores(path.as_std_path());
        if !files.contains(&path) && !checkout.as_ref().is_some_and(is_ignored) {
            files.insert(path);
        }
    }
    notices.extend(checkout.into_iter().flat_map(|checkout| checkout.untracked.notices));
    Ok(Scope { notices, ..Scope::whole_files(files) })
}

fn named_files(settings: &Settings, sources: &dyn SourceMap) -> Result<Scope> {
    let selection = &settings.selection;
    let mut scope = Scope { origin: Origin::Files, ..Scope::whole_files([]) };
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
        named.append(&mut expand(settings, sources, checkout.as_ref(), typed, &mut scope.notices)?);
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
    sources: &dyn SourceMap,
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
    let target = paths::real(&real).ok().filter(|target| target.is_file() && sources.is_source(target));
    Ok(target.and_then(|target| paths::from_root(&settings.root, &target)).into_iter().chain([path]).collect())
}
