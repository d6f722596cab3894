//! Advisories for locked versions, from OSV or from a local copy of RustSec.

mod advisory;
mod osv;
mod rustsec;

use std::collections::{BTreeSet, HashSet};
use std::fs;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use super::lockfile::{self, Locked, Lockfile};
use super::manifest::{self, Origin, folder_of};
use super::tally::Tally;
use crate::base::config::Settings;
use crate::base::model::AdvisoryScan;
use crate::engine::scope::{Exclusions, Scope};

use advisory::Advisory;
use rustsec::Database;

/// For one locked version: its advisories, or why they are unknown.
type Answer = Result<Vec<Advisory>, String>;

/// A scan for advisories that has read its input, and may be waiting for OSV.
pub(super) struct Lookup<'a> {
    tally: Tally<'a>,
    /// Each with its lock file.
    packages: Vec<(Utf8PathBuf, Locked)>,
    answers: Answers,
}

enum Answers {
    Known(Vec<Answer>),
    Awaited(osv::Request),
}

impl<'a> Lookup<'a> {
    pub fn start(settings: &'a Settings, scope: &Scope) -> Result<Lookup<'a>> {
        let mut tally = Tally::switched(settings, settings.scans.advisories, "cve_scanning");
        if !settings.scans.advisories {
            return Ok(Lookup { tally, packages: Vec::new(), answers: Answers::Known(Vec::new()) });
        }
        let database = settings.scans.advisory_db.as_deref().map(Database::load).transpose()?;
        let packages = public_packages(settings, scope, &mut tally)?;
        let answers = match database {
            Some(database) => Answers::Known(database.look_up(&versions(&packages), &mut tally)),
            None if packages.is_empty() => Answers::Known(Vec::new()),
            None => match osv::Request::send(settings, &versions(&packages)) {
                Ok(request) => Answers::Awaited(request),
                Err(reason) => Answers::Known(vec![Err(reason); packages.len()]),
            },
        };
        Ok(Lookup { tally, packages, answers })
    }

    pub fn finish(self) -> Result<AdvisoryScan> {
        let Lookup { mut tally, packages, answers } = self;
        let answers = match answers {
            Answers::Known(answers) => answers,
            Answers::Awaited(request) => request.answers(&versions(&packages), &mut tally)?,
        };
        for ((file, locked), answer) in packages.iter().zip(answers) {
            match answer {
                Ok(advisories) => add(&mut tally, file, locked, advisories),
                Err(reason) => tally.not_checked(reason),
            }
        }
        Ok(AdvisoryScan {
            clean: tally.close(),
            packages_checked: tally.scanned,
            advisories: tally.findings,
            coverage: tally.coverage,
        })
    }
}

fn versions(packages: &[(Utf8PathBuf, Locked)]) -> Vec<&Locked> {
    packages.iter().map(|(_, locked)| locked).collect()
}

fn add(tally: &mut Tally, file: &Utf8Path, locked: &Locked, advisories: Vec<Advisory>) {
    tally.scanned += 1;
    for advisory in advisory::without_twins(advisories) {
        let is_accepted = advisory.names().any(|name| tally.accepts(name));
        tally.add(advisory.finding(file, locked), is_accepted);
    }
}

/// Each locked version from crates.io once, with its lock file. The names of the others go nowhere.
fn public_packages(settings: &Settings, scope: &Scope, tally: &mut Tally) -> Result<Vec<(Utf8PathBuf, Locked)>> {
    let root = &settings.root;
    let start = manifest::starting_folder(settings).strip_prefix(root).ok();
    let folders: BTreeSet<&Utf8Path> = scope.files.iter().map(|file| folder_of(&file.path)).chain(start).collect();
    let exclusions = Exclusions::new(settings)?;
    let reason_skipped = |path: &Utf8Path| manifest::reason_skipped(settings, &exclusions, path);
    let mut paths: BTreeSet<Utf8PathBuf> =
        folders.into_iter().filter_map(|folder| lockfile::nearest(root, folder)).collect();
    paths.retain(|path| reason_skipped(path).inspect(|reason| tally.skip(path, reason)).is_none());
    let files = scope.files.iter().map(|file| file.path.as_path());
    let manifests: Vec<&Utf8Path> =
        files.filter(|path| path.ends_with(manifest::NAME) && reason_skipped(path).is_none()).collect();
    if paths.is_empty() {
        tally.not_checked("there is no Cargo.lock; `cargo generate-lockfile` writes one");
    }
    let mut public: Vec<(Utf8PathBuf, Locked)> = Vec::new();
    let mut seen: HashSet<(String, semver::Version)> = HashSet::new();
    for path in paths {
        let lockfile = match Lockfile::read(root, &path)? {
            Ok(lockfile) => lockfile,
            Err(reason) => {
                tally.not_checked(reason);
                continue;
            }
        };
        note_unlocked(root, &manifests, &path, &lockfile, tally);
        for locked in lockfile.packages {
            match locked.origin.reason_unchecked() {
                Some(reason) => tally.skip(format!("{} {}", locked.name, locked.version), reason),
                None if seen.insert((locked.name.clone(), locked.version.clone())) => {
                    public.push((path.clone(), locked))
                }
                None => {}
            }
        }
    }
    Ok(public)
}

/// Names the dependencies that a manifest in scope has and its lock file, being out of date, has not.
fn note_unlocked(root: &Utf8Path, manifests: &[&Utf8Path], path: &Utf8Path, lockfile: &Lockfile, tally: &mut Tally) {
    let folders = manifests.iter().map(|manifest| folder_of(manifest));
    for folder in folders.filter(|folder| lockfile::nearest(root, folder).as_deref() == Some(path)) {
        let text = fs::read_to_string(root.join(folder).join(manifest::NAME)).unwrap_or_default();
        let wanted = manifest::dependencies(&text, &root.join(folder)).unwrap_or_default().into_iter();
        let missing: BTreeSet<String> = wanted
            .filter(|wanted| wanted.origin == Origin::CratesIo && !wanted.is_offered)
            .map(|wanted| wanted.package)
            .filter(|name| !lockfile.packages.iter().any(|locked| locked.name == *name))
            .collect();
        if !missing.is_empty() {
            tally.not_checked(format!("{path} has no version of {}", Vec::from_iter(missing).join(", ")));
        }
    }
}
