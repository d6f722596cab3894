//! The macros whose arguments are known to be plain expressions.

use syn::parse::ParseStream;
use syn::{Expr, Macro, Pat, Token};

/// Macros that take expressions separated by commas; a format string and `name = value` may be among them.
const EXPRESSION_LISTS: &str = "vec format format_args write writeln print println eprint eprintln dbg panic todo \
    unimplemented unreachable assert assert_eq assert_ne debug_assert debug_assert_eq debug_assert_ne try \
    anyhow bail ensure eyre format_err trace debug info warn error smallvec ready";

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
        name if EXPRESSION_LISTS.split(' ').any(|known| known == name) => invocation.parse_body_with(expression_list),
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
