//! Opening a repository, and finding commits and files in it.

use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use git2::{ErrorClass, ErrorCode, RepositoryOpenFlags};

use super::command;
use super::incomplete::fetch_history;
use crate::base::paths;
use crate::system::process::output_of;

pub type Commit = git2::Oid;

pub struct Repository {
    pub(super) git: git2::Repository,
    /// For a linked worktree, the clone that it belongs to.
    main_clone: Option<git2::Repository>,
    root: Utf8PathBuf,
}

impl Repository {
    /// The repository that holds `folder`, if one does.
    pub fn discover(folder: &Utf8Path) -> Result<Option<Repository>> {
        let git = match open(folder.as_std_path(), RepositoryOpenFlags::CROSS_FS) {
            Ok(git) => git,
            Err(error) if error.code() == ErrorCode::NotFound => return Ok(None),
            Err(error) => return Err(explain(error, &format!("cannot open the git repository at {folder}"))),
        };
        let top = git.workdir().context("this git repository is bare; run deployproof in a checkout")?;
        let root = paths::real(top)?;
        let main_clone = git.is_worktree().then(|| open(git.commondir(), RepositoryOpenFlags::NO_SEARCH)).transpose();
        let main_clone =
            main_clone.map_err(|error| explain(error, &format!("cannot open the main clone of {root}")))?;
        Ok(Some(Repository { git, main_clone, root }))
    }

    /// For whatever follows parents. libgit2 learns where a shallow history ends only in the main clone.
    pub(super) fn history(&self) -> &git2::Repository {
        self.main_clone.as_ref().unwrap_or(&self.git)
    }

    /// The top level of the working tree: absolute, with links resolved.
    pub fn root(&self) -> &Utf8Path {
        &self.root
    }

    /// `None` before the first commit.
    pub fn head(&self) -> Result<Option<Commit>> {
        match self.git.head() {
            Ok(head) => Ok(Some(head.peel_to_commit()?.id())),
            Err(error) if error.code() == ErrorCode::UnbornBranch => Ok(None),
            Err(error) => Err(error).context("cannot read git's HEAD"),
        }
    }

    pub fn resolve(&self, reference: &str) -> Result<Commit> {
        let commit = self.git.revparse_single(reference).and_then(|object| object.peel_to_commit());
        commit.map(|commit| commit.id()).map_err(|_| {
            let missing = format!("Git reference '{reference}' does not exist.");
            match self.is_shallow() {
                true => anyhow!("{missing}\nThis clone is shallow. {}", fetch_advice(reference)),
                false => anyhow!(missing),
            }
        })
    }

    /// Where HEAD parted from `reference`.
    pub fn merge_base(&self, reference: &str) -> Result<Commit> {
        let base = self.resolve(reference)?;
        let head = self.head()?.context("this branch has no commits yet; leave out --base")?;
        self.history().merge_base(base, head).map_err(|error| match error.code() {
            ErrorCode::NotFound if self.is_shallow() => anyhow!(
                "this shallow clone lacks the commit where HEAD parted from '{reference}'. \
                 Run `git fetch --unshallow` and try again."
            ),
            ErrorCode::NotFound => anyhow!("HEAD and '{reference}' have no common commit; name another --base"),
            _ => explain(error, &format!("cannot find where HEAD parted from '{reference}'")),
        })
    }

    /// The commit that `commit` was made on; for a merge, the side that was merged into. `None` for a root commit.
    pub fn first_parent(&self, commit: Commit) -> Result<Option<Commit>> {
        let Some(&parent) = self.parents(commit)?.first() else { return Ok(None) };
        ensure!(
            self.git.find_commit(parent).is_ok(),
            "this shallow clone lacks the parent of the last commit, so what that commit changed is unknown. \
             Run `git fetch --deepen=1` and try again, or use --files or --full-repo."
        );
        Ok(Some(parent))
    }

