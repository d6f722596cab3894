//! A probe's command, as a test command of the engine.

use std::fs;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use parking_lot::Mutex;

use super::command::{self, ROOT, TestCommand, replace_path};
use super::files;
use super::mutation::{FileChange, Mutation};
use crate::base::config::Settings;
use crate::base::model::WorkerIndex;
use crate::base::paths;
use crate::base::text::quoted;
use crate::engine::limits::{Conditions, JobKind};
use crate::engine::literal::{self, Attempt, Request};
use crate::engine::run::{Run, TestName};
use crate::engine::runner::{FileEdit, Runner, Worker};
use crate::rust::cargo::{self, Workspace};
use crate::rust::compile::BuildConfig;
use crate::system::process::{self, Ending, Finished, Job};
use crate::system::runner_output::{self, Failure};
use crate::system::sandbox::{self, Sandbox, WorkerDir};

pub(super) const WORKER: WorkerIndex = WorkerIndex(0);

/// What a record needs to know of a run that failed.
#[derive(Clone, Default)]
pub(super) struct FailedRun {
    /// How it ended, to follow "the command".
    pub status: String,
    /// Whether it ended by itself.
    pub exited: bool,
    pub failures: Vec<Failure>,
}

pub(super) struct ProbeCommand<'a> {
    settings: &'a Settings,
    sandbox: &'a Sandbox<'a>,
    command: &'a TestCommand,
    pub mutation: &'a Mutation,
    runner: Runner<'a>,
    workspace: Option<Workspace>,
    last_failure: Mutex<FailedRun>,
}

impl<'a> ProbeCommand<'a> {
    pub fn new(
        settings: &'a Settings,
        sandbox: &'a Sandbox,
        command: &'a TestCommand,
        mutation: &'a Mutation,
    ) -> Result<ProbeCommand<'a>> {
        sandbox.sync()?;
        // A command that does not use Cargo must not fail over a manifest.
        let workspace = command::manifest(settings, mutation).and_then(|manifest| Workspace::load(&manifest).ok());
        let (runner, last_failure) = (Runner::for_commands(sandbox, &settings.run), Mutex::default());
        let probe = ProbeCommand { settings, sandbox, command, mutation, runner, workspace, last_failure };
        fs::create_dir(probe.signs())?;
        probe.runner.with_worker(WORKER, |worker| {
            worker.also_writable = vec![probe.signs()];
            let Some(workspace) = &probe.workspace else { return Ok(()) };
            cargo::seed_target(workspace, &workspace.target_dir, &worker.dir.target_dir())?;
            // Cargo may have to download packages, which a confined run cannot.
            let Some(words) = cargo::build_only(&command.words) else { return Ok(()) };
            worker.edit(&probe.rewritten()?)?;
            worker.run(probe.job(&worker.dir, &words), JobKind::Build, Conditions::as_the_user_runs_it()).map(drop)
        })?;
        Ok(probe)
    }

    /// The folder in which marked code leaves word that it has run.
    pub fn signs(&self) -> Utf8PathBuf {
        self.sandbox.scratch().join("ran")
    }

    pub fn last_failure(&self) -> FailedRun {
        self.last_failure.lock().clone()
    }

    pub fn edits(&self, changes: &[FileChange]) -> Result<Vec<FileEdit>> {
        let tree = paths::real(self.sandbox.tree())?;
        let edit = |change: &FileChange| {
            Ok(FileEdit {
                path: files::inside(&tree, &change.path)?,
                text: change.new.clone(),
                executable: change.executable,
            })
        };
        changes.iter().map(edit).collect()
    }

    /// The files that the mutation changes, as they are now.
    pub fn rewritten(&self) -> Result<Vec<FileEdit>> {
        let unchanged =
            |change: &FileChange| FileChange { new: change.old.clone(), executable: None, ..change.clone() };
        self.edits(&self.mutation.changes.iter().map(unchanged).collect::<Vec<FileChange>>())
    }

    fn removes_program(&self, edits: &[FileEdit]) -> bool {
        let program = self.command.words.first().and_then(|word| Utf8Path::new(word).file_name());
        let disables = |edit: &&FileEdit| edit.text.is_none() || edit.executable == Some(false);
        edits.iter().filter(disables).any(|edit| edit.path.file_name() == program)
    }

    fn job(&self, dir: &WorkerDir, words: &[String]) -> Job {
        let (root, tree) = (self.settings.root.as_str(), dir.tree());
        let mut words = words.iter().map(|word| word.replace(ROOT, tree.as_str()));
        let mut job = Job::new(words.next().unwrap_or_default(), &tree.join(&self.command.folder)).with(words);
        // A search path that led back to the user's tree would test code that the mutation has not reached.
        let variable = |name: &str| std::env::var(name).ok().map(|value| replace_path(&value, root, tree.as_str()));
        for name in ["PATH", "NODE_PATH", "PERL5LIB", "RUBYLIB", "CLASSPATH"] {
            variable(name).into_iter().for_each(|value| job.set(name, value));
        }
        // So would a Python package that is installed in editable mode.
        let packages = self.mutation.paths().filter_map(|path| python_import_root(&self.settings.root, path));
        let python_path =
            variable("PYTHONPATH").into_iter().chain(packages.map(|folder| tree.join(folder).into_string()));
        let python_path: Vec<String> = python_path.collect();
        if !python_path.is_empty() {
            job.set("PYTHONPATH", python_path.join(if cfg!(windows) { ";" } else { ":" }));
        }
        let config = BuildConfig::of(&self.settings.root.join(&self.command.folder));
        match &self.workspace {
            Some(workspace) => config.build_in_copy(&mut job, dir, &workspace.root),
            None => config.redirect_output(&mut job, &dir.target_dir(), false),
        }
        if self.settings.offline {
            job.set("CARGO_NET_OFFLINE", "true");
        }
        job
    }

    /// Its output is plain, has paths from the root, and is not yet redacted.
    fn run(&self, worker: &mut Worker, words: &[String], kind: JobKind, request: Request) -> Result<Run> {
        let (job, start) = (self.job(&worker.dir, words), SystemTime::now());
        let finished = worker.run(job.clone(), kind, request.conditions);
        process::check_interrupt()?;
        let finished = match finished {
            // The mutation removed the script that the command starts. A shell would say the same.
            Err(error) if self.removes_program(request.edits) => {
                Finished::new(Ending::Exited(127), format!("{error:#}"))
            }
            finished => finished?,
        };
        let tree = worker.dir.tree();
        let relative = |text: &str| {
            text.replace(&format!("file://{tree}/"), "").replace(&format!("{tree}/"), "").replace(tree.as_str(), ".")
        };
        let output = relative(&runner_output::plain(&finished.output));
        if finished.succeeded() {
            return Ok(Run::of(Finished { output, ..finished }));
        }
        let mut failures = runner_output::failures(&output);
        if failures.is_empty() {
            let reports =
                self.new_reports(&worker.dir, &job, start).into_iter().filter_map(|it| files::read_text(&it).ok());
            failures.extend(reports.chain([output.clone()]).flat_map(|it| runner_output::junit::read(&relative(&it))));
        }
        let limits = request.conditions.limits(kind, &self.settings.run);
        let megabytes = |bytes: Option<u64>| bytes.unwrap_or_default() >> 20;
        let status = match finished.ending {
            Ending::Exited(code) => format!("exited with status {code}"),
            Ending::Signalled(signal) => format!("died of signal {signal}"),
            Ending::FileTooLarge => {
                format!("was stopped at the file size limit of {} MB", megabytes(limits.file_bytes))
            }
            Ending::OutOfMemory => {
                format!("was stopped at the memory limit of {} MB", megabytes(limits.resident_bytes))
            }
            Ending::TimedOut | Ending::Deadlocked | Ending::Stopped => {
                format!("timed out after {:.1} s", limits.time.unwrap_or_default().as_secs_f64())
            }
        };
        let failed_tests =
            failures.iter().map(|it| TestName { package: String::new(), name: it.name.clone() }).collect();
        let exited = matches!(finished.ending, Ending::Exited(_));
        *self.last_failure.lock() = FailedRun { status, exited, failures };
        Ok(Run { failed_tests, ..Run::of(Finished { output, ..finished }) })
    }

    /// The XML files that the run wrote, in the copy or where the command says.
    fn new_reports(&self, dir: &WorkerDir, job: &Job, start: SystemTime) -> Vec<Utf8PathBuf> {
        let folders = [dir.tree(), dir.temp()];
        let written = folders.into_iter().flat_map(|top| files::walk(top, "".into()).map(move |path| top.join(path)));
        let named = job.arguments.iter().filter_map(|word| word.rsplit('=').next()).map(Utf8PathBuf::from);
        // The file system's clock is coarser than ours.
        let is_new = |path: &Utf8Path| {
            let is_users = || {
                path.strip_prefix(folders[0])
                    .is_ok_and(|own| fs::read(self.settings.root.join(own)).ok() == fs::read(path).ok())
            };
            path.metadata().and_then(|file| file.modified()).is_ok_and(|time| time + Duration::from_millis(20) >= start)
                && !is_users()
        };
        let all = written.chain(named.filter(|path| path.is_absolute() && !path.starts_with(folders[0])));
        all.filter(|path| path.extension() == Some("xml") && is_new(path)).collect()
    }
}

