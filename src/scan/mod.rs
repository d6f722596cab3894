//! The scanners. They build nothing, and what they return is already redacted.

mod advisories;
mod code;
mod dependencies;
mod files;
mod history;
mod lockfile;
mod manifest;
mod source;
mod symlinks;
mod tally;

use std::thread::{self, ScopedJoinHandle};

use anyhow::Result;

use crate::base::config::Settings;
use crate::base::model::{DependencyStatus, Event, Progress, Scans, fingerprint};
use crate::engine::scope::Scope;
use crate::system::git::Repository;

const EXCLUDED: &str = "an exclude pattern matches";
const OFFLINE: &str = "offline";

/// Runs every scanner, and `build` alongside them. They need no Cargo project.
///
/// New dependencies are looked up first, since a build would run their build scripts; if one does not exist,
/// `build` is not called. Input that cannot be read is an error. A lookup that fails only says "not checked".
pub fn alongside<T>(
    settings: &Settings,
    scope: &Scope,
    progress: Progress,
    build: impl FnOnce() -> Option<T>,
) -> Result<(Scans, Option<T>)> {
    thread::scope(|threads| {
        let advisories = threads.spawn(|| advisories::scan(settings, scope));
        let local = threads.spawn(|| {
            let (files, history) = rayon::join(|| files::scan(settings, scope), || history::scan(settings));
            anyhow::Ok(Scans {
                git_history_secrets: Some(history?),
                symlinks: Some(symlinks::scan(settings, scope)?),
                ..files?
            })
        });
        let dependencies = dependencies::scan(settings, scope)?;
        for doubtful in dependencies.findings.iter().filter(|finding| finding.status == DependencyStatus::MediumRisk) {
            progress(Event::Warning(doubtful.message.clone()));
        }
        let built = if dependencies.blocks_build() { None } else { build() };
        let scans = Scans {
            dependencies: Some(dependencies),
            cve_vulnerabilities: Some(joined(advisories)?),
            ..joined(local)?
        };
        Ok((scans, built))
    })
}

fn joined<T>(thread: ScopedJoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// The repository, or why there is none. With `--files` the scanners work without one.
fn repository(settings: &Settings) -> Result<Repository, String> {
    match Repository::discover(&settings.root) {
        Ok(repository) => repository.ok_or_else(|| "this is not a git repository".to_owned()),
        Err(error) => Err(format!("{error:#}")),
    }
}

/// Whether `word` is among the space-separated `words`.
fn is_one_of(word: &str, words: &str) -> bool {
    words.split(' ').any(|listed| listed == word)
}
