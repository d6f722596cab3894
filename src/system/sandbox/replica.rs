//! One copy of the tree, kept equal to a listing with as few writes as can be. Nothing is written through a link.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::listing::{self, Content, Entry, Listing, digest_file, key};
use super::removal::{remove, unlock};
use super::walk::{stamp_of, stamp_of_folder};
use super::watch::Watch;
use super::{cache, surroundings};
use crate::base::model::digest;
use crate::system::links;
use crate::system::process;

pub(super) struct Replica {
    inventory_file: Utf8PathBuf,
    root: Utf8PathBuf,
    tree: Utf8PathBuf,
    inventory: Inventory,
    /// Spares a build that wrote nothing in a folder of bulk a look at every file in it.
    bulk_watch: Option<Watch>,
}

#[derive(Default, Serialize, Deserialize)]
struct Inventory {
    files: BTreeMap<String, Written>,
    /// What builds made in the tree. Cargo would not run their scripts again to replace it.
    generated: BTreeSet<String>,
}

#[derive(Serialize, Deserialize)]
struct Written {
    digest: String,
    stamp: String,
    /// Digest of the text that the last build saw here, if that was not the file's own.
    shown: Option<String>,
}

impl Replica {
    /// The copy of `root` in `mirror`.
    pub(super) fn open(mirror: &Utf8Path, root: &Utf8Path) -> Replica {
        Replica::at(surroundings::mirror(mirror, root), root, mirror.with_extension("json"))
    }

    fn at(tree: Utf8PathBuf, root: &Utf8Path, inventory_file: Utf8PathBuf) -> Replica {
        let inventory = cache::load(&inventory_file);
        Replica { inventory, inventory_file, root: root.to_owned(), tree, bulk_watch: None }
    }

    /// A folder that is bulk has an inventory of its own, which is read only when something in the folder has changed.
    fn of_bulk(&self, path: &Path) -> Result<Replica> {
        let path = Utf8Path::from_path(path).context("the folder's name is not UTF-8")?;
        let inventory_file =
            self.inventory_file.with_extension(format!("{}.json", &digest([key(path.as_std_path())])[..12]));
        Ok(Replica::at(self.tree.join(path), &self.root.join(path), inventory_file))
    }

    /// The stamp of this copy of the file or bulk at `path`, if it was made and not replaced by a link since.
    pub(super) fn stamp(&self, path: &Path) -> Option<&str> {
        self.inventory.files.get(&key(path)).map(|written| written.stamp.as_str())
    }

    pub(super) fn save(&self) -> Result<()> {
        cache::save(&self.inventory_file, &self.inventory)
    }

    pub(super) fn sync(&mut self, listing: &Listing) -> Result<()> {
        fs::create_dir_all(&self.tree).with_context(|| format!("cannot create {}", self.tree))?;
        for path in self.strays(listing)? {
            if !self.inventory.generated.contains(&key(&path)) {
                self.inventory.files.remove(&key(&path));
                remove(self.tree.as_std_path().join(path))?;
            }
        }
        self.put_all(listing)
    }

    pub(super) fn put_all(&mut self, listing: &Listing) -> Result<()> {
        for (path, entry) in listing {
            process::check_interrupt()?;
            self.inventory.generated.remove(&key(path));
            self.put(path, entry).with_context(|| format!("cannot copy {} into {}", path.display(), self.tree))?;
        }
        Ok(())
    }

    /// What the tree holds and the listing does not.
    fn strays(&self, listing: &Listing) -> Result<Vec<PathBuf>> {
        let mut strays: Vec<PathBuf> = Vec::new();
        let mut folders = vec![PathBuf::new()];
        while let Some(relative) = folders.pop() {
            let folder = self.tree.as_std_path().join(&relative);
            unlock(&folder)?;
            for entry in fs::read_dir(&folder).with_context(|| format!("cannot read {}", folder.display()))? {
                let entry = entry?;
                let path = relative.join(entry.file_name());
                if entry.file_type()?.is_dir() && !matches!(listing.get(&path), Some(Entry::Bulk { .. })) {
                    folders.push(path.clone());
                }
                if !listing.contains_key(&path) {
                    strays.push(path);
                }
            }
        }
        Ok(strays)
    }

