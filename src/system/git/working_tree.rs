//! What git knows about the files on disk: which are tracked, and which may differ from a commit.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use git2::{Delta, Diff, DiffDelta, DiffFindOptions, DiffOptions, FileMode, IndexEntryExtendedFlag, ObjectType, Oid};

use super::repository::{explain, unreadable};
use super::{Commit, Repository};

/// The id that git gives to a file's content.
pub type ContentId = Oid;

/// Paths here are from the root, and may not be UTF-8.
pub struct Difference {
    pub path: PathBuf,
    pub kind: DifferenceKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DifferenceKind {
    /// Added, edited or deleted, in the index or on disk. The two may cancel out.
    Tracked,
    /// A file, or a folder that git has not looked into.
    Untracked,
    Submodule,
}

pub struct TrackedFile {
    pub path: PathBuf,
    pub id: ContentId,
    pub is_submodule: bool,
    pub is_link: bool,
    /// A sparse checkout keeps it off the disk.
    pub is_sparse: bool,
}

pub struct CommittedFile {
    pub id: ContentId,
    pub is_link: bool,
}

impl Repository {
    pub fn tracked_files(&self) -> Result<Vec<TrackedFile>> {
        let tracked = |entry: git2::IndexEntry| TrackedFile {
            id: entry.id,
            is_submodule: entry.mode == u32::from(FileMode::Commit),
            is_link: entry.mode == u32::from(FileMode::Link),
            is_sparse: IndexEntryExtendedFlag::from_bits_truncate(entry.flags_extended).is_skip_worktree(),
            path: path_from(entry.path),
        };
        Ok(self.index()?.iter().map(tracked).collect())
    }

    /// Where the disk differs from the index.
    pub fn unstaged(&self) -> Result<Vec<Difference>> {
        let mut options = read_only_options();
        options.enable_fast_untracked_dirs(true).include_typechange(true);
        let diff = self.git.diff_index_to_workdir(Some(&self.index()?), Some(&mut options));
        let diff = diff.map_err(|error| explain(error, "cannot compare the working tree with git's index"))?;
        let modified = diff.deltas().filter(|delta| delta.status() == Delta::Modified);
        let edited = modified.filter(|delta| delta.old_file().mode() == delta.new_file().mode());
        let unchanged =
            self.same_once_filtered(edited.filter_map(|delta| Some((delta.old_file().path()?, delta.old_file().id()))));
        let mut found = differences(&diff);
        found.retain(|difference| !unchanged.contains(difference.path.as_path()));
        Ok(found)
    }

    /// Where the index differs from `base`, or from nothing.
    pub fn staged_since(&self, base: Option<Commit>) -> Result<Vec<Difference>> {
        let tree = base.map(|commit| self.tree_of(commit)).transpose()?;
        let mut options = DiffOptions::new();
        let diff =
            self.git.diff_tree_to_index(tree.as_ref(), Some(&self.index()?), Some(options.include_typechange(true)));
        let failed = |error: git2::Error| match base {
            Some(commit) => unreadable(error, commit),
            None => error.into(),
        };
        Ok(differences(&diff.map_err(failed)?))
    }

    /// The old path of each file among `paths` that is like one that went since `base`, by its new path.
    ///
    /// Every added file is compared with every deleted one.
    pub fn renames<'a>(
        &self,
        base: Commit,
        paths: impl IntoIterator<Item = &'a Utf8Path>,
    ) -> Result<BTreeMap<Utf8PathBuf, Utf8PathBuf>> {
        let mut options = read_only_options();
        options.recurse_untracked_dirs(true).disable_pathspec_match(true);
        for path in paths {
            options.pathspec(path.as_str())?;
        }
        let mut diff = self.git.diff_tree_to_workdir_with_index(Some(&self.tree_of(base)?), Some(&mut options))?;
        diff.find_similar(Some(DiffFindOptions::new().renames(true).for_untracked(true).ignore_whitespace(true)))?;
        let text = |file: git2::DiffFile| Some(Utf8PathBuf::from(file.path()?.to_str()?));
        let renamed = diff.deltas().filter(|delta| delta.status() == Delta::Renamed);
        Ok(renamed.filter_map(|delta| text(delta.new_file()).zip(text(delta.old_file()))).collect())
    }

