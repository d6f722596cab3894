//! Finds the items of a file that hold code: functions, constants, statics and discriminants.

use std::collections::HashSet;
use std::ops::Range;

use syn::visit::{self, Visit};
use syn::{Attribute, Block, Expr, Generics, Ident, ImplItem, ItemImpl, Signature, Type};

use super::fingerprint::spelled;
use super::markers::has_skip_attribute;
use super::omission::Omission;
use super::shapes::statement_attributes;
use crate::rust::syntax::{Parsed, is_test_code};

pub(super) struct Item<'a> {
    /// Within the file, such as `Cart::total`.
    pub path: String,
    /// The inline modules around it.
    pub modules: Vec<String>,
    /// From its name to the end of its code.
    pub bytes: Range<usize>,
    /// Whether `#[mutants::skip]` is on it or around it.
    pub marked: bool,
    pub code: Code<'a>,
}

pub(super) enum Code<'a> {
    Function(Function<'a>),
    Value(&'a Expr),
}

pub(super) struct Function<'a> {
    pub signature: &'a Signature,
    pub block: &'a Block,
    pub owner: Option<&'a ItemImpl>,
    /// Those of the `impl` or trait that it belongs to.
    pub outer_generics: Option<&'a Generics>,
}

/// The file's items apart from test code, and the code outside them that gets no mutants.
pub(super) fn items(parsed: &Parsed) -> (Vec<Item<'_>>, Vec<Omission>) {
    let around = Around { marked: has_skip_attribute(&parsed.file.attrs), ..Around::default() };
    let mut finder = Finder { parsed, around, items: Vec::new(), omissions: Vec::new() };
    parsed.file.items.iter().for_each(|item| finder.visit_item(item));
    (finder.items, finder.omissions)
}

#[derive(Clone, Default)]
struct Around<'a> {
    path: Vec<String>,
    modules: Vec<String>,
    marked: bool,
    owner: Option<&'a ItemImpl>,
    generics: Option<&'a Generics>,
}

struct Finder<'a> {
    parsed: &'a Parsed,
    around: Around<'a>,
    items: Vec<Item<'a>>,
    omissions: Vec<Omission>,
}

impl<'a> Finder<'a> {
    fn within(&mut self, name: String, attributes: &[Attribute], visit: impl FnOnce(&mut Self)) {
        if is_test_code(attributes) {
            return;
        }
        let outer = self.around.clone();
        self.around.path.push(name);
        self.around.marked |= has_skip_attribute(attributes);
        visit(self);
        self.around = outer;
    }

    fn add(&mut self, name: &Ident, end: usize, code: Code<'a>) {
        let Around { path, modules, marked, .. } = self.around.clone();
        self.items.push(Item {
            path: path.join("::"),
            modules,
            bytes: self.parsed.range(name).start..end,
            marked,
            code,
        });
    }

    fn function(&mut self, attributes: &[Attribute], signature: &'a Signature, block: &'a Block) {
        self.within(signature.ident.to_string(), attributes, |finder| {
            let (owner, outer_generics) = (finder.around.owner.take(), finder.around.generics.take());
            let end = finder.parsed.range(block.brace_token.span.close()).end;
            finder.add(&signature.ident, end, Code::Function(Function { signature, block, owner, outer_generics }));
            finder.visit_signature(signature);
            finder.visit_block(block);
        });
    }

    fn value(&mut self, attributes: &[Attribute], name: &Ident, declared: Option<&'a Type>, value: &'a Expr) {
        self.within(name.to_string(), attributes, |finder| {
            (finder.around.owner, finder.around.generics) = (None, None);
            finder.add(name, finder.parsed.expression_range(value).end, Code::Value(value));
            declared.inspect(|declared| finder.visit_type(declared));
            finder.visit_expr(value);
        });
    }

    fn item_macro(&mut self, attributes: &[Attribute], invocation: &syn::Macro, defined: Option<&Ident>) {
        if !is_test_code(attributes) {
            self.omissions.extend(Omission::of_macro(self.parsed, invocation, defined));
        }
    }
}

