//! The folder that holds the workers' temp folders and homes during one run.
//!
//! It lies outside the cache, because the path of a Unix socket may be only about 100 bytes long and tests make
//! sockets there. The sandbox records where it is, so that a later run can remove it after this one is killed.

use std::fs;
use std::io;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

use super::cache::OWNER_FILE;
use super::removal::remove;
use crate::base::paths;

/// The user's own temp folder is passed over for `/tmp` if its path is longer than this.
const SHORT: usize = 24;

fn record(sandbox: &Utf8Path) -> Utf8PathBuf {
    sandbox.join("scratch").join("temp-folder")
}

pub(super) fn create(sandbox: &Utf8Path) -> Result<Utf8PathBuf> {
    let mut parents = vec![std::env::temp_dir()];
    parents.extend(cfg!(unix).then(|| "/tmp".into()));
    let mut parents: Vec<_> = parents.into_iter().filter_map(|parent| paths::real(parent).ok()).collect();
    parents.sort_by_key(|parent| parent.as_str().len() > SHORT);
    let made = parents.iter().find_map(|parent| create_in(parent, sandbox).ok());
    made.map_or_else(|| create_in(&sandbox.join("scratch"), sandbox), Ok)
        .with_context(|| format!("cannot create a temp folder for the tests, not even in {sandbox}"))
}

fn create_in(parent: &Utf8Path, sandbox: &Utf8Path) -> io::Result<Utf8PathBuf> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(false);
    let made = tempfile::Builder::new().prefix("dp").disable_cleanup(true).make_in(parent, |folder| {
        fs::write(record(sandbox), folder.as_os_str().as_encoded_bytes())?;
        builder.create(folder)?;
        fs::write(folder.join(OWNER_FILE), sandbox.as_str())
    })?;
    paths::real(made.path())
}

/// Removes the folder that the last run in `sandbox` made, if it is still there. The caller holds the lock.
pub(super) fn remove_recorded(sandbox: &Utf8Path) -> Result<()> {
    let Ok(folder) = fs::read_to_string(record(sandbox)).map(Utf8PathBuf::from) else { return Ok(()) };
    // A damaged record, or one from another machine's cache, must not cost anybody a folder.
    if fs::read_to_string(folder.join(OWNER_FILE)).is_ok_and(|owner| owner == sandbox.as_str()) {
        // The proof goes last, in case this run is killed too.
        for entry in fs::read_dir(&folder)?.flatten().filter(|entry| entry.file_name() != OWNER_FILE) {
            remove(entry.path())?;
        }
        remove(&folder)?;
    }
    remove(record(sandbox))
}
