//! Removes what a test may have made hard to remove.

use std::path::Path;
use std::{fs, io};

use anyhow::{Context, Result};

/// Removes whatever is at `place`, without following links. It is no error if nothing is.
pub fn remove(place: &Path) -> Result<()> {
    let Ok(present) = place.symlink_metadata() else {
        return Ok(());
    };
    let failed = || format!("cannot remove {}", place.display());
    if !present.is_dir() {
        return fs::remove_file(place).with_context(failed);
    }
    if fs::remove_dir_all(place).is_err() {
        unlock(place).with_context(failed)?;
        for entry in fs::read_dir(place).with_context(failed)? {
            remove(&entry?.path())?;
        }
        fs::remove_dir(place).with_context(failed)?;
    }
    Ok(())
}

/// Gives back the owner's rights on a folder, which a test may have taken away.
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
