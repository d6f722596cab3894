//! Finds the functions that the search must stay out of, since it calls code with invented arguments.
//!
//! The search is stopped at the entry of each such function, so only a function's own text matters here, not its callees
//! in the workspace. Names are matched without types, and a doubt counts as an effect.

mod declarations;
mod known;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::ops::Range;

use proc_macro2::TokenStream;

use super::names::File;
use crate::rust::cargo::Workspace;
use crate::rust::schemata::Function;
use declarations::{Declarations, Suspect, names_file_path};

/// Words that can stand before `::` without being part of the path.
const KEYWORDS: &[&str] = &[
    "as", "break", "const", "dyn", "else", "for", "if", "impl", "in", "let", "match", "mut", "return", "use", "while",
];

/// The indices of the `functions` that may reach files, processes, the network, the clock or an unknown crate.
pub fn barred_functions(workspace: &Workspace, files: &[File], functions: &[Function]) -> Vec<usize> {
    let effects = Effects::of(files, Dependencies::of(workspace, files));
    let is_barred = |function: &Function| {
        let file = files.iter().position(|file| file.source.path == function.file);
        !function.is_test_code && (function.hints.clock || file.is_none_or(|file| effects.bar(file, &function.body)))
    };
    (0..functions.len()).filter(|index| is_barred(&functions[*index])).collect()
}

/// Other crates, by the names that code uses for them.
#[derive(Default)]
struct Dependencies {
    pure: BTreeSet<String>,
    /// Libraries whose own functions have probes.
    members: BTreeSet<String>,
    unknown: BTreeSet<String>,
}

impl Dependencies {
    fn of(workspace: &Workspace, files: &[File]) -> Dependencies {
        let mut all = Dependencies::default();
        for used in workspace.members.iter().flat_map(|member| &member.dependencies) {
            let is_published = used.source.as_ref().is_some_and(|source| source.is_crates_io());
            let member = workspace.member(&used.name).filter(|_| used.rename.is_none() && used.path.is_some());
            let library = member.and_then(|member| member.targets.iter().find(|it| it.is_lib() || it.is_rlib()));
            let name = used.rename.as_ref().unwrap_or(&used.name).replace('-', "_");
            match library.filter(|library| files.iter().any(|file| file.source.module == library.name)) {
                Some(library) => all.members.insert(library.name.clone()),
                None if is_published && known::PURE_CRATES.contains(&used.name.as_str()) => all.pure.insert(name),
                None => all.unknown.insert(name),
            };
        }
        // A binary names its package's library without depending on it.
        all.members.extend(files.iter().map(|file| file.source.module.clone()).filter(|name| !name.contains("::")));
        all
    }

    fn is_pure(&self, name: &str) -> bool {
        known::BUILT_IN_ROOTS.contains(&name) || (self.pure.contains(name) && !self.unknown.contains(name))
    }
}

/// The names that lead outside in one file.
#[derive(Default)]
struct FileScope {
    imported: BTreeSet<String>,
    /// An unknown crate's trait may be in scope, so a method of any type may be that crate's.
    has_unknown_trait: bool,
    barred: Vec<Range<usize>>,
}

#[derive(Default)]
struct Effects<'a> {
    files: &'a [File<'a>],
    dependencies: Dependencies,
    /// Both in the order of `files`.
    declarations: Vec<Declarations>,
    scopes: Vec<FileScope>,
    /// The names that lead outside wherever they stand; only after a dot; only before `::`; and only after a module.
    names: BTreeSet<String>,
    fields: BTreeSet<String>,
    modules: BTreeSet<String>,
    imported_anywhere: BTreeSet<String>,
    has_unknown_macros: bool,
}

