//! Builds until the schemata compile, dropping what the compiler refuses.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use anyhow::{Context, Result, bail, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::diagnostic::Diagnostic;

use super::binaries::{TestBinary, read_calls, test_binaries};
use super::doctests::doctest_binaries;
use super::invocation::CargoSetup;
use super::shims::{CALLS_VARIABLE, Call, DOCTESTS_VARIABLE, LINTS_VARIABLE, MERGE_VARIABLE};
use crate::base::paths;
use crate::rust::cargo::{self, BuildLog, Inputs};
use crate::rust::project::{Project, Role};
use crate::rust::schemata::{CompileError, Compiled, MARKER_PREFIX, Schemata};
use crate::system::process::{self, Finished, Supervisor};
use crate::system::sandbox::{self, Sandbox};

/// What rustdoc says when merged doctests do not compile.
const MERGE_FAILURE: &str = "failed to merge doctests";

type Texts = BTreeMap<Utf8PathBuf, String>;

#[derive(Clone, Copy)]
pub enum Targets<'a> {
    /// All that `cargo test` builds but doctests. It gives the test programs.
    Tests,
    /// The test programs that these arguments of Cargo's choose.
    Some(&'a [String]),
    /// The doctests of these packages, or with `filters` only those that have one in their name, and no other tests.
    /// With `merge`, they are one program on every edition.
    Doctests { packages: &'a BTreeSet<String>, merge: bool, filters: &'a [String] },
    /// The tests that these arguments of Cargo's choose, with warnings on.
    Chosen(&'a [String]),
}

/// The packages to build, and what of them.
type Goal<'a> = (&'a BTreeSet<String>, Targets<'a>);

/// How one build of texts that we wrote went.
pub struct TriedTexts {
    /// `None` if it failed.
    pub binaries: Option<Vec<TestBinary>>,
    pub errors: Vec<CompileError>,
    pub warnings: Vec<CompileError>,
    /// The first errors, as the compiler put them.
    pub cause: String,
}

pub struct Builder<'a> {
    cargo: &'a CargoSetup,
    sandbox: &'a Sandbox<'a>,
    project: &'a Project,
    supervisor: Supervisor,
    /// Whether Cargo's output has been thrown away once already.
    has_started_afresh: bool,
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
    pub fn new(cargo: &'a CargoSetup, sandbox: &'a Sandbox, project: &'a Project) -> Result<Builder<'a>> {
        let (supervisor, (compiled, outside_files)) = (Supervisor::start()?, Default::default());
        Ok(Builder { cargo, sandbox, project, supervisor, has_started_afresh: false, compiled, outside_files })
    }

    /// An error does not say whose fault it is: the project's own command has to show that.
    pub fn build(&mut self, schemata: &mut Schemata, goal: Goal) -> Result<Vec<TestBinary>> {
        let mut builds_without_switches = false;
        loop {
            let attempt = self.attempt(&schemata.render(), goal)?;
            if attempt.log.built {
                self.note_inputs(&attempt.log)?;
                return self.binaries(attempt, goal.1);
            }
            if attempt.log.suggests_damage() && !std::mem::replace(&mut self.has_started_afresh, true) {
                sandbox::remove(self.sandbox.target_dir())?;
                continue;
            }
            // No switch can be to blame for an error that has no place in the code.
            ensure!(attempt.log.errors_in_code().next().is_some(), "{}", self.cause(&attempt));
            let errors: Vec<CompileError> = attempt.log.errors.iter().map(|it| self.translate(&it.message)).collect();
            // Mutated code is expected to fail now and then. An error elsewhere is more likely the user's own.
            let is_handled =
                (builds_without_switches || schemata.could_cause(&errors)) && schemata.handle_errors(&errors);
            if is_handled {
                continue;
            }
            if builds_without_switches {
                self.bisect(schemata, goal).with_context(|| self.cause(&attempt))?;
                continue;
            }
            let bare = self.attempt_up_to(0, schemata, goal)?;
            if !bare.log.built {
                bail!("{}", self.cause(&bare));
            }
            builds_without_switches = true;
            // The errors point into the text with switches.
            schemata.render();
            if !schemata.handle_errors(&errors) {
                self.bisect(schemata, goal).with_context(|| self.cause(&attempt))?;
            }
        }
    }

    /// One program costs one link, where each doctest would cost its own. If that fails, this sandbox tries it no more.
    pub fn build_doctests(
        &mut self,
        schemata: &mut Schemata,
        built: &BTreeSet<String>,
        packages: &BTreeSet<String>,
        filters: &[String],
    ) -> Result<Vec<TestBinary>> {
        let marker = self.sandbox.folder().join("doctests-do-not-merge");
        let merge = self.cargo.toolchain.can_merge_doctests() && !marker.exists();
        match self.build(schemata, (built, Targets::Doctests { packages, merge, filters })) {
            Err(_) if merge => process::check_interrupt()?,
            built => return built,
        }
        let binaries = self.build(schemata, (built, Targets::Doctests { packages, merge: false, filters }))?;
        sandbox::save(&marker, &())?;
        Ok(binaries)
    }

    pub fn remove_examples(&self) -> Result<()> {
        let target_dir = self.sandbox.target_dir();
        let triples = self.cargo.config.targets.iter().map(|triple| target_dir.join(triple));
        triples.chain([target_dir.clone()]).try_for_each(|it| sandbox::remove(it.join("debug/examples").as_std_path()))
    }

    /// Builds the `chosen` tests of one package once, with `texts` in place of those files.
    pub fn try_texts(&mut self, texts: &Texts, package: &str, chosen: &[String]) -> Result<TriedTexts> {
        let attempt = self.attempt(texts, (&[package.to_owned()].into(), Targets::Chosen(chosen)))?;
        let errors = attempt.log.errors.iter().map(|error| self.translate(&error.message)).collect();
        let warnings = attempt.log.warnings.iter().map(|warning| self.translate(warning)).collect();
        let cause = self.cause(&attempt);
        let binaries = attempt.log.built.then(|| self.binaries(attempt, Targets::Chosen(chosen))).transpose()?;
        Ok(TriedTexts { binaries, errors, warnings, cause })
    }

    /// Finds the first function whose instrumentation breaks the build, when no error points at it.
    fn bisect(&mut self, schemata: &mut Schemata, goal: Goal) -> Result<()> {
        let (mut builds_below, mut fails_below): (usize, usize) = (0, schemata.functions().len());
        while fails_below > builds_below + 1 {
            let middle = builds_below.midpoint(fails_below);
            let built = self.attempt_up_to(middle, schemata, goal)?.log.built;
            *if built { &mut builds_below } else { &mut fails_below } = middle;
        }
        ensure!(
            fails_below > 0 && schemata.reduce_instrumentation(builds_below),
            "the code does not build with switches in it"
        );
        Ok(())
    }

    /// With only the first `count` functions instrumented.
    fn attempt_up_to(&mut self, count: usize, schemata: &mut Schemata, goal: Goal) -> Result<Attempt> {
        schemata.disable_from(count);
        let texts = schemata.render();
        schemata.disable_from(usize::MAX);
        self.attempt(&texts, goal)
    }

    fn attempt(&mut self, texts: &Texts, (packages, targets): Goal) -> Result<Attempt> {
        let calls = Utf8PathBuf::try_from(tempfile::tempdir_in(self.sandbox.scratch())?.keep())?;
        let (temp, messages) = (calls.join("temp"), calls.join("messages"));
        fs::create_dir(&temp).with_context(|| format!("cannot create {temp}"))?;
        let target_dir = self.sandbox.target_dir();
        let mut job = self.cargo.job("cargo", |path| self.sandbox.locate(path));
        job = job.with(["test", "--no-fail-fast", "--message-format=json", "--target-dir", target_dir.as_str()]);
        job = job.with(self.cargo.selection(packages));
        self.cargo.config.redirect_output(&mut job, &target_dir, true);
        self.cargo.use_switches(&mut job);
        sandbox::isolate(&mut job, &temp);
        job.set(CALLS_VARIABLE, &calls);
        job.stdout_file = Some(messages.clone());
        match targets {
            Targets::Tests => job.unset(DOCTESTS_VARIABLE),
            Targets::Some(chosen) => job = job.with(chosen),
            Targets::Doctests { packages, merge, filters } => {
                job = if filters.is_empty() { job } else { job.with(["--doc", "--"]).with(filters) };
                job.set(DOCTESTS_VARIABLE, Vec::from_iter(packages.iter().cloned()).join(" "));
                job.environment.insert(MERGE_VARIABLE.to_owned(), merge.then(|| "1".to_owned()));
            }
            Targets::Chosen(chosen) => {
                job.set(LINTS_VARIABLE, "1");
                job = job.with(chosen);
            }
        }

        let needed = self.cargo.workspace.needed_to_test(packages);
        let is_unbuilt = |path: &str| {
            self.project.source(path.into()).is_some_and(|source| {
                let is_chosen = source.role == Role::Product || !matches!(targets, Targets::Chosen(_));
                !is_chosen || !source.packages.iter().any(|name| needed.contains(name))
            })
        };
        let finished = self.sandbox.with_files_replaced(texts, is_unbuilt, || self.supervisor.run(&job))?;
        job.log(&finished);
        let log = BuildLog::parse(&fs::read(&messages)?);
        if !log.built {
            sandbox::ensure_room(&calls)?;
        }
        Ok(Attempt { log, finished, calls: read_calls(&calls)? })
    }

    fn binaries(&self, mut attempt: Attempt, targets: Targets) -> Result<Vec<TestBinary>> {
        let workspace = &self.cargo.workspace;
        let Targets::Doctests { merge, .. } = targets else {
            return test_binaries(workspace, self.sandbox, &attempt.log.artifacts, attempt.calls);
        };
        ensure!(!(merge && attempt.finished.output.contains(MERGE_FAILURE)), "{MERGE_FAILURE}");
        attempt.calls.retain(|call| call.is_doctest);
        let has_report =
            attempt.finished.succeeded() || !attempt.calls.is_empty() || attempt.log.text.contains("\n---- ");
        ensure!(has_report, "{}", self.cause(&attempt));
        doctest_binaries(workspace, &attempt.log.text, &attempt.finished.output, attempt.calls)
    }

    fn cause(&self, attempt: &Attempt) -> String {
        attempt.log.cause(&attempt.finished).replace(self.sandbox.tree().as_str(), self.cargo.root.as_str())
    }

    /// The user's absolute path of a file that the compiler names.
    fn users_path(&self, named: &Utf8Path) -> Utf8PathBuf {
        let path = self.sandbox.locate(&self.cargo.workspace.root).join(named);
        self.sandbox.original(&paths::real(&path).unwrap_or(path))
    }

    fn translate(&self, error: &Diagnostic) -> CompileError {
        let from_root =
            |file: &str| paths::from_root(&self.cargo.root, &self.users_path(file.into())).unwrap_or_default();
        let spans = cargo::places_of(error).into_iter().map(|(file, bytes)| (from_root(file), bytes)).collect();
        CompileError { code: error.code.as_ref().map(|code| code.code.clone()), message: error.message.clone(), spans }
    }

    fn note_inputs(&mut self, log: &BuildLog) -> Result<()> {
        for artifact in log.artifacts.iter().filter(|artifact| artifact.package_id.repr.contains("path+file:")) {
            let inputs = Inputs::of(artifact)?;
            let markers =
                inputs.variables.iter().filter_map(|name| name.strip_prefix(MARKER_PREFIX)?.parse::<usize>().ok());
            self.compiled.markers.extend(markers);
            for file in inputs.files.iter().chain([&artifact.manifest_path]) {
                let path = self.users_path(file);
                match paths::from_root(&self.cargo.root, &path) {
                    _ if path.starts_with(self.sandbox.folder()) => {}
                    Some(inside) => {
                        self.compiled.script_files.extend(artifact.target.is_custom_build().then(|| inside.clone()));
                        self.compiled.files.insert(inside);
                    }
                    None => _ = self.outside_files.insert(path),
                }
            }
        }
        Ok(())
    }
}
