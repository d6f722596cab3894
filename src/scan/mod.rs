//! The scanners. They build nothing, and what they return is already redacted.

mod advisories;
mod code;
mod dependencies;
mod files;
mod history;
mod manifest;
mod source;
mod symlinks;
mod tally;

use std::thread;

use anyhow::Result;

use crate::base::config::Settings;
use crate::base::model::{DependencyScan, Event, Progress, Scans, Severity, fingerprint};
use crate::engine::scope::{Exclusions, Scope};
use crate::python::Python;
use crate::rust::cargo::lockfile;
use crate::system::git::Repository;

const EXCLUDED: &str = "an exclude pattern matches";
const OFFLINE: &str = "offline";

/// What the scanners are to look at.
struct Subject<'a, 's> {
    settings: &'a Settings,
    scope: &'s Scope,
    exclusions: Exclusions,
}

/// The scanners at work. All are done but the lookup of advisories, which waits for the network meanwhile.
pub struct Scanning<'a> {
    scans: Scans,
    advisories: advisories::Lookup<'a>,
}

/// Runs the scanners, which need no Cargo project. Call it before anything is built: a build would run the build
/// scripts of new dependencies.
///
/// Input that cannot be read is an error here. A lookup that fails only says "not checked".
pub fn start<'a>(settings: &'a Settings, scope: &Scope, python: &Python, progress: Progress) -> Result<Scanning<'a>> {
    let python = python.is_in_use()?.then_some(python);
    let subject = &Subject { settings, scope, exclusions: Exclusions::new(settings, &[])? };
    let advisories = advisories::Lookup::start(subject, python)?;
    // The lookup of dependencies mostly waits, so it takes none of rayon's threads.
    let (dependencies, (files, history)) = thread::scope(|threads| {
        let local = threads.spawn(|| rayon::join(|| files::scan(subject, python.is_some()), || history::scan(subject)));
        (dependencies::scan(subject, python), local.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    });
    let dependencies = dependencies?;
    for doubtful in dependencies.findings.iter().filter(|finding| finding.severity == Severity::Medium) {
        progress(Event::Warning(doubtful.message.clone()));
    }
    let scans = Scans {
        dependencies: Some(dependencies),
        git_history_secrets: Some(history?),
        symlinks: Some(symlinks::scan(subject)?),
        ..files?
    };
    Ok(Scanning { scans, advisories })
}

impl Scanning<'_> {
    /// Whether a new dependency does not exist, so that nothing should be built.
    pub fn blocks_build(&self) -> bool {
        self.scans.dependencies.as_ref().is_some_and(DependencyScan::blocks_build)
    }

    /// Waits for the advisories. Only an interrupt makes this fail, so a measurement is never lost to a scanner.
    pub fn finish(self) -> Result<Scans> {
        Ok(Scans { cve_vulnerabilities: Some(self.advisories.finish()?), ..self.scans })
    }
}

/// The repository, or why there is none. With `--files` the scanners work without one.
fn repository(settings: &Settings) -> Result<Repository, String> {
    match Repository::discover(&settings.root) {
        Ok(repository) => repository.ok_or_else(|| "this is not a git repository".to_owned()),
        Err(error) => Err(format!("{error:#}")),
    }
}
