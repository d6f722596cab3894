//! A git folder for a copy of a checkout: it gives the same answers, holds no credential, and writes to it reach
//! nothing of the user's.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use git2::{ConfigLevel, Repository, RepositoryOpenFlags};
use itertools::Itertools;

use crate::base::secret;

/// The sections of git's config that bear on its answers. Tools keep tokens in others, such as `http` and `github`.
const COPIED_SECTIONS: [&str; 14] = [
    "branch",
    "core",
    "diff",
    "extensions",
    "filter",
    "index",
    "init",
    "log",
    "remote",
    "status",
    "submodule",
    "tag",
    "url",
    "user",
];

/// Keys that point at the user's folders, describe a format that the copy does not have, or say how to log in.
const KEYS_LEFT_OUT: [&str; 11] = [
    "askpass",
    "bare",
    "fsmonitor",
    "gitproxy",
    "hookspath",
    "proxy",
    "refstorage",
    "signingkey",
    "sshcommand",
    "worktree",
    "worktreeconfig",
];

/// The files of that folder, by path within it. Objects are borrowed as alternates, which git never writes to.
///
/// A checkout that git2 cannot open gets none: its copy is then no repository.
pub fn private_files(checkout: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let repository = super::repository::open(checkout, RepositoryOpenFlags::NO_SEARCH);
    repository.and_then(|repository| files_of(&repository)).unwrap_or_default()
}

fn files_of(repository: &Repository) -> Result<BTreeMap<PathBuf, Vec<u8>>, git2::Error> {
    let (own, common) = (repository.path(), repository.commondir());
    let mut files = refs_of(repository)?;
    for (folder, name) in [(own, "index"), (common, "shallow"), (common, "info/exclude"), (common, "info/attributes")] {
        files.extend(fs::read(folder.join(name)).ok().map(|bytes| (name.into(), bytes)));
    }
    files.insert("objects/info/alternates".into(), format!("{}\n", common.join("objects").display()).into_bytes());
    files.insert("config".into(), config_of(repository)?.into_bytes());
    Ok(files)
}

/// The refs as plain files, whichever way the user stores them. A reftable cannot be copied as it is: it also holds
/// the reflog, which quotes the URLs that were pulled from.
fn refs_of(repository: &Repository) -> Result<BTreeMap<PathBuf, Vec<u8>>, git2::Error> {
    // Git wants the folder to exist, and passes over names that start with a dot.
    let mut files = BTreeMap::from([("refs/heads/.keep".into(), Vec::new())]);
    let mut packed = BTreeMap::new();
    for reference in repository.references()?.flatten().chain([repository.find_reference("HEAD")?]) {
        let name = reference.name_bytes();
        let text = match (reference.symbolic_target_bytes(), reference.target()) {
            (Some(target), _) => [b"ref: ", target, b"\n"].concat(),
            (None, Some(id)) if name.starts_with(b"refs/") => {
                packed.insert(name.to_vec(), [id.to_string().as_bytes(), b" ", name, b"\n"].concat());
                continue;
            }
            (None, Some(id)) => format!("{id}\n").into_bytes(),
            (None, None) => continue,
        };
        files.insert(String::from_utf8_lossy(name).as_ref().into(), text);
    }
    files.insert("packed-refs".into(), packed.into_values().flatten().collect());
    Ok(files)
}

fn config_of(repository: &Repository) -> Result<String, git2::Error> {
    let quoted = |text: &str| {
        let text = secret::redact(&without_logins(text)).into_owned();
        format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
    };
    let mut text = String::new();
    repository.config()?.open_level(ConfigLevel::Local)?.entries(None)?.for_each(|entry| {
        let name = String::from_utf8_lossy(entry.name_bytes());
        let value = if entry.has_value() { String::from_utf8_lossy(entry.value_bytes()) } else { "true".into() };
        let Some((header, key)) = name.rsplit_once('.') else { return };
        let (section, subsection) =
            header.split_once('.').map_or((header, None), |(outer, inner)| (outer, Some(inner)));
        if COPIED_SECTIONS.contains(&section) && !KEYS_LEFT_OUT.contains(&key) {
            let subsection = subsection.map(|inner| format!(" {}", quoted(inner))).unwrap_or_default();
            text += &format!("[{section}{subsection}]\n\t{key} = {}\n", quoted(&value));
        }
    })?;
    Ok(text)
}

/// `text` with the user, password and query taken out of each URL. A token often stands in the user's place.
fn without_logins(text: &str) -> String {
    let plain = |word: &str| {
        let Some((scheme, rest)) = word.split_once("://") else { return word.to_owned() };
        // The last `@`, since a password may hold `@`, `/` and `?` unescaped.
        let (login, place) = rest.rsplit_once('@').unwrap_or(("", rest));
        let is_harmless = match login.split_once('/') {
            Some((host, _)) => !host.contains([':', '@']),
            None => scheme.contains("ssh") && !login.contains(':'),
        };
        let kept = if is_harmless { rest } else { place };
        format!("{scheme}://{}", kept.split('?').next().unwrap_or_default())
    };
    text.split(' ').map(plain).join(" ")
}

#[test]
fn urls_lose_their_logins_and_nothing_else() {
    let cases = [
        ("https://job:abc@example.com/a.git", "https://example.com/a.git"),
        ("https://abc@example.com:8443/a.git", "https://example.com:8443/a.git"),
        ("https://me@example.org:a/b?c@example.com/a", "https://example.com/a"),
        ("https://example.com/a.git?private_token=abc", "https://example.com/a.git"),
        ("helper::https://job:abc@example.com/ --flag", "helper::https://example.com/ --flag"),
        ("ssh://me:abc@example.com/a", "ssh://example.com/a"),
    ];
    for (url, plain) in cases {
        assert_eq!(without_logins(url), plain);
    }
    for url in ["ssh://git@example.com/a", "git@example.com:a.git", "https://example.com/@a/b", "file:///a@b", "../a"] {
        assert_eq!(without_logins(url), url);
    }
}
