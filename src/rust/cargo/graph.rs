//! Follows what depends on what: packages, features or functions.

use std::collections::BTreeSet;

/// `start`, and all that any number of `next` steps lead to.
pub fn reachable<T: Ord, Next: IntoIterator<Item = T>>(
    start: impl IntoIterator<Item = T>,
    mut next: impl FnMut(&T) -> Next,
) -> BTreeSet<T> {
    let (mut pending, mut reached) = (Vec::from_iter(start), BTreeSet::new());
    while let Some(node) = pending.pop() {
        if !reached.contains(&node) {
            pending.extend(next(&node));
            reached.insert(node);
        }
    }
    reached
}
