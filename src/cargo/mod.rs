//! The one door to Cargo.

mod workspace;

pub use workspace::Workspace;

/// Cargo's own folder.
pub fn home() -> Option<std::path::PathBuf> {
    std::env::var_os("CARGO_HOME").map(Into::into).or_else(|| Some(dirs::home_dir()?.join(".cargo")))
}
