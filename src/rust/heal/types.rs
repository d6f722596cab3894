//! Turns the types in a signature into concrete ones, and says how values of standard types are made.

use std::collections::HashMap;

use itertools::Itertools;
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::ToTokens;
use syn::{Generics, Item, Type, TypeParamBound};

use super::names::{Module, Names};
use super::operation::{Operation, Parameter, Role, STD};
use crate::base::text::regex;
use crate::rust::names::{Path, last_name, segments, type_arguments, type_parameters};

/// A function is tried with at most this many choices of types.
const MOST_CHOICES: usize = 4;

/// What stands for `Self` and for each type parameter.
pub type Choice = HashMap<String, String>;

#[derive(Clone, Copy)]
pub struct Types<'a> {
    pub names: &'a Names<'a>,
    pub module: &'a Module<'a>,
    pub sizes: &'a Sizes,
}

/// The numbers that a package's tests and examples give to const generics, each with the name before the brackets.
#[derive(Default)]
pub struct Sizes(Vec<(String, usize)>);

impl Sizes {
    /// Small enough for a few calls to fill, and a power of two, as many types demand.
    const USUAL: usize = 4;

    pub fn used_in<'a>(texts: impl Iterator<Item = &'a str>) -> Sizes {
        let pattern = regex(r"([A-Za-z0-9_]+)(?:::)?<(?:[^<>;=]*, *)?([0-9]+)[,>]");
        let uses = texts.flat_map(|text| pattern.captures_iter(text));
        Sizes(uses.filter_map(|found| Some((found[1].to_owned(), found[2].parse().ok()?))).collect())
    }

    /// The size nearest to the usual one that `owner` is given, perhaps under an alias with a prefix.
    fn of(&self, owner: &str) -> usize {
        let sizes = self.0.iter().filter(|(name, size)| !owner.is_empty() && name.ends_with(owner) && *size > 1);
        sizes.map(|(_, size)| *size).min_by_key(|size| (size.abs_diff(Sizes::USUAL), *size)).unwrap_or(Sizes::USUAL)
    }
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
    range.map(|index| format!("${index}")).join(", ")
}

fn text(ty: &impl ToTokens) -> String {
    concrete(ty, &Choice::new())
}

fn is(ty: &Type, name: &str) -> bool {
    text(ty).replace(' ', "") == name
}

fn is_named(ty: &Type, names: &[&str]) -> bool {
    matches!(ty, Type::Path(it) if names.contains(&last_name(&it.path).as_str()))
}

fn is_made_from_str(ty: &Type) -> bool {
    is_named(ty, &["String", "str", "Path", "PathBuf", "OsStr", "OsString"])
}

/// Closures of the `function`'s type: constant ones, and a few whose result depends on their arguments.
fn closures(function: &syn::TypeFnPtr) -> Vec<String> {
    let result = if let syn::ReturnType::Type(_, ty) = &function.output { text(ty) } else { "()".to_owned() };
    let result = result.trim();
    let constants: &[&str] = if result == "bool" { &["true", "false"] } else { &["Default::default()"] };
    let blanks = vec!["_"; function.inputs.len()].join(", ");
    let mut all: Vec<String> = constants.iter().map(|value| format!("|{blanks}| {value}")).collect();
    let Some(first) = function.inputs.first().map(|input| &input.ty) else { return all };
    let (star, item) = if let Type::Reference(it) = first { ("*", &*it.elem) } else { ("", first) };
    let is_number = is_named(item, &["i8", "i16", "i32", "i64", "isize", "u8", "u16", "u32", "u64", "usize"]);
    let keeps = text(first).trim() == result;
    let more: &[&str] = match (function.inputs.len(), result) {
        (1, "bool") if is_number => &["|n| @n % 2 == 0", "|n| @n > 1"],
        (1, "bool") if is(item, "char") => &["|c| @c == 'a'"],
        (1, _) if keeps && is_number && star.is_empty() => &["|n| n", "|n| n + 1"],
        (1, _) if keeps => &["|value| value"],
        (2, "bool") => &["|a, b| a == b", "|a, b| a < b"],
        (2, _) if result.ends_with("Ordering") => &["|a, b| a.cmp(b)", "|a, b| b.cmp(a)"],
        (2, _) if keeps && is_number => &["|a, b| a + b"],
        _ => &[],
    };
    all.extend(more.iter().map(|closure| closure.replace('@', star)));
    all
}

