//! Builds until the schemata compile, dropping what the compiler refuses.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use anyhow::{Context, Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::diagnostic::Diagnostic;

use super::binaries::{TestBinary, read_calls, test_binaries};
use super::doctests::doctest_binaries;
use super::failure::SuiteFailure;
use super::invocation::CargoSetup;
use super::shims::{CALLS_VARIABLE, Call, LINTS_VARIABLE, Shim};
use crate::base::model::Status;
use crate::base::paths;
use crate::rust::cargo::{self, BuildLog, Inputs};
use crate::rust::project::SourceFile;
use crate::rust::schemata::{CompileError, Compiled, MARKER_PREFIX, Schemata};
use crate::system::process::{Finished, Supervisor};
use crate::system::sandbox::{self, Sandbox};

#[derive(Clone, Copy)]
pub enum Targets<'a> {
    /// Unit and integration tests.
    Tests,
    /// All that `cargo test` builds, examples too. It gives no binaries.
    Everything,
    /// Those that match a filter, or all if there is none.
    Doctests { filters: &'a [String] },
    /// The tests that these arguments of Cargo's choose, with warnings on.
    Chosen(&'a [String]),
}

/// How one build of texts that we wrote went.
pub struct Trial {
    /// `None` if it failed.
    pub binaries: Option<Vec<TestBinary>>,
    pub errors: Vec<CompileError>,
    pub warnings: Vec<CompileError>,
    /// The first errors, as the compiler put them.
    pub cause: String,
}

pub struct Builder<'a> {
    cargo: &'a CargoSetup<'a>,
    sandbox: &'a Sandbox<'a>,
    /// The packages whose tests are wanted.
    tested: &'a BTreeSet<String>,
    /// Sources of members that this build leaves alone.
    unbuilt: BTreeSet<&'a str>,
    supervisor: Supervisor,
    attempts: usize,
    /// What all successful builds so far have contained.
    pub compiled: Compiled,
    /// What they read outside the root, other than downloaded packages.
    pub outside_files: BTreeSet<Utf8PathBuf>,
}

struct Attempt {
    log: BuildLog,
    finished: Finished,
    calls: Vec<Call>,
}

