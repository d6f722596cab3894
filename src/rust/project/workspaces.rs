//! Which Cargo workspaces a run covers.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};
use camino::{Utf8Path, Utf8PathBuf};

use super::{Project, modules, targets};
use crate::base::config::Settings;
use crate::base::paths;
use crate::engine::scope::Scope;
use crate::engine::scope::{Overlay, Tree};
use crate::rust::cargo::Workspace;
use crate::system::git::Repository;
use crate::system::process;

/// A folder of fixtures can hold hundreds of packages.
const MOST_NOTICES: usize = 5;

/// The workspace of `--manifest-path` or of the current folder, or else those that own the Rust files in scope.
///
/// Sorted by folder, and empty where there is no Cargo project.
pub fn projects(settings: &Settings, scope: &Scope) -> Result<Vec<Project>> {
    match &scope.loaded_projects {
        Some(projects) => Ok(projects.clone()),
        None => Workspaces::new(settings).projects(scope),
    }
}

/// Asks Cargo about each workspace once.
pub struct Workspaces<'a> {
    settings: &'a Settings,
    /// By the folder of the manifest that led to it.
    loaded: BTreeMap<Utf8PathBuf, Project>,
}

impl Workspaces<'_> {
    pub fn new(settings: &Settings) -> Workspaces<'_> {
        Workspaces { settings, loaded: BTreeMap::new() }
    }

    pub fn projects(&mut self, scope: &Scope) -> Result<Vec<Project>> {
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

    fn load(&mut self, folder: &Utf8Path) -> Result<Project> {
        if let Some(project) = self.loaded.get(folder) {
            return Ok(project.clone());
        }
        process::check_interrupt()?;
        let workspace: Workspace = match Workspace::load(&folder.join("Cargo.toml")) {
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
        let disk = Tree { root: &self.settings.root, overlay: &Overlay::new() };
        let sources = modules::sources(disk, &targets::of_workspace(&workspace))?;
        let project = Project { workspace, sources };
        self.loaded.insert(folder.to_owned(), project.clone());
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
    pub fn is_in_member(&self, project: &Project, path: &Utf8Path) -> bool {
        self.packages_around(&self.settings.root.join(path))
            .next()
            .is_some_and(|folder| project.workspace.has_manifest_in(&folder))
    }

    /// A notice for each package outside `projects` that has Rust files in scope.
    pub fn left_out(&self, scope: &Scope, projects: &[Project]) -> Vec<String> {
        let mut packages: BTreeMap<Utf8PathBuf, Vec<&Utf8Path>> = BTreeMap::new();
        for file in scope.files.iter().filter(|file| file.is_rust()) {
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
