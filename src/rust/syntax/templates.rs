//! Makes a template parse: `$name` in `macro_rules!` and `#name` in `quote!` become plain names, and a repetition
//! stands for one round of itself.

use std::ops::Range;

use proc_macro2::{Delimiter, Group, Ident, TokenStream, TokenTree};

use super::tokens::{is_arrow_at, is_mark, is_mark_at, is_word, refilled};

/// A placeholder before one of these words stands for a visibility or for attributes.
const ITEM_KEYWORDS: &[&str] = &["fn", "const", "static", "struct", "enum", "impl", "type", "mod", "trait", "pub"];

/// Whether a name may stand for a template's `$name`, and so for any code.
pub fn is_placeholder(name: &Ident) -> bool {
    name.to_string().starts_with("__")
}

/// The right-hand side of each rule of a `macro_rules!`.
pub(super) fn rule_bodies(rules: TokenStream) -> Vec<Group> {
    let tokens: Vec<TokenTree> = rules.into_iter().collect();
    let body = |pair: &[TokenTree]| match pair {
        [arrow, TokenTree::Group(body)] if is_mark(arrow, ">") => Some(filled_group(body, "$")),
        _ => None,
    };
    tokens.windows(2).filter_map(body).collect()
}

/// The input of `quote!`, or that of `quote_spanned!` after its `span =>`.
pub(super) fn quoted(input: TokenStream) -> TokenStream {
    let tokens: Vec<TokenTree> = input.into_iter().collect();
    let arrow = (0..tokens.len()).find(|at| is_arrow_at(&tokens, *at));
    // In `quote!` an arrow is that of a match arm, whose pattern has no mutants either.
    filled(&tokens[arrow.map_or(0, |at| at + 2)..], "#")
}

fn filled_group(group: &Group, sigil: &str) -> Group {
    refilled(group, filled(&Vec::from_iter(group.stream()), sigil))
}

fn filled(mut tokens: &[TokenTree], sigil: &str) -> TokenStream {
    let mut output = TokenStream::new();
    loop {
        tokens = match tokens {
            [] => return output,
            [mark, TokenTree::Ident(name), rest @ ..] if is_mark(mark, sigil) => {
                let span = mark.span().join(name.span()).unwrap_or(name.span());
                let name = match name.to_string().trim_start_matches("r#") {
                    "crate" => "crate".to_owned(),
                    name => format!("__{name}"),
                };
                let precedes_item = rest.first().is_some_and(|next| is_word(next, ITEM_KEYWORDS));
                output.extend((!precedes_item).then(|| TokenTree::from(Ident::new(&name, span))));
                rest
            }
            [mark, TokenTree::Group(round), rest @ ..]
                if is_mark(mark, sigil) && round.delimiter() == Delimiter::Parenthesis =>
            {
                output.extend(filled_group(round, sigil).stream());
                // A separator of up to two tokens may come before the mark that says how often.
                let count = rest.iter().take(3).position(|token| is_mark(token, "*+?")).unwrap_or(0);
                let is_separator = is_mark_at(rest, count + 1, "*") && is_mark_at(rest, count, "+*");
                rest.get(count + 1 + usize::from(is_separator)..).unwrap_or_default()
            }
            [TokenTree::Group(group), rest @ ..] => {
                output.extend([TokenTree::from(filled_group(group, sigil))]);
                rest
            }
            [other, rest @ ..] => {
                output.extend([other.clone()]);
                rest
            }
        };
    }
}

/// Whether every bracket that `code` opens or closes has its partner in it.
pub fn is_balanced(code: &str) -> bool {
    code.parse::<TokenStream>().is_ok()
}

/// The bytes of each outermost `$( .. )`, where `$` is `sigil`.
pub fn repetitions(template: TokenStream, sigil: char) -> Vec<Range<usize>> {
    let (mut found, mut follows_sigil) = (Vec::new(), false);
    for token in template {
        match &token {
            TokenTree::Group(round) if follows_sigil && round.delimiter() == Delimiter::Parenthesis => {
                found.push(round.span().byte_range());
            }
            TokenTree::Group(group) => found.extend(repetitions(group.stream(), sigil)),
            _ => {}
        }
        follows_sigil = matches!(token, TokenTree::Punct(mark) if mark.as_char() == sigil);
    }
    found
}
