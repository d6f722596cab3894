//! Runs the real binary on throwaway projects. One test binary, so that it is linked once.

#[cfg(unix)]
mod action;
mod cache;
mod checked;
mod command_line;
mod comment;
mod config;
mod evidence;
mod explain;
mod flags;
#[cfg(unix)]
mod git_setups;
mod heal;
#[cfg(unix)]
mod hook;
mod interruption;
mod list;
mod lost_kills;
#[cfg(unix)]
mod lsp;
mod misbehaviour;
#[cfg(unix)]
mod page;
mod probe;
#[cfg(unix)]
mod project_shapes;
#[cfg(unix)]
mod python;
mod ratchet;
mod report;
mod rounds;
#[cfg(unix)]
mod saved_files;
mod scan_files;
mod scan_lookups;
mod scope;
mod server;
pub mod support;
mod switches;
mod trust;
mod verify;
mod ways_down;
