// The fork server. A test program runs this before `main`, and each fork then goes on to `main` as if it had just been
// loaded. It is compiled by the user's compiler, so it keeps to old, stable Rust.

use super::protocol::*;

unsafe extern "C" {
    fn _exit(status: i32) -> !;
    fn atoi(text: *const u8) -> i32;
    fn chdir(path: *const u8) -> i32;
    fn close(descriptor: i32) -> i32;
    fn fcntl(descriptor: i32, command: i32, ...) -> i32;
    fn fork() -> i32;
    fn getenv(name: *const i8) -> *const i8;
    fn getpid() -> i32;
    fn getppid() -> i32;
    fn open(path: *const i8, flags: i32, ...) -> i32;
    fn prctl(option: i32, ...) -> i32;
    fn putenv(setting: *mut u8) -> i32;
    fn read(descriptor: i32, buffer: *mut u8, length: usize) -> isize;
    fn setpgid(process: i32, group: i32) -> i32;
    fn strlen(text: *const u8) -> usize;
    fn unsetenv(name: *const u8) -> i32;
    fn waitpid(process: i32, status: *mut i32, options: i32) -> i32;
    fn write(descriptor: i32, buffer: *const u8, length: usize) -> isize;
}

const STATUS_FILE: &str = "/proc/self/status\0";
const SET_CHILD_SUBREAPER: i32 = 36;
const SET_STATUS_FLAGS: i32 = 4;
const NO_HANG: i32 = 1;

/// A fork's arguments and variables point into it for as long as the fork lives.
static mut REQUEST: [u8; LONGEST_REQUEST] = [0; LONGEST_REQUEST];

/// Returns in each fork, and at once in a process that is not to serve.
///
/// # Safety
///
/// Only glibc may call it, from `.init_array`, with the arguments of the process.
pub unsafe extern "C" fn serve(count: i32, arguments: *mut *mut u8) {
    // SAFETY: every string ends in a NUL, and each read stays within its buffer. There is no other thread, so nothing
    // else touches `REQUEST` or the environment, and a fork lacks nothing.
    unsafe {
        let supervisor = getenv(SUPERVISOR_VARIABLE.as_ptr().cast());
        if supervisor.is_null() || atoi(supervisor.cast()) != getppid() {
            return;
        }
        unsetenv(SUPERVISOR_VARIABLE.as_ptr());
        if !has_one_thread() || prctl(SET_CHILD_SUBREAPER, 1usize) != 0 {
            close(SOCKET);
            return;
        }
        let request: *mut u8 = core::ptr::addr_of_mut!(REQUEST).cast();
        loop {
            let mut length = [0u8; 4];
            receive(length.as_mut_ptr(), length.len());
            let length: usize = LONGEST_REQUEST.min(u32::from_ne_bytes(length) as usize);
            receive(request, length);
            match fork() {
                0 => return become_job(request, request.add(length), count as usize, arguments),
                -1 => _exit(1),
                child => report_end_of(child),
            }
        }
    }
}

/// A shared library may have started threads, which a fork would lose.
fn has_one_thread() -> bool {
    let (mut status, line) = ([0u8; 4096], b"\nThreads:\t1\n");
    // SAFETY: the path ends in a NUL, the read stays within the buffer, and both calls refuse a bad descriptor.
    unsafe {
        let descriptor: i32 = open(STATUS_FILE.as_ptr().cast(), 0);
        read(descriptor, status.as_mut_ptr(), status.len());
        close(descriptor);
    }
    status.windows(line.len()).any(|window| window == line)
}

/// Ends the server if the supervisor has gone.
///
/// # Safety
///
/// `buffer` has room for `length` bytes.
unsafe fn receive(buffer: *mut u8, length: usize) {
    let mut done: usize = 0;
    while done < length {
        // SAFETY: the caller vouches for the room.
        match unsafe { read(SOCKET, buffer.add(done), length - done) } {
            count if count > 0 => done += count as usize,
            // SAFETY: it takes any status.
            _ => unsafe { _exit(0) },
        }
    }
}

fn reply(kind: i32, value: i32) {
    // SAFETY: the array holds those eight bytes.
    unsafe { write(SOCKET, [kind, value].as_ptr().cast(), 8) };
}

fn report_end_of(child: i32) {
    let (mut status, mut other): (i32, i32) = (0, 0);
    // SAFETY: each wait writes one `i32`.
    unsafe {
        loop {
            match waitpid(-1, &mut status, 0) {
                -1 => _exit(1),
                ended if ended == child => break,
                _ => {}
            }
        }
        while waitpid(-1, &mut other, NO_HANG) > 0 {}
        // Waiting fails once no child is left, and every orphan of the fork is a child of ours.
        reply(if waitpid(-1, &mut other, NO_HANG) < 0 { ENDED } else { ENDED_WITH_ORPHANS }, status);
    }
}

/// # Safety
///
/// A request lies from `text` to `end`, and `arguments` has `count` entries and a null one.
unsafe fn become_job(mut text: *mut u8, end: *mut u8, count: usize, arguments: *mut *mut u8) {
    // SAFETY: each string of a request ends in a NUL before `end`, and no index is above `count`.
    unsafe {
        // An earlier job may have removed the folder, which has been made anew since.
        if setpgid(0, 0) != 0 || chdir(text) != 0 {
            _exit(1);
        }
        text = text.add(strlen(text) + 1);
        while *text != 0 {
            // glibc takes a name without a value as one to remove.
            putenv(text);
            text = text.add(strlen(text) + 1);
        }
        text = text.add(1);
        let mut index: usize = 1;
        while text < end && index < count {
            *arguments.add(index) = text;
            text = text.add(strlen(text) + 1);
            index += 1;
        }
        *arguments.add(index) = core::ptr::null_mut();
        // All forks write to one pipe, which an earlier one may have made non-blocking.
        fcntl(1, SET_STATUS_FLAGS, 0);
        reply(STARTED, getpid());
        close(SOCKET);
    }
}
