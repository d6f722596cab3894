//! The one door to Cargo.

pub mod lockfile;
pub mod manifest;
mod messages;
mod seed;
mod toolchain;
mod workspace;

pub use messages::{BuildLog, Inputs, places_of};
pub use seed::seed_target;
pub use toolchain::Toolchain;
pub use workspace::{Workspace, kind_of, uses_libtest};

/// For `cargo test` and nextest, the same command told only to build.
pub fn build_only(command: &[String]) -> Option<Vec<String>> {
    let (start, rest) = command.split_at(test_command_length(command)?);
    let own = || rest.iter().take_while(|word| *word != "--");
    let can_build = !own().any(|word| word == "--doc" || word == "--no-run");
    // nextest refuses these beside `--no-run`.
    let is_refused = |word: &String| word.ends_with("fail-fast") || word.starts_with("--max-fail");
    let kept =
        own().zip(&command[start.len() - 1..]).filter(|(word, before)| !is_refused(word) && *before != "--max-fail");
    let kept = kept.map(|(word, _)| word.clone());
    can_build.then(|| start.iter().cloned().chain(["--no-run".to_owned()]).chain(kept).collect())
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

/// Cargo's argument that chooses the tests of a library, a binary or an integration test.
pub fn test_argument(target: &cargo_metadata::Target) -> Option<String> {
    match () {
        _ if target.is_test() => Some(format!("--test={}", target.name)),
        _ if target.is_bin() => Some(format!("--bin={}", target.name)),
        _ => (!target.is_example() && !target.is_bench() && !target.is_custom_build()).then(|| "--lib".to_owned()),
    }
}
