//! Tells, from `/proc`, that a process waits for something which only it could bring about.
//!
//! Whatever cannot be read or is not understood counts against a deadlock, and the time limit then decides.

use std::collections::HashSet;
use std::fs;
use std::net::{SocketAddr, TcpStream};
use std::os::fd::{AsRawFd, OwnedFd, RawFd};

use libc::c_long;
use nix::sys::socket::{SockType, getsockopt, sockopt};
use nix::sys::time::TimeVal;
use procfs::process::{FDTarget, Process, Syscall, Task};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open};

const EPOLL_WAITS: &[c_long] = &[
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    libc::SYS_epoll_wait,
    libc::SYS_epoll_pwait,
];
const RECEIVES: [c_long; 5] =
    [libc::SYS_read, libc::SYS_readv, libc::SYS_recvfrom, libc::SYS_recvmsg, libc::SYS_accept4];

/// A system call that was given no time limit.
#[derive(Debug, PartialEq)]
enum Wait {
    /// A lock, a channel, a condition variable or a join.
    Futex,
    /// An async runtime with nothing to do and no timer, and the descriptor that it waits on.
    Epoll(RawFd),
    /// For data or a connection on this descriptor.
    Receive(RawFd),
}

/// Whether the process can never go on. `is_alone` tells whether it is the only one of its job.
pub(super) fn is_deadlocked(id: Pid, is_alone: impl FnOnce() -> bool) -> bool {
    // The last child may have woken it on its way out.
    waits_for_itself(id) && is_alone() && waits_for_itself(id)
}

/// Whether every thread is in a wait that nothing outside the process can end.
fn waits_for_itself(id: Pid) -> bool {
    let Ok(process) = Process::new(id.as_raw_nonzero().get()) else { return false };
    let Some(before) = sleepers(&process) else { return false };
    let Some(descriptors) = Descriptors::of(&process, id) else { return false };
    // One thread may wake another while we look, but not without adding to its count of switches.
    before.iter().all(|(_, wait)| descriptors.cannot_end(wait) == Some(true)) && sleepers(&process) == Some(before)
}

/// Each thread's id, count of context switches and wait, if all of them wait without a time limit.
fn sleepers(process: &Process) -> Option<Vec<((i32, u64), Wait)>> {
    let sleeper = |thread: Task| {
        let status = thread.status().ok()?;
        let switches = status.voluntary_ctxt_switches? + status.nonvoluntary_ctxt_switches?;
        let Syscall::Blocked { syscall_number, argument_registers, .. } = thread.syscall().ok()? else { return None };
        Some(((thread.tid, switches), endless_wait(syscall_number as c_long, argument_registers)?))
    };
    process.tasks().ok()?.map(|thread| sleeper(thread.ok()?)).collect()
}

fn endless_wait(call: c_long, [first, second, _, timeout, ..]: [u64; 6]) -> Option<Wait> {
    if call == libc::SYS_futex {
        let operation = second as i32 & libc::FUTEX_CMD_MASK;
        (matches!(operation, libc::FUTEX_WAIT | libc::FUTEX_WAIT_BITSET) && timeout == 0).then_some(Wait::Futex)
    } else if EPOLL_WAITS.contains(&call) {
        ((timeout as i32) < 0).then_some(Wait::Epoll(first as RawFd))
    } else {
        RECEIVES.contains(&call).then_some(Wait::Receive(first as RawFd))
    }
}

/// What a process has open.
struct Descriptors {
    process: Pid,
    open: Vec<(RawFd, FDTarget)>,
    /// The local and the remote end of each of its connections that has nothing left to send.
    idle_connections: HashSet<[SocketAddr; 2]>,
}

