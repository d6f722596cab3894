//! Tells, from Linux's `/proc`, that a process waits for something which only it could bring about.
//!
//! Whatever cannot be read or is not understood counts against a deadlock, and the time limit then decides.

use std::fs;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};

use libc::{c_long, pid_t};

#[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
const EPOLL_WAITS: &[c_long] = &[libc::SYS_epoll_wait, libc::SYS_epoll_pwait];
#[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
const EPOLL_WAITS: &[c_long] = &[libc::SYS_epoll_pwait];

/// A system call that has no time limit.
#[derive(Debug, PartialEq)]
enum Wait {
    /// A lock, a channel, a condition variable or a join.
    Futex,
    /// An async runtime with nothing to do and no timer, and the descriptor that it waits on.
    Epoll(RawFd),
}

/// Whether every thread is in such a wait. The caller has to know that the process is the only one of its job.
pub(super) fn waits_for_itself(process: pid_t) -> bool {
    // One thread may wake another between two readings, but not without adding to its count of switches.
    sleepers(process).is_some_and(|first| sleepers(process) == Some(first))
}

/// Each thread with its counts of context switches, if none of them can wake.
fn sleepers(process: pid_t) -> Option<Vec<String>> {
    let sleeper = |thread: fs::DirEntry| -> Option<String> {
        let status = fs::read_to_string(thread.path().join("status")).ok()?;
        if let Wait::Epoll(descriptor) = endless_wait(&fs::read_to_string(thread.path().join("syscall")).ok()?)? {
            hears_only_itself(process, descriptor)?.then_some(())?;
        }
        Some(status.lines().filter(|line| line.starts_with("Pid:") || line.contains("ctxt_switches")).collect())
    };
    fs::read_dir(format!("/proc/{process}/task")).ok()?.map(|thread| sleeper(thread.ok()?)).collect()
}

/// `call` is the number of a system call and then its arguments in hex, or `running`.
fn endless_wait(call: &str) -> Option<Wait> {
    let mut words = call.split_whitespace();
    let number: c_long = words.next()?.parse().ok()?;
    let mut argument = || u64::from_str_radix(words.next()?.strip_prefix("0x")?, 16).ok();
    let [first, second, _, timeout] = [argument()?, argument()?, argument()?, argument()?];
    if number == libc::SYS_futex {
        let operation = second as i32 & libc::FUTEX_CMD_MASK;
        (matches!(operation, libc::FUTEX_WAIT | libc::FUTEX_WAIT_BITSET) && timeout == 0).then_some(Wait::Futex)
    } else {
        (EPOLL_WAITS.contains(&number) && (timeout as i32) < 0).then_some(Wait::Epoll(first as RawFd))
    }
}

/// Whether all that the epoll instance watches is a runtime's means of waking itself.
fn hears_only_itself(process: pid_t, epoll: RawFd) -> Option<bool> {
    let kind = |descriptor: &str| fs::read_link(format!("/proc/{process}/fd/{descriptor}")).ok();
    let mut open = fs::read_dir(format!("/proc/{process}/fd")).ok()?.flatten();
    // Through an io_uring, the kernel itself writes to event counters.
    if open.any(|entry| fs::read_link(entry.path()).is_ok_and(|kind| kind.as_os_str() == "anon_inode:[io_uring]")) {
        return Some(false);
    }
    let is_own = |descriptor: &str| {
        kind(descriptor).is_some_and(|kind| kind.as_os_str() == "anon_inode:[eventfd]")
            || descriptor.parse().ok().and_then(|descriptor| peer_of(process, descriptor)) == Some(process)
    };
    let watched = fs::read_to_string(format!("/proc/{process}/fdinfo/{epoll}")).ok()?;
    Some(watched.lines().filter_map(|line| line.strip_prefix("tfd:")?.split_whitespace().next()).all(is_own))
}

