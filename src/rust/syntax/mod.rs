//! The one door to syn's parser.

mod attributes;
mod conditions;
mod editions;
mod extent;
mod fragments;
mod items;
mod limits;
mod macros;
mod parsed;
mod spelling;
mod templates;
#[cfg(test)]
mod tests;
pub mod tokens;

pub use attributes::*;
pub use conditions::{bindings, guard, holds_let};
pub use fragments::Fragment;
pub use items::{Function, Item, ItemKind, items, items_and_those_in_macros, items_in};
pub use macros::{MacroKind, macro_arguments, macro_kind, macro_kind_of, macro_name, quotes_its_condition};
pub use parsed::{ParseError, Parsed, parse};
pub use spelling::{spelled, token_text};
pub use templates::{is_balanced, is_placeholder, repetitions};

/// The stack that a thread needs to parse, visit or drop any file that is within the limits.
pub const STACK_SIZE: usize = 64 << 20;
