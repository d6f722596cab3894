//! What Linux adds: confinement, a subreaper that finds every descendant, and a look at deadlocks.
//!
//! Landlock confines writes to files and folders. Seccomp adds what Landlock does not see: attributes, and sockets.

mod attributes;
mod deadlock;
mod overlay;
mod process_table;
mod seccomp;

use std::cell::OnceCell;
use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::LazyLock;
use std::time::Duration;

use camino::Utf8PathBuf;
use landlock::{
    ABI, AccessFs, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr, RulesetError, path_beneath_rules,
};
use rustix::process::{Pid, getpid, set_child_subreaper};

use attributes::AttributeGuard;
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

/// Starts a supervisor's jobs, confined as they say.
#[derive(Default)]
pub(super) struct Launcher {
    /// Made for the first job whose writes are confined.
    guard: OnceCell<Option<AttributeGuard>>,
}

impl Launcher {
    pub(super) fn spawn(&self, mut command: Command, job: &Job) -> io::Result<Child> {
        if !job.throwaway.is_empty() {
            return spawn_on_overlay(command, job.clone());
        }
        if job.limits.writable.is_none() && !job.limits.no_network {
            return command.spawn();
        }
        let limits = job.limits.clone();
        let mut confined = move || on_own_thread(|| confine_thread(&limits).and_then(|()| command.spawn()));
        match job.limits.writable.as_ref().and_then(|_| self.guard.get_or_init(AttributeGuard::start).as_ref()) {
            Some(guard) => guard.run(confined),
            None => confined(),
        }
    }

    /// Becomes readable when the job wants to change a file's attributes, and waits for an `answer`.
    pub(super) fn requests(&self) -> Option<BorrowedFd<'_>> {
        self.guard.get()?.as_ref().map(AttributeGuard::requests)
    }

    pub(super) fn answer(&self, limits: &Limits) {
        if let Some(Some(guard)) = self.guard.get() {
            guard.answer(limits.writable.as_deref().unwrap_or_default());
        }
    }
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
    // SAFETY: after the fork, `enter` must need no lock that another thread held. A supervisor's only other thread is
    // the guard's, which between jobs touches nothing but its channel and the allocator, and `fork` looks after that.
    unsafe { command.pre_exec(enter) }.spawn()
}

pub(super) fn resident_limit(limits: &Limits) -> Option<u64> {
    limits.resident_bytes
}

/// Whether `leader` is all that is left of its job, and can never go on. Fork `servers` are no part of a job.
pub(super) fn is_deadlocked(leader: Pid, servers: &[Pid], processes: &mut ProcessTable) -> bool {
    let is_known = |process: &family::Process| process.id == leader || servers.contains(&process.id);
    deadlock::is_deadlocked(leader, || family::descendants(processes).iter().all(is_known))
}

/// Whether the process `id`, which leads a group and is not a job of ours, is alone in it and can never go on.
pub fn is_deadlocked_group(id: i32) -> bool {
    let is_kin = |other: procfs::process::Stat| other.pid != id && (other.pgrp == id || other.ppid == id);
    let is_alone =
        || procfs::process::all_processes().is_ok_and(|all| !all.flatten().flat_map(|it| it.stat()).any(is_kin));
    Pid::from_raw(id).is_some_and(|leader| deadlock::is_deadlocked(leader, is_alone))
}