    fn put(&mut self, path: &Path, entry: &Entry) -> Result<()> {
        let place = self.tree.as_std_path().join(path);
        let present = place.symlink_metadata().ok();
        match entry {
            Entry::Folder if present.as_ref().is_some_and(fs::Metadata::is_dir) => {}
            Entry::Folder => {
                remove(&place)?;
                fs::create_dir(&place)?;
            }
            Entry::Link(target) => {
                // An absolute link into the tree must lead into this copy of it.
                let copied = |path: &Path| Some(self.tree.as_std_path().join(path.strip_prefix(&self.root).ok()?));
                let resolved = || dunce::canonicalize(target).ok().filter(|_| target.is_absolute());
                let target = copied(target).or_else(|| copied(&resolved()?)).unwrap_or_else(|| target.clone());
                if fs::read_link(&place).ok().as_ref() != Some(&target) {
                    self.inventory.files.remove(&key(path));
                    remove(&place)?;
                    links::symlink(&target, &place)?;
                }
            }
            Entry::File { digest, content } => self.put_file(path, digest, content, present)?,
            Entry::Bulk { stamp, source, is_folder: false } => {
                self.put_file(path, stamp, &Content::CopyOf(source.clone()), present)?
            }
            Entry::Bulk { stamp, source, is_folder: true } => {
                self.put(path, &Entry::Folder)?;
                if !self.holds(path, stamp, Some(stamp_of_folder(&place)?)) {
                    let mut copy = self.of_bulk(path)?;
                    copy.sync(&listing::of_bulk(source)?)?;
                    copy.save()?;
                    self.note(path, stamp, stamp_of_folder(&place)?);
                }
            }
        }
        Ok(())
    }

    fn put_file(&mut self, path: &Path, digest: &str, content: &Content, present: Option<fs::Metadata>) -> Result<()> {
        if !self.holds(path, digest, present.as_ref().map(stamp_of)) {
            let stamp = write(&self.tree.as_std_path().join(path), content, None)?;
            self.note(path, digest, stamp);
        }
        Ok(())
    }

    /// Whether what has the stamp `present` is an untouched copy of the content with this digest.
    fn holds(&self, path: &Path, digest: &str, present: Option<String>) -> bool {
        self.inventory
            .files
            .get(&key(path))
            .is_some_and(|it| it.digest == digest && Some(&it.stamp) == present.as_ref())
    }

    fn note(&mut self, path: &Path, digest: &str, stamp: String) {
        self.inventory.files.insert(key(path), Written { digest: digest.to_owned(), stamp, shown: None });
    }

    /// Where a file waits while another text stands in for it.
    fn backup_path(&self, path: &Utf8Path) -> Utf8PathBuf {
        self.inventory_file.with_file_name("scratch").join(digest([path.as_str()]))
    }

    pub(super) fn replace_files(
        &mut self,
        texts: &BTreeMap<Utf8PathBuf, String>,
        unbuilt: impl Fn(&str) -> bool,
        listing: &Listing,
    ) -> Result<()> {
        let folders = bulk_folders(listing).map(|(path, ..)| self.tree.as_std_path().join(path));
        let folders: Vec<PathBuf> = folders.collect();
        if !folders.is_empty() && self.bulk_watch.as_mut().is_none_or(Watch::changed) {
            self.bulk_watch.get_or_insert_default().cover_by_events(folders);
        }
        for (path, written) in &mut self.inventory.files {
            let outdated = written.shown.is_some() && !texts.contains_key(Utf8Path::new(path)) && !unbuilt(path);
            if outdated {
                written.shown = None;
                written.stamp = set_time(self.tree.join(path).as_std_path(), SystemTime::now())?;
            }
        }
        for (path, text) in texts {
            let (place, backup) = (self.tree.join(path), self.backup_path(path));
            let written = (self.inventory.files.get_mut(&key(path.as_std_path())))
                .with_context(|| format!("{path} is not in the sandbox, since it lies in a folder of build output"))?;
            let shown = Some(digest([text]));
            let time = if written.shown == shown { place.metadata()?.modified().ok() } else { None };
            written.shown = shown;
            fs::rename(&place, backup)?;
            write(place.as_std_path(), &Content::Bytes(text.as_bytes().into()), time)
                .with_context(|| format!("cannot write {place}"))?;
        }
        Ok(())
    }

