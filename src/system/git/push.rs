//! Which commits a push sends.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use git2::{Status, StatusOptions};
use itertools::Itertools;

use super::{Commit, DifferenceKind, Repository};

/// One ref that a push creates or moves.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RefUpdate {
    /// The object or ref being pushed.
    pub local: String,
    /// The ref's name on the remote.
    pub remote_ref: String,
    /// What the remote has there now.
    pub remote_object: Option<String>,
}

/// The commits of one ref that no remote is known to have.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outgoing {
    pub tip: Commit,
    pub commits: BTreeSet<Commit>,
    /// The published commits that they build on, newest first, none an ancestor of another.
    pub bases: Vec<Commit>,
}

impl Repository {
    /// Each update with the commits that only it sends; `None` if there are none, as with a tag on a published one.
    ///
    /// Branches come first, the shortest first, so that each is judged as it stands and no commit is judged twice.
    /// Tags come longest first, so that the releases of a long history do not cost a check each.
    pub fn outgoing<'a>(
        &self,
        remote: &str,
        updates: &'a [RefUpdate],
    ) -> Result<Vec<(&'a RefUpdate, Option<Outgoing>)>> {
        let mut refs: Vec<_> =
            updates.iter().map(|it| self.sent_by(remote, it, &[]).map(|sent| (it, sent))).try_collect()?;
        refs.sort_by_key(|(update, outgoing)| {
            let count = outgoing.as_ref().map_or(0, |outgoing| outgoing.commits.len());
            if update.remote_ref.starts_with("refs/tags/") { usize::MAX - count } else { count }
        });
        let mut earlier: Vec<Commit> = Vec::new();
        for (update, outgoing) in refs.iter_mut().filter(|(_, outgoing)| outgoing.is_some()) {
            *outgoing = self.sent_by(remote, update, &earlier)?;
            earlier.extend(outgoing.as_ref().map(|outgoing| outgoing.tip));
        }
        Ok(refs)
    }

    /// The commits of `HEAD` that no remote is known to have.
    pub fn unpushed(&self) -> Result<Option<Outgoing>> {
        let update = RefUpdate { local: "HEAD".to_owned(), remote_ref: String::new(), remote_object: None };
        Ok(self.head()?.map(|_| self.sent_by("", &update, &[])).transpose()?.flatten())
    }

    fn sent_by(&self, remote: &str, update: &RefUpdate, earlier: &[Commit]) -> Result<Option<Outgoing>> {
        let pushed =
            self.git.revparse_single(&update.local).with_context(|| format!("cannot find {}", update.local))?;
        let Ok(tip) = pushed.peel_to_commit().map(|commit| commit.id()) else { return Ok(None) };
        let commits = self.range(tip, &[&self.published(remote, update)?, earlier].concat())?;
        if commits.is_empty() {
            return Ok(None);
        }
        Ok(Some(Outgoing { tip, bases: self.bases(&commits)?, commits }))
    }

    /// Every remote counts, or a rebase onto `upstream` would make its commits the pusher's own.
    fn published(&self, remote: &str, update: &RefUpdate) -> Result<Vec<Commit>> {
        let told = update.remote_object.as_ref().map(|object| self.resolve(object));
        // Git has just asked the remote about this ref, which beats our note of it, unless we lack that commit.
        let branch = update.remote_ref.trim_start_matches("refs/heads/");
        let outdated = (!matches!(told, Some(Err(_)))).then(|| format!("refs/remotes/{remote}/{branch}"));
        let mut commits: Vec<Commit> = told.into_iter().flatten().collect();
        for reference in self.git.references_glob("refs/remotes/*")? {
            let reference = reference?;
            let is_alias = reference.target().is_none();
            if !is_alias && outdated.as_ref().is_none_or(|name| name.as_bytes() != reference.name_bytes()) {
                commits.extend(reference.peel_to_commit().map(|commit| commit.id()));
            }
        }
        Ok(commits)
    }

    fn bases(&self, commits: &BTreeSet<Commit>) -> Result<Vec<Commit>> {
        let mut edge: BTreeSet<Commit> = BTreeSet::new();
        for commit in commits {
            edge.extend(self.history().find_commit(*commit)?.parent_ids().filter(|parent| !commits.contains(parent)));
        }
        let mut walk = self.history().revwalk()?;
        walk.set_sorting(git2::Sort::TIME)?;
        for commit in &edge {
            walk.push(*commit)?;
            self.history().find_commit(*commit)?.parent_ids().try_for_each(|parent| walk.hide(parent))?;
        }
        Ok(walk.collect::<Result<_, git2::Error>>()?)
    }

    /// Whether the working tree holds `commit` and nothing else but ignored files.
    pub fn is_exactly(&self, commit: Commit) -> Result<bool> {
        if self.head()? != Some(commit) {
            return Ok(false);
        }
        // Status does not look at files marked assume-unchanged or skip-worktree.
        let unwatched = |entry: git2::IndexEntry| {
            git2::IndexEntryFlag::from_bits_truncate(entry.flags).is_valid()
                || git2::IndexEntryExtendedFlag::from_bits_truncate(entry.flags_extended).is_skip_worktree()
        };
        if self.git.index()?.iter().any(unwatched) {
            return Ok(false);
        }
        let statuses = self.git.statuses(Some(StatusOptions::new().include_untracked(true).update_index(false)))?;
        if statuses.iter().any(|entry| entry.status() != Status::WT_MODIFIED) {
            return Ok(false);
        }
        // Status takes a filtered file that was only touched for a modified one, and `unstaged` knows better.
        Ok(statuses.is_empty() || self.unstaged()?.iter().all(|found| found.kind == DifferenceKind::Untracked))
    }
}
