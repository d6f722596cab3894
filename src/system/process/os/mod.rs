//! What differs between operating systems.

#[cfg(target_os = "linux")]
mod deadlock;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(all(unix, not(target_os = "linux")))]
mod posix;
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
pub use {kernel::can_confine, unix::*};
