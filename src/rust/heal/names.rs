//! One crate's modules, what the names in them stand for, and by which path a user of the crate gets at them.

use std::collections::{HashMap, HashSet, VecDeque};

use quote::ToTokens;
use syn::{Attribute, Item, Visibility};

use crate::rust::names::{GLOB, Path, child, flatten_use};
use crate::rust::project::SourceFile;
use crate::rust::syntax::{self, Parsed};

/// How many imports of imports are followed.
const DEEPEST_IMPORT: usize = 6;

pub struct File<'a> {
    pub source: &'a SourceFile,
    pub parsed: Parsed,
}

pub struct Module<'a> {
    pub path: Path,
    pub file: &'a File<'a>,
    /// The part of `path` that lies within the file.
    pub inline: Vec<String>,
    pub items: Vec<&'a Item>,
    /// The `cfg` attributes on the way to it.
    pub conditions: Vec<String>,
}

struct Binding {
    name: String,
    /// As written. `None` for a definition.
    import: Option<Path>,
    public: bool,
}

#[derive(Default)]
pub struct Names<'a> {
    /// The root is first.
    pub modules: Vec<Module<'a>>,
    bindings: HashMap<Path, Vec<Binding>>,
    definitions: HashMap<Path, &'a Item>,
    exports: HashMap<Path, Path>,
}

pub fn conditions(attributes: &[Attribute]) -> impl Iterator<Item = String> {
    attributes.iter().filter(|it| it.path().is_ident("cfg")).map(|it| format!("#[{}]", it.meta.to_token_stream()))
}

/// `pub`, and not hidden from the documentation.
pub fn is_public(visibility: &Visibility, attributes: &[Attribute]) -> bool {
    let hides = |it: &Attribute| it.meta.to_token_stream().to_string() == "doc (hidden)";
    matches!(visibility, Visibility::Public(_)) && !attributes.iter().any(hides)
}

