//! Rebuilds the folders above the root around a copy of it, with links to what they hold.
//!
//! `../util`, `include_str!("../../data")`, and a parent's `.cargo` or `rust-toolchain.toml` then mean what they did.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fs;

use anyhow::{Context, Result};
use camino::{Utf8Component, Utf8Path, Utf8PathBuf};

use super::removal::remove;
use crate::base::paths;
use crate::system::links;

/// Cargo would write to the first through a link. Windows may let us link to folders only.
const COPIED: &[&str] = if cfg!(windows) {
    &["Cargo.lock", "Cargo.toml", "rust-toolchain", "rust-toolchain.toml"]
} else {
    &["Cargo.lock"]
};

/// Where the absolute `path` lies when the whole file system is laid out under `folder`.
pub(super) fn mirror(folder: &Utf8Path, path: &Utf8Path) -> Utf8PathBuf {
    let names = path.components().filter(|part| matches!(part, Utf8Component::Normal(_) | Utf8Component::ParentDir));
    names.fold(folder.to_owned(), |inner, name| inner.join(name))
}

pub(super) fn link(root: &Utf8Path, folder: &Utf8Path) -> Result<()> {
    let names = |folder: &Utf8Path| -> BTreeSet<OsString> {
        fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name()).collect()
    };
    for (inner, outer) in root.ancestors().zip(root.ancestors().skip(1)) {
        let copy = mirror(folder, outer);
        fs::create_dir_all(&copy).with_context(|| format!("cannot create {copy}"))?;
        let (mut wanted, mut present) = (names(outer), names(&copy));
        let own_name = OsString::from(inner.file_name().unwrap_or_default());
        wanted.remove(&own_name);
        present.remove(&own_name);
        wanted.retain(|name| name != ".git");
        // Cargo finds these by itself, and would add their lists of flags to themselves if it met them twice.
        if folder.starts_with(outer) || paths::cargo_home().is_some_and(|home| home == outer.join(".cargo")) {
            wanted.retain(|name| name != ".cargo");
        }
        for name in present.difference(&wanted) {
            remove(copy.as_std_path().join(name))?;
        }
        for name in COPIED {
            if wanted.remove(OsStr::new(name)) {
                remove(copy.join(name))?;
                fs::copy(outer.join(name), copy.join(name)).ok();
            }
        }
        for name in wanted.difference(&present) {
            // Where links cannot be made, only projects that reach outside their root miss them, and Cargo says so.
            links::symlink(&outer.as_std_path().join(name), &copy.as_std_path().join(name)).ok();
        }
    }
    Ok(())
}
