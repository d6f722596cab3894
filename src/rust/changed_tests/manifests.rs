//! The targets that `cargo test` runs, read from manifests, since Cargo cannot be asked about a tree that is not on disk.

use std::collections::{BTreeMap, BTreeSet};

use camino::{Utf8Path, Utf8PathBuf};

use crate::engine::scope::Tree;
use crate::rust::cargo::Workspace;
use crate::rust::cargo::manifest::{self, Manifest, TargetTable};
use crate::rust::project::Role;
use crate::rust::project::targets::{Target, needs_feature};

/// The kinds of target that a package can have many of, and the folders where Cargo looks for them.
const KINDS: [(&str, &str, Role); 4] = [
    ("bin", "src/bin", Role::Product),
    ("test", "tests", Role::Test),
    ("example", "examples", Role::Other),
    ("bench", "benches", Role::Other),
];

pub(super) fn member_folders(workspace: &Workspace) -> BTreeSet<Utf8PathBuf> {
    workspace.members.iter().filter_map(|member| member.manifest_path.parent()).map(Utf8Path::to_owned).collect()
}

/// The folders of the packages that were members in `old`, and have been deleted or dropped since.
pub(super) fn former_members(workspace: &Workspace, old: Tree, new: Tree) -> BTreeSet<Utf8PathBuf> {
    let [before, now] = [old, new].map(|tree| read(tree, &workspace.root).workspace.unwrap_or_default());
    let paths = |entries: &[String]| -> Vec<Utf8PathBuf> {
        entries.iter().map(|entry| entry.trim_start_matches("./").trim_end_matches('/').into()).collect()
    };
    let (members, excluded) = (paths(&before.members), paths(&before.exclude));
    let mut candidates = [members.clone(), paths(&now.exclude)].concat();
    for parent in members.iter().filter(|member| member.as_str().contains('*')).filter_map(|glob| glob.parent()) {
        candidates.extend(old.names_in(&workspace.root.join(parent)).iter().map(|name| parent.join(name)));
    }
    candidates.retain(|folder| before.lists(folder));
    candidates.retain(|folder| members.contains(folder) || !excluded.iter().any(|outer| folder.starts_with(outer)));
    candidates.into_iter().map(|folder| workspace.root.join(folder)).collect()
}

/// The targets of the package in `folder` whose tests or doctests run.
pub(super) fn tested_targets(tree: Tree, folder: &Utf8Path) -> Vec<Target> {
    let manifest = read(tree, folder);
    let Some(package) = manifest.package.get("name").and_then(|name| name.as_str()) else { return Vec::new() };
    let target = |name: &str, usual_file: Utf8PathBuf, role: Role, table: &TargetTable| {
        let no_harness = (table.harness == Some(false)).then(|| "harness=false".to_owned());
        Target {
            package: package.to_owned(),
            folder: folder.to_owned(),
            name: name.to_owned(),
            file: table.path.as_ref().map_or(usual_file, |path| folder.join(path)),
            role,
            conditions: table.required_features.iter().map(|it| needs_feature(it)).chain(no_harness).collect(),
            runs_tests: table.test.unwrap_or(role != Role::Other),
            runs_doctests: false,
        }
    };
    let (mut targets, undeclared) = (Vec::new(), TargetTable::default());
    if manifest.lib.is_some() || manifest.package.get("autolib").is_none_or(|on| on.as_bool() != Some(false)) {
        let table = manifest.lib.as_ref().unwrap_or(&undeclared);
        let runs_doctests = table.doctest.unwrap_or(true);
        targets.push(Target { runs_doctests, ..target(package, folder.join("src/lib.rs"), Role::Product, table) });
    }
    for (kind, usual_folder, role) in KINDS {
        let mut found = discover(tree, &folder.join(usual_folder));
        found.extend((kind == "bin").then(|| (package.to_owned(), folder.join("src/main.rs"))));
        for table in manifest.declared(kind) {
            let declared = target(&table.name, found.remove(&table.name).unwrap_or_default(), role, table);
            found.retain(|_, file| *file != declared.file);
            targets.push(declared);
        }
        if manifest.discovers(kind) {
            targets.extend(found.into_iter().map(|(name, file)| target(&name, file, role, &undeclared)));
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

fn read(tree: Tree, folder: &Utf8Path) -> Manifest {
    Manifest::of(tree.text(&folder.join(manifest::NAME)))
}
