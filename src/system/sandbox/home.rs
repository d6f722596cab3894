//! A home folder of a worker's own, for tests that write to `~`.

use std::env;
use std::fs;

use anyhow::{Context, Result};
use camino::Utf8Path;

use super::removal::empty;
use crate::system::process::Job;

/// Variables that name a folder in a home. One that the user has not set follows `HOME` by itself.
const PARTS: [(&str, &str); 7] = [
    ("XDG_CONFIG_HOME", ".config"),
    ("XDG_CACHE_HOME", ".cache"),
    ("XDG_DATA_HOME", ".local/share"),
    ("XDG_STATE_HOME", ".local/state"),
    ("XDG_RUNTIME_DIR", ".run"),
    ("APPDATA", ".config"),
    ("LOCALAPPDATA", ".cache"),
];
/// Toolchains that lie in the real home unless a variable says otherwise. Tests that start them must still find them.
const TOOLS: [(&str, &str); 8] = [
    ("CARGO_HOME", ".cargo"),
    ("RUSTUP_HOME", ".rustup"),
    ("PYENV_ROOT", ".pyenv"),
    ("PYTHONUSERBASE", if cfg!(target_os = "linux") { ".local" } else { "" }),
    ("RBENV_ROOT", ".rbenv"),
    ("ASDF_DATA_DIR", ".asdf"),
    ("VOLTA_HOME", ".volta"),
    ("GOPATH", "go"),
];

pub(super) fn reset(home: &Utf8Path) -> Result<()> {
    empty(home)?;
    let mut builder = fs::DirBuilder::new();
    // Programs refuse a runtime folder that others can read.
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    let made = PARTS.iter().try_for_each(|(_, part)| builder.recursive(true).create(home.join(part)));
    made.and_then(|()| fs::write(home.join(".gitconfig"), git_config()))
        .with_context(|| format!("cannot make a home in {home}"))
}

/// Makes `home` the home of `job`.
pub(super) fn move_in(home: &Utf8Path, job: &mut Job) {
    for (variable, name) in TOOLS {
        let real = dirs::home_dir().map(|users| users.join(name)).filter(|real| !name.is_empty() && real.is_dir());
        if let Some(real) = real.filter(|_| job.variable(variable).is_none()) {
            job.set(variable, real.display());
        }
    }
    for (variable, part) in PARTS {
        if job.variable(variable).is_some() {
            job.set(variable, home.join(part));
        }
    }
    job.set("HOME", home);
    if cfg!(windows) {
        job.set("USERPROFILE", home);
    }
}

/// Tests that commit need the user's name. Their settings are included, not copied, since they may hold a token.
fn git_config() -> String {
    let Some(home) = dirs::home_dir() else { return String::new() };
    let config = env::var_os("XDG_CONFIG_HOME").map_or_else(|| home.join(".config"), Into::into);
    let quoted = |path: &std::path::Path| path.to_string_lossy().replace('\\', "\\\\").replace('"', "\\\"");
    [config.join("git/config"), home.join(".gitconfig")]
        .map(|path| format!("[include]\n\tpath = \"{}\"\n", quoted(&path)))
        .concat()
}
