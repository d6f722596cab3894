//! The copy of the user's tree that builds and tests run in. The original is only ever read.
//!
//! A sandbox stays in the cache between runs, under a lock:
//!
//! ```text
//! build/    the tree that Cargo builds          target/   Cargo's output
//! w0/ ...   each worker's tree and temp folder  scratch/  this run's files, removed when it ends
//! ```

mod access;
mod cache;
mod home;
mod linked_data;
mod listing;
mod removal;
mod replica;
mod surroundings;
mod temp;
mod watch;
mod worker_dir;

use std::collections::BTreeMap;
use std::fs::{self, File};

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

#[allow(unused_imports)]
pub use access::Access;
pub use cache::{clean, ensure_room, load, save};
pub use listing::{Overlay, stamp_of};
pub use removal::remove;
pub use replica::set_time;
pub use worker_dir::{WorkerDir, isolate, tool_caches};

use crate::base::model::{Event, Progress};
use listing::{Content, Entry, Listing, Stamps};
use removal::empty_target_tmp;
use replica::Replica;

pub struct Sandbox<'a> {
    folder: Utf8PathBuf,
    root: Utf8PathBuf,
    /// What the build tree holds, apart from files that build scripts made in it.
    listing: Listing,
    build: std::sync::Mutex<Replica>,
    /// For each link that leaves the root, a digest of what it leads to.
    linked: BTreeMap<std::path::PathBuf, String>,
    /// Holds the workers' temp folders and homes. It is made for the first worker.
    temp: std::sync::Mutex<Option<Utf8PathBuf>>,
    progress: Progress<'a>,
    _lock: File,
}

impl<'a> Sandbox<'a> {
    /// Waits for the repository's sandbox of this `purpose`, and takes stock of the user's tree with `overlay` on it.
    /// Nothing is copied until `sync`.
    pub fn open(
        root: &Utf8Path,
        cache_dir: &Utf8Path,
        purpose: &str,
        overlay: &Overlay,
        progress: Progress<'a>,
    ) -> Result<Sandbox<'a>> {
        let (folder, lock) = cache::claim(root, cache_dir, purpose, progress)?;
        let scratch = folder.join("scratch");
        // Whatever is here was left by a run that was killed.
        temp::remove_recorded(&folder)?;
        empty_target_tmp(&folder.join("target"))?;
        remove(scratch.as_std_path())?;
        fs::create_dir(&scratch).with_context(|| format!("cannot create {scratch}"))?;

