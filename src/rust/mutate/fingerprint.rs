//! Tokens as text that is the same before and after rustfmt, and with any line ends.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::ToTokens;

use crate::base::model::digest;

/// Longer fingerprints are cut, and end in a digest of the whole.
const LONGEST: usize = 120;

pub(super) fn fingerprint(node: impl ToTokens) -> String {
    let mut text: String = String::new();
    append(node.to_token_stream(), &mut text);
    if text.len() > LONGEST {
        return format!("{}#{}", &text[..text.floor_char_boundary(LONGEST / 2)], &digest([&text])[..32]);
    }
    text
}

/// Whether a literal is unfit to be repeated in ids and descriptions: it is long, or could be a key.
pub(super) fn is_unquotable(literal: &str) -> bool {
    literal.len() > 80 || literal.contains('\n') || literal.split(' ').any(|word| word.len() >= 18)
}

fn append(tokens: TokenStream, text: &mut String) {
    for token in tokens {
        match token {
            // rustfmt adds and removes these: after the last item, after a jump, before the first pattern.
            TokenTree::Punct(mark) if matches!(mark.as_char(), ',' | ';' | '|') => {}
            TokenTree::Punct(mark) => text.push(mark.as_char()),
            TokenTree::Group(group) => append_group(&group, text),
            TokenTree::Ident(name) => append_word(&name.to_string(), text),
            TokenTree::Literal(literal) => {
                let literal = literal.to_string().replace("\r\n", "\n");
                match literal.contains('"') && is_unquotable(&literal) {
                    true => append_word(&format!("\"#{}\"", &digest([&literal])[..16]), text),
                    false => append_word(&literal, text),
                }
            }
        }
    }
}

fn append_group(group: &Group, text: &mut String) {
    let mut inner =
        group.stream().into_iter().filter(|token| !matches!(token, TokenTree::Punct(mark) if mark.as_char() == ','));
    let doubled = matches!((inner.next(), inner.next()), (Some(TokenTree::Group(only)), None) if only.delimiter() == Delimiter::Parenthesis);
    let (open, close) = match group.delimiter() {
        _ if text.ends_with("vec!") => ("[", "]"),
        Delimiter::Bracket => ("[", "]"),
        Delimiter::Parenthesis if !doubled => ("(", ")"),
        _ => ("", ""),
    };
    text.push_str(open);
    append(group.stream(), text);
    text.push_str(close);
}

fn append_word(word: &str, text: &mut String) {
    if text.ends_with(|last: char| last.is_alphanumeric() || matches!(last, '_' | '"')) {
        text.push(' ');
    }
    text.push_str(word);
}
