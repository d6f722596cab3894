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
        let (built, wanting) = (from.as_std_path().join(&profile), to.as_std_path().join(&profile));
        seed_flat_layout(&packages, &built, &wanting)
            .and_then(|()| seed_layout_by_unit(&packages, &built, &wanting))
            .with_context(|| format!("cannot copy built dependencies from {from}"))?;
    }
    Ok(())
}

fn names(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().into_string().ok()).collect()
}

/// The hash in `libname-HASH.rlib` or `name-HASH`.
fn hash_of(name: &str) -> &str {
    let after = name.rsplit_once('-').map_or("", |(_, after)| after);
    after.split('.').next().unwrap_or(after)
}

/// `cargo check` leaves only metadata, which a test build cannot use.
fn has_code(output: &str) -> bool {
    !output.ends_with(".rmeta") && !output.ends_with(".d")
}

/// Since Cargo 1.100, all of a unit lies in `build/PACKAGE/HASH`: its `fingerprint`, its `out`, and a script's `run`.
fn seed_layout_by_unit(packages: &BTreeSet<String>, from: &Path, to: &Path) -> Result<()> {
    let built = names(&from.join("build")).into_iter().filter(|package| packages.contains(package));
    let units_of = |package: PathBuf| names(&from.join(&package)).into_iter().map(move |hash| package.join(hash));
    let mut units: Vec<PathBuf> = built.map(|package| Path::new("build").join(package)).flat_map(units_of).collect();
    units.retain(|unit| !to.join(unit).join("fingerprint").exists());
    units.retain(|unit| {
        from.join(unit).join("run").is_dir()
            || names(&from.join(unit).join("out")).iter().any(|output| has_code(output))
    });
    units.par_iter().try_for_each(|unit| {
        let mut parts = names(&from.join(unit));
        // The fingerprint comes last, so that an interrupted copy is never taken for a finished unit.
        parts.sort_by_key(|part| part == "fingerprint");
        parts.iter().try_for_each(|part| copy(&from.join(unit).join(part), &to.join(unit).join(part)))
    })
}

/// Before that, a unit `PACKAGE-HASH` is spread over `.fingerprint`, `deps` and `build`.
fn seed_flat_layout(packages: &BTreeSet<String>, from: &Path, to: &Path) -> Result<()> {
    let mut units = names(&from.join(".fingerprint"));
    units.retain(|unit| unit.rsplit_once('-').is_some_and(|(package, _)| packages.contains(package)));
    units.retain(|unit| !to.join(".fingerprint").join(unit).exists());
    if units.is_empty() {
        return Ok(());
    }
    let outputs = names(&from.join("deps"));
    let linkable: BTreeSet<&str> =
        outputs.iter().filter(|output| has_code(output)).map(|output| hash_of(output)).collect();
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

#[test]
fn both_layouts_give_the_linkable_units_of_downloaded_packages() {
    let files = [
        (true, ".fingerprint/itoa-a1/lib-itoa"),
        (true, "deps/libitoa-a1.rlib"),
        (false, ".fingerprint/itoa-b2/lib-itoa"),
        (false, "deps/libitoa-b2.rmeta"),
        (false, ".fingerprint/mine-c3/lib-mine"),
        (false, "deps/libmine-c3.rlib"),
        (true, "build/itoa/d4/fingerprint/lib-itoa"),
        (true, "build/itoa/d4/out/libitoa-d4.rlib"),
        (true, "build/itoa/e5/fingerprint/run-build-script-build-script-build"),
        (true, "build/itoa/e5/run/stdout"),
        (false, "build/itoa/f6/fingerprint/lib-itoa"),
        (false, "build/itoa/f6/out/libitoa-f6.rmeta"),
        (false, "build/mine/a7/fingerprint/lib-mine"),
        (false, "build/mine/a7/out/libmine-a7.rlib"),
    ];
    let temp = tempfile::tempdir().unwrap();
    let (from, to) = (temp.path().join("from"), temp.path().join("to"));
    for (_, file) in files {
        crate::base::files::write(from.join(file), "").unwrap();
    }
    let packages = BTreeSet::from(["itoa".to_owned()]);
    seed_flat_layout(&packages, &from, &to).and_then(|()| seed_layout_by_unit(&packages, &from, &to)).unwrap();
    let time = |file: PathBuf| file.metadata().and_then(|found| found.modified()).ok();
    for (is_wanted, file) in files {
        assert_eq!(time(to.join(file)), time(from.join(file)).filter(|_| is_wanted), "{file}");
    }
}
