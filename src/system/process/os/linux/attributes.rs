//! Keeps a job from changing the mode, owner, times or extended attributes of a file that it may not write.
//!
//! Landlock does not see these calls. A seccomp filter cannot read a path, so it hands each call to the supervisor,
//! which looks where the file is. That stops a mistake; a program that swaps the path meanwhile could get past it.

use std::ffi::{CStr, OsStr};
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Sender};
use std::thread;

use camino::Utf8PathBuf;
use libc::{c_long, seccomp_notif};
use rustix::fs::{Mode, OFlags};

use super::seccomp::{Listener, Pattern};

/// How a system call names its file.
#[derive(Clone, Copy)]
enum Naming {
    Descriptor,
    Path,
    /// A path whose last link is not followed.
    LinkPath,
    /// A folder's descriptor and a path from there, with `AT_*` flags in the argument of this index.
    PathAt {
        flags: Option<usize>,
    },
}

/// Calls that came with Linux 5.1 or later have the same number everywhere, and `libc` does not name them all.
const FCHMODAT2: c_long = 452;
const SETXATTRAT: c_long = 463;
const REMOVEXATTRAT: c_long = 466;
const FILE_SETATTR: c_long = 469;
/// The requests of `chattr`: `FS_IOC_SETFLAGS` and `FS_IOC_FSSETXATTR`.
const IOCTLS: [u32; 2] = [0x4008_6602, 0x401c_5820];

const CALLS: &[(c_long, Naming)] = &[
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_chmod, Naming::Path),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_chown, Naming::Path),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_lchown, Naming::LinkPath),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_utime, Naming::Path),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_utimes, Naming::Path),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_futimesat, Naming::PathAt { flags: None }),
    (libc::SYS_fchmod, Naming::Descriptor),
    (libc::SYS_fchmodat, Naming::PathAt { flags: None }),
    (FCHMODAT2, Naming::PathAt { flags: Some(3) }),
    (libc::SYS_fchown, Naming::Descriptor),
    (libc::SYS_fchownat, Naming::PathAt { flags: Some(4) }),
    (libc::SYS_utimensat, Naming::PathAt { flags: Some(3) }),
    (libc::SYS_setxattr, Naming::Path),
    (libc::SYS_lsetxattr, Naming::LinkPath),
    (libc::SYS_fsetxattr, Naming::Descriptor),
    (SETXATTRAT, Naming::PathAt { flags: Some(2) }),
    (libc::SYS_removexattr, Naming::Path),
    (libc::SYS_lremovexattr, Naming::LinkPath),
    (libc::SYS_fremovexattr, Naming::Descriptor),
    (REMOVEXATTRAT, Naming::PathAt { flags: Some(2) }),
    (FILE_SETATTR, Naming::PathAt { flags: Some(4) }),
    // Landlock covers this one only from Linux 6.2.
    (libc::SYS_truncate, Naming::Path),
];

type Work = Box<dyn FnOnce() + Send>;

/// A thread that is under the filter. Installing a filter costs half as much as starting a process, so one serves all jobs.
pub(super) struct AttributeGuard {
    listener: Listener,
    work: Sender<Work>,
}

impl AttributeGuard {
    /// `None` where the kernel does not let us.
    pub(super) fn start() -> Option<AttributeGuard> {
        // Without Landlock there is little to gain, and the kernel may be too old to let a call go on.
        super::can_confine().then_some(())?;
        let ioctls = IOCTLS.map(|value| Pattern::WithSecondArgument { call: libc::SYS_ioctl, mask: u32::MAX, value });
        let patterns: Vec<Pattern> = CALLS.iter().map(|(call, _)| Pattern::Call(*call)).chain(ioctls).collect();
        let (work, orders) = mpsc::channel::<Work>();
        thread::Builder::new().spawn(move || orders.into_iter().for_each(|work| work())).ok()?;
        let listener = on_thread(&work, move || Listener::bind_thread(&patterns)).ok()?;
        Some(AttributeGuard { listener, work })
    }

