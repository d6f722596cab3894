//! Follows targets to their files, by rustc's rules for modules.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use anyhow::{Result, bail};
use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use rayon::prelude::*;

use super::cfg::Cfg;
use super::declarations::{self, Child, Declaration, Declarations};
use super::targets::Target;
use super::{Role, SourceFile};
use crate::base::paths;
use crate::engine::scope::Tree;

/// A file, with each distinct way in which a target gets to it.
pub struct Reached<'a> {
    pub text: Arc<str>,
    pub reaches: Vec<Reach<'a>>,
}

pub struct Reach<'a> {
    pub target: &'a Target,
    pub cfg: Cfg,
    /// Absolute, and as rustc spells it: children are looked for beside a link, not beside its target.
    file: Utf8PathBuf,
    /// The children of `a.rs` are in the folder `a`; those of a root, a `mod.rs` or a `#[path]` file are beside it.
    own_folder: Option<String>,
    module: String,
}

/// The files inside the root that `targets` lead to, sorted by path.
pub fn sources(tree: Tree, targets: &[Target]) -> Result<Vec<SourceFile>> {
    Ok(reach(tree, targets)?.into_iter().map(|(path, reached)| describe(tree.root, path, reached)).collect())
}

/// The files inside the root that `targets` lead to, by their paths from it.
pub fn reach<'a>(tree: Tree, targets: &'a [Target]) -> Result<BTreeMap<Utf8PathBuf, Reached<'a>>> {
    let mut pending: Vec<Reach> = targets.iter().map(Reach::of_target).collect();
    let mut loaded: BTreeMap<Utf8PathBuf, Result<(Declarations, Arc<str>)>> = BTreeMap::new();
    let mut reached: BTreeMap<Utf8PathBuf, Reached> = BTreeMap::new();
    let mut seen = HashSet::new();
    // One level of the module tree at a time, so that its files are read in parallel and the order is fixed.
    while !pending.is_empty() {
        let level: Vec<(Utf8PathBuf, Reach)> =
            pending.drain(..).filter_map(|reach| Some((tree.locate(&reach.file)?, reach))).collect();
        let unread: HashSet<&Utf8PathBuf> =
            level.iter().map(|(real, _)| real).filter(|real| !loaded.contains_key(*real)).collect();
        let load = |real: &Utf8Path| tree.read(real).map(|text| (declarations::find(&text), text.into()));
        loaded.par_extend(unread.into_par_iter().map(|real| (real.clone(), load(real))));
        for (real, reach) in level {
            let (declarations, text) = match &loaded[&real] {
                Ok(file) => file,
                Err(_) if reach.is_conditional() || reach.role() == Role::Other => continue,
                Err(error) => bail!("{error:#}"),
            };
            let reach = reach.behind(&declarations.cfg);
            let folder = reach.file.parent().and_then(|folder| paths::real(folder).ok());
            let Target { package, runs_tests, runs_doctests, .. } = reach.target;
            let manner = (package, runs_tests, runs_doctests, reach.role(), reach.is_conditional());
            if !seen.insert((real.clone(), folder, reach.own_folder.clone(), manner)) {
                continue;
            }
            pending.extend(declarations.children.iter().filter_map(|child| reach.follow(child, tree)));
            if let Some(path) = paths::from_root(tree.root, &real) {
                let unseen = || Reached { text: text.clone(), reaches: Vec::new() };
                reached.entry(path).or_insert_with(unseen).reaches.push(reach);
            }
        }
    }
    Ok(reached)
}

fn describe(root: &Utf8Path, path: Utf8PathBuf, Reached { text, mut reaches }: Reached) -> SourceFile {
    // Among equals, the owner is the member whose folder holds the file most closely.
    let real = root.join(&path);
    let distance = |reach: &Reach| real.ancestors().position(|folder| folder == reach.target.folder);
    reaches.sort_by_key(|reach| (reach.role(), distance(reach).unwrap_or(usize::MAX), reach.is_conditional()));
    let packages = reaches.iter().map(|reach| reach.target.package.clone()).unique().collect();
    let owner = &reaches[0];
    let conditional = reaches.iter().all(|reach| reach.role() != owner.role() || reach.is_conditional());
    SourceFile { path, text, packages, module: owner.module.clone(), role: owner.role(), conditional }
}

impl<'a> Reach<'a> {
    fn of_target(target: &Target) -> Reach<'_> {
        let cfg = Cfg { test_only: false, conditions: target.conditions.clone() };
        Reach { target, cfg, file: target.file.clone(), own_folder: None, module: target.name.replace('-', "_") }
    }

    pub fn role(&self) -> Role {
        if self.cfg.test_only { Role::Test } else { self.target.role }
    }

    fn is_conditional(&self) -> bool {
        !self.cfg.conditions.is_empty()
    }

    fn behind(self, cfg: &Cfg) -> Reach<'a> {
        Reach { cfg: self.cfg.and(cfg), ..self }
    }

    fn follow(&self, declaration: &Declaration, tree: Tree) -> Option<Reach<'a>> {
        let child = self.follow_from(self.own_folder.as_deref(), declaration, tree).or_else(|| {
            // A macro that declares modules is as a rule called by the parent of the file that defines it.
            declaration.in_definition.then(|| self.follow_from(None, declaration, tree)).flatten()
        })?;
        Some(child.behind(&declaration.cfg))
    }

    fn follow_from(&self, mut own_folder: Option<&str>, declaration: &Declaration, tree: Tree) -> Option<Reach<'a>> {
        let beside = self.file.parent()?;
        let (mut folder, mut module) = (beside.to_owned(), self.module.clone());
        for parent in &declaration.parents {
            match (&parent.path, own_folder.take()) {
                (Some(path), _) => folder.push(path),
                (None, own_folder) => folder.extend(own_folder.into_iter().chain([parent.name.as_str()])),
            }
            module = format!("{module}::{}", parent.name);
        }
        let candidates = match &declaration.child {
            Child::Include(path) => vec![(beside.join(path), None)],
            Child::Module(child) => {
                let name = &child.name;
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
        Some(Reach { target: self.target, file, own_folder, module, cfg: self.cfg.clone() })
    }
}
