//! What Linux adds: confinement, a subreaper that finds every descendant, and a look at deadlocks.
//!
//! Landlock confines writes to files and folders. Seccomp adds what Landlock does not see: attributes, and sockets.

mod attributes;
mod deadlock;
mod overlay;
mod process_table;
mod seccomp;

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::LazyLock;
use std::time::Duration;

use camino::Utf8PathBuf;
use landlock::{
    ABI, AccessFs, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr, RulesetError, path_beneath_rules,
};
use rustix::process::{Pid, getpid, set_child_subreaper};

pub(super) use attributes::AttributeGuard;
pub(super) use process_table::ProcessTable;

use super::family;
use crate::system::process::{Job, Limits};

pub(super) const BETWEEN_WEIGHINGS: Duration = Duration::from_millis(50);
/// Devices that hold no data. The last three serve tests that open a terminal of their own.
const HARMLESS_DEVICES: [&str; 8] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/ptmx", "/dev/pts", "/dev/tty"];

/// Whether `Limits::writable` has an effect on this machine.
pub fn can_confine() -> bool {
    ruleset(&[]).is_ok_and(|rules| Option::<OwnedFd>::from(rules).is_some())
}

/// Whether `Limits::no_network` can be had on this machine.
pub fn can_cut_network() -> bool {
    static WORKS: LazyLock<bool> = LazyLock::new(|| on_own_thread(seccomp::refuse_sockets).is_ok());
    *WORKS
}

/// Makes this process the parent of any descendant whose own parent ends.
pub fn adopt_orphans() {
    set_child_subreaper(Some(getpid())).ok();
}

fn ruleset(writable: &[Utf8PathBuf]) -> Result<RulesetCreated, RulesetError> {
    // Version 3 is the first to cover truncation. An older kernel enforces the part that it knows.
    let writes = AccessFs::from_write(ABI::V3);
    let paths = writable.iter().map(|path| path.as_str()).chain(HARMLESS_DEVICES);
    Ruleset::default().handle_access(writes)?.create()?.add_rules(path_beneath_rules(paths, writes))
}

/// Binds the calling thread, and all that it starts, for good.
pub(super) fn confine_thread(limits: &Limits) -> io::Result<()> {
    if let Some(writable) = &limits.writable {
        ruleset(writable).and_then(RulesetCreated::restrict_self).map_err(io::Error::other)?;
    }
    if limits.no_network { seccomp::refuse_sockets() } else { Ok(()) }
}

/// Confinement cannot be undone, but it binds only the thread that asks for it.
fn on_own_thread<T: Send>(work: impl FnOnce() -> io::Result<T> + Send) -> io::Result<T> {
    std::thread::scope(|threads| {
        let thread = std::thread::Builder::new().spawn_scoped(threads, work)?;
        thread.join().unwrap_or_else(|_| Err(io::ErrorKind::Other.into()))
    })
}

/// Starts `command` confined as `job` says. The job waits for the guard's answer whenever it changes an attribute.
pub(super) fn spawn(mut command: Command, job: &Job) -> io::Result<(Child, Option<AttributeGuard>)> {
    if !job.throwaway.is_empty() {
        return Ok((spawn_on_overlay(command, job.clone())?, None));
    }
    if job.limits.writable.is_none() && !job.limits.no_network {
        return Ok((command.spawn()?, None));
    }
    on_own_thread(|| {
        confine_thread(&job.limits)?;
        let guard = job.limits.writable.as_deref().and_then(AttributeGuard::bind_thread);
        Ok((command.spawn()?, guard))
    })
}

/// Needs no guard, since every mount but the writable ones is read-only.
fn spawn_on_overlay(mut command: Command, mut job: Job) -> io::Result<Child> {
    let enter = move || {
        let writable = job.limits.writable.get_or_insert_default();
        let overlaid = overlay::enter(&job.throwaway, writable)?;
        writable.extend(overlaid);
        // The folder that the child is in by now lies beneath the new mounts.
        std::env::set_current_dir(&job.folder)?;
        confine_thread(&job.limits)
    };
    // SAFETY: `enter` allocates, which after a fork is sound if no other thread held a lock. A supervisor's only other
    // threads are those of `on_own_thread`, which have been joined.
    unsafe { command.pre_exec(enter) }.spawn()
}

pub(super) fn resident_limit(limits: &Limits) -> Option<u64> {
    limits.resident_bytes
}

/// Whether `leader` is all that is left of its job, and can never go on.
pub(super) fn is_deadlocked(leader: Pid, processes: &mut ProcessTable) -> bool {
    let waits = || deadlock::waits_for_itself(leader);
    // The last child may have woken it on its way out.
    waits() && family::descendants(processes).iter().all(|process| process.id == leader) && waits()
}
