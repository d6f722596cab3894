//! Decides what to give up when the instrumented code does not compile.
//!
//! A switch that fails is not yet an unviable mutant: the fault may lie in the switch. So it first retreats to a copy
//! of the whole function body, which compiles exactly when the literal edit does.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use camino::Utf8PathBuf;

use super::place::{Form, Position};
use super::splice::Owner;
use super::{Placement, Schemata};
use crate::base::model::{Outcome, Reason, Status};

/// Errors that mutated code earns wherever it stands: no such operator, method, trait or name, or a misplaced `break`.
const OWN_FAULTS: [&str; 9] = ["E0277", "E0368", "E0369", "E0412", "E0425", "E0433", "E0571", "E0599", "E0600"];
const MISMATCHED_TYPES: &str = "E0308";
/// Errors that a second copy of a body earns by repeating the items in it, or its inner attributes.
const COPY_FAULTS: [&str; 4] = ["E0119", "E0592", "E0034", "E0658"];
/// The most text that copies of one body may add.
const COPIES_LIMIT: usize = 4 << 20;

#[derive(Clone, Debug)]
pub struct CompileError {
    pub code: Option<String>,
    pub message: String,
    /// Files from the root, and bytes of the instrumented text. The main one is first.
    pub spans: Vec<(Utf8PathBuf, Range<usize>)>,
}

