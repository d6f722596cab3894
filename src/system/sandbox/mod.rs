//! The copy of the user's tree that builds and tests run in. The original is only ever read.
//!
//! A sandbox stays in the cache between runs, under a lock:
//!
//! ```text
//! build/    the tree that Cargo builds          target/   Cargo's output
//! w0/ ...   each worker's tree and target       scratch/  this run's files, removed when it ends
//! ```

mod access;
mod bulk;
mod cache;
mod cargo_config;
mod home;
mod linked_data;
mod listing;
mod removal;
mod replica;
mod surroundings;
mod temp;
#[cfg(test)]
mod tests;
mod walk;
mod watch;
mod worker_dir;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use parking_lot::Mutex;

pub use access::Access;
pub use cache::{clean, ensure_room, load, save};
pub use listing::Overlay;
pub use removal::remove;
pub use replica::set_time;
pub use walk::stamp_of;
pub use worker_dir::{WorkerDir, isolate};

use crate::base::config::Settings;
use crate::base::model::{Event, Progress};
use listing::{Content, Entry, Listing, Stamps};
use removal::empty_target_tmp;
use replica::Replica;
use watch::Watch;

pub struct Sandbox<'a> {
    folder: Utf8PathBuf,
    root: Utf8PathBuf,
    /// What the build tree holds, apart from files that build scripts made in it.
    listing: Listing,
    build: Mutex<Replica>,
    /// Spares `restore_shared` a look at a build tree that no test wrote to.
    build_watch: Mutex<Watch>,
    /// For each link that leaves the root, a digest of what it leads to.
    linked: BTreeMap<PathBuf, String>,
    /// Holds the workers' temp folders and homes. It is made for the first worker.
    temp: Mutex<Option<Utf8PathBuf>>,
    progress: Progress<'a>,
    _lock: File,
}

impl<'a> Sandbox<'a> {
    /// Waits for the repository's sandbox of this `purpose`, and takes stock of the user's tree with `overlay` on it.
    /// Nothing is copied until `sync`.
    pub fn open(settings: &Settings, purpose: &str, overlay: &Overlay, progress: Progress<'a>) -> Result<Self> {
        let root = settings.root.as_path();
        let (folder, lock) = cache::claim(settings, purpose, progress)?;
        let scratch = folder.join("scratch");
        // Whatever is here was left by a run that was killed.
        temp::remove_recorded(&folder)?;
        empty_target_tmp(&folder.join("target"))?;
        remove(&scratch)?;

        let stamps_file = folder.join("stamps.json");
        let known: Stamps = load(&stamps_file);
        let (mut listing, stamps) = listing::survey(settings, overlay, &known)?;
        if stamps != known {
            save(&stamps_file, &stamps)?;
        }
        cargo_config::drop_doubled_arrays(&mut listing, root, &folder);
        let build = Replica::open(&folder.join("build"), root).into();
        let linked = linked_data::outside_digests(root, &listing);
        // Last, since only a sandbox that has opened removes it again.
        fs::create_dir(&scratch).with_context(|| format!("cannot create {scratch}"))?;
        let (root, (build_watch, temp)) = (root.to_owned(), Default::default());
        Ok(Sandbox { folder, root, listing, build, build_watch, linked, temp, progress, _lock: lock })
    }

    /// Gives every copy a `target/debug` that leads to our build, for tests that look for binaries there.
    pub fn link_target(&mut self, users_target: &Utf8Path) {
        let Ok(inside) = users_target.as_std_path().strip_prefix(&self.root) else { return };
        let is_folder = |path: &Path| path == "" || matches!(self.listing.get(path), Some(Entry::Folder));
        if inside.parent().is_some_and(is_folder) && (is_folder(inside) || !self.listing.contains_key(inside)) {
            // Windows makes another kind of link to what is not yet a folder. If this fails, so does the build.
            fs::create_dir_all(self.target_dir().join("debug")).ok();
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
        let mut build = self.build.lock();
        surroundings::link(&self.root, &self.folder.join("build"))?;
        build.sync(&self.listing)?;
        build.save()
    }

    /// What tests may be allowed to write outside their worker's folders: the build tree, and `CARGO_TARGET_TMPDIR`.
    /// Their paths are compiled into the tests, so all workers share them.
    pub fn shared_folders(&self) -> Vec<Utf8PathBuf> {
        [vec![self.tree()], removal::target_tmp_folders(&self.target_dir())].concat()
    }

    /// Undoes every write to `shared_folders`. No test that uses them may be running.
    ///
    /// After a killed run, `open` empties `CARGO_TARGET_TMPDIR` and the first `sync` puts the tree right.
    pub fn restore_shared(&self) -> Result<()> {
        empty_target_tmp(&self.target_dir())?;
        let mut watch = self.build_watch.lock();
        if watch.changed() {
            self.sync()?;
            watch.cover(vec![self.tree().into()])?;
        }
        Ok(())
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
    pub fn digests(&self) -> impl Iterator<Item = (&Path, String)> {
        self.listing.iter().filter_map(|(path, entry)| match entry {
            Entry::File { digest, .. } | Entry::Bulk { stamp: digest, .. } => Some((path.as_path(), digest.clone())),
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
        let mut replica = self.build.lock();
        let built = replica.replace_files(texts, unbuilt, &self.listing).and_then(|()| build());
        replica.restore_files(texts, &self.listing)?;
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
                let own = self.folder.join(format!("w{index}")).join("target").join("debug");
                fs::create_dir_all(&own).with_context(|| format!("cannot create {own}"))?;
                *entry = Entry::Link(own.into());
            }
        }
        self.copy(index, listing)
    }

    fn copy(&self, index: usize, mut listing: Listing) -> Result<WorkerDir> {
        let tree = self.tree();
        let build = self.build.lock();
        listing.extend(build.generated()?);
        // The user may go on editing; the build tree holds still.
        for (path, entry) in &mut listing {
            match entry {
                Entry::File { content, .. } => *content = Content::CopyOf(tree.as_std_path().join(path)),
                Entry::Bulk { stamp, source, .. } => {
                    *source = tree.as_std_path().join(path);
                    *stamp = build.stamp(path).unwrap_or_default().to_owned();
                }
                Entry::Folder | Entry::Link(_) => {}
            }
        }
        drop(build);
        WorkerDir::open(&self.folder, &self.temp()?, index, &self.root, listing)
    }

    fn temp(&self) -> Result<Utf8PathBuf> {
        let mut temp = self.temp.lock();
        match &*temp {
            Some(folder) => Ok(folder.clone()),
            None => Ok(temp.insert(temp::create(&self.folder)?).clone()),
        }
    }
}

impl Drop for Sandbox<'_> {
    fn drop(&mut self) {
        if let Err(error) = temp::remove_recorded(&self.folder).and_then(|()| remove(self.scratch())) {
            (self.progress)(Event::Warning(format!("{error:#}; the next run will try again")));
        }
    }
}
