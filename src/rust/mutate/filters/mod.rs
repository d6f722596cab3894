//! Named filters, which drop mutants that change nothing or that nobody would write a test for.

mod equivalent;
mod noise;
mod tuning;
mod wording;

use std::collections::HashMap;
use std::ops::Range;

pub(super) use noise::is_logging;

use super::context::{Edit, NodeContext};
use crate::base::model::{Noise, Outcome, Reason};

pub(super) const ALL: &[fn(&NodeContext) -> Vec<Dropped>] = &[
    equivalent::identities,
    equivalent::ties,
    equivalent::excluded_ties,
    equivalent::redundant_arms,
    equivalent::dead_code,
    equivalent::duplicates,
    noise::macros,
    noise::arguments,
    noise::statements,
    noise::conditions,
    noise::bodies,
    tuning::arguments,
    tuning::statements,
    wording::errors,
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Filter {
    Pragma,
    Attribute,
    Identity,
    Tie,
    RedundantArm,
    DeadCode,
    Duplicate,
    Noise(Noise),
}

impl Filter {
    pub fn outcome(self) -> Outcome {
        let name = match self {
            Filter::Pragma => return Outcome::skipped(Reason::Marker, "pragma: no mutate"),
            Filter::Attribute => return Outcome::skipped(Reason::Marker, "#[mutants::skip]"),
            Filter::Identity => "identity",
            Filter::Tie => "tie",
            Filter::RedundantArm => "redundant arm",
            Filter::DeadCode => "dead code",
            Filter::Duplicate => "duplicate",
            Filter::Noise(noise) => &noise.words(),
        };
        Outcome::skipped(Reason::Filter, name)
    }

    /// The report's category, if the filter's mutants cannot change behaviour.
    pub fn equivalence(self) -> Option<&'static str> {
        match self {
            Filter::Identity => Some("Algebraic Identity"),
            Filter::Tie => Some("Redundant Range Boundary"),
            Filter::RedundantArm => Some("Defensive Redundancy"),
            Filter::DeadCode => Some("Dead Code / Unreachable"),
            _ => None,
        }
    }
}

/// The edits that a filter drops.
pub(super) struct Dropped {
    bytes: Range<usize>,
    /// With this, only that one edit of exactly these bytes; without, every edit within them.
    replacement: Option<String>,
    filter: Filter,
}

impl Dropped {
    pub fn within(bytes: Range<usize>, filter: Filter) -> Dropped {
        Dropped { bytes, replacement: None, filter }
    }

    fn noise(bytes: Range<usize>, noise: Noise) -> Dropped {
        Dropped::within(bytes, Filter::Noise(noise))
    }

    fn exactly(bytes: Range<usize>, replacement: &str, filter: Filter) -> Dropped {
        Dropped { bytes, replacement: Some(replacement.to_owned()), filter }
    }
}

/// Tells which filter, if any, drops an edit.
pub(super) struct Sieve {
    exact: HashMap<(Range<usize>, String), Filter>,
    /// In source order, and none within another.
    regions: Vec<Dropped>,
}

impl Sieve {
    pub fn new(mut dropped: Vec<Dropped>, disabled: &[Noise]) -> Sieve {
        dropped.retain(|one| !matches!(one.filter, Filter::Noise(noise) if disabled.contains(&noise)));
        let (exact, mut regions): (Vec<Dropped>, Vec<Dropped>) =
            dropped.into_iter().partition(|one| one.replacement.is_some());
        regions.sort_by_key(|region| (region.bytes.start, std::cmp::Reverse(region.bytes.end)));
        regions.dedup_by(|inner, outer| inner.bytes.end <= outer.bytes.end);
        let exact = exact.into_iter().filter_map(|one| Some(((one.bytes, one.replacement?), one.filter)));
        Sieve { exact: exact.collect(), regions }
    }

    pub fn filter(&self, edit: &Edit) -> Option<Filter> {
        let before = &self.regions[..self.regions.partition_point(|region| region.bytes.start <= edit.bytes.start)];
        let region = before.last().filter(|region| edit.bytes.end <= region.bytes.end);
        let exact = || self.exact.get(&(edit.bytes.clone(), edit.replacement.clone())).copied();
        region.map(|region| region.filter).or_else(exact)
    }
}
