//! This program under other names, standing between Cargo and the programs that it starts.
//!
//! That way manifests and `RUSTFLAGS` stay as they are, and dependencies keep their fingerprints.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use crate::base::model::digest;
use crate::rust::cargo::Toolchain;
use crate::rust::schemata::runtime;
use crate::system::links;
use crate::system::process::{self, Limits};

/// The folder in which the recording runners leave their `Call`s.
pub(super) const CALLS_VARIABLE: &str = "__DEPLOYPROOF_CALLS__";
/// The user's own rustdoc, which ours hands over to.
pub(super) const RUSTDOC_VARIABLE: &str = "__DEPLOYPROOF_RUSTDOC__";
/// A `Restraint`, as JSON.
pub(super) const RESTRAINT_VARIABLE: &str = "__DEPLOYPROOF_RESTRAINT__";
/// If set, lints warn instead of keeping quiet.
pub(super) const LINTS_VARIABLE: &str = "__DEPLOYPROOF_LINTS__";
/// The argument that gives an older rustdoc our runner.
pub(super) const RUNTOOL_VARIABLE: &str = "__DEPLOYPROOF_RUNTOOL__";
/// Printed with a doctest's number, so that rustdoc's report of its failure tells us its name.
pub(super) const DOCTEST_TAG: &str = "deployproof-kept-doctest ";
/// Lints must cost no mutants, and debug information costs most of a small crate's link.
const CHEAP_BUILD: [&str; 2] = ["-Cdebuginfo=0", "-Cstrip=debuginfo"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shim {
    /// Compiles the workspace's crates with the runtime in reach.
    SwitchedRustc,
    /// Compiles them with lints capped and nothing added.
    PlainRustc,
    SwitchedRustdoc,
    PlainRustdoc,
    /// Notes how Cargo would run a test binary, and runs nothing.
    NoteTest,
    /// Keeps a doctest's binary, which rustdoc is about to delete.
    KeepDoctest,
    /// Runs a test binary under limits.
    LimitTest,
}

/// How `Shim::LimitTest` starts a test binary.
#[derive(Serialize, Deserialize)]
pub(super) struct Restraint {
    pub limits: Limits,
    /// The variable that made the shim Cargo's runner, and the words that the user had in it.
    pub variable: String,
    pub runner: Vec<String>,
}

/// How Cargo or rustdoc asked for a binary to be run.
#[derive(Serialize, Deserialize)]
pub(super) struct Call {
    pub number: u32,
    pub program: Utf8PathBuf,
    pub folder: Utf8PathBuf,
    pub environment: BTreeMap<String, String>,
}

impl Shim {
    const ALL: [Shim; 7] = [
        Shim::SwitchedRustc,
        Shim::PlainRustc,
        Shim::SwitchedRustdoc,
        Shim::PlainRustdoc,
        Shim::NoteTest,
        Shim::KeepDoctest,
        Shim::LimitTest,
    ];

    fn file_name(self) -> String {
        format!("deployproof-{self:?}{}", std::env::consts::EXE_SUFFIX).to_lowercase()
    }

    pub(super) fn path(self, folder: &Utf8Path) -> Utf8PathBuf {
        folder.join(self.file_name())
    }
}

/// Makes the shims for this program and toolchain, and returns their folder. Cargo hashes a wrapper's path into what
/// it builds, so a new runtime or toolchain gets new artifacts.
pub(super) fn install(cache: &Utf8Path, toolchain: &Toolchain) -> Result<Utf8PathBuf> {
    let program = std::env::current_exe()?;
    // Where a shim is a copy, not a link, an upgrade needs new ones.
    let release = if cfg!(unix) { String::new() } else { crate::system::sandbox::stamp_of(&program.metadata()?) };
    let name = digest([&*program.to_string_lossy(), &release, &toolchain.version, &runtime::source()]);
    let folder = cache.join("shims").join(&name[..12]);
    fs::create_dir_all(&folder).with_context(|| format!("cannot create {folder}"))?;
    for path in Shim::ALL.map(|shim| shim.path(&folder)) {
        // Another run may be making it at this moment.
        if let Err(error) = links::link_program(&program, path.as_std_path())
            && !path.exists()
        {
            return Err(error).with_context(|| format!("cannot create {path}"));
        }
    }
    Ok(folder)
}

/// Does a shim's work, if that is the name under which this program was started.
pub fn run_as_shim() -> Option<Result<ExitCode>> {
    let mut arguments = std::env::args_os();
    let own_path = PathBuf::from(arguments.next()?);
    let shim = Shim::ALL.into_iter().find(|shim| own_path.ends_with(shim.file_name()))?;
    let (folder, arguments): (&Path, Vec<OsString>) = (own_path.parent()?, arguments.collect());
    Some(match shim {
        Shim::SwitchedRustc | Shim::PlainRustc => rustc(&arguments, (shim == Shim::SwitchedRustc).then_some(folder)),
        Shim::SwitchedRustdoc | Shim::PlainRustdoc => {
            rustdoc(&arguments, (shim == Shim::SwitchedRustdoc).then_some(folder))
        }
        Shim::NoteTest | Shim::KeepDoctest => note_call(&arguments, shim == Shim::KeepDoctest),
        Shim::LimitTest => limit_test(&arguments),
    })
}

fn value_of<'a>(arguments: &'a [OsString], flag: &str) -> Option<&'a OsString> {
    arguments.iter().skip_while(|argument| *argument != flag).nth(1)
}

fn cap_lints(command: &mut Command, arguments: &[OsString]) {
    if !arguments.iter().any(|argument| argument.to_string_lossy().starts_with("--cap-lints")) {
        command.arg(if std::env::var_os(LINTS_VARIABLE).is_some() { "--cap-lints=warn" } else { "--cap-lints=allow" });
    }
}

