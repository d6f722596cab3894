//! One read-only `Settings` value, resolved from flags, config files and defaults.

mod keys;
mod resolve;
mod settings;
mod values;

pub use keys::Keys;
pub use resolve::{Given, Resolved, resolve};
pub use settings::*;
pub use values::{Megabytes, Percent, Seconds, TestCommand};
