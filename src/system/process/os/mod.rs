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
