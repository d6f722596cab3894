//! Finding the branch that changes land on.

use super::{Commit, Repository};

const NAMES: [&str; 7] = ["origin/HEAD", "origin/main", "main", "origin/master", "master", "origin/trunk", "trunk"];

impl Repository {
    /// The remote's default branch or one with a usual name. A local branch and the remote's may each lag behind
    /// the other, so the one that HEAD parted from last is taken.
    pub fn main_branch(&self) -> Option<&'static str> {
        let found = NAMES.into_iter().filter_map(|name| Some((name, self.merge_base(name).ok()?)));
        let is_later = |next: Commit, best: Commit| self.history().graph_descendant_of(next, best).unwrap_or(false);
        found.reduce(|best, next| if is_later(next.1, best.1) { next } else { best }).map(|(name, _)| name)
    }
}
