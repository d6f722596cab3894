//! Advisories for locked versions, from OSV or from a local copy of RustSec.

mod advisory;
mod osv;
mod rustsec;

use std::collections::{BTreeSet, HashSet};
use std::fs;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use super::Subject;
use super::lockfile::{self, Locked, Lockfile};
use super::manifest::{self, Origin, folder_of};
use super::tally::Tally;
use crate::base::model::{AdvisoryScan, FileScan};
use crate::python::Python;
use crate::python::requirements::{self, Requirement};
use crate::python::syntax;
use crate::system::http::Registry;
use crate::system::http::osv::Pinned;

use advisory::Advisory;
use rustsec::Database;

/// A scan for advisories that has read its input, and may be waiting for OSV.
pub(super) struct Lookup<'a> {
    tally: Tally<'a>,
    awaited: Option<osv::Request>,
}

impl<'a> Lookup<'a> {
    pub fn start(subject: &Subject<'a, '_>, python: Option<&Python>) -> Result<Lookup<'a>> {
        let settings = subject.settings;
        let mut tally = Tally::new(settings, settings.scans.advisories, "cve_scanning");
        if !tally.is_on {
            return Ok(Lookup { tally, awaited: None });
        }
        let database = settings.scans.advisory_db.as_deref().map(Database::load).transpose()?;
        let has_cargo = python
            .map(Python::files)
            .transpose()?
            .is_none_or(|files| files.iter().any(|file| file.ends_with(manifest::NAME)));
        let mut open = if has_cargo { public_packages(subject, &mut tally)? } else { Vec::new() };
        if let Some(database) = database {
            database.look_up(&open, &mut tally);
            open.clear();
        }
        if let Some(python) = python {
            open.extend(python_packages(subject, python, &mut tally)?);
        }
        let awaited = if open.is_empty() { None } else { tally.checked(osv::Request::send(settings, open)) };
        Ok(Lookup { tally, awaited })
    }

    pub fn finish(self) -> Result<AdvisoryScan> {
        let Lookup { mut tally, awaited } = self;
        if let Some(request) = awaited {
            request.finish(&mut tally)?;
        }
        let FileScan { clean, files_scanned, findings, coverage } = tally.into_file_scan();
        Ok(AdvisoryScan { clean, packages_checked: files_scanned, advisories: findings, coverage })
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
fn python_packages(subject: &Subject, python: &Python, tally: &mut Tally) -> Result<Vec<Pinned>> {
    let (mut seen, mut packages) = (HashSet::new(), Vec::new());
    for file in python.files()?.iter().filter(|file| requirements::lists_packages(file)) {
        if !manifest::is_read(subject, file, tally) {
            continue;
        }
        let text =
            syntax::read(&subject.settings.root.join(file)).map_err(|error| format!("cannot read {file}: {error}"));
        let listed = tally.checked(text.and_then(|text| requirements::read(file, &text)));
        for Requirement { name, pinned, line, is_elsewhere } in listed.unwrap_or_default() {
            if let Some(version) =
                pinned.filter(|version| !is_elsewhere && seen.insert((name.clone(), version.clone())))
            {
                packages.push(Pinned { registry: Registry::PyPi, name, version, file: file.clone(), line });
            }
        }
    }
    if packages.is_empty() {
        tally.not_checked("no lock file or requirement pins a version from PyPI");
    }
    Ok(packages)
}

/// Each locked version from crates.io once, with its lock file. The names of the others go nowhere.
fn public_packages(subject: &Subject, tally: &mut Tally) -> Result<Vec<Pinned>> {
    let Subject { settings, scope, .. } = subject;
    let root = &settings.root;
    let start = manifest::starting_folder(settings).strip_prefix(root).ok();
    let folders: BTreeSet<&Utf8Path> = scope.files.iter().map(|file| folder_of(&file.path)).chain(start).collect();
    let mut paths: BTreeSet<Utf8PathBuf> =
        folders.into_iter().filter_map(|folder| lockfile::nearest(root, folder)).collect();
    paths.retain(|path| manifest::is_read(subject, path, tally));
    let files = scope.files.iter().map(|file| file.path.as_path());
    let manifests: Vec<&Utf8Path> = files
        .filter(|path| path.ends_with(manifest::NAME) && manifest::reason_skipped(subject, path).is_none())
        .collect();
    if paths.is_empty() {
        tally.not_checked("there is no Cargo.lock; `cargo generate-lockfile` writes one");
    }
    let (mut seen, mut public) = (HashSet::new(), Vec::new());
    for path in paths {
        let Some(lockfile) = tally.checked(Lockfile::read(root, &path)?) else { continue };
        note_unlocked(root, &manifests, &path, &lockfile, tally);
        for Locked { name, version, origin, line, .. } in lockfile.packages {
            let version = version.to_string();
            match origin.reason_unchecked() {
                Some(reason) => tally.skip(format!("{name} {version}"), reason),
                None if seen.insert((name.clone(), version.clone())) => {
                    public.push(Pinned { registry: Registry::CratesIo, name, version, file: path.clone(), line })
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
        let public = wanted.filter(|it| it.origin == Origin::CratesIo && !it.is_offered).map(|it| it.package);
        let missing =
            public.filter(|name| !lockfile.packages.iter().any(|it| it.name == *name)).sorted().dedup().join(", ");
        if !missing.is_empty() {
            tally.not_checked(format!("{path} has no version of {missing}"));
        }
    }
}
