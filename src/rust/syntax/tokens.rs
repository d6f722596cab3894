//! Questions about bare tokens, for code that cannot wait for a syntax tree.

use std::ops::Range;

use proc_macro2::{Delimiter, Group, Spacing, TokenStream, TokenTree};

/// Whether the token is any one character of `marks`.
pub fn is_mark(token: &TokenTree, marks: &str) -> bool {
    matches!(token, TokenTree::Punct(mark) if marks.contains(mark.as_char()))
}

pub(super) fn is_mark_at(tokens: &[TokenTree], at: usize, marks: &str) -> bool {
    tokens.get(at).is_some_and(|token| is_mark(token, marks))
}

pub fn is_arrow_at(tokens: &[TokenTree], at: usize) -> bool {
    is_mark_at(tokens, at, "=") && is_joint(&tokens[at]) && is_mark_at(tokens, at + 1, ">")
}

pub(super) fn is_joint(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Punct(mark) if mark.spacing() == Spacing::Joint)
}

pub fn is_word(token: &TokenTree, words: &[&str]) -> bool {
    matches!(token, TokenTree::Ident(word) if words.iter().any(|known| word == known))
}

pub fn is_braced(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Group(group) if group.delimiter() == Delimiter::Brace)
}

/// The value of the string literal that `arguments` start with.
pub fn first_string(arguments: &Group) -> Option<String> {
    string_value(arguments.stream().into_iter().next()?)
}

/// `None` unless the tokens are one string literal.
pub fn string_value(tokens: impl Into<TokenStream>) -> Option<String> {
    syn::parse2::<syn::LitStr>(tokens.into()).ok().map(|literal| literal.value())
}

/// Other tokens in the same brackets, at the same place in the file.
pub(super) fn refilled(group: &Group, inner: TokenStream) -> Group {
    let mut rebuilt = Group::new(group.delimiter(), inner);
    rebuilt.set_span(group.span());
    rebuilt
}

/// The bytes of the literals at any depth, in order.
pub fn literal_ranges(tokens: TokenStream) -> Vec<Range<usize>> {
    let ranges = tokens.into_iter().flat_map(|token| match token {
        TokenTree::Group(group) => literal_ranges(group.stream()),
        TokenTree::Literal(literal) => vec![literal.span().byte_range()],
        _ => Vec::new(),
    });
    ranges.collect()
}
