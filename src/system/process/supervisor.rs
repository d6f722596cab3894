//! A supervisor is a small copy of this program that runs one job at a time and ends all that the job left behind.
//!
//! Being a process of its own, it can adopt a job's orphans without confusing them with another worker's, it can take
//! on a job's limits for the child to inherit, and it still cleans up when we are killed outright: its input then closes.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, ExitCode, Stdio};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use anyhow::{Context, Result, anyhow};

use super::{Finished, Job, os};

/// The first argument that makes this program a supervisor.
pub const SUPERVISOR_ARGUMENT: &str = "--internal-supervisor";

type JobPipe = Mutex<Option<ChildStdin>>;

/// `None` once all have been dismissed.
static LIVE_SUPERVISORS: Mutex<Option<Vec<Weak<JobPipe>>>> = Mutex::new(Some(Vec::new()));

pub struct Supervisor {
    process: Child,
    orders: Arc<JobPipe>,
    replies: BufReader<ChildStdout>,
}

impl Supervisor {
    pub fn start() -> Result<Supervisor> {
        let mut live = LIVE_SUPERVISORS.lock().unwrap_or_else(PoisonError::into_inner);
        let live = live.as_mut().context("the run was interrupted")?;
        let mut command = Command::new(std::env::current_exe()?);
        command.arg(SUPERVISOR_ARGUMENT).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut process = command.spawn().context("cannot start a process to run commands in")?;
        let orders = Arc::new(Mutex::new(process.stdin.take()));
        let replies = BufReader::new(process.stdout.take().context("the supervisor has no output")?);
        live.push(Arc::downgrade(&orders));
        Ok(Supervisor { process, orders, replies })
    }

    /// Fails if the program cannot be started, or if the run is interrupted.
    pub fn run(&mut self, job: &Job) -> Result<Finished> {
        let mut order = serde_json::to_vec(job)?;
        order.push(b'\n');
        let mut reply = String::new();
        let sent = lock(&self.orders).as_mut().is_some_and(|orders| orders.write_all(&order).is_ok());
        if !sent || self.replies.read_line(&mut reply)? == 0 {
            super::check_interrupt()?;
            *self = Supervisor::start()?;
            return Err(anyhow!("the process that watched over `{}` died", job.program));
        }
        let finished: Result<Finished, String> = serde_json::from_str(&reply)?;
        finished.map_err(|cause| anyhow!("cannot run `{}` in {}: {cause}", job.program, job.folder))
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        lock(&self.orders).take();
        self.process.wait().ok();
    }
}

fn lock(orders: &JobPipe) -> std::sync::MutexGuard<'_, Option<ChildStdin>> {
    orders.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn stop_all() {
    let live = LIVE_SUPERVISORS.lock().unwrap_or_else(PoisonError::into_inner).take();
    for orders in live.iter().flatten().filter_map(Weak::upgrade) {
        lock(&orders).take();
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
        let mut reply = serde_json::to_vec(&finished)?;
        reply.push(b'\n');
        io::stdout().write_all(&reply)?;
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
