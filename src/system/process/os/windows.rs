//! Running and ending jobs on Windows, where a job object holds every descendant. Writes cannot be confined.

use std::io::{self, Read};
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle, RawHandle};
use std::os::windows::process::CommandExt;
use std::process::{Child, Command, ExitCode};
use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::time::{Duration, Instant};
use std::{ptr, thread};

use windows_sys::Win32::System::Console::FreeConsole;
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION,
    JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE, JOB_OBJECT_LIMIT_PROCESS_MEMORY, JOBOBJECT_EXTENDED_LIMIT_INFORMATION,
    JobObjectExtendedLimitInformation, SetInformationJobObject,
};
use windows_sys::Win32::System::Threading::{CREATE_NO_WINDOW, CREATE_SUSPENDED};

use crate::system::process::job::{Ending, Finished, Job, Limits};
use crate::system::process::output::Output;

const POLL: Duration = Duration::from_millis(1);
/// How long to wait for the last output of killed processes.
const KILL_TIMEOUT: Duration = Duration::from_secs(5);

/// The state of a supervisor process.
pub struct JobWatcher {
    orders: Receiver<io::Result<String>>,
}

impl JobWatcher {
    pub fn new() -> io::Result<JobWatcher> {
        // SAFETY: takes no arguments. Without a console, Ctrl-C and Ctrl-Break reach only the main process.
        unsafe { FreeConsole() };
        let (sender, orders) = mpsc::channel();
        thread::spawn(move || io::stdin().lines().try_for_each(|order| sender.send(order)));
        Ok(JobWatcher { orders })
    }

    pub fn next_order(&mut self) -> io::Result<Option<String>> {
        self.orders.recv().ok().transpose()
    }

    /// `None` if our input closed meanwhile.
    pub fn run(&mut self, job: &Job, mut command: Command) -> io::Result<Option<Finished>> {
        let mut reader = job.connect_output(&mut command)?;
        let started = Instant::now();
        let family = JobObject::new(&job.limits)?;
        let mut child = family.start(command, CREATE_NO_WINDOW)?;
        let (sender, chunks) = mpsc::sync_channel::<Vec<u8>>(16);
        thread::spawn(move || {
            let mut buffer = vec![0; 64 * 1024];
            while let Ok(count @ 1..) = reader.read(&mut buffer)
                && sender.send(buffer[..count].to_vec()).is_ok()
            {}
        });

        let mut output = Output::default();
        let ending = loop {
            if matches!(self.orders.try_recv(), Err(TryRecvError::Disconnected)) {
                return Ok(None);
            }
            if let Some(status) = child.try_wait()? {
                // An exception's code has its top bit set.
                let code = status.code().unwrap_or(-1);
                break if code < 0 { Ending::Signalled(code) } else { Ending::Exited(code) };
            }
            if job.limits.time.is_some_and(|time| started.elapsed() > time) {
                break Ending::TimedOut;
            }
            match chunks.try_recv() {
                Ok(chunk) => {
                    output.push(&chunk);
                    if job.stop_at.as_ref().is_some_and(|text| output.just_got(text, chunk.len())) {
                        break Ending::Stopped;
                    }
                }
                Err(_) => thread::sleep(POLL),
            }
        };
        let duration = started.elapsed();
        drop(family);
        let deadline = Instant::now() + KILL_TIMEOUT;
        while let Ok(chunk) = chunks.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
            output.push(&chunk);
        }
        Ok(Some(Finished { duration, ..Finished::new(ending, output.into_text()) }))
    }
}

#[link(name = "ntdll")]
unsafe extern "system" {
    /// `ResumeThread` would need the handle of the child's first thread, which the standard library keeps to itself.
    fn NtResumeProcess(process: RawHandle) -> i32;
}

/// Dropping it, or the end of this process, ends every process in it.
struct JobObject(OwnedHandle);

fn checked(succeeded: bool) -> io::Result<()> {
    if succeeded { Ok(()) } else { Err(io::Error::last_os_error()) }
}

impl JobObject {
    fn new(limits: &Limits) -> io::Result<JobObject> {
        // SAFETY: both arguments may be null.
        let handle = unsafe { CreateJobObjectW(ptr::null(), ptr::null()) };
        checked(!handle.is_null())?;
        // SAFETY: the handle is new, and nothing else owns it.
        let job = JobObject(unsafe { OwnedHandle::from_raw_handle(handle) });
        let mut rules = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        rules.BasicLimitInformation.LimitFlags =
            JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION;
        if let Some(bytes) = limits.memory_bytes {
            rules.BasicLimitInformation.LimitFlags |= JOB_OBJECT_LIMIT_PROCESS_MEMORY;
            rules.ProcessMemoryLimit = bytes.try_into().unwrap_or(usize::MAX);
        }
        let (class, size) = (JobObjectExtendedLimitInformation, size_of_val(&rules) as u32);
        // SAFETY: `job` keeps the handle open, and the call reads `size` bytes of `rules`.
        checked(unsafe { SetInformationJobObject(handle, class, (&raw const rules).cast(), size) } != 0)?;
        Ok(job)
    }

    /// The child is held until it is in the job object, so that no child of its own can start outside.
    fn start(&self, mut command: Command, creation_flags: u32) -> io::Result<Child> {
        let mut child = command.creation_flags(creation_flags | CREATE_SUSPENDED).spawn()?;
        let (job, process) = (self.0.as_raw_handle(), child.as_raw_handle());
        // SAFETY: both handles are open for as long as `self` and `child` live.
        let started = checked(unsafe { AssignProcessToJobObject(job, process) != 0 && NtResumeProcess(process) >= 0 });
        started.inspect_err(|_| drop(child.kill())).map(|()| child)
    }
}

/// Runs `command` in our place.
pub fn hand_over(command: Command) -> io::Result<ExitCode> {
    let family = JobObject::new(&Limits::default())?;
    let code = family.start(command, 0)?.wait()?.code().unwrap_or(1);
    Ok(ExitCode::from(u8::try_from(code).unwrap_or(1)))
}

/// Windows has no such signal: Ctrl-Break and a closed console arrive as Ctrl-C does.
pub fn on_termination(_: fn(u8)) -> io::Result<()> {
    Ok(())
}

/// There are none: a job object closes with its supervisor.
pub fn end_orphans(_: u32, _: &[u32]) {}
