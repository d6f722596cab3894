//! A command of this program in a process of its own, which `--watch` and the language server can drop at any time.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader, Read};
use std::process::{ChildStdin, Command, Stdio};
use std::thread::{self, JoinHandle};

use anyhow::{Context, Result};
use camino::Utf8Path;

use crate::base::model::Report;
use crate::report::json;

/// Starts a line of the check's that holds the id of a mutant which has just been killed.
pub const KILLED: &str = "Killed ";

pub enum Update {
    Killed(String),
    /// A line of progress, or a warning.
    Said(String),
    Ended(Result<Box<Report>>),
}

/// Dropping it stops the check, and waits until its process has gone.
pub struct BackgroundCheck {
    stdin: Option<ChildStdin>,
    reader: Option<JoinHandle<()>>,
}

impl BackgroundCheck {
    /// Runs `deployproof check` with `arguments` in `folder`. `tell` is called from another thread.
    pub fn start(
        folder: &Utf8Path,
        arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
        tell: impl Fn(Update) + Send + Sync + 'static,
    ) -> Result<BackgroundCheck> {
        let mut command = Command::new(std::env::current_exe()?);
        command.args(["check", "--json", "--while-stdin-is-open"]).args(arguments).current_dir(folder);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().context("cannot start a check")?;
        let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let (mut stdout, stderr) = stdout.zip(stderr).context("the check has no output")?;
        let reader = thread::spawn(move || {
            let mut document = Vec::new();
            thread::scope(|threads| {
                let lines = BufReader::new(stderr).lines().map_while(Result::ok);
                let update = |line: String| {
                    line.strip_prefix(KILLED).map(str::to_owned).map_or(Update::Said(line), Update::Killed)
                };
                let updates = lines.filter(|line| !line.starts_with("[+]")).map(update);
                threads.spawn(|| updates.for_each(&tell));
                stdout.read_to_end(&mut document).ok();
            });
            child.wait().ok();
            tell(Update::Ended(json::parse(&document).map(Box::new).context("the check left no report")));
        });
        Ok(BackgroundCheck { stdin, reader: Some(reader) })
    }
}

impl Drop for BackgroundCheck {
    fn drop(&mut self) {
        drop(self.stdin.take());
        self.reader.take().map(JoinHandle::join);
    }
}
