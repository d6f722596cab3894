//! A Cargo workspace with the source files that its targets reach.

pub mod cfg;
mod declarations;
pub mod modules;
pub mod targets;
#[cfg(test)]
mod tests;
mod workspaces;

use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};

pub use workspaces::{Workspaces, projects};

use crate::rust::cargo::Workspace;

#[derive(Clone, Debug)]
pub struct Project {
    pub workspace: Workspace,
    /// Every file inside the root that a member's target reaches, once each, sorted by path.
    pub sources: Vec<SourceFile>,
}

impl Project {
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
