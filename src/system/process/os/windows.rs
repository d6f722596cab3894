//! Running and ending jobs on Windows, where a job object holds every descendant. Writes cannot be confined.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::windows::ffi::OsStrExt;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitCode};
use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::time::{Duration, Instant};
use std::{ptr, thread};

use camino::Utf8Path;
use windows_sys::Win32::Storage::FileSystem::GetDiskFreeSpaceExW;
use windows_sys::Win32::System::Console::FreeConsole;
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION,
    JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE, JOB_OBJECT_LIMIT_PROCESS_MEMORY, JOBOBJECT_EXTENDED_LIMIT_INFORMATION,
    JobObjectExtendedLimitInformation, SetInformationJobObject,
};
use windows_sys::Win32::System::Threading::CREATE_NO_WINDOW;

use crate::system::process::job::{Ending, Finished, Job, Limits};
use crate::system::process::output::Output;

const POLL: Duration = Duration::from_millis(1);
/// How long to wait for the last output of killed processes.
const PATIENCE: Duration = Duration::from_secs(5);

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
        let (mut reader, writer) = io::pipe()?;
        match &job.stdout_file {
            Some(path) => command.stdout(File::create(path)?),
            None => command.stdout(writer.try_clone()?),
        };
        command.stderr(writer).creation_flags(CREATE_NO_WINDOW);
        let started = Instant::now();
        let (mut child, family) = start(command, &job.limits)?;
        let (sender, chunks) = mpsc::sync_channel::<Vec<u8>>(16);
        thread::spawn(move || {
            let mut buffer: Vec<u8> = vec![0; 64 * 1024];
            while let Ok(count @ 1..) = reader.read(&mut buffer)
                && sender.send(buffer[..count].to_vec()).is_ok()
            {}
        });

        let mut output = Output::default();
        let ending: Ending = loop {
            if matches!(self.orders.try_recv(), Err(TryRecvError::Disconnected)) {
                return Ok(None);
            }
            if let Some(status) = child.try_wait()? {
                // An exception's code has its top bit set.
                let code: i32 = status.code().unwrap_or(-1);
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
        let duration: Duration = started.elapsed();
        drop(family);
        let deadline: Instant = Instant::now() + PATIENCE;
        while let Ok(chunk) = chunks.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
            output.push(&chunk);
        }
        Ok(Some(Finished { duration, ..Finished::new(ending, output.into_text()) }))
    }
}

/// The child, and the job object whose closing ends it and its descendants.
fn start(mut command: Command, limits: &Limits) -> io::Result<(Child, OwnedHandle)> {
    let checked = |result: i32| if result == 0 { Err(io::Error::last_os_error()) } else { Ok(()) };
    // SAFETY: the handle is new and ours, and the limits are plain numbers that outlive the call.
    unsafe {
        let handle = CreateJobObjectW(ptr::null(), ptr::null());
        checked((!handle.is_null()).into())?;
        let family = OwnedHandle::from_raw_handle(handle);
        let mut rules: JOBOBJECT_EXTENDED_LIMIT_INFORMATION = std::mem::zeroed();
        rules.BasicLimitInformation.LimitFlags =
            JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION;
        if let Some(bytes) = limits.memory_bytes {
            rules.BasicLimitInformation.LimitFlags |= JOB_OBJECT_LIMIT_PROCESS_MEMORY;
            rules.ProcessMemoryLimit = bytes.try_into().unwrap_or(usize::MAX);
        }
        let size = size_of_val(&rules) as u32;
        checked(SetInformationJobObject(handle, JobObjectExtendedLimitInformation, (&raw const rules).cast(), size))?;
        let child: Child = command.spawn()?;
        // This fails if the child has ended already, which is no fault.
        AssignProcessToJobObject(handle, child.as_raw_handle());
        Ok((child, family))
    }
}

/// Runs `command` in our place, under the memory limit of `limits`.
pub fn hand_over(command: Command, limits: &Limits) -> io::Result<ExitCode> {
    let (mut child, _family) = start(command, limits)?;
    let code: i32 = child.wait()?.code().unwrap_or(1);
    Ok(ExitCode::from(u8::try_from(code).unwrap_or(1)))
}

/// Windows has no such signal: Ctrl-Break and a closed console arrive as Ctrl-C does.
pub fn on_termination(_: fn(u8)) -> io::Result<()> {
    Ok(())
}

pub fn can_confine() -> bool {
    false
}

/// Needs Developer Mode or the right to create links.
pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    if link.with_file_name(target).is_dir() {
        std::os::windows::fs::symlink_dir(target, link)
    } else {
        std::os::windows::fs::symlink_file(target, link)
    }
}

/// Gives a program a second name, which it sees as its first argument.
pub fn link_program(program: &Path, name: &Path) -> io::Result<()> {
    if name.exists() { Ok(()) } else { fs::hard_link(program, name).or_else(|_| fs::copy(program, name).map(drop)) }
}

/// The room left on the disk that holds `folder`.
pub fn free_bytes(folder: &Utf8Path) -> io::Result<u64> {
    let path: Vec<u16> = folder.as_os_str().encode_wide().chain([0]).collect();
    let mut free: u64 = 0;
    // SAFETY: both pointers outlive the call.
    match unsafe { GetDiskFreeSpaceExW(path.as_ptr(), &mut free, ptr::null_mut(), ptr::null_mut()) } {
        0 => Err(io::Error::last_os_error()),
        _ => Ok(free),
    }
}
