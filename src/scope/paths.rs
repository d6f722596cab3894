//! Paths as reports give them: from the root, with `/`.

use std::io;
use std::path::Path;

use camino::{Utf8Path, Utf8PathBuf};

/// `path` with links and `..` resolved.
pub(super) fn real(path: &Utf8Path) -> io::Result<Utf8PathBuf> {
    Utf8PathBuf::try_from(dunce::canonicalize(path)?).map_err(|error| error.into_io_error())
}

/// `None` if the absolute `path` is outside `root`.
pub(super) fn from_root(root: &Utf8Path, path: &Utf8Path) -> Option<Utf8PathBuf> {
    with_slashes(path.strip_prefix(root).ok()?.as_std_path())
}

/// `None` if the relative `path` is not UTF-8.
pub(super) fn with_slashes(path: &Path) -> Option<Utf8PathBuf> {
    let parts: Option<Vec<&str>> = path.iter().map(|part| part.to_str()).collect();
    Some(parts?.join("/").into())
}