    /// Does `work` where the threads and processes that it starts are guarded.
    pub(super) fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> io::Result<T> + Send + 'static,
    ) -> io::Result<T> {
        on_thread(&self.work, work)
    }

    /// Becomes readable when there is a call to `answer`.
    pub(super) fn requests(&self) -> BorrowedFd<'_> {
        self.listener.0.as_fd()
    }

    pub(super) fn answer(&self, writable: &[Utf8PathBuf]) {
        self.listener.answer(|request| match allows(request, writable) {
            Ok(true) => Ok(()),
            Ok(false) => Err(libc::EACCES),
            // Most often there is no such file, and the call would have failed in the same way.
            Err(error) => Err(error.raw_os_error().unwrap_or(libc::EACCES)),
        });
    }
}

fn on_thread<T: Send + 'static>(
    thread: &Sender<Work>,
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    let (sender, result) = mpsc::channel();
    thread.send(Box::new(move || drop(sender.send(work())))).ok();
    result.recv().map_err(io::Error::other)?
}

fn allows(request: &seccomp_notif, writable: &[Utf8PathBuf]) -> io::Result<bool> {
    let (path, follows_link) = named_file(request)?;
    let flags = if follows_link { OFlags::empty() } else { OFlags::NOFOLLOW };
    let file = rustix::fs::open(path, flags | OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
    let real = fs::read_link(format!("/proc/self/fd/{}", file.as_raw_fd()))?;
    // A pipe, a socket or a file in memory is nobody's file.
    let is_nameless = real.is_relative() || rustix::fs::fstat(&file)?.st_nlink == 0;
    let holds_it = |folder: &Utf8PathBuf| fs::canonicalize(folder).is_ok_and(|folder| real.starts_with(folder));
    Ok(is_nameless || writable.iter().any(holds_it))
}

/// A path that leads us to the file which the call names, and whether a link at its end is followed.
fn named_file(request: &seccomp_notif) -> io::Result<(PathBuf, bool)> {
    let (caller, arguments) = (PathBuf::from(format!("/proc/{}", request.pid)), request.data.args);
    let known = CALLS.iter().find(|(call, _)| *call == c_long::from(request.data.nr));
    let (descriptor, address, follows_link) = match known.map_or(Naming::Descriptor, |(_, naming)| *naming) {
        Naming::Descriptor => (arguments[0] as i32, 0, true),
        Naming::Path => (libc::AT_FDCWD, arguments[0], true),
        Naming::LinkPath => (libc::AT_FDCWD, arguments[0], false),
        Naming::PathAt { flags } => {
            let flags = flags.map_or(0, |index| arguments[index] as i32);
            (arguments[0] as i32, arguments[1], flags & libc::AT_SYMLINK_NOFOLLOW == 0)
        }
    };
    let start = if descriptor == libc::AT_FDCWD { caller.join("cwd") } else { caller.join(format!("fd/{descriptor}")) };
    let path = if address == 0 { PathBuf::new() } else { read_path(&caller, address)? };
    if path.as_os_str().is_empty() {
        return Ok((start, true));
    }
    // These would mean the supervisor's own files to us. The C library names a descriptor's file in this way.
    let aliases = [("/proc/self", ""), ("/proc/thread-self", ""), ("/dev/fd", "fd"), ("/", "root")];
    let absolute = aliases.iter().find_map(|(alias, own)| Some(caller.join(own).join(path.strip_prefix(alias).ok()?)));
    // The kernel follows a link that has a slash after it.
    let names_folder = [&b"/"[..], b"/."].iter().any(|end| path.as_os_str().as_bytes().ends_with(end));
    Ok((absolute.unwrap_or_else(|| start.join(&path)), follows_link || names_folder))
}

fn read_path(process: &Path, address: u64) -> io::Result<PathBuf> {
    let mut bytes = [0; libc::PATH_MAX as usize];
    let count = File::open(process.join("mem"))?.read_at(&mut bytes, address)?;
    let path = CStr::from_bytes_until_nul(&bytes[..count]).map_err(|_| rustix::io::Errno::NAMETOOLONG)?;
    Ok(OsStr::from_bytes(path.to_bytes()).into())
}
