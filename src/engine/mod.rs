//! Judges mutants. It knows no language.

pub mod scope;
