//! What is different about an edit in a macro's input or template.

use syn::Macro;

use super::context::{Edit, File};
use crate::rust::syntax::{self, MacroKind, macro_kind};

/// Starts the fingerprint of such an edit, so that it is counted apart from its twins in plain code.
const IN_MACRO: &str = "macro:";

/// Drops those of `edits` that would break the text of `invocation`, and marks the rest.
pub(super) fn adapt(file: &File, invocation: &Macro, edits: &mut Vec<Edit>) {
    let sigil = match macro_kind(invocation) {
        MacroKind::Definition => Some('$'),
        MacroKind::Quote => Some('#'),
        _ => None,
    };
    if let Some(sigil) = sigil {
        let repetitions = syntax::repetitions(invocation.tokens.clone(), sigil);
        edits.retain(|edit| {
            let erased = &file.text[edit.bytes.clone()];
            // A repetition that has lost its last variable no longer expands.
            let is_repeated = repetitions.iter().any(|round| round.contains(&edit.bytes.start));
            syntax::is_balanced(erased) && !(erased.contains(sigil) && is_repeated)
        });
    }
    for edit in edits.iter_mut().filter(|edit| !edit.original.starts_with(IN_MACRO)) {
        edit.original.insert_str(0, IN_MACRO);
    }
}
