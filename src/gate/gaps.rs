//! Groups the survivors that one test would kill into gaps, and ranks the gaps.
//!
//! It reads only what a report holds, so merged shards and saved reports get the gaps of a single fresh run.

use std::cmp::Reverse;

use itertools::Itertools;

use super::minor::{self, is_unreached};
use crate::base::collections::grouped;
use crate::base::model::{Gap, GapKind, Judged, Minor, Mutant, Operator, Outcome, Reason, Status, digest};

/// `mutants` are in source order.
pub fn gaps(mutants: &[Judged]) -> Vec<Gap> {
    let scored = mutants.iter().filter(|it| it.outcome.status.is_detected() || it.outcome.is_survivor());
    let functions = grouped(scored.map(|it| ((it.mutant.file.as_str(), &it.mutant.function), it)));
    functions.values().flat_map(|scored| groups(scored)).sorted_by_cached_key(Group::rank).map(|it| it.gap()).collect()
}

/// Survivors of one function, in source order.
struct Group<'a> {
    survivors: Vec<&'a Judged>,
    /// The last line that these survivors replace or skip. A survivor that starts by then adds nothing to them.
    last_line: usize,
    minor: Option<Minor>,
}

/// `scored` are the detected mutants and the survivors of one function, in source order.
fn groups<'a>(scored: &[&'a Judged]) -> Vec<Group<'a>> {
    let mut groups: Vec<Group> = Vec::new();
    // For each condition that went only one way: the line after which the other way starts, and its group.
    let mut untaken: Vec<(usize, usize)> = Vec::new();
    // The group of the previous survivor, and whether a kill has been passed since its last line.
    let (mut current, mut is_past_kill) = (0, false);
    for &judged in scored {
        let line = judged.mutant.line;
        let guard = untaken.extract_if(.., |(after, _)| *after < line).last().map(|(_, group)| group);
        if !judged.outcome.is_survivor() {
            is_past_kill |= groups.get(current).is_some_and(|group| line > group.last_line);
            continue;
        }
        let takes = |group: &Group| line <= group.last_line || (!is_past_kill && group.goes_on_with(judged));
        current = match guard.filter(|_| is_unreached(judged)) {
            Some(guard) => guard,
            None if groups.get(current).is_some_and(takes) => current,
            None => {
                groups.push(Group { survivors: Vec::new(), last_line: line, minor: None });
                groups.len() - 1
            }
        };
        groups[current].add(judged);
        untaken.extend(other_way_after(judged).map(|after| (after, current)));
        is_past_kill = false;
    }
    groups.iter_mut().for_each(|group| group.minor = minor::of(&group.survivors, scored));
    groups
}

fn is_uninfected(judged: &Judged) -> bool {
    judged.outcome.reason == Some(Reason::NotInfected)
}

/// For a condition that went one way in every test, the line after which the code of the other way starts.
fn other_way_after(judged: &Judged) -> Option<usize> {
    let mutant = &judged.mutant;
    match mutant.operator == Operator::Condition && is_uninfected(judged) {
        true if mutant.skips_branch() => Some(mutant.end_line),
        true => mutant.branch_end_line,
        false => None,
    }
}

impl<'a> Group<'a> {
    fn add(&mut self, judged: &'a Judged) {
        let mutant = &judged.mutant;
        let skipped = mutant.branch_end_line.filter(|_| mutant.skips_branch());
        self.last_line = self.last_line.max(skipped.unwrap_or(mutant.end_line));
        self.survivors.push(judged);
    }

    /// Whether `next` lengthens a stretch that no test runs, or a run of adjacent lines that no test checks.
    fn goes_on_with(&self, next: &Judged) -> bool {
        let is_unchecked = |judged: &Judged| !is_unreached(judged) && !is_uninfected(judged);
        let is_adjacent = next.mutant.line <= self.last_line.saturating_add(1);
        self.survivors.last().is_some_and(|last| {
            (is_unreached(last) && is_unreached(next)) || (is_adjacent && is_unchecked(last) && is_unchecked(next))
        })
    }

    /// The survivor that shows the gap best. For code that never runs, that is where the code starts.
    fn lead(&self) -> &'a Judged {
        let reached = self.survivors.iter().filter(|judged| !is_unreached(judged));
        reached.min_by_key(|judged| (kind(judged), subtlety(&judged.mutant))).unwrap_or(&self.survivors[0])
    }

    fn rank(&self) -> impl Ord + use<'a> {
        let lead = self.lead();
        let only_text = self.survivors.iter().all(|judged| judged.mutant.operator == Operator::StringLiteral);
        let subtlety = if is_unreached(lead) { 0 } else { subtlety(&lead.mutant) };
        (self.minor.is_some(), only_text, kind(lead), subtlety, Reverse(self.survivors.len()), lead.mutant.order())
    }

    fn gap(&self) -> Gap {
        let lead = self.lead();
        let Mutant { id, file, line, function, .. } = &lead.mutant;
        let others = self.survivors.iter().map(|judged| &judged.mutant.id).filter(|other| *other != id);
        Gap {
            file: file.to_string(),
            line: *line,
            function: function.clone(),
            kind: kind(lead),
            mutants: [id].into_iter().chain(others).cloned().collect(),
            id: if self.survivors.len() == 1 { id.clone() } else { digest(["gap", id]) },
            minor: self.minor,
        }
    }
}

fn kind(Judged { mutant, outcome }: &Judged) -> GapKind {
    match (outcome, mutant.operator) {
        (Outcome { status: Status::NoCoverage, .. }, Operator::FunctionBody) => GapKind::UncalledFunction,
        (Outcome { status: Status::NoCoverage, .. }, _) => GapKind::UnreachedCode,
        (_, Operator::FunctionBody) => GapKind::UncheckedFunction,
        (Outcome { reason: Some(Reason::NotInfected), .. }, operator) => match operator {
            Operator::Condition => GapKind::UntakenBranch,
            _ if mutant.moves_boundary() => GapKind::UntriedBoundary,
            _ => GapKind::UntriedInput,
        },
        _ => GapKind::UncheckedResult,
    }
}

/// How small the edit is. The larger an edit that goes unnoticed, the less likely it is to be harmless.
fn subtlety(mutant: &Mutant) -> u8 {
    match mutant.operator {
        Operator::FunctionBody => 0,
        Operator::Statement | Operator::MatchArm => 1,
        Operator::Condition => 2,
        _ if mutant.moves_boundary() => 4,
        Operator::NumberLiteral | Operator::CharacterLiteral => 5,
        Operator::StringLiteral => 6,
        _ => 3,
    }
}
