//! Real paths, and paths as reports give them: from the root, with `/`.

use std::io;
use std::path::{Path, PathBuf};

use camino::{Utf8Component, Utf8Path, Utf8PathBuf};

/// In the root. It holds the last report, the ledgers and the evidence.
pub const OWN_FOLDER: &str = ".deployproof";
pub const EVIDENCE_FOLDER: &str = ".deployproof/evidence";

/// `path` with links and `..` resolved.
pub fn real(path: impl AsRef<Path>) -> io::Result<Utf8PathBuf> {
    Utf8PathBuf::try_from(dunce::canonicalize(path)?).map_err(|error| error.into_io_error())
}

/// Cargo's own folder.
pub fn cargo_home() -> Option<PathBuf> {
    std::env::var_os("CARGO_HOME").map(Into::into).or_else(|| Some(dirs::home_dir()?.join(".cargo")))
}

/// `None` if the absolute `path` is outside `root`.
pub fn from_root(root: &Utf8Path, path: &Utf8Path) -> Option<Utf8PathBuf> {
    with_slashes(path.strip_prefix(root).ok()?.as_std_path())
}

/// `None` if the relative `path` is not UTF-8.
pub fn with_slashes(path: &Path) -> Option<Utf8PathBuf> {
    let parts: Option<Vec<&str>> = path.iter().map(|part| part.to_str()).collect();
    Some(parts?.join("/").into())
}

/// Resolves `..` without asking the disk.
pub fn without_dots(file: &Utf8Path) -> Utf8PathBuf {
    let mut plain = Utf8PathBuf::new();
    for component in file.components() {
        match component {
            Utf8Component::ParentDir if plain.file_name().is_some() => _ = plain.pop(),
            Utf8Component::CurDir => {}
            other => plain.push(other),
        }
    }
    plain
}

/// What is directly in `folder`; nothing if it cannot be read.
pub fn children(folder: &Utf8Path) -> impl Iterator<Item = Utf8PathBuf> + use<> {
    folder.read_dir_utf8().into_iter().flatten().flatten().map(|entry| entry.into_path())
}
