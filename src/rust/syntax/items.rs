//! The one walk over a file's items. It tracks each item's path, the attributes around it, and whether it is test code.

use proc_macro2::Span;
use quote::ToTokens;
use syn::visit::{self, Visit};
use syn::{Attribute, Block, Expr, Generics, Ident, ImplItem, ItemImpl, Macro, Signature, TraitItem, Type};

use super::{MacroKind, Parsed, is_test_code, macro_kind, spelled, statement_attributes};

/// An item at any depth: in a module, an `impl`, a trait, an enum or another item's code.
pub struct Item<'a> {
    pub kind: ItemKind<'a>,
    /// `total`; for an `impl`, `Cart` or `<Cart as From<Order>>`. Empty if it declares no name, as `use` does.
    pub name: String,
    /// Where the name is written, or the item's keyword if it has none.
    pub name_span: Span,
    pub attributes: &'a [Attribute],
    /// The whole item, attributes included.
    pub tokens: &'a dyn ToTokens,
    pub context: ItemContext<'a>,
}

#[derive(Clone, Copy)]
pub enum ItemKind<'a> {
    /// A function that has a body.
    Function(Function<'a>),
    /// The value of a constant or a static.
    Constant(&'a Expr),
    /// The written discriminant of a variant.
    Discriminant(&'a Expr),
    /// A macro call in the place of an item, or a `macro_rules!` definition, which has a name.
    Macro(&'a Macro),
    /// Syntax that the parser keeps as tokens.
    Unparsed,
    /// A module, type, trait, `impl`, `use` and so on. The items in it follow it.
    Other,
}

#[derive(Clone, Copy)]
pub struct Function<'a> {
    pub signature: &'a Signature,
    pub block: &'a Block,
    pub owner: Option<&'a ItemImpl>,
    /// The generics of the `impl` or trait that it belongs to.
    pub outer_generics: Option<&'a Generics>,
}

/// Where an item stands in its file.
#[derive(Clone, Default)]
pub struct ItemContext<'a> {
    /// The names of the items around it, outermost first.
    pub parents: Vec<String>,
    /// The inline modules among those items.
    pub modules: Vec<String>,
    /// The attributes that bear on it: the file's, those of each item and statement around it, and its own.
    pub attributes: Vec<&'a [Attribute]>,
    /// Whether any of those attributes marks test code.
    pub is_test_code: bool,
    /// Whether it is declared in a function's body or a constant's value, where no path can name it.
    pub is_local: bool,
    /// The macros in whose input or template it stands, outermost first.
    pub macros: Vec<&'a Macro>,
    /// The item itself as syn has it, unless it is a member of an `impl`, a trait or an enum.
    pub node: Option<&'a syn::Item>,
}

impl Item<'_> {
    /// Within the file, such as `Cart::total`.
    pub fn path(&self) -> String {
        [&self.context.parents[..], std::slice::from_ref(&self.name)].concat().join("::")
    }
}

/// Every item of the file in source order, so that an inner item follows the one around it.
pub fn items(parsed: &Parsed) -> Vec<Item<'_>> {
    walk(parsed, None)
}

/// Also the items in the input of macros and in templates. Those in `macro_rules! twice` have `twice!` as a parent.
pub fn items_and_those_in_macros(parsed: &Parsed) -> Vec<Item<'_>> {
    walk(parsed, Some(parsed))
}

/// The items in the blocks of an expression that is no part of a file's tree, such as a macro's argument.
pub fn items_in(expression: &Expr) -> Vec<Item<'_>> {
    let mut walker = Walker::default();
    walker.visit_expr(expression);
    walker.items
}

fn walk<'a>(parsed: &'a Parsed, macros: Option<&'a Parsed>) -> Vec<Item<'a>> {
    let mut walker = Walker { macros, ..Walker::default() };
    walker.under(&parsed.file.attrs, |walker| parsed.file.items.iter().for_each(|item| walker.visit_item(item)));
    walker.items
}

