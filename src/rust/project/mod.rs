//! A Cargo workspace with the source files that its targets reach.

pub mod cfg;
mod declarations;
pub mod modules;
pub mod targets;
#[cfg(test)]
mod tests;
mod workspaces;

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

pub use workspaces::Workspaces;

use crate::engine::scope::{Overlay, Tree};
use crate::rust::cargo::Workspace;
use crate::system::sandbox::Sandbox;

#[derive(Clone, Debug)]
pub struct Project {
    pub workspace: Workspace,
    /// Every file inside the root that a member's target reaches, once each, sorted by path.
    pub sources: Vec<SourceFile>,
}

impl Project {
    fn read(root: &Utf8Path, workspace: Workspace) -> Result<Project> {
        let sources = modules::sources(Tree { root, overlay: &Overlay::new() }, &targets::of_workspace(&workspace))?;
        Ok(Project { workspace, sources })
    }

    /// The form of `today` that the sandbox holds, under the user's paths.
    pub fn in_sandbox(sandbox: &Sandbox, today: &Workspace) -> Result<Project> {
        sandbox.sync()?;
        let mut old =
            Project::read(&sandbox.tree(), Workspace::load(&sandbox.locate(&today.root).join("Cargo.toml"))?)?;
        (old.workspace.root, old.workspace.target_dir) =
            (sandbox.original(&old.workspace.root), today.target_dir.clone());
        for member in &mut old.workspace.members {
            member.manifest_path = sandbox.original(&member.manifest_path);
            member.targets.iter_mut().for_each(|target| target.src_path = sandbox.original(&target.src_path));
        }
        Ok(old)
    }

    /// The members whose manifests let their tests run the code of this file.
    pub fn dependent_packages(&self, file: &Utf8Path) -> BTreeSet<String> {
        let packages = self.source(file).into_iter().flat_map(|source| &source.packages);
        packages.flat_map(|package| self.workspace.dependents(package)).collect()
    }

    /// The source at `path`, from the root, if a target reaches it.
    pub fn source(&self, path: &Utf8Path) -> Option<&SourceFile> {
        self.sources.binary_search_by(|source| source.path.as_path().cmp(path)).ok().map(|at| &self.sources[at])
    }
}

#[derive(Clone, Debug)]
pub struct SourceFile {
    /// From the root, with `/` and links resolved.
    pub path: Utf8PathBuf,
    /// Exactly as on disk, byte order mark and line ends included.
    pub text: Arc<str>,
    /// The members that compile it. The first owns it.
    pub packages: Vec<String>,
    /// Its module's path, starting with the crate's name.
    pub module: String,
    pub role: Role,
    /// Whether a `cfg` on the way to it, or its target's `required-features`, can leave it out of a build.
    pub conditional: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Role {
    /// Part of a library or binary. It may hold test code too.
    Product,
    /// Part of a test target, or a module that only tests compile.
    Test,
    /// An example, benchmark or build script.
    Other,
}
