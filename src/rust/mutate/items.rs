//! Finds the items of a file that hold code: functions, constants, statics, discriminants and macros.

use std::collections::HashSet;
use std::ops::Range;

use syn::visit::Visit;
use syn::{Expr, Macro};

use super::markers::has_skip_attribute;
use super::omission::Omission;
use crate::rust::syntax::{self, Function, ItemKind, Parsed, macro_name};

pub(super) struct Item<'a> {
    /// Within the file, such as `Cart::total`.
    pub path: String,
    /// The inline modules around it.
    pub modules: Vec<String>,
    /// From its name to the end of its code.
    pub bytes: Range<usize>,
    /// Whether `#[mutants::skip]` is on it or around it.
    pub marked: bool,
    /// The macros in whose input or template it stands, outermost first.
    pub macros: Vec<&'a Macro>,
    pub code: Code<'a>,
}

pub(super) enum Code<'a> {
    Function(Function<'a>),
    Value(&'a Expr),
    /// A call in the place of an item, or a definition. The items in it have their own turn.
    Macro(&'a Macro),
}

/// The file's items apart from test code, and the code outside them that gets no mutants.
pub(super) fn items(parsed: &Parsed) -> (Vec<Item<'_>>, Vec<Omission>) {
    let (tests, all): (Vec<_>, Vec<_>) =
        syntax::items_and_those_in_macros(parsed).into_iter().partition(|item| item.context.is_test_code);
    let mut omissions = array_lengths(parsed);
    if !omissions.is_empty() {
        let tests: Vec<Range<usize>> = tests.iter().map(|test| parsed.range(test.tokens)).collect();
        omissions.retain(|length| !tests.iter().any(|test| test.contains(&length.bytes.start)));
    }
    let mut free: HashSet<*const Expr> = HashSet::new();
    let mut items = Vec::new();
    for item in all {
        let (code, end) = match item.kind {
            ItemKind::Function(function) => {
                (Code::Function(function), parsed.range(function.block.brace_token.span.close()).end)
            }
            ItemKind::Discriminant(value) if !free.contains(&std::ptr::from_ref(value)) => continue,
            ItemKind::Constant(value) | ItemKind::Discriminant(value) => {
                (Code::Value(value), parsed.expression_range(value).end)
            }
            ItemKind::Macro(invocation) if parsed.fragments(invocation).is_empty() => {
                omissions.extend(Omission::of_macro(parsed, invocation, &item.name));
                continue;
            }
            ItemKind::Macro(invocation) => {
                (Code::Macro(invocation), parsed.range(invocation.delimiter.span().close()).end)
            }
            ItemKind::Unparsed => {
                omissions.push(Omission::of_unknown_syntax(parsed.range(item.tokens)));
                continue;
            }
            ItemKind::Other => {
                if let Some(syn::Item::Enum(declared)) = item.context.node {
                    free.extend(free_discriminants(declared).into_iter().map(std::ptr::from_ref));
                }
                continue;
            }
        };
        items.push(Item {
            path: match &code {
                Code::Macro(invocation) if item.name.is_empty() => {
                    format!("{}{}!", item.path(), macro_name(invocation))
                }
                Code::Macro(_) => format!("{}!", item.path()),
                _ => item.path(),
            },
            bytes: parsed.range(item.name_span).start..end,
            marked: item.context.attributes.iter().any(|attributes| has_skip_attribute(attributes)),
            modules: item.context.modules,
            macros: item.context.macros,
            code,
        });
    }
    (items, omissions)
}

/// The computed lengths in array types.
fn array_lengths(parsed: &Parsed) -> Vec<Omission> {
    struct Search<'a>(&'a Parsed, Vec<Omission>);
    impl Visit<'_> for Search<'_> {
        fn visit_type_array(&mut self, array: &syn::TypeArray) {
            if !matches!(array.len, Expr::Lit(_) | Expr::Path(_) | Expr::Infer(_)) {
                self.1.push(Omission::new(self.0.expression_range(&array.len), "array length", "it is part of a type"));
            }
            self.visit_type(&array.elem);
        }
    }
    let mut search = Search(parsed, Vec::new());
    search.visit_file(&parsed.file);
    search.1
}

/// The written discriminants, less the plain numbers that cannot gain 1 without running into another variant.
fn free_discriminants(item: &syn::ItemEnum) -> Vec<&Expr> {
    let number = |variant: &syn::Variant| match &variant.discriminant {
        Some((_, Expr::Lit(syn::ExprLit { lit: syn::Lit::Int(number), .. }))) => number.base10_parse::<u64>().ok(),
        _ => None,
    };
    let taken: HashSet<u64> = item.variants.iter().filter_map(number).collect();
    let variants: Vec<&syn::Variant> = item.variants.iter().collect();
    // Variants without a discriminant count on from the one before, and so move with it.
    let runs = variants.chunk_by(|_, next| next.discriminant.is_none());
    runs.filter(|run| number(run[0]).is_none_or(|first| !taken.contains(&first.wrapping_add(run.len() as u64))))
        .filter_map(|run| Some(&run[0].discriminant.as_ref()?.1))
        .collect()
}
