//! Running and ending jobs on Unix.

use std::fs::File;
use std::io::{self, PipeReader, Read};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitCode, ExitStatus};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, WaitOptions, kill_process, kill_process_group, setsid, wait};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGTERM, SIGXFSZ};

use super::family::{self, KILL_TIMEOUT};
use super::kernel::{self, BETWEEN_WEIGHINGS, Launcher, ProcessTable};
use super::resource_limits::ResourceLimits;
use crate::system::process::descriptors::leave_open;
use crate::system::process::forks::{Heard, Server, Servers};
use crate::system::process::job::{Ending, Finished, Job};
use crate::system::process::output::Output;

const BETWEEN_DEADLOCK_CHECKS: Duration = Duration::from_millis(50);

/// The state of a supervisor process.
pub struct JobWatcher {
    /// Becomes readable when a child ends.
    child_ended: UnixStream,
    launcher: Launcher,
    processes: ProcessTable,
    servers: Servers,
    buffer: Vec<u8>,
}

/// A job that has been started.
struct Running {
    /// Its server, until that has named the fork.
    leader: Pid,
    server: Option<Server>,
    forked_from: Option<i32>,
    /// `None` once every process has closed its end.
    pipe: Option<PipeReader>,
    output: Output,
    peak_memory: u64,
}

impl Running {
    fn new(leader: Pid, pipe: Option<PipeReader>, server: Option<Server>) -> Running {
        Running { leader, server, forked_from: None, pipe, output: Output::default(), peak_memory: 0 }
    }
}

impl Drop for JobWatcher {
    fn drop(&mut self) {
        self.end_descendants();
    }
}

impl JobWatcher {
    pub fn new() -> io::Result<JobWatcher> {
        // A new session has no terminal for a test to read, and is spared its Ctrl-C.
        setsid().ok();
        super::adopt_orphans();
        let (child_ended, notifier) = UnixStream::pair()?;
        signal_hook::low_level::pipe::register(SIGCHLD, notifier)?;
        let (launcher, processes, servers) = Default::default();
        Ok(JobWatcher { child_ended, launcher, processes, servers, buffer: vec![0; 64 * 1024] })
    }

    pub fn next_order(&mut self) -> io::Result<Option<String>> {
        io::stdin().lines().next().transpose()
    }

    /// `None` if our input closed meanwhile.
    pub fn run(&mut self, job: &Job, command: Command) -> io::Result<Option<Finished>> {
        let started = Instant::now();
        let mut running = match self.servers.ask(job) {
            Some(mut server) => Running::new(server.id, server.pipe.take(), Some(server)),
            None => start(&self.launcher, command, job)?,
        };
        let ending = self.watch(job, &mut running);
        let duration = started.elapsed();
        let kill = || _ = kill_process_group(running.leader, Signal::KILL);
        let is_clean = running.server.as_mut().is_some_and(|server| server.is_free(kill, KILL_TIMEOUT));
        let server = running.server.take().filter(|_| is_clean);
        if !is_clean {
            kill();
            self.end_descendants();
        }
        let deadline = Instant::now() + KILL_TIMEOUT;
        while Instant::now() < deadline && readable([running.pipe.as_ref().map(AsFd::as_fd)], Some(Duration::ZERO))[0] {
            self.read_output(&mut running)?;
        }
        if let Some(mut server) = server {
            server.pipe = running.pipe;
            self.servers.put_back(server);
        }
        let Running { output, peak_memory, forked_from: server, .. } = running;
        Ok(ending?.map(|ending| Finished { ending, output: output.into_text(), duration, server, peak_memory }))
    }

