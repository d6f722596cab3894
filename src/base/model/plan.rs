//! What a run is going to judge.

use super::{Judged, Mutant, PrunedMutant, SkippedConstruct, TargetFile};

/// The mutants in scope, and all that was left out. Every list is in source order.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// To be judged. Those in constants are among them.
    pub mutants: Vec<Mutant>,
    /// Dropped by a marker, an exclude or a filter, with status `skipped`.
    pub skipped: Vec<Judged>,
    pub pruned: Vec<PrunedMutant>,
    pub skipped_constructs: Vec<SkippedConstruct>,
    pub target_files: Vec<TargetFile>,
    /// One message for each mutation target that could not be read or parsed.
    pub unreadable: Vec<String>,
}
