//! Files that git stores in another form than the disk has, as with Git LFS and git-crypt.
//!
//! libgit2 runs no filter program, so `git` is asked. If that fails, the file counts as unfiltered, which can only
//! put more in scope.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use anyhow::Result;
use camino::Utf8Path;
use git2::{AttrCheckFlags, AttrValue, IndexEntryFlag};

use super::{Commit, ContentId, Repository, command};
use crate::system::process::output_of;

/// In the config of the hook's checkout: the repository that it copies, which has the filters' keys and objects.
pub(super) const ORIGINAL: &str = "deployproof.original";
/// Few enough for any system's limit on the length of a command.
const PATHS_PER_COMMAND: usize = 100;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Filter {
    /// Git stores a pointer, and the content is pushed beside it.
    Lfs,
    Other,
}

pub(super) fn filter_of(git: &git2::Repository, path: &Path) -> Option<Filter> {
    let value = |attribute: &str| {
        let found = AttrValue::from_string(git.get_attr(path, attribute, AttrCheckFlags::default()).ok()?);
        if let AttrValue::String(value) = found { Some(value) } else { None }
    };
    match value("filter") {
        Some("lfs") => Some(Filter::Lfs),
        other => other.or_else(|| value("working-tree-encoding")).map(|_| Filter::Other),
    }
}

impl Repository {
    /// Those of `files` that are filtered, and that git would store with the given id.
    pub(super) fn same_once_filtered<'a>(
        &self,
        files: impl Iterator<Item = (&'a Path, ContentId)>,
    ) -> HashSet<&'a Path> {
        let filtered: Vec<_> = files.filter(|(path, _)| filter_of(&self.git, path).is_some()).collect();
        let mut same = HashSet::new();
        for files in filtered.chunks(PATHS_PER_COMMAND) {
            let mut git = command::git(self.root().as_std_path());
            git.args(["hash-object", "--"]).args(files.iter().map(|(path, _)| path));
            let ids = output_of(&mut git).unwrap_or_default();
            let ids = String::from_utf8_lossy(&ids);
            let agreeing = files.iter().zip(ids.lines()).filter(|((_, staged), id)| staged.to_string() == *id);
            same.extend(agreeing.map(|((path, _), _)| *path));
        }
        same
    }

    /// What a push would send for the file on disk, if a filter makes that differ from the file's content.
    pub fn stored_form(&self, path: &Utf8Path) -> Option<Vec<u8>> {
        filter_of(&self.git, path.as_std_path()).filter(|filter| *filter == Filter::Other)?;
        let staged = self.index().ok()?.get_path(path.as_std_path(), 0);
        if let Some(entry) = staged.filter(|entry| IndexEntryFlag::from_bits_truncate(entry.flags).is_valid()) {
            // Git assumes that such a file is unchanged.
            return Some(self.git.find_blob(entry.id).ok()?.content().to_vec());
        }
        // Git shows a filter's result only by storing it, so it gets a store of its own.
        let store = tempfile::tempdir().ok()?;
        let git = |arguments: &[&str]| {
            let mut git = command::git(self.root().as_std_path());
            output_of(git.env("GIT_OBJECT_DIRECTORY", store.path()).args(arguments)).ok()
        };
        let id = String::from_utf8(git(&["hash-object", "-w", "--", path.as_str()])?).ok()?;
        git(&["cat-file", "blob", id.trim()])
    }

    /// The content of `path` as a checkout of `commit` would write it.
    pub fn checked_out_at(&self, commit: Commit, path: &Utf8Path) -> Result<Option<Vec<u8>>> {
        let smudged = match filter_of(&self.git, path.as_std_path()) {
            Some(filter) => {
                let original = self.git.config()?.get_string(ORIGINAL).ok();
                let original = original.map(|root| Repository::discover(root.as_ref())).transpose()?.flatten();
                self.file_at(commit, path)?
                    .and_then(|file| original.as_ref().unwrap_or(self).smudged(filter, path, file.id))
            }
            None => None,
        };
        smudged.map_or_else(|| self.read_at(commit, path), |content| Ok(Some(content)))
    }

    /// What `filter` makes of stored content when it is checked out at `path`.
    pub(super) fn smudged(&self, filter: Filter, path: &Utf8Path, id: ContentId) -> Option<Vec<u8>> {
        if filter == Filter::Lfs
            && let Some(content) = self.lfs_object(id)
        {
            return Some(content);
        }
        let mut git = command::git(self.root().as_std_path());
        output_of(git.args(["cat-file", "--filters", &format!("--path={path}"), &id.to_string()])).ok()
    }

    /// Read from LFS's own store, since its filter would download what the store lacks.
    fn lfs_object(&self, pointer: ContentId) -> Option<Vec<u8>> {
        let pointer = self.git.find_blob(pointer).ok()?;
        let digest = str::from_utf8(pointer.content()).ok()?.lines().find_map(|line| line.strip_prefix("oid sha256:"));
        let digest =
            digest.filter(|digest| digest.len() == 64 && digest.bytes().all(|digit| digit.is_ascii_hexdigit()))?;
        let store = self.git.config().ok()?.get_path("lfs.storage").unwrap_or_else(|_| "lfs".into());
        let objects = self.git.commondir().join(store).join("objects");
        fs::read(objects.join(&digest[..2]).join(&digest[2..4]).join(digest)).ok()
    }
}