impl<'a> Names<'a> {
    /// The crate that starts at `root`, among its package's `files`. Only a library exports anything.
    pub fn of(root: &'a File<'a>, files: &'a [File<'a>], is_library: bool) -> Names<'a> {
        let mut names = Names::default();
        let top = vec!["crate".to_owned()];
        names.add_file(root, files, &top, &[]);
        let mut pending: VecDeque<(Path, Path)> = is_library.then(|| (top, Vec::new())).into_iter().collect();
        let mut visited = HashSet::new();
        while let Some((module, outside)) = pending.pop_front() {
            if !visited.insert(module.clone()) {
                continue;
            }
            for binding in names.bindings.get(&module).into_iter().flatten().filter(|binding| binding.public) {
                let target = binding
                    .import
                    .as_ref()
                    .map_or_else(|| child(&module, &binding.name), |it| names.resolve(&module, it));
                if binding.name == GLOB {
                    pending.push_back((target, outside.clone()));
                } else if binding.name != "_" && !names.exports.contains_key(&target) {
                    names.exports.insert(target.clone(), child(&outside, &binding.name));
                    pending.push_back((target, child(&outside, &binding.name)));
                }
            }
        }
        names
    }

    /// Adds the module at `path` that is `file`, and the modules below it. `gates` are the `cfg`s on the way to it.
    fn add_file(&mut self, file: &'a File<'a>, files: &'a [File<'a>], path: &[String], gates: &[String]) {
        let module = |inline: Vec<String>, conditions: Vec<String>| Module {
            path: [path, &inline].concat(),
            file,
            inline,
            items: Vec::new(),
            conditions,
        };
        self.modules.push(module(Vec::new(), gates.to_vec()));
        for syntax::Item { name, attributes, context, .. } in syntax::items(&file.parsed) {
            let Some(item) = context.node.filter(|_| !context.is_local && !context.is_test_code) else { continue };
            let parent = [path, &context.modules].concat();
            self.modules.iter_mut().rfind(|it| it.path == parent).into_iter().for_each(|it| it.items.push(item));
            let bindings = self.bindings.entry(parent.clone()).or_default();
            let visibility = match item {
                Item::Fn(it) => &it.vis,
                Item::Struct(it) => &it.vis,
                Item::Enum(it) => &it.vis,
                Item::Trait(it) => &it.vis,
                Item::Type(it) => &it.vis,
                Item::Mod(it) => &it.vis,
                Item::Use(it) => {
                    let public = is_public(&it.vis, attributes);
                    let bind = |(name, import)| Binding { name, import: Some(import), public };
                    bindings.extend(flatten_use(&it.tree).into_iter().map(bind));
                    continue;
                }
                _ => continue,
            };
            let own = child(&parent, &name);
            bindings.push(Binding { name: name.clone(), import: None, public: is_public(visibility, attributes) });
            self.definitions.insert(own.clone(), item);
            let Item::Mod(declared) = item else { continue };
            let around = context.attributes.iter().flat_map(|attributes| conditions(attributes));
            let gates: Vec<String> = gates.iter().cloned().chain(around).collect();
            if declared.content.is_some() {
                self.modules.push(module(child(&context.modules, name), gates));
                continue;
            }
            let krate = file.source.module.split("::").next().unwrap_or_default();
            let wanted = format!("{krate}::{}", own[1..].join("::")).replace("r#", "");
            for found in files.iter().filter(|file| file.source.module.replace("r#", "") == wanted) {
                if !self.modules.iter().any(|known| std::ptr::eq(known.file, found)) {
                    self.add_file(found, files, &own, &gates);
                }
            }
        }
    }

    /// Where `written`, as it stands in `module`, is defined. The result starts with `crate`, or with the name of
    /// another crate or of something in the prelude.
    pub fn resolve(&self, module: &[String], written: &[String]) -> Path {
        self.follow(module, written, DEEPEST_IMPORT)
    }

    fn follow(&self, module: &[String], written: &[String], depth: usize) -> Path {
        let mut at = module.to_vec();
        for (index, name) in written.iter().enumerate() {
            at = match name.as_str() {
                "crate" => vec![name.clone()],
                "self" => at,
                "super" => at[..at.len().saturating_sub(1).max(1)].to_vec(),
                _ if index > 0 => self.find(&at, name, depth).unwrap_or_else(|| child(&at, name)),
                // In edition 2015 an import starts at the root.
                _ => (self.find(&at, name, depth))
                    .or_else(|| Some(child(&at[..1], name)).filter(|path| self.definitions.contains_key(path)))
                    .unwrap_or_else(|| vec![name.clone()]),
            };
        }
        at
    }

    fn find(&self, module: &[String], name: &str, depth: usize) -> Option<Path> {
        let (bindings, depth) = (self.bindings.get(module)?, depth.checked_sub(1)?);
        // `mod wrap;` and `pub use wrap::wrap;` share a name, and the import starts with the module.
        let named = bindings.iter().filter(|binding| binding.name == name).min_by_key(|it| it.import.is_some());
        match named.map(|binding| &binding.import) {
            Some(None) => Some(child(module, name)),
            Some(Some(import)) => Some(self.follow(module, import, depth)),
            None => (bindings.iter().filter(|binding| binding.name == GLOB)).find_map(|glob| {
                self.find(&self.follow(module, glob.import.as_ref()?, depth.min(1)), name, depth.min(2))
            }),
        }
    }

    pub fn definition(&self, path: &[String]) -> Option<&'a Item> {
        self.definitions.get(path).copied()
    }

    pub fn definitions(&self) -> impl Iterator<Item = (&Path, &'a Item)> {
        self.definitions.iter().map(|(path, item)| (path, *item))
    }

    /// What follows the crate's name, for a user of the crate.
    pub fn export(&self, path: &[String]) -> Option<&Path> {
        self.exports.get(path).filter(|_| path[0] == "crate")
    }
}
