//! The tests, helpers and shared definitions in a file's test code.

use std::ops::RangeInclusive;
use std::slice;

use quote::{ToTokens, quote};
use syn::{Attribute, Signature};

use super::shape::{self, Additions, Token, shape};
use crate::rust::names::segments;
use crate::rust::project::cfg::Cfg;
use crate::rust::syntax::{self, Item, ItemKind, Parsed};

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
    let outside_bodies = syntax::items(parsed).into_iter().filter(|item| !item.context.is_local);
    outside_bodies.filter_map(|item| test_item(item, parsed, cfg)).collect()
}

fn test_item(item: Item, parsed: &Parsed, file_cfg: &Cfg) -> Option<TestItem> {
    let cfg = item.context.attributes.iter().fold(file_cfg.clone(), |cfg, attributes| cfg.and(&Cfg::of(attributes)));
    let marks_test =
        |attribute: &Attribute| !attribute.path().is_ident("cfg") && syntax::is_test_code(slice::from_ref(attribute));
    let (kind, name, signature, body) = match item.kind {
        ItemKind::Macro(call) if cfg.test_only || shape::declares_test(&shape(call.tokens.clone())) => {
            match item.name {
                name if name.is_empty() => {
                    (Kind::Invocation, syntax::spelled(&call.path), quote!(), call.tokens.clone())
                }
                name => (Kind::Definition, name, quote!(), call.tokens.clone()),
            }
        }
        _ if !cfg.test_only => return None,
        ItemKind::Constant(value) => (Kind::Definition, item.name, quote!(), quote!(#value)),
        ItemKind::Function(function) if !item.attributes.iter().any(|it| it.path().is_ident("ignore")) => {
            let kind = if item.attributes.iter().any(marks_test) { Kind::Test } else { Kind::Helper };
            let Signature { asyncness, generics, inputs, output, .. } = function.signature;
            let statements = &function.block.stmts;
            (kind, item.name, quote!(#asyncness #generics (#inputs) #output), quote!(#(#statements)*))
        }
        _ => return None,
    };
    let bytes = parsed.range(item.tokens);
    let telling = item.attributes.iter().filter(|it| !INERT_ATTRIBUTES.contains(&&*segments(it.path())[0]));
    Some(TestItem {
        kind,
        name,
        parents: item.context.parents,
        lines: parsed.position(bytes.start).0..=parsed.position(bytes.end).0,
        cfg,
        attributes: telling.map(|attribute| shape(attribute.meta.to_token_stream())).collect(),
        signature: shape(signature),
        body: shape(body),
    })
}
