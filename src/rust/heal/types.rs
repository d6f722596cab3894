//! Turns the types in a signature into concrete ones, and says how values of standard types are made.

use std::collections::HashMap;

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::ToTokens;
use syn::{Generics, Item, Type, TypeParamBound};

use super::names::{Module, Names};
use super::operation::{Operation, Parameter, Role, STD};
use crate::rust::names::{Path, segments, type_arguments, type_parameters};

/// A function is tried with at most this many choices of types.
const MOST_CHOICES: usize = 4;

/// What stands for `Self` and for each type parameter.
pub type Choice = HashMap<String, String>;

#[derive(Clone, Copy)]
pub struct Types<'a> {
    pub names: &'a Names<'a>,
    pub module: &'a Module<'a>,
}

/// The tokens on one line, with `choice` filled in and every lifetime `'static`.
pub fn concrete(written: &impl ToTokens, choice: &Choice) -> String {
    fn fill(tokens: TokenStream, choice: &Choice, depth: usize) -> String {
        let mut text = String::new();
        for token in tokens {
            text += &match token {
                TokenTree::Ident(_) if text.ends_with('\'') => "static ".to_owned(),
                TokenTree::Ident(name) => match choice.get(&name.to_string()).and_then(|it| it.parse().ok()) {
                    Some(chosen) if depth > 0 => fill(chosen, choice, depth - 1),
                    _ => format!("{name} "),
                },
                TokenTree::Group(group) if group.delimiter() == Delimiter::Parenthesis => {
                    format!("({})", fill(group.stream(), choice, depth))
                }
                TokenTree::Group(group) => format!("[{}]", fill(group.stream(), choice, depth)),
                other => other.to_string(),
            };
        }
        text
    }
    fill(written.to_token_stream(), choice, 3)
}

/// `$0, $1` and so on: the places of these arguments in a template.
pub fn slots(range: std::ops::Range<usize>) -> String {
    range.map(|index| format!("${index}")).collect::<Vec<String>>().join(", ")
}

fn text(ty: &impl ToTokens) -> String {
    concrete(ty, &Choice::new())
}

fn is(ty: &Type, name: &str) -> bool {
    text(ty).replace(' ', "") == name
}

