//! Digests of everything that could change a verdict.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use camino::Utf8PathBuf;

use super::task::Task;
use crate::base::model::digest;
use crate::base::paths;
use crate::rust::cargo;
use crate::rust::compile::CargoSetup;
use crate::rust::project::SourceFile;
use crate::system::sandbox::{self, Sandbox};

/// Variables that differ from one shell or CI job to the next and mean nothing to a test. Any other is an input.
const PASSING_VARIABLES: [&str; 10] =
    ["_", "PWD", "OLDPWD", "SHLVL", "COLUMNS", "LINES", "WINDOWID", "STY", "INVOCATION_ID", "JOURNAL_STREAM"];
const PASSING_PREFIXES: [&str; 12] = [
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

pub struct Inputs {
    /// All but the text of the instrumented sources.
    pub surroundings: String,
    /// Those too.
    pub everything: String,
}

/// `outside` are the files beyond the root that the last build read.
pub fn inputs(
    task: &Task,
    cargo: &CargoSetup,
    sandbox: &Sandbox,
    sources: &[&SourceFile],
    outside: &BTreeSet<Utf8PathBuf>,
) -> Inputs {
    let (settings, run) = (task.settings, &task.settings.run);
    let mut parts = vec![
        format!("{:?}", (env!("CARGO_PKG_VERSION"), super::ANALYZER_VERSION, &cargo.toolchain.version, &cargo.start)),
        format!("{:?}", (&run.tests, &run.test_command, run.timeout, run.memory_limit_mb, run.prune, task.focus)),
        format!("{:?}", cargo.selection(&task.tested_packages())),
    ];
    let is_passing = |name: &str| {
        PASSING_VARIABLES.contains(&name) || PASSING_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
    };
    let variables: BTreeSet<_> = std::env::vars_os().filter(|(name, _)| !is_passing(&name.to_string_lossy())).collect();
    parts.push(format!("{variables:?}"));

    let config_folders =
        settings.root.ancestors().skip(1).map(|folder| folder.join(".cargo").into()).chain(cargo::home());
    let configs = config_folders.flat_map(|folder: PathBuf| [folder.join("config.toml"), folder.join("config")]);
    let read_outside = outside.iter().cloned().chain(sources.iter().flat_map(|source| named_outside(task, source)));
    let watched: BTreeSet<PathBuf> =
        configs.chain(read_outside.map(Into::into)).chain(std::env::current_exe()).collect();
    parts.extend(
        watched.iter().filter_map(|path| Some(format!("{path:?} {}", sandbox::stamp_of(&path.metadata().ok()?)))),
    );

    let asks_git = sources
        .iter()
        .any(|source| ["\"git\"", "git2::", "gix::", "vergen", ".git/"].iter().any(|sign| source.text.contains(sign)));
    let instrumented: BTreeSet<&Path> = sources.iter().map(|source| source.path.as_std_path()).collect();
    let is_input = |path: &Path| {
        let in_git = path.iter().any(|part| part == ".git");
        !instrumented.contains(path)
            && !path.starts_with(paths::OWN_FOLDER)
            && (!in_git || asks_git && !path.ends_with("index"))
    };
    parts.extend(
        sandbox.digests().filter(|(path, _)| is_input(path)).map(|(path, digest)| format!("{path:?} {digest}")),
    );

    let surroundings = digest(&parts);
    let texts = sources.iter().flat_map(|source| [source.path.as_str(), &*source.text]);
    Inputs { everything: digest(texts.chain([surroundings.as_str()])), surroundings }
}

/// Files beyond the root that a source names in a string, and so may read while it runs.
fn named_outside(task: &Task, source: &SourceFile) -> Vec<Utf8PathBuf> {
    let package = source.packages.first().and_then(|name| task.project.workspace.member(name));
    let folder = package.and_then(|package| package.manifest_path.parent()).unwrap_or(&task.settings.root);
    let looks_outward =
        |text: &&str| (text.starts_with('/') || text.starts_with("../")) && text.len() < 1024 && !text.contains('\n');
    // `concat!(env!("CARGO_MANIFEST_DIR"), "/../data")` is relative too.
    let paths = source
        .text
        .split('"')
        .filter(looks_outward)
        .map(|text| folder.join(if text.starts_with("/../") { &text[1..] } else { text }));
    let is_system = |path: &Utf8PathBuf| ["/proc", "/sys", "/dev"].iter().any(|system| path.starts_with(system));
    paths.filter(|path| !is_system(path) && path.is_file()).collect()
}
