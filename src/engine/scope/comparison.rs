//! What differs between a commit and the files on disk, whatever is staged in between.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

use super::checkout::{Checkout, is_file_or_link, readable_name};
use super::{ChangedFile, Lines, Origin, Scope, moves, output};
use crate::base::files::is_binary;
use crate::system::git::{self, Commit, Difference, DifferenceKind};

/// Larger files are taken whole, without being read.
pub(super) const LARGEST_COMPARED_FILE: u64 = 32 << 20;

/// The paths that may differ from a commit, by which side has them.
#[derive(Default)]
pub(super) struct Candidates {
    pub added: BTreeSet<Utf8PathBuf>,
    pub kept: BTreeSet<Utf8PathBuf>,
    pub deleted: BTreeSet<Utf8PathBuf>,
    pub notices: Vec<String>,
}

pub(super) fn candidates(checkout: &Checkout, base: Option<Commit>) -> Result<Candidates> {
    let root = checkout.repository.root();
    let mut found = Candidates { notices: checkout.untracked.notices.clone(), ..Candidates::default() };
    let staged = checkout.repository.staged_since(base)?;
    let mut paths: BTreeSet<&Path> = checkout.untracked.files.iter().map(PathBuf::as_path).collect();
    for Difference { path, kind } in staged.iter().chain(&checkout.unstaged) {
        if *kind == DifferenceKind::Submodule {
            found.notices.push(format!("The submodule {} changed; what it holds is out of scope.", path.display()));
        } else if !output::is_tracked_output(root.as_std_path(), path) {
            paths.insert(path);
        }
    }
    let sparse: BTreeSet<&Path> =
        checkout.tracked.iter().filter(|file| file.is_sparse).map(|file| file.path.as_path()).collect();
    let staged: BTreeSet<&Path> = staged.iter().map(|difference| difference.path.as_path()).collect();
    for path in paths {
        let is_on_disk = is_file_or_link(&root.as_std_path().join(path));
        if !is_on_disk && sparse.contains(path) {
            let notice = || format!("{} changed, but this sparse checkout leaves it out.", path.display());
            found.notices.extend(staged.contains(path).then(notice));
            continue;
        }
        let Some(path) = readable_name(path, &mut found.notices) else { continue };
        let was_there = base.map(|base| checkout.repository.file_at(base, &path)).transpose()?.flatten().is_some();
        match (was_there, is_on_disk) {
            (true, true) => found.kept.insert(path),
            (true, false) => found.deleted.insert(path),
            (false, true) => found.added.insert(path),
            (false, false) => continue,
        };
    }
    Ok(found)
}

/// The changes from `base` to the disk. A file whose mode or line ends alone changed is not among them.
pub(super) fn compare(checkout: &Checkout, base: Option<Commit>, origin: Origin) -> Result<Scope> {
    let mut found = candidates(checkout, base)?;
    let mut renames = match base {
        Some(base) if !found.deleted.is_empty() => moves::find(&checkout.repository, base, &mut found)?,
        _ => BTreeMap::new(),
    };
    let Candidates { added, kept, mut deleted, notices } = found;
    let mut files: Vec<ChangedFile> = Vec::new();
    for path in added.union(&kept) {
        let moved_from = renames.remove(path).filter(|old_path| deleted.remove(old_path));
        let old_path = moved_from.clone().or_else(|| kept.get(path).cloned());
        let lines = match base.zip(old_path.as_deref()) {
            Some((base, old_path)) => changed_lines(checkout, base, old_path, path)?,
            None => Some(Lines::All),
        };
        let lines = lines.or_else(|| moved_from.map(|_| Lines::Only(BTreeSet::new())));
        files.extend(lines.map(|lines| ChangedFile { path: path.clone(), old_path, lines }));
    }
    Ok(Scope { origin, base, files, deleted: deleted.into_iter().collect(), notices, test_step: None })
}

/// `None` if the content is the same.
fn changed_lines(checkout: &Checkout, base: Commit, old_path: &Utf8Path, path: &Utf8Path) -> Result<Option<Lines>> {
    let file = checkout.repository.root().join(path);
    let metadata = file.symlink_metadata().with_context(|| format!("cannot read {path}"))?;
    // A link that was only moved may point somewhere else now.
    if metadata.len() > LARGEST_COMPARED_FILE || (metadata.is_symlink() && old_path != path) {
        return Ok(Some(Lines::All));
    }
    let new = content(file.as_std_path()).with_context(|| format!("cannot read {path}"))?;
    let old = checkout.repository.checked_out_at(base, old_path)?.unwrap_or_default();
    let was_link = checkout.repository.file_at(base, old_path)?.is_some_and(|file| file.is_link);
    let (old, new) = (plain_text(&old), plain_text(&new));
    Ok(if old == new && was_link == metadata.is_symlink() {
        None
    } else if was_link || metadata.is_symlink() || is_binary(&old) || is_binary(&new) {
        Some(Lines::All)
    } else {
        Some(Lines::Only(git::added_lines(&old, &new)?.into_iter().collect()))
    })
}

/// What git would store: a file's bytes, or a link's target.
pub(super) fn content(file: &Path) -> io::Result<Vec<u8>> {
    match file.is_symlink() {
        true => Ok(fs::read_link(file)?.into_os_string().into_encoded_bytes()),
        false => fs::read(file),
    }
}

/// Text with CRLF turned into LF. Binary content stays as it is.
pub(super) fn with_unix_line_ends(content: &[u8]) -> Cow<'_, [u8]> {
    if !content.contains(&b'\r') || is_binary(content) {
        return Cow::Borrowed(content);
    }
    let kept = (0..content.len()).filter(|&at| !content[at..].starts_with(b"\r\n"));
    Cow::Owned(kept.map(|at| content[at]).collect())
}

/// Text without what editors vary: a byte order mark, the kind of line end, and whether the last line has one.
fn plain_text(content: &[u8]) -> Cow<'_, [u8]> {
    let mut text = with_unix_line_ends(content.strip_prefix("\u{feff}".as_bytes()).unwrap_or(content));
    if !is_binary(&text) && text.last().is_some_and(|&last| last != b'\n') {
        text.to_mut().push(b'\n');
    }
    text
}
