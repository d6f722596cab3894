//! Pairs each old test item with a new one that catches as much.

use std::collections::VecDeque;
use std::hash::Hash;

use camino::Utf8Path;
use itertools::Itertools;

use super::items::{Kind, TestItem};

/// How many unpaired namesakes are tried for one old item. This keeps generated files linear.
const MOST_CANDIDATES: usize = 200;

type Located<'a> = (&'a Utf8Path, TestItem);

/// The items of `old` that no item of `new` stands in for. Each new item stands in for one at most.
pub(super) fn lost<'a, 'p>(
    old: &'a [Located<'p>],
    new: &'a [Located<'p>],
    path_now: &dyn Fn(&'p Utf8Path) -> &'p Utf8Path,
) -> Vec<(&'p Utf8Path, &'a TestItem)> {
    let mut old: Vec<Unpaired> =
        old.iter().map(|(path, item)| Unpaired { path, path_now: path_now(path), item }).collect();
    let mut new: Vec<Unpaired> = new.iter().map(|(path, item)| Unpaired { path, path_now: path, item }).collect();
    // The surest pairs come first, so that of two alike the one that really went is left over.
    pair(&mut old, &mut new, |at| (at.path_now, &at.item.parents, &at.item.name, &at.item.body));
    pair(&mut old, &mut new, |at| (at.path_now, &at.item.parents, &at.item.name));
    // Callers know anything but a test by its name.
    pair(&mut old, &mut new, |at| ((at.item.kind != Kind::Test).then_some(&at.item.name), &at.item.body));
    pair(&mut old, &mut new, |at| &at.item.name);
    old.into_iter().map(|left| (left.path, left.item)).collect()
}

#[derive(Clone, Copy)]
struct Unpaired<'a, 'p> {
    path: &'p Utf8Path,
    path_now: &'p Utf8Path,
    item: &'a TestItem,
}

/// Removes from both lists the pairs that have the same `key`, and in which the new item covers the old.
fn pair<'a, 'p, Key: Hash + Eq>(
    old: &mut Vec<Unpaired<'a, 'p>>,
    new: &mut Vec<Unpaired<'a, 'p>>,
    key: impl Fn(Unpaired<'a, 'p>) -> Key,
) {
    let by_key = new.iter().enumerate().map(|(at, candidate)| (key(*candidate), at)).into_grouping_map();
    let mut by_key = by_key.collect::<VecDeque<usize>>();
    let mut is_paired = vec![false; new.len()];
    old.retain(|wanted| {
        let Some(candidates) = by_key.get_mut(&key(*wanted)) else { return true };
        let found = candidates.iter().take(MOST_CANDIDATES).position(|&at| new[at].item.covers(wanted.item));
        let Some(at) = found.and_then(|position| candidates.remove(position)) else { return true };
        is_paired[at] = true;
        false
    });
    *new = new.iter().zip(is_paired).filter(|(_, is_paired)| !is_paired).map(|(candidate, _)| *candidate).collect();
}
