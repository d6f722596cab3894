//! Rust as a language of the engine: its projects, syntax, operators, switches and test runner.

pub mod cargo;
pub mod changed_tests;
pub mod compile;
pub mod heal;
pub mod mutate;
pub mod names;
pub mod project;
pub mod schemata;
pub mod syntax;