impl Types<'_> {
    pub fn resolve(&self, path: &syn::Path) -> Path {
        self.names.resolve(&self.module.path, &segments(path))
    }

    /// Ways to fill in the generics of the type or function `owner`. There are none if some bound is beyond us.
    pub fn choices(&self, all: &[&Generics], owner: &str) -> Vec<Choice> {
        self.choices_beside(all, owner, &Choice::new())
    }

    /// The same for a member of an `impl`, each with the type's name. Where aliases such as
    /// `type Deque<T, const N: usize> = Inner<T, Array<T, N>>` say how the type is used, their arguments are taken.
    pub fn choices_for_impl(&self, subject: &Type, all: &[&Generics]) -> Vec<(String, Choice)> {
        let path = if let Type::Path(it) = subject { Some(&it.path) } else { None };
        let owner = path.map(last_name).unwrap_or_default();
        let parameters: Vec<String> =
            path.into_iter().flat_map(|path| type_arguments(path, false)).map(|it| text(it).trim().into()).collect();
        let mut choices: Vec<(String, Choice)> = Vec::new();
        for item in self.module.items.iter().filter(|_| !parameters.is_empty()) {
            if let Item::Type(alias) = item
                && let Type::Path(target) = &*alias.ty
                && last_name(&target.path) == owner
                && let name = alias.ident.to_string()
                && let Some(own) = self.choices(&[&alias.generics], &name).first()
            {
                let arguments = type_arguments(&target.path, false).into_iter().map(|ty| concrete(ty, own));
                let given: Choice = parameters.iter().cloned().zip(arguments).collect();
                choices
                    .extend(self.choices_beside(all, &name, &given).into_iter().take(1).map(|it| (name.clone(), it)));
            }
        }
        if choices.is_empty() {
            choices.extend(self.choices(all, &owner).into_iter().map(|choice| (owner.clone(), choice)));
        }
        choices.truncate(MOST_CHOICES);
        choices
    }

    fn choices_beside(&self, all: &[&Generics], owner: &str, given: &Choice) -> Vec<Choice> {
        let is_about = |ty: &Type, name: &syn::Ident| name == text(ty).trim_start_matches("&'static ").trim();
        let mut candidates: Vec<(String, Vec<String>)> = Vec::new();
        for (name, bounds) in type_parameters(all, is_about) {
            let types = given.get(&name).map_or_else(|| self.fitting(bounds), |ty| vec![ty.clone()]);
            candidates.push((name, types));
        }
        for constant in all.iter().flat_map(|generics| generics.const_params()) {
            let value = if is(&constant.ty, "bool") { "true".to_owned() } else { self.sizes.of(owner).to_string() };
            candidates.push((constant.ident.to_string(), vec![value]));
        }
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
        let traits =
            bounds.into_iter().filter_map(|it| if let TypeParamBound::Trait(it) = it { Some(it) } else { None });
        let traits: Vec<&syn::TraitBound> = traits.collect();
        let has = |name: &str| traits.iter().any(|bound| last_name(&bound.path) == name);
        if has("Seek") || (has("Read") && has("Write")) {
            return vec![format!("{STD}::io::Cursor<{STD}::vec::Vec<u8>>")];
        }
        for bound in &traits {
            let path = self.resolve(&bound.path);
            if path[0] == "crate" {
                return self.implementors(&path);
            }
            let first = type_arguments(&bound.path, true).first().copied();
            let item = first.map_or_else(|| "i32".to_owned(), text);
            return vec![match path[path.len() - 1].as_str() {
                "Into" | "AsRef" | "Borrow" if first.is_some_and(is_made_from_str) => "&str".into(),
                "AsRef" | "Borrow" if matches!(first, Some(Type::Slice(_))) => format!("&{item}"),
                "Into" | "AsRef" | "Borrow" => item,
                "IntoIterator" => format!("{STD}::vec::Vec<{item}>"),
                "Iterator" | "DoubleEndedIterator" | "ExactSizeIterator" => format!("{STD}::vec::IntoIter<{item}>"),
                "RangeBounds" => format!("{STD}::ops::Range<{item}>"),
                "Read" | "BufRead" | "Buf" => "&[u8]".to_owned(),
                "Write" if path.iter().any(|name| name == "fmt") => format!("{STD}::string::String"),
                "Write" | "BufMut" => format!("{STD}::vec::Vec<u8>"),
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

    fn is_file_path(&self, ty: &Type) -> bool {
        matches!(ty, Type::Path(it) if self.resolve(&it.path) == ["std", "path", "Path"])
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
                (ty, false) if is(ty, "str") || is(ty, "[u8]") || self.is_file_path(ty) => ("Owned", filled),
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
            Type::FnPtr(it) => closures(it).iter().map(|closure| same(closure, &[])).collect(),
            Type::Array(it) => match text(&it.len).trim().parse::<usize>() {
                Ok(count @ 1..10) => vec![same(&format!("[{}]", slots(0..count)), &vec![text(&it.elem); count])],
                _ => vec![same(&format!("[$0; {}]", text(&it.len)), &[text(&it.elem)])],
            },
            Type::Reference(it) if self.is_file_path(&it.elem) => {
                vec![same("std::path::Path::new($0)", &["&str".into()])]
            }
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
                    ("PathBuf", []) => vec![same("std::path::PathBuf::from($0)", &word)],
                    ("Cursor", [_]) => vec![same("std::io::Cursor::new($0)", &inner)],
                    (name @ ("Bytes" | "BytesMut"), []) if path[0] == "bytes" => {
                        vec![same(&format!("bytes::{name}::from($0)"), &["&[u8]".to_owned()])]
                    }
                    (name, []) if let Some(width) = name.strip_prefix("NonZero") => {
                        vec![same(&format!("std::num::{name}::new($0).unwrap()"), &[width.to_lowercase()])]
                    }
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
        // These have several `From`s, and only the exact type of the argument tells which is meant.
        let is_overloaded =
            |it: &&mut Operation| it.template.contains("Addr::from") || it.template.starts_with("bytes::");
        made.iter_mut().filter(is_overloaded).for_each(|it| it.parameters[0].generic = true);
        let inputs = made.iter().flat_map(|it| &it.parameters).map(|it| it.ty.clone()).dedup().collect_vec();
        made.extend(inputs.iter().flat_map(|input| self.standard(input, depth + 1)));
        made
    }
}
