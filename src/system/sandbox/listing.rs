//! Takes stock of a tree: every file with the digest of its content. Ignore rules leave nothing out.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use camino::Utf8PathBuf;
use rayon::prelude::*;
use sha2::{Digest, Sha256};

use super::bulk;
use super::cache::is_sandbox;
use super::walk::{self, Kind, Node};
use crate::base::config::Settings;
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
    File {
        digest: String,
        content: Content,
    },
    Link(PathBuf),
    /// A large ignored file or folder at `source`. Its stamp changes whenever anything in it does.
    Bulk {
        stamp: String,
        source: PathBuf,
        is_folder: bool,
    },
}

#[derive(Clone, Debug)]
pub(super) enum Content {
    CopyOf(PathBuf),
    Bytes(Arc<[u8]>),
}

/// A path from the root as saved state names it: with `/` on every system, as the rest of the program gives paths.
pub(super) fn key(path: &Path) -> String {
    let path = path.to_string_lossy();
    if cfg!(windows) { path.replace('\\', "/") } else { path.into_owned() }
}

/// Lists the root with `overlay` on it. Files whose stamps are `known` are not read again.
pub(super) fn survey(settings: &Settings, overlay: &Overlay, known: &Stamps) -> Result<(Listing, Stamps)> {
    let (root, cache) = (settings.root.as_path(), dunce::canonicalize(&settings.cache_dir)?);
    let nodes = walk::walk(root.as_std_path(), &|path| path == cache || is_left_out(path))?;
    let mut listing = Listing::new();
    add_nodes(&mut listing, Path::new(""), root.as_std_path(), nodes, &bulk::rule(root, overlay));

    let read = |(path, entry): (PathBuf, Entry)| {
        let Entry::File { digest: stamp, content: Content::CopyOf(source) } = entry else {
            return Some((path, entry, None));
        };
        process::check_interrupt().ok()?;
        let digest = match known.get(&key(&path)) {
            Some((known_stamp, digest)) if *known_stamp == stamp => digest.clone(),
            _ => digest_file(&source).ok()?,
        };
        Some((path, Entry::File { digest: digest.clone(), content: Content::CopyOf(source) }, Some((stamp, digest))))
    };
    let read: Vec<_> = listing.into_par_iter().filter_map(read).collect();
    process::check_interrupt()?;
    let stamps = read.iter().filter_map(|(path, _, stamp)| Some((key(path), stamp.clone()?))).collect();
    let mut listing: Listing = read.into_iter().map(|(path, entry, _)| (path, entry)).collect();
    for (path, bytes) in overlay {
        listing.remove(path.as_std_path());
        if let Some(bytes) = bytes {
            add_bytes(&mut listing, path.as_std_path(), bytes);
        }
    }
    Ok((listing, stamps))
}

/// Lists a folder that is bulk. Stamps stand for the digests of its files.
pub(super) fn of_bulk(folder: &Path) -> Result<Listing> {
    let mut listing = Listing::new();
    add_nodes(&mut listing, Path::new(""), folder, walk::walk(folder, &is_left_out)?, &|_, _| false);
    Ok(listing)
}

/// Through a copy of the user's build output, or a link to it, tests would start stale binaries.
fn is_left_out(folder: &Path) -> bool {
    // Bytecode in a copy could stand in for an edited source, and it changes with every run of the tests.
    let is_python_cache = folder.ends_with("__pycache__") || folder.ends_with(".pytest_cache");
    folder.ends_with(".git") || is_python_cache || is_cargo_output(folder) || is_sandbox(folder)
}

/// Adds what the folder at `source` holds under the path `folder`. Files get their stamps for digests.
fn add_nodes(
    listing: &mut Listing,
    folder: &Path,
    source: &Path,
    nodes: Vec<Node>,
    is_bulk: &dyn Fn(&Path, &Kind) -> bool,
) {
    for Node { name, kind } in nodes {
        let path = folder.join(&name);
        if name == ".git" {
            for (inner, bytes) in git::private_files(source) {
                add_bytes(listing, &path.join(inner), &bytes);
            }
            continue;
        }
        let source = source.join(name);
        let entry = match (is_bulk(&path, &kind), kind) {
            (true, Kind::File { stamp, .. }) => Entry::Bulk { stamp, source, is_folder: false },
            (true, Kind::Folder { nodes, .. }) => {
                Entry::Bulk { stamp: walk::stamp_of_nodes(&nodes), source, is_folder: true }
            }
            (false, Kind::File { stamp, .. }) => Entry::File { digest: stamp, content: Content::CopyOf(source) },
            (false, Kind::Folder { nodes, .. }) => {
                add_nodes(listing, &path, &source, nodes, is_bulk);
                Entry::Folder
            }
            (_, Kind::Link(target)) => Entry::Link(target),
            (_, Kind::Other) => continue,
        };
        listing.insert(path, entry);
    }
}

pub(super) fn add_bytes(listing: &mut Listing, path: &Path, bytes: &[u8]) {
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
    while let chunk @ [_, ..] = reader.fill_buf()? {
        let length = chunk.len();
        hasher.update(chunk);
        reader.consume(length);
    }
    Ok(hex::encode(hasher.finalize()))
}
