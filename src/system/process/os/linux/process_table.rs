//! The processes that could be descendants of this one, from `/proc`.

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::DirEntryExt;

use rustix::process::Pid;

use crate::system::process::os::family::Process;

#[derive(Default)]
pub struct ProcessTable {
    /// Processes that are older than this one, and so need not be read again. An id that is used anew gets another
    /// inode in `/proc`.
    older: HashSet<(i32, u64)>,
}

impl ProcessTable {
    pub fn read(&mut self) -> Vec<Process> {
        let own_start = procfs::process::Process::myself().and_then(|own| own.stat()).map_or(0, |own| own.starttime);
        let mut younger = Vec::new();
        for entry in fs::read_dir("/proc").into_iter().flatten().flatten() {
            let Some(id) = entry.file_name().to_str().and_then(|name| name.parse().ok()) else { continue };
            if self.older.contains(&(id, entry.ino())) {
                continue;
            }
            let Ok(stat) = procfs::process::Process::new(id).and_then(|process| process.stat()) else { continue };
            if stat.starttime < own_start {
                self.older.insert((id, entry.ino()));
            } else if let Some(id) = Pid::from_raw(id) {
                // A process that is being removed shows a session of -1.
                let [parent, session] = [stat.ppid, stat.session].map(|id| Pid::from_raw(id.max(0)));
                younger.push(Process { id, parent, session, name: stat.comm });
            }
        }
        younger
    }

    /// Without the files that it has mapped, which the kernel can drop at any time.
    pub fn resident_bytes(&mut self, id: Pid) -> Option<u64> {
        let pages = procfs::process::Process::new(id.as_raw_nonzero().get()).ok()?.statm().ok()?;
        Some(pages.resident.saturating_sub(pages.shared) * procfs::page_size())
    }
}
