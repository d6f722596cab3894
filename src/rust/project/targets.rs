//! The root files of a workspace's crates.

use std::collections::BTreeSet;

use camino::Utf8PathBuf;

use super::Role;
use crate::rust::cargo::Workspace;

#[derive(Debug)]
pub struct Target {
    pub package: String,
    /// The package's folder. Absolute, as is `file`.
    pub folder: Utf8PathBuf,
    pub name: String,
    pub file: Utf8PathBuf,
    pub role: Role,
    /// What can keep it, or its tests, out of a build.
    pub conditions: BTreeSet<String>,
    /// Whether `cargo test` runs its tests.
    pub runs_tests: bool,
    pub runs_doctests: bool,
}

/// Every member's targets, libraries first.
pub fn of_workspace(workspace: &Workspace) -> Vec<Target> {
    let all = workspace.members.iter().flat_map(|member| member.targets.iter().map(move |target| (member, target)));
    let mut all: Vec<_> = all.collect();
    all.sort_by_key(|(_, target)| (role(target), target.is_bin()));
    let describe = |(member, target): (&cargo_metadata::Package, &cargo_metadata::Target)| Target {
        package: member.name.to_string(),
        folder: member.manifest_path.parent().unwrap_or(&workspace.root).to_owned(),
        name: target.name.clone(),
        file: target.src_path.clone(),
        role: role(target),
        conditions: target.required_features.iter().map(|feature| needs_feature(feature)).collect(),
        runs_tests: target.test,
        runs_doctests: target.doctest,
    };
    all.into_iter().map(describe).collect()
}

/// A required feature, as the `cfg` that has the same effect.
pub fn needs_feature(feature: &str) -> String {
    format!("cfg(feature={feature:?})")
}

fn role(target: &cargo_metadata::Target) -> Role {
    if target.is_test() {
        Role::Test
    } else if target.is_example() || target.is_bench() || target.is_custom_build() {
        Role::Other
    } else {
        Role::Product
    }
}
