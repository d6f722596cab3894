//! A gap with its mutants at hand, and the words in which every format tells it.

use std::collections::{HashMap, HashSet};

use super::wording;
use crate::base::model::{Gap, GapKind, Judged, Minor, MutationTesting, Status};

/// How many of a gap's further mutants are described. The rest are counted.
pub(super) const DESCRIBED: usize = 3;

pub(super) struct ShownGap<'a> {
    pub gap: &'a Gap,
    /// The mutant that shows the gap.
    pub lead: &'a Judged,
    pub others: Vec<&'a Judged>,
}

/// The gaps in their order of rank, less those that a lost kill already tells in full.
pub(super) fn shown(testing: &MutationTesting) -> Vec<ShownGap<'_>> {
    let open = testing.measurement.open_lost_kills();
    let lost: HashSet<&str> = open.map(|lost| lost.mutant.id.as_str()).collect();
    let mut gaps = all(testing);
    gaps.retain(|gap| !gap.mutants().all(|judged| lost.contains(judged.mutant.id.as_str())));
    gaps
}

pub(super) fn all(testing: &MutationTesting) -> Vec<ShownGap<'_>> {
    let by_id: HashMap<&str, &Judged> = testing.measurement.mutants.iter().map(|it| (&*it.mutant.id, it)).collect();
    let gaps = testing.gaps.iter().filter_map(|gap| {
        let mut mutants = gap.mutants.iter().filter_map(|id| by_id.get(id.as_str()).copied());
        Some(ShownGap { gap, lead: mutants.next()?, others: mutants.collect() })
    });
    gaps.collect()
}

impl<'a> ShownGap<'a> {
    pub fn mutants(&self) -> impl Iterator<Item = &'a Judged> {
        [self.lead].into_iter().chain(self.others.iter().copied())
    }

    /// What the tests leave open, in a phrase that names the function.
    pub fn headline(&self) -> String {
        let function = &self.gap.function;
        match self.gap.kind {
            GapKind::UncalledFunction => format!("no test calls `{function}`"),
            GapKind::UncheckedFunction => format!("no test fails when the body of `{function}` is replaced"),
            GapKind::UntakenBranch => {
                format!("a condition in `{function}` is {} in every test", self.lead.mutant.replacement)
            }
            GapKind::UnreachedCode => format!("no test reaches {} of `{function}`", self.unreached_lines()),
            GapKind::UntriedBoundary => format!("no test tries a boundary in `{function}`"),
            GapKind::UntriedInput => format!("no test's input tells `{function}` from its mutant"),
            GapKind::UncheckedResult => format!("no test fails when this code in `{function}` is changed"),
        }
    }

    fn unreached_lines(&self) -> String {
        let unreached = self.mutants().filter(|judged| judged.outcome.status == Status::NoCoverage);
        match (self.gap.line, unreached.map(|judged| judged.mutant.end_line).max()) {
            (first, Some(last)) if last > first => format!("lines {first}-{last}"),
            (line, _) => format!("line {line}"),
        }
    }

    /// Why the gap is seldom worth a test, if it is minor.
    pub fn minor(&self) -> Option<&'static str> {
        Some(match self.gap.minor? {
            Minor::Description => "it only describes an error or a value",
            Minor::Hint => "it only gives a hint about size, memory or a hash",
            Minor::Shortcut => "it looks like a shortcut to the same result",
            Minor::Tie => "the tests try this boundary, and both sides give the same result",
            Minor::Default => "a test would only restate a value",
            Minor::Machine => "it turns on the platform, or the machine's sizes or limits",
            Minor::Trivial => "the function only hands a value or a call on",
            Minor::Assertion => "it only loosens an assertion",
        })
    }

    pub fn advice(&self) -> String {
        let advice = self.test_to_add();
        self.minor().map_or(advice.clone(), |why| format!("accept it, since {why}; or {advice}"))
    }

    fn test_to_add(&self) -> String {
        match self.gap.kind {
            GapKind::UncalledFunction => {
                format!("add a test that calls `{}` and checks what it does", self.gap.function)
            }
            _ => wording::advice(self.lead).to_owned(),
        }
    }

    pub fn accept_command(&self) -> String {
        format!("deployproof accept {} --reason TEXT", self.gap.short_id())
    }

    /// A line for each of the first `limit` further mutants, and one that counts the rest.
    pub fn also(&self, limit: usize) -> Vec<String> {
        let described = self.others.iter().take(limit).map(|judged| wording::brief(&judged.mutant));
        let more = self.others.len().saturating_sub(limit);
        described.chain((more > 0).then(|| format!("and {more} more"))).collect()
    }

    /// The gap in full, for formats that take plain text.
    pub fn text(&self) -> String {
        let mut lines = vec![wording::survivor(self.lead, &self.headline(), &self.advice())];
        lines.extend(self.also(DESCRIBED).iter().map(|line| format!("Also: {line}")));
        lines.push(format!("Accept: {}", self.accept_command()));
        lines.join("\n")
    }
}