impl<'a> Builder<'a> {
    pub fn new(
        cargo: &'a CargoSetup,
        sandbox: &'a Sandbox,
        tested: &'a BTreeSet<String>,
        unbuilt: BTreeSet<&'a str>,
    ) -> Result<Builder<'a>> {
        let (compiled, outside_files) = Default::default();
        Ok(Builder {
            cargo,
            sandbox,
            tested,
            unbuilt,
            supervisor: Supervisor::start()?,
            attempts: 0,
            compiled,
            outside_files,
        })
    }

    pub fn build(&mut self, schemata: &mut Schemata, targets: Targets) -> Result<Vec<TestBinary>> {
        let mut original_builds = false;
        loop {
            let attempt = self.attempt(Some(&schemata.render()), targets)?;
            if attempt.log.built {
                self.note_inputs(&attempt.log);
                return self.binaries(attempt, targets);
            }
            let errors: Vec<CompileError> = attempt.log.errors.iter().map(|error| self.translate(error)).collect();
            // Mutated code is expected to fail now and then. An error elsewhere is more likely the user's own.
            if !original_builds && !schemata.could_cause(&errors) {
                self.build_plain(targets)?;
                original_builds = true;
            }
            if !schemata.handle_errors(&errors) {
                if !std::mem::replace(&mut original_builds, true) {
                    self.build_plain(targets)?;
                }
                self.bisect(schemata, targets).with_context(|| self.cause(&attempt))?;
            }
        }
    }

    /// Unit tests alone do not compile what is under `cfg(not(test))`, which `cargo test` does and users run.
    pub fn may_have_missed_plain_library(&self, schemata: &Schemata, sources: &[&SourceFile]) -> bool {
        let mut verdicts =
            (0..schemata.switch_count()).filter_map(|mutant| schemata.verdict_without_tests(mutant, &self.compiled));
        verdicts.any(|outcome| outcome.status == Status::NotCompiled)
            && sources
                .iter()
                .flat_map(|source| source.text.lines())
                .any(|line| line.contains("cfg(") && (line.contains("not(test)") || line.contains("not(any(test")))
    }

    /// Builds the user's code as it is.
    pub fn build_plain(&mut self, targets: Targets) -> Result<Vec<TestBinary>> {
        let attempt = self.attempt(None, targets)?;
        ensure!(attempt.log.built, SuiteFailure(self.cause(&attempt)));
        self.binaries(attempt, targets)
    }

    /// Builds the `chosen` tests once, with `texts` in place of those files.
    pub fn try_texts(&mut self, texts: &BTreeMap<Utf8PathBuf, String>, chosen: &[String]) -> Result<Trial> {
        let attempt = self.attempt(Some(texts), Targets::Chosen(chosen))?;
        let translate = |all: &[Diagnostic]| all.iter().map(|diagnostic| self.translate(diagnostic)).collect();
        let (errors, warnings) = (translate(&attempt.log.errors), translate(&attempt.log.warnings));
        let cause = self.cause(&attempt);
        let binaries = attempt.log.built.then(|| self.binaries(attempt, Targets::Chosen(chosen))).transpose()?;
        Ok(Trial { binaries, errors, warnings, cause })
    }

    /// Finds the first function whose instrumentation breaks the build, when no error points at it.
    fn bisect(&mut self, schemata: &mut Schemata, targets: Targets) -> Result<()> {
        let (mut builds_below, mut fails_below): (usize, usize) = (0, schemata.functions().len());
        while fails_below > builds_below + 1 {
            let middle = builds_below.midpoint(fails_below);
            schemata.disable_from(middle);
            let built = self.attempt(Some(&schemata.render()), targets)?.log.built;
            *if built { &mut builds_below } else { &mut fails_below } = middle;
        }
        schemata.disable_from(usize::MAX);
        ensure!(
            fails_below > 0 && schemata.reduce_instrumentation(builds_below),
            "the code builds, but not with switches in it; use --verify"
        );
        Ok(())
    }

    fn attempt(&mut self, texts: Option<&BTreeMap<Utf8PathBuf, String>>, targets: Targets) -> Result<Attempt> {
        self.attempts += 1;
        let calls = self.sandbox.scratch().join(format!("build{}", self.attempts));
        let (temp, messages) = (calls.join("temp"), calls.join("messages"));
        fs::create_dir_all(&temp).with_context(|| format!("cannot create {temp}"))?;
        let mut job =
            self.cargo.job("cargo", |path| self.sandbox.locate(path), &self.sandbox.target_dir(), texts.is_some());
        sandbox::isolate(&mut job, &temp);
        job.set(CALLS_VARIABLE, &calls);
        job.stdout_file = Some(messages.clone());
        job = job.with(["test", "--no-fail-fast", "--message-format=json"]);
        job = match targets {
            Targets::Tests => job.with(self.cargo.selection(self.tested)).with(["--tests"]),
            Targets::Chosen(chosen) => {
                job.set(LINTS_VARIABLE, "1");
                job.with(self.cargo.selection(self.tested)).with(chosen)
            }
            Targets::Everything => job.with(self.cargo.selection(self.tested)).with(["--no-run"]),
            Targets::Doctests { filters } => job
                .with(self.cargo.selection(&self.cargo.workspace.with_doctests(self.tested)))
                .with(["--doc", "--"])
                .with(filters),
        };
        self.cargo.use_runner(
            &mut job,
            if matches!(targets, Targets::Tests | Targets::Chosen(_)) { Shim::NoteTest } else { Shim::KeepDoctest },
        );

        // A plain build has artifacts of its own, and leaves those with switches as they are.
        let unbuilt = |path: &str| texts.is_none() || self.unbuilt.contains(path);
        let finished = self
            .sandbox
            .with_files_replaced(texts.unwrap_or(&BTreeMap::new()), unbuilt, || self.supervisor.run(&job))?;
        let log = BuildLog::parse(&fs::read(&messages)?);
        if !log.built {
            sandbox::ensure_room(&calls)?;
        }
        Ok(Attempt { log, finished, calls: read_calls(&calls)? })
    }

    fn binaries(&self, attempt: Attempt, targets: Targets) -> Result<Vec<TestBinary>> {
        match targets {
            Targets::Tests | Targets::Chosen(_) => {
                test_binaries(self.cargo.workspace, self.sandbox, &attempt.log.artifacts, attempt.calls)
            }
            Targets::Everything => Ok(Vec::new()),
            Targets::Doctests { .. } => {
                ensure!(
                    attempt.finished.succeeded() || !attempt.calls.is_empty() || attempt.log.text.contains("\n---- "),
                    SuiteFailure(self.cause(&attempt))
                );
                doctest_binaries(self.cargo.workspace, &attempt.log.text, &attempt.finished.output, attempt.calls)
            }
        }
    }

    /// The first few errors, in the compiler's or Cargo's own words.
    fn cause(&self, attempt: &Attempt) -> String {
        let mut rendered: Vec<&str> = Vec::new();
        for error in attempt.log.errors.iter().filter_map(|error| error.rendered.as_deref()) {
            if rendered.len() < 3 && !rendered.contains(&error) {
                rendered.push(error);
            }
        }
        let text = if rendered.is_empty() { attempt.finished.tail(30) } else { rendered.concat() };
        text.trim().replace(self.sandbox.tree().as_str(), self.cargo.settings.root.as_str())
    }

    /// The user's absolute path of a file that the compiler names.
    fn users_path(&self, named: &Utf8Path) -> Utf8PathBuf {
        let path = self.sandbox.locate(&self.cargo.workspace.root).join(named);
        self.sandbox.original(&paths::real(&path).unwrap_or(path))
    }

    fn translate(&self, error: &Diagnostic) -> CompileError {
        let from_root = |file: &str| {
            self.users_path(file.into()).strip_prefix(&self.cargo.settings.root).unwrap_or("".into()).to_owned()
        };
        let spans = cargo::places_of(error).into_iter().map(|(file, bytes)| (from_root(file), bytes)).collect();
        CompileError { code: error.code.as_ref().map(|code| code.code.clone()), message: error.message.clone(), spans }
    }

    fn note_inputs(&mut self, log: &BuildLog) {
        for artifact in log.artifacts.iter().filter(|artifact| artifact.package_id.repr.contains("path+file:")) {
            let inputs = Inputs::of(artifact);
            let markers =
                inputs.variables.iter().filter_map(|name| name.strip_prefix(MARKER_PREFIX)?.parse::<usize>().ok());
            self.compiled.markers.extend(markers);
            for file in inputs.files.iter().chain([&artifact.manifest_path]) {
                let path = self.users_path(file);
                if path.starts_with(self.sandbox.folder()) {
                    continue;
                }
                match path.strip_prefix(&self.cargo.settings.root) {
                    Ok(inside) => {
                        self.compiled.script_files.extend(artifact.target.is_custom_build().then(|| inside.to_owned()));
                        self.compiled.files.insert(inside.to_owned())
                    }
                    Err(_) => self.outside_files.insert(path),
                };
            }
        }
    }
}
