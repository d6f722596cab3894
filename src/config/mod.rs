//! One read-only `Settings` value, resolved from flags, config files and defaults.

mod settings;

pub use settings::*;
