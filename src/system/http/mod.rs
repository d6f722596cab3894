//! The one door to HTTP: the crates.io index and OSV. A failure is a reason in words, never an error.

mod cargo_config;
mod client;
pub mod index;
pub mod osv;
mod proxy;

pub use cargo_config::CargoConfig;
pub use client::Client;
