//! Files that a child inherits under a number that it knows.

use std::os::fd::{AsRawFd, OwnedFd, RawFd};

use rustix::io::{FdFlags, fcntl_dupfd_cloexec, fcntl_setfd};

/// A copy of `file` with that number, which children inherit. `None` if it cannot have the number.
pub(super) fn leave_open(file: OwnedFd, number: RawFd) -> Option<OwnedFd> {
    let copy = fcntl_dupfd_cloexec(file, number).ok().filter(|copy| copy.as_raw_fd() == number);
    copy.filter(|copy| fcntl_setfd(copy, FdFlags::empty()).is_ok())
}
