//! Writes a value as a Rust literal, given its type's name and what `Debug` made of it.

use proc_macro2::Literal;
use quote::ToTokens;
use syn::{Expr, Fields, Item, Lit, Type};

use super::names::Names;
use super::operation::CRATE;
use crate::base::text;
use crate::rust::names::{Path, derived, last_name, segments, type_arguments};
use crate::rust::syntax;

/// What `assert_eq!` can compare with a value of type `ty` that shows as `shown`.
pub fn literal(names: &Names, ty: &str, shown: &str) -> Option<String> {
    write(names, &syn::parse_str(ty).ok()?, &syn::parse_str(shown).ok()?, true)
}

fn scalar(value: &Expr) -> Option<String> {
    match value {
        Expr::Lit(it) => Some(it.to_token_stream().to_string()),
        Expr::Unary(it) => Some(format!("-{}", scalar(&it.expr)?)),
        _ => None,
    }
}

/// With `loose`, the types on the two sides of `==` may differ, as `String` and `&str` do.
fn write(names: &Names, ty: &Type, value: &Expr, loose: bool) -> Option<String> {
    let items = |ty: &Type, loose: bool| -> Option<String> {
        let Expr::Array(list) = value else { return None };
        let all: Option<Vec<String>> = list.elems.iter().map(|item| write(names, ty, item, loose)).collect();
        Some(all?.join(", "))
    };
    let bytes = |ty: &Type| -> Option<Literal> {
        let list = items(ty, false).filter(|_| ty.to_token_stream().to_string() == "u8")?;
        Some(Literal::byte_string(&list.split(", ").filter_map(|byte| byte.parse::<u8>().ok()).collect::<Vec<u8>>()))
    };
    let path = match (ty, value) {
        (Type::Reference(it), _) => {
            return match &*it.elem {
                Type::Slice(slice) if let Some(bytes) = bytes(&slice.elem) => Some(format!("&{bytes}[..]")),
                Type::Slice(slice) if loose => Some(format!("[{}]", items(&slice.elem, true)?)),
                Type::Slice(slice) => Some(format!("&[{}][..]", items(&slice.elem, false)?)),
                Type::Path(it) if it.path.is_ident("str") => scalar(value),
                inner => Some(format!("&{}", write(names, inner, value, false)?)),
            };
        }
        (Type::Array(it), _) => return Some(format!("[{}]", items(&it.elem, loose)?)),
        (Type::Tuple(types), Expr::Tuple(values)) if types.elems.len() != 1 => {
            let all = types.elems.iter().zip(&values.elems).map(|(ty, value)| write(names, ty, value, false));
            return Some(format!("({})", all.collect::<Option<Vec<String>>>()?.join(", ")));
        }
        (Type::Path(it), _) => &it.path,
        _ => return None,
    };
    let (full, inner) = (segments(path), type_arguments(path, true));
    let (case, fields): (String, Vec<&Expr>) = match value {
        Expr::Call(call) => (call.func.to_token_stream().to_string(), call.args.iter().collect()),
        Expr::Struct(it) => (it.path.to_token_stream().to_string(), it.fields.iter().map(|it| &it.expr).collect()),
        _ => (value.to_token_stream().to_string(), Vec::new()),
    };
    match (full.join("::").as_str(), &inner[..], case.as_str()) {
        _ if full.len() == 1 => scalar(value),
        ("alloc::string::String", ..) if !loose => Some(format!("{}.to_string()", scalar(value)?)),
        ("alloc::borrow::Cow", [Type::Slice(slice)], _) if loose => Some(format!("&{}[..]", bytes(&slice.elem)?)),
        ("alloc::borrow::Cow", [Type::Slice(slice)], _) => Some(format!("{}[..].into()", bytes(&slice.elem)?)),
        ("alloc::borrow::Cow", ..) if !loose => Some(format!("{}.into()", scalar(value)?)),
        ("alloc::string::String" | "alloc::borrow::Cow", ..) => scalar(value),
        ("alloc::vec::Vec", [item], _) => Some(match bytes(item) {
            Some(bytes) => format!("{bytes}.to_vec()"),
            None if loose => format!("[{}]", items(item, true)?),
            None => format!("vec![{}]", items(item, false)?),
        }),
        ("core::option::Option", _, "None") => Some(case),
        ("core::option::Option", [ty], "Some")
        | ("core::result::Result", [ty, _], "Ok")
        | ("core::result::Result", [_, ty], "Err") => {
            Some(format!("{case}({})", write(names, ty, fields.first()?, false)?))
        }
        ("core::cmp::Ordering", ..) => Some(format!("std::cmp::Ordering::{case}")),
        _ => untyped(names, value, &full[full.len() - 1]),
    }
}

