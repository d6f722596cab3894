//! The examples in a file's documentation that `cargo test` runs.

use std::collections::HashMap;

use camino::Utf8Path;
use proc_macro2::{TokenStream, TokenTree};
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};
use quote::ToTokens;

use super::items::{Kind, TestItem};
use super::shape::{Token, shape};
use crate::engine::scope::Tree;
use crate::rust::project::cfg::Cfg;
use crate::rust::syntax::tokens::{first_string, is_word, string_value};
use crate::rust::syntax::{self, ItemKind, Parsed};

/// Words that end the documentation above them.
const ITEM_KEYWORDS: &[&str] =
    &["pub", "fn", "struct", "enum", "trait", "impl", "mod", "use", "type", "const", "static"];

/// The doctests of the source at the absolute path `file`, with those of the pages that it includes.
/// One that documents a function has that as its parent.
pub(super) fn find(parsed: &Parsed, file: &Utf8Path, tree: Tree) -> Vec<TestItem> {
    let included = |path: &str| tree.text(&file.parent()?.join(path));
    let examples_in = |tokens: TokenStream| {
        let mut pages = vec![String::new()];
        collect_pages(tokens, &included, &mut pages);
        pages.iter().flat_map(|page| examples(&without_indent(page))).collect::<Vec<TestItem>>()
    };
    let mut functions = HashMap::new();
    for item in syntax::items(parsed).into_iter().filter(|item| matches!(item.kind, ItemKind::Function(_))) {
        let own = examples_in(item.attributes.iter().map(ToTokens::to_token_stream).collect());
        functions.extend(own.into_iter().map(|example| (example.body, item.name.clone())));
    }
    let mut all = examples_in(parsed.file.to_token_stream());
    all.iter_mut().for_each(|example| example.parents.extend(functions.get(&example.body).cloned()));
    all
}

/// Adds the documentation of each item as one page. The last of `pages` is the one being written.
fn collect_pages(tokens: TokenStream, included: &dyn Fn(&str) -> Option<String>, pages: &mut Vec<String>) {
    let tokens: Vec<TokenTree> = tokens.into_iter().collect();
    for (at, token) in tokens.iter().enumerate() {
        let text: Option<String> = match (&tokens[..at], token) {
            ([.., doc, _], TokenTree::Literal(_)) if is_word(doc, &["doc"]) => string_value(token.clone()),
            ([.., doc, _, name, _], TokenTree::Group(path))
                if is_word(doc, &["doc"]) && is_word(name, &["include_str"]) =>
            {
                string_value(path.stream()).and_then(|path| included(&path))
            }
            ([.., name, _], TokenTree::Group(path)) if is_word(name, &["doctest"]) => {
                first_string(path).and_then(|path| included(&path))
            }
            (_, TokenTree::Group(group)) => {
                collect_pages(group.stream(), included, pages);
                None
            }
            _ => None,
        };
        if let (Some(text), Some(page)) = (text, pages.last_mut()) {
            page.push_str(&text);
            page.push('\n');
        }
        if is_word(token, ITEM_KEYWORDS) && pages.last().is_some_and(|page| !page.is_empty()) {
            pages.push(String::new());
        }
    }
}

fn without_indent(page: &str) -> String {
    let indent = |line: &str| line.len() - line.trim_start_matches(' ').len();
    let common = page.lines().filter(|line| !line.trim().is_empty()).map(indent).min().unwrap_or(0);
    page.lines().flat_map(|line| [&line[common.min(indent(line))..], "\n"]).collect()
}

fn examples(page: &str) -> Vec<TestItem> {
    let mut found: Vec<TestItem> = Vec::new();
    let (mut info, mut code) = (String::new(), String::new());
    for event in Parser::new(page) {
        match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(words))) => {
                (info, code) = (words.to_string(), String::new())
            }
            Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)) => (info, code) = (String::new(), String::new()),
            Event::Text(text) => code.push_str(&text),
            Event::End(TagEnd::CodeBlock) => found.extend(example(&info, &code)),
            _ => {}
        }
    }
    found
}

/// `None` for another language, and for an example that is not run.
fn example(info: &str, code: &str) -> Option<TestItem> {
    let words: Vec<&str> = info.split([',', ' ', '\t']).filter(|word| !word.is_empty()).collect();
    let is_rust = |word: &&str| {
        ["rust", "should_panic", "test_harness", "standalone_crate"].contains(word) || word.starts_with("edition")
    };
    let is_not_run = |word: &&str| ["ignore", "no_run", "compile_fail"].contains(word);
    if words.iter().any(is_not_run) || !(words.is_empty() || words.iter().any(is_rust)) {
        return None;
    }
    // A line that starts with `# ` is hidden from readers, and still compiled.
    let lines =
        code.lines().map(str::trim).filter(|line| *line != "#").map(|line| line.strip_prefix("# ").unwrap_or(line));
    let code: String = lines.flat_map(|line| [line, "\n"]).collect();
    let body: Vec<Token> = match code.parse() {
        Ok(tokens) => shape(tokens),
        Err(_) => vec![Token::Word(code)],
    };
    let telling = words.iter().filter(|word| **word == "should_panic" || word.starts_with("ignore-"));
    Some(TestItem {
        kind: Kind::Doctest,
        name: String::new(),
        parents: Vec::new(),
        lines: 1..=1,
        cfg: Cfg::default(),
        attributes: telling.map(|word| vec![Token::Word((*word).to_owned())]).collect(),
        signature: Vec::new(),
        body,
    })
}
