//! Which dependencies a change brings in, from its manifests and lock files.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use semver::{Version, VersionReq};

use crate::base::config::Settings;
use crate::engine::scope::{ChangedFile, Lines, Scope};
use crate::scan::lockfile::{self, Locked, Lockfile};
use crate::scan::manifest::{self, Origin, folder_of};
use crate::scan::tally::Tally;
use crate::scan::{Subject, repository, source};
use crate::system::git::Repository;
use crate::system::http::Registry;

/// A package that is new, or wanted in a new version.
pub(super) struct Newcomer {
    pub package: String,
    pub key: String,
    pub registry: Registry,
    /// `CratesIo` stands for the public index of `registry`.
    pub origin: Origin,
    pub file: Utf8PathBuf,
    pub source_type: String,
    pub line: usize,
    /// Somebody wrote this name in a manifest, so it may hold a slip.
    pub is_typed: bool,
    pub requirements: Vec<VersionReq>,
    pub locked: Vec<Version>,
}

impl Newcomer {
    pub fn new(package: &str, origin: Origin, file: &Utf8Path, line: usize) -> Newcomer {
        Newcomer {
            package: package.to_owned(),
            key: package.to_owned(),
            registry: Registry::CratesIo,
            origin,
            file: file.to_owned(),
            source_type: file.file_name().unwrap_or_default().to_owned(),
            line,
            is_typed: false,
            requirements: Vec::new(),
            locked: Vec::new(),
        }
    }
}

struct Change<'a, 't> {
    settings: &'a Settings,
    scope: &'a Scope,
    repository: Option<Repository>,
    tally: &'a mut Tally<'t>,
    /// By name, and by whether it comes from crates.io: a private crate may share a public one's name.
    newcomers: BTreeMap<(String, bool), Newcomer>,
}

pub(super) fn newcomers(subject: &Subject, tally: &mut Tally) -> Result<Vec<Newcomer>> {
    let Subject { settings, scope, .. } = subject;
    let files = scope.files.iter().filter(|it| matches!(it.path.file_name(), Some(manifest::NAME | lockfile::NAME)));
    let files: Vec<&ChangedFile> = files.filter(|file| manifest::is_read(subject, &file.path, tally)).collect();
    let named = |name: &'static str| files.iter().filter(move |file| file.path.file_name() == Some(name));
    if files.is_empty() {
        return Ok(Vec::new());
    }
    let mut change =
        Change { settings, scope, repository: repository(settings).ok(), tally, newcomers: BTreeMap::new() };
    let mut lockfiles: BTreeMap<Utf8PathBuf, Vec<String>> = BTreeMap::new();
    for file in named(manifest::NAME) {
        let added = change.add_manifest(file)?;
        if let Some(path) = lockfile::nearest(&settings.root, folder_of(&file.path)).filter(|_| !added.is_empty()) {
            lockfiles.entry(path).or_default().extend(added);
        }
    }
    for file in named(lockfile::NAME) {
        lockfiles.entry(file.path.clone()).or_default();
    }
    for (path, added) in &lockfiles {
        change.add_lockfile(path, added)?;
    }
    Ok(change.newcomers.into_values().sorted_by_key(|it| (it.file.clone(), it.line)).collect())
}

impl Change<'_, '_> {
    /// Gives the names of what it added.
    fn add_manifest(&mut self, file: &ChangedFile) -> Result<Vec<String>> {
        let content = source::read(&self.settings.root, &file.path)?.unwrap_or_else(|reason| {
            self.tally.skip(&file.path, reason);
            Vec::new()
        });
        let folder = self.settings.root.join(folder_of(&file.path));
        let current = manifest::dependencies(&String::from_utf8_lossy(&content), &folder);
        let current = current.map_err(|cause| format!("{} does not parse: {cause}", file.path));
        let current = self.tally.checked(current).unwrap_or_default();
        let before = manifest::dependencies(&self.text_at_base(file)?, &folder).unwrap_or_default();
        let known: HashSet<_> = before.iter().map(|old| (&old.package, old.origin, &old.requirement)).collect();
        let known_names: HashSet<_> = before.iter().map(|old| (&old.package, old.origin)).collect();
        let mut added: Vec<String> = Vec::new();
        for new in current.iter().filter(|new| !known.contains(&(&new.package, new.origin, &new.requirement))) {
            let newcomer = self.newcomer(&new.package, new.origin, &file.path, new.line);
            newcomer.key.clone_from(&new.key);
            newcomer.is_typed |= !known_names.contains(&(&new.package, new.origin));
            newcomer.requirements.extend(new.requirement.as_deref().and_then(|text| text.parse().ok()));
            added.push(new.package.clone());
        }
        Ok(added)
    }

    fn add_lockfile(&mut self, path: &Utf8Path, added: &[String]) -> Result<()> {
        let current = self.tally.checked(Lockfile::read(&self.settings.root, path)?).unwrap_or_default();
        let is_added = |locked: &Locked| added.contains(&locked.name);
        let new: Vec<&Locked> = match self.scope.files.iter().find(|file| file.path == path) {
            Some(file) => {
                let before = Lockfile::parse(&self.text_at_base(file)?).unwrap_or_default();
                let known: HashSet<_> =
                    before.packages.iter().map(|old| (&old.name, &old.version, old.origin)).collect();
                let is_new = |new: &&Locked| is_added(new) || !known.contains(&(&new.name, &new.version, new.origin));
                current.packages.iter().filter(is_new).collect()
            }
            // An ignored lock file has no earlier version to compare with.
            None if self.repository.as_ref().is_some_and(|repository| repository.ignores(path.as_std_path())) => {
                current.with_dependencies(added.iter().map(String::as_str))
            }
            None => current.packages.iter().filter(|locked| is_added(locked)).collect(),
        };
        // Entries without a source are the workspace's members, and the path dependencies that manifests name.
        for locked in new.into_iter().filter(|locked| locked.origin != Origin::Path) {
            self.newcomer(&locked.name, locked.origin, path, locked.line).locked.push(locked.version.clone());
        }
        Ok(())
    }

    /// Empty for a file that is in scope as a whole.
    fn text_at_base(&self, file: &ChangedFile) -> Result<String> {
        let content = match (&self.repository, self.scope.base, &file.old_path) {
            _ if file.lines == Lines::All && self.scope.origin == crate::engine::scope::Origin::Files => None,
            (Some(repository), Some(base), Some(old_path)) => repository.read_at(base, old_path)?,
            _ => None,
        };
        Ok(String::from_utf8_lossy(&content.unwrap_or_default()).into_owned())
    }

    fn newcomer(&mut self, package: &str, origin: Origin, file: &Utf8Path, line: usize) -> &mut Newcomer {
        self.newcomers
            .entry((package.to_owned(), origin == Origin::CratesIo))
            .or_insert_with(|| Newcomer::new(package, origin, file, line))
    }
}