    /// The file or link at `path` in `commit`, if there is one.
    pub fn file_at(&self, commit: Commit, path: &Utf8Path) -> Result<Option<CommittedFile>> {
        let entry = match self.tree_of(commit)?.get_path(path.as_std_path()) {
            Ok(entry) => entry,
            // A folder that a partial clone has not fetched is "not found" too, but in another class.
            Err(error) if error.class() == git2::ErrorClass::Tree => return Ok(None),
            Err(error) => return Err(unreadable(error, commit)),
        };
        let file = CommittedFile { id: entry.id(), is_link: entry.filemode() == i32::from(FileMode::Link) };
        Ok((entry.kind() == Some(ObjectType::Blob)).then_some(file))
    }

    pub fn ignores(&self, path: &Path) -> bool {
        self.git.is_path_ignored(path).unwrap_or(false)
    }

    /// The commit that the submodule at `path` has checked out.
    pub fn submodule_head(&self, path: &Path) -> Option<Commit> {
        self.git.find_submodule(path.to_str()?).ok()?.workdir_id()
    }

    pub fn hasher(&self) -> ContentHasher {
        ContentHasher(self.git.object_format())
    }

    pub(super) fn index(&self) -> Result<git2::Index> {
        self.git.index().map_err(|error| explain(error, "cannot read git's index"))
    }
}

/// Gives content the id that a repository would, without storing it.
#[derive(Clone, Copy)]
pub struct ContentHasher(git2::ObjectFormat);

impl Default for ContentHasher {
    fn default() -> ContentHasher {
        ContentHasher(git2::ObjectFormat::Sha1)
    }
}

impl ContentHasher {
    pub fn of_bytes(self, content: &[u8]) -> Result<ContentId> {
        Ok(Oid::hash_object_ext(ObjectType::Blob, content, self.0)?)
    }

    pub fn of_file(self, path: &Path) -> Result<ContentId> {
        Ok(Oid::hash_file_ext(ObjectType::Blob, path, self.0)?)
    }
}

/// The lines of `new` that git would show as added, counted from 1.
pub fn added_lines(old: &[u8], new: &[u8]) -> Result<Vec<usize>> {
    let mut options = DiffOptions::new();
    options.context_lines(0).force_text(true).indent_heuristic(true);
    let patch = git2::Patch::from_buffers(old, None, new, None, Some(&mut options))?;
    let mut lines: Vec<usize> = Vec::new();
    for number in 0..patch.num_hunks() {
        let (hunk, _) = patch.hunk(number)?;
        lines.extend((hunk.new_start() as usize..).take(hunk.new_lines() as usize));
    }
    Ok(lines)
}

/// Left to itself, libgit2 writes fresh file times into the index while it compares.
fn read_only_options() -> DiffOptions {
    let mut options = DiffOptions::new();
    options.update_index(false).include_untracked(true);
    options
}

fn differences(diff: &Diff) -> Vec<Difference> {
    let difference = |delta: DiffDelta| {
        let kind = match delta.status() {
            Delta::Untracked => DifferenceKind::Untracked,
            _ if delta.new_file().mode() == FileMode::Commit => DifferenceKind::Submodule,
            Delta::Deleted if delta.old_file().mode() == FileMode::Commit => DifferenceKind::Submodule,
            _ => DifferenceKind::Tracked,
        };
        // Collecting the components drops the `/` that ends a folder's name.
        Some(Difference { path: delta.new_file().path()?.components().collect(), kind })
    };
    diff.deltas().filter_map(difference).collect()
}

fn path_from(bytes: Vec<u8>) -> PathBuf {
    cfg_select! {
    unix => <std::ffi::OsString as std::os::unix::ffi::OsStringExt>::from_vec(bytes).into(),
    _ => String::from_utf8_lossy(&bytes).into_owned().into(),
    }
}
