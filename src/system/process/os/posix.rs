//! Unix systems other than Linux, where a job is its process group and cannot be confined.

use std::io;
use std::os::fd::BorrowedFd;
use std::process::{Child, Command};
use std::time::Duration;

use rustix::process::Pid;
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

use super::family::Process;
use crate::system::process::{Job, Limits};

/// Reading the table of processes is dear here.
pub(super) const BETWEEN_WEIGHINGS: Duration = Duration::from_millis(200);

/// `Limits::memory_bytes` cannot be left to the kernel, so it counts as a limit on resident memory too.
pub(super) fn resident_limit(limits: &Limits) -> Option<u64> {
    limits.resident_bytes.into_iter().chain(limits.memory_bytes).min()
}

pub(super) fn is_deadlocked(_: Pid, _: &[Pid], _: &mut ProcessTable) -> bool {
    false
}

#[derive(Default)]
pub(super) struct Launcher {}

impl Launcher {
    pub(super) fn spawn(&self, mut command: Command, _: &Job) -> io::Result<Child> {
        command.spawn()
    }

    pub(super) fn requests(&self) -> Option<BorrowedFd<'_>> {
        None
    }

    pub(super) fn answer(&self, _: &Limits) {}
}

#[derive(Default)]
pub(super) struct ProcessTable(Option<System>);

impl ProcessTable {
    pub(super) fn read(&mut self) -> Vec<Process> {
        let Some(system) = self.system() else { return Vec::new() };
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, ProcessRefreshKind::nothing().with_memory());
        let id = |id: sysinfo::Pid| Pid::from_raw(id.as_u32().try_into().ok()?);
        let describe = |process: &sysinfo::Process| {
            Some(Process {
                id: id(process.pid())?,
                parent: process.parent().and_then(id),
                session: process.session_id().and_then(id),
                name: process.name().to_string_lossy().into_owned(),
            })
        };
        system.processes().values().filter_map(describe).collect()
    }

    pub(super) fn resident_bytes(&mut self, id: Pid) -> Option<u64> {
        Some(self.system()?.process(sysinfo::Pid::from_u32(id.as_raw_nonzero().get().unsigned_abs()))?.memory())
    }

    fn system(&mut self) -> Option<&mut System> {
        self.0 = self.0.take().or_else(|| System::new().ok());
        self.0.as_mut()
    }
}
