//! Running and ending jobs on Unix.

use std::ffi::CString;
use std::fs::File;
use std::io::{self, PipeReader, Read};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, ExitCode, ExitStatus};
use std::time::{Duration, Instant};

use camino::Utf8Path;

use super::kernel;
use crate::system::process::job::{Ending, Finished, Job, Limits};
use crate::system::process::output::Output;

/// How long to wait for killed processes. One stuck in the kernel must not stop the run.
const PATIENCE: Duration = Duration::from_secs(5);
const BETWEEN_LOOKS: Duration = Duration::from_millis(50);

/// The state of a supervisor process.
pub struct JobWatcher {
    /// Becomes readable when a child ends.
    child_ended: UnixStream,
    buffer: Vec<u8>,
}

impl JobWatcher {
    pub fn new() -> io::Result<JobWatcher> {
        // SAFETY: takes no arguments. A new session has no terminal for a test to read, and is spared its Ctrl-C.
        unsafe { libc::setsid() };
        kernel::adopt_orphans();
        let (child_ended, notifier) = UnixStream::pair()?;
        signal_hook::low_level::pipe::register(libc::SIGCHLD, notifier)?;
        Ok(JobWatcher { child_ended, buffer: vec![0; 64 * 1024] })
    }

    pub fn next_order(&mut self) -> io::Result<Option<String>> {
        io::stdin().lines().next().transpose()
    }

    /// `None` if our input closed meanwhile.
    pub fn run(&mut self, job: &Job, mut command: Command) -> io::Result<Option<Finished>> {
        let (mut reader, writer) = io::pipe()?;
        match &job.stdout_file {
            Some(path) => command.stdout(File::create(path)?),
            None => command.stdout(writer.try_clone()?),
        };
        command.stderr(writer).process_group(0);
        let (started, cpu_before) = (Instant::now(), children_cpu_time());
        let leader = start(command, job)?.id() as libc::pid_t;

        let mut output = Output::default();
        let mut peak_memory = 0;
        let ending = self.watch(job, leader, &mut reader, &mut output, &mut peak_memory);
        let duration = started.elapsed();
        end_descendants(leader);
        let deadline = Instant::now() + PATIENCE;
        while Instant::now() < deadline && readable([reader.as_raw_fd()], Some(Duration::ZERO)) == [true] {
            match reader.read(&mut self.buffer)? {
                0 => break,
                count => output.push(&self.buffer[..count]),
            }
        }
        Ok(ending?.map(|ending| Finished {
            ending,
            output: output.into_text(),
            duration,
            cpu_time: children_cpu_time() - cpu_before,
            peak_memory,
        }))
    }

    fn watch(
        &mut self,
        job: &Job,
        leader: libc::pid_t,
        reader: &mut PipeReader,
        output: &mut Output,
        peak_memory: &mut u64,
    ) -> io::Result<Option<Ending>> {
        let from_now = |time: Duration| Instant::now().checked_add(time);
        let until = |moment: Option<Instant>| moment.map(|moment| moment.saturating_duration_since(Instant::now()));
        let deadline = job.limits.time.and_then(from_now);
        let mut next_look = job.limits.deadlock_after.and_then(from_now);
        let mut next_weighing = from_now(BETWEEN_LOOKS);
        let mut pipe = reader.as_raw_fd();
        loop {
            let left = until(deadline);
            let wait = left.into_iter().chain(until(next_look)).chain(until(next_weighing)).min();
            let [dismissed, ended, printed] = readable([0, self.child_ended.as_raw_fd(), pipe], wait);
            if dismissed {
                return Ok(None);
            }
            if ended && self.child_ended.read(&mut self.buffer)? > 0 {
                while let Reaped::Child(id, status) = reap() {
                    if id == leader {
                        return Ok(Some(ending_of(status)));
                    }
                }
            }
            if printed {
                let count = reader.read(&mut self.buffer)?;
                output.push(&self.buffer[..count]);
                if count == 0 {
                    pipe = -1;
                } else if job.stop_at.as_ref().is_some_and(|text| output.just_got(text, count)) {
                    return Ok(Some(Ending::Stopped));
                }
            }
            if left == Some(Duration::ZERO) {
                return Ok(Some(Ending::TimedOut));
            }
            if until(next_weighing) == Some(Duration::ZERO) {
                *peak_memory = crate::system::process::resident::largest_descendant().max(*peak_memory);
                if job.limits.resident_bytes.is_some_and(|limit| *peak_memory > limit) {
                    return Ok(Some(Ending::OutOfMemory));
                }
                next_weighing = from_now(BETWEEN_LOOKS);
            }
            if until(next_look) == Some(Duration::ZERO) {
                if kernel::is_deadlocked(leader) {
                    return Ok(Some(Ending::TimedOut));
                }
                next_look = from_now(BETWEEN_LOOKS);
            }
        }
    }
}

