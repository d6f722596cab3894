//! A command to run, and how it ended.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, PipeReader};
use std::process::{Command, Stdio};
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use crate::base::text::last_lines;

/// Standard input is empty, and there is no terminal.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Job {
    pub program: String,
    pub arguments: Vec<String>,
    pub folder: Utf8PathBuf,
    /// Changes to our own environment; `None` removes a variable.
    pub environment: BTreeMap<String, Option<String>>,
    pub limits: Limits,
    /// Takes standard output whole. Without it, standard output joins standard error in `Finished::output`.
    pub stdout_file: Option<Utf8PathBuf>,
    /// Left open as this descriptor, which reaches descendants that have lost their environment.
    pub inherited_file: Option<(Utf8PathBuf, i32)>,
    /// Ends the job as soon as its output holds this text.
    pub stop_at: Option<String>,
    /// Folders that the job sees through an overlay: it may write there, and its writes vanish when it ends.
    /// What `Limits::writable` names stays real. The job fails to start unless `can_overlay` is true.
    pub throwaway: Vec<Utf8PathBuf>,
    /// If the program links the fork server, it may stay loaded for later jobs. Repeating the last argument must change
    /// nothing. A job without this ends its supervisor's servers.
    pub may_fork: bool,
}

/// `None` means no limit. All but the times apply to each process of the job on its own.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Limits {
    pub time: Option<Duration>,
    /// From then on, on Linux, a job that can be seen never to go on is ended at once.
    pub deadlock_after: Option<Duration>,
    /// Writable memory, whether touched or only reserved.
    pub memory_bytes: Option<u64>,
    /// Memory that is really in use, for commands that `memory_bytes` would break: compilers, which are exempt, and
    /// runtimes that reserve far more than they touch.
    pub resident_bytes: Option<u64>,
    pub file_bytes: Option<u64>,
    /// Raises the main thread's stack.
    pub stack_bytes: Option<u64>,
    /// The only files and folders that may be written, where `can_confine` is true.
    pub writable: Option<Vec<Utf8PathBuf>>,
    /// Refuses every socket but a connected pair. The job fails to start unless `can_cut_network` is true.
    pub no_network: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finished {
    pub ending: Ending,
    /// The head and tail of what it printed.
    pub output: String,
    pub duration: Duration,
    /// The id of the fork server that it came from. Forks of one server have the same layout of memory.
    pub server: Option<i32>,
    /// The most that one process other than a compiler was seen to hold. A job of under 50 ms is not looked at.
    pub peak_memory: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    Exited(i32),
    Signalled(i32),
    /// It wrote a file past `Limits::file_bytes`.
    FileTooLarge,
    /// One of its processes held more than `Limits::resident_bytes`.
    OutOfMemory,
    TimedOut,
    /// It waited for something that only it could have brought about.
    Deadlocked,
    /// It printed `Job::stop_at`.
    Stopped,
}

impl Job {
    pub fn new(program: impl Into<String>, folder: &Utf8Path) -> Job {
        Job { program: program.into(), folder: folder.to_owned(), ..Job::default() }
    }

    pub fn with<T: Into<String>>(mut self, arguments: impl IntoIterator<Item = T>) -> Job {
        self.arguments.extend(arguments.into_iter().map(Into::into));
        self
    }

    pub fn set(&mut self, variable: impl Into<String>, value: impl ToString) {
        self.environment.insert(variable.into(), Some(value.to_string()));
    }

    /// The value that the job will see.
    pub fn variable(&self, name: &str) -> Option<String> {
        self.environment.get(name).cloned().unwrap_or_else(|| std::env::var(name).ok())
    }

    /// Sends the output of `command` where the job wants it. The pipe gets all that goes to no file.
    pub(super) fn connect_output(&self, command: &mut Command) -> io::Result<PipeReader> {
        let (pipe, writer) = io::pipe()?;
        match &self.stdout_file {
            Some(path) => command.stdout(File::create(path)?).stderr(writer),
            None => command.stdout(writer.try_clone()?).stderr(writer),
        };
        Ok(pipe)
    }

    /// For `--verbose`.
    pub fn log(&self, finished: &Finished) {
        let words = || [&self.program].into_iter().chain(&self.arguments).map(String::as_str);
        let command = || shlex::try_join(words()).unwrap_or_default();
        let (Finished { ending, duration, .. }, folder) = (finished, &self.folder);
        let fork = finished.server.map(|server| format!(", a fork of process {server}")).unwrap_or_default();
        tracing::debug!("{ending:?} after {duration:.2?}: {} (in {folder}{fork})", command());
    }

    pub fn unset(&mut self, variable: impl Into<String>) {
        self.environment.insert(variable.into(), None);
    }
}

impl Finished {
    /// A job that cost nothing.
    pub fn new(ending: Ending, output: impl Into<String>) -> Finished {
        Finished { ending, output: output.into(), duration: Duration::ZERO, server: None, peak_memory: 0 }
    }

    pub fn succeeded(&self) -> bool {
        self.ending == Ending::Exited(0)
    }

    /// The last `count` lines of the output.
    pub fn tail(&self, count: usize) -> String {
        last_lines(&self.output, count)
    }
}

/// The standard output of a short command that runs none of the project's code. It fails with what the command said.
pub fn output_of(command: &mut Command) -> anyhow::Result<Vec<u8>> {
    let output = command.stdin(Stdio::null()).output()?;
    anyhow::ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(output.stdout)
}
