//! The `mod` and `include!` lines of a file.
//!
//! They are found among its tokens, not in a syntax tree. That is several times quicker, sees into macros such as
//! `cfg_if!`, and works on a file that does not parse.

use std::sync::LazyLock;

use proc_macro2::{Group, Ident, TokenStream, TokenTree};
use quote::quote;
use regex::bytes::Regex;
use syn::parse::Parser;
use syn::{Attribute, Meta};

use super::cfg::Cfg;
use crate::rust::syntax::meta_arguments;
use crate::rust::syntax::tokens::{first_string, is_braced, is_mark, is_word, string_value};

/// Modules declared inside more brackets than this are not followed.
const DEEPEST_NESTING: usize = 128;

/// Only the text up to the last of these has to be split into tokens. As a rule that is a file's first few lines.
static MAY_DECLARE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)\bmod\b[^;{}]*;|\binclude\s*![^;]*|#\s*!\s*\[\s*cfg[^\]]*\]").expect("the pattern is valid")
});

#[derive(Debug, Default)]
pub struct Declarations {
    /// From the file's own `#![cfg(..)]`.
    pub cfg: Cfg,
    pub children: Vec<Declaration>,
    /// The macros defined so far that have `mod $name;` in them.
    declaring_macros: Vec<String>,
}

#[derive(Debug)]
pub struct Declaration {
    /// The inline modules around it, outermost first.
    pub parents: Vec<Module>,
    pub child: Child,
    pub cfg: Cfg,
    /// Inside `macro_rules!`, so it is relative to whichever file calls the macro.
    pub in_definition: bool,
}

#[derive(Debug)]
pub enum Child {
    Module(Module),
    Include(String),
}

#[derive(Clone, Debug)]
pub struct Module {
    pub name: String,
    /// From `#[path = ".."]`.
    pub path: Option<String>,
}

#[derive(Clone, Default)]
struct Context {
    parents: Vec<Module>,
    cfg: Cfg,
    depth: usize,
    /// Where `include!` brings in an expression, not items.
    in_expression: bool,
    /// The name of the `macro_rules!` that this is inside.
    definition: Option<String>,
}

pub fn find(text: &str) -> Declarations {
    let mut found = Declarations::default();
    let Some(last) = MAY_DECLARE.find_iter(text.as_bytes()).last() else { return found };
    // A macro that declares modules can be called anywhere below.
    let opening = if text.contains("mod $") { text } else { &text[..last.end()] };
    // A bracket that is never closed must not hide the files below this one.
    let whole_lines = |_| text.lines().filter_map(|line| line.parse::<TokenStream>().ok()).collect();
    let tokens: TokenStream = opening.parse().or_else(|_| text.parse()).unwrap_or_else(whole_lines);
    found.cfg = walk(tokens, Context::default(), &mut found);
    found
}

/// Returns the conditions of `context`, narrowed by the inner attributes among `tokens`.
fn walk(tokens: TokenStream, mut context: Context, found: &mut Declarations) -> Cfg {
    // The attributes and the other tokens of the item that is being read.
    let mut attributes: Vec<Attribute> = Vec::new();
    let mut item: Vec<TokenTree> = Vec::new();
    for token in tokens {
        match (&item[..], &token) {
            ([.., hash], TokenTree::Group(group)) if is_mark(hash, "#") => {
                attributes.extend(attribute(group.stream()));
                item.pop();
                continue;
            }
            ([.., hash, bang], TokenTree::Group(group)) if is_mark(hash, "#") && is_mark(bang, "!") => {
                context.cfg = context.cfg.and(&Cfg::of(attribute(group.stream()).as_slice()));
                item.truncate(item.len() - 2);
                continue;
            }
            ([.., TokenTree::Ident(keyword), TokenTree::Ident(name)], end) if keyword == "mod" => {
                for (module, cfg) in placements(name, &attributes) {
                    match end {
                        TokenTree::Group(body) => {
                            let mut inner = Context { in_expression: false, ..context.inside(cfg) };
                            inner.parents.push(module);
                            descend(body, inner, found);
                        }
                        _ if is_mark(end, ";") => found.children.push(context.declare(Child::Module(module), cfg)),
                        _ => {}
                    }
                }
            }
            ([before @ .., TokenTree::Ident(name), bang], TokenTree::Group(arguments))
                if name == "include" && is_mark(bang, "!") =>
            {
                let is_item = !context.in_expression && !before.iter().any(|token| is_mark(token, "="));
                if is_item && let Some(path) = first_string(arguments) {
                    found.children.push(context.declare(Child::Include(path), Cfg::of(&attributes)));
                }
            }
            ([.., TokenTree::Ident(keyword), dollar, _], end)
                if keyword == "mod" && is_mark(dollar, "$") && is_mark(end, ";") =>
            {
                found.declaring_macros.extend(context.definition.clone());
            }
            (before @ [.., TokenTree::Ident(name), bang], TokenTree::Group(arguments))
                if is_mark(bang, "!") && found.declaring_macros.iter().any(|known| name == known) =>
            {
                // Any word may be the module's name. One that has no file leads nowhere.
                let inner = context.after(before, &attributes);
                for word in arguments.stream().into_iter().filter(|token| matches!(token, TokenTree::Ident(_))) {
                    let module = Module { name: word.to_string(), path: None };
                    found.children.push(inner.declare(Child::Module(module), Cfg::default()));
                }
            }
            (before, TokenTree::Group(group)) => descend(group, context.after(before, &attributes), found),
            _ => {}
        }
        if is_mark(&token, ";") || is_braced(&token) {
            attributes.clear();
            item.clear();
        } else {
            item.push(token);
        }
    }
    context.cfg
}

