//! Rust as a language of the engine: its projects, syntax, operators, switches and test runner.

pub mod cargo;
pub mod changed_tests;
pub mod compile;
mod features;
pub mod heal;
mod language;
pub mod mutate;
pub mod names;
pub mod project;
pub mod schemata;
pub mod syntax;
mod testing;

pub use language::Rust;