impl Schemata<'_> {
    /// Acts on all of one build's errors. False if none of them points at anything that we inserted.
    pub fn handle_errors(&mut self, errors: &[CompileError]) -> bool {
        let mut verdicts: BTreeMap<usize, Outcome> = BTreeMap::new();
        let mut retreating: BTreeSet<usize> = BTreeSet::new();
        let mut functions: BTreeSet<usize> = BTreeSet::new();
        for error in errors {
            let owners: Vec<Option<Owner>> =
                error.spans.iter().map(|(file, bytes)| self.owner_of(file, bytes)).collect();
            let mutated =
                |owner: &Option<Owner>| if let Some(Owner::Mutated(mutant)) = owner { Some(*mutant) } else { None };
            let switches = owners
                .iter()
                .flat_map(|owner| if let Some(Owner::Switch(mutants)) = owner { &mutants[..] } else { &[] });
            if let Some(mutant) = owners.iter().find_map(mutated) {
                match self.verdict(mutant, error, mutated(&owners[0]) == Some(mutant)) {
                    Some(outcome) => drop(verdicts.entry(mutant).or_insert(outcome)),
                    None => drop(retreating.insert(mutant)),
                }
            } else if switches.clone().next().is_some() {
                retreating.extend(switches);
            } else {
                functions.extend(
                    owners
                        .iter()
                        .find_map(|owner| if let Some(Owner::Function(index)) = owner { Some(*index) } else { None }),
                );
            }
        }
        // A switch that gives a value two types may have made the compiler infer the wrong one for its neighbours.
        let misled: BTreeSet<Option<usize>> = (retreating.iter().filter(|mutant| !verdicts.contains_key(mutant)))
            .filter(|mutant| self.may_mislead(**mutant))
            .map(|mutant| self.switches[*mutant].function)
            .collect();
        let mut settled: BTreeSet<usize> = BTreeSet::new();
        for (mutant, outcome) in verdicts {
            let switch = &mut self.switches[mutant];
            if matches!(switch.placement, Placement::At(_)) && misled.contains(&switch.function) {
                retreating.insert(mutant);
            } else {
                switch.placement = Placement::Dropped(Box::new(outcome));
                settled.insert(mutant);
            }
        }
        // One fault often raises a second error nearby, so see first whether mending the first was enough.
        let touched = settled.union(&retreating).filter_map(|mutant| self.switches[*mutant].function);
        let functions: Vec<usize> = functions.difference(&touched.collect()).copied().collect();
        for &mutant in retreating.difference(&settled) {
            // The compiler has seen it, so `cfg` does not hide it.
            self.switches[mutant].marks_itself = false;
            self.fall_back_to_body_copy(mutant);
        }
        let degraded = functions.into_iter().filter(|function| self.reduce_instrumentation(*function)).count();
        degraded + settled.len() + retreating.len() > 0
    }

    fn may_mislead(&self, mutant: usize) -> bool {
        matches!(&self.switches[mutant].placement, Placement::At(site) if matches!(site.form, Form::Either(_)))
    }

    /// Whether some error lies in a function that has switches.
    pub fn could_cause(&self, errors: &[CompileError]) -> bool {
        errors.iter().flat_map(|error| &error.spans).any(|(file, bytes)| match self.owner_of(file, bytes) {
            Some(Owner::Function(function)) => {
                self.units[function].mutants.iter().any(|mutant| self.dropped(*mutant).is_none())
            }
            owner => owner.is_some(),
        })
    }

    fn owner_of(&self, path: &Utf8PathBuf, bytes: &Range<usize>) -> Option<Owner> {
        let regions = self.files.iter().find(|file| file.source.path == *path)?.regions.iter();
        let around = regions.filter(|(region, _)| region.start <= bytes.start && bytes.end <= region.end);
        around.min_by_key(|(region, _)| region.len()).map(|(_, owner)| owner.clone())
    }

    /// What an error in a mutant's own code proves, if anything yet.
    fn verdict(&self, mutant: usize, error: &CompileError, is_main_span: bool) -> Option<Outcome> {
        let switch = &self.switches[mutant];
        let code = error.code.as_deref().unwrap_or_default();
        let own_fault = is_main_span && OWN_FAULTS.contains(&code);
        let unviable = Outcome::new(Status::Unviable, None).explained(&error.message);
        match &switch.placement {
            Placement::At(site) => {
                let type_is_fixed = matches!(site.form, Form::Either(Position::Statement | Position::Condition));
                (own_fault || (is_main_span && type_is_fixed && code == MISMATCHED_TYPES)).then_some(unviable)
            }
            _ if COPY_FAULTS.contains(&code) => Some(unswitchable()),
            _ if !own_fault && switch.function.is_some_and(|function| self.functions[function].opaque) => {
                Some(unswitchable())
            }
            _ => Some(unviable),
        }
    }

    fn fall_back_to_body_copy(&mut self, mutant: usize) {
        let switch = &mut self.switches[mutant];
        switch.placement = match &switch.placement {
            Placement::At(site) if !switch.marks_itself => Placement::Body { statement: site.statement },
            Placement::Dropped(_) => return,
            _ => Placement::Dropped(Box::new(unswitchable())),
        };
        switch.marks_itself = false;
    }

    /// Takes a function one step nearer to its original text. False if it is there already.
    pub fn reduce_instrumentation(&mut self, function: usize) -> bool {
        let mutants = self.units[function].mutants.clone();
        let with = |wanted: fn(&Placement) -> bool| -> Vec<usize> {
            mutants.iter().copied().filter(|mutant| wanted(&self.switches[*mutant].placement)).collect()
        };
        let deletions = with(|placement| matches!(placement, Placement::At(site) if site.form == Form::Statement));
        let (fine, copied) = (
            with(|placement| matches!(placement, Placement::At(_))),
            with(|placement| matches!(placement, Placement::Body { .. })),
        );
        let affordable = fine.len() * self.functions[function].body.len() <= COPIES_LIMIT;
        // The likeliest cause of an error far from any switch is a second type for `impl Trait`, then a deletion.
        let second_types = if self.functions[function].opaque { copied.clone() } else { Vec::new() };
        let Some(next) = [second_types, deletions, fine, copied].into_iter().find(|step| !step.is_empty()) else {
            return std::mem::replace(&mut self.units[function].probed, false);
        };
        for mutant in next {
            self.fall_back_to_body_copy(mutant);
            if !affordable {
                self.fall_back_to_body_copy(mutant);
            }
        }
        true
    }
}

pub(super) fn unswitchable() -> Outcome {
    Outcome::skipped(Reason::NeedsVerify, "no run-time switch fits here")
}
