//! The types that one file declares and imports.

use std::collections::HashMap;

use quote::ToTokens;
use syn::{Attribute, Fields, Generics, Item, UseTree};

use super::shape::Shape;
use crate::rust::mutate::shapes::is_conditional;
use crate::rust::syntax::is_test_code;

#[derive(Default)]
pub(super) struct Summary {
    pub definitions: HashMap<String, Definition>,
    /// From a name in scope to the path that it stands for.
    pub imports: HashMap<String, Vec<String>>,
    /// From a type to the tokens of its handwritten `impl Default`.
    pub defaults: HashMap<String, String>,
}

pub(super) enum Definition {
    Alias {
        parameters: Vec<(String, Shape)>,
        target: Shape,
    },
    Data {
        unit_variants: Vec<String>,
        derives_default: bool,
    },
    /// It has a single value, or the file has several types of this name.
    Unusable,
}

impl Summary {
    pub fn of(items: &[Item], file: usize) -> Summary {
        let mut summary = Summary::default();
        summary.add(items, file);
        summary
    }

    fn add(&mut self, items: &[Item], file: usize) {
        for item in items {
            match item {
                Item::Struct(item) if item.fields.is_empty() => self.define(&item.ident, Definition::Unusable),
                Item::Struct(item) => self.define(&item.ident, data(&item.attrs, &item.generics, Vec::new())),
                Item::Enum(item) if item.variants.len() < 2 => self.define(&item.ident, Definition::Unusable),
                Item::Enum(item) => {
                    let units = item
                        .variants
                        .iter()
                        .filter(|variant| matches!(variant.fields, Fields::Unit) && !is_conditional(&variant.attrs));
                    let names: Vec<String> = units.map(|variant| variant.ident.to_string()).collect();
                    self.define(&item.ident, data(&item.attrs, &item.generics, names));
                }
                Item::Type(item) => {
                    let parameters = item.generics.type_params().map(|parameter| {
                        let default = parameter.default.as_ref().map(|(_, default)| Shape::of(default, file));
                        (parameter.ident.to_string(), default.unwrap_or(Shape::Unknown))
                    });
                    self.define(
                        &item.ident,
                        Definition::Alias { parameters: parameters.collect(), target: Shape::of(&item.ty, file) },
                    );
                }
                Item::Impl(item) if item.attrs.iter().all(|attribute| !attribute.path().is_ident("cfg")) => {
                    let implemented = item.trait_.as_ref().and_then(|(path, _)| path.segments.last());
                    if implemented.is_some_and(|name| name.ident == "Default")
                        && let Shape::Named(subject) = Shape::of(&item.self_ty, file)
                        && holds_for_all(&subject.arguments, &item.generics)
                    {
                        let name = subject.path.last().cloned().unwrap_or_default();
                        self.defaults.insert(name, item.to_token_stream().to_string());
                    }
                }
                Item::Use(item) if !is_test_code(&item.attrs) => self.import(&item.tree, Vec::new()),
                Item::Mod(syn::ItemMod { attrs, content: Some((_, items)), .. }) if !is_test_code(attrs) => {
                    self.add(items, file)
                }
                _ => {}
            }
        }
    }

    fn define(&mut self, name: &syn::Ident, definition: Definition) {
        self.definitions.entry(name.to_string()).and_modify(|twin| *twin = Definition::Unusable).or_insert(definition);
    }

    fn import(&mut self, tree: &UseTree, mut path: Vec<String>) {
        let (imported, name) = match tree {
            UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.import(&step.tree, path);
            }
            UseTree::Group(group) => return group.items.iter().for_each(|tree| self.import(tree, path.clone())),
            UseTree::Glob(_) => return,
            UseTree::Name(leaf) => (&leaf.ident, None),
            UseTree::Rename(leaf) => (&leaf.ident, Some(leaf.rename.to_string())),
        };
        path.extend(Some(imported.to_string()).filter(|imported| imported != "self"));
        if let Some(name) = name.or_else(|| path.last().cloned()).filter(|_| !path.is_empty()) {
            self.imports.insert(name, path);
        }
    }
}

fn data(attributes: &[Attribute], generics: &Generics, unit_variants: Vec<String>) -> Definition {
    let derives = attributes.iter().filter(|attribute| attribute.path().is_ident("derive"));
    let mut derived = derives.filter_map(|derive| derive.meta.require_list().ok()).flat_map(|list| list.tokens.clone());
    // A derive asks `Default` of every type parameter too.
    let derives_default = generics.type_params().next().is_none() && derived.any(|name| name.to_string() == "Default");
    Definition::Data { unit_variants, derives_default }
}

/// Whether an `impl` is for every choice of the type's arguments.
fn holds_for_all(arguments: &[Shape], generics: &Generics) -> bool {
    let unbounded = generics.type_params().filter(|parameter| parameter.bounds.is_empty());
    generics.where_clause.is_none() && unbounded.count() == arguments.len()
}
