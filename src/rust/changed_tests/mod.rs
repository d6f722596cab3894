//! Finds the old tests that a change removed or may have weakened. A change that only adds gives nothing.

mod data;
mod doctests;
mod items;
mod manifests;
mod matching;
mod shape;
mod touched;

pub use touched::touches_tests;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use rayon::prelude::*;

use self::data::ChangedData;
use self::items::{Kind, TestItem};
use crate::base::config::Settings;
use crate::engine::scope::{Origin, Scope};
use crate::engine::scope::{Overlay, Tree};
use crate::rust::project::cfg::Cfg;
use crate::rust::project::modules::{self, Reached};
use crate::rust::project::targets::Target;
use crate::rust::project::{Project, Role};
use crate::rust::syntax;
use crate::system::git::{Commit, Repository};

/// The old test code of one file that today's may not make up for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ChangedTests {
    /// From the root, as it was at the base.
    pub path: Utf8PathBuf,
    /// The package that compiled it then.
    pub package: String,
    /// The root files of the crates that it was part of, as absolute paths.
    pub roots: BTreeSet<Utf8PathBuf>,
    /// The tests and helpers that were deleted, switched off or changed: lines of the old text, from 1, attributes
    /// included.
    pub lines: Vec<RangeInclusive<usize>>,
    /// The names of the tests among them. If there are as many as `lines`, no helper has changed.
    pub test_names: Vec<String>,
    /// Any test that uses the file may be weaker: it no longer runs, or its constants, macros or data changed.
    pub whole_file: bool,
    /// For each doctest that was removed, switched off or changed, a part of the name that rustdoc gave it.
    pub doctests: BTreeSet<String>,
}

/// What of a file runs under `cargo test`, on one side of the change.
#[derive(PartialEq)]
struct TestedFile<'a> {
    text: &'a str,
    package: &'a str,
    /// What its tests are behind, if they run.
    tests: Option<Cfg>,
    runs_doctests: bool,
}

/// The files whose test code is weaker or different now, sorted by their old paths.
pub fn changed_tests(settings: &Settings, scope: &Scope, project: &Project) -> Result<Vec<ChangedTests>> {
    let Some(base) = scope.base else { return Ok(Vec::new()) };
    let overlay = readable_base(settings, scope, base)?;
    let old_paths = scope.files.iter().filter_map(|file| file.old_path.as_ref()).chain(&scope.deleted);
    // `--files` puts a file in scope even if it is unchanged.
    let differs = |path: &&Utf8PathBuf| scope.origin != Origin::Files || overlay.contains_key(*path);
    let touched: Vec<&Utf8PathBuf> = old_paths.filter(differs).collect();
    if touched.is_empty() {
        return Ok(Vec::new());
    }
    let old_tree = Tree { root: &settings.root, overlay: &overlay };
    let new_tree = Tree { root: &settings.root, overlay: &Overlay::new() };
    let members = manifests::member_folders(&project.workspace);
    let old_members = &members | &manifests::former_members(&project.workspace, old_tree, new_tree);
    let old_targets: Vec<Target> =
        old_members.iter().flat_map(|folder| manifests::tested_targets(old_tree, folder)).collect();
    let new_targets: Vec<Target> =
        members.iter().flat_map(|folder| manifests::tested_targets(new_tree, folder)).collect();
    let (old, new) = (modules::reach(old_tree, &old_targets)?, modules::reach(new_tree, &new_targets)?);

    let mut changes: BTreeMap<&Utf8Path, ChangedTests> = BTreeMap::new();
    let page_changed = touched.iter().any(|path| path.extension() == Some("md"));
    let moves: BTreeMap<&Utf8Path, &Utf8Path> =
        scope.files.iter().filter_map(|file| Some((file.old_path.as_deref()?, file.path.as_path()))).collect();
    let path_now = |path| moves.get(path).copied().unwrap_or(path);
    let old_items = differing_items(&old, &new, old_tree, page_changed);
    let new_items = differing_items(&new, &old, new_tree, page_changed);
    for (path, item) in matching::lost(&old_items, &new_items, &path_now) {
        let (before, after) = (TestedFile::of(&old[path]), new.get(path_now(path)).map(TestedFile::of));
        let change = changes.entry(path).or_default();
        match item.kind {
            Kind::Doctest => {
                // An included page may lend its own name.
                let files = [path.file_name().unwrap_or_default(), ".md"].map(str::to_owned);
                let function = item.parents.last().map(|name| name.trim_start_matches("r#").to_owned());
                change.doctests.extend(function.map_or(files.into(), |function| vec![function]));
                change.whole_file |= !after.is_some_and(|file| file.runs_doctests);
            }
            Kind::Definition | Kind::Invocation => change.whole_file = true,
            Kind::Test | Kind::Helper => {
                change.lines.push(item.lines.clone());
                change.test_names.extend((item.kind == Kind::Test).then(|| item.name.replace("r#", "")));
                let gates = after.and_then(|file| file.tests).zip(before.tests);
                change.whole_file |= !gates.is_some_and(|(after, before)| after.is_as_wide_as(&before));
            }
        }
    }

    let data = touched.iter().filter(|path| !old.contains_key(**path)).map(|path| settings.root.join(path));
    let data: Vec<Utf8PathBuf> = data.collect();
    for folder in &old_members {
        for path in readers(&ChangedData::of(folder, &data, old_tree), folder, &old) {
            changes.entry(path).or_default().whole_file = true;
        }
    }
    let complete = |(path, change): (&Utf8Path, ChangedTests)| ChangedTests {
        path: path.to_owned(),
        package: TestedFile::of(&old[path]).package.to_owned(),
        roots: old[path].reaches.iter().map(|reach| reach.target.file.clone()).collect(),
        ..change
    };
    Ok(changes.into_iter().map(complete).collect())
}

