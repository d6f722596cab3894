//! The types that one file declares and imports.

use std::collections::HashMap;

use quote::ToTokens;
use syn::{Attribute, Fields, Generics, Item};

use super::shape::Shape;
use crate::rust::names::{Imports, derived, last_name};
use crate::rust::syntax::{is_conditional, is_test_code};

#[derive(Default)]
pub(super) struct Summary {
    pub definitions: HashMap<String, Definition>,
    pub imports: Imports,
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
        /// A struct's named fields.
        fields: HashMap<String, Shape>,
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
                Item::Struct(item) => {
                    let field = |it: &syn::Field| Some((it.ident.as_ref()?.to_string(), Shape::of(&it.ty, file)));
                    let fields = item.fields.iter().filter_map(field).collect();
                    self.define(&item.ident, data(&item.attrs, &item.generics, Vec::new(), fields));
                }
                Item::Enum(item) if item.variants.len() < 2 => self.define(&item.ident, Definition::Unusable),
                Item::Enum(item) => {
                    let is_unit = |it: &&syn::Variant| matches!(it.fields, Fields::Unit) && !is_conditional(&it.attrs);
                    let names = item.variants.iter().filter(is_unit).map(|it| it.ident.to_string()).collect();
                    self.define(&item.ident, data(&item.attrs, &item.generics, names, HashMap::new()));
                }
                Item::Type(item) => {
                    let parameters = item.generics.type_params().map(|parameter| {
                        let default = parameter.default.as_ref().map(|(_, default)| Shape::of(default, file));
                        (parameter.ident.to_string(), default.unwrap_or(Shape::Unknown))
                    });
                    let target = Shape::of(&item.ty, file);
                    self.define(&item.ident, Definition::Alias { parameters: parameters.collect(), target });
                }
                Item::Impl(item) if !is_conditional(&item.attrs) => {
                    if item.trait_.as_ref().is_some_and(|(path, _)| last_name(path) == "Default")
                        && let Shape::Named(subject) = Shape::of(&item.self_ty, file)
                        && holds_for_all(&subject.arguments, &item.generics)
                    {
                        let name = subject.path.last().cloned().unwrap_or_default();
                        self.defaults.insert(name, item.to_token_stream().to_string());
                    }
                }
                Item::Use(item) if !is_test_code(&item.attrs) => self.imports.add(&item.tree),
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
}

fn data(
    attributes: &[Attribute],
    generics: &Generics,
    unit_variants: Vec<String>,
    fields: HashMap<String, Shape>,
) -> Definition {
    // A derive asks `Default` of every type parameter too.
    let derives_default = generics.type_params().next().is_none() && derived(attributes).any(|name| name == "Default");
    Definition::Data { unit_variants, derives_default, fields }
}

/// Whether an `impl` is for every choice of the type's arguments.
fn holds_for_all(arguments: &[Shape], generics: &Generics) -> bool {
    let unbounded = generics.type_params().filter(|parameter| parameter.bounds.is_empty());
    generics.where_clause.is_none() && unbounded.count() == arguments.len()
}