/// The process at the other end of a Unix socket. Tokio always watches a pair of its own, for signals.
fn peer_of(process: pid_t, descriptor: RawFd) -> Option<pid_t> {
    // SAFETY: a result that is not negative is a new descriptor, which nothing else owns.
    let owned = |result: c_long| (result >= 0).then(|| unsafe { OwnedFd::from_raw_fd(result as RawFd) });
    // SAFETY: both calls take only numbers.
    let handle = owned(unsafe { libc::syscall(libc::SYS_pidfd_open, process, 0) })?;
    let socket = owned(unsafe { libc::syscall(libc::SYS_pidfd_getfd, handle.as_raw_fd(), descriptor, 0) })?;
    let mut peer = libc::ucred { pid: 0, uid: 0, gid: 0 };
    let mut length = size_of::<libc::ucred>() as libc::socklen_t;
    // SAFETY: both pointers outlive the call, and `length` is the size of `peer`.
    let result: i32 = unsafe {
        libc::getsockopt(socket.as_raw_fd(), libc::SOL_SOCKET, libc::SO_PEERCRED, (&raw mut peer).cast(), &mut length)
    };
    (result == 0).then_some(peer.pid)
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;
    use std::os::unix::net::UnixStream;

    use super::*;

    #[test]
    fn only_a_wait_without_a_time_limit_is_endless() {
        let (futex, epoll) = (libc::SYS_futex, libc::SYS_epoll_pwait);
        let cases = [
            (format!("{futex} 0x7f10 0x89 0x1 0x0 0x0 0xffffffff 0x7ffd 0x7f20\n"), Some(Wait::Futex)),
            (format!("{futex} 0x7f10 0x109 0x1 0x0 0x0 0xffffffff 0x7ffd 0x7f20\n"), Some(Wait::Futex)),
            (format!("{futex} 0x7f10 0x89 0x1 0x7ffd 0x0 0xffffffff 0x7ffd 0x7f20\n"), None),
            (format!("{futex} 0x7f10 0x81 0x1 0x0 0x0 0x0 0x7ffd 0x7f20\n"), None),
            (format!("{epoll} 0x3 0x55 0x400 0xffffffff 0x0 0x8 0x7ffd 0x7f20\n"), Some(Wait::Epoll(3))),
            (format!("{epoll} 0x3 0x55 0x400 0x0 0x0 0x8 0x7ffd 0x7f20\n"), None),
            (format!("{} 0x0 0x55 0x400 0xffffffff 0x0 0x0 0x7ffd 0x7f20\n", libc::SYS_read), None),
            ("-1 0x7ffd 0x7f20\n".to_owned(), None),
            ("running\n".to_owned(), None),
        ];
        for (call, wait) in cases {
            assert_eq!(endless_wait(&call), wait, "{call}");
        }
    }

    #[test]
    fn a_runtime_that_watches_a_timer_or_a_port_may_still_wake() {
        let own = std::process::id() as pid_t;
        // SAFETY: each call makes a new descriptor, and the event outlives its call.
        let hears_only = |watched: RawFd| unsafe {
            let epoll = OwnedFd::from_raw_fd(libc::epoll_create1(libc::EPOLL_CLOEXEC));
            let mut event = libc::epoll_event { events: libc::EPOLLIN as u32, u64: 0 };
            assert_eq!(libc::epoll_ctl(epoll.as_raw_fd(), libc::EPOLL_CTL_ADD, watched, &mut event), 0);
            hears_only_itself(own, epoll.as_raw_fd())
        };
        let counter = unsafe { OwnedFd::from_raw_fd(libc::eventfd(0, libc::EFD_CLOEXEC)) };
        let timer = unsafe { OwnedFd::from_raw_fd(libc::timerfd_create(libc::CLOCK_MONOTONIC, libc::TFD_CLOEXEC)) };
        let (port, pair) = (TcpListener::bind("127.0.0.1:0").unwrap(), UnixStream::pair().unwrap());
        assert_eq!(hears_only(counter.as_raw_fd()), Some(true));
        assert_eq!(hears_only(timer.as_raw_fd()), Some(false));
        assert_eq!(hears_only(port.as_raw_fd()), Some(false));
        // A container may refuse the look at a socket.
        assert_eq!(hears_only(pair.0.as_raw_fd()), Some(peer_of(own, port.as_raw_fd()).is_some()));
    }
}
