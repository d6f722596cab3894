//! Builds the tests in the sandbox, and finds out how Cargo would run them.

mod binaries;
mod builder;
mod doctests;
mod failure;
mod invocation;
mod shims;

pub use binaries::{Harness, TestBinary};
pub use builder::{Builder, Targets, Trial};
pub use doctests::doctest_filter;
pub use failure::SuiteFailure;
pub use invocation::CargoSetup;
pub use shims::run_as_shim;
