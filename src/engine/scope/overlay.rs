//! The tree at the base commit, as the few files in which it differs from the working tree.

use std::collections::BTreeSet;
use std::fs;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

use super::Scope;
use super::checkout::Checkout;
use super::comparison::{self, Candidates};
use crate::base::config::Settings;
use crate::base::paths::{self, children};
pub use crate::system::sandbox::Overlay;

/// What turns a copy of the working tree into the tree at `scope.base`. Empty if there is no base.
///
/// Apply the removals first, since a file may have become a folder, and replace a link instead of writing through it.
/// What was a link at the base is not restored. A lock file that the base lacks stays, so that nothing is resolved anew.
pub fn base_overlay(settings: &Settings, scope: &Scope) -> Result<Overlay> {
    let Some(base) = scope.base else { return Ok(Overlay::new()) };
    let checkout = Checkout::open(settings)?.context("the git repository has gone")?;
    let Candidates { added, kept, deleted, .. } = comparison::candidates(&checkout, Some(base))?;
    let mut overlay: Overlay =
        added.into_iter().filter(|path| !path.ends_with("Cargo.lock")).map(|path| (path, None)).collect();
    for path in kept.into_iter().chain(deleted) {
        if checkout.repository.file_at(base, &path)?.is_some_and(|file| !file.is_link) {
            let content = checkout.repository.checked_out_at(base, &path)?;
            overlay.insert(path, content);
        }
    }
    Ok(overlay)
}

/// The disk, seen through an overlay. Its methods take absolute paths.
#[derive(Clone, Copy)]
pub struct Tree<'a> {
    pub root: &'a Utf8Path,
    pub overlay: &'a Overlay,
}

impl Tree<'_> {
    /// The real path of `file`, if there is such a file.
    pub fn locate(&self, file: &Utf8Path) -> Option<Utf8PathBuf> {
        let real = paths::real(file).unwrap_or_else(|_| paths::without_dots(file));
        self.overlaid(&real).map_or_else(|| file.is_file(), Option::is_some).then_some(real)
    }

    pub fn read(&self, real: &Utf8Path) -> Result<String> {
        if let Some(content) = self.overlaid(real) {
            return Ok(String::from_utf8_lossy(content.as_deref().unwrap_or_default()).into_owned());
        }
        let name = real.strip_prefix(self.root).unwrap_or(real);
        let content = fs::read(real).with_context(|| format!("cannot read {name}"))?;
        String::from_utf8(content).with_context(|| format!("{name} must be saved as UTF-8 for rustc to read it"))
    }

    /// The text of `file`, if there is such a file and it can be read.
    pub fn text(&self, file: &Utf8Path) -> Option<String> {
        self.read(&self.locate(file)?).ok()
    }

    /// The names that `folder` has on disk or in the overlay.
    pub fn names_in(&self, folder: &Utf8Path) -> BTreeSet<String> {
        let on_disk = children(folder).filter_map(|path| path.file_name().map(str::to_owned));
        let inside = folder.strip_prefix(self.root).ok();
        let overlaid = self.overlay.keys().filter_map(|path| path.strip_prefix(inside?).ok()?.iter().next());
        on_disk.chain(overlaid.map(str::to_owned)).collect()
    }

    fn overlaid(&self, real: &Utf8Path) -> Option<&Option<Vec<u8>>> {
        self.overlay.get(real.strip_prefix(self.root).ok()?)
    }
}
