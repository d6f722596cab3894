//! The command that a probe runs, in a form that means the same in any checkout.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::mutation::Mutation;
use crate::base::config::Settings;
use crate::python;
use crate::rust::cargo::Workspace;

/// Stands for the project's root in an argument.
pub(super) const ROOT: &str = "{root}";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct TestCommand {
    #[serde(rename = "command")]
    pub(super) words: Vec<String>,
    /// From the root.
    pub(super) folder: Utf8PathBuf,
}

impl TestCommand {
    /// What was typed after `--`; or else the configured command; or else pytest, or Cargo's tests of the mutated
    /// packages and of those that depend on them.
    pub fn choose(settings: &Settings, mutation: &Mutation, typed: &[String]) -> Result<TestCommand> {
        let command = |words: &[String], folder: &Utf8Path| TestCommand {
            words: words.iter().map(|word| replace_path(word, settings.root.as_str(), ROOT)).collect(),
            folder: folder.strip_prefix(&settings.root).map(Utf8Path::to_owned).unwrap_or_default(),
        };
        if !typed.is_empty() {
            return Ok(command(typed, &settings.current_dir));
        }
        let workspace: Option<Workspace> =
            manifest(settings, mutation).map(|path| Workspace::load(&path)).transpose()?;
        if !settings.run.test_command.is_empty() {
            return Ok(command(&settings.run.test_command, workspace.as_ref().map_or(&settings.root, |it| &it.root)));
        }
        if settings.cargo.manifest_path.is_none() && mutation.paths().all(python::is_python) {
            let pytest =
                [python::interpreter(settings, &settings.current_dir).as_str(), "-m", "pytest"].map(String::from);
            return Ok(command(&pytest, &settings.current_dir));
        }
        let workspace = workspace.context(
            "found no Cargo.toml above the mutated file; give the command that runs the tests after `--`, \
             as in `-- npm test`",
        )?;
        let tested = tested_packages(settings, mutation, &workspace)?;
        let mut words: Vec<String> = ["cargo", "test", "--no-fail-fast"].map(str::to_owned).into();
        if workspace.members.len() > 1
            || !workspace.members.iter().any(|it| it.manifest_path.parent() == Some(&workspace.root))
        {
            // Unlike `-p`, this cannot be taken for a dependency of the same name.
            words.push("--workspace".to_owned());
            let others = workspace.members.iter().filter(|member| !tested.contains(member.name.as_str()));
            words.extend(others.map(|member| format!("--exclude={}", member.name)));
        }
        words.extend(settings.cargo.feature_arguments());
        Ok(command(&words, &workspace.root))
    }
}

/// The nearest manifest above a mutated file or the current folder.
pub(super) fn manifest(settings: &Settings, mutation: &Mutation) -> Option<Utf8PathBuf> {
    let above = |start: Utf8PathBuf| {
        let folders = start.ancestors().take_while(|folder| folder.starts_with(&settings.root));
        folders.map(|folder| folder.join("Cargo.toml")).find(|manifest| manifest.is_file())
    };
    let mut starts = mutation.paths().map(|path| settings.root.join(path)).chain([settings.current_dir.clone()]);
    settings.cargo.manifest_path.clone().or_else(|| starts.find_map(above))
}

fn tested_packages(settings: &Settings, mutation: &Mutation, workspace: &Workspace) -> Result<BTreeSet<String>> {
    for name in &settings.cargo.packages {
        ensure!(workspace.member(name).is_some(), "the workspace at {} has no package `{name}`", workspace.root);
    }
    if !settings.cargo.packages.is_empty() && !settings.cargo.workspace {
        return Ok(settings.cargo.packages.iter().cloned().collect());
    }
    let owner = |path: &Utf8Path| workspace.owner(&settings.root.join(path)).filter(|_| path.extension() == Some("rs"));
    // Any package may read a file that is not Rust.
    Ok(match mutation.paths().map(owner).collect::<Option<Vec<_>>>().filter(|_| !settings.cargo.workspace) {
        Some(owners) => owners.iter().flat_map(|owner| workspace.dependents(&owner.name)).collect(),
        None => workspace.members.iter().map(|member| member.name.to_string()).collect(),
    })
}

/// Replaces the absolute `path` wherever it stands whole, or as the start of a longer one.
pub(super) fn replace_path(text: &str, path: &str, new: &str) -> String {
    let is_name = |c: char| c.is_alphanumeric() || "-_.".contains(c);
    let mut replaced = String::new();
    let mut done: usize = 0;
    for (at, _) in text.match_indices(path) {
        if !text[..at].ends_with(is_name) && !text[at + path.len()..].starts_with(is_name) {
            replaced.extend([&text[done..at], new]);
            done = at + path.len();
        }
    }
    replaced + &text[done..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_paths_are_replaced() {
        assert_eq!(replace_path("/app/t:/app /apple /x/app --a=/app", "/app", "R"), "R/t:R /apple /x/app --a=R");
    }

    #[test]
    fn words_stay_words_in_a_shell() {
        let words = ["sh", "-c", "echo '$a'", ""];
        assert_eq!(shlex::split(&crate::base::text::quoted(&words)).unwrap(), words);
    }
}
