//! The files of the working tree: tracked ones, and untracked ones that are neither ignored nor output.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use camino::Utf8PathBuf;
use walkdir::WalkDir;

use super::output;
use crate::base::config::Settings;
use crate::base::{files, paths};
use crate::system::git::{Difference, DifferenceKind, Repository, TrackedFile};

/// One look at the working tree, which every step of the cascade shares. Paths are from the root.
pub(super) struct Checkout {
    pub repository: Repository,
    pub tracked: Vec<TrackedFile>,
    /// The tracked files and submodules that differ from the index.
    pub unstaged: Vec<Difference>,
    pub untracked: Untracked,
}

#[derive(Default)]
pub(super) struct Untracked {
    /// Links included; they are never followed.
    pub files: Vec<PathBuf>,
    pub notices: Vec<String>,
}

impl Checkout {
    /// `None` outside git.
    pub fn open(settings: &Settings) -> Result<Option<Checkout>> {
        let Some(repository) = Repository::discover(&settings.root)? else { return Ok(None) };
        let root = settings.root.as_std_path();
        let mut tracked = repository.tracked_files()?;
        tracked.retain(|file| !output::is_tracked_output(root, &file.path));
        // A file in conflict has an entry for each side.
        tracked.dedup_by(|left, right| left.path == right.path);
        let (mut unstaged, mut untracked) = (Vec::new(), Untracked::default());
        for difference in repository.unstaged()? {
            match difference.kind {
                DifferenceKind::Untracked => untracked.add(settings, Some(&repository), &difference.path)?,
                _ => unstaged.push(difference),
            }
        }
        Ok(Some(Checkout { repository, tracked, unstaged, untracked }))
    }
}

impl Untracked {
    /// Adds the file at `start`, or the files below it.
    pub fn add(&mut self, settings: &Settings, repository: Option<&Repository>, start: &Path) -> Result<()> {
        let root = settings.root.as_std_path();
        let mut walk = WalkDir::new(root.join(start)).follow_root_links(false).sort_by_file_name().into_iter();
        while let Some(entry) = walk.next() {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => {
                    self.notices.push(format!("Left out, because it cannot be read: {error}"));
                    continue;
                }
            };
            let path = entry.path().strip_prefix(root).context("a walk left the root")?;
            let is_ignored = || repository.is_some_and(|repository| repository.ignores(path));
            if !entry.file_type().is_dir() {
                if is_file_or_link(entry.path()) && !is_ignored() && !output::is_untracked_output(root, path) {
                    self.files.push(path.to_owned());
                }
            } else if entry.path() == root {
                continue;
            } else if path.ends_with(".git")
                || entry.path() == settings.cache_dir
                || files::is_build_output(entry.path())
                || is_ignored()
            {
                walk.skip_current_dir();
            } else if repository.is_some() && entry.path().join(".git").exists() {
                self.notices.push(format!("{} is a git repository of its own, and out of scope.", path.display()));
                walk.skip_current_dir();
            }
        }
        Ok(())
    }
}

/// Every file and link at or below one of `folders`. Outside git, only output is left out.
pub(super) fn list(
    settings: &Settings,
    checkout: Option<&Checkout>,
    folders: &[Utf8PathBuf],
    notices: &mut Vec<String>,
) -> Result<BTreeSet<Utf8PathBuf>> {
    let Some(checkout) = checkout else {
        let mut found = Untracked::default();
        folders.iter().try_for_each(|folder| found.add(settings, None, folder.as_std_path()))?;
        notices.append(&mut found.notices);
        return Ok(found.files.iter().filter_map(|path| readable_name(path, notices)).collect());
    };
    let is_wanted = |path: &&PathBuf| folders.iter().any(|folder| path.starts_with(folder));
    let known = checkout.tracked.iter().map(|file| &file.path).chain(&checkout.untracked.files).filter(is_wanted);
    let on_disk = known.filter(|path| is_file_or_link(&checkout.repository.root().as_std_path().join(path)));
    Ok(on_disk.filter_map(|path| readable_name(path, notices)).collect())
}

/// False for folders, and for pipes and devices, which would block a reader.
pub(super) fn is_file_or_link(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|metadata| metadata.is_file() || metadata.is_symlink())
}

pub(super) fn readable_name(path: &Path, notices: &mut Vec<String>) -> Option<Utf8PathBuf> {
    let name = paths::with_slashes(path);
    if name.is_none() {
        notices.push(format!("{} is left out, because its name is not UTF-8.", path.display()));
    }
    name
}

/// Every file of the repository that is neither ignored nor output, from the root.
pub fn visible_files(settings: &Settings) -> Result<BTreeSet<Utf8PathBuf>> {
    list(settings, Checkout::open(settings)?.as_ref(), &[Utf8PathBuf::new()], &mut Vec::new())
}