fn descend(group: &Group, context: Context, found: &mut Declarations) {
    if context.depth <= DEEPEST_NESTING {
        walk(group.stream(), context, found);
    }
}

impl Context {
    fn inside(&self, cfg: Cfg) -> Context {
        Context { cfg: self.cfg.and(&cfg), depth: self.depth + 1, ..self.clone() }
    }

    /// The context within brackets that follow the tokens `before` and are not a module's.
    fn after(&self, before: &[TokenTree], attributes: &[Attribute]) -> Context {
        let mut inner = self.inside(Cfg::of(attributes));
        let is_definition = matches!(before, [.., TokenTree::Ident(name), _, _] if name == "macro_rules");
        let is_call = matches!(before, [.., TokenTree::Ident(_), bang] if is_mark(bang, "!"));
        // What a macro does with the items given to it is unknown, and most such macros apply a `cfg`.
        if let [.., name, _] = before
            && (is_definition || is_call)
        {
            inner.cfg.conditions.insert(format!("{name}!"));
        }
        inner.definition = inner.definition.or(before.last().filter(|_| is_definition).map(TokenTree::to_string));
        // An arm of `cfg_select!`.
        if let [TokenTree::Ident(predicate), equals, _] = before {
            inner.cfg.test_only |= predicate == "test" && is_mark(equals, "=") && !self.in_expression;
        }
        let starts_code = |token: &TokenTree| is_word(token, &["fn", "const", "static"]);
        inner.in_expression = self.in_expression || is_definition || before.iter().any(starts_code);
        inner
    }

    fn declare(&self, child: Child, cfg: Cfg) -> Declaration {
        Declaration {
            parents: self.parents.clone(),
            child,
            cfg: self.cfg.and(&cfg),
            in_definition: self.definition.is_some(),
        }
    }
}

/// Each place where the module may be: `cfg_attr` can give it a different path for each platform.
fn placements(name: &Ident, attributes: &[Attribute]) -> Vec<(Module, Cfg)> {
    let mut paths: Vec<(Option<String>, Vec<Attribute>)> = Vec::new();
    for attribute in attributes {
        collect_paths(&attribute.meta, Vec::new(), &mut paths);
    }
    let has_choice = paths.iter().any(|(_, conditions)| !conditions.is_empty());
    if paths.iter().all(|(_, conditions)| !conditions.is_empty()) {
        paths.push((None, Vec::new()));
    }
    let mut cfg = Cfg::of(attributes);
    cfg.conditions.extend(has_choice.then(|| "cfg_attr".to_owned()));
    let name = name.to_string().trim_start_matches("r#").to_owned();
    let place = |(path, conditions): (_, Vec<_>)| (Module { name: name.clone(), path }, cfg.and(&Cfg::of(&conditions)));
    paths.into_iter().map(place).collect()
}

fn collect_paths(meta: &Meta, mut conditions: Vec<Attribute>, paths: &mut Vec<(Option<String>, Vec<Attribute>)>) {
    match meta {
        Meta::NameValue(pair) if pair.path.is_ident("path") => {
            let value = &pair.value;
            paths.extend(string_value(quote!(#value)).map(|path| (Some(path), conditions)));
        }
        Meta::List(list) if list.path.is_ident("cfg_attr") => {
            let parts = meta_arguments(meta);
            conditions.extend(parts.first().and_then(|predicate| attribute(quote!(cfg(#predicate)))));
            parts.iter().skip(1).for_each(|inner| collect_paths(inner, conditions.clone(), paths));
        }
        _ => {}
    }
}

/// The attribute that has these tokens between its brackets, if it can bear on a module.
fn attribute(inside: TokenStream) -> Option<Attribute> {
    inside.clone().into_iter().next().filter(|name| is_word(name, &["cfg", "cfg_attr", "path", "test"]))?;
    Attribute::parse_outer.parse2(quote!(#[#inside])).ok()?.pop()
}
