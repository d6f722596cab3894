//! What differs between operating systems.

#[cfg(unix)]
mod family;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(all(unix, not(target_os = "linux")))]
mod posix;
#[cfg(unix)]
mod resource_limits;
#[cfg(not(target_os = "linux"))]
mod unconfined;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(target_os = "linux")]
use linux as kernel;
#[cfg(target_os = "linux")]
pub use linux::{adopt_orphans, can_confine, can_cut_network, is_deadlocked_group};
#[cfg(all(unix, not(target_os = "linux")))]
use posix as kernel;
#[cfg(not(target_os = "linux"))]
pub use unconfined::*;
#[cfg(windows)]
pub use windows::*;
#[cfg(unix)]
pub use {family::end_orphans, unix::*};
