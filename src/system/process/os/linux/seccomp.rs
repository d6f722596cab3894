//! Filters on system calls. A filter binds the thread that installs it, and all that the thread starts.

use std::io;
use std::mem::offset_of;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};

use libc::{BPF_ABS, BPF_ALU, BPF_AND, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_K, BPF_LD, BPF_RET, BPF_W};
use libc::{c_long, c_ulong, seccomp_data, seccomp_notif, seccomp_notif_resp, sock_filter};

/// The kernel's name for our calling convention (`AUDIT_ARCH_*`). The numbers of system calls hold only under it.
const ARCHITECTURE: Option<u32> = cfg_select! {
    all(target_arch = "x86_64", target_pointer_width = "64") => { Some(0xC000_003E) }
    all(target_arch = "aarch64", target_endian = "little") => { Some(0xC000_00B7) }
    _ => { None }
};
/// x86-64 gives the calls of its x32 convention numbers from here on.
const FIRST_FOREIGN_CALL: u32 = 0x4000_0000;

/// Matches a system call.
#[derive(Clone, Copy)]
pub(super) enum Pattern {
    Call(c_long),
    /// Only if the bits `mask` of the call's second argument have this value.
    WithSecondArgument {
        call: c_long,
        mask: u32,
        value: u32,
    },
}

/// Leaves the thread no socket but a connected pair, which leads nowhere else.
pub(super) fn refuse_sockets() -> io::Result<()> {
    // One of a pair of datagram sockets can send to any address, and an io_uring can open sockets by itself.
    let pair_of = |kind: i32| Pattern::WithSecondArgument { call: libc::SYS_socketpair, mask: 0xf, value: kind as u32 };
    let patterns = [
        Pattern::Call(libc::SYS_socket),
        Pattern::Call(libc::SYS_connect),
        Pattern::Call(libc::SYS_io_uring_setup),
        pair_of(libc::SOCK_DGRAM),
        pair_of(libc::SOCK_RAW),
    ];
    let refusal = libc::SECCOMP_RET_ERRNO | libc::EACCES as u32;
    install(&program(&patterns, refusal, libc::SECCOMP_RET_KILL_PROCESS)?, 0).map(drop)
}

/// Becomes readable when a thread waits in one of the calls that it was made for.
pub(super) struct Listener(pub OwnedFd);

impl Listener {
    /// Fails before Linux 5.0, and under another filter that has a listener.
    pub(super) fn bind_thread(patterns: &[Pattern]) -> io::Result<Listener> {
        let program = program(patterns, libc::SECCOMP_RET_USER_NOTIF, libc::SECCOMP_RET_ALLOW)?;
        let descriptor = install(&program, libc::SECCOMP_FILTER_FLAG_NEW_LISTENER)?;
        // SAFETY: with this flag the result is a new descriptor, which nothing else owns.
        Ok(Listener(unsafe { OwnedFd::from_raw_fd(descriptor) }))
    }

    /// Lets one waiting call go on, or fails it with the error number that `decide` gives.
    pub(super) fn answer(&self, decide: impl FnOnce(&seccomp_notif) -> Result<(), i32>) {
        let data = seccomp_data { nr: 0, arch: 0, instruction_pointer: 0, args: [0; 6] };
        let mut request = seccomp_notif { id: 0, pid: 0, flags: 0, data };
        // SAFETY: this request writes one `seccomp_notif`, and `request` outlives the call.
        if unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &raw mut request) } != 0 {
            // The caller has been killed meanwhile.
            return;
        }
        let (error, flags) = match decide(&request) {
            Ok(()) => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Err(number) => (-number, 0),
        };
        let mut response = seccomp_notif_resp { id: request.id, val: 0, error, flags };
        // SAFETY: this request reads one `seccomp_notif_resp`, and `response` outlives the call.
        unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &raw mut response) };
    }
}

/// A filter that gives `action` for the patterns, `foreign` for calls under another convention, and allows the rest.
fn program(patterns: &[Pattern], action: u32, foreign: u32) -> io::Result<Vec<sock_filter>> {
    let step = |code: u32, k: u32| sock_filter { code: code as u16, jt: 0, jf: 0, k };
    let load = |offset: usize| step(BPF_LD | BPF_W | BPF_ABS, offset as u32);
    let give = |action: u32| step(BPF_RET | BPF_K, action);
    let skip_unless = |test: u32, k: u32, steps: u8| sock_filter { jf: steps, ..step(BPF_JMP | test | BPF_K, k) };
    let load_number = load(offset_of!(seccomp_data, nr));

    let mut program = vec![
        load(offset_of!(seccomp_data, arch)),
        skip_unless(BPF_JEQ, ARCHITECTURE.ok_or(io::ErrorKind::Unsupported)?, 2),
        load_number,
        skip_unless(BPF_JGE, FIRST_FOREIGN_CALL, 1),
        give(foreign),
    ];
    for pattern in patterns {
        match *pattern {
            Pattern::Call(call) => program.extend([skip_unless(BPF_JEQ, call as u32, 1), give(action)]),
            Pattern::WithSecondArgument { call, mask, value } => program.extend([
                skip_unless(BPF_JEQ, call as u32, 5),
                load(offset_of!(seccomp_data, args) + size_of::<u64>()),
                step(BPF_ALU | BPF_AND | BPF_K, mask),
                skip_unless(BPF_JEQ, value, 1),
                give(action),
                load_number,
            ]),
        }
    }
    program.push(give(libc::SECCOMP_RET_ALLOW));
    Ok(program)
}

fn install(program: &[sock_filter], flags: c_ulong) -> io::Result<RawFd> {
    rustix::thread::set_no_new_privs(true)?;
    let program = libc::sock_fprog { len: program.len() as u16, filter: program.as_ptr().cast_mut() };
    // Without this flag, kernels before 5.16 would slow the tests down with defences against speculation.
    let flags = flags | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    // SAFETY: `program` gives the length and address of a slice that outlives the call, and the kernel only reads it.
    let result = unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &raw const program) };
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result as RawFd) }
}