fn children_cpu_time() -> Duration {
    // SAFETY: `rusage` is plain numbers, and the pointer outlives the call.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    [usage.ru_utime, usage.ru_stime]
        .iter()
        .map(|time| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000))
        .sum()
}

fn readable<const N: usize>(descriptors: [RawFd; N], wait: Option<Duration>) -> [bool; N] {
    let mut polled = descriptors.map(|fd| libc::pollfd { fd, events: libc::POLLIN, revents: 0 });
    let milliseconds: i32 = wait.map_or(-1, |wait| wait.as_micros().div_ceil(1000).try_into().unwrap_or(i32::MAX));
    // SAFETY: the pointer and length describe `polled`. If a signal cuts the call short, nothing is readable.
    unsafe { libc::poll(polled.as_mut_ptr(), N as libc::nfds_t, milliseconds) };
    polled.map(|entry| entry.revents != 0)
}

enum Reaped {
    Child(libc::pid_t, ExitStatus),
    StillRunning,
    NoChildren,
}

fn reap() -> Reaped {
    let mut status: libc::c_int = 0;
    // SAFETY: `status` outlives the call.
    match unsafe { libc::waitpid(-1, &mut status, libc::WNOHANG) } {
        0 => Reaped::StillRunning,
        -1 => Reaped::NoChildren,
        id => Reaped::Child(id, ExitStatus::from_raw(status)),
    }
}

fn ending_of(status: ExitStatus) -> Ending {
    match (status.code(), status.signal()) {
        (Some(code), _) => Ending::Exited(code),
        (None, Some(libc::SIGXFSZ)) => Ending::FileTooLarge,
        (None, signal) => Ending::Signalled(signal.unwrap_or_default()),
    }
}

fn end_descendants(leader: libc::pid_t) {
    // SAFETY: only the job's own group and our own children are named.
    let kill = |id: libc::pid_t| unsafe { libc::kill(id, libc::SIGKILL) };
    kill(-leader);
    let deadline = Instant::now() + PATIENCE;
    let mut pause = Duration::from_micros(100);
    while Instant::now() < deadline {
        match reap() {
            Reaped::NoChildren => return,
            Reaped::Child(..) => {}
            Reaped::StillRunning => {
                // The group is usually gone at once. Only then is it worth looking for those who left it.
                if pause > Duration::from_millis(1) {
                    for child in kernel::children() {
                        kill(child);
                    }
                }
                std::thread::sleep(pause);
                pause = (pause * 2).min(Duration::from_millis(10));
            }
        }
    }
}

/// The child inherits all that binds it. Code run between fork and exec would rule out the far cheaper `posix_spawn`.
fn start(mut command: Command, job: &Job) -> io::Result<Child> {
    if job.limits.no_network || !job.throwaway.is_empty() {
        return Err(io::ErrorKind::Unsupported.into());
    }
    let _inherited =
        job.inherited_file.as_ref().map(|(path, descriptor)| open_as(path, *descriptor)).transpose()?.flatten();
    let _limits = OwnLimits::impose(&job.limits);
    let Some(writable) = &job.limits.writable else { return command.spawn() };
    // Confinement cannot be undone, but it binds only the thread that asks for it.
    let confined = || kernel::confine_thread(writable).and_then(|()| command.spawn());
    std::thread::scope(|threads| threads.spawn(confined).join().unwrap_or_else(|_| Err(io::ErrorKind::Other.into())))
}

