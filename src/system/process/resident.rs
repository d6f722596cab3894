//! Limits the memory that commands really use, for those that `Limits::memory_bytes` would break: compilers, and
//! runtimes that reserve far more than they touch. It reads `/proc`, and does nothing where there is none.

use std::collections::HashMap;
use std::fs;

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

/// The most memory that a descendant other than a compiler holds now.
pub(super) fn largest_descendant() -> u64 {
    descendants().iter().filter(|process| !process.is_compiler).map(|process| process.bytes).max().unwrap_or(0)
}

fn descendants() -> Vec<Resident> {
    let mut children: HashMap<i32, Vec<Resident>> = HashMap::new();
    for entry in fs::read_dir("/proc").into_iter().flatten().flatten() {
        if let Some((parent, process)) = entry.file_name().to_str().and_then(|id| read(id.parse().ok()?)) {
            children.entry(parent).or_default().push(process);
        }
    }
    let mut found = children.remove(&(std::process::id() as i32)).unwrap_or_default();
    let mut next = 0;
    while let Some(parent) = found.get(next).map(|process| process.id) {
        found.extend(children.remove(&parent).unwrap_or_default());
        next += 1;
    }
    found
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
