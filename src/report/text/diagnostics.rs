//! Missed mutants in the text report, each laid out as a compiler lays out an error.

use std::collections::{HashMap, HashSet};

use anstyle::Style;

use super::page::{BOLD, DIM, GREEN, PLAIN, Printer, RED, YELLOW};
use crate::base::model::{Judged, LostKill, Measurement, Mutant, MutationTesting, Operator, Status};
use crate::report::excerpt::Excerpt;
use crate::report::survivors::{self, Entry, SuggestedTests};
use crate::report::wording;

/// Of an entry's further mutants, this many are described. The rest are named by id.
const DESCRIBED: usize = 4;
const IDS_IN_A_ROW: usize = 8;

pub(super) fn write(page: &mut Printer, testing: &MutationTesting) {
    disagreements(page, &testing.measurement);
    admitted(page, testing);
    surviving(page, testing);
    lost_kills(page, &testing.measurement.lost_kills);
    if testing.survived_mutants_count > 0 {
        next_steps(page, testing);
    }
}

fn disagreements(page: &mut Printer, measurement: &Measurement) {
    if measurement.disagreements.is_empty() {
        return;
    }
    let mutants: HashMap<&str, &Mutant> =
        measurement.mutants.iter().map(|judged| (judged.mutant.id.as_str(), &judged.mutant)).collect();
    let word = |status: Status| if status.is_detected() { "detected" } else { "missed" };
    page.heading(&format!("Tiers Disagree ({}; the verified verdict counts)", measurement.disagreements.len()));
    for disagreement in &measurement.disagreements {
        let name = mutants.get(disagreement.id.as_str()).map_or(disagreement.id.clone(), |mutant| brief(mutant));
        let (fast, verified) = (word(disagreement.fast), word(disagreement.verified));
        page.line(2, &[(PLAIN, &format!("{name}: {fast} by the fast tier, {verified} by the verified tier"))]);
    }
}

fn admitted(page: &mut Printer, testing: &MutationTesting) {
    if testing.admitted_mutants_count > 0 {
        page.heading(&format!("Admitted Survivors ({}; left out of the score)", testing.admitted_mutants_count));
    }
    for Judged { mutant, outcome } in
        testing.measurement.mutants.iter().filter(|judged| judged.outcome.status.is_missed())
    {
        if let Some(reason) = &outcome.admitted {
            page.line(2, &[(PLAIN, &brief(mutant))]);
            page.field("Admitted:", PLAIN, reason);
        }
    }
}

fn surviving(page: &mut Printer, testing: &MutationTesting) {
    if testing.survived_mutants_count == 0 {
        return;
    }
    page.heading(&format!("Surviving Mutants ({})", testing.survived_mutants_count));
    let suggested = SuggestedTests::of(testing);
    let mut shown_tests: HashSet<(&str, &str)> = HashSet::new();
    let mut number: usize = 0;
    for function in survivors::by_function(&testing.measurement.mutants) {
        let tally = format!(" in {}: {} of {} missed", function.file, function.missed(), function.scored);
        page.blank();
        page.line(0, &[(BOLD, function.name), (PLAIN, &tally)]);
        for entry in &function.entries {
            number += 1;
            survivor(page, number, entry);
            if let Some(obstacle) = entry.mutants().find_map(|judged| suggested.obstacle(judged)) {
                page.field("No test:", PLAIN, obstacle);
            }
            for test in suggested.tests(entry) {
                if shown_tests.insert((&test.destination, &test.test_name)) {
                    page.field("Test:", PLAIN, &format!("for {}; it {}", test.destination, wording::PINS_BEHAVIOUR));
                    page.paragraph(16, GREEN, &test.test_code);
                } else {
                    page.field("Test:", PLAIN, &format!("{}, above", test.test_name));
                }
            }
        }
    }
}

fn next_steps(page: &mut Printer, testing: &MutationTesting) {
    page.heading("Next Steps");
    if testing.synthesized_tests.is_empty() && testing.unhealed.is_empty() {
        page.line(2, &[(PLAIN, "deployproof check --suggest-tests   "), (DIM, "look for tests that kill them")]);
    }
    page.line(2, &[(PLAIN, "deployproof show ID                 "), (DIM, "see one as a patch")]);
    page.line(2, &[(PLAIN, "deployproof check --mutant ID       "), (DIM, "try a new test on one")]);
    page.line(
        2,
        &[(PLAIN, "// pragma: no mutate                "), (DIM, "skip a line that no test could tell apart")],
    );
}

fn survivor(page: &mut Printer, number: usize, entry: &Entry) {
    let Judged { mutant, outcome } = entry.first;
    change(page, number, mutant, YELLOW, &entry.headline());
    for (index, other) in entry.others.iter().take(DESCRIBED).enumerate() {
        page.field(if index == 0 { "Also:" } else { "" }, PLAIN, &brief(&other.mutant));
    }
    let rest: Vec<&str> = entry.others.iter().skip(DESCRIBED).map(|other| other.mutant.short_id()).collect();
    for (index, ids) in rest.chunks(IDS_IN_A_ROW).enumerate() {
        page.field("", DIM, &format!("{} {}", if index == 0 { "and" } else { "   " }, ids.join(" ")));
    }
    page.field("Why:", PLAIN, outcome.explanation.as_deref().unwrap_or_default());
    page.field("Run by:", PLAIN, &wording::reached_by(outcome).unwrap_or_default());
    page.field("To do:", PLAIN, &entry.advice());
}

fn lost_kills(page: &mut Printer, lost_kills: &[LostKill]) {
    if !lost_kills.is_empty() {
        page.heading(&format!("Lost Kills ({})", lost_kills.len()));
    }
    for (index, lost) in lost_kills.iter().enumerate() {
        let style = if lost.accepted.is_some() { YELLOW } else { RED };
        change(page, index + 1, &lost.mutant, style, &wording::was_killed_by(lost));
        match &lost.accepted {
            Some(reason) => page.field("Accepted:", PLAIN, reason),
            None => page.field("To do:", PLAIN, wording::LOST_KILL_ADVICE),
        }
    }
}

fn change(page: &mut Printer, number: usize, mutant: &Mutant, style: Style, headline: &str) {
    let place = format!("[{number}] {}  ", wording::place(mutant));
    let Excerpt { original, mutated, carets } = Excerpt::of(mutant);
    page.blank();
    page.line(2, &[(BOLD, &place), (style, headline), (DIM, &format!("  (id {})", mutant.short_id()))]);
    page.field("Mutation:", PLAIN, &mutant.description);
    page.field("Original:", PLAIN, original.first().map_or("", String::as_str));
    // A caret under the opening brace of a replaced body would only cut the function in two.
    let whole_body = mutant.operator == Operator::FunctionBody && original.len() > 1;
    page.field("", style.bold(), &carets.filter(|_| !whole_body).unwrap_or_default());
    page.field("", PLAIN, &original.get(1..).unwrap_or_default().join("\n"));
    page.field("Mutated:", PLAIN, &if mutated.is_empty() { "(nothing)".to_owned() } else { mutated.join("\n") });
}

fn brief(mutant: &Mutant) -> String {
    format!("{}  {}  (id {})", wording::place(mutant), mutant.description, mutant.short_id())
}