impl Descriptors {
    fn of(process: &Process, id: Pid) -> Option<Descriptors> {
        let open: Vec<_> = process.fd().ok()?.flatten().map(|descriptor| (descriptor.fd, descriptor.target)).collect();
        let all = Descriptors { process: id, open, idle_connections: HashSet::new() };
        let sockets = all.open.iter().filter(|(_, target)| matches!(target, FDTarget::Socket(_)));
        let idle_connections = sockets.filter_map(|(descriptor, _)| idle_ends(&all.tcp_socket(*descriptor)?)).collect();
        Some(Descriptors { idle_connections, ..all })
    }

    /// Whether nothing outside the process can end `wait`.
    fn cannot_end(&self, wait: &Wait) -> Option<bool> {
        match *wait {
            Wait::Futex => Some(true),
            Wait::Receive(descriptor) => {
                let timeout = getsockopt(&self.copy_of(descriptor)?, sockopt::ReceiveTimeout).ok()?;
                Some(timeout == TimeVal::new(0, 0) && self.hears_only_itself(descriptor)?)
            }
            Wait::Epoll(epoll) => {
                // Through an io_uring, the kernel itself writes to event counters.
                let has_ring = self.open.iter().any(|(_, target)| *target == FDTarget::AnonInode("[io_uring]".into()));
                let listing =
                    fs::read_to_string(format!("/proc/{}/fdinfo/{epoll}", self.process.as_raw_nonzero())).ok()?;
                let mut watched =
                    listing.lines().filter_map(|line| line.strip_prefix("tfd:")?.split_whitespace().next());
                let is_own = |number: &str| number.parse().ok().and_then(|it| self.hears_only_itself(it)) == Some(true);
                Some(!has_ring && watched.all(is_own))
            }
        }
    }

    /// Whether `descriptor` is a runtime's means of waking itself, or a socket whose other end the process holds.
    fn hears_only_itself(&self, descriptor: RawFd) -> Option<bool> {
        match &self.open.iter().find(|(number, _)| *number == descriptor)?.1 {
            FDTarget::AnonInode(kind) => Some(kind == "[eventfd]"),
            FDTarget::Socket(_) => match self.tcp_socket(descriptor) {
                Some(socket) => self.is_own_tcp(&socket),
                None => self.is_own_pair(descriptor),
            },
            _ => Some(false),
        }
    }

    /// Each socket is asked itself, since the tables in `/proc/net` cover the whole machine and are dear to read.
    fn tcp_socket(&self, descriptor: RawFd) -> Option<TcpStream> {
        let socket = TcpStream::from(self.copy_of(descriptor)?);
        (socket.local_addr().is_ok() && getsockopt(&socket, sockopt::SockType).ok()? == SockType::Stream)
            .then_some(socket)
    }

    fn is_own_tcp(&self, socket: &TcpStream) -> Option<bool> {
        if getsockopt(socket, sockopt::AcceptConn).ok()? {
            // Only this machine can reach the port, and the job has no other process to connect to it.
            return Some(socket.local_addr().ok()?.ip().to_canonical().is_loopback());
        }
        let [local, remote] = idle_ends(socket)?;
        let has_heard_last = poll(&mut [PollFd::new(socket, PollFlags::RDHUP)], Some(&Timespec::default())) == Ok(1);
        Some(has_heard_last || self.idle_connections.contains(&[remote, local]))
    }

    /// Whether the process itself made the other end of a Unix socket. Tokio always watches such a pair, for signals.
    fn is_own_pair(&self, descriptor: RawFd) -> Option<bool> {
        let peer = getsockopt(&self.copy_of(descriptor)?, sockopt::PeerCredentials).ok()?;
        Some(peer.pid() == self.process.as_raw_nonzero().get())
    }

    /// A container may refuse this.
    fn copy_of(&self, descriptor: RawFd) -> Option<OwnedFd> {
        pidfd_getfd(pidfd_open(self.process, PidfdFlags::empty()).ok()?, descriptor, PidfdGetfdFlags::empty()).ok()
    }
}