#[derive(Default)]
struct Walker<'a> {
    /// Has the code in macros, if that is to be walked.
    macros: Option<&'a Parsed>,
    context: ItemContext<'a>,
    owner: Option<&'a ItemImpl>,
    outer_generics: Option<&'a Generics>,
    items: Vec<Item<'a>>,
}

fn named<'a>(name: &Ident, attributes: &'a [Attribute], tokens: &'a dyn ToTokens) -> Item<'a> {
    Item { name: name.to_string(), ..unnamed(name.span(), attributes, tokens) }
}

/// `Walker::add` gives it its context.
fn unnamed<'a>(name_span: Span, attributes: &'a [Attribute], tokens: &'a dyn ToTokens) -> Item<'a> {
    Item { kind: ItemKind::Other, name: String::new(), name_span, attributes, tokens, context: ItemContext::default() }
}

impl<'a> Walker<'a> {
    fn under(&mut self, attributes: &'a [Attribute], walk: impl FnOnce(&mut Self)) {
        let was_test_code = self.context.is_test_code;
        self.context.is_test_code |= is_test_code(attributes);
        self.context.attributes.push(attributes);
        walk(self);
        self.context.attributes.pop();
        self.context.is_test_code = was_test_code;
    }

    /// Lists an item, then whatever `inside` finds in it.
    fn add(&mut self, item: Item<'a>, inside: impl FnOnce(&mut Self)) {
        let (name, kind) = (item.name.clone(), item.kind);
        self.under(item.attributes, |walker| {
            walker.items.push(Item { context: walker.context.clone(), ..item });
            let outer = (walker.owner.take(), walker.outer_generics.take(), walker.context.is_local);
            walker.context.node = None;
            walker.context.is_local |= !matches!(kind, ItemKind::Other | ItemKind::Macro(_));
            walker.context.parents.push(name);
            inside(walker);
            walker.context.parents.pop();
            (walker.owner, walker.outer_generics, walker.context.is_local) = outer;
        });
    }

    fn function(&mut self, item: Item<'a>, signature: &'a Signature, block: &'a Block) {
        let function = Function { signature, block, owner: self.owner, outer_generics: self.outer_generics };
        self.add(Item { kind: ItemKind::Function(function), ..item }, |walker| walker.visit_block(block));
    }

    fn constant(&mut self, item: Item<'a>, value: &'a Expr) {
        self.add(Item { kind: ItemKind::Constant(value), ..item }, |walker| walker.visit_expr(value));
    }

    fn invocation(&mut self, attributes: &'a [Attribute], invocation: &'a Macro, tokens: &'a dyn ToTokens) {
        self.leaf(Item {
            kind: ItemKind::Macro(invocation),
            ..unnamed(invocation.bang_token.span, attributes, tokens)
        });
        self.under(attributes, |walker| walker.visit_macro(invocation));
    }

    fn definition(&mut self, item: Item<'a>, rules: &'a Macro) {
        self.add(Item { kind: ItemKind::Macro(rules), ..item }, |walker| {
            walker.context.parents.last_mut().into_iter().for_each(|name| name.push('!'));
            walker.visit_macro(rules);
        });
    }

    fn unparsed(&mut self, tokens: &'a proc_macro2::TokenStream) {
        self.leaf(Item { kind: ItemKind::Unparsed, ..unnamed(syn::spanned::Spanned::span(tokens), &[], tokens) });
    }

    fn leaf(&mut self, item: Item<'a>) {
        self.add(item, |_| {});
    }
}