impl literal::TestCommand for ProbeCommand<'_> {
    fn describe(&self, _part: usize) -> String {
        quoted(&self.command.words)
    }

    fn attempt(&self, worker: WorkerIndex, request: Request) -> Result<Attempt> {
        self.runner.with_worker(worker, |worker| {
            worker.edit(request.edits)?;
            for edit in request.edits {
                // Python trusts its cache of a file whose size is the same and whose time is within the second.
                sandbox::remove(worker.dir.tree().join(&edit.path).with_file_name("__pycache__").as_std_path())?;
            }
            let built = cargo::build_only(&self.command.words).map(|it| self.run(worker, &it, JobKind::Build, request));
            let built = built.transpose()?.unwrap_or_default();
            let mut run = match built.passed() {
                true => self.run(worker, &self.command.words, JobKind::Command, request)?,
                false => built.clone(),
            };
            run.cost.build = built.cost.time;
            if run.passed() || request.conditions.usual.is_none() {
                return Ok(Attempt::Ran(run));
            }
            let names: Vec<&str> = self.mutation.paths().filter_map(Utf8Path::file_name).collect();
            let error = runner_output::build_error(&run.output, &self.last_failure().failures, &names);
            Ok(error.or_else(|| (!built.passed()).then(|| run.tail(25))).map_or(Attempt::Ran(run), Attempt::Refused))
        })
    }
}

/// The folder that has to be on Python's path for `file` to be imported, if it is in a package or under `src`.
fn python_import_root<'a>(root: &Utf8Path, file: &'a Utf8Path) -> Option<&'a Utf8Path> {
    let folders = || file.ancestors().skip(1);
    let outside = folders().find(|folder| !root.join(folder).join("__init__.py").exists());
    let found =
        folders().find(|folder| folder.ends_with("src")).or(outside.filter(|folder| Some(*folder) != file.parent()));
    found.filter(|_| file.extension() == Some("py"))
}