/// The base's form of the sources, manifests, pages and snapshots in scope.
fn readable_base(settings: &Settings, scope: &Scope, base: Commit) -> Result<Overlay> {
    let repository = Repository::discover(&settings.root)?.context("the git repository has gone")?;
    let mut overlay: Overlay = Overlay::new();
    let moved_or_new = scope.files.iter().filter(|file| file.old_path.as_ref() != Some(&file.path));
    overlay.extend(moved_or_new.map(|file| (file.path.clone(), None)));
    for path in scope.files.iter().filter_map(|file| file.old_path.as_ref()).chain(&scope.deleted) {
        let file = settings.root.join(path);
        let is_read = matches!(path.extension(), Some("rs" | "toml" | "md")) || data::is_snapshot(path);
        if (is_read || scope.origin == Origin::Files) && !file.is_symlink() {
            let content = repository.read_at(base, path)?;
            if content != std::fs::read(file).ok() {
                overlay.insert(path.clone(), content);
            }
        }
    }
    Ok(overlay)
}

/// The test items of each file on this `side` that is not the same on the `other`.
fn differing_items<'a>(
    side: &'a BTreeMap<Utf8PathBuf, Reached>,
    other: &BTreeMap<Utf8PathBuf, Reached>,
    tree: Tree,
    page_changed: bool,
) -> Vec<(&'a Utf8Path, TestItem)> {
    let items = |(path, reached): (&'a Utf8PathBuf, &Reached)| {
        let file = TestedFile::of(reached);
        let is_same = other.get(path).is_some_and(|other| TestedFile::of(other) == file);
        let mut items: Vec<TestItem> = Vec::new();
        // A file that does not parse has no items, so all that it used to have count as lost.
        if (!is_same || (page_changed && file.text.contains(".md\"")))
            && let Ok(parsed) = syntax::parse(file.text)
        {
            items.extend(file.tests.iter().flat_map(|cfg| items::find(&parsed, cfg)));
            if file.runs_doctests {
                items.append(&mut doctests::find(&parsed, &tree.root.join(path), tree));
            }
        }
        items.into_iter().map(move |item| (path.as_path(), item))
    };
    side.par_iter().flat_map_iter(items).collect()
}

/// The files of the package in `folder` whose test code names some of `data`.
fn readers<'a>(data: &ChangedData, folder: &Utf8Path, old: &'a BTreeMap<Utf8PathBuf, Reached>) -> Vec<&'a Utf8Path> {
    let reads = |(path, reached): &(&Utf8PathBuf, &Reached)| {
        let file = TestedFile::of(reached);
        let Some(cfg) = &file.tests else { return false };
        let names_it = |parsed: syntax::Parsed| {
            items::find(&parsed, cfg).iter().any(|item| item.mentions(&|word| data.is_named_by(word)))
        };
        data.has_snapshot_of(path) || (data.may_be_named_in(file.text) && syntax::parse(file.text).is_ok_and(names_it))
    };
    let own = old.par_iter().filter(|(_, reached)| reached.reaches.iter().any(|reach| reach.target.folder == folder));
    own.filter(reads).map(|(path, _)| path.as_path()).collect()
}

impl<'a> TestedFile<'a> {
    fn of(reached: &'a Reached) -> TestedFile<'a> {
        let tested = reached.reaches.iter().filter(|reach| reach.target.runs_tests);
        let widest = tested.min_by_key(|reach| (reach.role(), reach.cfg.conditions.len()));
        TestedFile {
            text: &reached.text,
            package: &widest.unwrap_or(&reached.reaches[0]).target.package,
            tests: widest.map(|reach| Cfg { test_only: reach.role() == Role::Test, ..reach.cfg.clone() }),
            runs_doctests: reached
                .reaches
                .iter()
                .any(|reach| reach.target.runs_doctests && !reach.cfg.conditions.contains("cfg(test)")),
        }
    }
}
