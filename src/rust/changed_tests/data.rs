//! The data files that tests read, and the string literals that name them.

use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};

use crate::engine::scope::Tree;

/// The changed data of one package's tests.
#[derive(Default)]
pub(super) struct ChangedData {
    /// The names of the files, with and without extension, and of the folders down to them.
    names: BTreeSet<String>,
    /// The sources that snapshots give as their origin, from the workspace's root.
    snapshot_sources: BTreeSet<Utf8PathBuf>,
}

impl ChangedData {
    /// Picks the data of the package in `folder` from the absolute paths of files that changed or went.
    pub fn of(folder: &Utf8Path, changed: &[Utf8PathBuf], old: Tree) -> ChangedData {
        let mut data = ChangedData::default();
        for (file, path) in changed.iter().filter_map(|file| Some((file, file.strip_prefix(folder).ok()?))) {
            if is_snapshot(path) {
                let snapshot = old.text(file).unwrap_or_default();
                let source = snapshot.lines().find_map(|line| line.strip_prefix("source: "));
                data.snapshot_sources.extend(source.map(Utf8PathBuf::from));
            } else if path.starts_with("tests") {
                data.names.extend(path.iter().chain(path.file_stem()).map(str::to_owned));
            }
        }
        data
    }

    /// A quick test that spares most files the parser.
    pub fn may_be_named_in(&self, text: &str) -> bool {
        self.names.iter().any(|name| text.contains(name))
    }

    /// Whether the token is a string that ends in one of the names, or goes on from one with a pattern.
    pub fn is_named_by(&self, token: &str) -> bool {
        let Some((_, quoted)) = token.split_once('"') else { return false };
        let text = quoted.trim_end_matches(['"', '#']);
        let mut parts = text.split(['/', '\\']).filter(|part| !part.is_empty());
        parts.rfind(|part| !part.contains(['*', '{', '?'])).is_some_and(|part| self.names.contains(part))
    }

    pub fn has_snapshot_of(&self, source: &Utf8Path) -> bool {
        self.snapshot_sources.iter().any(|origin| source.ends_with(origin))
    }
}

pub(super) fn is_snapshot(path: &Utf8Path) -> bool {
    path.extension() == Some("snap")
}
