//! The one door to Cargo.

mod messages;
mod toolchain;
mod workspace;

pub use messages::{BuildLog, Inputs, places_of};
pub use toolchain::Toolchain;
pub use workspace::{Workspace, uses_libtest};

/// Cargo's own folder.
pub fn home() -> Option<std::path::PathBuf> {
    std::env::var_os("CARGO_HOME").map(Into::into).or_else(|| Some(dirs::home_dir()?.join(".cargo")))
}
