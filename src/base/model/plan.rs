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

impl Plan {
    /// Takes in the plan for other files.
    pub fn join(&mut self, other: Plan) {
        self.mutants.extend(other.mutants);
        self.mutants.sort_by(|one, other| one.file.cmp(&other.file));
        self.skipped.extend(other.skipped);
        self.skipped.sort_by(|one, other| one.mutant.file.cmp(&other.mutant.file));
        self.pruned.extend(other.pruned);
        self.pruned.sort_by(|one, other| one.file.cmp(&other.file));
        self.skipped_constructs.extend(other.skipped_constructs);
        self.skipped_constructs.sort();
        self.target_files.extend(other.target_files);
        self.target_files.sort();
        self.unreadable.extend(other.unreadable);
    }
}
