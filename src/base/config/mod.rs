//! One read-only `Settings` value, resolved from flags, config files and defaults.

mod cargo_mutants;
mod files;
mod keys;
mod layers;
mod resolve;
mod settings;
mod values;

pub use files::CONFIG_FILE;
pub use keys::Keys;
pub use resolve::{Given, Resolved, resolve, variable};
pub use settings::*;
pub use values::{Glob, Megabytes, NamePattern, Percent, Seconds, TestCommand};