impl<'a> Visit<'a> for Finder<'a> {
    fn visit_item(&mut self, item: &'a syn::Item) {
        match item {
            syn::Item::Fn(item) => self.function(&item.attrs, &item.sig, &item.block),
            syn::Item::Const(item) => self.value(&item.attrs, &item.ident, Some(&item.ty), &item.expr),
            syn::Item::Static(item) => self.value(&item.attrs, &item.ident, Some(&item.ty), &item.expr),
            syn::Item::Macro(item) => self.item_macro(&item.attrs, &item.mac, item.ident.as_ref()),
            syn::Item::Mod(item) => self.within(item.ident.to_string(), &item.attrs, |finder| {
                finder.around.modules.push(item.ident.to_string());
                visit::visit_item_mod(finder, item);
            }),
            syn::Item::Impl(item) => self.within(impl_name(item), &item.attrs, |finder| {
                (finder.around.owner, finder.around.generics) = (Some(item), Some(&item.generics));
                visit::visit_item_impl(finder, item);
            }),
            syn::Item::Trait(item) => self.within(item.ident.to_string(), &item.attrs, |finder| {
                finder.around.generics = Some(&item.generics);
                visit::visit_item_trait(finder, item);
            }),
            syn::Item::Enum(item) => self.within(item.ident.to_string(), &item.attrs, |finder| {
                for (variant, value) in free_discriminants(item) {
                    finder.value(&variant.attrs, &variant.ident, None, value);
                }
                item.variants.iter().for_each(|variant| finder.visit_fields(&variant.fields));
            }),
            syn::Item::Verbatim(tokens) => self.omissions.push(Omission::of_unknown_syntax(self.parsed.range(tokens))),
            _ => visit::visit_item(self, item),
        }
    }

    fn visit_impl_item(&mut self, item: &'a ImplItem) {
        match item {
            ImplItem::Fn(item) => self.function(&item.attrs, &item.sig, &item.block),
            ImplItem::Const(item) => self.value(&item.attrs, &item.ident, Some(&item.ty), &item.expr),
            ImplItem::Macro(item) => self.item_macro(&item.attrs, &item.mac, None),
            ImplItem::Verbatim(tokens) => self.omissions.push(Omission::of_unknown_syntax(self.parsed.range(tokens))),
            _ => {}
        }
    }

    fn visit_trait_item(&mut self, item: &'a syn::TraitItem) {
        match item {
            syn::TraitItem::Fn(syn::TraitItemFn { attrs, sig, default: Some(block), .. }) => {
                self.function(attrs, sig, block)
            }
            syn::TraitItem::Const(syn::TraitItemConst { attrs, ident, ty, default: Some((_, value)), .. }) => {
                self.value(attrs, ident, Some(ty), value);
            }
            syn::TraitItem::Macro(item) => self.item_macro(&item.attrs, &item.mac, None),
            _ => {}
        }
    }

    fn visit_stmt(&mut self, statement: &'a syn::Stmt) {
        if !is_test_code(statement_attributes(statement)) {
            visit::visit_stmt(self, statement);
        }
    }

    fn visit_type_array(&mut self, array: &'a syn::TypeArray) {
        if !matches!(array.len, Expr::Lit(_) | Expr::Path(_) | Expr::Infer(_)) {
            let bytes = self.parsed.expression_range(&array.len);
            self.omissions.push(Omission::new(bytes, "array length", "it is part of a type"));
        }
        self.visit_type(&array.elem);
    }

    fn visit_attribute(&mut self, _: &'a Attribute) {}
}

/// `Cart`, or `<Cart as From<Order>>`.
fn impl_name(item: &ItemImpl) -> String {
    let subject = match &*item.self_ty {
        Type::Path(named) => spelled(named.path.segments.last().map(|last| &last.ident)),
        other => spelled(other),
    };
    match &item.trait_ {
        Some((path, _)) => format!("<{subject} as {}>", spelled(path.segments.last())),
        None => subject,
    }
}

/// The written discriminants, less the plain numbers that cannot gain 1 without running into another variant.
fn free_discriminants(item: &syn::ItemEnum) -> Vec<(&syn::Variant, &Expr)> {
    let number = |variant: &syn::Variant| match &variant.discriminant {
        Some((_, Expr::Lit(syn::ExprLit { lit: syn::Lit::Int(number), .. }))) => number.base10_parse::<u64>().ok(),
        _ => None,
    };
    let taken: HashSet<u64> = item.variants.iter().filter_map(number).collect();
    let variants: Vec<&syn::Variant> = item.variants.iter().collect();
    // Variants without a discriminant count on from the one before, and so move with it.
    let runs = variants.chunk_by(|_, next| next.discriminant.is_none());
    runs.filter(|run| number(run[0]).is_none_or(|first| !taken.contains(&first.wrapping_add(run.len() as u64))))
        .filter_map(|run| Some((run[0], &run[0].discriminant.as_ref()?.1)))
        .collect()
}
