//! A git folder for a copy of a checkout: it gives the same answers, and writes to it reach nothing of the user's.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use git2::{ConfigLevel, Repository};

/// The files of that folder, by path within it. Objects are borrowed as alternates, which git never writes to.
///
/// A checkout that git2 cannot open gets none: its copy is then no repository.
pub fn private_files(checkout: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    Repository::open(checkout).and_then(|repository| files_of(&repository)).unwrap_or_default()
}

fn files_of(repository: &Repository) -> Result<BTreeMap<PathBuf, Vec<u8>>, git2::Error> {
    let (own, common) = (repository.path(), repository.commondir());
    let mut files: BTreeMap<PathBuf, Vec<u8>> = BTreeMap::new();
    let copied =
        [(own, "HEAD"), (own, "index"), (common, "shallow"), (common, "packed-refs"), (common, "info/exclude")];
    for (folder, name) in copied {
        files.extend(fs::read(folder.join(name)).ok().map(|bytes| (name.into(), bytes)));
    }
    // Git wants the folder to exist, and passes over names that start with a dot.
    files.insert("refs/heads/.keep".into(), Vec::new());
    for entry in walkdir::WalkDir::new(common.join("refs")).into_iter().flatten() {
        if let (Ok(name), Ok(bytes)) = (entry.path().strip_prefix(common), fs::read(entry.path())) {
            files.insert(name.to_owned(), bytes);
        }
    }
    files.insert("objects/info/alternates".into(), format!("{}\n", common.join("objects").display()).into_bytes());
    files.insert("config".into(), config_of(repository)?.into_bytes());
    Ok(files)
}

/// The repository's own settings, without those that point at the user's folders or may hold a token.
fn config_of(repository: &Repository) -> Result<String, git2::Error> {
    let quoted = |text: &str| format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"));
    let left_out = [
        "core.worktree",
        "core.bare",
        "core.hookspath",
        "core.fsmonitor",
        "extensions.worktreeconfig",
        "include",
        "http",
        "credential",
    ];
    let mut text = String::new();
    repository.config()?.open_level(ConfigLevel::Local)?.entries(None)?.for_each(|entry| {
        let name = String::from_utf8_lossy(entry.name_bytes());
        let value = if entry.has_value() { String::from_utf8_lossy(entry.value_bytes()) } else { "true".into() };
        if let Some((section, key)) = name.rsplit_once('.')
            && !left_out.iter().any(|prefix| name.starts_with(prefix))
        {
            let header = match section.split_once('.') {
                Some((section, subsection)) => format!("{section} {}", quoted(subsection)),
                None => section.to_owned(),
            };
            text += &format!("[{header}]\n\t{key} = {}\n", quoted(&value));
        }
    })?;
    Ok(text)
}
