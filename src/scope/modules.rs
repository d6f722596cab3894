//! Follows targets to their files, by rustc's rules for modules.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::sync::Arc;

use anyhow::{Context, Result};
use camino::{Utf8Component, Utf8Path, Utf8PathBuf};
use cargo_metadata::{Package, Target};
use rayon::prelude::*;

use super::declarations::{self, Child, Declaration, Declarations, Gate};
use super::{Role, SourceFile, paths};
use crate::cargo::Workspace;

/// Changes to the working tree, by path from the root: a file's other content, or `None` for no file.
pub type Overlay = BTreeMap<Utf8PathBuf, Option<Vec<u8>>>;

/// One way in which a target gets to a file.
#[derive(Clone, Debug)]
pub(super) struct Reach<'a> {
    pub member: &'a Package,
    /// Absolute, and as rustc spells it: children are looked for beside a link, not beside its target.
    pub file: Utf8PathBuf,
    /// The children of `a.rs` are in the folder `a`; those of a root, a `mod.rs` or a `#[path]` file are beside it.
    pub own_folder: Option<String>,
    pub module: String,
    pub role: Role,
    pub conditional: bool,
}

struct Loaded {
    text: Arc<str>,
    declarations: Declarations,
}

/// The root file of every target, libraries first.
pub(super) fn targets(workspace: &Workspace) -> Vec<Reach<'_>> {
    let all = workspace.members.iter().flat_map(|member| member.targets.iter().map(move |target| (member, target)));
    let mut all: Vec<(&Package, &Target)> = all.collect();
    all.sort_by_key(|(_, target)| (role(target), target.is_bin()));
    all.into_iter().map(|(member, target)| Reach::of_target(member, target)).collect()
}

fn role(target: &Target) -> Role {
    if target.is_test() {
        Role::Test
    } else if target.is_example() || target.is_bench() || target.is_custom_build() {
        Role::Other
    } else {
        Role::Product
    }
}

/// The files inside `root` that `pending` leads to, as they are with `overlay` applied. Sorted by path.
pub(super) fn sources(root: &Utf8Path, overlay: &Overlay, mut pending: Vec<Reach>) -> Result<Vec<SourceFile>> {
    let tree = Tree { root, overlay };
    let mut loaded: BTreeMap<Utf8PathBuf, Result<Loaded>> = BTreeMap::new();
    let mut reaches: BTreeMap<Utf8PathBuf, Vec<Reach>> = BTreeMap::new();
    let mut seen = HashSet::new();
    // One level of the module tree at a time, so that its files are read in parallel and the order is fixed.
    while !pending.is_empty() {
        let level: Vec<(Utf8PathBuf, Reach)> =
            pending.drain(..).filter_map(|reach| Some((tree.locate(&reach.file)?, reach))).collect();
        let unread: HashSet<&Utf8PathBuf> =
            level.iter().map(|(real, _)| real).filter(|real| !loaded.contains_key(*real)).collect();
        loaded.par_extend(unread.into_par_iter().map(|real| (real.clone(), tree.load(real))));
        for (real, reach) in level {
            let file: &Loaded = match &loaded[&real] {
                Ok(file) => file,
                Err(_) if reach.conditional || reach.role == Role::Other => continue,
                Err(error) => anyhow::bail!("{error:#}"),
            };
            let reach: Reach = reach.behind(file.declarations.gate);
            let folder: Option<Utf8PathBuf> = reach.file.parent().and_then(|folder| paths::real(folder).ok());
            let place = (real.clone(), folder, reach.own_folder.clone());
            if seen.insert((place, &reach.member.id, reach.role, reach.conditional)) {
                pending.extend(file.declarations.children.iter().filter_map(|child| reach.follow(child, &tree)));
                reaches.entry(real).or_default().push(reach);
            }
        }
    }
    let source = |(real, reaches): (Utf8PathBuf, Vec<Reach>)| {
        let text: Arc<str> = loaded[&real].as_ref().ok()?.text.clone();
        Some(describe(paths::from_root(root, &real)?, &real, text, reaches))
    };
    Ok(reaches.into_iter().filter_map(source).collect())
}

