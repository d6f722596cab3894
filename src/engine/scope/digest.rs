//! One digest of the working tree's content, by which reports show that they measured the same code.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use rayon::prelude::*;

use super::checkout::{Checkout, Untracked, is_file_or_link};
use super::comparison::{content, with_unix_line_ends};
use crate::base::config::Settings;
use crate::base::files::{BINARY_PROBE_LENGTH, is_binary, opening};
use crate::base::model::digest;
use crate::base::paths;
use crate::system::git::{ContentHasher, ContentId, DifferenceKind};

/// Larger files are not searched for CRLF, so that data sets cost nothing while they are unchanged.
const LARGEST_TEXT_FILE: u64 = 4 << 20;

/// The digest of the tracked and unignored files, apart from `.deployproof/`, our reports and build output.
///
/// It does not depend on line ends, file modes or times, nor on what is staged or committed.
pub fn tree_digest(settings: &Settings) -> Result<String> {
    let root = settings.root.as_std_path();
    let checkout = Checkout::open(settings)?;
    let mut outside_git = Untracked::default();
    // Each file with the id that the index has for it, where that still holds.
    let mut files: BTreeMap<&Path, Option<ContentId>> = BTreeMap::new();
    if let Some(checkout) = &checkout {
        files.extend(checkout.tracked.iter().map(|file| (file.path.as_path(), Some(file.id))));
        for difference in &checkout.unstaged {
            let Some(id) = files.get_mut(difference.path.as_path()) else { continue };
            *id = match difference.kind {
                DifferenceKind::Submodule => checkout.repository.submodule_head(&difference.path).or(*id),
                _ => None,
            };
        }
        let absent = checkout.tracked.iter().filter(|file| file.is_sparse && !root.join(&file.path).exists());
        files.extend(absent.map(|file| (file.path.as_path(), Some(file.id))));
    } else {
        outside_git.add(settings, None, Path::new(""))?;
    }
    let untracked = checkout.as_ref().map_or(&outside_git, |checkout| &checkout.untracked);
    files.extend(untracked.files.iter().map(|path| (path.as_path(), None)));
    files.retain(|path, _| !path.iter().any(|part| part == paths::OWN_FOLDER));

    let hasher = checkout.as_ref().map(|checkout| checkout.repository.hasher()).unwrap_or_default();
    let row = |(path, staged): (&Path, Option<ContentId>)| {
        // A file that cannot be read, such as one that a container left behind, counts by its name.
        let id = identify(&root.join(path), staged, hasher).transpose()?.ok().or(staged);
        let parts = path.iter().map(|part| part.as_encoded_bytes());
        Some(digest(parts.chain(id.as_ref().map(ContentId::as_bytes))))
    };
    let rows: Vec<String> = files.into_par_iter().filter_map(row).collect();
    Ok(digest(rows))
}

/// Git's id for the file with Unix line ends. Only a changed file, or one with CRLF, has to be hashed.
fn identify(file: &Path, staged: Option<ContentId>, hasher: ContentHasher) -> Result<Option<ContentId>> {
    if !is_file_or_link(file) {
        return Ok(staged);
    }
    let metadata = file.symlink_metadata()?;
    // `deployproof check --json > shard.json` finds its own report in the tree, still empty.
    if metadata.len() == 0 && file.extension().is_some_and(|kind| kind == "json") {
        return Ok(None);
    }
    if metadata.is_file() && (metadata.len() > LARGEST_TEXT_FILE || is_binary(&opening(file, BINARY_PROBE_LENGTH)?)) {
        return staged.map_or_else(|| hasher.of_file(file), Ok).map(Some);
    }
    let text = content(file)?;
    match staged {
        Some(id) if !text.contains(&b'\r') => Ok(Some(id)),
        _ => hasher.of_bytes(&with_unix_line_ends(&text)).map(Some),
    }
}