/// A value of the crate's own types, whose fields' types are not known in full. The compiler will judge the guess.
/// `hint` is the text of its type, which tells enums apart that share a variant's name.
fn untyped(names: &Names, value: &Expr, hint: &str) -> Option<String> {
    let all =
        |values: Vec<&Expr>| -> Option<Vec<String>> { values.iter().map(|it| untyped(names, it, hint)).collect() };
    let (case, values): (&syn::Path, Vec<&Expr>) = match value {
        Expr::Lit(syn::ExprLit { lit: Lit::Str(_), .. }) => return Some(format!("{}.into()", scalar(value)?)),
        Expr::Lit(_) | Expr::Unary(_) => return scalar(value).map(|text| duration(&text).unwrap_or(text)),
        Expr::Range(it) => return Some(format!("{}..{}", scalar(it.start.as_ref()?)?, scalar(it.end.as_ref()?)?)),
        Expr::Array(it) => return Some(format!("vec![{}]", all(it.elems.iter().collect())?.join(", "))),
        Expr::Tuple(it) => return Some(format!("({})", all(it.elems.iter().collect())?.join(", "))),
        Expr::Path(it) => (&it.path, Vec::new()),
        Expr::Struct(it) => (&it.path, it.fields.iter().map(|field| &field.expr).collect()),
        Expr::Call(syn::ExprCall { func, args, .. }) if let Expr::Path(it) = &**func => {
            (&it.path, args.iter().collect())
        }
        _ => return None,
    };
    let case = last_name(case);
    match (case.as_str(), &all(values.clone()).unwrap_or_default()[..]) {
        ("None", []) => return Some(case),
        ("Some" | "Ok" | "Err", [inner]) => return Some(format!("{case}({inner})")),
        ("SystemTime", [seconds, nanoseconds]) => {
            let since = duration(&format!("{}.{:09}s", seconds.parse::<u64>().ok()?, nanoseconds.parse::<u32>().ok()?));
            return Some(format!("std::time::UNIX_EPOCH + {}", since?));
        }
        _ => {}
    }
    let mut owners: Vec<(&Path, String, &Fields)> = Vec::new();
    for (path, item) in names.definitions() {
        match item {
            Item::Struct(it) if it.ident == case => owners.push((path, String::new(), &it.fields)),
            Item::Enum(it) => {
                let variant = it.variants.iter().find(|variant| variant.ident == case);
                owners.extend(variant.map(|variant| (path, format!("::{case}"), &variant.fields)));
            }
            _ => {}
        }
    }
    let is_hinted = |path: &Path| text::words(hint).any(|word| word == path[path.len() - 1]);
    let (path, variant, fields) = owners.into_iter().min_by_key(|(path, ..)| (!is_hinted(path), *path))?;
    let field = |((member, field), value): ((syn::Member, &syn::Field), &&Expr)| {
        let value = untyped(names, value, &field.ty.to_token_stream().to_string())?;
        Some(if field.ident.is_some() { format!("{}: {value}", member.to_token_stream()) } else { value })
    };
    let inner = fields.members().zip(fields).zip(&values).map(field).collect::<Option<Vec<String>>>()?.join(", ");
    let owner = names.export(path).map_or(&path[1..], Vec::as_slice).join("::");
    Some(match fields {
        Fields::Named(_) => format!("{CRATE}::{owner}{variant} {{ {inner} }}"),
        Fields::Unnamed(_) => format!("{CRATE}::{owner}{variant}({inner})"),
        Fields::Unit => format!("{CRATE}::{owner}{variant}"),
    })
}

/// The `Duration` that shows as `shown`, such as `1.5ms`, in the largest unit that holds it whole.
fn duration(shown: &str) -> Option<String> {
    const UNITS: [(&str, &str, usize); 4] =
        [("s", "secs", 9), ("ms", "millis", 6), ("µs", "micros", 3), ("ns", "nanos", 0)];
    let (number, places) = UNITS.iter().rev().find_map(|(end, _, places)| Some((shown.strip_suffix(end)?, *places)))?;
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let nanoseconds: u128 = format!("{whole}{fraction:0<places$}").parse().ok()?;
    let (_, unit, places) = UNITS.into_iter().find(|unit| nanoseconds.is_multiple_of(10u128.pow(unit.2 as u32)))?;
    Some(match nanoseconds / 10u128.pow(places as u32) {
        count if unit == "secs" || count < 1_000_000 => format!("std::time::Duration::from_{unit}({count})"),
        _ => format!("std::time::Duration::new({}, {})", nanoseconds / 1_000_000_000, nanoseconds % 1_000_000_000),
    })
}

/// The last names of the types for which `literal` is likely to succeed.
pub fn writable_types(names: &Names) -> Vec<String> {
    let standard = ["Cow", "Duration", "Option", "Ordering", "Range", "Result", "String", "SystemTime", "Vec"];
    let is_writable = |item: &Item| {
        let derives = |name: &str| derived(syntax::item_attributes(item)).any(|derived| derived == name);
        let is_open = |field: &syn::Field| !matches!(field.vis, syn::Visibility::Inherited);
        match item {
            Item::Struct(it) => derives("Debug") && derives("PartialEq") && it.fields.iter().all(is_open),
            Item::Enum(_) => derives("Debug"),
            _ => false,
        }
    };
    let own = names.definitions().filter(|(_, item)| is_writable(item)).filter_map(|(path, _)| path.last().cloned());
    own.chain(standard.map(str::to_owned)).collect()
}
