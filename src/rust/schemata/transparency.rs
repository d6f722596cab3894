//! Which macros hand the blocks in their input to the compiler as they are, so that a switch can go inside.
//!
//! Any other macro may turn its input into text, and would then show the switch to tests that have no mutant active.

use std::collections::HashMap;
use std::sync::OnceLock;

use proc_macro2::{TokenStream, TokenTree};
use syn::Macro;

use crate::rust::project::SourceFile;
use crate::rust::syntax::{self, ItemKind, MacroKind, macro_kind_of, macro_name};

/// How deep a macro's calls of other macros are followed.
const DEEPEST_CALL: usize = 4;

pub(super) struct Transparency<'a> {
    sources: &'a [&'a SourceFile],
    /// For each `macro_rules!` of the workspace, the macros to which it passes some of its input.
    callees: OnceLock<HashMap<String, Vec<String>>>,
}

impl<'a> Transparency<'a> {
    pub fn new(sources: &'a [&'a SourceFile]) -> Transparency<'a> {
        Transparency { sources, callees: OnceLock::new() }
    }

    pub fn holds_for(&self, invocation: &Macro) -> bool {
        self.is_transparent(&macro_name(invocation), DEEPEST_CALL)
    }

    fn is_transparent(&self, name: &str, depth: usize) -> bool {
        match self.callees.get_or_init(|| callees(self.sources)).get(name) {
            Some(callees) => {
                let is_safe = |callee: &String| callee == name || (depth > 0 && self.is_transparent(callee, depth - 1));
                callees.iter().all(is_safe)
            }
            None => match macro_kind_of(name) {
                MacroKind::Transparent | MacroKind::Definition => true,
                MacroKind::Expressions => !matches!(name, "assert" | "debug_assert" | "ensure" | "dbg"),
                _ => false,
            },
        }
    }
}

fn callees(sources: &[&SourceFile]) -> HashMap<String, Vec<String>> {
    let mut callees: HashMap<String, Vec<String>> = HashMap::new();
    for source in sources.iter().filter(|source| source.text.contains("macro_rules!")) {
        let Ok(parsed) = syntax::parse(&source.text) else { continue };
        for item in syntax::items(&parsed) {
            if let (ItemKind::Macro(rules), false) = (item.kind, item.name.is_empty()) {
                collect(rules.tokens.clone(), callees.entry(item.name).or_default());
            }
        }
    }
    callees
}

/// Adds the macros that are called with a `$name` in their input. Returns whether `tokens` hold one.
fn collect(tokens: TokenStream, callees: &mut Vec<String>) -> bool {
    let tokens: Vec<TokenTree> = tokens.into_iter().collect();
    let mut has_input = false;
    for (at, token) in tokens.iter().enumerate() {
        match (token, &tokens[..at]) {
            (TokenTree::Punct(mark), _) => has_input |= mark.as_char() == '$',
            (TokenTree::Group(group), before) if collect(group.stream(), callees) => {
                has_input = true;
                if let [.., TokenTree::Ident(name), TokenTree::Punct(bang)] = before
                    && bang.as_char() == '!'
                    && !["if", "while", "return"].iter().any(|keyword| name == keyword)
                {
                    callees.push(name.to_string());
                }
            }
            _ => {}
        }
    }
    has_input
}
