//! The user's files that tests are added to.

use std::fs;
use std::io::ErrorKind;

use anyhow::{Context, Result, ensure};
use camino::{Utf8Component, Utf8Path, Utf8PathBuf};

use crate::base::config::{HEALED_TESTS, Settings};

/// What adding tests did to one file.
pub enum Written {
    Tests(Utf8PathBuf, usize),
    /// This manifest now lists that file.
    Listed(Utf8PathBuf, Utf8PathBuf),
}

/// The file that the user named for tests, from the root.
pub fn chosen_file(settings: &Settings) -> Result<Option<Utf8PathBuf>> {
    let Some(given) = &settings.heal.write_to else { return Ok(None) };
    let path = given.strip_prefix(&settings.root).unwrap_or(given);
    let path: Utf8PathBuf = path.components().filter(|part| *part != Utf8Component::CurDir).collect();
    let whole = settings.root.join(&path);
    let real = whole.ancestors().find_map(|part| dunce::canonicalize(part).ok());
    ensure!(
        path.components().all(|part| matches!(part, Utf8Component::Normal(_)))
            && real.is_some_and(|real| real.starts_with(&settings.root))
            && matches!(path.extension(), Some("rs" | "py"))
            && !whole.is_dir(),
        "cannot write tests to {given}: name a .rs file inside the repository, such as {HEALED_TESTS}, or a .py file"
    );
    Ok(Some(path.as_str().replace('\\', "/").into()))
}

/// The file for the tests of the project in `folder`, unless the user names another.
pub fn usual_file(folder: &Utf8Path, extension: &str) -> Utf8PathBuf {
    folder.join(HEALED_TESTS).with_extension(extension).as_str().replace('\\', "/").into()
}

pub fn read(root: &Utf8Path, file: &Utf8Path) -> Result<String> {
    match fs::read_to_string(root.join(file)) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(String::new()),
        read => read.with_context(|| format!("cannot read {file}")),
    }
}
