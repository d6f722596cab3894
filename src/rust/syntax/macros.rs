//! What is known about a macro from its name.

use syn::parse::ParseStream;
use syn::{Expr, Macro, Pat, Token};

use crate::base::text::is_one_of;

/// Macros that take expressions separated by commas; a format string and `name = value` may be among them.
const EXPRESSION_LISTS: &str = "vec format format_args write writeln print println eprint eprintln dbg panic todo \
    unimplemented unreachable assert assert_eq assert_ne debug_assert debug_assert_eq debug_assert_ne try \
    anyhow bail ensure eyre format_err trace debug info warn error smallvec ready";
const TEXTS: &str = "stringify concat concat_idents cfg env option_env include include_str include_bytes \
    compile_error asm global_asm naked_asm format_ident offset_of assert_matches debug_assert_matches Token";
const QUOTES: &str = "quote quote_spanned parse_quote parse_quote_spanned";
const PROPERTY_TESTS: &str = "proptest prop_compose quickcheck";
const TRANSPARENT: &str = "cfg_if cfg_select select select_biased join try_join stream try_stream lazy_static \
    thread_local pin_project";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MacroKind {
    /// `macro_arguments` gives its input.
    Expressions,
    /// Its input is names, patterns or text, even where that looks like code.
    Text,
    /// `macro_rules!`.
    Definition,
    /// `quote!` and its relatives, whose input is a template for the code that a program generates.
    Quote,
    /// It declares tests with random inputs.
    PropertyTests,
    /// It passes the blocks in its input on to the compiler as they are.
    Transparent,
    Unknown,
}

pub fn macro_kind(invocation: &Macro) -> MacroKind {
    macro_kind_of(&macro_name(invocation))
}

pub fn macro_kind_of(name: &str) -> MacroKind {
    let kinds = [
        (EXPRESSION_LISTS, MacroKind::Expressions),
        ("matches", MacroKind::Expressions),
        (TEXTS, MacroKind::Text),
        ("macro_rules", MacroKind::Definition),
        (QUOTES, MacroKind::Quote),
        (PROPERTY_TESTS, MacroKind::PropertyTests),
        (TRANSPARENT, MacroKind::Transparent),
    ];
    let known = kinds.into_iter().find(|(names, _)| is_one_of(name, names));
    known.map_or(MacroKind::Unknown, |(_, kind)| kind)
}

/// Whether the macro's message, when it fails, quotes its condition: `assert!(a < b)` does.
pub fn quotes_its_condition(invocation: &Macro, arguments: &[Expr]) -> bool {
    arguments.len() == 1 && matches!(macro_name(invocation).as_str(), "assert" | "debug_assert" | "ensure" | "dbg")
}

/// The last segment of a macro's path: `vec` for `alloc::vec!`.
pub fn macro_name(invocation: &Macro) -> String {
    let last = invocation.path.segments.last();
    last.map(|segment| syn::ext::IdentExt::unraw(&segment.ident).to_string()).unwrap_or_default()
}

/// The expression arguments of a well-known macro, in order, with their spans in the file; else nothing.
///
/// A format string is among them. Of `name = value` this gives the value, of `vec![x; n]` both parts, and of
/// `matches!` the scrutinee and the guard.
pub fn macro_arguments(invocation: &Macro) -> Vec<Expr> {
    let name = macro_name(invocation);
    let arguments = match name.as_str() {
        "matches" => invocation.parse_body_with(scrutinee_and_guard),
        name if macro_kind_of(name) == MacroKind::Expressions => invocation.parse_body_with(expression_list),
        _ => return Vec::new(),
    };
    arguments.unwrap_or_default()
}

fn expression_list(input: ParseStream) -> syn::Result<Vec<Expr>> {
    let mut arguments: Vec<Expr> = Vec::new();
    while !input.is_empty() {
        arguments.push(match input.parse()? {
            Expr::Assign(named) if !arguments.is_empty() => *named.right,
            argument => argument,
        });
        if !input.is_empty() && input.parse::<Option<Token![;]>>()?.is_none() {
            input.parse::<Token![,]>()?;
        }
    }
    Ok(arguments)
}

fn scrutinee_and_guard(input: ParseStream) -> syn::Result<Vec<Expr>> {
    let mut arguments: Vec<Expr> = vec![input.parse()?];
    input.parse::<Token![,]>()?;
    Pat::parse_multi_with_leading_vert(input)?;
    if input.parse::<Option<Token![if]>>()?.is_some() {
        arguments.push(input.parse()?);
    }
    input.parse::<Option<Token![,]>>()?;
    Ok(arguments)
}
