//! The targets that `cargo test` runs, read from manifests, since Cargo cannot be asked about a tree that is not on disk.

use std::collections::{BTreeMap, BTreeSet};

use camino::{Utf8Path, Utf8PathBuf};
use globset::Glob;
use toml::{Table, Value};

use crate::engine::scope::Tree;
use crate::rust::cargo::Workspace;
use crate::rust::project::Role;
use crate::rust::project::targets::{Target, needs_feature};

/// A kind of target that a package can have many of.
struct Kind {
    table: &'static str,
    /// The key that turns discovery in `folder` off.
    switch: &'static str,
    folder: &'static str,
    role: Role,
}

const KINDS: [Kind; 4] = [
    Kind { table: "bin", switch: "autobins", folder: "src/bin", role: Role::Product },
    Kind { table: "test", switch: "autotests", folder: "tests", role: Role::Test },
    Kind { table: "example", switch: "autoexamples", folder: "examples", role: Role::Other },
    Kind { table: "bench", switch: "autobenches", folder: "benches", role: Role::Other },
];

pub(super) fn member_folders(workspace: &Workspace) -> BTreeSet<Utf8PathBuf> {
    workspace.members.iter().filter_map(|member| member.manifest_path.parent()).map(Utf8Path::to_owned).collect()
}

/// The folders of the packages that were members in `old`, and have been deleted or dropped since.
pub(super) fn former_members(workspace: &Workspace, old: Tree, new: Tree) -> BTreeSet<Utf8PathBuf> {
    let listed = |tree: Tree, key: &str| -> Vec<Utf8PathBuf> {
        let manifest = manifest(tree, &workspace.root);
        let entries = strings(manifest.get("workspace").and_then(|table| table.get(key)));
        entries.map(|entry| Utf8Path::new(entry.trim_start_matches("./").trim_end_matches('/')).to_owned()).collect()
    };
    let (members, excluded) = (listed(old, "members"), listed(old, "exclude"));
    let globs: Vec<_> =
        members.iter().filter_map(|member| Some(Glob::new(member.as_str()).ok()?.compile_matcher())).collect();
    let mut candidates = [members.clone(), listed(new, "exclude")].concat();
    for parent in members.iter().filter(|member| member.as_str().contains('*')).filter_map(|glob| glob.parent()) {
        candidates.extend(old.names_in(&workspace.root.join(parent)).iter().map(|name| parent.join(name)));
    }
    candidates.retain(|folder| globs.iter().any(|glob| glob.is_match(folder)));
    candidates.retain(|folder| members.contains(folder) || !excluded.iter().any(|outer| folder.starts_with(outer)));
    candidates.into_iter().map(|folder| workspace.root.join(folder)).collect()
}

/// The targets of the package in `folder` whose tests or doctests run.
pub(super) fn tested_targets(tree: Tree, folder: &Utf8Path) -> Vec<Target> {
    let manifest = manifest(tree, folder);
    let Some(package) = manifest.get("package") else { return Vec::new() };
    let package_name = package.get("name").and_then(Value::as_str).unwrap_or_default();
    let target = |name: &str, usual_file: Utf8PathBuf, role: Role, table: Option<&Value>, is_library: bool| {
        let path = table.and_then(|table| table.get("path")?.as_str());
        let features = strings(table.and_then(|table| table.get("required-features")));
        let no_harness = (!flag(table, "harness", true)).then(|| "harness=false".to_owned());
        Target {
            package: package_name.to_owned(),
            folder: folder.to_owned(),
            name: name.to_owned(),
            file: path.map_or(usual_file, |path| folder.join(path)),
            role,
            conditions: features.map(needs_feature).chain(no_harness).collect(),
            runs_tests: flag(table, "test", role != Role::Other),
            runs_doctests: is_library && flag(table, "doctest", true),
        }
    };
    let mut targets: Vec<Target> = Vec::new();
    if manifest.contains_key("lib") || flag(Some(package), "autolib", true) {
        targets.push(target(package_name, folder.join("src/lib.rs"), Role::Product, manifest.get("lib"), true));
    }
    for kind in &KINDS {
        let mut found = discover(tree, &folder.join(kind.folder));
        if kind.table == "bin" {
            found.insert(package_name.to_owned(), folder.join("src/main.rs"));
        }
        let declared: &[Value] = manifest.get(kind.table).and_then(Value::as_array).map_or(&[], Vec::as_slice);
        for table in declared {
            let name = table.get("name").and_then(Value::as_str).unwrap_or_default();
            let declared = target(name, found.remove(name).unwrap_or_default(), kind.role, Some(table), false);
            found.retain(|_, file| *file != declared.file);
            targets.push(declared);
        }
        // In edition 2015, declaring one target of a kind turns discovery off.
        let is_2015 = package.get("edition").is_none_or(|edition| edition.as_str() == Some("2015"));
        if flag(Some(package), kind.switch, declared.is_empty() || !is_2015) {
            targets.extend(found.into_iter().map(|(name, file)| target(&name, file, kind.role, None, false)));
        }
    }
    targets.retain(|target| target.runs_tests || target.runs_doctests);
    targets
}

/// `name.rs` and `name/main.rs` in `folder`, by name.
fn discover(tree: Tree, folder: &Utf8Path) -> BTreeMap<String, Utf8PathBuf> {
    let place = |name: String| match name.strip_suffix(".rs") {
        Some(stem) => (stem.to_owned(), folder.join(&name)),
        None => (name.clone(), folder.join(&name).join("main.rs")),
    };
    let names = tree.names_in(folder).into_iter().filter(|name| !name.starts_with('.'));
    names.map(place).filter(|(_, file)| tree.locate(file).is_some()).collect()
}

fn manifest(tree: Tree, folder: &Utf8Path) -> Table {
    tree.text(&folder.join("Cargo.toml")).and_then(|text| text.parse().ok()).unwrap_or_default()
}

fn flag(table: Option<&Value>, key: &str, default: bool) -> bool {
    table.and_then(|table| table.get(key)?.as_bool()).unwrap_or(default)
}

fn strings(array: Option<&Value>) -> impl Iterator<Item = &str> {
    array.and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str)
}
