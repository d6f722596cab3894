//! What the sources show about types: enough to write a value of a function's return type that compiles.

mod index;
mod inference;
mod shape;
mod summary;
mod values;

pub(super) use index::{Index, Types};
pub(super) use inference::{TypeOrigin, Variables};
