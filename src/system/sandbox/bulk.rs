//! Chooses what is bulk: a large file or folder that git ignores, such as `node_modules` or a data set.
//!
//! Bulk is known by its stamps, not read, and is one entry of a listing. Workers share the build tree's copy of it.

use std::cell::LazyCell;
use std::path::{Component, Path};

use camino::Utf8Path;

use super::listing::Overlay;
use super::walk::{Kind, Node};
use crate::system::git::Repository;

const LEAST_ENTRIES: usize = 1000;
const LEAST_BYTES: u64 = 64 << 20;

/// Tells whether the node at a path from `root` is bulk.
pub(super) fn rule<'a>(root: &'a Utf8Path, overlay: &'a Overlay) -> impl Fn(&Path, &Kind) -> bool + 'a {
    let repository = LazyCell::new(|| Repository::discover(root).ok().flatten());
    move |path, kind| {
        let (entries, bytes) = size(kind);
        let is_ignored = || {
            let repository = repository.as_ref()?;
            let path = root.as_std_path().strip_prefix(repository.root()).ok()?.join(path);
            // A rule such as `data/*` ignores all that a folder holds, but not the folder.
            Some(repository.ignores(&if matches!(kind, Kind::Folder { .. }) { path.join("any-file") } else { path }))
        };
        (entries >= LEAST_ENTRIES || bytes >= LEAST_BYTES)
            && path.to_str().is_some()
            && is_ignored() == Some(true)
            && !overlay.keys().any(|changed| changed.starts_with(path))
            && !matches!(kind, Kind::Folder { nodes, .. } if !stand_alone(nodes, 0, root))
    }
}

fn size(kind: &Kind) -> (usize, u64) {
    match kind {
        Kind::File { bytes, .. } => (1, *bytes),
        Kind::Folder { nodes, .. } => {
            nodes.iter().map(|node| size(&node.kind)).fold((1, 0), |sum, size| (sum.0 + size.0, sum.1 + size.1))
        }
        Kind::Link(_) | Kind::Other => (1, 0),
    }
}

/// Whether these nodes, `depth` folders below the top of the bulk, mean the same for every worker and every mutant.
fn stand_alone(nodes: &[Node], depth: usize, root: &Utf8Path) -> bool {
    nodes.iter().all(|node| match &node.kind {
        // A source could be mutated, and a repository needs its private git folder.
        _ if node.name == ".git" || node.name.as_encoded_bytes().ends_with(b".rs") => false,
        Kind::Folder { nodes, .. } => stand_alone(nodes, depth + 1, root),
        // Through any other link, a worker could come to the build tree's sources instead of its own.
        // A Python environment has such a link to its interpreter.
        Kind::Link(target) if target.is_absolute() => {
            dunce::canonicalize(target).is_ok_and(|real| real.is_file() && !real.starts_with(root))
        }
        Kind::Link(target) => target.components().filter(|part| *part == Component::ParentDir).count() <= depth,
        Kind::File { .. } | Kind::Other => true,
    })
}