impl<'a> Visit<'a> for Walker<'a> {
    fn visit_item(&mut self, item: &'a syn::Item) {
        use syn::Item::*;
        self.context.node = Some(item);
        match item {
            Fn(node) => self.function(named(&node.sig.ident, &node.attrs, item), &node.sig, &node.block),
            Const(node) => self.constant(named(&node.ident, &node.attrs, item), &node.expr),
            Static(node) => self.constant(named(&node.ident, &node.attrs, item), &node.expr),
            Macro(node) => match &node.ident {
                Some(name) => self.definition(named(name, &node.attrs, item), &node.mac),
                None => self.invocation(&node.attrs, &node.mac, item),
            },
            Mod(node) => self.add(named(&node.ident, &node.attrs, item), |walker| {
                walker.context.modules.push(node.ident.to_string());
                visit::visit_item_mod(walker, node);
                walker.context.modules.pop();
            }),
            Impl(node) => {
                let item = Item { name: impl_name(node), ..unnamed(node.impl_token.span, &node.attrs, item) };
                self.add(item, |walker| {
                    (walker.owner, walker.outer_generics) = (Some(node), Some(&node.generics));
                    node.items.iter().for_each(|member| walker.visit_impl_item(member));
                });
            }
            Trait(node) => self.add(named(&node.ident, &node.attrs, item), |walker| {
                walker.outer_generics = Some(&node.generics);
                node.items.iter().for_each(|member| walker.visit_trait_item(member));
            }),
            Enum(node) => self.add(named(&node.ident, &node.attrs, item), |walker| {
                for variant in &node.variants {
                    let Some((_, value)) = &variant.discriminant else { continue };
                    let item = named(&variant.ident, &variant.attrs, variant);
                    walker.add(Item { kind: ItemKind::Discriminant(value), ..item }, |walker| walker.visit_expr(value));
                }
            }),
            Struct(node) => self.leaf(named(&node.ident, &node.attrs, item)),
            Union(node) => self.leaf(named(&node.ident, &node.attrs, item)),
            Type(node) => self.leaf(named(&node.ident, &node.attrs, item)),
            ExternCrate(node) => self.leaf(named(&node.ident, &node.attrs, item)),
            Use(node) => self.leaf(unnamed(node.use_token.span, &node.attrs, item)),
            ForeignMod(node) => self.leaf(unnamed(node.abi.extern_token.span, &node.attrs, item)),
            Verbatim(tokens) => self.unparsed(tokens),
            _ => self.context.node = None,
        }
    }

    fn visit_impl_item(&mut self, item: &'a ImplItem) {
        match item {
            ImplItem::Fn(node) => self.function(named(&node.sig.ident, &node.attrs, item), &node.sig, &node.block),
            ImplItem::Const(node) => self.constant(named(&node.ident, &node.attrs, item), &node.expr),
            ImplItem::Macro(node) => self.invocation(&node.attrs, &node.mac, item),
            ImplItem::Verbatim(tokens) => self.unparsed(tokens),
            _ => {}
        }
    }

    fn visit_trait_item(&mut self, item: &'a TraitItem) {
        match item {
            TraitItem::Fn(syn::TraitItemFn { attrs, sig, default: Some(block), .. }) => {
                self.function(named(&sig.ident, attrs, item), sig, block);
            }
            TraitItem::Const(syn::TraitItemConst { attrs, ident, default: Some((_, value)), .. }) => {
                self.constant(named(ident, attrs, item), value);
            }
            TraitItem::Macro(node) => self.invocation(&node.attrs, &node.mac, item),
            _ => {}
        }
    }

    fn visit_stmt(&mut self, statement: &'a syn::Stmt) {
        self.under(statement_attributes(statement), |walker| visit::visit_stmt(walker, statement));
    }

    fn visit_macro(&mut self, invocation: &'a Macro) {
        let Some(parsed) = self.macros else { return };
        let was_test_code = self.context.is_test_code;
        self.context.is_test_code |= macro_kind(invocation) == MacroKind::PropertyTests;
        self.context.macros.push(invocation);
        parsed.fragments(invocation).iter().for_each(|fragment| fragment.visit(self));
        self.context.macros.pop();
        self.context.is_test_code = was_test_code;
    }

    fn visit_type(&mut self, _: &'a Type) {}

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