impl Types<'_> {
    pub fn resolve(&self, path: &syn::Path) -> Path {
        self.names.resolve(&self.module.path, &segments(path))
    }

    /// Ways to fill in these generics. None, if some bound is beyond us.
    pub fn choices(&self, all: &[&Generics]) -> Vec<Choice> {
        let is_about = |ty: &Type, name: &syn::Ident| name == text(ty).trim_start_matches("&'static ").trim();
        let mut candidates: Vec<(String, Vec<String>)> =
            type_parameters(all, is_about).into_iter().map(|(name, bounds)| (name, self.fitting(bounds))).collect();
        candidates
            .extend(all.iter().flat_map(|it| it.const_params()).map(|it| (it.ident.to_string(), vec!["3".into()])));
        if candidates.iter().any(|(_, types)| types.is_empty()) {
            return Vec::new();
        }
        let count = candidates.iter().map(|(_, types)| types.len()).max().unwrap_or(1).min(MOST_CHOICES);
        let choice =
            |at: usize| candidates.iter().map(|(name, all)| (name.clone(), all[at % all.len()].clone())).collect();
        (0..count).map(choice).collect()
    }

    /// Types that are likely to meet the bounds.
    fn fitting<'b>(&self, bounds: impl IntoIterator<Item = &'b TypeParamBound>) -> Vec<String> {
        for bound in bounds {
            let TypeParamBound::Trait(bound) = bound else { continue };
            let path = self.resolve(&bound.path);
            if path[0] == "crate" {
                return self.implementors(&path);
            }
            let first = type_arguments(&bound.path, true).first().copied();
            let item = first.map_or_else(|| "i32".to_owned(), text);
            return vec![match path[path.len() - 1].as_str() {
                "Into" | "AsRef" | "Borrow" if first.is_some_and(|ty| is(ty, "String") || is(ty, "str")) => {
                    "&str".into()
                }
                "AsRef" | "Borrow" if matches!(first, Some(Type::Slice(_))) => format!("&{item}"),
                "Into" | "AsRef" | "Borrow" => item,
                "IntoIterator" => format!("{STD}::vec::Vec<{item}>"),
                "Iterator" | "DoubleEndedIterator" | "ExactSizeIterator" => format!("{STD}::vec::IntoIter<{item}>"),
                "RangeBounds" => format!("{STD}::ops::Range<{item}>"),
                "Read" | "BufRead" => "&[u8]".to_owned(),
                "Write" if path.iter().any(|name| name == "fmt") => format!("{STD}::string::String"),
                "Write" => format!("{STD}::vec::Vec<u8>"),
                "Fn" | "FnMut" | "FnOnce" => {
                    format!("fn{}", text(&bound.path.segments[bound.path.segments.len() - 1].arguments))
                }
                "Hasher" | "Future" => return Vec::new(),
                _ => continue,
            }];
        }
        vec!["i32".to_owned()]
    }

    pub fn implementors(&self, wanted: &Path) -> Vec<String> {
        let mut found: Vec<String> = Vec::new();
        for module in &self.names.modules {
            let there = Types { module, ..*self };
            for item in &module.items {
                if let Item::Impl(block) = item
                    && block.trait_.as_ref().is_some_and(|(path, _)| there.resolve(path) == *wanted)
                    && let Type::Path(ty) = &*block.self_ty
                {
                    let mut path = there.resolve(&ty.path);
                    match (path[0].as_str(), self.names.export(&path)) {
                        ("core" | "alloc" | "std", _) => path[0] = STD.to_owned(),
                        (_, Some(export)) => path = [&path[..1], export].concat(),
                        _ => {}
                    }
                    let numbers: Choice =
                        block.generics.type_params().map(|it| (it.ident.to_string(), "usize".to_owned())).collect();
                    let arguments = ty.path.segments.last().map(|last| concrete(&last.arguments, &numbers));
                    found.push(path.join("::") + &arguments.unwrap_or_default());
                }
            }
        }
        found
    }

    /// How the search passes a value of the `written` type.
    pub fn parameter(&self, written: &Type, choice: &Choice) -> Option<Parameter> {
        let opaque = |ty: &Type| match ty {
            Type::ImplTrait(it) => Some(self.fitting(&it.bounds)),
            Type::TraitObject(it) => Some(self.fitting(&it.bounds)),
            _ => None,
        };
        let (borrow, inner): (&str, &Type) = match written {
            Type::Reference(it) => (if it.mutability.is_some() { "&mut " } else { "&" }, &it.elem),
            _ => ("", written),
        };
        let filled = match opaque(inner) {
            Some(types) => borrow.to_owned() + &concrete(&types.first()?.parse::<TokenStream>().ok()?, choice),
            None => concrete(written, choice),
        };
        let own: Choice =
            choice.iter().filter(|(name, _)| *name == "Self").map(|(a, b)| (a.clone(), b.clone())).collect();
        let generic = filled != concrete(written, &own);
        let (mode, ty) = match syn::parse_str::<Type>(&filled).ok()? {
            Type::Reference(it) => match (&*it.elem, it.mutability.is_some()) {
                (ty, false) if is(ty, "str") || is(ty, "[u8]") => ("Owned", filled),
                (Type::Slice(slice), mutable) => {
                    (if mutable { "Mutable" } else { "Slice" }, format!("{STD}::vec::Vec<{}>", text(&slice.elem)))
                }
                (ty, mutable) => (if mutable { "Mutable" } else { "Shared" }, text(ty)),
            },
            _ => ("Owned", filled),
        };
        Some(Parameter { ty, mode, generic })
    }

    /// The operations that make a value of `ty`, as far as it is made of standard types.
    pub fn standard(&self, ty: &str, depth: usize) -> Vec<Operation> {
        let Some(parsed) = syn::parse_str::<Type>(ty).ok().filter(|_| depth < 5) else { return Vec::new() };
        let make = |template: &str, body: &str, inputs: &[String]| Operation {
            role: if template.contains("$*") { Role::List } else { Role::Standard },
            template: template.to_owned(),
            body: format!("{{ let value: {ty} = {}; value }}", body.replace("std::", &format!("{STD}::"))),
            parameters: inputs.iter().map(|ty| Parameter { ty: ty.clone(), mode: "Owned", generic: false }).collect(),
            ..Operation::default()
        };
        let same = |code: &str, inputs: &[String]| make(code, code, inputs);
        let list = |item: &str| format!("{STD}::vec::Vec<{item}>");
        let mut made: Vec<Operation> = match &parsed {
            Type::Tuple(it) if (2..10).contains(&it.elems.len()) => {
                vec![same(&format!("({})", slots(0..it.elems.len())), &it.elems.iter().map(text).collect::<Vec<_>>())]
            }
            Type::FnPtr(it) => {
                let result: String = if let syn::ReturnType::Type(_, ty) = &it.output { text(ty) } else { "()".into() };
                let results: &[&str] =
                    if result.trim() == "bool" { &["true", "false"] } else { &["Default::default()"] };
                let constant = |result: &&str| format!("|{}| {result}", vec!["_"; it.inputs.len()].join(", "));
                let keeps = it.inputs.len() == 1 && text(&it.inputs[0].ty) == result;
                let closures = results.iter().map(constant).chain(keeps.then(|| "|value| value".to_owned()));
                closures.map(|closure| same(&closure, &[])).collect()
            }
            Type::Array(it) => match text(&it.len).trim().parse::<usize>() {
                Ok(count @ 1..10) => vec![same(&format!("[{}]", slots(0..count)), &vec![text(&it.elem); count])],
                _ => vec![same(&format!("[$0; {}]", text(&it.len)), &[text(&it.elem)])],
            },
            Type::Reference(_) => (self.parameter(&parsed, &Choice::new()).into_iter())
                .filter(|parameter| matches!(parameter.mode, "Shared" | "Slice"))
                .map(|parameter| Operation { parameters: vec![parameter], ..same("$0", &[]) })
                .collect(),
            Type::Path(it) => {
                let (path, inner) = (self.resolve(&it.path), type_arguments(&it.path, true));
                let inner: Vec<String> = inner.into_iter().map(text).collect();
                let (word, number) = (["&str".to_owned()], |name: &str| name.to_owned());
                let collection = |name: &str, item: &str| {
                    let template = format!("$0.into_iter().collect::<std::collections::{name}>()");
                    vec![make(&template, "$0.into_iter().collect()", &[list(item)])]
                };
                match (path[path.len() - 1].as_str(), &inner[..]) {
                    _ if path[0] == "crate" => match self.names.definition(&path) {
                        Some(Item::Type(alias)) => return self.standard(&text(&alias.ty), depth + 1),
                        _ => Vec::new(),
                    },
                    ("String", []) => vec![make("String::from($0)", "$0.into()", &word)],
                    ("Cow", [_]) => vec![same("$0.into()", &[format!("&{}", inner[0])])],
                    ("Vec", [_]) => vec![make("vec![$*]", "arguments.all()", &inner)],
                    ("IntoIter", [item]) => vec![same("$0.into_iter()", &[list(item)])],
                    ("Option", [_]) => vec![same("None", &[]), same("Some($0)", &inner)],
                    ("Result", [_, _]) => vec![same("Ok($0)", &inner[..1]), same("Err($0)", &inner[1..])],
                    ("Box", [_]) => vec![make("Box::new($0)", "$0.into()", &inner)],
                    ("Rc", [_]) => vec![same("std::rc::Rc::new($0)", &inner)],
                    ("Arc", [_]) => vec![same("std::sync::Arc::new($0)", &inner)],
                    (name @ ("HashMap" | "BTreeMap"), [key, value]) => {
                        collection(&format!("{name}<_, _>"), &format!("({key}, {value})"))
                    }
                    (name @ ("HashSet" | "BTreeSet" | "VecDeque"), [item]) => collection(&format!("{name}<_>"), item),
                    ("Range", [end]) => vec![same("$0..$1", &[end.clone(), end.clone()])],
                    ("RangeInclusive", [end]) => vec![same("$0..=$1", &[end.clone(), end.clone()])],
                    ("RangeFrom", [_]) => vec![same("$0..", &inner)],
                    ("RangeTo", [_]) => vec![same("..$0", &inner)],
                    ("RangeFull", []) => vec![same("..", &[])],
                    ("Duration", []) => vec![same("std::time::Duration::new($0, $1)", &["u64", "u32"].map(number))],
                    ("SystemTime", []) => vec![same("std::time::UNIX_EPOCH + $0", &[format!("{STD}::time::Duration")])],
                    ("Ipv4Addr", []) => vec![same("std::net::Ipv4Addr::from($0)", &["[u8; 4]"].map(number))],
                    ("Ipv6Addr", []) => vec![same("std::net::Ipv6Addr::from($0)", &["[u16; 8]"].map(number))],
                    ("IpAddr", []) => [("V4", "Ipv4Addr"), ("V6", "Ipv6Addr")]
                        .map(|(case, ty)| {
                            same(&format!("std::net::IpAddr::{case}($0)"), &[format!("{STD}::net::{ty}")])
                        })
                        .into(),
                    _ => Vec::new(),
                }
            }
            _ => Vec::new(),
        };
        // An address is made from an array, and only its element type tells which.
        for operation in made.iter_mut().filter(|operation| operation.template.contains("Addr::from")) {
            operation.parameters[0].generic = true;
        }
        let mut inputs: Vec<String> = made.iter().flat_map(|it| &it.parameters).map(|it| it.ty.clone()).collect();
        inputs.dedup();
        made.extend(inputs.iter().flat_map(|input| self.standard(input, depth + 1)));
        made
    }
}
