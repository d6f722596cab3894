//! The one door to HTTP: package indexes, OSV and GitHub. A failure is a reason in words, never an error.

mod cargo_config;
mod client;
pub mod github;
pub mod index;
pub mod osv;
mod proxy;
pub mod pypi;

pub use cargo_config::CargoConfig;
pub use client::Client;

/// Each is shown by the name that OSV has for its ecosystem.
#[derive(Clone, Copy, PartialEq, strum::Display)]
pub enum Registry {
    #[strum(to_string = "crates.io")]
    CratesIo,
    #[strum(to_string = "PyPI")]
    PyPi,
}
