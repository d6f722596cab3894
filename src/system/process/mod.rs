//! The one door to child processes. No process started here outlives its job.

#[cfg(unix)]
mod descriptors;
mod forks;
mod job;
mod os;
mod output;
mod signals;
mod supervisor;
#[cfg(test)]
pub mod tests;

pub use forks::server_source as fork_server_source;
pub use job::{Ending, Finished, Job, Limits, output_of};
pub use os::{can_confine, can_cut_network, hand_over, is_deadlocked_group};
pub use signals::*;
pub use supervisor::{SUPERVISOR_ARGUMENT, Supervisor, can_overlay, serve};
