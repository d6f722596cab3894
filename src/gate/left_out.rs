//! The mutants that do not count in the score, and why.

use std::collections::BTreeMap;
use std::fmt;

use crate::base::model::{Judged, Outcome, Reason, Status};

/// What a reader can do something about comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LeftOut {
    Error,
    NotRun,
    NotCompiled,
    NeedsVerify,
    Admitted,
    Marker,
    Excluded,
    Filter,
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

/// A phrase to follow a count of mutants. It says what would measure them, where something would.
impl fmt::Display for LeftOut {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            LeftOut::Error => "lost to a runner error",
            LeftOut::NotRun => "not reached before the run ended",
            LeftOut::NotCompiled => "switched off by `cfg` (try --features or --all-features)",
            LeftOut::NeedsVerify => "in need of a build each (measure with --verify)",
            LeftOut::Admitted => "admitted with a reason on record",
            LeftOut::Marker => "skipped by a marker in the source",
            LeftOut::Excluded => "skipped by --exclude or --exclude-re",
            LeftOut::Filter => "dropped by a filter as not worth a test",
            LeftOut::Unviable => "rejected by the compiler",
        })
    }
}

pub fn left_out(mutants: &[Judged]) -> BTreeMap<LeftOut, Vec<&Judged>> {
    let mut groups: BTreeMap<LeftOut, Vec<&Judged>> = BTreeMap::new();
    for (why, judged) in mutants.iter().filter_map(|judged| Some((LeftOut::of(&judged.outcome)?, judged))) {
        groups.entry(why).or_default().push(judged);
    }
    groups
}

pub(super) fn left_out_where(mutants: &[Judged], test: fn(LeftOut) -> bool) -> impl Iterator<Item = &Judged> {
    mutants.iter().filter(move |judged| LeftOut::of(&judged.outcome).is_some_and(test))
}
