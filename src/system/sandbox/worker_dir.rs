//! A worker's own tree, temp folder and home, put right after whatever a test did to them.

use std::fs;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

use super::access::{self, Access};
use super::home::Home;
use super::listing::{Entry, Listing};
use super::removal::{empty, empty_target_tmp, remove};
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
    root: Utf8PathBuf,
    temp: Utf8PathBuf,
    home: Home,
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
    let sandbox_of = |path: &Utf8Path| {
        path.ancestors().find(|folder| super::cache::is_sandbox(folder.as_std_path())).map(Utf8Path::to_owned)
    };
    let ceilings = std::env::join_paths([sandbox_of(temp), sandbox_of(&job.folder)].into_iter().flatten());
    if let Some(ceilings) = ceilings.ok().filter(|ceilings| !ceilings.is_empty()) {
        job.set("GIT_CEILING_DIRECTORIES", ceilings.display());
    }
}

/// Where build tools keep their caches, apart from any folder that would open the user's tree at `root`.
pub fn tool_caches(root: &Utf8Path) -> Vec<Utf8PathBuf> {
    let in_home = TOOL_CACHES.map(|name| Some(dirs::home_dir()?.join(name)));
    let caches = in_home.into_iter().chain([dirs::cache_dir(), paths::cargo_home(), Some("/dev/shm".into())]).flatten();
    let caches = caches.filter_map(|folder| paths::real(folder).ok());
    caches.filter(|folder| !root.starts_with(folder) && !folder.starts_with(root)).collect()
}

impl WorkerDir {
    /// `temps` holds the temp folders and homes of all the workers of `sandbox`.
    pub(super) fn open(
        sandbox: &Utf8Path,
        temps: &Utf8Path,
        index: usize,
        root: &Utf8Path,
        listing: Listing,
    ) -> Result<WorkerDir> {
        let folder = sandbox.join(format!("w{index}"));
        let mirror = folder.join("tree");
        surroundings::link(root, &mirror)?;
        let mut worker_dir = WorkerDir {
            folder,
            root: root.to_owned(),
            temp: temps.join(index.to_string()),
            home: Home::new(temps.join(format!("h{index}"))),
            listing,
            replica: Replica::open(&mirror, root),
            watch: Watch::new(),
        };
        // This also makes the target folder, which a confined test may write in but could not create.
        empty_target_tmp(&worker_dir.target_dir())?;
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

    /// Isolates `job`, and lets it write only as `access` says and in `also_writable`.
    ///
    /// Call it after the job's other limits are set, since it fills in `Limits::writable`. That binds every process of
    /// the job, so a runner within the job needs no list of its own.
    #[allow(dead_code)]
    pub fn confine(&self, job: &mut Job, access: Access, also_writable: &[Utf8PathBuf]) {
        isolate(job, &self.temp);
        let own = [self.tree().to_owned(), self.temp.clone(), self.target_dir(), self.home.folder().to_owned()];
        job.limits.writable = Some([&own, also_writable].concat());
        match access {
            Access::Sandbox => {}
            Access::OwnHome => self.home.move_in(job),
            Access::Throwaway => job.throwaway = access::throwaway_folders(&self.root),
        }
    }

    /// Undoes every write to the tree, the temp folder, the home and `target/tmp`.
    pub fn restore(&mut self) -> Result<()> {
        empty_target_tmp(&self.target_dir())?;
        if self.watch.changed() { self.sync() } else { Ok(()) }
    }

    fn sync(&mut self) -> Result<()> {
        empty(&self.temp)?;
        self.home.reset()?;
        self.replica.sync(&self.listing)?;
        let tree = self.replica.tree().as_std_path();
        let folders = self.listing.iter().filter(|(_, entry)| matches!(entry, Entry::Folder));
        let others = self.home.folders().chain([self.temp.clone()]).map(Into::into);
        self.watch.cover(folders.map(|(path, _)| tree.join(path)).chain([tree.into()]).chain(others));
        Ok(())
    }
}
