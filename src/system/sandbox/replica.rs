//! One copy of the tree, kept equal to a listing with as few writes as can be. Nothing is written through a link.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::listing::{Content, Entry, Listing, digest_file, stamp_of};
use super::removal::{remove, unlock};
use super::{cache, surroundings};
use crate::base::model::digest;
use crate::system::links;
use crate::system::process;

pub(super) struct Replica {
    mirror: Utf8PathBuf,
    root: Utf8PathBuf,
    tree: Utf8PathBuf,
    inventory: Inventory,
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

fn key(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

impl Replica {
    pub(super) fn open(mirror: &Utf8Path, root: &Utf8Path) -> Replica {
        let inventory: Inventory = cache::load(&mirror.with_extension("json"));
        Replica {
            mirror: mirror.to_owned(),
            root: root.to_owned(),
            tree: surroundings::mirror(mirror, root),
            inventory,
        }
    }

    pub(super) fn tree(&self) -> &Utf8Path {
        &self.tree
    }

    pub(super) fn save(&self) -> Result<()> {
        cache::save(&self.mirror.with_extension("json"), &self.inventory)
    }

    pub(super) fn sync(&mut self, listing: &Listing) -> Result<()> {
        fs::create_dir_all(&self.tree).with_context(|| format!("cannot create {}", self.tree))?;
        for path in self.strays(listing)? {
            if !self.inventory.generated.contains(&key(&path)) {
                self.inventory.files.remove(&key(&path));
                remove(&self.tree.as_std_path().join(path))?;
            }
        }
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
                if entry.file_type()?.is_dir() {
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
                    remove(&place)?;
                    links::symlink(&target, &place)?;
                }
            }
            Entry::File { digest, content } => {
                let stamp = present.as_ref().map(stamp_of);
                let written = self.inventory.files.get(&key(path));
                if !written.is_some_and(|written| written.digest == *digest && Some(&written.stamp) == stamp.as_ref()) {
                    let stamp = write(&place, content, None)?;
                    self.inventory.files.insert(key(path), Written { digest: digest.clone(), stamp, shown: None });
                }
            }
        }
        Ok(())
    }

    /// Where a file waits while another text stands in for it.
    fn shelf(&self, path: &Utf8Path) -> Utf8PathBuf {
        self.mirror.with_file_name("scratch").join(digest([path.as_str()]))
    }

    pub(super) fn show(&mut self, texts: &BTreeMap<Utf8PathBuf, String>, unbuilt: impl Fn(&str) -> bool) -> Result<()> {
        for (path, written) in &mut self.inventory.files {
            let outdated = written.shown.is_some() && !texts.contains_key(Utf8Path::new(path)) && !unbuilt(path);
            if outdated {
                written.shown = None;
                written.stamp = set_time(self.tree.join(path).as_std_path(), SystemTime::now())?;
            }
        }
        for (path, text) in texts {
            let (place, shelf) = (self.tree.join(path), self.shelf(path));
            let written = (self.inventory.files.get_mut(&key(path.as_std_path())))
                .with_context(|| format!("{path} is not in the sandbox, since it lies in a folder of build output"))?;
            let shown = Some(digest([text]));
            let time = if written.shown == shown { place.metadata()?.modified().ok() } else { None };
            written.shown = shown;
            fs::rename(&place, shelf)?;
            write(place.as_std_path(), &Content::Bytes(text.as_bytes().into()), time)
                .with_context(|| format!("cannot write {place}"))?;
        }
        Ok(())
    }

    /// Puts the files back with the times that their stand-ins had, and notes what the build made.
    pub(super) fn withdraw<'a>(
        &mut self,
        paths: impl Iterator<Item = &'a Utf8PathBuf>,
        listing: &Listing,
    ) -> Result<()> {
        for path in paths {
            let (place, shelf) = (self.tree.join(path), self.shelf(path));
            if let Some(written) = self.inventory.files.get_mut(&key(path.as_std_path()))
                && shelf.exists()
            {
                let time = place.metadata().and_then(|shown| shown.modified()).unwrap_or(SystemTime::now());
                remove(place.as_std_path())?;
                fs::rename(shelf, &place)?;
                written.stamp = set_time(place.as_std_path(), time)?;
            }
        }
        self.inventory.generated = self.strays(listing)?.iter().map(|path| key(path)).collect();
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
    let file = File::options().read(true).write(cfg!(windows)).open(place)?;
    file.set_modified(time)?;
    Ok(stamp_of(&file.metadata()?))
}
