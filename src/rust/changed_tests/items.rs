//! The tests, helpers and shared definitions in a file's test code.

use std::ops::RangeInclusive;
use std::slice;

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::visit::{self, Visit};
use syn::{Attribute, Block, Signature};

use super::shape::{self, Additions, Token, shape};
use crate::rust::project::cfg::Cfg;
use crate::rust::syntax::{self, Parsed};

/// Attributes that have no bearing on what a test catches. `cfg` is compared apart.
const INERT_ATTRIBUTES: &[&str] =
    &["doc", "cfg", "allow", "expect", "warn", "deny", "forbid", "inline", "must_use", "track_caller", "rustfmt"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Test,
    Helper,
    /// A constant, static or macro, which any test may depend on without running a line of it.
    Definition,
    /// A macro call that may declare tests.
    Invocation,
    Doctest,
}

#[derive(Debug)]
pub(super) struct TestItem {
    pub kind: Kind,
    pub name: String,
    /// The inline modules and types around it.
    pub parents: Vec<String>,
    pub lines: RangeInclusive<usize>,
    pub cfg: Cfg,
    pub attributes: Vec<Vec<Token>>,
    /// Without the name.
    pub signature: Vec<Token>,
    pub body: Vec<Token>,
}

impl TestItem {
    /// Whether this catches whatever `old` caught.
    pub fn covers(&self, old: &TestItem) -> bool {
        let is_case =
            |attribute: &[Token]| attribute.first().is_some_and(|name| name.is("case") || name.is("test_case"));
        let keeps_attributes = old.attributes.iter().all(|attribute| self.attributes.contains(attribute))
            && self.attributes.iter().all(|attribute| old.attributes.contains(attribute) || is_case(attribute));
        let should_panic =
            || old.attributes.iter().any(|attribute| shape::any_word(attribute, &|word| word == "should_panic"));
        let keeps_body = || match old.kind {
            Kind::Test | Kind::Doctest if should_panic() => {
                shape::block_extends(&old.body, &self.body, Additions::Nothing)
            }
            Kind::Test | Kind::Doctest => shape::block_extends(&old.body, &self.body, Additions::Appendix),
            Kind::Helper => shape::block_extends(&old.body, &self.body, Additions::Assertions),
            Kind::Invocation => shape::list_extends(&old.body, &self.body),
            Kind::Definition => old.body == self.body,
        };
        self.kind == old.kind
            && self.cfg.is_as_wide_as(&old.cfg)
            && self.signature == old.signature
            && keeps_attributes
            && keeps_body()
    }

    /// Whether any of its words passes `test`.
    pub fn mentions(&self, test: &impl Fn(&str) -> bool) -> bool {
        self.attributes.iter().chain([&self.signature, &self.body]).any(|tokens| shape::any_word(tokens, test))
    }
}

/// The test code in a file that is behind `cfg`. Ignored tests are left out, since they catch nothing.
pub(super) fn find(parsed: &Parsed, cfg: &Cfg) -> Vec<TestItem> {
    let mut finder = Finder { parsed, cfg: cfg.clone(), parents: Vec::new(), items: Vec::new() };
    finder.visit_file(&parsed.file);
    finder.items
}

struct Finder<'a> {
    parsed: &'a Parsed,
    cfg: Cfg,
    parents: Vec<String>,
    items: Vec<TestItem>,
}

