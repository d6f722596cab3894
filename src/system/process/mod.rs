//! The one door to child processes. No process started here outlives its job.

mod job;
mod os;
mod output;
mod resident;
mod signals;
mod supervisor;

pub use job::{Ending, Finished, Job, Limits};
pub use os::{can_confine, free_bytes, hand_over, link_program, symlink};
pub use signals::{check_interrupt, interrupted, watch_signals};
pub use supervisor::{SUPERVISOR_ARGUMENT, Supervisor, serve};

#[allow(dead_code)]
pub fn can_cut_network() -> bool {
    false
}

pub fn can_overlay() -> bool {
    false
}