/// `None` while bytes are still on their way, since they will wake the other end.
fn idle_ends(socket: &TcpStream) -> Option<[SocketAddr; 2]> {
    let mut unsent: libc::c_int = 0;
    // SAFETY: the descriptor is open, and this request writes one `int`.
    let is_idle = unsafe { libc::ioctl(socket.as_raw_fd(), libc::TIOCOUTQ, &mut unsent) } == 0 && unsent == 0;
    let plain = |address: SocketAddr| SocketAddr::new(address.ip().to_canonical(), address.port());
    is_idle.then_some([socket.local_addr().ok()?, socket.peer_addr().ok()?].map(plain))
}

#[cfg(test)]
mod tests {
    use std::net::{TcpListener, UdpSocket};
    use std::os::fd::{AsFd, BorrowedFd};
    use std::os::unix::net::UnixStream;
    use std::time::Duration;

    use rustix::event::{EventfdFlags, epoll, eventfd};

    use super::*;

    #[test]
    fn only_a_wait_without_a_time_limit_is_endless() {
        let cases = [
            (libc::SYS_futex, [0x7f10, 0x89, 1, 0], Some(Wait::Futex)),
            (libc::SYS_futex, [0x7f10, 0x109, 1, 0], Some(Wait::Futex)),
            (libc::SYS_futex, [0x7f10, 0x89, 1, 0x7ffd], None),
            (libc::SYS_futex, [0x7f10, 0x81, 1, 0], None),
            (libc::SYS_epoll_pwait, [3, 0x55, 0x400, 0xffff_ffff], Some(Wait::Epoll(3))),
            (libc::SYS_epoll_pwait, [3, 0x55, 0x400, 0], None),
            (libc::SYS_recvfrom, [4, 0x55, 0x400, 0], Some(Wait::Receive(4))),
            (libc::SYS_clock_nanosleep, [0, 0, 0x55, 0], None),
        ];
        for (call, [a, b, c, d], wait) in cases {
            assert_eq!(endless_wait(call, [a, b, c, d, 0, 0]), wait, "{call}");
        }
    }

    fn is_endless(wait: Wait) -> bool {
        let descriptors = Descriptors::of(&Process::myself().unwrap(), rustix::process::getpid()).unwrap();
        descriptors.cannot_end(&wait) == Some(true)
    }

    fn is_endless_to_watch(watched: BorrowedFd) -> bool {
        let runtime = epoll::create(epoll::CreateFlags::CLOEXEC).unwrap();
        epoll::add(&runtime, watched, epoll::EventData::new_u64(0), epoll::EventFlags::IN).unwrap();
        is_endless(Wait::Epoll(runtime.as_raw_fd()))
    }

    #[test]
    fn a_wait_is_endless_only_if_the_process_holds_the_other_end() {
        let port = TcpListener::bind("127.0.0.1:0").unwrap();
        let client = TcpStream::connect(port.local_addr().unwrap()).unwrap();
        assert!(!is_endless_to_watch(client.as_fd()), "nobody holds the other end yet");
        let server = port.accept().unwrap();
        assert!(is_endless_to_watch(client.as_fd()) && is_endless_to_watch(port.as_fd()));
        assert!(is_endless_to_watch(eventfd(0, EventfdFlags::CLOEXEC).unwrap().as_fd()));
        assert!(!is_endless_to_watch(UdpSocket::bind("127.0.0.1:0").unwrap().as_fd()));
        assert!(!is_endless_to_watch(std::io::pipe().unwrap().0.as_fd()));

        let pair = UnixStream::pair().unwrap();
        assert!(is_endless_to_watch(pair.0.as_fd()) && is_endless(Wait::Receive(client.as_raw_fd())));
        client.set_read_timeout(Some(Duration::from_secs(9))).unwrap();
        assert!(!is_endless(Wait::Receive(client.as_raw_fd())));
        drop(server);
        assert_eq!(client.peek(&mut [0]).unwrap(), 0);
        assert!(is_endless_to_watch(client.as_fd()), "the other end has said its last");
    }
}
