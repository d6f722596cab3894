//! Runs the `git` program, for the few questions that libgit2 cannot answer.

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};

/// Git in `folder`, kept from refreshing the index and from fetching.
pub(super) fn git(folder: &Path) -> Command {
    let mut command = Command::new("git");
    command.current_dir(folder).stdin(Stdio::null());
    command.envs([("GIT_OPTIONAL_LOCKS", "0"), ("GIT_NO_LAZY_FETCH", "1"), ("GIT_LFS_SKIP_SMUDGE", "1")]);
    command
}

/// The standard output of a command that succeeds.
pub(super) fn output(command: &mut Command) -> Result<Vec<u8>> {
    let output = command.output()?;
    ensure!(output.status.success(), "git failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(output.stdout)
}
