//! Walks commits, and gives the files that each one wrote.

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use git2::{FileMode, ObjectType, Revwalk, Sort, Tree};

use super::repository::{explain, unreadable};
use super::{Commit, ContentId, Repository};

pub struct Authorship {
    pub author: String,
    /// `YYYY-MM-DD`, on the author's clock.
    pub date: String,
    pub subject: String,
}

/// A regular file as one commit has it.
pub struct FileVersion {
    pub path: Utf8PathBuf,
    pub id: ContentId,
}

impl Repository {
    /// The commits that `tip` has and `bases` have not, newest first. Any other order makes libgit2 read the whole
    /// history first.
    pub(super) fn walk(&self, tip: Commit, bases: &[Commit]) -> Result<Revwalk<'_>> {
        let mut walk = self.history().revwalk()?;
        walk.set_sorting(Sort::NONE)?;
        walk.push(tip)?;
        bases.iter().try_for_each(|base| walk.hide(*base))?;
        Ok(walk)
    }

    /// Up to `limit` commits that HEAD reaches through any parent and `base` does not, newest first.
    pub fn commits(&self, base: Option<Commit>, limit: usize) -> Result<Vec<Commit>> {
        let Some(head) = self.head()? else { return Ok(Vec::new()) };
        let walk = self.walk(head, base.as_slice())?;
        walk.take(limit).collect::<Result<_, _>>().map_err(|error| explain(error, "cannot walk git's history"))
    }

    pub fn authorship(&self, commit: Commit) -> Result<Authorship> {
        let commit = self.git.find_commit(commit)?;
        let author = commit.author();
        let local_seconds = author.when().seconds().saturating_add(i64::from(author.when().offset_minutes()) * 60);
        Ok(Authorship {
            author: String::from_utf8_lossy(author.name_bytes()).into_owned(),
            date: jiff::Timestamp::from_second(local_seconds).unwrap_or_default().strftime("%F").to_string(),
            subject: String::from_utf8_lossy(commit.summary_bytes().unwrap_or_default()).into_owned(),
        })
    }

    /// The files of `commit` that none of its parents has with the same content.
    pub fn written_by(&self, commit: Commit) -> Result<Vec<FileVersion>> {
        let mut files = Vec::new();
        let found = self.collect_unshared("".into(), self.tree_of(commit)?, self.parent_trees(commit)?, &mut files);
        found.map_err(|error| unreadable(error, commit))?;
        Ok(files)
    }

    /// The files of its parents that `commit` changed, moved or deleted.
    pub fn replaced_by(&self, commit: Commit) -> Result<Vec<FileVersion>> {
        let mut files = Vec::new();
        for parent in self.parent_trees(commit)? {
            let found = self.collect_unshared("".into(), parent, vec![self.tree_of(commit)?], &mut files);
            found.map_err(|error| unreadable(error, commit))?;
        }
        Ok(files)
    }

    /// `None` if the content is over `limit` bytes, in which case it is not unpacked.
    pub fn content(&self, id: ContentId, limit: u64) -> Result<Option<Vec<u8>>> {
        let failed = |error| explain(error, "cannot read a file from git's history");
        let (size, _) = self.git.odb()?.read_header(id).map_err(failed)?;
        if size as u64 > limit {
            return Ok(None);
        }
        Ok(Some(self.git.find_blob(id).map_err(failed)?.content().to_vec()))
    }

    /// A parent that a shallow clone lacks is left out, so all that it had counts as new.
    fn parent_trees(&self, commit: Commit) -> Result<Vec<Tree<'_>>> {
        let present = self.parents(commit)?.into_iter().filter(|parent| self.git.find_commit(*parent).is_ok());
        present.map(|parent| self.tree_of(parent)).collect()
    }

    /// Unlike libgit2's diff, this takes any number of trees and does not enter a folder that is unchanged.
    fn collect_unshared<'a>(
        &'a self,
        folder: &Utf8Path,
        tree: Tree<'a>,
        others: Vec<Tree<'a>>,
        files: &mut Vec<FileVersion>,
    ) -> Result<(), git2::Error> {
        for entry in &tree {
            let twins: Vec<_> = others.iter().filter_map(|other| other.get_name_bytes(entry.name_bytes())).collect();
            if twins.iter().any(|twin| twin.id() == entry.id()) {
                continue;
            }
            let name = String::from_utf8_lossy(entry.name_bytes());
            let path: Utf8PathBuf = if folder == "" { name.as_ref().into() } else { format!("{folder}/{name}").into() };
            match entry.kind() {
                Some(ObjectType::Tree) => {
                    let folders = twins.iter().filter(|twin| twin.kind() == Some(ObjectType::Tree));
                    let others = folders.map(|twin| self.git.find_tree(twin.id())).collect::<Result<_, _>>()?;
                    self.collect_unshared(&path, self.git.find_tree(entry.id())?, others, files)?;
                }
                Some(ObjectType::Blob) if entry.filemode() != i32::from(FileMode::Link) => {
                    files.push(FileVersion { path, id: entry.id() });
                }
                _ => {}
            }
        }
        Ok(())
    }
}
