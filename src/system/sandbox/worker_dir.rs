//! A worker's own tree, temp folder and home, put right after whatever a test did to them.

use anyhow::{Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use parking_lot::Mutex;

use super::access::{self, Access};
use super::listing::{Entry, Listing};
use super::removal::{empty, empty_target_tmp};
use super::replica::Replica;
use super::watch::Watch;
use super::{home, surroundings};
use crate::base::paths;
use crate::system::git::REPOSITORY_VARIABLES;
use crate::system::process::{self, Job};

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

pub struct WorkerDir {
    folder: Utf8PathBuf,
    tree: Utf8PathBuf,
    temp: Utf8PathBuf,
    home: Utf8PathBuf,
    throwaway_folders: Vec<Utf8PathBuf>,
    copy: Mutex<TreeCopy>,
    watch: Watch,
}

struct TreeCopy {
    listing: Listing,
    /// Bulk for which `listing` has a link into the build tree. Confinement keeps tests from writing through it.
    shared_bulk: Listing,
    replica: Replica,
    /// Why the worker could not get its own bulk. `restore` reports it, since a test may have failed for it.
    failure: Option<anyhow::Error>,
}

impl TreeCopy {
    fn new(mut listing: Listing, replica: Replica) -> TreeCopy {
        let mut shared_bulk = Listing::new();
        for (path, entry) in &mut listing {
            // A worker that needed its own copy in an earlier run keeps it.
            if let Entry::Bulk { source, .. } = entry
                && replica.stamp(path).is_none()
                && process::can_confine()
            {
                let link = Entry::Link(source.clone());
                shared_bulk.insert(path.clone(), std::mem::replace(entry, link));
            }
        }
        TreeCopy { listing, shared_bulk, replica, failure: None }
    }

    fn take_own_bulk(&mut self) -> Result<()> {
        if self.shared_bulk.is_empty() {
            return Ok(());
        }
        let own = std::mem::take(&mut self.shared_bulk);
        self.listing.extend(own.clone());
        // Not a whole sync, which would undo an edit.
        self.replica.put_all(&own)?;
        self.replica.save()
    }
}

/// Keeps a job away from the user's repository and snapshots, and gives it `temp` as its temp folder.
pub fn isolate(job: &mut Job, temp: &Utf8Path) {
    for variable in SNAPSHOT_SWITCHES.into_iter().chain(REPOSITORY_VARIABLES) {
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
        let replica = Replica::open(&mirror, root);
        let mut worker_dir = WorkerDir {
            folder,
            tree: surroundings::mirror(&mirror, root),
            temp: temps.join(index.to_string()),
            home: temps.join(format!("h{index}")),
            throwaway_folders: access::throwaway_folders(root, sandbox),
            copy: TreeCopy::new(listing, replica).into(),
            watch: Watch::default(),
        };
        // This also makes the target folder, which a confined test may write in but could not create.
        empty_target_tmp(&worker_dir.target_dir())?;
        worker_dir.sync()?;
        worker_dir.copy.lock().replica.save()?;
        Ok(worker_dir)
    }

    /// This worker's copy of the root.
    pub fn tree(&self) -> &Utf8Path {
        &self.tree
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

    /// Where the file at `path` from the root can be written, until the next `restore`.
    pub fn place_to_edit(&self, path: &Utf8Path) -> Result<Utf8PathBuf> {
        let place = self.tree.join(path);
        let stays_inside = |folder: &Utf8Path| paths::real(folder).is_ok_and(|real| real.starts_with(&self.tree));
        let folder = place.ancestors().skip(1).find(|folder| folder.symlink_metadata().is_ok());
        ensure!(folder.is_some_and(stays_inside), "cannot edit {path}, since a link leads it out of the sandbox");
        Ok(place)
    }

    /// Isolates `job`, and lets it write only as `access` says and in `also_writable`.
    ///
    /// Call it after the job's other limits are set, since it fills in `Limits::writable`. That binds every process of
    /// the job, so a runner within the job needs no list of its own.
    pub fn confine(&self, job: &mut Job, access: Access, also_writable: &[Utf8PathBuf]) {
        isolate(job, &self.temp);
        let own = [self.tree().to_owned(), self.temp.clone(), self.target_dir(), self.home.clone()];
        job.limits.writable = Some([&own, also_writable].concat());
        match access {
            Access::Sandbox => {}
            Access::OwnHome => {
                home::move_in(&self.home, job);
                let mut copy = self.copy.lock();
                copy.failure = copy.take_own_bulk().err();
            }
            Access::Throwaway => job.throwaway = self.throwaway_folders.clone(),
        }
    }

    /// Undoes every write to the tree, the temp folder, the home and `target/tmp`.
    pub fn restore(&mut self) -> Result<()> {
        self.copy.lock().failure.take().map_or(Ok(()), Err)?;
        empty_target_tmp(&self.target_dir())?;
        if self.watch.changed() { self.sync() } else { Ok(()) }
    }

    fn sync(&mut self) -> Result<()> {
        empty(&self.temp)?;
        home::reset(&self.home)?;
        let TreeCopy { replica, listing, .. } = &mut *self.copy.lock();
        replica.sync(listing)?;
        self.watch.cover([&self.tree, &self.temp, &self.home].map(Into::into).into())
    }
}
