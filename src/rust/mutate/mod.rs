//! What to change. This module starts no process and knows nothing of switches.

mod branch;
mod context;
mod discover;
mod exclude_names;
mod filters;
mod fingerprint;
mod items;
mod locals;
mod macros;
mod markers;
mod omission;
mod operators;
mod planning;
mod shapes;
#[cfg(test)]
mod tests;
mod types;
mod walk;

pub use planning::{plan, plan_whole_files};
