//! Reading the user's files: paths that stay inside the tree, and text of a bounded size.

use std::fs;
use std::io::Read;
use std::path::Path;

use crate::base::paths;
use anyhow::{Context, Result, anyhow, ensure};
use camino::{Utf8Component, Utf8Path, Utf8PathBuf};
use walkdir::WalkDir;

const SIZE_LIMIT_MB: u64 = 16;

fn read_bytes(path: &Utf8Path) -> Result<Vec<u8>> {
    let mut bytes: Vec<u8> = Vec::new();
    let read = fs::File::open(path).and_then(|file| file.take((SIZE_LIMIT_MB << 20) + 1).read_to_end(&mut bytes));
    let size = read.with_context(|| format!("cannot read {path}"))?;
    ensure!(
        size as u64 <= SIZE_LIMIT_MB << 20,
        "cannot read {path}: it is larger than the limit of {SIZE_LIMIT_MB} MB"
    );
    Ok(bytes)
}

pub(super) fn read_text(path: &Utf8Path) -> Result<String> {
    let text = String::from_utf8(read_bytes(path)?).ok().filter(|text| !text.contains('\0'));
    text.ok_or_else(|| anyhow!("cannot read {path}: it is not UTF-8 text; save it as UTF-8"))
}

/// For a file that may be binary.
pub(super) fn read_lossy(path: &Utf8Path) -> Result<String> {
    Ok(String::from_utf8_lossy(&read_bytes(path)?).into_owned())
}

/// The path from the root of a file that need not exist, with links resolved. It may not lead out of the tree.
pub(super) fn inside(root: &Utf8Path, path: &Utf8Path) -> Result<Utf8PathBuf> {
    let full = root.join(path);
    let existing = full.ancestors().find(|part| part.symlink_metadata().is_ok()).unwrap_or(root);
    let real = paths::real(existing).with_context(|| format!("cannot follow {existing}"))?;
    let real = real.join(full.strip_prefix(existing)?);
    let relative = paths::from_root(root, &real).filter(|relative| is_plain(relative));
    relative.with_context(|| format!("{path} is not a file of the project at {root}"))
}

/// Whether a path from the root names something below it, other than git's own files.
pub(super) fn is_plain(path: &Utf8Path) -> bool {
    let plain = |part| matches!(part, Utf8Component::Normal(name) if !name.eq_ignore_ascii_case(".git"));
    !path.as_str().is_empty() && path.components().all(plain)
}

/// The files under `folder`, as sorted paths from the root, without entering dependencies or Cargo's output.
pub(super) fn walk(root: &Utf8Path, folder: &Utf8Path) -> impl Iterator<Item = Utf8PathBuf> + use<> {
    let root = root.to_owned();
    let entries = WalkDir::new(root.join(folder)).sort_by_file_name().into_iter();
    let files = entries
        .filter_entry(|entry| entry.depth() == 0 || !entry.file_type().is_dir() || !is_foreign(entry.path()))
        .flatten()
        .filter(|entry| entry.path().is_file());
    files.filter_map(move |entry| paths::with_slashes(entry.path().strip_prefix(&root).ok()?))
}

pub(super) fn is_foreign(folder: &Path) -> bool {
    [".git", "node_modules"].iter().any(|name| folder.ends_with(name))
        || folder.join("pyvenv.cfg").exists()
        || crate::base::files::is_build_output(folder)
}

/// A throwaway tree with these files, and its root.
#[cfg(test)]
pub(super) fn tree(files: &[(&str, &str)]) -> (tempfile::TempDir, Utf8PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let root = paths::real(folder.path()).unwrap();
    for (path, text) in files {
        fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
        fs::write(root.join(path), text).unwrap();
    }
    (folder, root)
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn no_path_leads_out_of_the_tree() {
        let (_folder, top) = tree(&[("project/src/a.rs", ""), ("project/.git/config", ""), ("outside/b.rs", "")]);
        let root = top.join("project");
        std::os::unix::fs::symlink("../outside", root.join("out")).unwrap();
        std::os::unix::fs::symlink("src/a.rs", root.join("alias.rs")).unwrap();
        std::os::unix::fs::symlink("../outside/none", root.join("dangling")).unwrap();
        for (path, expected) in [("src/../src/a.rs", "src/a.rs"), ("alias.rs", "src/a.rs"), ("./new/b.rs", "new/b.rs")]
        {
            assert_eq!(inside(&root, path.into()).unwrap(), expected);
        }
        let outside = top.join("outside/b.rs");
        for path in
            ["../outside/b.rs", "out/b.rs", "out/c", "dangling", "new/../../x", ".git/config", "", outside.as_str()]
        {
            assert!(inside(&root, path.into()).is_err(), "{path}");
        }
    }
}
