//! Python as a language of the engine, tested with pytest.

mod changed_tests;
mod language;
mod mutate;
mod project;
pub mod syntax;
mod testing;

pub use language::Python;
