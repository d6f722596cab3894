//! Code that gets no mutants, with the reason that the report gives.

use std::ops::Range;

use syn::Macro;

use crate::rust::syntax::{Parsed, macro_name};

/// Macros that hold no logic, so that there is nothing to miss in them.
const INERT: &[&str] = &["cfg", "env", "option_env", "include", "include_str", "include_bytes", "compile_error"];

pub(super) struct Omission {
    pub bytes: Range<usize>,
    pub construct: String,
    pub reason: String,
}

impl Omission {
    pub fn new(bytes: Range<usize>, construct: impl Into<String>, reason: impl Into<String>) -> Omission {
        Omission { bytes, construct: construct.into(), reason: reason.into() }
    }

    /// A macro whose input we cannot read as code, or the definition of the macro `defined`.
    pub fn of_macro(parsed: &Parsed, invocation: &Macro, defined: &str) -> Option<Omission> {
        let name = macro_name(invocation);
        let bytes = parsed.range(invocation.delimiter.span().join());
        match defined {
            "" if invocation.tokens.is_empty() || INERT.contains(&name.as_str()) => None,
            "" => Some(Omission::new(bytes, format!("{name}!"), "its input does not parse as code")),
            _ => Some(Omission::new(bytes, format!("{name}! {defined}"), "its templates do not parse as code")),
        }
    }

    pub fn of_unknown_syntax(bytes: Range<usize>) -> Omission {
        Omission::new(bytes, "unstable syntax", "the parser does not look inside it")
    }
}