impl Finder<'_> {
    fn within(&mut self, name: String, attributes: &[Attribute], visit: impl FnOnce(&mut Self)) {
        let inner = self.cfg.and(&Cfg::of(attributes));
        let outer = std::mem::replace(&mut self.cfg, inner);
        self.parents.push(name);
        visit(self);
        self.parents.pop();
        self.cfg = outer;
    }

    fn is_test_code(&self, attributes: &[Attribute]) -> bool {
        self.cfg.test_only || syntax::is_test_code(attributes)
    }

    fn function(&mut self, whole: &impl ToTokens, attributes: &[Attribute], signature: &Signature, block: &Block) {
        if !self.is_test_code(attributes) || attributes.iter().any(|attribute| attribute.path().is_ident("ignore")) {
            return;
        }
        let marks_test = |attribute: &Attribute| {
            !attribute.path().is_ident("cfg") && syntax::is_test_code(slice::from_ref(attribute))
        };
        let kind = if attributes.iter().any(marks_test) { Kind::Test } else { Kind::Helper };
        let Signature { asyncness, generics, inputs, output, ident, .. } = signature;
        let statements = &block.stmts;
        let item = self.add(kind, ident.to_string(), whole, attributes, quote!(#(#statements)*));
        item.signature = shape(quote!(#asyncness #generics (#inputs) #output));
    }

    fn definition(&mut self, whole: &impl ToTokens, attributes: &[Attribute], name: &syn::Ident, value: TokenStream) {
        if self.is_test_code(attributes) {
            self.add(Kind::Definition, name.to_string(), whole, attributes, value);
        }
    }

    fn add(
        &mut self,
        kind: Kind,
        name: String,
        whole: &impl ToTokens,
        attributes: &[Attribute],
        body: TokenStream,
    ) -> &mut TestItem {
        let bytes = self.parsed.range(whole);
        let is_inert = |attribute: &&Attribute| {
            attribute
                .path()
                .segments
                .first()
                .is_some_and(|first| INERT_ATTRIBUTES.iter().any(|name| first.ident == name))
        };
        let telling = attributes.iter().filter(|attribute| !is_inert(attribute));
        self.items.push_mut(TestItem {
            kind,
            name,
            parents: self.parents.clone(),
            lines: self.parsed.position(bytes.start).0..=self.parsed.position(bytes.end).0,
            cfg: self.cfg.and(&Cfg::of(attributes)),
            attributes: telling.map(|attribute| shape(attribute.meta.to_token_stream())).collect(),
            signature: Vec::new(),
            body: shape(body),
        })
    }
}

impl Visit<'_> for Finder<'_> {
    fn visit_item_mod(&mut self, node: &syn::ItemMod) {
        self.within(node.ident.to_string(), &node.attrs, |finder| visit::visit_item_mod(finder, node));
    }

    fn visit_item_impl(&mut self, node: &syn::ItemImpl) {
        let name = node.self_ty.to_token_stream().to_string();
        self.within(name, &node.attrs, |finder| visit::visit_item_impl(finder, node));
    }

    fn visit_item_trait(&mut self, node: &syn::ItemTrait) {
        self.within(node.ident.to_string(), &node.attrs, |finder| visit::visit_item_trait(finder, node));
    }

    fn visit_item_fn(&mut self, node: &syn::ItemFn) {
        self.function(node, &node.attrs, &node.sig, &node.block);
    }

    fn visit_impl_item_fn(&mut self, node: &syn::ImplItemFn) {
        self.function(node, &node.attrs, &node.sig, &node.block);
    }

    fn visit_trait_item_fn(&mut self, node: &syn::TraitItemFn) {
        if let Some(block) = &node.default {
            self.function(node, &node.attrs, &node.sig, block);
        }
    }

    fn visit_item_const(&mut self, node: &syn::ItemConst) {
        self.definition(node, &node.attrs, &node.ident, node.expr.to_token_stream());
    }

    fn visit_impl_item_const(&mut self, node: &syn::ImplItemConst) {
        self.definition(node, &node.attrs, &node.ident, node.expr.to_token_stream());
    }

    fn visit_item_static(&mut self, node: &syn::ItemStatic) {
        self.definition(node, &node.attrs, &node.ident, node.expr.to_token_stream());
    }

    fn visit_item_macro(&mut self, node: &syn::ItemMacro) {
        if self.is_test_code(&node.attrs) || shape::declares_test(&shape(node.mac.tokens.clone())) {
            let (kind, name) = match &node.ident {
                Some(name) => (Kind::Definition, name.to_string()),
                None => (Kind::Invocation, node.mac.path.to_token_stream().to_string()),
            };
            self.add(kind, name, node, &node.attrs, node.mac.tokens.clone());
        }
    }
}
