//! What the links that leave the root lead to. Tests can read it, so a change there may change a verdict.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};

use camino::Utf8Path;

use super::listing::{Entry, Listing};
use super::walk::stamp_of;
use crate::base::model::digest;

/// Looking at more files than this, for all links together, would cost more than saved verdicts gain.
const MOST_FILES: usize = 100_000;

/// A digest for each link in `listing` that does not lead to something else in it.
pub(super) fn outside_digests(root: &Utf8Path, listing: &Listing) -> BTreeMap<PathBuf, String> {
    digests_within(root.as_std_path(), listing, MOST_FILES)
}

fn digests_within(root: &Path, listing: &Listing, mut budget: usize) -> BTreeMap<PathBuf, String> {
    let is_bulk = |path: &Path| matches!(listing.get(path), Some(Entry::Bulk { .. }));
    let is_listed = |real: &Path| {
        real.strip_prefix(root)
            .is_ok_and(|path| path == "" || listing.contains_key(path) || path.ancestors().any(is_bulk))
    };
    let mut digests = BTreeMap::new();
    for (path, _) in listing.iter().filter(|(_, entry)| matches!(entry, Entry::Link(_))) {
        match stamps_behind(root.join(path), is_listed, &mut budget) {
            Some(stamps) if stamps.is_empty() => None,
            Some(stamps) => digests.insert(path.clone(), digest(&stamps)),
            None => digests.insert(path.clone(), format!("random {}", RandomState::new().hash_one(path))),
        };
    }
    digests
}

/// The stamp of all that can be reached through `link`, or `None` if that is more than `budget` files.
fn stamps_behind(link: PathBuf, is_listed: impl Fn(&Path) -> bool, budget: &mut usize) -> Option<BTreeSet<String>> {
    let mut stamps = BTreeSet::new();
    let mut pending = vec![(link, true)];
    while let Some((mut path, is_link)) = pending.pop() {
        if is_link {
            let Ok(real) = dunce::canonicalize(&path) else { continue };
            stamps.extend((!is_listed(&real)).then(|| format!("{path:?} -> {real:?}")));
            path = real;
        }
        let Some(metadata) = path.metadata().ok().filter(|_| !is_listed(&path)) else { continue };
        // A folder's own stamp would add only the files that came and went.
        let stamp = if metadata.is_file() { stamp_of(&metadata) } else { String::new() };
        if stamps.insert(format!("{path:?} {stamp}")) && metadata.is_dir() {
            for entry in fs::read_dir(&path).into_iter().flatten().flatten() {
                *budget = budget.checked_sub(1)?;
                pending.push((entry.path(), entry.file_type().is_ok_and(|kind| kind.is_symlink())));
            }
        }
    }
    Some(stamps)
}

#[cfg(unix)]
#[test]
fn a_link_to_more_than_can_be_looked_at_never_matches() {
    let temp = tempfile::tempdir().unwrap();
    let (root, data) = (temp.path().join("root"), temp.path().join("data"));
    for folder in [&root, &data.join("one"), &data.join("two")] {
        fs::create_dir_all(folder).unwrap();
    }
    std::os::unix::fs::symlink("../data", root.join("link")).unwrap();
    std::os::unix::fs::symlink("..", data.join("one/loop")).unwrap();
    let listing = Listing::from([("link".into(), Entry::Link("../data".into()))]);
    assert_eq!(digests_within(&root, &listing, 3), digests_within(&root, &listing, 3));
    assert_ne!(digests_within(&root, &listing, 2), digests_within(&root, &listing, 2));
}
