//! Which Cargo workspaces a run covers.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};
use camino::{Utf8Path, Utf8PathBuf};
use parking_lot::Mutex;

use super::Project;
use crate::base::config::{HEALED_TESTS, Settings};
use crate::base::paths;
use crate::engine::scope::{ChangedFile, Extent, Scope, SourceMap};
use crate::rust::cargo::Workspace;
use crate::system::git::Repository;
use crate::system::process;

/// A folder of fixtures can hold hundreds of packages.
const MOST_NOTICES: usize = 5;

/// Asks Cargo about each workspace once.
pub struct Workspaces<'a> {
    settings: &'a Settings,
    /// By the folder of the manifest that led to it.
    loaded: Mutex<BTreeMap<Utf8PathBuf, Project>>,
}

impl SourceMap for Workspaces<'_> {
    fn is_source(&self, path: &Utf8Path) -> bool {
        path.extension() == Some("rs")
    }

    fn holds_code(&self, scope: &Scope) -> bool {
        let deleted = || scope.deleted.iter().filter(|path| self.is_source(path));
        // The run after `--heal-tests` must judge the same change again, with the new tests.
        let is_ours = |file: &&ChangedFile| file.old_path.is_none() && file.path.ends_with(HEALED_TESTS);
        let changed = || scope.files.iter().filter(|file| !is_ours(file)).map(|file| &file.path);
        let is_touched = |project: &Project| {
            changed().any(|path| project.source(path).is_some())
                || deleted().any(|path| self.is_in_member(project, path))
        };
        // Without Cargo's answer the wider scope is the safe one.
        changed().chain(deleted()).any(|path| self.is_source(path))
            && self.projects(scope).is_ok_and(|projects| projects.iter().any(is_touched))
    }

    fn extent(&self) -> Extent {
        let projects = self.projects(&Scope::whole_files([])).unwrap_or_default();
        Extent {
            folders: projects.iter().map(|project| project.workspace.root.clone()).collect(),
            sources: projects.into_iter().flat_map(|project| project.sources).map(|source| source.path).collect(),
        }
    }

    fn left_out(&self, scope: &Scope) -> Vec<String> {
        self.projects(scope).map(|projects| self.other_packages(scope, &projects)).unwrap_or_default()
    }
}

