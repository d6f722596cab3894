//! The reviewer's probe, its records, and the static check of those records.
//!
//! Only `probe`, `runner` and `command` start processes. Nothing that the check uses does.

pub mod command;
pub mod independence;
pub mod probe;
pub mod record;
pub mod render;
pub mod requirements;
pub mod status;
pub mod touched;

mod edit;
mod files;
mod lexer;
mod marker;
mod mutation;
mod outline;
mod patch;
mod redact;
mod runner;
mod test_code;

pub use mutation::Mutation;
