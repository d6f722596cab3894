//! Runs a probe's command in the copy of the tree, under limits, with or without a change to it.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

use super::command::{self, ROOT, TestCommand, replace_path};
use super::files;
use super::mutation::{FileChange, Mutation};
use crate::base::config::Settings;
use crate::base::paths;
use crate::rust::cargo;
use crate::rust::cargo::Workspace;
use crate::system::links;
use crate::system::process::{self, Ending, Finished, Job, Limits, Supervisor};
use crate::system::runner_output::{self, Failure};
use crate::system::sandbox::{self, Sandbox, WorkerDir};

const FILE_LIMIT: u64 = 2 << 30;
/// The unchanged run gets this many times the timeout.
const CONTROL_FACTOR: u32 = 60;

/// What a run of the command gave.
pub(super) struct Run {
    pub succeeded: bool,
    /// How it ended, to follow "the command".
    pub status: String,
    /// Plain, with paths from the root, and not yet redacted.
    pub output: String,
    pub failures: Vec<Failure>,
    /// It ended in the step that only builds.
    pub in_build: bool,
    pub cost: Cost,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Cost {
    build: Duration,
    time: Duration,
    memory: u64,
}

pub(super) struct Runner<'a> {
    settings: &'a Settings,
    command: &'a TestCommand,
    mutation: &'a Mutation,
    supervisor: Supervisor,
    worker_dir: WorkerDir,
    /// Where the user's Cargo builds, from the root.
    user_target: Option<Utf8PathBuf>,
    /// `None` once writes are no longer confined.
    pub writable: Option<Vec<Utf8PathBuf>>,
}

impl<'a> Runner<'a> {
    pub fn new(
        settings: &'a Settings,
        sandbox: &Sandbox,
        command: &'a TestCommand,
        mutation: &'a Mutation,
    ) -> Result<Runner<'a>> {
        sandbox.sync()?;
        let worker_dir = sandbox.worker_dir(0)?;
        fs::create_dir_all(worker_dir.target_dir())?;
        // A command that does not use Cargo must not fail over a manifest.
        let workspace = command::manifest(settings, mutation).and_then(|manifest| Workspace::load(&manifest).ok());
        if let Some(workspace) = &workspace {
            cargo::seed_target(workspace, &workspace.target_dir, &worker_dir.target_dir())?;
        }
        let user_target = workspace.and_then(|it| Some(it.root.strip_prefix(&settings.root).ok()?.join("target")));

