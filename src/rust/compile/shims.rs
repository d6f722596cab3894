//! This program under other names, standing between Cargo and the programs that it starts.
//!
//! That way manifests and `RUSTFLAGS` stay as they are, and dependencies keep their fingerprints.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use super::runtime_library;
use crate::base::model::digest;
use crate::base::text::is_one_of;
use crate::rust::cargo::Toolchain;
use crate::rust::schemata::runtime;
use crate::system::links;
use crate::system::process::{self, Job};
use crate::system::sandbox;

/// The folder in which `Shim::NoteTest` leaves its `Call`s.
pub(super) const CALLS_VARIABLE: &str = "__DEPLOYPROOF_CALLS__";
/// The file that `Shim::NoteBuild` appends to.
pub(super) const BUILDS_VARIABLE: &str = "__DEPLOYPROOF_BUILDS__";
/// The packages whose doctests are to be built, with blanks between them.
pub(super) const DOCTESTS_VARIABLE: &str = "__DEPLOYPROOF_DOCTESTS__";
/// If set, doctests are merged on every edition.
pub(super) const MERGE_VARIABLE: &str = "__DEPLOYPROOF_MERGE__";
/// A program of merged doctests starts the one that this names for each of them, with its number in the next.
pub(super) const MERGED_PROGRAM_VARIABLE: &str = "RUSTDOC_DOCTEST_BIN_PATH";
pub(super) const MERGED_NUMBER_VARIABLE: &str = "RUSTDOC_DOCTEST_RUN_NB_TEST";
/// Where that program has been kept.
const KEPT_VARIABLE: &str = "__DEPLOYPROOF_KEPT__";
/// Set for what rustdoc starts.
const IN_RUSTDOC_VARIABLE: &str = "__DEPLOYPROOF_IN_RUSTDOC__";
/// If set, lints warn instead of keeping quiet.
pub(super) const LINTS_VARIABLE: &str = "__DEPLOYPROOF_LINTS__";
/// The argument that gives an older rustdoc our runner.
pub(super) const RUNTOOL_VARIABLE: &str = "__DEPLOYPROOF_RUNTOOL__";
/// Printed with a doctest's number, so that rustdoc's report of its failure tells us its name.
pub(super) const DOCTEST_TAG: &str = "deployproof-kept-doctest ";
/// Debug information costs most of a small crate's link. A test that needs it is run against literal edits.
const NO_DEBUG_INFO: [&str; 2] = ["-Cdebuginfo=0", "-Cstrip=debuginfo"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, VariantArray)]
pub enum Shim {
    /// Compiles the workspace's crates with the runtime in reach.
    SwitchedRustc,
    /// Compiles them with lints capped and nothing added.
    CapLints,
    /// Builds the doctests that are wanted, with the runtime in reach.
    Rustdoc,
    /// Notes how Cargo would run a test binary, and runs nothing. It keeps a doctest's, which rustdoc would delete.
    NoteTest,
    /// Notes that a test has started a build.
    NoteBuild,
}

/// How Cargo or rustdoc asked for a binary to be run.
#[derive(Serialize, Deserialize)]
pub(super) struct Call {
    pub number: u32,
    pub is_doctest: bool,
    pub program: Utf8PathBuf,
    pub folder: Utf8PathBuf,
    pub environment: BTreeMap<String, String>,
}

impl Shim {
    fn file_name(self) -> String {
        format!("deployproof-{self:?}{}", env::consts::EXE_SUFFIX).to_lowercase()
    }

    pub(super) fn path(self, folder: &Utf8Path) -> Utf8PathBuf {
        folder.join(self.file_name())
    }

    /// Names the user's program that this shim has taken the place of.
    fn users_variable(self) -> String {
        format!("__DEPLOYPROOF_USERS_{self:?}__").to_uppercase()
    }

    /// Puts the shim in Cargo's `variable`. It hands over to the program that the user has there, if any.
    pub(super) fn stand_in(self, job: &mut Job, folder: &Utf8Path, variable: &str, users: Option<&str>) {
        job.set(variable, self.path(folder));
        job.environment.insert(self.users_variable(), users.map(str::to_owned));
    }

