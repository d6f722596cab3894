//! Writes a value as a Rust literal, given its type's name and what `Debug` made of it.

use proc_macro2::Literal;
use quote::ToTokens;
use syn::{Expr, Item, Lit, Type};

use super::names::Names;
use super::operation::CRATE;
use crate::rust::names::{segments, type_arguments};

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
        Some(Literal::byte_string(&list.split(", ").filter_map(|byte| byte.parse().ok()).collect::<Vec<u8>>()))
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
    let (mut full, inner) = (segments(path), type_arguments(path, true));
    let (case, fields): (String, Vec<&Expr>) = match value {
        Expr::Call(call) => (call.func.to_token_stream().to_string(), call.args.iter().collect()),
        Expr::Struct(it) => (it.path.to_token_stream().to_string(), it.fields.iter().map(|it| &it.expr).collect()),
        _ => (value.to_token_stream().to_string(), Vec::new()),
    };
    match (full.join("::").as_str(), &inner[..], case.as_str()) {
        _ if full.len() == 1 => scalar(value),
        ("alloc::string::String", ..) if !loose => Some(format!("{}.to_string()", scalar(value)?)),
        ("alloc::borrow::Cow", [Type::Slice(slice)], _) => Some(format!(
            "{}{}[..]{}",
            if loose { "&" } else { "" },
            bytes(&slice.elem)?,
            if loose { "" } else { ".into()" }
        )),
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
        _ => {
            full[0] = "crate".to_owned();
            let Item::Enum(definition) = names.definition(&full)? else { return None };
            definition.variants.iter().find(|variant| variant.ident == case)?;
            let owner = names.export(&full).map_or(&full[1..], Vec::as_slice).join("::");
            let field = |value: &&Expr| match value {
                Expr::Lit(syn::ExprLit { lit: Lit::Str(_), .. }) => Some(format!("{}.into()", scalar(value)?)),
                _ => scalar(value),
            };
            let fields: Vec<String> = fields.iter().map(field).collect::<Option<_>>()?;
            let rest = match value {
                Expr::Struct(it) => {
                    let named = it
                        .fields
                        .iter()
                        .zip(fields)
                        .map(|(it, value)| format!("{}: {value}", it.member.to_token_stream()));
                    format!(" {{ {} }}", named.collect::<Vec<String>>().join(", "))
                }
                Expr::Call(_) => format!("({})", fields.join(", ")),
                _ => String::new(),
            };
            Some(format!("{CRATE}::{owner}::{case}{rest}"))
        }
    }
}
