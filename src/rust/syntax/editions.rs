//! Parses what editions 2015 and 2018 allow and syn does not, by rewriting tokens. Spans stay as they were.

use proc_macro2::{Delimiter, Ident, Punct, Spacing, Span, TokenStream, TokenTree};

use super::tokens::{is_joint, is_mark, is_word, refilled};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Edition {
    /// Also has `async`, `await`, `dyn` and `try` as names, and trait methods with unnamed parameters.
    Of2015,
    /// Has `Fn(..)` as a type, without `dyn`.
    Of2018,
}

/// Tries the newest edition first, and gives its error if none fits.
pub(super) fn parse(tokens: TokenStream) -> syn::Result<syn::File> {
    syn::parse2(tokens.clone()).or_else(|error| {
        let mut older = [Edition::Of2018, Edition::Of2015].into_iter();
        older.find_map(|edition| syn::parse2(modernised(tokens.clone(), edition)).ok()).ok_or(error)
    })
}

fn modernised(tokens: TokenStream, edition: Edition) -> TokenStream {
    let tokens: Vec<TokenTree> = tokens.into_iter().collect();
    let mut output = Vec::with_capacity(tokens.len());
    // Between `fn name` and its parameters: how many generic lists are open.
    let mut signature: Option<usize> = None;
    for (at, token) in tokens.iter().enumerate() {
        let next = tokens.get(at + 1);
        signature = signature.map(|angles| angles_after(angles, &tokens, at));
        match token {
            TokenTree::Group(group) => {
                let mut inner = modernised(group.stream(), edition);
                if signature.take_if(|angles| *angles == 0).is_some() && group.delimiter() == Delimiter::Parenthesis {
                    inner = with_parameter_names(inner);
                }
                output.push(refilled(group, inner).into());
                continue;
            }
            TokenTree::Ident(word) if edition == Edition::Of2015 && is_old_name(word, next) => {
                output.push(Ident::new_raw(&word.to_string(), word.span()).into());
                continue;
            }
            _ if edition == Edition::Of2015 && is_word(token, &["fn"]) && matches!(next, Some(TokenTree::Ident(_))) => {
                signature = Some(0);
            }
            _ if is_word(token, &["Fn", "FnMut", "FnOnce"]) && matches!(next, Some(TokenTree::Group(_))) => {
                insert_dyn(&mut output, token.span());
            }
            _ => {}
        }
        output.push(token.clone());
    }
    output.into_iter().collect()
}

fn starts_with_path_separator(tokens: &[TokenTree]) -> bool {
    matches!(tokens, [first, second, ..] if is_mark(first, ":") && is_joint(first) && is_mark(second, ":"))
}

fn angles_after(angles: usize, tokens: &[TokenTree], at: usize) -> usize {
    let closes = is_mark(&tokens[at], ">") && !tokens[..at].last().is_some_and(|last| is_mark(last, "-"));
    (angles + usize::from(is_mark(&tokens[at], "<"))).saturating_sub(usize::from(closes))
}

fn is_old_name(word: &Ident, next: Option<&TokenTree>) -> bool {
    let starts_bound = |next: &TokenTree| {
        is_mark(next, "'") || (matches!(next, TokenTree::Ident(_)) && !is_word(next, &["as", "in", "if"]))
    };
    word == "async" || word == "await" || word == "try" || (word == "dyn" && !next.is_some_and(starts_bound))
}

/// Puts `dyn` before the path that `output` ends in, if a type stands there and not a bound.
fn insert_dyn(output: &mut Vec<TokenTree>, span: Span) {
    let mut start = output.len();
    while start >= 2 && starts_with_path_separator(&output[start - 2..]) {
        start -= 2;
        start -= usize::from(output[..start].last().is_some_and(|last| is_word(last, &["std", "core", "ops"])));
    }
    let is_type = match &output[..start] {
        [] => true,
        [.., tick, _] if is_mark(tick, "'") => true,
        [.., last] => is_mark(last, "<&=,") || is_word(last, &["mut", "const", "for"]),
    };
    if is_type {
        let span = output.get(start).map_or(span, TokenTree::span);
        output.insert(start, Ident::new("dyn", span).into());
    }
}

/// Turns `(&self, u8)` into `(&self, _: u8)`.
fn with_parameter_names(parameters: TokenStream) -> TokenStream {
    let tokens: Vec<TokenTree> = parameters.into_iter().collect();
    let mut output: Vec<TokenTree> = Vec::new();
    let (mut start, mut angles) = (0, 0);
    for at in 0..tokens.len() {
        angles = angles_after(angles, &tokens, at);
        if at + 1 == tokens.len() || (angles == 0 && is_mark(&tokens[at], ",")) {
            let parameter = &tokens[start..=at];
            if !is_named(parameter) {
                let mut colon = Punct::new(':', Spacing::Alone);
                colon.set_span(parameter[0].span());
                output.extend([Ident::new("_", parameter[0].span()).into(), colon.into()]);
            }
            output.extend_from_slice(parameter);
            start = at + 1;
        }
    }
    output.into_iter().collect()
}

fn is_named(mut parameter: &[TokenTree]) -> bool {
    while let [first, rest @ ..] = parameter {
        if starts_with_path_separator(parameter) {
            parameter = &rest[1..];
        } else if is_mark(first, ":.") || (is_word(first, &["self"]) && !starts_with_path_separator(rest)) {
            return true;
        } else {
            parameter = rest;
        }
    }
    false
}