    /// The command for `arguments`, which start with a program, behind the user's own wrapper.
    fn wrapped(self, arguments: &[OsString]) -> Result<Command> {
        let mut words = env::var_os(self.users_variable()).into_iter().chain(arguments.iter().cloned());
        let mut command = Command::new(words.next().context("Cargo named no compiler")?);
        command.args(words);
        Ok(command)
    }
}

/// Makes the shims for this program and toolchain, and returns their folder. Cargo hashes a wrapper's path into what
/// it builds, so a new runtime or toolchain gets new artifacts.
pub(super) fn install(cache: &Utf8Path, toolchain: &Toolchain) -> Result<Utf8PathBuf> {
    let program = env::current_exe()?;
    // Where a shim is a copy, not a link, an upgrade needs new ones.
    let release = if cfg!(unix) { String::new() } else { sandbox::stamp_of(&program.metadata()?) };
    let name = digest([&*program.to_string_lossy(), &release, &toolchain.version, &runtime::source()]);
    let folder = cache.join("shims").join(&name[..12]);
    fs::create_dir_all(&folder).with_context(|| format!("cannot create {folder}"))?;
    for path in Shim::VARIANTS.iter().map(|shim| shim.path(&folder)) {
        if cfg!(unix) && path.exists() && !path.is_symlink() {
            sandbox::remove(&path)?;
        }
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
    let mut arguments = env::args_os();
    let own_path = PathBuf::from(arguments.next()?);
    let shim = *Shim::VARIANTS.iter().find(|shim| own_path.ends_with(shim.file_name()))?;
    let (folder, arguments): (&Path, Vec<OsString>) = (own_path.parent()?, arguments.collect());
    Some(match shim {
        Shim::SwitchedRustc | Shim::CapLints => rustc(shim, &arguments, folder),
        Shim::Rustdoc => rustdoc(&arguments, folder),
        Shim::NoteTest => note_test(&arguments, &own_path),
        Shim::NoteBuild => note_build(&arguments),
    })
}

/// A compiler's arguments, with those that Cargo has put in a file because the command line was too long.
struct CompilerArguments(Vec<String>);

impl CompilerArguments {
    fn read(arguments: &[OsString]) -> CompilerArguments {
        let expand = |argument: &OsString| {
            let argument = argument.to_string_lossy();
            match argument.strip_prefix('@').and_then(|file| fs::read_to_string(file).ok()) {
                Some(lines) => lines.lines().map(str::to_owned).collect(),
                None => vec![argument.into_owned()],
            }
        };
        CompilerArguments(arguments.iter().flat_map(expand).collect())
    }

    fn value_of(&self, flag: &str) -> Option<&str> {
        self.0.iter().skip_while(|argument| *argument != flag).nth(1).map(String::as_str)
    }

    /// Lints must cost no mutants.
    fn cap_lints(&self, command: &mut Command) {
        if !self.0.iter().any(|argument| argument.starts_with("--cap-lints")) {
            command.arg(if env::var_os(LINTS_VARIABLE).is_some() { "--cap-lints=warn" } else { "--cap-lints=allow" });
        }
    }
}

fn rustc(shim: Shim, arguments: &[OsString], home: &Path) -> Result<ExitCode> {
    let (mut command, read) = (shim.wrapped(arguments)?, CompilerArguments::read(arguments));
    // Cargo and build scripts also come here to ask the compiler questions.
    if let (Some(_), Some(out_dir)) = (read.value_of("--crate-name"), read.value_of("--out-dir")) {
        read.cap_lints(&mut command);
        if shim == Shim::SwitchedRustc {
            let library = runtime_library::built(home, &arguments[0], read.value_of("--target"))?;
            // A crate that depends on this one looks for the runtime among the dependencies.
            let beside = Path::new(out_dir).join(library.file_name().unwrap_or_default());
            if !beside.exists() {
                links::link_program(&library, &beside).ok();
            }
            command.args(NO_DEBUG_INFO).arg("--extern").arg(format!("{}={}", runtime::CRATE_NAME, library.display()));
        }
    }
    Ok(process::hand_over(command)?)
}

fn rustdoc(arguments: &[OsString], home: &Path) -> Result<ExitCode> {
    let mut command = Command::new(env::var_os(Shim::Rustdoc.users_variable()).unwrap_or_else(|| "rustdoc".into()));
    command.args(arguments);
    let read = CompilerArguments::read(arguments);
    if read.0.iter().any(|argument| argument == "--test") {
        let package = env::var("CARGO_PKG_NAME").unwrap_or_default();
        if !env::var(DOCTESTS_VARIABLE).is_ok_and(|wanted| is_one_of(&package, &wanted)) {
            return Ok(ExitCode::SUCCESS);
        }
        // A doctest's name is read from rustdoc's report of the output that it has captured.
        command.args(NO_DEBUG_INFO).env(IN_RUSTDOC_VARIABLE, "1").env_remove("RUST_TEST_NOCAPTURE");
        read.cap_lints(&mut command);
        let merge = env::var_os(MERGE_VARIABLE).map(|_| "--merge-doctests=yes".into());
        if let Some(unstable) = env::var_os(RUNTOOL_VARIABLE).or(merge) {
            command.env("RUSTC_BOOTSTRAP", "1").arg("-Zunstable-options").arg(unstable);
        }
        if let Some(library) = Some(runtime_library::path(home, read.value_of("--target"))).filter(|it| it.exists()) {
            command.arg("--extern").arg(format!("{}={}", runtime::CRATE_NAME, library.display()));
        }
    }
    Ok(process::hand_over(command)?)
}

fn note_build(arguments: &[OsString]) -> Result<ExitCode> {
    if let Some(file) = env::var_os(BUILDS_VARIABLE) {
        File::options().append(true).open(file)?.write_all(b".")?;
    }
    Ok(process::hand_over(Shim::NoteBuild.wrapped(arguments)?)?)
}

fn note_test(arguments: &[OsString], own_path: &Path) -> Result<ExitCode> {
    let (calls, kept) = (Utf8PathBuf::from(env::var(CALLS_VARIABLE)?), env::var_os(KEPT_VARIABLE));
    let program = kept.as_ref().or(arguments.first()).context("Cargo named no binary")?;
    let mut program = Utf8PathBuf::try_from(std::path::absolute(program)?)?;
    let (number, file) = (std::process::id()..)
        .map(|number| (number, File::create_new(calls.join(format!("{number}.json")))))
        .find(|(_, file)| !file.as_ref().is_err_and(|error| error.kind() == std::io::ErrorKind::AlreadyExists))
        .context("too many test binaries")?;
    let is_doctest = env::var_os(IN_RUSTDOC_VARIABLE).is_some();
    if is_doctest && kept.is_none() {
        let kept = calls.join(format!("{number}{}", env::consts::EXE_SUFFIX));
        fs::hard_link(&program, &kept).or_else(|_| fs::copy(&program, &kept).map(drop))?;
        program = kept;
        // Merged doctests then come here one by one, and each becomes a test of its own.
        if env::var_os(MERGED_PROGRAM_VARIABLE).is_some() {
            fs::remove_file(calls.join(format!("{number}.json")))?;
            let mut merged = Command::new(&program);
            merged.env(KEPT_VARIABLE, &program).env(MERGED_PROGRAM_VARIABLE, own_path);
            return Ok(process::hand_over(merged)?);
        }
    }
    let text = |(name, value): (OsString, OsString)| Some((name.into_string().ok()?, value.into_string().ok()?));
    let environment = env::vars_os().filter_map(text).collect();
    let call = Call { number, is_doctest, program, folder: env::current_dir()?.try_into()?, environment };
    file?.write_all(&serde_json::to_vec(&call)?)?;
    ensure!(!is_doctest, "{DOCTEST_TAG}{number}");
    Ok(ExitCode::SUCCESS)
}
