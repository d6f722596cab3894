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

#[derive(Clone, Copy, PartialEq)]
pub enum Registry {
    CratesIo,
    PyPi,
}

impl Registry {
    /// OSV calls its ecosystems by these names too.
    pub fn name(self) -> &'static str {
        match self {
            Registry::CratesIo => "crates.io",
            Registry::PyPi => "PyPI",
        }
    }
}
