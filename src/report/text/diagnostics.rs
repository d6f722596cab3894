//! Gaps and lost kills in the text report, each laid out as a compiler lays out an error.

use std::collections::{HashMap, HashSet};

use anstyle::Style;
use itertools::Itertools;

use super::printer::{BOLD, DIM, GREEN, MOST_DIAGNOSTICS, MOST_LISTED, PLAIN, Printer, RED, YELLOW};
use crate::base::model::{Judged, LostKill, Measurement, Mutant, MutationTesting, Operator, Status};
use crate::base::text::counted;
use crate::report::excerpt::Excerpt;
use crate::report::gap::{self, DESCRIBED, ShownGap};
use crate::report::suggested_tests::SuggestedTests;
use crate::report::wording::{self, brief};

pub(super) fn write(printer: &mut Printer, testing: &MutationTesting) {
    lost_kills(printer, &testing.measurement.lost_kills);
    gaps(printer, testing);
    disagreements(printer, &testing.measurement);
}

fn disagreements(printer: &mut Printer, measurement: &Measurement) {
    if measurement.disagreements.is_empty() {
        return;
    }
    let mutants: HashMap<&str, &Mutant> =
        measurement.mutants.iter().map(|judged| (judged.mutant.id.as_str(), &judged.mutant)).collect();
    let word = |status: Status| if status.is_detected() { "detected" } else { "missed" };
    printer.heading(&format!("Tiers Disagree ({}; the verified verdict counts)", measurement.disagreements.len()));
    for disagreement in &measurement.disagreements {
        let name = mutants.get(disagreement.id.as_str()).map_or(disagreement.id.clone(), |mutant| brief(mutant));
        let (fast, verified) = (word(disagreement.fast), word(disagreement.verified));
        printer.line(2, &[(PLAIN, &format!("{name}: {fast} by the fast tier, {verified} by the verified tier"))]);
    }
}

fn gaps(printer: &mut Printer, testing: &MutationTesting) {
    let gaps = gap::shown(testing);
    if gaps.is_empty() {
        return;
    }
    let mutants: usize = gaps.iter().map(|gap| gap.mutants().count()).sum();
    printer.heading(&format!("Surviving Mutants ({mutants}, in {})", counted(gaps.len(), "gap")));
    let suggested = SuggestedTests::of(testing);
    let mut shown_tests: HashSet<(&str, &str)> = HashSet::new();
    // A minor gap gets a line, unless it has a test, or nothing else would show why the score is short.
    let is_all_there_is = gaps[0].minor().is_some() && testing.score.is_some_and(|score| score < testing.threshold);
    let is_whole = |gap: &ShownGap| {
        printer.shows_all || is_all_there_is || gap.minor().is_none() || !suggested.tests(gap).is_empty()
    };
    let (gaps, minor): (Vec<ShownGap>, Vec<ShownGap>) = gaps.into_iter().partition(is_whole);
    printer.diagnostics(&gaps, "gap", |printer, number, gap| {
        facts(printer, number, gap);
        printer.field("No test:", PLAIN, suggested.obstacle(gap.lead).unwrap_or_default());
        for test in suggested.tests(gap) {
            if shown_tests.insert((&test.destination, &test.test_name)) {
                printer.field("Test:", PLAIN, &format!("for {}; it {}", test.destination, wording::PINS_BEHAVIOUR));
                printer.paragraph(16, GREEN, &test.test_code);
            } else {
                printer.field("Test:", PLAIN, &format!("{}, above", test.test_name));
            }
        }
    });
    minor_gaps(printer, &minor, MOST_DIAGNOSTICS.saturating_sub(gaps.len()));
}

fn minor_gaps(printer: &mut Printer, gaps: &[ShownGap], room: usize) {
    if gaps.is_empty() {
        return;
    }
    let title = format!("{}, seldom worth a test.", counted(gaps.len(), "minor gap"));
    printer.blank();
    printer.line(2, &[(BOLD, &title), (PLAIN, " The saved report and --all show more.")]);
    for gap in gaps.iter().take(room.min(MOST_LISTED)) {
        let (mutant, why) = (&gap.lead.mutant, gap.minor().unwrap_or_default());
        printer.line(
            4,
            &[(PLAIN, &format!("{}: {why}", brief(mutant))), (DIM, &format!("  (id {})", gap.gap.short_id()))],
        );
    }
}

fn facts(printer: &mut Printer, number: usize, gap: &ShownGap) {
    let Judged { mutant, outcome } = gap.lead;
    change(printer, number, mutant, YELLOW, &gap.headline());
    printer.field("Why:", PLAIN, outcome.explanation.as_deref().unwrap_or_default());
    printer.field("Run by:", PLAIN, &wording::reached_by(outcome).unwrap_or_default());
    printer.field("Also:", DIM, &gap.also(printer.limit(DESCRIBED)).join("\n"));
    printer.field("To do:", PLAIN, &gap.advice());
    printer.field("Accept:", DIM, &gap.accept_command());
}

pub(super) fn next_steps(printer: &mut Printer, testing: &MutationTesting) {
    if testing.gaps.is_empty() {
        return;
    }
    printer.heading("Next Steps");
    if testing.synthesized_tests.is_empty() && testing.unhealed.is_empty() {
        printer
            .line(2, &[(PLAIN, "deployproof check --suggest-tests   "), (DIM, "look for tests that close the gaps")]);
    }
    printer.line(2, &[(PLAIN, "deployproof show ID                 "), (DIM, "see a mutant as a patch")]);
    printer.line(2, &[(PLAIN, "deployproof check --mutant ID       "), (DIM, "try a new test on it")]);
}

fn lost_kills(printer: &mut Printer, lost_kills: &[LostKill]) {
    if !lost_kills.is_empty() {
        printer.heading(&format!("Lost Kills ({})", lost_kills.len()));
    }
    let open_first = lost_kills.iter().sorted_by_key(|lost| lost.accepted.is_some()).collect_vec();
    printer.diagnostics(&open_first, "lost kill", |printer, number, lost| {
        let style = if lost.accepted.is_some() { YELLOW } else { RED };
        change(printer, number, &lost.mutant, style, &wording::was_killed_by(lost));
        match &lost.accepted {
            Some(reason) => printer.field("Accepted:", PLAIN, reason),
            None => printer.field("To do:", PLAIN, wording::LOST_KILL_ADVICE),
        }
    });
}

fn change(printer: &mut Printer, number: usize, mutant: &Mutant, style: Style, headline: &str) {
    let place = format!("[{number}] {}  ", wording::place(mutant));
    let Excerpt { original, mutated, carets } = Excerpt::of(mutant);
    printer.line(2, &[(BOLD, &place), (style, headline), (DIM, &format!("  (id {})", mutant.short_id()))]);
    printer.field("Mutation:", PLAIN, &mutant.description);
    printer.field("Original:", PLAIN, original.first().map_or("", String::as_str));
    // A caret under the opening brace of a replaced body would only cut the function in two.
    let whole_body = mutant.operator == Operator::FunctionBody && original.len() > 1;
    printer.field("", style.bold(), &carets.filter(|_| !whole_body).unwrap_or_default());
    printer.field("", PLAIN, &original.get(1..).unwrap_or_default().join("\n"));
    printer.field("Mutated:", PLAIN, &if mutated.is_empty() { "(nothing)".to_owned() } else { mutated.join("\n") });
}
