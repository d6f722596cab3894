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
use crate::python::Python;
use crate::python::requirements::{self, Requirement};

use advisory::{Advisory, Pinned};
use rustsec::Database;

/// For one locked version: its advisories, or why they are unknown.
type Answer = Result<Vec<Advisory>, String>;

/// A scan for advisories that has read its input, and may be waiting for OSV.
pub(super) struct Lookup<'a> {
    tally: Tally<'a>,
    /// Those that `known` answers come first.
    packages: Vec<Pinned>,
    known: Vec<Answer>,
    awaited: Option<osv::Request>,
}

impl<'a> Lookup<'a> {
    pub fn start(settings: &'a Settings, scope: &Scope, python: Option<&Python>) -> Result<Lookup<'a>> {
        let mut tally = Tally::switched(settings, settings.scans.advisories, "cve_scanning");
        if !settings.scans.advisories {
            return Ok(Lookup { tally, packages: Vec::new(), known: Vec::new(), awaited: None });
        }
        let database = settings.scans.advisory_db.as_deref().map(Database::load).transpose()?;
        let has_cargo = python
            .map(Python::files)
            .transpose()?
            .is_none_or(|files| files.iter().any(|file| file.ends_with(manifest::NAME)));
        let crates = if has_cargo { public_packages(settings, scope, &mut tally)? } else { Vec::new() };
        let locked: Vec<&Locked> = crates.iter().map(|(_, locked)| locked).collect();
        let mut known = database.map(|database| database.look_up(&locked, &mut tally)).unwrap_or_default();
        let mut packages: Vec<Pinned> = crates.iter().map(|(file, locked)| Pinned::of_crate(file, locked)).collect();
        if let Some(python) = python {
            packages.extend(python_packages(settings, python, &mut tally)?);
        }
        let open = Some(&packages[known.len()..]).filter(|open| !open.is_empty());
        let request = open.map(|open| osv::Request::send(settings, open)).transpose();
        let awaited =
            request.inspect_err(|reason| known.resize(packages.len(), Err(reason.clone()))).unwrap_or_default();
        Ok(Lookup { tally, packages, known, awaited })
    }

    pub fn finish(self) -> Result<AdvisoryScan> {
        let Lookup { mut tally, packages, known: mut answers, awaited } = self;
        if let Some(request) = awaited {
            answers.extend(request.answers(&packages[answers.len()..], &mut tally)?);
        }
        for (pinned, answer) in packages.iter().zip(answers) {
            match answer {
                Ok(advisories) => add(&mut tally, pinned, advisories),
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

fn add(tally: &mut Tally, pinned: &Pinned, advisories: Vec<Advisory>) {
    tally.scanned += 1;
    for advisory in advisory::without_twins(advisories) {
        let is_accepted = advisory.names().any(|name| tally.accepts(name));
        tally.add(advisory.finding(pinned), is_accepted);
    }
}

/// Each version from PyPI that a lock file or a requirement pins, once.
fn python_packages(settings: &Settings, python: &Python, tally: &mut Tally) -> Result<Vec<Pinned>> {
    let (exclusions, mut seen, mut packages) = (Exclusions::new(settings)?, HashSet::new(), Vec::new());
    for file in python.files()?.iter().filter(|file| requirements::lists_packages(file)) {
        if let Some(reason) = manifest::reason_skipped(settings, &exclusions, file) {
            tally.skip(file, reason);
            continue;
        }
        let text = fs::read_to_string(settings.root.join(file)).map_err(|error| format!("cannot read {file}: {error}"));
        let listed = text.and_then(|text| requirements::read(file, &text)).inspect_err(|why| tally.not_checked(why));
        for Requirement { name, pinned, line, is_elsewhere } in listed.unwrap_or_default() {
            if let Some(version) =
                pinned.filter(|version| !is_elsewhere && seen.insert((name.clone(), version.clone())))
            {
                packages.push(Pinned { is_python: true, name, version, file: file.clone(), line });
            }
        }
    }
    if packages.is_empty() {
        tally.not_checked("no lock file or requirement pins a version from PyPI");
    }
    Ok(packages)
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
