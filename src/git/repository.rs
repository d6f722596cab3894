//! Opening a repository, and finding commits and files in it.

use anyhow::{Context, Result, anyhow};
use camino::{Utf8Path, Utf8PathBuf};
use git2::ErrorCode;

pub type Commit = git2::Oid;

pub struct Repository {
    pub(super) git: git2::Repository,
    root: Utf8PathBuf,
}

impl Repository {
    /// The repository that holds `folder`, if one does.
    pub fn discover(folder: &Utf8Path) -> Result<Option<Repository>> {
        let git = match git2::Repository::discover(folder) {
            Ok(git) => git,
            Err(error) if error.code() == ErrorCode::NotFound => return Ok(None),
            Err(error) => return Err(error).with_context(|| format!("cannot open the git repository at {folder}")),
        };
        let top = git.workdir().context("this git repository is bare; run deployproof in a checkout")?;
        let root = Utf8PathBuf::try_from(dunce::canonicalize(top)?)?;
        Ok(Some(Repository { git, root }))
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
        commit.map(|commit| commit.id()).map_err(|_| anyhow!("Git reference '{reference}' does not exist."))
    }

    /// Where HEAD parted from `reference`.
    pub fn merge_base(&self, reference: &str) -> Result<Commit> {
        let base: Commit = self.resolve(reference)?;
        let head: Commit = self.head()?.context("this branch has no commits yet; leave out --base")?;
        self.git.merge_base(base, head).with_context(|| format!("HEAD and '{reference}' have no common commit"))
    }

    /// The content of `path`, from the root, as committed.
    pub fn read_at(&self, commit: Commit, path: &Utf8Path) -> Result<Option<Vec<u8>>> {
        let entry = match self.git.find_commit(commit)?.tree()?.get_path(path.as_std_path()) {
            Ok(entry) => entry,
            Err(error) if error.code() == ErrorCode::NotFound => return Ok(None),
            Err(error) => return Err(error).with_context(|| format!("cannot read {path} at commit {commit}")),
        };
        if entry.kind() != Some(git2::ObjectType::Blob) {
            return Ok(None);
        }
        Ok(Some(self.git.find_blob(entry.id())?.content().to_vec()))
    }
}