impl<'a> Effects<'a> {
    /// `files` are all of the workspace's, since names are used far from their declarations.
    fn of(files: &'a [File<'a>], dependencies: Dependencies) -> Effects<'a> {
        let mut effects = Effects { files, modules: dependencies.unknown.clone(), dependencies, ..Effects::default() };
        let mut pending = Vec::new();
        for (index, file) in files.iter().enumerate() {
            let mut found = declarations::find(&file.parsed);
            pending.extend(found.suspects.drain(..).map(|(words, suspect)| (index, words, suspect)));
            effects.names.extend(found.foreign_functions.drain(..));
            effects.declarations.push(found);
            effects.scopes.push(FileScope::default());
        }
        // One name that leads outside can make others do so, as an alias of a re-export does.
        loop {
            let found: Vec<_> = pending.extract_if(.., |(file, words, _)| effects.are_in(*file, words)).collect();
            if found.is_empty() {
                return effects;
            }
            found.into_iter().for_each(|(file, _, suspect)| effects.add(file, suspect));
        }
    }

    fn add(&mut self, file: usize, suspect: Suspect) {
        let module = &self.files[file].source.module;
        let is_below = |other: usize| self.files[other].source.module.starts_with(&format!("{module}::"));
        match suspect {
            Suspect::Name(name) => self.names.extend((name != "_").then_some(name)),
            Suspect::Field(name) => _ = self.fields.insert(name),
            Suspect::Crate(name) => _ = self.modules.insert(name),
            Suspect::UnlistedMacros => self.has_unknown_macros = true,
            Suspect::Functions(bytes) => self.scopes[file].barred.push(bytes),
            Suspect::UnlistedNames => {
                self.scopes[file].barred.push(0..usize::MAX);
                self.modules.extend(self.declarations[file].inline_modules.iter().cloned());
                self.modules.extend(module.rsplit("::").next().map(str::to_owned));
                let paths_here: &[&str] = if module.contains("::") { &["super"] } else { &["super", "crate"] };
                for other in (0..self.files.len()).filter(|other| is_below(*other)) {
                    self.scopes[other].imported.extend(paths_here.iter().map(|name| name.to_string()));
                }
            }
            Suspect::Import { name, path, is_public } => {
                let may_be_trait = name.starts_with(|first: char| first == '_' || first.is_uppercase())
                    && !self.dependencies.is_pure(&path[0])
                    && !self.declarations[file].types.contains(&name);
                let is_of_workspace = |glob: &Vec<String>| !self.dependencies.is_pure(&glob[0]);
                for (other, scope) in self.scopes.iter_mut().enumerate() {
                    let has_glob = self.declarations[other].globs.iter().any(is_of_workspace);
                    if other == file || (has_glob && (is_public || is_below(other))) {
                        scope.imported.extend((name != "_").then(|| name.clone()));
                        scope.has_unknown_trait |= may_be_trait;
                    }
                }
                self.imported_anywhere.insert(name);
            }
        }
    }

    /// Whether the function with this `body` may itself touch the outside. Text that does not lex is taken to.
    fn bar(&self, file: usize, body: &Range<usize>) -> bool {
        let tokens = self.files[file].source.text[body.clone()].parse::<TokenStream>();
        self.scopes[file].barred.iter().any(|bytes| bytes.contains(&body.start))
            || tokens.map_or(true, |tokens| self.are_in(file, &declarations::words(tokens)))
    }

    fn are_in(&self, file: usize, words: &[String]) -> bool {
        let has_struct_pattern = words.windows(2).any(|pair| pair[0].starts_with(char::is_uppercase) && pair[1] == "{");
        (0..words.len()).filter(|at| is_name(&words[*at])).any(|at| {
            let place = Place { before: &words[..at], name: &words[at], after: &words[at + 1..] };
            let is_field = has_struct_pattern || (place.follows(".") && !place.precedes("("));
            self.names.contains(place.name)
                || (is_field && self.fields.contains(place.name))
                || (place.precedes("(") && self.is_outside_method(file, place, words))
                || (!place.follows(".") && !place.follows("$") && self.is_outside_path(file, place))
        })
    }

    fn is_outside_method(&self, file: usize, place: Place, words: &[String]) -> bool {
        let receiver = match place.before {
            [.., owner, mark] if mark == "." || (mark == "::" && !owner.starts_with(char::is_lowercase)) => owner,
            [.., owner, mark] if mark == "::" && known::BUILT_IN_ROOTS.contains(&owner.as_str()) => owner,
            _ => return false,
        };
        let is_own = self.any_file(|file| file.methods.contains(place.name));
        if known::OUTSIDE_METHODS.contains(&place.name) {
            // The workspace's own `is_file` is not the file system's, and is barred itself if it leads there.
            let mut chain = place.before.iter().rev().take_while(|word| is_name(word) || ".()".contains(word.as_str()));
            let gives_path = |word: &String| word == "as_ref" || self.any_file(|file| file.file_paths.contains(word));
            return !is_own || names_file_path(words) || chain.any(gives_path);
        }
        self.scopes[file].has_unknown_trait
            && place.name.starts_with(char::is_lowercase)
            && !known::EVERYDAY_METHODS.contains(&place.name)
            && !(is_own && (receiver.eq_ignore_ascii_case("self") || place.name == "new"))
    }

    fn is_outside_path(&self, file: usize, place: Place) -> bool {
        let Place { name, after, .. } = place;
        let continues = place.precedes("::") && after.get(1).is_none_or(|next| next != "<");
        if (continues && known::OUTSIDE_MODULES.contains(&name))
            || ((continues || place.precedes("(")) && known::OUTSIDE_ITEMS.contains(&name))
        {
            return true;
        }
        if let Some((root, parent)) = place.qualifiers() {
            // A module of the workspace may re-export the name, under any path.
            let is_pure = self.dependencies.is_pure(&self.declarations[file].imports.expand(&[root.to_owned()])[0]);
            let may_lead_out = self.imported_anywhere.contains(name) || (continues && self.modules.contains(name));
            return may_lead_out && !is_pure && !parent.starts_with(char::is_uppercase);
        }
        if matches!(after, [bang, open, ..] if bang == "!" && (open == "(" || open == "{")) && !KEYWORDS.contains(&name)
        {
            // Code that a build script generates is not among our files.
            let is_unseen = name == "asm" || (name == "include" && after.get(2).is_some_and(|first| first != ")"));
            let is_known = known::PURE_MACROS.contains(&name)
                || name == "macro_rules"
                || self.any_file(|file| file.macros.contains(name) || file.roots.contains(name));
            if is_unseen || (self.has_unknown_macros && !is_known) {
                return true;
            }
        }
        self.scopes[file].imported.contains(name) || (continues && !self.is_known_root(name))
    }

    /// A library need not be named as its package is, so a root has to be known as harmless and not merely be unlisted.
    fn is_known_root(&self, name: &str) -> bool {
        let is_known = name.starts_with(char::is_uppercase)
            || ["crate", "self", "super"].contains(&name)
            || KEYWORDS.contains(&name)
            || self.dependencies.is_pure(name)
            || self.dependencies.members.contains(name)
            || self.any_file(|file| file.roots.contains(name));
        is_known && !self.modules.contains(name)
    }

    fn any_file(&self, test: impl Fn(&Declarations) -> bool) -> bool {
        self.declarations.iter().any(test)
    }
}

fn is_name(word: &str) -> bool {
    word.starts_with(|first: char| first.is_alphabetic() || first == '_')
}

/// A name with the words around it.
#[derive(Clone, Copy)]
struct Place<'w> {
    before: &'w [String],
    name: &'w str,
    after: &'w [String],
}

impl<'w> Place<'w> {
    fn follows(self, word: &str) -> bool {
        self.before.last().is_some_and(|last| last == word)
    }

    fn precedes(self, word: &str) -> bool {
        self.after.first().is_some_and(|first| first == word)
    }

    /// The first and the last name of the path that leads up to this name, if one does.
    fn qualifiers(self) -> Option<(&'w str, &'w str)> {
        let is_segment = |word: &str| word == ">" || (is_name(word) && !KEYWORDS.contains(&word));
        let steps = self.before.rchunks_exact(2).take_while(|step| is_segment(&step[0]) && step[1] == "::");
        let names: Vec<&str> = steps.map(|step| step[0].as_str()).collect();
        Some((names.last()?, names.first()?))
    }
}
