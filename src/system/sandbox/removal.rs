//! Removes what a test may have made hard to remove.

use std::path::Path;
use std::{fs, io};

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

use crate::base::paths::children;

/// Removes whatever is at `place`, without following links. It is no error if nothing is.
pub fn remove(place: impl AsRef<Path>) -> Result<()> {
    let place = place.as_ref();
    let Ok(present) = place.symlink_metadata() else { return Ok(()) };
    let failed = || format!("cannot remove {}", place.display());
    if !present.is_dir() {
        // On Windows, a link to a folder is removed as a folder is.
        let as_folder = |error| if cfg!(windows) && present.is_symlink() { fs::remove_dir(place) } else { Err(error) };
        return fs::remove_file(place).or_else(as_folder).with_context(failed);
    }
    if fs::remove_dir_all(place).is_err() {
        unlock(place).with_context(failed)?;
        for entry in fs::read_dir(place).with_context(failed)? {
            remove(entry?.path())?;
        }
        fs::remove_dir(place).with_context(failed)?;
    }
    Ok(())
}

/// Leaves `folder` there and empty.
pub(super) fn empty(folder: &Utf8Path) -> Result<()> {
    if !folder.symlink_metadata().is_ok_and(|present| present.is_dir()) {
        remove(folder)?;
        return fs::create_dir_all(folder).with_context(|| format!("cannot create {folder}"));
    }
    let entries = unlock(folder.as_std_path()).and_then(|()| fs::read_dir(folder));
    entries.with_context(|| format!("cannot read {folder}"))?.try_for_each(|entry| remove(entry?.path()))
}

/// The folders in `target` that are for tests to write in. A build for an explicit target has one a level deeper.
pub(super) fn target_tmp_folders(target: &Utf8Path) -> Vec<Utf8PathBuf> {
    let is_triple =
        |it: &Utf8PathBuf| it.file_name().is_some_and(|name| name.contains('-')) && it.is_dir() && !it.is_symlink();
    children(target).filter(is_triple).chain([target.to_owned()]).map(|it| it.join("tmp")).collect()
}

pub(super) fn empty_target_tmp(target: &Utf8Path) -> Result<()> {
    target_tmp_folders(target).iter().try_for_each(|folder| empty(folder))
}

/// Gives back the owner's rights on a folder, which a test may have taken away.
#[cfg_attr(not(unix), expect(unused_variables))]
pub(super) fn unlock(folder: &Path) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        let mode = folder.metadata()?.permissions().mode();
        if mode & 0o700 != 0o700 {
            fs::set_permissions(folder, fs::Permissions::from_mode(mode | 0o700))?;
        }
    }
    Ok(())
}