    fn watch(&mut self, job: &Job, running: &mut Running) -> io::Result<Option<Ending>> {
        let from_now = |time: Duration| Instant::now().checked_add(time);
        let is_due = |moment: Option<Instant>| moment.is_some_and(|moment| moment <= Instant::now());
        let deadline = job.limits.time.and_then(from_now);
        let mut next_deadlock_check = job.limits.deadlock_after.and_then(from_now);
        let mut next_weighing = from_now(BETWEEN_WEIGHINGS);
        let orders = io::stdin();
        loop {
            // Read before the wait, so that a job which ended in time is seen to, however late we are.
            let is_out_of_time = is_due(deadline);
            let next = [deadline, next_deadlock_check, next_weighing].into_iter().flatten().min();
            let sources = [
                Some(orders.as_fd()),
                Some(self.child_ended.as_fd()),
                running.pipe.as_ref().map(AsFd::as_fd),
                self.launcher.requests(),
                running.server.as_ref().map(Server::replies),
            ];
            let [dismissed, ended, printed, asked, replied] =
                readable(sources, next.map(|next| next.saturating_duration_since(Instant::now())));
            if dismissed {
                return Ok(None);
            }
            // Before children are reaped, so that a server's end is not taken for its job's.
            if let Some(server) = running.server.as_mut().filter(|_| replied) {
                match server.hear()? {
                    Heard::Started(fork) => {
                        (running.leader, running.forked_from) = (fork, Some(server.id.as_raw_pid()));
                    }
                    Heard::Ended(status) => return Ok(Some(ending_of(status))),
                    Heard::NoServer => running.server = None,
                }
                // Its next reply may be there already, and has to be heard before any limit is applied.
                continue;
            }
            if ended && self.child_ended.read(&mut self.buffer)? > 0 {
                while let Ok(Some((id, status))) = wait(WaitOptions::NOHANG) {
                    if id == running.leader {
                        return Ok(Some(ending_of(ExitStatus::from_raw(status.as_raw()))));
                    }
                }
            }
            if printed {
                let count = self.read_output(running)?;
                if job.stop_at.as_ref().is_some_and(|text| running.output.just_got(text, count)) {
                    return Ok(Some(Ending::Stopped));
                }
            }
            if asked {
                self.launcher.answer(&job.limits);
            }
            if is_out_of_time {
                return Ok(Some(Ending::TimedOut));
            }
            if is_due(next_weighing) {
                running.peak_memory = family::largest_descendant(&mut self.processes).max(running.peak_memory);
                if kernel::resident_limit(&job.limits).is_some_and(|limit| running.peak_memory > limit) {
                    return Ok(Some(Ending::OutOfMemory));
                }
                next_weighing = from_now(BETWEEN_WEIGHINGS);
            }
            if is_due(next_deadlock_check) {
                let servers: Vec<Pid> = self.servers.ids().chain(running.server.as_ref().map(|it| it.id)).collect();
                if kernel::is_deadlocked(running.leader, &servers, &mut self.processes) {
                    return Ok(Some(Ending::Deadlocked));
                }
                next_deadlock_check = from_now(BETWEEN_DEADLOCK_CHECKS);
            }
        }
    }

    /// Returns how many bytes came.
    fn read_output(&mut self, running: &mut Running) -> io::Result<usize> {
        let count = running.pipe.as_mut().map_or(Ok(0), |pipe| pipe.read(&mut self.buffer))?;
        running.output.push(&self.buffer[..count]);
        running.pipe.take_if(|_| count == 0);
        Ok(count)
    }

    fn end_descendants(&mut self) {
        self.servers.dismiss();
        let deadline = Instant::now() + KILL_TIMEOUT;
        let mut pause = Duration::from_micros(100);
        // Waiting fails once no child is left.
        while Instant::now() < deadline
            && let Ok(ended) = wait(WaitOptions::NOHANG)
        {
            if ended.is_some() {
                continue;
            }
            // The group is usually gone at once. Only if children stay is it worth looking for those who left it.
            if pause > Duration::from_millis(1) {
                for process in family::descendants(&mut self.processes) {
                    kill_process(process.id, Signal::KILL).ok();
                }
            }
            std::thread::sleep(pause);
            pause = (pause * 2).min(Duration::from_millis(10));
        }
    }
}

/// Which sources can be read or have closed, after waiting at most `wait` for one to.
fn readable<const N: usize>(sources: [Option<BorrowedFd>; N], wait: Option<Duration>) -> [bool; N] {
    let mut polled: Vec<PollFd> = sources.iter().flatten().map(|source| PollFd::new(source, PollFlags::IN)).collect();
    // If a signal cuts the call short, none can.
    poll(&mut polled, wait.and_then(|wait| Timespec::try_from(wait).ok()).as_ref()).ok();
    let mut happened = polled.iter().map(|source| !source.revents().is_empty());
    sources.map(|source| source.is_some() && happened.next() == Some(true))
}

fn ending_of(status: ExitStatus) -> Ending {
    match (status.code(), status.signal()) {
        (Some(code), _) => Ending::Exited(code),
        (None, Some(SIGXFSZ)) => Ending::FileTooLarge,
        (None, signal) => Ending::Signalled(signal.unwrap_or_default()),
    }
}

/// The child inherits all that binds it. Code run between fork and exec would rule out the far cheaper `posix_spawn`.
fn start(launcher: &Launcher, mut command: Command, job: &Job) -> io::Result<Running> {
    let pipe = job.connect_output(command.process_group(0))?;
    let open = |path| File::options().read(true).write(true).open(path);
    let inherited =
        job.inherited_file.as_ref().map(|(path, number)| open(path).map(|file| leave_open(file.into(), *number)));
    let _inherited = inherited.transpose()?;
    let (leader, server) = Server::start(job, command, |command| {
        let _limits = ResourceLimits::impose(&job.limits);
        Ok(Pid::from_child(&launcher.spawn(command, job)?))
    })?;
    Ok(Running::new(leader, Some(pipe), server))
}

/// Becomes `command`. Returns only if it cannot be started.
pub fn hand_over(mut command: Command) -> io::Result<ExitCode> {
    Err(command.exec())
}

/// Calls `handler` with the exit code that SIGTERM or SIGHUP asks for.
pub fn on_termination(handler: fn(u8)) -> io::Result<()> {
    let mut signals = signal_hook::iterator::Signals::new([SIGTERM, SIGHUP])?;
    std::thread::spawn(move || signals.forever().for_each(|signal| handler(128 + signal as u8)));
    Ok(())
}
