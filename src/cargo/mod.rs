//! The one door to Cargo.

mod messages;
mod toolchain;
mod workspace;

pub use messages::{BuildLog, Inputs, places_of};
pub use toolchain::Toolchain;
pub use workspace::{Workspace, kind_of, uses_libtest};

/// Cargo's own folder.
pub fn home() -> Option<std::path::PathBuf> {
    std::env::var_os("CARGO_HOME").map(Into::into).or_else(|| Some(dirs::home_dir()?.join(".cargo")))
}

/// How many words say `cargo test` or `cargo nextest run`, if the command starts so.
pub fn test_command_length(command: &[String]) -> Option<usize> {
    let toolchain: usize = command.get(1).is_some_and(|word| word.starts_with('+')).into();
    let rest: Vec<&str> = command.iter().skip(1 + toolchain).map(String::as_str).collect();
    match (command.first()?.as_str(), &rest[..]) {
        ("cargo", ["test", ..]) => Some(2 + toolchain),
        ("cargo", ["nextest", "run", ..]) => Some(3 + toolchain),
        _ => None,
    }
}