/// `None` if no descriptor may have that number. The environment then still names the file.
fn open_as(path: &Utf8Path, descriptor: RawFd) -> io::Result<Option<OwnedFd>> {
    let file = File::options().read(true).write(true).open(path)?;
    // SAFETY: a supervisor opens few files of its own, so nothing else in it owns so high a descriptor.
    Ok(unsafe { (libc::dup2(file.as_raw_fd(), descriptor) == descriptor).then(|| OwnedFd::from_raw_fd(descriptor)) })
}

/// A job's limits, laid on this process until it is dropped. It holds the earlier ones.
struct OwnLimits(Vec<(u32, libc::rlimit)>);

impl OwnLimits {
    fn impose(limits: &Limits) -> OwnLimits {
        const STACK: u32 = libc::RLIMIT_STACK as _;
        let wanted: [(u32, Option<u64>); 4] = [
            (libc::RLIMIT_DATA as _, limits.memory_bytes),
            (libc::RLIMIT_FSIZE as _, limits.file_bytes),
            (STACK, limits.stack_bytes),
            (libc::RLIMIT_CORE as _, Some(0)),
        ];
        let impose = |(resource, bytes): (u32, Option<u64>)| {
            let (mut bytes, mut earlier) = (bytes? as libc::rlim_t, libc::rlimit { rlim_cur: 0, rlim_max: 0 });
            // SAFETY: the pointer outlives the call.
            (unsafe { libc::getrlimit(resource as _, &mut earlier) } == 0).then_some(())?;
            // The stack's limit is there to give room, never to take it.
            if resource == STACK {
                bytes = bytes.max(earlier.rlim_cur);
            }
            set_limit(resource, libc::rlimit { rlim_cur: bytes.min(earlier.rlim_max), ..earlier });
            Some((resource, earlier))
        };
        OwnLimits(wanted.into_iter().filter_map(impose).collect())
    }
}

impl Drop for OwnLimits {
    fn drop(&mut self) {
        self.0.iter().for_each(|&(resource, earlier)| set_limit(resource, earlier));
    }
}

fn set_limit(resource: u32, limit: libc::rlimit) {
    // SAFETY: the pointer outlives the call.
    unsafe { libc::setrlimit(resource as _, &limit) };
}

/// Becomes `command`, under `limits` other than time. Returns only if it cannot be started.
pub fn hand_over(mut command: Command, limits: &Limits) -> io::Result<ExitCode> {
    let _limits = OwnLimits::impose(limits);
    limits.writable.as_deref().map_or(Ok(()), kernel::confine_thread)?;
    Err(command.exec())
}

/// Calls `handler` with the exit code that SIGTERM or SIGHUP asks for.
pub fn on_termination(handler: fn(u8)) -> io::Result<()> {
    let mut signals = signal_hook::iterator::Signals::new([libc::SIGTERM, libc::SIGHUP])?;
    std::thread::spawn(move || signals.forever().for_each(|signal| handler(128 + signal as u8)));
    Ok(())
}

pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

/// Gives a program a second name, which it sees as its first argument.
pub fn link_program(program: &Path, name: &Path) -> io::Result<()> {
    symlink(program, name)
}

/// The room left on the disk that holds `folder`.
pub fn free_bytes(folder: &Utf8Path) -> io::Result<u64> {
    let path = CString::new(folder.as_str())?;
    // SAFETY: `statvfs` is plain numbers, and both pointers outlive the call.
    let mut disk: libc::statvfs = unsafe { std::mem::zeroed() };
    if unsafe { libc::statvfs(path.as_ptr(), &mut disk) } != 0 {
        return Err(io::Error::last_os_error());
    }
    Ok((disk.f_bavail as u128 * disk.f_frsize as u128).try_into().unwrap_or(u64::MAX))
}