fn describe(path: Utf8PathBuf, real: &Utf8Path, text: Arc<str>, mut reaches: Vec<Reach>) -> SourceFile {
    // Among equals, the owner is the member whose folder holds the file most closely.
    let distance =
        |reach: &Reach| real.ancestors().position(|folder| Some(folder) == reach.member.manifest_path.parent());
    reaches.sort_by_key(|reach| (reach.role, distance(reach).unwrap_or(usize::MAX), reach.conditional));
    let mut packages: Vec<String> = Vec::new();
    for name in reaches.iter().map(|reach| reach.member.name.to_string()) {
        if !packages.contains(&name) {
            packages.push(name);
        }
    }
    let owner: &Reach = &reaches[0];
    let conditional = reaches.iter().all(|reach| reach.role != owner.role || reach.conditional);
    SourceFile { path, text, packages, module: owner.module.clone(), role: owner.role, conditional }
}

impl<'a> Reach<'a> {
    pub fn of_target(member: &'a Package, target: &Target) -> Reach<'a> {
        Reach {
            member,
            file: target.src_path.clone(),
            own_folder: None,
            module: target.name.replace('-', "_"),
            role: role(target),
            conditional: !target.required_features.is_empty(),
        }
    }

    fn behind(self, gate: Gate) -> Reach<'a> {
        let role: Role = if gate.test_only { Role::Test } else { self.role };
        Reach { role, conditional: self.conditional || gate.conditional, ..self }
    }

    fn follow(&self, declaration: &Declaration, tree: &Tree) -> Option<Reach<'a>> {
        let child: Reach = self.follow_from(self.own_folder.as_deref(), declaration, tree).or_else(|| {
            // A macro that declares modules is as a rule called by the parent of the file that defines it.
            declaration.in_definition.then(|| self.follow_from(None, declaration, tree)).flatten()
        })?;
        Some(child.behind(declaration.gate))
    }

    fn follow_from(&self, mut own_folder: Option<&str>, declaration: &Declaration, tree: &Tree) -> Option<Reach<'a>> {
        let beside: &Utf8Path = self.file.parent()?;
        let (mut folder, mut module) = (beside.to_owned(), self.module.clone());
        for parent in &declaration.parents {
            match (&parent.path, own_folder.take()) {
                (Some(path), _) => folder.push(path),
                (None, own_folder) => folder.extend(own_folder.into_iter().chain([parent.name.as_str()])),
            }
            module = format!("{module}::{}", parent.name);
        }
        let candidates: Vec<(Utf8PathBuf, Option<String>)> = match &declaration.child {
            Child::Include(path) => vec![(beside.join(path), None)],
            Child::Module(child) => {
                let name: &str = &child.name;
                module = format!("{module}::{name}");
                match &child.path {
                    Some(path) => vec![(folder.join(path), None)],
                    None => {
                        folder.extend(own_folder);
                        vec![
                            (folder.join(format!("{name}.rs")), Some(name.to_owned())),
                            (folder.join(name).join("mod.rs"), None),
                        ]
                    }
                }
            }
        };
        let (file, own_folder) = candidates.into_iter().find(|(file, _)| tree.locate(file).is_some())?;
        Some(Reach { file, own_folder, module, ..*self })
    }
}

/// The disk, seen through an overlay.
struct Tree<'a> {
    root: &'a Utf8Path,
    overlay: &'a Overlay,
}

impl Tree<'_> {
    /// The real path of `file`, if there is such a file.
    fn locate(&self, file: &Utf8Path) -> Option<Utf8PathBuf> {
        let real: Utf8PathBuf = paths::real(file).unwrap_or_else(|_| without_dots(file));
        self.overlaid(&real).map_or_else(|| file.is_file(), Option::is_some).then_some(real)
    }

    fn overlaid(&self, real: &Utf8Path) -> Option<&Option<Vec<u8>>> {
        self.overlay.get(real.strip_prefix(self.root).ok()?)
    }

    fn load(&self, real: &Utf8Path) -> Result<Loaded> {
        let name: &Utf8Path = real.strip_prefix(self.root).unwrap_or(real);
        let text: Arc<str> = match self.overlaid(real) {
            Some(content) => String::from_utf8_lossy(content.as_deref().unwrap_or_default()).into(),
            None => {
                let content: Vec<u8> = fs::read(real).with_context(|| format!("cannot read {name}"))?;
                String::from_utf8(content)
                    .with_context(|| format!("{name} must be saved as UTF-8 for rustc to read it"))?
                    .into()
            }
        };
        Ok(Loaded { declarations: declarations::find(&text), text })
    }
}

/// Resolves `..` in the path of a file that only the overlay has.
fn without_dots(file: &Utf8Path) -> Utf8PathBuf {
    let mut plain = Utf8PathBuf::new();
    for component in file.components() {
        match component {
            Utf8Component::ParentDir => _ = plain.pop(),
            other => plain.push(other),
        }
    }
    plain
}
