//! What the names in a piece of Rust stand for, as far as its syntax tells.

use std::collections::HashMap;

use syn::{Attribute, GenericArgument, Generics, Ident, PathArguments, Type, TypeParamBound, UseTree, WherePredicate};

/// The names of a path, without their generic arguments.
pub type Path = Vec<String>;

/// The name under which `flatten_use` lists a glob.
pub const GLOB: &str = "*";

pub fn segments(path: &syn::Path) -> Path {
    path.segments.iter().map(|segment| segment.ident.to_string()).collect()
}

pub fn last_name(path: &syn::Path) -> String {
    segments(path).pop().unwrap_or_default()
}

pub fn child(parent: &[String], name: impl ToString) -> Path {
    parent.iter().cloned().chain([name.to_string()]).collect()
}

/// Each name that a `use` brings in, with the path that it stands for.
pub fn flatten_use(tree: &UseTree) -> Vec<(String, Path)> {
    fn below(prefix: &[String], tree: &UseTree) -> Vec<(String, Path)> {
        let named = |ident: &Ident| if ident == "self" { prefix.to_vec() } else { child(prefix, ident) };
        match tree {
            UseTree::Path(path) => below(&child(prefix, &path.ident), &path.tree),
            UseTree::Name(name) => vec![(named(&name.ident).pop().unwrap_or_default(), named(&name.ident))],
            UseTree::Rename(rename) => vec![(rename.rename.to_string(), named(&rename.ident))],
            UseTree::Glob(_) => vec![(GLOB.to_owned(), prefix.to_vec())],
            UseTree::Group(group) => group.items.iter().flat_map(|tree| below(prefix, tree)).collect(),
        }
    }
    // `use self as name;` and `use *;` parse, and have no path.
    below(&[], tree).into_iter().filter(|(_, path)| !path.is_empty()).collect()
}

/// The names that a file imports, whichever of its modules or blocks does.
#[derive(Default)]
pub struct Imports(HashMap<String, Path>);

impl Imports {
    pub fn add(&mut self, tree: &UseTree) {
        self.0.extend(flatten_use(tree).into_iter().filter(|(name, _)| name != GLOB));
    }

    /// `written`, with the import that it starts from spelt out.
    pub fn expand(&self, written: &[String]) -> Path {
        match written.first().and_then(|first| self.0.get(first)) {
            Some(imported) => [imported, &written[1..]].concat(),
            None => written.to_vec(),
        }
    }

    /// Whether the path of some import ends in `tail`.
    pub fn include(&self, tail: &[&str]) -> bool {
        self.0.values().any(|path| path.iter().rev().take(tail.len()).eq(tail.iter().rev()))
    }
}

/// What stands between the last angle brackets of a path, apart from lifetimes.
pub fn generic_arguments(path: &syn::Path) -> impl Iterator<Item = &GenericArgument> {
    let list = match path.segments.last().map(|last| &last.arguments) {
        Some(PathArguments::AngleBracketed(list)) => Some(&list.args),
        _ => None,
    };
    list.into_iter().flatten().filter(|it| !matches!(it, GenericArgument::Lifetime(_)))
}

/// The types between the last angle brackets of a path. Those of `Item = T` count only with `associated`.
pub fn type_arguments(path: &syn::Path, associated: bool) -> Vec<&Type> {
    let types = generic_arguments(path).filter_map(|argument| match argument {
        GenericArgument::Type(ty) => Some(ty),
        GenericArgument::AssocType(binding) if associated => Some(&binding.ty),
        _ => None,
    });
    types.collect()
}

/// Each type parameter with its bounds, both beside it and in `where` clauses whose type `is_about` it.
pub fn type_parameters<'a>(
    all: &[&'a Generics],
    is_about: impl Fn(&Type, &Ident) -> bool,
) -> Vec<(String, Vec<&'a TypeParamBound>)> {
    let with_bounds = |parameter: &'a syn::TypeParam| {
        let predicates = all.iter().flat_map(|generics| &generics.where_clause).flat_map(|clause| &clause.predicates);
        let later = predicates.filter_map(|predicate| match predicate {
            WherePredicate::Type(it) if is_about(&it.bounded_ty, &parameter.ident) => Some(&it.bounds),
            _ => None,
        });
        (parameter.ident.to_string(), parameter.bounds.iter().chain(later.flatten()).collect())
    };
    all.iter().flat_map(|generics| generics.type_params()).map(with_bounds).collect()
}

/// The words in the `derive` attributes among `attributes`, such as `serde` and `Serialize`.
pub fn derived(attributes: &[Attribute]) -> impl Iterator<Item = String> {
    let derives = attributes.iter().filter(|attribute| attribute.path().is_ident("derive"));
    let tokens = derives.filter_map(|derive| derive.meta.require_list().ok()).flat_map(|list| list.tokens.clone());
    tokens.map(|token| token.to_string()).filter(|word| word.starts_with(char::is_alphabetic))
}

#[test]
fn an_import_is_spelt_out_wherever_a_path_starts_with_it() {
    let mut imports = Imports::default();
    imports.add(&syn::parse_quote!({std::{fs::{self, write as save}, io::*}, self as nothing}));
    let cases = [("fs::read", "std::fs::read"), ("save", "std::fs::write"), ("a::fs", "a::fs"), ("nothing", "nothing")];
    for (written, full) in cases {
        assert_eq!(imports.expand(&segments(&syn::parse_str(written).unwrap())).join("::"), full);
    }
    assert!(imports.include(&["fs", "write"]) && !imports.include(&["io", "write"]));
}
