//! Where git looks for this repository's hooks.

use anyhow::{Context, Result};
use camino::Utf8PathBuf;
use git2::{ConfigLevel, ErrorCode};

use super::Repository;
use crate::base::paths;

const HOOKS_PATH: &str = "core.hooksPath";

pub struct HooksFolder {
    /// Absolute. It may not exist yet.
    pub path: Utf8PathBuf,
    /// Set for the user or the machine, so other repositories run these hooks too.
    pub shared: bool,
    /// In the working tree, where it may be committed.
    pub checked_in: bool,
}

impl Repository {
    pub fn hooks_folder(&self) -> Result<HooksFolder> {
        let config = self.git.config()?;
        let git_folder = paths::real(self.git.commondir())?;
        let level = match config.get_entry(HOOKS_PATH) {
            Err(error) if error.code() == ErrorCode::NotFound => {
                return Ok(HooksFolder { path: git_folder.join("hooks"), shared: false, checked_in: false });
            }
            entry => entry.context("cannot read core.hooksPath")?.level(),
        };
        let configured = Utf8PathBuf::try_from(config.get_path(HOOKS_PATH)?)?;
        let shared = configured.is_absolute() && !matches!(level, ConfigLevel::Local | ConfigLevel::Worktree);
        let path = self.root().join(configured);
        let checked_in = path.starts_with(self.root()) && !path.starts_with(git_folder);
        Ok(HooksFolder { path, shared, checked_in })
    }
}
