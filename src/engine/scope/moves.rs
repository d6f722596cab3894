//! Tells which added files are deleted ones in a new place.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use rayon::prelude::*;

use super::comparison::Candidates;
use crate::system::git::{Commit, ContentId, Repository};

/// The most pairs of an added and a deleted file whose likeness is measured.
const MOST_PAIRS: usize = 250_000;

/// The old path of each moved file, by its new path.
type Moves = BTreeMap<Utf8PathBuf, Utf8PathBuf>;

pub(super) fn find(repository: &Repository, base: Commit, candidates: &mut Candidates) -> Result<Moves> {
    let mut moves = unchanged_namesakes(repository, base, candidates)?;
    let Candidates { added, deleted, notices, .. } = candidates;
    let taken: BTreeSet<Utf8PathBuf> = moves.iter().flat_map(|(new, old)| [new.clone(), old.clone()]).collect();
    // Rust files have a turn of their own, so that a mass of other files costs them nothing.
    for is_rust in [true, false] {
        let is_left = |path: &&Utf8PathBuf| (path.extension() == Some("rs")) == is_rust && !taken.contains(*path);
        let [new, old]: [Vec<&Utf8Path>; 2] =
            [&*added, &*deleted].map(|paths| paths.iter().filter(is_left).map(Utf8PathBuf::as_path).collect());
        match new.len() * old.len() {
            0 => {}
            1..=MOST_PAIRS => moves.append(&mut repository.renames(base, new.into_iter().chain(old))?),
            _ => notices.push(format!("{} new files are taken whole: too many to tell which were moved.", new.len())),
        }
    }
    Ok(moves)
}

/// The files that kept their name and content, as all do when a folder is moved. This takes linear time.
fn unchanged_namesakes(repository: &Repository, base: Commit, candidates: &Candidates) -> Result<Moves> {
    let Candidates { added, deleted, .. } = candidates;
    let mut gone: HashMap<(Option<&str>, ContentId), Vec<&Utf8PathBuf>> = HashMap::new();
    for path in deleted.iter().rev() {
        if let Some(file) = repository.file_at(base, path)? {
            gone.entry((path.file_name(), file.id)).or_default().push(path);
        }
    }
    let names: BTreeSet<Option<&str>> = deleted.iter().map(|path| path.file_name()).collect();
    let (root, hasher) = (repository.root(), repository.hasher());
    let namesakes = added.par_iter().filter(|path| names.contains(&path.file_name()) && !root.join(path).is_symlink());
    let hashed: Vec<(&Utf8PathBuf, ContentId)> =
        namesakes.filter_map(|path| Some((path, hasher.of_file(root.join(path).as_std_path()).ok()?))).collect();
    let origins =
        hashed.into_iter().filter_map(|(path, id)| Some((path, gone.get_mut(&(path.file_name(), id))?.pop()?)));
    Ok(origins.map(|(new, old)| (new.clone(), old.clone())).collect())
}
