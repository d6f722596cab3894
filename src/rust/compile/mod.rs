//! Builds the tests in the sandbox, and finds out how Cargo would run them.

mod binaries;
mod builder;
mod config;
mod doctests;
mod invocation;
mod runtime_library;
mod shims;

pub use binaries::{Harness, TestBinary};
pub use builder::{Builder, Targets, TriedTexts};
pub use config::BuildConfig;
pub use doctests::doctest_filter;
pub use invocation::CargoSetup;
pub use shims::run_as_shim;
