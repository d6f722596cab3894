//! Keeps a worker's `.pyc` files true. Python checks only a source's size and the second in which it was written.

use std::collections::BTreeMap;
use std::fs;

use anyhow::Result;
use camino::{Utf8Component, Utf8Path, Utf8PathBuf};

use crate::base::model::digest;
use crate::base::paths::children;
use crate::python::project::Project;
use crate::system::sandbox::{self, WorkerDir};

/// Outside the tree, so that it lasts from run to run and no `__pycache__` of the user's counts.
pub fn folder(dir: &WorkerDir) -> Utf8PathBuf {
    dir.target_dir().join("pycache")
}

/// Removes the bytecode of the file at `path` from the root, pytest's own included.
pub fn forget(dir: &WorkerDir, path: &Utf8Path) -> Result<()> {
    let source = dir.tree().join(path);
    let mirrored = source.components().filter(|part| matches!(part, Utf8Component::Normal(_))).collect::<Utf8PathBuf>();
    let (place, start) = (folder(dir).join(mirrored), format!("{}.", path.file_stem().unwrap_or_default()));
    let is_own = |file: &Utf8PathBuf| file.file_name().is_some_and(|it| it.starts_with(&start) && it.ends_with(".pyc"));
    Ok(place.parent().into_iter().flat_map(children).filter(is_own).try_for_each(fs::remove_file)?)
}

/// Removes that of each source which has changed since this worker last ran.
pub fn forget_changed(dir: &WorkerDir, project: &Project) -> Result<()> {
    fs::create_dir_all(folder(dir))?;
    let record = folder(dir).join("sources.json");
    let mut known: BTreeMap<Utf8PathBuf, String> = sandbox::load(&record);
    for (path, source) in &project.sources {
        let now = digest([&source.text]);
        if known.insert(path.clone(), now.clone()) != Some(now) {
            forget(dir, path)?;
        }
    }
    sandbox::save(&record, &known)
}
