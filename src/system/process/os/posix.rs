//! Unix systems other than Linux, where a job is its process group and writes cannot be confined.

use std::io;

use camino::Utf8PathBuf;

pub fn can_confine() -> bool {
    false
}

pub(super) fn confine_thread(_: &[Utf8PathBuf]) -> io::Result<()> {
    Ok(())
}

pub(super) fn adopt_orphans() {}

pub(super) fn is_deadlocked(_: libc::pid_t) -> bool {
    false
}

pub(super) fn children() -> Vec<libc::pid_t> {
    Vec::new()
}
