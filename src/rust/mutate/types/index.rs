//! Finds the declaration behind a type's name. A file is parsed only when a search of the text points at it.

use std::collections::HashMap;
use std::sync::{LazyLock, OnceLock};

use itertools::Itertools;
use regex::Regex;

use super::shape::Named;
use super::summary::{Definition, Summary};
use crate::base::text::regex;
use crate::rust::project::SourceFile;
use crate::rust::syntax::{self, Parsed};

static DECLARATION: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?-u)\b(?:struct|enum|type|Default\s+for)\s+(?:\w+::)*(\w+)"));

/// The types of one workspace.
pub(in crate::rust::mutate) struct Index<'a> {
    pub sources: &'a [SourceFile],
    /// The crates that its members depend on, apart from each other.
    dependencies: Vec<String>,
    summaries: Vec<OnceLock<Summary>>,
    /// From a name to the files that seem to declare it, or a `Default` for it.
    mentions: OnceLock<HashMap<String, Vec<usize>>>,
}

/// The index, as seen from one file.
pub(in crate::rust::mutate) struct Types<'a> {
    index: &'a Index<'a>,
    pub(super) file: usize,
    /// Names of the functions that the file declares.
    functions: Vec<String>,
}

pub(super) enum Origin<'a> {
    /// Declared in the workspace, with the tokens of a handwritten `impl Default` if there is one.
    Local(&'a Definition, Option<&'a str>),
    /// The full path of a type from the standard library, or of one whose origin the sources do not show.
    Standard(Vec<String>),
    /// The name of a type from a dependency.
    Foreign(String),
}

impl<'a> Index<'a> {
    pub fn new(sources: &'a [SourceFile], dependencies: Vec<String>) -> Index<'a> {
        let summaries = sources.iter().map(|_| OnceLock::new()).collect();
        Index { sources, dependencies, summaries, mentions: OnceLock::new() }
    }

    /// `parsed` is the text of the source at position `file`, and `functions` are the names that it declares.
    pub fn seen_from(&'a self, file: usize, parsed: &Parsed, mut functions: Vec<String>) -> Types<'a> {
        self.summaries[file].get_or_init(|| Summary::of(&parsed.file.items, file));
        functions.sort();
        Types { index: self, file, functions }
    }

    fn summary(&self, file: usize) -> &Summary {
        let parse = || syntax::parse(&self.sources[file].text).map(|parsed| Summary::of(&parsed.file.items, file));
        self.summaries[file].get_or_init(|| parse().unwrap_or_default())
    }

    fn mentions(&self, name: &str) -> &[usize] {
        let mentions = self.mentions.get_or_init(|| {
            let mut mentions: HashMap<String, Vec<usize>> = HashMap::new();
            for (file, source) in self.sources.iter().enumerate() {
                for declaration in DECLARATION.find_iter(&source.text) {
                    let name = declaration.as_str().rsplit(|mark: char| mark == ':' || mark.is_whitespace()).next();
                    mentions.entry(name.unwrap_or_default().to_owned()).or_default().push(file);
                }
            }
            mentions.values_mut().for_each(Vec::dedup);
            mentions
        });
        mentions.get(name).map_or(&[], Vec::as_slice)
    }

    /// The file that declares the type at `path`, as seen from the file `from`.
    fn declaring_file(&self, path: &[String], from: usize) -> Option<usize> {
        let (name, qualifiers) = path.split_last()?;
        let source = &self.sources[from];
        let modules = |file: usize| self.sources[file].module.split("::");
        let is_visible = |&file: &usize| match self.sources[file].packages.first() == source.packages.first() {
            true => self.sources[file].role <= source.role,
            false => modules(file).next() == qualifiers.first().map(String::as_str),
        };
        let mut files = self.mentions(name).iter().copied().filter(is_visible).sorted_by_key(|&file| {
            let named = modules(file).filter(|module| qualifiers.iter().any(|qualifier| qualifier == module)).count();
            let shared = modules(file).zip(modules(from)).take_while(|(one, other)| one == other).count();
            (std::cmp::Reverse(named), file == from, std::cmp::Reverse(shared))
        });
        files.find(|&file| self.summary(file).definitions.contains_key(name))
    }

    fn local(&self, name: &str, file: usize) -> Origin<'_> {
        let owner = self.sources[file].packages.first();
        let elsewhere = || {
            let files = self.mentions(name).iter().filter(|&&other| self.sources[other].packages.first() == owner);
            let summaries = files.map(|&other| self.summary(other));
            summaries.filter(|other| !other.definitions.contains_key(name)).find_map(|other| other.defaults.get(name))
        };
        let summary = self.summary(file);
        Origin::Local(&summary.definitions[name], summary.defaults.get(name).or_else(elsewhere).map(String::as_str))
    }
}

impl<'a> Types<'a> {
    pub fn declares_function(&self, name: &str) -> bool {
        self.functions.binary_search_by(|function| function.as_str().cmp(name)).is_ok()
    }

    /// By the text alone, so it may say so of a comment.
    pub fn workspace_declares_function(&self, name: &str) -> bool {
        let declaration = format!("fn {name}");
        let declares = |text: &str| text.split(&declaration).skip(1).any(|rest| rest.starts_with(['(', '<']));
        self.index.sources.iter().any(|source| declares(&source.text))
    }

    /// Whether a type that this file calls `name` is declared in the workspace.
    pub fn is_declared(&self, name: &str) -> bool {
        let named = Named { path: vec![name.to_owned()], arguments: Vec::new(), file: self.file };
        matches!(self.origin(&named), Origin::Local(Definition::Data { .. }, _))
    }

    pub(super) fn origin(&self, named: &Named) -> Origin<'a> {
        let index = self.index;
        let summary = index.summary(named.file);
        let written = named.path.strip_prefix(&[String::new()]).unwrap_or(&named.path);
        if let [name] = written
            && summary.definitions.contains_key(name)
        {
            return index.local(name, named.file);
        }
        let path = summary.imports.expand(written);
        let (root, name) = (&path[0], &path[path.len() - 1]);
        let is_built_in = path.len() == 1
            && (name.starts_with(char::is_lowercase)
                || matches!(name.as_str(), "Option" | "Result" | "Vec" | "String" | "Box"));
        if is_built_in || matches!(root.as_str(), "std" | "core" | "alloc") {
            Origin::Standard(path)
        } else if index.dependencies.contains(root) {
            Origin::Foreign(name.clone())
        } else {
            index
                .declaring_file(&path, named.file)
                .map_or_else(|| Origin::Standard(path.clone()), |file| index.local(name, file))
        }
    }
}
