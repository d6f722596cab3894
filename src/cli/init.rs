//! `deployproof init`: writes the config and the pre-push hook, and keeps whatever is there.

use anyhow::{Context, Result};

use super::exit::Exit;
use super::{output, setup};
use crate::base::config::{CONFIG_FILE, Keys, Resolved};
use crate::base::files;
use crate::hook::{self, HOOK_COMMAND, Installation};
use crate::system::git::Repository;

/// What a new config file spells out, in this order.
const STARTING_KEYS: [&str; 8] = [
    "threshold",
    "timeout",
    "secrets_scanning",
    "symlink_scanning",
    "dependency_scanning",
    "sast_scanning",
    "history_secrets_scanning",
    "cve_scanning",
];

pub fn run() -> Result<Exit> {
    let resolved = setup::resolve(&[])?;
    output::print(&write_config(&resolved)?);
    output::print(&match Repository::discover(&resolved.settings.root)? {
        Some(repository) => write_hook(&repository)?,
        None => "Note: no pre-push hook was written, since this is not a git repository. Run `git init`, then \
                 `deployproof init` again.\n"
            .to_owned(),
    });
    Ok(Exit::Passed)
}

fn write_config(Resolved { settings, origins, .. }: &Resolved) -> Result<String> {
    let path = settings.root.join(CONFIG_FILE);
    if path.symlink_metadata().is_ok() {
        return Ok(format!("Kept {path}, which already exists.\n"));
    }
    // A key that Cargo.toml sets is left out, or this file would overrule it.
    let defaults = Keys::of(settings).by_name();
    let unset = STARTING_KEYS.into_iter().filter(|key| !origins.contains_key(*key));
    let members: String = unset.map(|key| format!(",\n  \"{key}\": {}", defaults[key])).collect();
    let text = format!("{{\n  \"version\": \"{}\"{members}\n}}\n", env!("CARGO_PKG_VERSION"));
    files::write(&path, text).with_context(|| format!("cannot write {path}"))?;
    Ok(format!("Wrote {path}. Commit it to share the settings.\n"))
}

fn write_hook(repository: &Repository) -> Result<String> {
    let folder = repository.hooks_folder()?;
    let (path, installation) = hook::install(&folder)?;
    let done = match installation {
        Installation::Written => format!("Wrote the hook {path}.\n"),
        Installation::Added => format!("Added the check to the hook {path}; the rest of it runs afterwards.\n"),
        Installation::AlreadyThere => return Ok(format!("Kept the hook {path}, which already runs the check.\n")),
        Installation::LeftAlone(reason) => {
            return Ok(format!(
                "Note: the hook {path} was left alone: {reason}.\n\
                 To check pushes, have a pre-push hook run this, with git's lines on its standard input:\n    \
                 {HOOK_COMMAND}\n"
            ));
        }
    };
    let reach = match folder.shared {
        true => format!("That folder serves other repositories too; only those with a {CONFIG_FILE} are checked.\n"),
        false => String::new(),
    };
    Ok(format!(
        "{done}{reach}Every `git push` is now checked. `deployproof check` does the same for your latest change.\n"
    ))
}
