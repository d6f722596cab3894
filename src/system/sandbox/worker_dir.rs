//! A worker's own tree and temp folder, put right after whatever a test did to them.

use std::fs;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

use super::listing::{Entry, Listing};
use super::removal::remove;
use super::replica::Replica;
use super::surroundings;
use super::watch::Watch;
use crate::base::paths;
use crate::system::process::Job;

/// Set to values that make a snapshot test compare and fail, where it might have rewritten its snapshot and passed.
const SNAPSHOT_SETTINGS: [(&str, &str); 2] = [("INSTA_UPDATE", "no"), ("INSTA_FORCE_PASS", "0")];
const SNAPSHOT_SWITCHES: [&str; 10] = [
    "INSTA_FORCE_UPDATE",
    "INSTA_FORCE_UPDATE_SNAPSHOTS",
    "UPDATE_EXPECT",
    "UPDATE_GOLDENFILES",
    "REGENERATE_GOLDENFILES",
    "UPDATE_SNAPSHOTS",
    "K9_UPDATE_SNAPSHOTS",
    "SNAPSHOTS",
    "TRYBUILD",
    "TRYCMD",
];
/// A git hook sets these. They would lead a test's git commands to the user's repository.
const GIT_POINTERS: [&str; 6] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX"];

/// Folders in the home folder that test runners write to.
const TOOL_CACHES: [&str; 4] = [".npm", ".m2", ".gradle", ".rustup"];

pub struct WorkerDir {
    folder: Utf8PathBuf,
    temp: Utf8PathBuf,
    listing: Listing,
    replica: Replica,
    watch: Watch,
}

/// Keeps a job away from the user's repository and snapshots, and gives it `temp` as its temp folder.
pub fn isolate(job: &mut Job, temp: &Utf8Path) {
    for variable in SNAPSHOT_SWITCHES.into_iter().chain(GIT_POINTERS) {
        job.unset(variable);
    }
    for (variable, value) in SNAPSHOT_SETTINGS {
        job.set(variable, value);
    }
    for variable in ["TMPDIR", "TMP", "TEMP"] {
        job.set(variable, temp);
    }
    // The cache may lie in a repository, which git would find from a temp folder or from a copy that has no `.git`.
    if let Some(sandbox) = temp.ancestors().find(|folder| super::cache::is_sandbox(folder.as_std_path())) {
        job.set("GIT_CEILING_DIRECTORIES", sandbox);
    }
}

/// Where build tools keep their caches, apart from any folder that would open the user's tree at `root`.
pub fn tool_caches(root: &Utf8Path) -> Vec<Utf8PathBuf> {
    let in_home = TOOL_CACHES.map(|name| Some(dirs::home_dir()?.join(name)));
    let caches =
        in_home.into_iter().chain([dirs::cache_dir(), crate::rust::cargo::home(), Some("/dev/shm".into())]).flatten();
    let caches = caches.filter_map(|folder| paths::real(folder).ok());
    caches.filter(|folder| !root.starts_with(folder) && !folder.starts_with(root)).collect()
}

impl WorkerDir {
    pub(super) fn open(folder: Utf8PathBuf, root: &Utf8Path, listing: Listing, temp: Utf8PathBuf) -> Result<WorkerDir> {
        let mirror = folder.join("tree");
        surroundings::link(root, &mirror)?;
        let replica = Replica::open(&mirror, root);
        let mut worker_dir = WorkerDir { folder, temp, listing, replica, watch: Watch::new() };
        // A confined test may write in it, but could not create it.
        fs::create_dir_all(worker_dir.target_dir())
            .with_context(|| format!("cannot create {}", worker_dir.target_dir()))?;
        worker_dir.sync()?;
        worker_dir.replica.save()?;
        Ok(worker_dir)
    }

    /// This worker's copy of the root.
    pub fn tree(&self) -> &Utf8Path {
        self.replica.tree()
    }

    /// Where an absolute path of the user's lies, seen from this copy.
    pub fn locate(&self, path: &Utf8Path) -> Utf8PathBuf {
        surroundings::mirror(&self.folder.join("tree"), path)
    }

    /// Holds its tree and its target folder.
    pub fn folder(&self) -> &Utf8Path {
        &self.folder
    }

    pub fn temp(&self) -> &Utf8Path {
        &self.temp
    }

    /// For a worker that builds in its own copy.
    pub fn target_dir(&self) -> Utf8PathBuf {
        self.folder.join("target")
    }

    /// Replaces a file of the tree until the next `restore`. Both give it a new time, so Cargo sees each change.
    pub fn edit(&mut self, path: &Utf8Path, text: &str) -> Result<()> {
        let place = self.tree().join(path);
        remove(place.as_std_path())?;
        fs::write(&place, text).with_context(|| format!("cannot write {place}"))?;
        super::replica::set_time(place.as_std_path(), std::time::SystemTime::now())?;
        Ok(())
    }

    /// Undoes every write to the tree and empties the temp folder.
    pub fn restore(&mut self) -> Result<()> {
        if self.watch.changed() { self.sync() } else { Ok(()) }
    }

    fn sync(&mut self) -> Result<()> {
        remove(self.temp.as_std_path())?;
        fs::create_dir_all(&self.temp).with_context(|| format!("cannot create {}", self.temp))?;
        self.replica.sync(&self.listing)?;
        let tree = self.replica.tree().as_std_path();
        let folders = self.listing.iter().filter(|(_, entry)| matches!(entry, Entry::Folder));
        self.watch.cover(folders.map(|(path, _)| tree.join(path)).chain([tree.into(), self.temp.clone().into()]));
        Ok(())
    }
}
