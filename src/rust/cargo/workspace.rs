//! A workspace's members and targets, as Cargo sees them.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::{DependencyKind, MetadataCommand, Package, Target};

use super::lockfile::{self, Lockfile};
use super::manifest::{Manifest, Origin};
use crate::base::collections::reachable;

#[derive(Clone, Debug)]
pub struct Workspace {
    /// Absolute, as are the members' paths.
    pub root: Utf8PathBuf,
    pub target_dir: Utf8PathBuf,
    /// Sorted by name.
    pub members: Vec<Package>,
}

impl Workspace {
    /// Reads the workspace that `manifest` belongs to. Nothing is resolved, so no lock file is written.
    pub fn load(manifest: &Utf8Path) -> Result<Workspace> {
        let metadata = MetadataCommand::new()
            .cargo_path("cargo")
            .manifest_path(manifest)
            .current_dir(manifest.parent().unwrap_or(manifest))
            .no_deps()
            .exec()
            .with_context(|| format!("Cargo cannot read {manifest}"))?;
        let mut members = metadata.packages;
        members.sort_by(|left, right| left.name.cmp(&right.name));
        let target_dir = metadata.build_directory.unwrap_or(metadata.target_directory);
        Ok(Workspace { root: metadata.workspace_root, target_dir, members })
    }

    pub fn member(&self, name: &str) -> Option<&Package> {
        self.members.iter().find(|member| member.name == name)
    }

    pub fn member_names(&self) -> BTreeSet<String> {
        self.members.iter().map(|member| member.name.to_string()).collect()
    }

    /// The member whose folder holds the absolute `file` most closely.
    pub fn owner(&self, file: &Utf8Path) -> Option<&Package> {
        let holders =
            self.members.iter().filter(|it| it.manifest_path.parent().is_some_and(|top| file.starts_with(top)));
        holders.max_by_key(|member| member.manifest_path.as_str().len())
    }

    /// Whether the absolute `folder` is the workspace's own or a member's.
    pub fn has_manifest_in(&self, folder: &Utf8Path) -> bool {
        self.root == folder || self.members.iter().any(|member| member.manifest_path.parent() == Some(folder))
    }

    /// The members for which `--features` takes this `name` or `package/name`.
    pub fn members_with_feature(&self, feature: &str) -> BTreeSet<String> {
        let takes = |member: &&Package| match feature.split_once('/') {
            Some((package, _)) => {
                let mut names = member.dependencies.iter().map(|used| used.rename.as_ref().unwrap_or(&used.name));
                member.name == package || names.any(|name| name == package)
            }
            None => member.features.contains_key(feature),
        };
        self.members.iter().filter(takes).map(|member| member.name.to_string()).collect()
    }

    /// The members whose tests can run code of `package`: itself, and those that depend on it.
    pub fn dependents(&self, package: &str) -> BTreeSet<String> {
        let linked = |member: &&Package| {
            let direct = self.direct_dependencies(member, |_| true);
            member.name == package || self.with_dependencies(direct).contains(package)
        };
        self.members.iter().filter(linked).map(|member| member.name.to_string()).collect()
    }

    /// The members whose code runs while other code compiles: proc macros, and what they and build scripts use.
    pub fn build_time_members(&self) -> BTreeSet<String> {
        let mut roots: Vec<String> = Vec::new();
        for member in &self.members {
            roots.extend(self.direct_dependencies(member, |kind| kind == DependencyKind::Build));
            if member.targets.iter().any(|target| target.is_proc_macro()) {
                roots.push(member.name.to_string());
            }
        }
        self.with_dependencies(roots)
    }

    /// The members that are compiled when `packages` are tested.
    pub fn needed_to_test(&self, packages: &BTreeSet<String>) -> BTreeSet<String> {
        let tested = self.members.iter().filter(|member| packages.contains(member.name.as_str()));
        let direct = tested.flat_map(|member| self.direct_dependencies(member, |_| true));
        self.with_dependencies(direct.chain(packages.iter().cloned()).collect())
    }

    /// Those of `packages` whose doctests `cargo test` runs. `--doc` would overrule the others' `doctest = false`.
    pub fn with_doctests(&self, packages: &BTreeSet<String>) -> BTreeSet<String> {
        let members = packages.iter().filter_map(|name| self.member(name));
        members.filter(|it| it.targets.iter().any(|target| target.doctest)).map(|it| it.name.to_string()).collect()
    }

    /// The names of the locked packages that come from a registry or from git.
    pub fn downloaded_packages(&self) -> BTreeSet<String> {
        let lock = Lockfile::read(&self.root, lockfile::NAME.into()).ok().and_then(Result::ok).unwrap_or_default();
        lock.packages.into_iter().filter(|locked| locked.origin != Origin::Path).map(|locked| locked.name).collect()
    }

    fn direct_dependencies(&self, member: &Package, wanted: impl Fn(DependencyKind) -> bool) -> Vec<String> {
        // Matched by name, since `[patch]` can point a registry dependency at a member.
        let local = member.dependencies.iter().filter(|dependency| self.member(&dependency.name).is_some());
        local.filter(|dependency| wanted(dependency.kind)).map(|dependency| dependency.name.clone()).collect()
    }

    fn with_dependencies(&self, names: Vec<String>) -> BTreeSet<String> {
        let linked = |member| self.direct_dependencies(member, |kind| kind != DependencyKind::Development);
        let members = names.into_iter().filter(|name| self.member(name).is_some());
        reachable(members, |name| self.member(name).map(linked).unwrap_or_default())
    }
}

/// The word for a target in manifests and flags. `None` for a library.
pub fn kind_of(target: &Target) -> Option<&'static str> {
    let kinds = [
        (target.is_bin(), "bin"),
        (target.is_test(), "test"),
        (target.is_example(), "example"),
        (target.is_bench(), "bench"),
    ];
    kinds.into_iter().find_map(|(is_kind, kind)| is_kind.then_some(kind))
}

/// Whether a target's tests are libtest's, which `cargo metadata` does not say.
pub fn uses_libtest(package: &Package, target: &Target) -> bool {
    let manifest = Manifest::of(std::fs::read_to_string(&package.manifest_path).ok());
    let table = match kind_of(target) {
        Some(kind) => manifest.declared(kind).iter().find(|table| table.name == target.name),
        None => manifest.lib.as_ref(),
    };
    table.and_then(|table| table.harness).unwrap_or(true)
}
