//! Keeps `include_str!("lib.rs")` from giving a source with switches in it, by putting the original in its place.

use std::collections::HashMap;
use std::ops::Range;

use camino::Utf8Path;
use proc_macro2::{Literal, TokenStream, TokenTree};
use quote::ToTokens;

use crate::base::paths::without_dots;
use crate::rust::project::SourceFile;
use crate::rust::syntax::Parsed;
use crate::rust::syntax::tokens::{first_string, is_mark};

/// A call that includes an instrumented file.
pub(super) struct Quote {
    pub call: Range<usize>,
    /// Of the same type as the call, and on one line.
    pub literal: String,
}

/// `originals` has the text of each instrumented file, by its path from the root.
pub(super) fn find(source: &SourceFile, parsed: &Parsed, originals: &HashMap<&Utf8Path, &str>) -> Vec<Quote> {
    let mut found: Vec<Quote> = Vec::new();
    if source.text.contains("include_") && source.text.contains(".rs\"") {
        let original = |path: &str| originals.get(&*without_dots(&source.path.with_file_name(path))).copied();
        collect(parsed.file.to_token_stream(), &original, &mut found);
    }
    found
}

fn collect<'a>(tokens: TokenStream, original: &dyn Fn(&str) -> Option<&'a str>, found: &mut Vec<Quote>) {
    let tokens: Vec<TokenTree> = tokens.into_iter().collect();
    for (at, token) in tokens.iter().enumerate() {
        let TokenTree::Group(group) = token else { continue };
        match &tokens[..at] {
            // There, a path starts from whichever file calls the macro.
            [.., TokenTree::Ident(keyword), _, _] if keyword == "macro_rules" => {}
            [before @ .., TokenTree::Ident(name), TokenTree::Punct(_)]
                if name == "include_str" || name == "include_bytes" =>
            {
                if let Some(text) = first_string(group).and_then(|path| original(&path)) {
                    let literal = if name == "include_str" {
                        Literal::string(text)
                    } else {
                        Literal::byte_string(text.as_bytes())
                    };
                    let start = tokens[path_start(before)].span().byte_range().start;
                    found.push(Quote { call: start..group.span().byte_range().end, literal: literal.to_string() });
                }
            }
            _ => collect(group.stream(), original, found),
        }
    }
}

/// The number of tokens, less a final `std::` or `::core::`.
fn path_start(tokens: &[TokenTree]) -> usize {
    match tokens {
        [before @ .., TokenTree::Ident(name)] if name == "std" || name == "core" => path_start(before),
        [before @ .., first, second] if is_mark(first, ":") && is_mark(second, ":") => path_start(before),
        _ => tokens.len(),
    }
}

#[test]
fn only_a_call_that_names_an_instrumented_file_is_replaced() {
    let cases = [
        ("f(include_str!(\"../a.rs\"))", "f(\"a\\r\\n\")"),
        ("S { a: ::core::include_bytes!(\"./../a.rs\",) }", "S { a: b\"a\\r\\n\" }"),
        ("concat!(std::include_str!(\"../a.rs\"), \"é\")", "concat!(\"a\\r\\n\", \"é\")"),
        ("include_str!(\"a.rs\")", ""),
        ("include_str!(\"../../../src/a.rs\")", ""),
        ("r#\"include_str!(\"../a.rs\")\"#", ""),
        ("{ macro_rules! m { () => { include_str!(\"../a.rs\") } } }", ""),
    ];
    for (code, expected) in cases {
        let file = |code: &str| format!("\u{feff}const A: T = {code};");
        let (mut text, source) = (file(code), super::tests::source_of("src/x/b.rs", &file(code)));
        let originals = HashMap::from([("src/a.rs".into(), "a\r\n")]);
        for Quote { call, literal } in find(&source, &crate::rust::syntax::parse(&source.text).unwrap(), &originals) {
            text.replace_range(call, &literal);
        }
        assert_eq!(text, file(if expected.is_empty() { code } else { expected }));
    }
}
