//! The comments and attributes by which authors ask for code to be left alone.

use std::collections::BTreeSet;

use quote::ToTokens;
use syn::{Attribute, Item};

use crate::engine::planning::PRAGMA;
use crate::rust::project::SourceFile;
use crate::rust::syntax::tokens::literal_ranges;
use crate::rust::syntax::{self, Parsed, spelled};

/// Whether one of these is `#[mutants::skip]`, by itself or in a `cfg_attr`.
pub(super) fn has_skip_attribute(attributes: &[Attribute]) -> bool {
    attributes.iter().filter(|attribute| !attribute.path().is_ident("doc")).any(|attribute| {
        let text = spelled(&attribute.meta);
        let mut parts = text.split([' ', ',', '(', ')']);
        parts.any(|part| part.trim_start_matches("::") == "mutants::skip")
    })
}

/// The lines on which a comment says `pragma: no mutate`.
pub(super) fn marked_lines(text: &str, parsed: &Parsed) -> BTreeSet<usize> {
    let found: Vec<usize> = PRAGMA.find_iter(text).map(|pragma| pragma.start()).collect();
    let mut literals = if found.is_empty() { Vec::new() } else { literal_ranges(parsed.file.to_token_stream()) };
    // A doc comment becomes a literal too, and is still a comment.
    literals.retain(|literal| !text[literal.clone()].starts_with('/'));
    literals.sort_by_key(|literal| literal.start);
    let is_quoted = |at: usize| {
        literals.get(literals.partition_point(|literal| literal.end <= at)).is_some_and(|next| next.start <= at)
    };
    let lines = |at: usize| {
        let (line, before) = (parsed.position(at).0, text[..at].rsplit_once('\n').unwrap_or_default());
        // rustfmt moves a comment that follows `{` to a line of its own.
        let was_moved = before.1.trim() == "//" && before.0.trim_end().ends_with('{');
        [line, line - usize::from(was_moved)]
    };
    found.into_iter().filter(|&at| !is_quoted(at)).flat_map(lines).collect()
}

/// The paths of the modules that `#[mutants::skip]` covers, each ending in `::`. Their files may not show the marker.
pub(super) fn marked_modules(sources: &[SourceFile]) -> Vec<String> {
    let mut marked = Vec::new();
    for source in sources.iter().filter(|source| source.text.contains("mutants::skip") && source.text.contains("mod "))
    {
        let Ok(parsed) = syntax::parse(&source.text) else { continue };
        if has_skip_attribute(&parsed.file.attrs) {
            marked.push(format!("{}::", source.module));
        }
        let is_module = |item: &syntax::Item| matches!(item.context.node, Some(Item::Mod(_)));
        let modules =
            syntax::items(&parsed).into_iter().filter(|item| is_module(item) && has_skip_attribute(item.attributes));
        marked.extend(modules.map(|module| format!("{}::{}::", source.module, module.path())));
    }
    marked
}