        let writable = Some(
            [sandbox::tool_caches(&settings.root), vec![sandbox.folder().to_owned(), worker_dir.temp().to_owned()]]
                .concat(),
        );
        Ok(Runner { settings, command, mutation, supervisor: Supervisor::start()?, worker_dir, user_target, writable })
    }

    pub fn temp(&self) -> &Utf8Path {
        self.worker_dir.temp()
    }

    /// The copy, as it was before any run.
    pub fn unchanged_tree(&mut self) -> Result<Utf8PathBuf> {
        self.worker_dir.restore()?;
        Ok(paths::real(self.worker_dir.tree())?)
    }

    pub fn run_unchanged(&mut self) -> Result<Run> {
        let tree = self.unchanged_tree()?;
        if cargo::build_only(&self.command.words).is_none() {
            // Whatever the mutation makes the command rebuild is rebuilt now too, so that the time limit allows for it.
            for file in self.mutation.paths().filter_map(|path| File::open(tree.join(path)).ok()) {
                file.set_modified(SystemTime::now()).ok();
            }
        }
        self.run(None)
    }

    /// Limits follow from the cost of the unchanged run.
    pub fn run_with(&mut self, changes: &[FileChange], control: Cost) -> Result<Run> {
        let tree = self.unchanged_tree()?;
        for change in changes {
            write(&tree, change).with_context(|| format!("cannot change {} in the copy of the tree", change.path))?;
        }
        self.run(Some(control))
    }

    fn run(&mut self, control: Option<Cost>) -> Result<Run> {
        let options = &self.settings.run;
        let longest = options.timeout.saturating_mul(CONTROL_FACTOR);
        if let Some(target) = &self.user_target {
            // For a script that runs `target/debug/...`. Where the tree has a `target` of its own, that stays.
            links::symlink(
                self.worker_dir.target_dir().as_std_path(),
                self.worker_dir.tree().join(target).as_std_path(),
            )
            .ok();
        }
        let mut cost = Cost::default();
        if let Some(words) = cargo::build_only(&self.command.words) {
            let time = control.map(|control| longest.max(control.build * 3).max(Duration::from_secs(600)));
            let job = self.job(&words, Limits { time, ..Limits::default() });
            let built = self.supervisor.run(&job)?;
            if !built.succeeded() {
                return Ok(Run { in_build: true, ..self.read(&built, &job, SystemTime::now()) });
            }
            cost.build = built.duration;
        }
        let time = control.map_or(longest, |control| options.timeout.max(control.time * 5));
        let memory: u64 =
            control.map_or(u64::MAX, |it| options.memory_limit_mb.saturating_mul(1 << 20).max(it.memory * 2));
        let limits = Limits {
            time: Some(time),
            resident_bytes: Some(memory),
            file_bytes: Some(FILE_LIMIT),
            ..Limits::default()
        };
        let (job, start) = (self.job(&self.command.words, limits), SystemTime::now());
        let finished = self.supervisor.run(&job);
        process::check_interrupt()?;
        let finished = match finished {
            // The mutation removed the script that the command starts. A shell would say the same.
            Err(error) if control.is_some() && self.removes_program() => {
                Finished::new(Ending::Exited(127), format!("{error:#}"))
            }
            finished => finished?,
        };
        let cost = Cost { time: finished.duration, memory: finished.peak_memory, ..cost };
        Ok(Run { cost, ..self.read(&finished, &job, start) })
    }

    fn removes_program(&self) -> bool {
        let program = self.command.words.first().and_then(|word| Utf8Path::new(word).file_name());
        let disables = |change: &&FileChange| change.new.is_none() || change.executable == Some(false);
        self.mutation.changes.iter().filter(disables).any(|change| change.path.file_name() == program)
    }

    fn job(&self, words: &[String], limits: Limits) -> Job {
        let (root, tree) = (self.settings.root.as_str(), self.worker_dir.tree());
        let mut words = words.iter().map(|word| word.replace(ROOT, tree.as_str()));
        let mut job = Job::new(words.next().unwrap_or_default(), &tree.join(&self.command.folder)).with(words);
        job.limits = Limits { writable: self.writable.clone(), ..limits };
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
        job.set("CARGO_TARGET_DIR", self.worker_dir.target_dir());
        job.set("CARGO_BUILD_BUILD_DIR", self.worker_dir.target_dir());
        if self.settings.offline {
            job.set("CARGO_NET_OFFLINE", "true");
        }
        sandbox::isolate(&mut job, self.worker_dir.temp());
        job
    }

    fn read(&self, finished: &Finished, job: &Job, start: SystemTime) -> Run {
        let tree = self.worker_dir.tree();
        let relative = |text: &str| {
            text.replace(&format!("file://{tree}/"), "").replace(&format!("{tree}/"), "").replace(tree.as_str(), ".")
        };
        let output = relative(&runner_output::plain(&finished.output));
        let mut failures = runner_output::failures(&output);
        if failures.is_empty() && !finished.succeeded() {
            let reports = self.new_reports(job, start).into_iter().filter_map(|path| files::read_text(&path).ok());
            failures.extend(
                reports.chain([output.clone()]).flat_map(|report| runner_output::junit::read(&relative(&report))),
            );
        }
        let status = match finished.ending {
            Ending::Exited(code) => format!("exited with status {code}"),
            Ending::Signalled(signal) => format!("died of signal {signal}"),
            Ending::FileTooLarge => format!("was stopped at the file size limit of {} MB", FILE_LIMIT >> 20),
            Ending::OutOfMemory => {
                format!("was stopped at the memory limit of {} MB", job.limits.resident_bytes.unwrap_or(0) >> 20)
            }
            Ending::TimedOut | Ending::Stopped => {
                format!("timed out after {:.1} s", job.limits.time.unwrap_or_default().as_secs_f64())
            }
        };
        Run { succeeded: finished.succeeded(), status, output, failures, in_build: false, cost: Cost::default() }
    }

    /// The XML files that the run wrote, in the copy or where the command says.
    fn new_reports(&self, job: &Job, start: SystemTime) -> Vec<Utf8PathBuf> {
        let folders = [self.worker_dir.tree(), self.worker_dir.temp()];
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

/// The folder that has to be on Python's path for `file` to be imported, if it is in a package or under `src`.
fn python_import_root<'a>(root: &Utf8Path, file: &'a Utf8Path) -> Option<&'a Utf8Path> {
    let folders = || file.ancestors().skip(1);
    let outside = folders().find(|folder| !root.join(folder).join("__init__.py").exists());
    let found =
        folders().find(|folder| folder.ends_with("src")).or(outside.filter(|folder| Some(*folder) != file.parent()));
    found.filter(|_| file.extension() == Some("py"))
}

fn write(tree: &Utf8Path, change: &FileChange) -> Result<()> {
    let place = tree.join(files::inside(tree, &change.path)?);
    let permissions = change.old.as_ref().map(|_| place.metadata()).transpose()?.map(|it| it.permissions());
    sandbox::remove(place.as_std_path())?;
    // Python trusts its cache of a file whose size is the same and whose time is within the second.
    sandbox::remove(place.with_file_name("__pycache__").as_std_path())?;
    let Some(text) = &change.new else { return Ok(()) };
    fs::create_dir_all(place.parent().unwrap_or(tree))?;
    let mut file = File::create_new(&place)?;
    std::io::Write::write_all(&mut file, text.as_bytes())?;
    file.set_modified(SystemTime::now())?;
    permissions.map(|permissions| file.set_permissions(permissions)).transpose()?;
    #[cfg(unix)]
    if let Some(executable) = change.executable {
        file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(if executable { 0o755 } else { 0o644 }))?;
    }
    Ok(())
}