fn rustc(arguments: &[OsString], runtime_home: Option<&Path>) -> Result<ExitCode> {
    let (compiler, arguments) = arguments.split_first().context("Cargo named no compiler")?;
    let mut command = Command::new(compiler);
    command.args(arguments);
    // Cargo and build scripts also come here to ask the compiler questions.
    if let (Some(_), Some(out_dir)) = (value_of(arguments, "--crate-name"), value_of(arguments, "--out-dir")) {
        command.args(CHEAP_BUILD);
        cap_lints(&mut command, arguments);
        if let Some(home) = runtime_home {
            let library = runtime_library(home, value_of(arguments, "--target"));
            build_runtime(compiler, &library, value_of(arguments, "--target"))?;
            // A crate that depends on this one looks for the runtime among the dependencies.
            let beside = Path::new(out_dir).join(library.file_name().unwrap_or_default());
            if !beside.exists() {
                links::link_program(&library, &beside).ok();
            }
            command.arg("--extern").arg(format!("{}={}", runtime::CRATE_NAME, library.display()));
        }
    }
    Ok(process::hand_over(command, &Limits::default())?)
}

fn runtime_library(home: &Path, target: Option<&OsString>) -> PathBuf {
    let build = digest([home.as_os_str().as_encoded_bytes(), target.map_or(b"", |name| name.as_encoded_bytes())]);
    home.join(format!("lib{}-{}.rlib", runtime::CRATE_NAME, &build[..12]))
}

fn build_runtime(compiler: &OsString, library: &Path, target: Option<&OsString>) -> Result<()> {
    let lock = File::create(library.with_extension("lock"))?;
    lock.lock()?;
    if library.exists() {
        return Ok(());
    }
    let (source, unfinished) = (library.with_extension("rs"), library.with_extension("unfinished"));
    fs::write(&source, runtime::source())?;
    let mut command = Command::new(compiler);
    command.args(["--crate-name", runtime::CRATE_NAME, "--crate-type=rlib", "--edition=2018", "--cap-lints=allow"]);
    command.args(["-Copt-level=2", "-Ccodegen-units=1"]).arg(format!("-Cmetadata={}", library.display()));
    command.args(target.into_iter().flat_map(|target| ["--target".into(), target.clone()]));
    let output = command.arg(&source).arg("-o").arg(&unfinished).output()?;
    ensure!(
        output.status.success(),
        "cannot compile the switches' runtime: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(fs::rename(unfinished, library)?)
}

fn rustdoc(arguments: &[OsString], runtime_home: Option<&Path>) -> Result<ExitCode> {
    let mut command = Command::new(std::env::var_os(RUSTDOC_VARIABLE).unwrap_or_else(|| "rustdoc".into()));
    command.args(arguments);
    if arguments.iter().any(|argument| argument == "--test") {
        command.args(CHEAP_BUILD);
        cap_lints(&mut command, arguments);
        if let Some(runtool) = std::env::var_os(RUNTOOL_VARIABLE) {
            command.env("RUSTC_BOOTSTRAP", "1").arg("-Zunstable-options").arg(runtool);
        }
        let library = runtime_home.map(|home| runtime_library(home, value_of(arguments, "--target")));
        if let Some(library) = library.filter(|library| library.exists()) {
            command.arg("--extern").arg(format!("{}={}", runtime::CRATE_NAME, library.display()));
        }
    }
    Ok(process::hand_over(command, &Limits::default())?)
}

fn limit_test(arguments: &[OsString]) -> Result<ExitCode> {
    let restraint: Restraint = serde_json::from_str(&std::env::var(RESTRAINT_VARIABLE)?)?;
    let binary: &Path = arguments.first().context("Cargo named no binary")?.as_ref();
    let words: Vec<OsString> = restraint.runner.iter().map(Into::into).chain(arguments.iter().cloned()).collect();
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    // They would mislead a Cargo that the test starts.
    for variable in [RESTRAINT_VARIABLE, &restraint.variable, "RUSTC_WORKSPACE_WRAPPER", "RUSTDOC"] {
        command.env_remove(variable);
    }
    if binary.file_stem().is_some_and(|name| name == "rust_out") {
        // Behind a runner, merged doctests would otherwise share one process.
        command.env("RUSTDOC_DOCTEST_BIN_PATH", binary);
    }
    Ok(process::hand_over(command, &restraint.limits)?)
}

fn note_call(arguments: &[OsString], keep: bool) -> Result<ExitCode> {
    let calls = Utf8PathBuf::from(std::env::var(CALLS_VARIABLE)?);
    let mut program = Utf8PathBuf::try_from(std::path::absolute(arguments.first().context("Cargo named no binary")?)?)?;
    let (number, file) = (std::process::id()..)
        .map(|number| (number, File::create_new(calls.join(format!("{number}.json")))))
        .find(|(_, file)| !file.as_ref().is_err_and(|error| error.kind() == std::io::ErrorKind::AlreadyExists))
        .context("too many test binaries")?;
    if keep {
        let kept = calls.join(format!("{number}{}", std::env::consts::EXE_SUFFIX));
        fs::hard_link(&program, &kept).or_else(|_| fs::copy(&program, &kept).map(drop))?;
        program = kept;
    }
    let text = |(name, value): (OsString, OsString)| Some((name.into_string().ok()?, value.into_string().ok()?));
    let call = Call {
        number,
        program,
        folder: std::env::current_dir()?.try_into()?,
        environment: std::env::vars_os().filter_map(text).collect(),
    };
    std::io::Write::write_all(&mut file?, &serde_json::to_vec(&call)?)?;
    ensure!(!keep, "{DOCTEST_TAG}{number}");
    Ok(ExitCode::SUCCESS)
}
