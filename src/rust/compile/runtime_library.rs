//! The switches' runtime, compiled once for each compiler and target, and kept in the cache for all projects.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::base::model::digest;
use crate::rust::schemata::runtime;
use crate::system::process::output_of;

/// `home` is the folder of the shims, which is named after the compiler's version.
pub(super) fn path(home: &Path, target: Option<&str>) -> PathBuf {
    let build = digest([home.as_os_str().as_encoded_bytes(), target.unwrap_or_default().as_bytes()]);
    home.join(format!("lib{}-{}.rlib", runtime::CRATE_NAME, &build[..12]))
}

/// Compiles the library, unless it is there and undamaged.
pub(super) fn built(home: &Path, compiler: &OsStr, target: Option<&str>) -> Result<PathBuf> {
    let library = path(home, target);
    let lock = File::create(library.with_extension("lock"))?;
    lock.lock()?;
    let digest_file = library.with_extension("sha256");
    if fs::read(&library).is_ok_and(|bytes| fs::read_to_string(&digest_file).ok() == Some(digest([bytes]))) {
        return Ok(library);
    }
    let (source, unfinished) = (library.with_extension("rs"), library.with_extension("unfinished"));
    fs::write(&source, runtime::source())?;
    let mut command = Command::new(compiler);
    command.args(["--crate-name", runtime::CRATE_NAME, "--crate-type=rlib", "--edition=2018", "--cap-lints=allow"]);
    // The build waits for this, so it may use several cores.
    command.args(["-Copt-level=2", "-Ccodegen-units=4", "-Clto=off"]).arg(format!("-Cmetadata={}", library.display()));
    command.args(target.into_iter().flat_map(|target| ["--target", target]));
    // The compiler writes its folder into the library, which has to come out the same each time.
    command.current_dir(home).arg(&source).arg("-o").arg(&unfinished);
    output_of(&mut command).context("cannot compile the switches' runtime")?;
    fs::write(digest_file, digest([fs::read(&unfinished)?]))?;
    fs::rename(unfinished, &library)?;
    Ok(library)
}
