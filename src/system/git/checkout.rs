//! Moves a sandbox's copy of the repository to another commit. The only writing that git2 does, and never to the user's.

use std::fs;

use anyhow::{Context, Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use git2::build::CheckoutBuilder;
use git2::{FileFavor, FileMode, IndexEntryFlag, MergeOptions, Oid, Signature};

use super::{Commit, Repository, filters};

pub struct PrivateCopy {
    git: git2::Repository,
    root: Utf8PathBuf,
}

impl PrivateCopy {
    /// `root` must have been given its git folder by `private_files`.
    pub fn open(root: &Utf8Path) -> Result<PrivateCopy> {
        let git = git2::Repository::open(root).with_context(|| format!("cannot open the copy at {root}"))?;
        let own_folder = dunce::canonicalize(git.commondir())? == root.join(".git");
        ensure!(own_folder && dunce::canonicalize(root)? == root, "{root} leads to a repository that is not our copy");
        Ok(PrivateCopy { git, root: root.to_owned() })
    }

    /// Leaves `commit`, its submodules, and the ignored files, which a build may need. `original` is the user's
    /// repository, whose filters give the files that pass through one.
    pub fn check_out(&self, commit: Commit, original: &Repository) -> Result<()> {
        let mut index = self.git.index()?;
        // Drops what was only staged, and marks such as assume-unchanged.
        index.clear()?;
        index.read_tree(&self.git.find_commit(commit)?.tree()?)?;
        index.write()?;
        self.git.set_head_detached(commit)?;
        self.git.checkout_head(Some(CheckoutBuilder::new().force().remove_untracked(true)))?;
        self.apply_filters(&mut index, original)?;
        // Today's rules ignored what is left. The commit's own rules may not, and it is no part of the push.
        fs::create_dir_all(self.git.path().join("info"))?;
        fs::write(self.git.path().join("info/exclude"), "*\n")?;
        for submodule in index.iter().filter(|entry| entry.mode == u32::from(FileMode::Commit)) {
            let path = String::from_utf8_lossy(&submodule.path);
            let folder = self.root.join(&*path);
            if folder.join(".git").exists() {
                let moved = Repository::discover(&original.root().join(&*path)).and_then(|inner| {
                    PrivateCopy::open(&folder)?.check_out(submodule.id, &inner.context("it has gone")?)
                });
                moved.with_context(|| format!("cannot move the submodule {path} to commit {}", submodule.id))?;
            }
        }
        Ok(())
    }

    /// libgit2 has written filtered files as they are stored: as pointers, or encrypted.
    fn apply_filters(&self, index: &mut git2::Index, original: &Repository) -> Result<()> {
        let is_file =
            |entry: &git2::IndexEntry| [FileMode::Blob, FileMode::BlobExecutable].map(u32::from).contains(&entry.mode);
        for mut entry in index.iter().filter(is_file).collect::<Vec<_>>() {
            let Ok(path) = str::from_utf8(&entry.path).map(Utf8Path::new) else { continue };
            let filter = filters::filter_of(&self.git, path.as_std_path());
            let Some(content) = filter.and_then(|filter| original.smudged(filter, path, entry.id)) else { continue };
            fs::write(self.root.join(path), content).with_context(|| format!("cannot write {path}"))?;
            // The copy lacks the filter's keys and objects, so it could not tell that the file is as committed.
            entry.flags |= IndexEntryFlag::VALID.bits();
            index.add(&entry)?;
        }
        let mut config = self.git.config()?.open_level(git2::ConfigLevel::Local)?;
        config.set_str(filters::ORIGINAL, original.root().as_str())?;
        Ok(index.write()?)
    }

    /// Makes one base that holds the work of all `bases`, and an ancestor of HEAD of it.
    ///
    /// After `git merge main`, the diff from the old tip would hold main's work, and that from main the old tip's.
    pub fn join_bases(&self, bases: &[Commit]) -> Result<Option<Commit>> {
        let Some((first, others)) = bases.split_first() else { return Ok(None) };
        let mut joined = self.git.find_commit(*first)?;
        for base in others {
            let other = self.git.find_commit(*base)?;
            let mut index =
                self.git.merge_commits(&joined, &other, Some(MergeOptions::new().file_favor(FileFavor::Union)))?;
            // What cannot be merged line by line is left out, and so counts as new.
            let conflicts: Vec<git2::IndexConflict> = index.conflicts()?.collect::<Result<_, git2::Error>>()?;
            for entry in conflicts.into_iter().flat_map(|it| [it.ancestor, it.our, it.their]).flatten() {
                index.remove_path(String::from_utf8_lossy(&entry.path).as_ref().as_ref())?;
            }
            joined = self.merge_commit(index.write_tree_to(&self.git)?, [&joined, &other])?;
        }
        if !others.is_empty() {
            let tip = self.git.head()?.peel_to_commit()?;
            self.git.set_head_detached(self.merge_commit(tip.tree_id(), [&tip, &joined])?.id())?;
        }
        Ok(Some(joined.id()))
    }

    fn merge_commit(&self, tree: Oid, parents: [&git2::Commit; 2]) -> Result<git2::Commit<'_>> {
        let author = Signature::new("deployproof", "deployproof@example.invalid", &parents[0].time())?;
        let id =
            self.git.commit(None, &author, &author, "Join published work", &self.git.find_tree(tree)?, &parents)?;
        Ok(self.git.find_commit(id)?)
    }
}
