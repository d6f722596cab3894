//! Decides what to give up when the instrumented code does not compile.
//!
//! A switch that fails is not yet an unviable mutant: the fault may lie in the switch. So it first retreats to a copy
//! of the whole function body, which compiles when the literal edit does. A mutant is unviable only on an error that the
//! literal edit is sure to earn too; after any other it is left to a literal edit.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use camino::Utf8PathBuf;

use super::constness::NOT_CONST;
use super::place::Form;
use super::splice::Owner;
use super::{Placement, Schemata, unswitchable};
use crate::base::model::{Outcome, Status};

/// Errors that mutated code earns wherever it stands: its operand has no such operator or method, or a `break` is
/// misplaced.
const OWN_FAULTS: &[&str] = &["E0368", "E0369", "E0571", "E0599", "E0600"];
/// Errors about names, types, patterns and borrows, which the compiler finds within one body. A copy of the body that
/// ends in `return` has them exactly if the edited body has.
const BODY_FAULTS: &[&str] = &[
    "E0004", "E0061", "E0063", "E0267", "E0268", "E0271", "E0277", "E0282", "E0283", "E0284", "E0308", "E0317",
    "E0373", "E0381", "E0382", "E0384", "E0412", "E0423", "E0425", "E0433", "E0499", "E0502", "E0503", "E0505",
    "E0506", "E0507", "E0515", "E0594", "E0596", "E0597", "E0604", "E0605", "E0606", "E0608", "E0609", "E0614",
    "E0689", "E0716",
];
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
        // These faults raise errors in code that is not to blame, so the other errors wait for the next build.
        let not_const: Vec<&CompileError> =
            errors.iter().filter(|error| error.code.as_deref() == Some(NOT_CONST)).collect();
        let has_restored = !not_const.is_empty() && self.restore_const(&not_const);
        if self.clear_templates(errors) || has_restored {
            return true;
        }
        let [mut markers, mut retreating, mut functions, mut settled] = <[BTreeSet<usize>; 4]>::default();
        let mut verdicts: BTreeMap<usize, Outcome> = BTreeMap::new();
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
                match owners.iter().flatten().next() {
                    Some(Owner::Function(function)) => functions.insert(*function),
                    Some(Owner::Marker(marker)) => markers.insert(*marker),
                    _ => false,
                };
            }
        }
        self.files.iter_mut().for_each(|file| file.marked.retain(|marker, _| !markers.contains(marker)));
        // A switch that gives a value two types may have made the compiler infer the wrong one for its neighbours.
        let misled: BTreeSet<Option<usize>> = (retreating.iter().filter(|mutant| !verdicts.contains_key(mutant)))
            .filter(|mutant| self.may_mislead(**mutant))
            .map(|mutant| self.switches[*mutant].function)
            .collect();
        for (mutant, outcome) in verdicts {
            let switch = &mut self.switches[mutant];
            if matches!(switch.placement, Placement::At(_)) && misled.contains(&switch.function) {
                retreating.insert(mutant);
            } else {
                switch.give_up(outcome);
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
        degraded + settled.len() + retreating.len() + markers.len() > 0
    }

    /// Takes out the switches in templates that an error points at. An error in one expansion says nothing sure about
    /// the literal edit, and a copy of more code would fail in the same way. False if there were none.
    fn clear_templates(&mut self, errors: &[CompileError]) -> bool {
        let spans = errors.iter().flat_map(|error| &error.spans);
        let (mut mutants, mut functions) = (BTreeSet::new(), BTreeSet::new());
        for owner in spans.filter_map(|(file, bytes)| self.owner_of(file, bytes)) {
            match owner {
                Owner::Mutated(mutant) => drop(mutants.insert(mutant)),
                Owner::Switch(switched) => mutants.extend(switched),
                Owner::Function(function) => _ = functions.insert(function),
                Owner::Marker(_) => {}
            }
        }
        mutants.retain(|mutant| self.switches[*mutant].function.is_some_and(|it| self.functions[it].is_template));
        functions.retain(|function| self.functions[*function].is_template && self.units[*function].probed);
        mutants.iter().for_each(|mutant| self.switches[*mutant].give_up(unswitchable()));
        if mutants.is_empty() {
            functions.iter().for_each(|function| _ = self.reduce_instrumentation(*function));
        }
        !mutants.is_empty() || !functions.is_empty()
    }

    fn may_mislead(&self, mutant: usize) -> bool {
        matches!(&self.switches[mutant].placement, Placement::At(site) if matches!(site.form, Form::Either(_)))
    }

    /// Whether some error lies in a function that has switches.
    pub fn could_cause(&self, errors: &[CompileError]) -> bool {
        let needs_const = errors.iter().any(|error| error.code.as_deref() == Some(NOT_CONST));
        if needs_const && self.without_const().next().is_some() {
            return true;
        }
        errors.iter().flat_map(|error| &error.spans).any(|(file, bytes)| match self.owner_of(file, bytes) {
            Some(Owner::Marker(_)) => false,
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
        let function = &self.functions[switch.function?];
        let is_among = |codes: &[&str]| is_main_span && error.code.as_deref().is_some_and(|code| codes.contains(&code));
        // A macro that refuses its input gives no code. The call in a copy is the literal edit's, token for token.
        let is_refused_input =
            is_main_span && switch.copies_macro_call && error.code.is_none() && !function.declares_names;
        let is_whole_body = switch.mutant.bytes == function.body;
        let is_unviable = match &switch.placement {
            Placement::At(_) if !is_among(OWN_FAULTS) => return None,
            Placement::At(_) => true,
            // The value stands among the names of the body that it replaces.
            _ if is_whole_body && function.declares_names => false,
            _ => is_among(OWN_FAULTS) || is_refused_input || (is_among(BODY_FAULTS) && !function.opaque),
        };
        Some(if is_unviable { Outcome::new(Status::Unviable, None).explained(&error.message) } else { unswitchable() })
    }

    fn fall_back_to_body_copy(&mut self, mutant: usize) {
        let switch = &mut self.switches[mutant];
        let file = self.files.iter().find(|file| file.source.path == switch.mutant.file);
        match (&switch.placement, file, switch.function.map(|function| &self.functions[function])) {
            (Placement::Dropped(_), ..) => {}
            (Placement::At(site), Some(file), Some(function)) if site.form != Form::EmptyIterator => {
                let statement = site.statement.filter(|start| *start > function.body.start);
                switch.copy_body(&file.source.text, function, statement);
            }
            _ => switch.give_up(unswitchable()),
        }
    }

    /// Takes a function one step nearer to its original text. False if it is there already.
    pub fn reduce_instrumentation(&mut self, function: usize) -> bool {
        let mutants = self.units[function].mutants.clone();
        let with = |wanted: fn(&Placement) -> bool| -> Vec<usize> {
            mutants.iter().copied().filter(|mutant| wanted(&self.switches[*mutant].placement)).collect()
        };
        let deletions = with(|placement| matches!(placement, Placement::At(site) if site.form == Form::Statement));
        let fine = with(|placement| matches!(placement, Placement::At(_)));
        let copied = with(|placement| matches!(placement, Placement::Body { .. }));
        let affordable = fine.len() * self.functions[function].body.len() <= COPIES_LIMIT;
        // The likeliest cause of an error far from any switch is a second type for `impl Trait`, then a deletion.
        let second_types = if self.functions[function].opaque { copied.clone() } else { Vec::new() };
        let Some(next) = [second_types, deletions, fine, copied].into_iter().find(|step| !step.is_empty()) else {
            return std::mem::replace(&mut self.units[function].probed, false) || self.restore_const(&[]);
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