    /// Puts the files back with the times that their stand-ins had, and notes what the build made.
    pub(super) fn restore_files(&mut self, texts: &BTreeMap<Utf8PathBuf, String>, listing: &Listing) -> Result<()> {
        for path in texts.keys() {
            let (place, backup) = (self.tree.join(path), self.backup_path(path));
            if let Some(written) = self.inventory.files.get_mut(&key(path.as_std_path()))
                && backup.exists()
            {
                let time = place.metadata().and_then(|shown| shown.modified()).unwrap_or(SystemTime::now());
                remove(&place)?;
                fs::rename(backup, &place)?;
                written.stamp = set_time(place.as_std_path(), time)?;
            }
        }
        self.note_generated(listing)
    }

    fn note_generated(&mut self, listing: &Listing) -> Result<()> {
        self.inventory.generated = self.strays(listing)?.iter().map(|path| key(path)).collect();
        if self.bulk_watch.as_mut().is_some_and(|watch| !watch.changed()) {
            return Ok(());
        }
        self.bulk_watch = None;
        for (path, stamp, source) in bulk_folders(listing) {
            let present = stamp_of_folder(&self.tree.as_std_path().join(path))?;
            if self.stamp(path).is_some_and(|earlier| earlier != present) {
                let mut copy = self.of_bulk(path)?;
                copy.note_generated(&listing::of_bulk(source)?)?;
                copy.save()?;
                self.note(path, stamp, present);
            }
        }
        Ok(())
    }

    /// What builds made in the tree.
    pub(super) fn generated(&self) -> Result<Listing> {
        let mut listing = Listing::new();
        for path in &self.inventory.generated {
            let place: PathBuf = self.tree.join(path).into();
            let entry = match place.symlink_metadata() {
                Ok(found) if found.is_dir() => Entry::Folder,
                Ok(found) if found.is_symlink() => Entry::Link(fs::read_link(&place)?),
                Ok(found) if found.is_file() => {
                    Entry::File { digest: digest_file(&place)?, content: Content::CopyOf(place) }
                }
                _ => continue,
            };
            listing.insert(path.into(), entry);
        }
        Ok(listing)
    }
}

/// The path, stamp and source of each.
fn bulk_folders(listing: &Listing) -> impl Iterator<Item = (&Path, &str, &Path)> {
    listing.iter().filter_map(|(path, entry)| match entry {
        Entry::Bulk { stamp, source, is_folder: true } => Some((&**path, &**stamp, &**source)),
        _ => None,
    })
}

/// Gives the new file the present time unless told another: an old one would let Cargo keep a stale build.
fn write(place: &Path, content: &Content, time: Option<SystemTime>) -> Result<String> {
    remove(place)?;
    match content {
        Content::CopyOf(source) => match reflink_copy::reflink_or_copy(source, place) {
            // Temporary files come and go while we work.
            Err(_) if !source.exists() => return Ok(String::new()),
            copied => drop(copied?),
        },
        Content::Bytes(bytes) => fs::write(place, bytes)?,
    }
    Ok(set_time(place, time.unwrap_or_else(SystemTime::now))?)
}

/// Returns the file's new stamp.
pub fn set_time(place: &Path, time: SystemTime) -> io::Result<String> {
    let mut options = File::options();
    // Windows asks for `FILE_READ_ATTRIBUTES | FILE_WRITE_ATTRIBUTES`, which a read-only file grants too.
    #[cfg(windows)]
    std::os::windows::fs::OpenOptionsExt::access_mode(&mut options, 0x180);
    let file = options.read(true).open(place)?;
    file.set_modified(time)?;
    Ok(stamp_of(&file.metadata()?))
}
