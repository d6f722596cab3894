//! Takes stock of a tree: every file with the digest of its content. Ignore rules play no part.

use std::collections::BTreeMap;
use std::fs::{self, File, Metadata};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use rayon::prelude::*;
use sha2::{Digest, Sha256};

use super::cache::is_sandbox;
use crate::base::files::is_cargo_output;
use crate::system::git;
use crate::system::process;

/// Files to write (`Some`) or leave out (`None`), by path from the root.
pub type Overlay = BTreeMap<Utf8PathBuf, Option<Vec<u8>>>;

/// By path from the root. A folder sorts before what it holds.
pub(super) type Listing = BTreeMap<PathBuf, Entry>;

/// For each file, its stamp and the digest that it had then.
pub(super) type Stamps = BTreeMap<String, (String, String)>;

#[derive(Clone, Debug)]
pub(super) enum Entry {
    Folder,
    File { digest: String, content: Content },
    Link(PathBuf),
}

#[derive(Clone, Debug)]
pub(super) enum Content {
    CopyOf(PathBuf),
    Bytes(Arc<[u8]>),
}

/// Changes whenever the file does, even if its modification time is put back.
pub fn stamp_of(metadata: &Metadata) -> String {
    #[cfg(unix)]
    let changed = {
        use std::os::unix::fs::MetadataExt;
        (metadata.ino(), metadata.ctime(), metadata.ctime_nsec())
    };
    #[cfg(not(unix))]
    let changed = (metadata.created().ok(), metadata.modified().ok());
    format!("{} {changed:?}", metadata.len())
}

pub(super) fn survey(
    root: &Utf8Path,
    cache: &Utf8Path,
    overlay: &Overlay,
    known: &Stamps,
) -> Result<(Listing, Stamps)> {
    let cache = dunce::canonicalize(cache)?;
    let mut listing = Listing::new();
    let mut files: Vec<(PathBuf, PathBuf)> = Vec::new();
    let mut folders: Vec<(PathBuf, PathBuf)> = vec![(PathBuf::new(), root.into())];
    while let Some((relative, folder)) = folders.pop() {
        process::check_interrupt()?;
        let entries = match fs::read_dir(&folder) {
            // Tests could not read it either.
            Err(error) if matches!(error.kind(), io::ErrorKind::PermissionDenied | io::ErrorKind::NotFound) => continue,
            entries => entries.with_context(|| format!("cannot read {}", folder.display()))?,
        };
        for entry in entries {
            let entry = entry?;
            let (path, source, kind) = (relative.join(entry.file_name()), entry.path(), entry.file_type()?);
            if entry.file_name() == ".git" {
                for (name, bytes) in git::private_files(&folder) {
                    add_bytes(&mut listing, &path.join(name), &bytes);
                }
            } else if kind.is_symlink() {
                // Through a link to the user's build output, tests would start stale binaries and write beside them.
                if !is_cargo_output(&source) {
                    listing.insert(path, Entry::Link(fs::read_link(&source)?));
                }
            } else if kind.is_file() {
                files.push((path, source));
            } else if kind.is_dir() && source != cache && !is_cargo_output(&source) && !is_sandbox(&source) {
                listing.insert(path.clone(), Entry::Folder);
                folders.push((path, source));
            }
        }
    }

    let stock = |(path, source): (PathBuf, PathBuf)| -> Option<(PathBuf, PathBuf, String, String)> {
        process::check_interrupt().ok()?;
        let stamp = stamp_of(&source.metadata().ok()?);
        let digest = match known.get(&*path.to_string_lossy()) {
            Some((known_stamp, digest)) if *known_stamp == stamp => digest.clone(),
            _ => digest_file(&source).ok()?,
        };
        Some((path, source, stamp, digest))
    };
    let mut stamps = Stamps::new();
    for (path, source, stamp, digest) in files.into_par_iter().filter_map(stock).collect::<Vec<_>>() {
        stamps.insert(path.to_string_lossy().into_owned(), (stamp, digest.clone()));
        listing.insert(path, Entry::File { digest, content: Content::CopyOf(source) });
    }
    process::check_interrupt()?;
    for (path, bytes) in overlay {
        listing.remove(path.as_std_path());
        if let Some(bytes) = bytes {
            add_bytes(&mut listing, path.as_std_path(), bytes);
        }
    }
    Ok((listing, stamps))
}

fn add_bytes(listing: &mut Listing, path: &Path, bytes: &[u8]) {
    // A link on the way would lead the write out of the copy.
    for folder in path.ancestors().skip(1).filter(|folder| *folder != Path::new("")) {
        listing.insert(folder.to_owned(), Entry::Folder);
    }
    let digest = hex::encode(Sha256::digest(bytes));
    listing.insert(path.to_owned(), Entry::File { digest, content: Content::Bytes(bytes.into()) });
}

/// Covers the permissions too: a script that is no longer executable is another input.
pub(super) fn digest_file(path: &Path) -> io::Result<String> {
    let file = File::open(path)?;
    let mut hasher = Sha256::new_with_prefix(format!("{:?}", file.metadata()?.permissions()));
    let mut reader = BufReader::with_capacity(64 * 1024, file);
    loop {
        let chunk = reader.fill_buf()?;
        let length = chunk.len();
        if length == 0 {
            return Ok(hex::encode(hasher.finalize()));
        }
        hasher.update(chunk);
        reader.consume(length);
    }
}
