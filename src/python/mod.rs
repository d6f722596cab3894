//! Python as a language of the engine, tested with pytest.

mod changed_tests;
pub mod heal;
pub mod imports;
mod language;
mod mutate;
mod project;
pub mod requirements;
pub mod syntax;
mod testing;

pub use language::Python;
pub use mutate::is_logging;
pub use project::{is_python, is_test_file};
pub use testing::interpreter;