impl Workspaces<'_> {
    pub fn new(settings: &Settings) -> Workspaces<'_> {
        Workspaces { settings, loaded: Mutex::default() }
    }

    /// Those that have been asked for so far.
    pub fn loaded(&self) -> Vec<Project> {
        self.loaded.lock().values().cloned().collect()
    }

    /// The workspace of `--manifest-path` or of the current folder, or else those that own the Rust files in scope.
    ///
    /// Sorted by folder, and empty where there is no Cargo project.
    pub fn projects(&self, scope: &Scope) -> Result<Vec<Project>> {
        let mut projects: Vec<Project> = Vec::new();
        for folder in self.manifest_folders(scope) {
            if !projects.iter().any(|project| project.workspace.has_manifest_in(&folder)) {
                projects.push(self.load(&folder)?);
            }
        }
        Ok(projects)
    }

    fn manifest_folders(&self, scope: &Scope) -> BTreeSet<Utf8PathBuf> {
        let settings = self.settings;
        if let Some(folder) = settings.cargo.manifest_path.as_deref().and_then(Utf8Path::parent) {
            return BTreeSet::from([folder.to_owned()]);
        }
        let current = self.packages_around(&settings.current_dir).next();
        // A source that is named outright brings its own workspace along.
        let named = settings.selection.files.iter().filter(|typed| typed.extension() == Some("rs"));
        let named: BTreeSet<Utf8PathBuf> =
            named.filter_map(|typed| paths::real(settings.current_dir.join(typed)).ok()).collect();
        let mut folders: BTreeSet<Utf8PathBuf> =
            named.iter().filter_map(|file| self.packages_around(file).next()).chain(current.clone()).collect();
        if current.is_none() {
            let paths = scope.files.iter().map(|file| &file.path).chain(&scope.deleted);
            let of_rust = paths.filter(|path| path.extension() == Some("rs") || path.ends_with("Cargo.toml"));
            let files = of_rust.map(|path| settings.root.join(path)).filter(|file| !named.contains(file));
            // The outermost, so that a workspace's fixtures and fuzz targets stay out, as they do from inside it.
            folders.extend(files.filter_map(|file| self.packages_around(&file).last()));
        }
        folders
    }

    /// The folders with a manifest from the absolute `path` up to the root, nearest first.
    fn packages_around(&self, path: &Utf8Path) -> impl Iterator<Item = Utf8PathBuf> {
        let inside = path.ancestors().take_while(|folder| folder.starts_with(&self.settings.root));
        inside.filter(|folder| folder.join("Cargo.toml").is_file()).map(Utf8Path::to_owned)
    }

    fn load(&self, folder: &Utf8Path) -> Result<Project> {
        let mut loaded = self.loaded.lock();
        if let Some(project) = loaded.get(folder) {
            return Ok(project.clone());
        }
        process::check_interrupt()?;
        let mut workspace = match Workspace::load(&folder.join("Cargo.toml")) {
            Ok(workspace) => workspace,
            Err(error) => {
                let cause = format!("{error:#}");
                self.require_submodules(|submodule| cause.contains(submodule.as_str()))?;
                return Err(error);
            }
        };
        let dependencies = workspace.members.iter().flat_map(|member| &member.dependencies);
        let local = dependencies.filter_map(|dependency| dependency.path.as_ref());
        for missing in local.filter(|folder| !folder.join("Cargo.toml").exists()) {
            self.require_submodules(|submodule| missing.starts_with(submodule))?;
        }
        // What the user has built seeds the sandbox, wherever the sources lie.
        if let (Some(home), Ok(inside)) =
            (&self.settings.users_root, workspace.target_dir.strip_prefix(&self.settings.root))
        {
            workspace.target_dir = home.join(inside);
        }
        let project = Project::read(&self.settings.root, workspace)?;
        loaded.insert(folder.to_owned(), project.clone());
        Ok(project)
    }

    /// Fails if a submodule is needed, going by its absolute path, and not checked out.
    fn require_submodules(&self, is_needed: impl Fn(&Utf8Path) -> bool) -> Result<()> {
        let Ok(Some(repository)) = Repository::discover(&self.settings.root) else { return Ok(()) };
        let submodules = repository.tracked_files().unwrap_or_default().into_iter().filter(|file| file.is_submodule);
        for path in submodules.filter_map(|submodule| paths::with_slashes(&submodule.path)) {
            let folder = self.settings.root.join(&path);
            if is_needed(&folder) && !folder.join(".git").exists() {
                bail!(
                    "the build needs the submodule {path}, which is not checked out. \
                     Run `git submodule update --init --recursive` and try again."
                );
            }
        }
        Ok(())
    }

    /// Whether the manifest nearest to `path`, from the root, is one of the project's.
    fn is_in_member(&self, project: &Project, path: &Utf8Path) -> bool {
        self.packages_around(&self.settings.root.join(path))
            .next()
            .is_some_and(|folder| project.workspace.has_manifest_in(&folder))
    }

    /// A notice for each package outside `projects` that has Rust files in scope.
    fn other_packages(&self, scope: &Scope, projects: &[Project]) -> Vec<String> {
        let mut packages: BTreeMap<Utf8PathBuf, Vec<&Utf8Path>> = BTreeMap::new();
        for file in scope.files.iter().filter(|file| self.is_source(&file.path)) {
            let is_covered =
                |project: &Project| project.source(&file.path).is_some() || self.is_in_member(project, &file.path);
            if !projects.iter().any(is_covered)
                && let Some(folder) = self.packages_around(&self.settings.root.join(&file.path)).next()
            {
                packages.entry(folder.join("Cargo.toml")).or_default().push(&file.path);
            }
        }
        let notice = |(manifest, files): (Utf8PathBuf, Vec<&Utf8Path>)| {
            let others = if files.len() > 1 { format!(" and {} more", files.len() - 1) } else { String::new() };
            let manifest = manifest.strip_prefix(&self.settings.current_dir).unwrap_or(&manifest);
            format!("Not mutated, being in another workspace: {}{others}. Use --manifest-path {manifest}.", files[0])
        };
        let unnamed = packages.len().saturating_sub(MOST_NOTICES);
        let rest =
            (unnamed > 0).then(|| format!("Not mutated, being in other workspaces: the Rust files of {unnamed} more."));
        packages.into_iter().take(MOST_NOTICES).map(notice).chain(rest).collect()
    }
}
