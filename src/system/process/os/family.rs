//! Finds, weighs and ends the processes that a job has started.

use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, waitpid};

use super::kernel::ProcessTable;

/// How long to wait for killed processes. One stuck in the kernel must not stop the run.
pub(super) const KILL_TIMEOUT: Duration = Duration::from_secs(5);
/// Programs that are exempt from `Limits::resident_bytes`, by the first 15 bytes of their names.
const COMPILERS: [&str; 13] = [
    "cargo",
    "rustc",
    "rustdoc",
    "clippy-driver",
    "rust-lld",
    "ld",
    "ld.lld",
    "ld.gold",
    "mold",
    "cc1",
    "cc1plus",
    "clang",
    "javac",
];

pub(super) struct Process {
    pub id: Pid,
    pub parent: Option<Pid>,
    pub session: Option<Pid>,
    pub name: String,
}

/// The descendants of this process.
pub(super) fn descendants(table: &mut ProcessTable) -> Vec<Process> {
    let mut others = table.read();
    let mut found: Vec<Process> = Vec::new();
    let mut parents = vec![getpid()];
    while let Some(parent) = parents.pop() {
        for child in others.extract_if(.., |process| process.parent == Some(parent)) {
            parents.push(child.id);
            found.push(child);
        }
    }
    found
}

/// The most memory that a descendant other than a compiler holds now.
pub(super) fn largest_descendant(table: &mut ProcessTable) -> u64 {
    let weighed = descendants(table).into_iter().filter(|process| !COMPILERS.contains(&process.name.as_str()));
    weighed.filter_map(|process| table.resident_bytes(process.id)).max().unwrap_or(0)
}

/// Ends what the supervisor with the id `dead` left running. `supervisors` are the ids of the others.
///
/// A job stays in its supervisor's session. A process that has left that too is found only where we adopt orphans:
/// it is then our child, and unlike the children that we start ourselves it is not in our session.
pub fn end_orphans(dead: u32, supervisors: &[u32]) {
    let number = |id: Pid| id.as_raw_nonzero().get().unsigned_abs();
    let mut table = ProcessTable::default();
    let own_id = getpid();
    // In a container our session can lie outside the namespace, and have no id.
    let own_session = table.read().into_iter().find(|process| process.id == own_id).and_then(|own| own.session);
    let is_orphan = |process: &Process| {
        let is_adopted = process.parent == Some(own_id) && process.session != own_session;
        process.session.map(number) == Some(dead) || is_adopted && !supervisors.contains(&number(process.id))
    };
    let deadline = Instant::now() + KILL_TIMEOUT;
    while Instant::now() < deadline {
        let orphans: Vec<Process> = table.read().into_iter().filter(is_orphan).collect();
        if orphans.is_empty() {
            return;
        }
        for orphan in orphans {
            kill_process(orphan.id, Signal::KILL).ok();
            waitpid(Some(orphan.id), WaitOptions::NOHANG).ok();
        }
        std::thread::sleep(Duration::from_millis(2));
    }
}
