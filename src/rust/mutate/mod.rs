//! What to change. This module starts no process and knows nothing of switches.

mod branch;
mod context;
mod discover;
mod excerpt;
mod exclude_names;
mod filters;
mod fingerprint;
mod items;
mod locals;
mod markers;
mod omission;
mod operators;
mod patch;
mod planning;
mod shapes;
#[cfg(test)]
mod tests;
mod types;
mod walk;

pub use patch::patch;
pub use planning::plan;

use crate::base::model::{Judged, Mutant, PrunedMutant, SkippedConstruct, TargetFile};

/// The mutants in scope, and all that was left out. Every list is in source order.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// To be judged. Those in constants and `const fn` are among them.
    pub mutants: Vec<Mutant>,
    /// Dropped by a marker, an exclude or a filter, with status `skipped`.
    pub skipped: Vec<Judged>,
    pub pruned: Vec<PrunedMutant>,
    pub skipped_constructs: Vec<SkippedConstruct>,
    pub target_files: Vec<TargetFile>,
    /// One message for each mutation target that could not be read or parsed.
    pub unreadable: Vec<String>,
}
