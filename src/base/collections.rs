//! Grouping and walking, for values that need a steady order.

use std::collections::{BTreeMap, BTreeSet};

/// The values of each key, in the order given.
pub fn grouped<K: Ord, V>(pairs: impl IntoIterator<Item = (K, V)>) -> BTreeMap<K, Vec<V>> {
    let mut groups: BTreeMap<K, Vec<V>> = BTreeMap::new();
    pairs.into_iter().for_each(|(key, value)| groups.entry(key).or_default().push(value));
    groups
}

/// How often `key` has been counted before.
pub fn next_ordinal<K: Ord>(counts: &mut BTreeMap<K, usize>, key: K) -> usize {
    *counts.entry(key).and_modify(|count| *count += 1).or_default()
}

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
