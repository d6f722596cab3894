//! Copies the dependencies that the user has already built, so that the sandbox need not build them again.
//!
//! Cargo judges each copied unit by its fingerprint as usual, so one that does not fit is only rebuilt.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use camino::Utf8Path;
use rayon::prelude::*;
use walkdir::WalkDir;

use super::Workspace;
use crate::system::links;
use crate::system::process;
use crate::system::sandbox::{remove, set_time};

/// Gives the target folder `to` the units of downloaded packages that `from` has and it lacks.
pub fn seed_target(workspace: &Workspace, from: &Utf8Path, to: &Utf8Path) -> Result<()> {
    let packages = workspace.downloaded_packages();
    // A build for an explicit target lies one folder deeper.
    let triples = names(from.as_std_path()).into_iter().map(|name| Path::new(&name).join("debug"));
    for profile in triples.chain(["debug".into()]) {
        seed_profile(&packages, &from.as_std_path().join(&profile), &to.as_std_path().join(&profile))
            .with_context(|| format!("cannot copy built dependencies from {from}"))?;
    }
    Ok(())
}

fn names(folder: &Path) -> Vec<String> {
    fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| entry.file_name().into_string().ok())
        .collect()
}

/// The hash in `libname-HASH.rlib` or `name-HASH`.
fn hash_of(name: &str) -> &str {
    let after = name.rsplit_once('-').map_or("", |(_, after)| after);
    after.split('.').next().unwrap_or(after)
}

fn seed_profile(packages: &BTreeSet<String>, from: &Path, to: &Path) -> Result<()> {
    let mut units = names(&from.join(".fingerprint"));
    units.retain(|unit| unit.rsplit_once('-').is_some_and(|(package, _)| packages.contains(package)));
    units.retain(|unit| !to.join(".fingerprint").join(unit).exists());
    if units.is_empty() {
        return Ok(());
    }
    let outputs = names(&from.join("deps"));
    // `cargo check` leaves only metadata, which a test build cannot use.
    let has_code = |output: &&String| !output.ends_with(".rmeta") && !output.ends_with(".d");
    let linkable: BTreeSet<&str> = outputs.iter().filter(has_code).map(|output| hash_of(output)).collect();
    units.retain(|unit| linkable.contains(hash_of(unit)) || from.join("build").join(unit).is_dir());
    let hashes: BTreeSet<&str> = units.iter().map(|unit| hash_of(unit)).collect();

    let libraries = outputs.iter().filter(|output| hashes.contains(hash_of(output)));
    let scripts = units.iter().map(|unit| Path::new("build").join(unit));
    let products: Vec<PathBuf> = libraries.map(|output| Path::new("deps").join(output)).chain(scripts).collect();
    products.par_iter().try_for_each(|path| copy(&from.join(path), &to.join(path)))?;
    // Last, so that an interrupted copy is never taken for a finished unit.
    units
        .par_iter()
        .try_for_each(|unit| copy(&from.join(".fingerprint").join(unit), &to.join(".fingerprint").join(unit)))
}

/// Keeps the times, which Cargo compares.
fn copy(from: &Path, to: &Path) -> Result<()> {
    for entry in WalkDir::new(from).into_iter().flatten() {
        process::check_interrupt()?;
        let inner = entry.path().strip_prefix(from)?;
        let place = if inner == Path::new("") { to.to_owned() } else { to.join(inner) };
        fs::create_dir_all(place.parent().unwrap_or(to))?;
        remove(&place)?;
        if entry.file_type().is_dir() {
            fs::create_dir(&place)?;
        } else if entry.file_type().is_symlink() {
            links::symlink(&fs::read_link(entry.path())?, &place)?;
        } else if let Ok(metadata) = entry.metadata() {
            reflink_copy::reflink_or_copy(entry.path(), &place)?;
            set_time(&place, metadata.modified()?)?;
        }
    }
    Ok(())
}
