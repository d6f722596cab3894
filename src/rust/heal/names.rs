//! One crate's modules, what the names in them stand for, and by which path a user of the crate gets at them.

use std::collections::{HashMap, VecDeque};

use quote::ToTokens;
use syn::{Attribute, Item, UseTree, Visibility};

use crate::rust::project::SourceFile;
use crate::rust::syntax::{self, Parsed};

/// Starts with `crate`, or with the name of another crate or of something in the prelude.
pub type Path = Vec<String>;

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
    /// `*` for a glob.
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

pub fn segments(path: &syn::Path) -> Path {
    path.segments.iter().map(|segment| segment.ident.to_string()).collect()
}

pub fn child(parent: &[String], name: impl ToString) -> Path {
    parent.iter().cloned().chain([name.to_string()]).collect()
}

/// Each name that a `use` brings in, with the path that it stands for.
pub fn imports(tree: &UseTree, prefix: &[String]) -> Vec<(String, Path)> {
    let named = |ident: &syn::Ident| if ident == "self" { prefix.to_vec() } else { child(prefix, ident) };
    match tree {
        UseTree::Path(path) => imports(&path.tree, &child(prefix, &path.ident)),
        UseTree::Name(name) => vec![(named(&name.ident).pop().unwrap_or_default(), named(&name.ident))],
        UseTree::Rename(rename) => vec![(rename.rename.to_string(), named(&rename.ident))],
        UseTree::Glob(_) => vec![("*".to_owned(), prefix.to_vec())],
        UseTree::Group(group) => group.items.iter().flat_map(|tree| imports(tree, prefix)).collect(),
    }
}

impl<'a> Names<'a> {
    /// The crate that starts at `root`, among its package's `files`. Only a library exports anything.
    pub fn of(root: &'a File<'a>, files: &'a [File<'a>], is_library: bool) -> Names<'a> {
        let mut names = Names::default();
        let top = vec!["crate".to_owned()];
        names.add(root, files, top.clone(), Vec::new(), &root.parsed.file.items, Vec::new());
        let mut pending: VecDeque<(Path, Path)> = is_library.then(|| (top, Vec::new())).into_iter().collect();
        let mut visited: Vec<Path> = Vec::new();
        while let Some((module, outside)) = pending.pop_front() {
            if visited.contains(&module) {
                continue;
            }
            for binding in names.bindings.get(&module).into_iter().flatten().filter(|binding| binding.public) {
                let target = binding
                    .import
                    .as_ref()
                    .map_or_else(|| child(&module, &binding.name), |it| names.resolve(&module, it));
                if binding.name == "*" {
                    pending.push_back((target, outside.clone()));
                } else if binding.name != "_" && !names.exports.contains_key(&target) {
                    names.exports.insert(target.clone(), child(&outside, &binding.name));
                    pending.push_back((target, child(&outside, &binding.name)));
                }
            }
            visited.push(module);
        }
        names
    }

    fn add(
        &mut self,
        file: &'a File<'a>,
        files: &'a [File<'a>],
        path: Path,
        inline: Vec<String>,
        items: &'a [Item],
        inherited: Vec<String>,
    ) {
        let items: Vec<&Item> = items.iter().filter(|item| !syntax::is_test_code(attributes(item))).collect();
        self.modules.push(Module {
            path: path.clone(),
            file,
            inline: inline.clone(),
            items: items.clone(),
            conditions: inherited.clone(),
        });
        for item in items {
            let (name, visibility) = match item {
                Item::Fn(it) => (&it.sig.ident, &it.vis),
                Item::Struct(it) => (&it.ident, &it.vis),
                Item::Enum(it) => (&it.ident, &it.vis),
                Item::Trait(it) => (&it.ident, &it.vis),
                Item::Type(it) => (&it.ident, &it.vis),
                Item::Mod(it) => (&it.ident, &it.vis),
                Item::Use(it) => {
                    let public = is_public(&it.vis, &it.attrs);
                    let bind = |(name, import): (String, Path)| Binding { name, import: Some(import), public };
                    self.bindings.entry(path.clone()).or_default().extend(imports(&it.tree, &[]).into_iter().map(bind));
                    continue;
                }
                _ => continue,
            };
            let binding =
                Binding { name: name.to_string(), import: None, public: is_public(visibility, attributes(item)) };
            self.bindings.entry(path.clone()).or_default().push(binding);
            let own = child(&path, name);
            self.definitions.insert(own.clone(), item);
            let Item::Mod(module) = item else { continue };
            let gates: Vec<String> = inherited.iter().cloned().chain(conditions(&module.attrs)).collect();
            if let Some((_, items)) = &module.content {
                self.add(file, files, own, child(&inline, name), items, gates);
                continue;
            }
            let krate = file.source.module.split("::").next();
            let plain = own[1..].iter().map(|name| name.trim_start_matches("r#"));
            let wanted: Vec<&str> = krate.into_iter().chain(plain).collect();
            for found in files.iter().filter(|file| file.source.module.replace("r#", "") == wanted.join("::")) {
                if !self.modules.iter().any(|known| std::ptr::eq(known.file, found)) {
                    self.add(found, files, own.clone(), Vec::new(), &found.parsed.file.items, gates.clone());
                }
            }
        }
    }

    /// Where `written`, as it stands in `module`, is defined.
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
            None => (bindings.iter().filter(|binding| binding.name == "*")).find_map(|glob| {
                self.find(&self.follow(module, glob.import.as_ref()?, depth.min(1)), name, depth.min(2))
            }),
        }
    }

    pub fn definition(&self, path: &[String]) -> Option<&'a Item> {
        self.definitions.get(path).copied()
    }

    /// What follows the crate's name, for a user of the crate.
    pub fn export(&self, path: &[String]) -> Option<&Path> {
        self.exports.get(path).filter(|_| path[0] == "crate")
    }
}

pub fn attributes(item: &Item) -> &[Attribute] {
    match item {
        Item::Fn(it) => &it.attrs,
        Item::Struct(it) => &it.attrs,
        Item::Enum(it) => &it.attrs,
        Item::Trait(it) => &it.attrs,
        Item::Type(it) => &it.attrs,
        Item::Mod(it) => &it.attrs,
        Item::Use(it) => &it.attrs,
        Item::Impl(it) => &it.attrs,
        _ => &[],
    }
}
