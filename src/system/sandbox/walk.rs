//! Reads the names and stamps of a whole tree, on all cores, without following links.

use std::ffi::OsString;
use std::fs::{self, DirEntry, Metadata};
use std::io::ErrorKind;
#[cfg(unix)]
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rayon::prelude::*;
use sha2::{Digest, Sha256};

use crate::system::process;

/// Fewer entries than this are not worth sharing among threads.
const BATCH: usize = 16;

pub(super) struct Node {
    pub name: OsString,
    pub kind: Kind,
}

pub(super) enum Kind {
    File {
        stamp: String,
        bytes: u64,
    },
    Folder {
        nodes: Vec<Node>,
        permissions: fs::Permissions,
    },
    Link(PathBuf),
    /// A socket, a pipe, or what the caller chose to leave out.
    Other,
}

/// Changes whenever the file does. On Unix that holds even if its modification time is put back.
pub fn stamp_of(metadata: &Metadata) -> String {
    let changed = cfg_select! {
        unix => (metadata.ino(), metadata.ctime(), metadata.ctime_nsec()),
        _ => (metadata.created().ok(), metadata.modified().ok(), metadata.permissions().readonly()),
    };
    format!("{} {changed:?}", metadata.len())
}

/// What `folder` holds, in the order of names. Folders and links for which `leave_out` holds are not entered.
pub(super) fn walk(folder: &Path, leave_out: &(dyn Fn(&Path) -> bool + Sync)) -> Result<Vec<Node>> {
    process::check_interrupt()?;
    let entries: Vec<DirEntry> = match fs::read_dir(folder) {
        // Tests could not read it either.
        Err(error) if matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::NotFound) => {
            return Ok(Vec::new());
        }
        entries => entries.and_then(Iterator::collect).with_context(|| format!("cannot read {}", folder.display()))?,
    };
    let read = |entry: DirEntry| {
        let kind = match entry.metadata() {
            Ok(found) if found.is_file() => Kind::File { stamp: stamp_of(&found), bytes: found.len() },
            Ok(_) if leave_out(&entry.path()) => Kind::Other,
            Ok(found) if found.is_dir() => {
                Kind::Folder { nodes: walk(&entry.path(), leave_out)?, permissions: found.permissions() }
            }
            Ok(found) if found.is_symlink() => fs::read_link(entry.path()).map_or(Kind::Other, Kind::Link),
            // Temporary files come and go while we work.
            _ => Kind::Other,
        };
        Ok(Node { name: entry.file_name(), kind })
    };
    let mut nodes = entries.into_par_iter().with_min_len(BATCH).map(read).collect::<Result<Vec<Node>>>()?;
    nodes.sort_unstable_by(|left, right| left.name.cmp(&right.name));
    Ok(nodes)
}

/// A digest that changes whenever anything in `folder` does.
pub(super) fn stamp_of_folder(folder: &Path) -> Result<String> {
    Ok(stamp_of_nodes(&walk(folder, &|_| false)?))
}

pub(super) fn stamp_of_nodes(nodes: &[Node]) -> String {
    let mut hasher = Sha256::new();
    for Node { name, kind } in nodes {
        hasher.update(name.as_encoded_bytes());
        hasher.update([0]);
        match kind {
            Kind::File { stamp, .. } => hasher.update(stamp),
            Kind::Folder { nodes, permissions } => hasher.update(format!("{permissions:?} {}", stamp_of_nodes(nodes))),
            Kind::Link(target) => hasher.update(format!("-> {target:?}")),
            Kind::Other => {}
        }
        hasher.update([0]);
    }
    hex::encode(hasher.finalize())
}