    /// Read from the header, since libgit2 presents the oldest commit of a shallow clone as a root.
    pub(super) fn parents(&self, commit: Commit) -> Result<Vec<Commit>> {
        let commit = self.git.find_commit(commit)?;
        let header = String::from_utf8_lossy(commit.raw_header_bytes());
        let ids = header.lines().filter_map(|line| line.strip_prefix("parent "));
        ids.map(|id| Ok(Commit::from_str_ext(id, self.git.object_format())?)).collect()
    }

    pub(super) fn tree_of(&self, commit: Commit) -> Result<git2::Tree<'_>> {
        self.git.find_commit(commit)?.tree().map_err(|error| unreadable(error, commit))
    }

    /// The content of `path`, from the root, as committed.
    pub fn read_at(&self, commit: Commit, path: &Utf8Path) -> Result<Option<Vec<u8>>> {
        let Some(file) = self.file_at(commit, path)? else { return Ok(None) };
        Ok(Some(self.git.find_blob(file.id).map_err(|error| unreadable(error, commit))?.content().to_vec()))
    }
}

/// Opens a repository with the settings that git would use, such as those of `GIT_CONFIG_GLOBAL`.
pub(super) fn open(folder: &Path, flags: RepositoryOpenFlags) -> Result<git2::Repository, git2::Error> {
    let open = || git2::Repository::open_ext(folder, flags | RepositoryOpenFlags::FROM_ENV, [""; 0]);
    match open() {
        // libgit2 does not read every place where `safe.directory` can be set, so git has the last word.
        Err(error) if error.code() == ErrorCode::Owner && output_of(command::git(folder).arg("rev-parse")).is_ok() => {
            // SAFETY: this stores one flag of libgit2's. The user's repository is first opened while the settings are
            // resolved, before any other thread uses libgit2.
            unsafe { git2::opts::set_verify_owner_validation(false) }?;
            open()
        }
        opened => opened,
    }
}

/// A key of the user's or the system's git config.
pub fn global_setting(key: &str) -> Option<String> {
    git2::Config::open_default().and_then(|config| config.get_string(key)).ok()
}

/// The command that brings `reference`, and the history behind it, into a shallow clone.
fn fetch_advice(reference: &str) -> String {
    let branch = reference.strip_prefix("origin/").unwrap_or(reference);
    let is_plain = branch.chars().all(|letter| letter.is_alphanumeric() || "/._-".contains(letter));
    if !is_plain || branch.chars().all(|letter| letter.is_ascii_hexdigit()) {
        return "Run `git fetch --unshallow` and try again.".to_owned();
    }
    format!(
        "Run `git fetch --unshallow origin {branch}:refs/remotes/origin/{branch}`, then use `--base origin/{branch}`."
    )
}

/// Git fetches what a partial clone lacks on demand, and libgit2 does not.
pub(super) fn unreadable(error: git2::Error, commit: Commit) -> anyhow::Error {
    if (error.code(), error.class()) != (ErrorCode::NotFound, ErrorClass::Odb) {
        return explain(error, &format!("cannot compare the working tree with commit {commit}"));
    }
    anyhow!(
        "git's objects for commit {commit} are missing, as they are in a partial clone. \
         Run `{}` and `git diff --stat {commit}`, which fetch them, and try again.",
        fetch_history("HEAD", &[commit])
    )
}

/// Names the way round a repository format that libgit2 refuses.
pub(super) fn explain(error: git2::Error, failure: &str) -> anyhow::Error {
    let ways_round = [
        ("not owned by", "If you trust it, name it in `git config --global --add safe.directory FOLDER`."),
        ("'sdir'", "A sparse index is not supported: run `git sparse-checkout reapply --no-sparse-index`."),
        ("'link'", "A split index is not supported: run `git update-index --no-split-index`."),
        (
            "partialclone",
            "This form of partial clone is not supported: \
             run `git config remote.origin.promisor true` and `git config --unset extensions.partialclone`.",
        ),
        ("unsupported", "This repository format is not supported: run deployproof in a plain `git clone` of it."),
    ];
    match ways_round.iter().find(|(sign, _)| error.message().contains(sign)) {
        Some((_, advice)) => anyhow!("{failure}: {}. {advice}", error.message()),
        None => anyhow!("{failure}: {}", error.message()),
    }
}
