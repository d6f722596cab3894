//! A supervisor is a small copy of this program that runs one job at a time and ends all that the job left behind.
//!
//! Being a process of its own, it can adopt a job's orphans without confusing them with another worker's, it can take
//! on a job's limits for the child to inherit, and it still cleans up when we are killed outright: its input then closes.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, ExitCode, ExitStatus, Stdio};
use std::sync::{Arc, Weak};

use anyhow::{Context, Result, anyhow, bail, ensure};
use parking_lot::Mutex;

use super::{Finished, Job, os};
use crate::base::paths;

/// The first argument that makes this program a supervisor.
pub const SUPERVISOR_ARGUMENT: &str = "--internal-supervisor";
/// In unit tests this program is the test harness, and one of its tests serves.
const ARGUMENTS: &[&str] = match cfg!(test) {
    true => &["--ignored", "--exact", "system::process::tests::serve_as_supervisor", "--", SUPERVISOR_ARGUMENT],
    false => &[SUPERVISOR_ARGUMENT],
};

type JobPipe = Mutex<Option<ChildStdin>>;

/// Each supervisor's process id and input. `None` once all have been dismissed.
static LIVE_SUPERVISORS: Mutex<Option<Vec<LiveSupervisor>>> = Mutex::new(Some(Vec::new()));

struct LiveSupervisor {
    id: u32,
    orders: Weak<JobPipe>,
}

pub struct Supervisor {
    process: Child,
    orders: Arc<JobPipe>,
    replies: BufReader<ChildStdout>,
}

impl Supervisor {
    pub fn start() -> Result<Supervisor> {
        let mut live = LIVE_SUPERVISORS.lock();
        let live = live.as_mut().context("the run was interrupted")?;
        // Should a supervisor die, its job falls to us.
        os::adopt_orphans();
        let mut command = Command::new(std::env::current_exe()?);
        command.args(ARGUMENTS).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut process = command.spawn().context("cannot start a process to run commands in")?;
        let orders = Arc::new(Mutex::new(process.stdin.take()));
        let replies = BufReader::new(process.stdout.take().context("the supervisor has no output")?);
        live.retain(|supervisor| supervisor.orders.strong_count() > 0);
        live.push(LiveSupervisor { id: process.id(), orders: Arc::downgrade(&orders) });
        Ok(Supervisor { process, orders, replies })
    }

    /// Fails if the program cannot be started, if the run is interrupted, or if the supervisor's process dies
    /// meanwhile. A process that has died is replaced, so that later jobs can run.
    pub fn run(&mut self, job: &Job) -> Result<Finished> {
        let Job { program, folder, limits, throwaway, .. } = job;
        ensure!(!limits.no_network || os::can_cut_network(), "cannot keep `{program}` off the network on this system");
        ensure!(throwaway.is_empty() || cfg!(target_os = "linux"), "cannot give `{program}` an overlay on this system");
        if self.process.try_wait()?.is_some() {
            self.restart()?;
        }
        let order = serde_json::to_string(job)? + "\n";
        let sent = self.orders.lock().as_mut().is_some_and(|orders| orders.write_all(order.as_bytes()).is_ok());
        let Some(finished) = sent.then(|| self.read_reply()).flatten() else {
            let status = self.restart()?;
            bail!("the process that watched over `{program}` died ({status})");
        };
        finished.map_err(|cause| anyhow!("cannot run `{program}` in {folder}: {cause}"))
    }

    /// `None` if the output ends first. In unit tests, the test harness prints lines of its own before the replies.
    fn read_reply(&mut self) -> Option<Result<Finished, String>> {
        let reply = (&mut self.replies).lines().map_while(Result::ok).find(|line| line.starts_with('{'))?;
        serde_json::from_str(&reply).ok()
    }

    /// Returns how the old process ended.
    fn restart(&mut self) -> Result<ExitStatus> {
        self.orders.lock().take();
        let status = self.process.wait()?;
        // The lock keeps out a new supervisor, which would look like an orphan.
        if let Some(live) = &*LIVE_SUPERVISORS.lock() {
            os::end_orphans(self.process.id(), &live.iter().map(|supervisor| supervisor.id).collect::<Vec<_>>());
        }
        *self = Supervisor::start()?;
        Ok(status)
    }
}

/// Whether `Job::throwaway` works on this machine. Each call tries it.
pub fn can_overlay() -> bool {
    let trial = || -> Result<bool> {
        let temp = tempfile::tempdir()?;
        let folder = paths::real(temp.path())?;
        let mut job = Job::new("/bin/sh", &folder).with(["-c", ": > written"]);
        job.throwaway = vec![folder.clone()];
        Ok(Supervisor::start()?.run(&job)?.succeeded() && !folder.join("written").exists())
    };
    trial().unwrap_or(false)
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        self.orders.lock().take();
        self.process.wait().ok();
    }
}

pub(super) fn stop_all() {
    let live = LIVE_SUPERVISORS.lock().take();
    for orders in live.iter().flatten().filter_map(|supervisor| supervisor.orders.upgrade()) {
        orders.lock().take();
    }
}

/// The supervisor's own side: answers jobs until its input closes.
pub fn serve() -> ExitCode {
    if answer_orders().is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn answer_orders() -> io::Result<()> {
    let mut watcher = os::JobWatcher::new()?;
    while let Some(order) = watcher.next_order()? {
        let job: Job = serde_json::from_str(&order)?;
        let finished = match watcher.run(&job, command_for(&job)) {
            Ok(None) => break,
            Ok(Some(finished)) => Ok(finished),
            Err(error) => Err(error.to_string()),
        };
        writeln!(io::stdout(), "{}", serde_json::to_string(&finished)?)?;
    }
    Ok(())
}

fn command_for(job: &Job) -> Command {
    let mut command = Command::new(&job.program);
    command.args(&job.arguments).current_dir(&job.folder).env("PWD", &job.folder).stdin(Stdio::null());
    for (variable, value) in &job.environment {
        match value {
            Some(value) => command.env(variable, value),
            None => command.env_remove(variable),
        };
    }
    command
}
