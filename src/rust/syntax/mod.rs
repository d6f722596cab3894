//! The one door to syn's parser.

mod attributes;
mod conditions;
mod editions;
mod extent;
mod limits;
mod macros;
mod parsed;
#[cfg(test)]
mod tests;

pub use attributes::{expression_attributes, is_test_code};
pub use conditions::holds_let;
pub use macros::{macro_arguments, macro_name};
pub use parsed::{ParseError, Parsed, parse};

/// The stack that a thread needs to parse, visit or drop any file that is within the limits.
pub const STACK_SIZE: usize = 64 << 20;
