//! How much of the machine a test may write to. No level lets it change a file outside the sandbox.

use std::sync::LazyLock;

use camino::{Utf8Path, Utf8PathBuf};
use dirs::{cache_dir, config_dir, data_dir, home_dir, runtime_dir, state_dir};
use serde::{Deserialize, Serialize};

use crate::base::paths;
use crate::system::process;

/// The strictest comes first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    /// Only the worker's own tree, temp folder, target folder and home.
    #[default]
    Sandbox,
    /// The same, and `HOME` names the worker's home. The worker also gets its own copy of large ignored files.
    OwnHome,
    /// The real home, temp folders and repository too, through an overlay that is thrown away after the job.
    Throwaway,
}

impl Access {
    /// The levels that work on this machine, the strictest first.
    pub fn available() -> Vec<Access> {
        static CAN_OVERLAY: LazyLock<bool> = LazyLock::new(process::can_overlay);
        [Access::Sandbox, Access::OwnHome].into_iter().chain(CAN_OVERLAY.then_some(Access::Throwaway)).collect()
    }
}

/// The places outside the sandbox where tests are wont to write, for a project at `root` that is copied to `sandbox`.
pub(super) fn throwaway_folders(root: &Utf8Path, sandbox: &Utf8Path) -> Vec<Utf8PathBuf> {
    let named = ["CARGO_HOME", "RUSTUP_HOME"].map(|variable| std::env::var_os(variable).map(Into::into));
    let users = [home_dir(), cache_dir(), config_dir(), data_dir(), state_dir(), runtime_dir()];
    let shared =
        ["/tmp".into(), "/var/tmp".into(), "/dev/shm".into(), std::env::temp_dir(), root.into(), sandbox.into()];
    named.into_iter().chain(users).flatten().chain(shared).filter_map(|folder| paths::real(folder).ok()).collect()
}
