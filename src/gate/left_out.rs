//! The mutants that do not count in the score, and why.

use std::collections::BTreeMap;

use strum::Display;

use crate::base::collections::grouped;
use crate::base::model::{Judged, Outcome, Reason, Status};

/// What a reader can do something about comes first. Each is shown as a phrase to follow a count of mutants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display)]
pub enum LeftOut {
    #[strum(to_string = "lost to a runner error")]
    Error,
    #[strum(to_string = "not reached before the run ended")]
    NotRun,
    #[strum(to_string = "switched off by `cfg` (try --features or --all-features)")]
    NotCompiled,
    #[strum(to_string = "in need of a build each (measure with --verify)")]
    NeedsVerify,
    #[strum(to_string = "admitted with a reason on record")]
    Admitted,
    #[strum(to_string = "skipped by a marker in the source")]
    Marker,
    #[strum(to_string = "skipped by --exclude or --exclude-re")]
    Excluded,
    #[strum(to_string = "dropped by a filter as not worth a test")]
    Filter,
    #[strum(to_string = "rejected by the compiler")]
    Unviable,
}

impl LeftOut {
    /// `None` for a mutant that counts.
    pub fn of(outcome: &Outcome) -> Option<LeftOut> {
        Some(match (outcome.status, outcome.reason) {
            (Status::Killed | Status::TimedOut, _) => return None,
            (Status::Survived | Status::NoCoverage, _) => return outcome.admitted.as_ref().map(|_| LeftOut::Admitted),
            (Status::Unviable, _) => LeftOut::Unviable,
            (Status::NotCompiled, _) => LeftOut::NotCompiled,
            (Status::Error, _) => LeftOut::Error,
            (Status::Skipped, Some(Reason::NeedsVerify)) => LeftOut::NeedsVerify,
            (Status::Skipped, Some(Reason::Marker)) => LeftOut::Marker,
            (Status::Skipped, Some(Reason::Excluded)) => LeftOut::Excluded,
            (Status::Skipped, Some(Reason::Filter)) => LeftOut::Filter,
            (Status::Skipped, _) => LeftOut::NotRun,
        })
    }

    /// The run meant to judge the mutant, and failed.
    pub fn is_failure(self) -> bool {
        matches!(self, LeftOut::Error | LeftOut::NotRun)
    }

    /// Nobody chose to leave the mutant out, and another run could judge it.
    pub fn is_unmeasured(self) -> bool {
        self.is_failure() || matches!(self, LeftOut::NotCompiled | LeftOut::NeedsVerify)
    }

    pub fn is_deliberate(self) -> bool {
        matches!(self, LeftOut::Admitted | LeftOut::Marker | LeftOut::Excluded | LeftOut::Filter)
    }
}

pub fn left_out(mutants: &[Judged]) -> BTreeMap<LeftOut, Vec<&Judged>> {
    grouped(mutants.iter().filter_map(|judged| Some((LeftOut::of(&judged.outcome)?, judged))))
}

pub(super) fn left_out_where(mutants: &[Judged], test: fn(LeftOut) -> bool) -> impl Iterator<Item = &Judged> {
    mutants.iter().filter(move |judged| LeftOut::of(&judged.outcome).is_some_and(test))
}
