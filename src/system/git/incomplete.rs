//! Shallow and partial clones: whether they hold the commits that are being judged, and how to fetch what they lack.

use std::collections::BTreeSet;

use anyhow::{Result, anyhow, ensure};
use itertools::Itertools;

use super::{Commit, Repository};

impl Repository {
    /// Whether older commits were left out of this clone.
    pub fn is_shallow(&self) -> bool {
        self.git.is_shallow()
    }

    /// Whether files or folders were left out of this clone. Git fetches them on demand, and libgit2 does not.
    pub fn is_partial(&self) -> bool {
        let promisors =
            |config: git2::Config| Some(config.entries(Some(r"^remote\..*\.promisor$")).ok()?.next().is_some());
        self.git.config().ok().and_then(promisors).unwrap_or(false)
    }

    /// Fails if a shallow clone may lack some of the commits that `tip` has and `bases` have not.
    pub fn ensure_history(&self, tip: Commit, bases: &[Commit]) -> Result<()> {
        if !self.is_shallow() {
            return Ok(());
        }
        let commits = self.range(tip, bases)?;
        let is_below =
            |base: Commit, commit| base == commit || self.history().graph_descendant_of(base, commit).unwrap_or(false);
        for commit in &commits {
            let is_known =
                |parent: &Commit| commits.contains(parent) || bases.iter().any(|base| is_below(*base, *parent));
            ensure!(
                self.parents(*commit)?.iter().all(is_known),
                "this shallow clone ends at commit {commit}, within the commits that are being checked. \
                 Run `git fetch --unshallow` and try again."
            );
        }
        Ok(())
    }

    /// Fails if a partial clone lacks a file that one of those commits wrote.
    pub fn ensure_content(&self, tip: Commit, bases: &[Commit]) -> Result<()> {
        if !self.is_partial() {
            return Ok(());
        }
        let objects = self.git.odb()?;
        for commit in self.range(tip, bases)? {
            let written = self.written_by(commit).map_err(|error| self.unread(error, tip, bases))?;
            if let Some(file) = written.iter().find(|file| !objects.exists(file.id)) {
                return Err(self.unread(anyhow!("{} is missing from commit {commit}", file.path), tip, bases));
            }
        }
        Ok(())
    }

    /// The error for commits that are being judged and could not be read, with the command that helps.
    pub fn unread(&self, cause: anyhow::Error, tip: Commit, bases: &[Commit]) -> anyhow::Error {
        if !self.is_partial() {
            return cause.context("cannot read the commits that are being checked; `git fsck` shows what is damaged");
        }
        anyhow!(
            "this partial clone lacks files of the commits that are being checked. \
             Run `{}`, which fetches them, and try again.",
            fetch_history(&tip.to_string(), bases)
        )
    }

    /// Words to add when `tip` could not be checked out, or `bases` not merged. Empty unless the clone is partial.
    pub fn checkout_advice(&self, tip: Commit, bases: &[Commit]) -> String {
        if !self.is_partial() {
            return String::new();
        }
        let commands = [&tip].into_iter().chain(bases).map(|id| format!("`git diff --stat {id}`")).join(" and ");
        format!(" (this partial clone may lack files; fetch them with {commands})")
    }

    pub(super) fn range(&self, tip: Commit, bases: &[Commit]) -> Result<BTreeSet<Commit>> {
        Ok(self.walk(tip, bases)?.collect::<Result<_, _>>()?)
    }
}

/// The command that makes git fetch both sides of every change that `tip` has and `bases` have not.
pub fn fetch_history(tip: &str, bases: &[Commit]) -> String {
    let not = if bases.is_empty() { "" } else { " --not" };
    let bases: String = bases.iter().map(|base| format!(" {base}")).collect();
    format!("git --no-pager log --oneline --shortstat --no-renames -m {tip}{not}{bases}")
}
