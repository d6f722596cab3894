//! The digest of everything that could change a verdict.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use camino::Utf8PathBuf;

use crate::base::config::RunOptions;
use crate::base::model::{ANALYZER_VERSION, digest};
use crate::base::paths;
use crate::system::sandbox::{self, Sandbox};

/// Variables that differ from one shell or CI job to the next. One counts only if a source names it; any other always.
const SESSION_VARIABLES: [&str; 10] =
    ["_", "PWD", "OLDPWD", "SHLVL", "COLUMNS", "LINES", "WINDOWID", "STY", "INVOCATION_ID", "JOURNAL_STREAM"];
const SESSION_PREFIXES: [&str; 12] = [
    "SSH_",
    "TMUX",
    "TERM_",
    "ITERM_",
    "KITTY_",
    "VSCODE_",
    "XDG_SESSION",
    "GITHUB_",
    "RUNNER_",
    "ACTIONS_",
    "GIT_",
    "PRE_COMMIT",
];
/// A file beyond the root that is larger than this counts by its stamp, which a restored cache does not keep.
const LARGEST_READ_FILE: u64 = 1 << 20;

/// What a language knows verdicts to depend on.
#[derive(Default)]
pub struct ProjectInputs {
    /// The toolchain, the features and the like, in any form that tells them apart.
    pub settings: String,
    /// Files beyond the root, such as the build tool's configuration. They need not exist.
    pub outside_files: BTreeSet<PathBuf>,
    /// The files, from the root, whose text `Suite::code_digest` covers.
    pub sources: BTreeSet<Utf8PathBuf>,
    /// Whether the build or the tests may look at the git repository.
    pub reads_git: bool,
}

#[derive(Clone, Default)]
pub(super) struct InputDigests {
    /// Of all inputs but the text of the sources.
    pub environment: String,
    pub everything: String,
}

impl InputDigests {
    /// `texts` are those of the project's sources.
    pub fn new(project: &ProjectInputs, texts: &[&str], sandbox: &Sandbox, options: &RunOptions) -> InputDigests {
        let RunOptions { tests, test_command, timeout, memory_limit_mb, prune, writable, .. } = options;
        let mut parts = vec![
            format!("{:?}", (env!("CARGO_PKG_VERSION"), ANALYZER_VERSION, own_program(), &project.settings)),
            format!("{:?}", (tests, test_command, timeout, memory_limit_mb, prune, writable)),
            variables(texts),
            files_digest(project.outside_files.iter().map(PathBuf::as_path)),
        ];
        let sources: HashSet<&Path> = project.sources.iter().map(|path| path.as_std_path()).collect();
        let is_input = |path: &Path| {
            let in_git = path.iter().any(|part| part == ".git");
            !path.starts_with(paths::OWN_FOLDER) && (!in_git || project.reads_git && !path.ends_with("index"))
        };
        let mut of_sources = Vec::new();
        for (path, content) in sandbox.digests().filter(|(path, _)| is_input(path)) {
            if sources.contains(path) { &mut of_sources } else { &mut parts }.push(format!("{path:?} {content}"));
        }
        let environment = digest(&parts);
        InputDigests { everything: digest(of_sources.iter().chain([&environment])), environment }
    }

    /// The same with these files beyond the root among the inputs.
    pub fn with_files(&self, files: &BTreeSet<Utf8PathBuf>) -> InputDigests {
        let files = files_digest(files.iter().map(|path| path.as_std_path()));
        InputDigests {
            environment: digest([&self.environment, &files]),
            everything: digest([&self.everything, &files]),
        }
    }
}

/// By size and time alone, which last when a CI cache unpacks the program again.
fn own_program() -> Option<(u64, u64)> {
    let metadata = std::env::current_exe().ok()?.metadata().ok()?;
    Some((metadata.len(), metadata.modified().ok()?.duration_since(std::time::UNIX_EPOCH).ok()?.as_secs()))
}

fn variables(texts: &[&str]) -> String {
    let counts = |name: &str| {
        let of_session = SESSION_VARIABLES.contains(&name) || SESSION_PREFIXES.iter().any(|it| name.starts_with(it));
        let quoted = format!("\"{name}\"");
        !of_session || name != "_" && texts.iter().any(|text| text.contains(&quoted))
    };
    let variables: BTreeSet<_> = std::env::vars_os().filter(|(name, _)| counts(&name.to_string_lossy())).collect();
    format!("{variables:?}")
}

fn files_digest<'a>(files: impl Iterator<Item = &'a Path>) -> String {
    let describe = |path: &Path| {
        let metadata = path.metadata().ok().filter(|metadata| metadata.is_file())?;
        let content = (metadata.len() <= LARGEST_READ_FILE).then(|| std::fs::read(path).ok()).flatten();
        Some(format!("{path:?} {}", content.map_or_else(|| sandbox::stamp_of(&metadata), |bytes| digest([bytes]))))
    };
    digest(files.filter_map(describe))
}
