//! Limits the memory that commands really use, for those that `Limits::memory_bytes` would break: compilers, and
//! runtimes that reserve far more than they touch. It reads `/proc`, and does nothing where there is none.

use std::collections::HashMap;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{fs, thread};

const INTERVAL: Duration = Duration::from_millis(50);
/// As the kernel names them, in at most 15 bytes.
const COMPILERS: [&str; 12] = [
    "cargo",
    "rustc",
    "rustdoc",
    "clippy-driver",
    "rust-lld",
    "ld",
    "ld.lld",
    "mold",
    "cc1",
    "cc1plus",
    "clang",
    "javac",
];

struct Resident {
    id: i32,
    is_compiler: bool,
    bytes: u64,
}

/// Runs `work`, and kills any descendant but a compiler that holds more than `limit` bytes meanwhile.
/// Also returns the most that one of them was seen to hold.
pub fn watching_memory<T>(limit: u64, work: impl FnOnce() -> T) -> (T, u64) {
    let (working, done) = mpsc::channel::<()>();
    let watch = thread::spawn(move || {
        let mut peak: u64 = 0;
        while done.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
            for process in descendants().into_iter().filter(|process| !process.is_compiler) {
                peak = peak.max(process.bytes);
                if process.bytes > limit {
                    kill(process.id);
                }
            }
        }
        peak
    });
    let result = work();
    drop(working);
    (result, watch.join().unwrap_or(0))
}

/// The descendants of our children, which are the supervisors.
fn descendants() -> Vec<Resident> {
    let mut children: HashMap<i32, Vec<Resident>> = HashMap::new();
    for entry in fs::read_dir("/proc").into_iter().flatten().flatten() {
        if let Some((parent, process)) = entry.file_name().to_str().and_then(|id| read(id.parse().ok()?)) {
            children.entry(parent).or_default().push(process);
        }
    }
    let mut found = children.remove(&(std::process::id() as i32)).unwrap_or_default();
    let (supervisors, mut next) = (found.len(), 0);
    while let Some(parent) = found.get(next).map(|process| process.id) {
        found.extend(children.remove(&parent).unwrap_or_default());
        next += 1;
    }
    found.split_off(supervisors)
}

/// A process, with the id of its parent.
fn read(id: i32) -> Option<(i32, Resident)> {
    let status = fs::read(format!("/proc/{id}/status")).ok()?;
    let status = String::from_utf8_lossy(&status);
    let field = |name: &str| status.lines().find_map(|line| line.strip_prefix(name)).map(str::trim);
    let kilobytes: u64 = field("RssAnon:").and_then(|size| size.strip_suffix(" kB")?.parse().ok()).unwrap_or(0);
    let process = Resident { id, is_compiler: COMPILERS.contains(&field("Name:")?), bytes: kilobytes << 10 };
    Some((field("PPid:")?.parse().ok()?, process))
}

#[cfg(unix)]
fn kill(id: i32) {
    // SAFETY: sends a signal to one process, which was our descendant a moment ago.
    unsafe { libc::kill(id, libc::SIGKILL) };
}

#[cfg(not(unix))]
fn kill(_: i32) {}
