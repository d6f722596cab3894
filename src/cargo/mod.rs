//! The one door to Cargo.

mod workspace;

pub use workspace::Workspace;
