//! Writes the pre-push hook, or adds to the one that is there.

use std::{env, fs};

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

use crate::base::config::CONFIG_FILE;
use crate::base::files;
use crate::system::git::HooksFolder;

/// What a pre-push hook has to run, with git's lines on its standard input.
pub const HOOK_COMMAND: &str = r#"deployproof check --pre-push "$1""#;

const SHELLS: [&str; 6] = ["sh", "bash", "dash", "ash", "ksh", "zsh"];

#[derive(Debug, PartialEq, Eq)]
pub enum Installation {
    Written,
    /// The check was put in front of an existing script.
    Added,
    AlreadyThere,
    /// The hook is as it was, for this reason, and does not check pushes.
    LeftAlone(&'static str),
}

pub fn install(folder: &HooksFolder) -> Result<(Utf8PathBuf, Installation)> {
    let path = folder.path.join("pre-push");
    let installation = install_at(&path, folder).with_context(|| format!("cannot write the hook {path}"))?;
    Ok((path, installation))
}

fn install_at(path: &Utf8Path, folder: &HooksFolder) -> Result<Installation> {
    if folder.path.exists() && !folder.path.is_dir() {
        return Ok(Installation::LeftAlone("core.hooksPath does not name a folder, so git runs no hooks"));
    }
    if folder.path.ends_with(".husky/_") {
        return Ok(Installation::LeftAlone("husky generates it, and runs .husky/pre-push"));
    }
    if path.symlink_metadata().is_err() {
        files::write_script(path, format!("#!/bin/sh\n{}", block(folder)?))?;
        return Ok(Installation::Written);
    }
    let script = fs::read_to_string(path).unwrap_or_else(|_| "#!not text".to_owned());
    let commands = || script.lines().filter(|line| !line.trim_start().starts_with('#'));
    let obstacle = if path.exists() && !is_executable(path)? {
        "it is not executable, so git skips it"
    } else if commands().any(|line| line.contains("deployproof") && line.contains("--pre-push")) {
        return Ok(Installation::AlreadyThere);
    } else if commands().any(|line| line.contains("deployproof check")) {
        "it runs `deployproof check` without --pre-push, which misses all but the last commit"
    } else if script.contains("pre-commit.com") {
        "pre-commit generates it; list the hook `deployproof-check` in .pre-commit-config.yaml, or use a hook of your own"
    } else if script.contains("lefthook") {
        "lefthook generates it"
    } else if path.is_symlink() {
        "it is a link to a file that others may use"
    } else if let Some((shebang, body)) = shell_script(&script) {
        // In front, since a script may end in `exit` or `exec`.
        files::write(path, format!("{shebang}\n{}{body}", block(folder)?))?;
        return Ok(Installation::Added);
    } else {
        "it is not a shell script"
    };
    Ok(Installation::LeftAlone(obstacle))
}

/// Splits off the first line. Git gives a script that names no interpreter to `sh`.
fn shell_script(script: &str) -> Option<(&str, &str)> {
    if !script.starts_with("#!") {
        return Some(("#!/bin/sh", script));
    }
    let (shebang, body) = script.split_once('\n').unwrap_or((script, ""));
    shebang.split(['/', ' ', '\t', '\r']).any(|word| SHELLS.contains(&word)).then_some((shebang, body))
}

fn block(folder: &HooksFolder) -> Result<String> {
    // Graphical clients often start git without the shell's PATH. A committed hook must not name this machine's.
    let program = Utf8PathBuf::try_from(env::current_exe()?)?;
    let search_path = match program.parent() {
        Some(programs) if cfg!(unix) && !folder.checked_in => shlex::try_quote(programs.as_str())?.into_owned(),
        _ => r#""$HOME/.cargo/bin""#.to_owned(),
    };
    let opted_in = if folder.shared { format!("[ -f {CONFIG_FILE} ] && ") } else { String::new() };
    Ok(format!(
        r#"# deployproof: checks the commits being pushed. `git push --no-verify` skips it.
if {opted_in}deployproof_refs=$(cat) && [ -n "$deployproof_refs" ]; then
    printf '%s\n' "$deployproof_refs" |
        PATH="$PATH":{search_path} {HOOK_COMMAND} || exit
    # Whatever follows reads the same lines from git.
    exec <<DEPLOYPROOF
$deployproof_refs
DEPLOYPROOF
fi
# end of deployproof
"#
    ))
}

/// Git for Windows runs a hook whatever its attributes.
fn is_executable(path: &Utf8Path) -> Result<bool> {
    cfg_select! {
    unix => Ok(std::os::unix::fs::MetadataExt::mode(&path.metadata()?) & 0o100 != 0),
    _ => Ok(path.exists()),
    }
}
