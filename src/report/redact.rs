//! Hides secrets in everything that a report quotes. The scanners redact their own sections.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fs;

use camino::Utf8Path;
use rayon::prelude::*;

use crate::base::model::{Judged, Mutant, MutationTesting, Report};
use crate::base::secret::{Redactor, redact_with_environment};

/// Stands in for a description, which may quote a secret cut too short to be recognised.
const HIDDEN_CHANGE: &str = "Change code that holds a secret";

pub(super) fn redact(report: &mut Report, root: Option<&Utf8Path>) {
    let testing = &mut report.mutation_testing;
    let mut redactor = learn(root, testing);
    let measurement = &mut testing.measurement;
    measurement.mutants.par_iter_mut().chain(&mut measurement.unjudged_old_kills).for_each(
        |Judged { mutant, outcome }| {
            hide_in_mutant(&redactor, mutant);
            let names = outcome.killed_by.iter_mut().chain(&mut outcome.reached_by);
            let operands = outcome.observed.iter_mut().flat_map(|operands| [&mut operands.left, &mut operands.right]);
            hide(&redactor, names.chain(operands).chain(&mut outcome.explanation).chain(&mut outcome.admitted));
        },
    );
    for lost in &mut measurement.lost_kills {
        hide_in_mutant(&redactor, &mut lost.mutant);
        hide(&redactor, lost.was_killed_by.iter_mut().chain(&mut lost.accepted));
    }
    for pruned in &mut testing.pruned_equivalent_mutants {
        if hide(&redactor, [&mut pruned.original_code, &mut pruned.description]) {
            pruned.description = HIDDEN_CHANGE.to_owned();
        }
    }
    hide(&redactor, testing.skipped_constructs.iter_mut().flat_map(|one| [&mut one.construct, &mut one.reason]));
    hide(&redactor, testing.synthesized_tests.iter_mut().map(|test| &mut test.test_code));
    hide(&redactor, testing.unhealed.iter_mut().map(|unhealed| &mut unhealed.reason));
    // These may quote what a test printed. In code, the same words are there by right.
    redactor.learn_surroundings(root);
    hide(&redactor, measurement.test_notes.iter_mut().flat_map(|note| [&mut note.test, &mut note.message]));
    hide(&redactor, measurement.notices.iter_mut().chain(&mut report.scope.notices));
    // As a ledger hides it, or the report would seem to be of another analyzer.
    measurement.analyzer.test_command.iter_mut().for_each(|word| *word = redact_with_environment(word));
    hide(&redactor, &mut testing.collection_error);
}

/// Hides the secrets in mutants that are shown without a report.
pub fn redact_mutants(root: &Utf8Path, mutants: Vec<&mut Mutant>) {
    let redactor = learn_from(Some(root), mutants.iter().map(|mutant| (mutant.file.as_str(), &*mutant.original_code)));
    mutants.into_par_iter().for_each(|mutant| hide_in_mutant(&redactor, mutant));
}

/// A literal alone, or in a test's output, lacks the name that shows it to be a secret. Its source has it.
fn learn(root: Option<&Utf8Path>, testing: &MutationTesting) -> Redactor {
    let judged =
        testing.measurement.mutants.iter().chain(&testing.measurement.unjudged_old_kills).map(|judged| &judged.mutant);
    let lost = testing.measurement.lost_kills.iter().map(|lost| &lost.mutant);
    let pruned = testing.pruned_equivalent_mutants.iter().map(|pruned| (pruned.file.as_str(), &*pruned.original_code));
    learn_from(root, judged.chain(lost).map(|mutant| (mutant.file.as_str(), &*mutant.original_code)).chain(pruned))
}

/// Takes the file and the code of each mutant. The file is read too, since rustfmt may put a name on the line above.
fn learn_from<'a>(root: Option<&Utf8Path>, quoted: impl Iterator<Item = (&'a str, &'a str)>) -> Redactor {
    let (files, code): (HashSet<&str>, HashSet<&str>) = quoted.unzip();
    let mut redactor = Redactor::default();
    code.into_iter().for_each(|code| redactor.learn(code));
    let texts = files.into_iter().filter_map(|file| fs::read_to_string(root?.join(file)).ok());
    texts.for_each(|text| redactor.learn(&text));
    redactor
}

fn hide_in_mutant(redactor: &Redactor, mutant: &mut Mutant) {
    if hide(redactor, [&mut mutant.identity.original, &mut mutant.identity.replacement, &mut mutant.replacement]) {
        mutant.description = HIDDEN_CHANGE.to_owned();
    }
    hide(redactor, [&mut mutant.original_code, &mut mutant.mutated_code, &mut mutant.description]);
}

/// Tells whether anything was hidden.
fn hide<'a>(redactor: &Redactor, texts: impl IntoIterator<Item = &'a mut String>) -> bool {
    let mut hidden = false;
    for text in texts {
        if let Cow::Owned(redacted) = redactor.redact(text) {
            *text = redacted;
            hidden = true;
        }
    }
    hidden
}
