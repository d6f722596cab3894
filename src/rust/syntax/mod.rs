//! The one door to syn's parser.

mod attributes;
mod conditions;
mod editions;
mod extent;
mod items;
mod limits;
mod macros;
mod parsed;
mod spelling;
#[cfg(test)]
mod tests;

pub use attributes::{expression_attributes, is_conditional, is_test_code, item_attributes, statement_attributes};
pub use conditions::holds_let;
pub use items::{Function, Item, ItemKind, items, items_in};
pub use macros::{macro_arguments, macro_name};
pub use parsed::{ParseError, Parsed, parse};
pub use spelling::spelled;

/// The stack that a thread needs to parse, visit or drop any file that is within the limits.
pub const STACK_SIZE: usize = 64 << 20;
