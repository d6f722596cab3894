//! What Linux adds: Landlock confines a job's writes, and a subreaper finds every descendant.

use std::os::fd::OwnedFd;
use std::{fs, io};

use camino::Utf8PathBuf;
use landlock::{
    ABI, AccessFs, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr, RulesetError, path_beneath_rules,
};

const HARMLESS_DEVICES: [&str; 4] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/urandom"];

/// Whether `Limits::writable` has an effect on this machine.
pub fn can_confine() -> bool {
    ruleset(&[]).is_ok_and(|rules| Option::<OwnedFd>::from(rules).is_some())
}

fn ruleset(writable: &[Utf8PathBuf]) -> Result<RulesetCreated, RulesetError> {
    // Version 3 is the first to cover truncation. An older kernel enforces the part that it knows.
    let writes = AccessFs::from_write(ABI::V3);
    let paths = writable.iter().map(|path| path.as_str()).chain(HARMLESS_DEVICES);
    Ruleset::default().handle_access(writes)?.create()?.add_rules(path_beneath_rules(paths, writes))
}

/// Binds the calling thread, and all that it starts, for good.
pub(super) fn confine_thread(writable: &[Utf8PathBuf]) -> io::Result<()> {
    ruleset(writable).and_then(RulesetCreated::restrict_self).map(drop).map_err(io::Error::other)
}

/// Makes this process the parent of any descendant whose own parent ends.
pub(super) fn adopt_orphans() {
    // SAFETY: sets a flag on this process.
    unsafe { libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) };
}

/// Whether `leader` is all that is left of its job, and can never go on.
pub(super) fn is_deadlocked(leader: libc::pid_t) -> bool {
    let waits = || super::deadlock::waits_for_itself(leader);
    // The last child may have woken it on its way out.
    waits() && children() == [leader] && children_of(leader).is_empty() && waits()
}

pub(super) fn children() -> Vec<libc::pid_t> {
    children_of(std::process::id() as libc::pid_t)
}

fn children_of(parent: libc::pid_t) -> Vec<libc::pid_t> {
    let parent = parent.to_string();
    let child = |entry: fs::DirEntry| -> Option<libc::pid_t> {
        let id: libc::pid_t = entry.file_name().to_str()?.parse().ok()?;
        let status = fs::read(entry.path().join("stat")).ok()?;
        // The name before the last `)` may hold anything. The state and the parent follow it.
        (String::from_utf8_lossy(&status).rsplit_once(')')?.1.split_whitespace().nth(1)? == parent).then_some(id)
    };
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(child).collect()
}