        let stamps_file = folder.join("stamps.json");
        let known: Stamps = load(&stamps_file);
        let (listing, stamps) = listing::survey(root, cache_dir, overlay, &known)?;
        if stamps != known {
            save(&stamps_file, &stamps)?;
        }
        let build = Replica::open(&folder.join("build"), root).into();
        let linked = linked_data::outside_digests(root, &listing);
        Ok(Sandbox { folder, root: root.to_owned(), listing, build, linked, temp: None.into(), progress, _lock: lock })
    }

    /// Gives every copy a `target/debug` that leads to our build, for tests that look for binaries there.
    pub fn link_target(&mut self, users_target: &Utf8Path) {
        let Ok(inside) = users_target.as_std_path().strip_prefix(&self.root) else { return };
        let is_folder = |path: &std::path::Path| path == "" || matches!(self.listing.get(path), Some(Entry::Folder));
        if inside.parent().is_some_and(is_folder) && (is_folder(inside) || !self.listing.contains_key(inside)) {
            self.listing.insert(inside.to_owned(), Entry::Folder);
            self.listing.insert(inside.join("debug"), Entry::Link(self.target_dir().join("debug").into()));
        }
    }

    /// The user's absolute path for one that was seen from the build tree. Others stay as they are.
    pub fn original(&self, path: &Utf8Path) -> Utf8PathBuf {
        let mirror = self.folder.join("build");
        let top = self.root.ancestors().last().unwrap_or(&self.root);
        path.strip_prefix(mirror).map_or_else(|_| path.to_owned(), |rest| top.join(rest))
    }

    /// Makes the build tree equal to the user's. Files that have not changed keep their times.
    pub fn sync(&self) -> Result<()> {
        let mut build = self.build();
        surroundings::link(&self.root, &self.folder.join("build"))?;
        build.sync(&self.listing)?;
        build.save()
    }

    /// What tests may be allowed to write outside their worker's folders: the build tree, and `CARGO_TARGET_TMPDIR`.
    /// Their paths are compiled into the tests, so all workers share them.
    #[allow(dead_code)]
    pub fn shared_folders(&self) -> Vec<Utf8PathBuf> {
        [vec![self.tree()], removal::target_tmp_folders(&self.target_dir())].concat()
    }

    /// Undoes every write to `shared_folders`. No test that uses them may be running.
    ///
    /// After a killed run, `open` empties `CARGO_TARGET_TMPDIR` and the first `sync` puts the tree right.
    #[allow(dead_code)]
    pub fn restore_shared(&self) -> Result<()> {
        empty_target_tmp(&self.target_dir())?;
        self.sync()
    }

    /// For state that should last as long as the sandbox does.
    pub fn folder(&self) -> &Utf8Path {
        &self.folder
    }

    pub fn scratch(&self) -> Utf8PathBuf {
        self.folder.join("scratch")
    }

    pub fn target_dir(&self) -> Utf8PathBuf {
        self.folder.join("target")
    }

    /// The build tree's copy of the root.
    pub fn tree(&self) -> Utf8PathBuf {
        self.locate(&self.root)
    }

    /// Where an absolute path of the user's lies, seen from the build tree.
    pub fn locate(&self, path: &Utf8Path) -> Utf8PathBuf {
        surroundings::mirror(&self.folder.join("build"), path)
    }

    /// The digest of each file and link, by path from the root. That of a link out of the root covers what it leads to.
    pub fn digests(&self) -> impl Iterator<Item = (&std::path::Path, String)> {
        self.listing.iter().filter_map(|(path, entry)| match entry {
            Entry::File { digest, .. } => Some((path.as_path(), digest.clone())),
            Entry::Link(target) => {
                let outside = self.linked.get(path).map_or("", String::as_str);
                Some((path.as_path(), format!("{}{outside}", target.display())))
            }
            Entry::Folder => None,
        })
    }

    /// Runs `build` while the build tree shows `texts` in place of the files at those paths, then puts the files back.
    ///
    /// Cargo sees a file as changed exactly when its text differs from the one it was shown last. Files for which
    /// `unbuilt` holds are not compiled by this build, so what was shown of them earlier stays on record.
    pub fn with_files_replaced<T>(
        &self,
        texts: &BTreeMap<Utf8PathBuf, String>,
        unbuilt: impl Fn(&str) -> bool,
        build: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let mut replica = self.build();
        let built = replica.show(texts, unbuilt).and_then(|()| build());
        replica.withdraw(texts.keys(), &self.listing)?;
        replica.save()?;
        built
    }

    /// Worker `index`'s own copy of the build tree.
    pub fn worker_dir(&self, index: usize) -> Result<WorkerDir> {
        self.copy(index, self.listing.clone())
    }

    /// The same for a worker that builds, whose `target/debug` has to lead to its own binaries.
    pub fn building_worker_dir(&self, index: usize) -> Result<WorkerDir> {
        let mut listing = self.listing.clone();
        for entry in listing.values_mut() {
            if matches!(entry, Entry::Link(target) if *target == self.target_dir().join("debug")) {
                *entry = Entry::Link(self.folder.join(format!("w{index}/target/debug")).into());
            }
        }
        self.copy(index, listing)
    }

    fn copy(&self, index: usize, mut listing: Listing) -> Result<WorkerDir> {
        let tree = self.tree();
        listing.extend(self.build().generated()?);
        for (path, entry) in &mut listing {
            // The user may go on editing; the build tree holds still.
            if let Entry::File { content, .. } = entry {
                *content = Content::CopyOf(tree.as_std_path().join(path));
            }
        }
        WorkerDir::open(&self.folder, &self.temp()?, index, &self.root, listing)
    }

    fn temp(&self) -> Result<Utf8PathBuf> {
        let mut temp = self.temp.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        match &*temp {
            Some(folder) => Ok(folder.clone()),
            None => Ok(temp.insert(temp::create(&self.folder)?).clone()),
        }
    }

    fn build(&self) -> std::sync::MutexGuard<'_, Replica> {
        self.build.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }
}

impl Drop for Sandbox<'_> {
    fn drop(&mut self) {
        if let Err(error) = temp::remove_recorded(&self.folder).and_then(|()| remove(self.scratch().as_std_path())) {
            (self.progress)(Event::Warning(format!("{error:#}; the next run will try again")));
        }
    }
}
