//! What differs between operating systems.

#[cfg(unix)]
mod family;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(all(unix, not(target_os = "linux")))]
mod posix;
#[cfg(unix)]
mod resource_limits;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(target_os = "linux")]
use linux as kernel;
#[cfg(all(unix, not(target_os = "linux")))]
use posix as kernel;
#[cfg(windows)]
pub use windows::*;
#[cfg(unix)]
pub use {
    family::end_orphans,
    kernel::{adopt_orphans, can_confine, can_cut_network},
    unix::*,
};

/// Whether the process `id`, which leads a group and is not a job of ours, is alone in it and can never go on.
#[cfg(not(target_os = "linux"))]
pub fn is_deadlocked_group(_id: i32) -> bool {
    false
}

#[cfg(target_os = "linux")]
pub use linux::is_deadlocked_group;
