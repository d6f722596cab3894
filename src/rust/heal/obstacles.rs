//! What to tell the user of a survivor for which no test is offered.

use super::draft::{Drafter, one_line};
use super::explore::{DistinguishingInput, Flaw, SearchResults};
use super::operation::CRATE;
use crate::base::model::{Judged, Unhealed};

const LONGEST_CODE: usize = 300;
const LONGEST_VALUE: usize = 120;

/// Why the search gave no test for the mutant behind `switch`. `krate` is the name of its crate.
pub fn explain(switch: u32, results: &SearchResults, drafter: &Drafter, krate: &str) -> String {
    let telling = results.inputs.iter().filter(|input| input.kills.contains(&switch));
    if let Some(input) = telling.min_by_key(|input| (input.kills[0] != switch, drafter.flaw(input))) {
        let refusal = match drafter.flaw(input) {
            Some(Flaw::ErrorText) => "it would pin the wording of an error",
            Some(Flaw::DebugText) => "it could compare only `Debug` text",
            Some(Flaw::Constant) => "it would only restate a constant",
            Some(Flaw::TooLong) => "the value is too long to read in a test",
            Some(Flaw::Unsteady) => "the results are not the same on every run",
            None => "as written, it did not build without warnings, or did not pass on the code and fail on the mutant",
        };
        return format!("{}. Its test is not offered: {refusal}", difference(input, switch, krate));
    }
    let reason = match results.needs.get(&switch) {
        _ if results.fatal.contains(&switch) => "it crashed or stalled the search before a test could be made of that",
        _ if results.reached.contains(&switch) => {
            "the search ran it, and no input that it tried gave another result; that does not make it equivalent"
        }
        _ if results.reached_before_bar.contains(&switch) => {
            "the calls that get here go on to a function that may reach the outside, where the search stops"
        }
        _ if results.reached_before_failure.contains(&switch) => {
            "the calls that get here panic, or give nothing that a test could assert on"
        }
        Some(Some(ty)) => return format!("the search cannot make a `{}` to call it with", one_line(ty, LONGEST_VALUE)),
        Some(None) => {
            "the search can call its function, but no input that it tried gets here with a result to assert on"
        }
        None => {
            "the search cannot write a call of its function, as of one that is `unsafe` or has bounds that it cannot \
             meet, and got here through no caller"
        }
    };
    reason.to_owned()
}

fn difference(input: &DistinguishingInput, switch: u32, krate: &str) -> String {
    let code = format!("{}\n{}", input.statements, input.expression).replace(CRATE, krate);
    let original = if input.panics { "a panic".to_owned() } else { one_line(&input.seen, LONGEST_VALUE) };
    // The search reports the result only of the mutant that it was looking for.
    let mutated = if input.kills[0] == switch { &input.mutated } else { "something else" };
    let (code, mutated) = (one_line(code.trim(), LONGEST_CODE), one_line(mutated, LONGEST_VALUE));
    format!("`{code}` gives {original}, and with the mutant {mutated}")
}

/// Adds a test to start from: one that runs the mutant, or else one that runs the nearest mutant in its file.
pub fn name_nearest_tests(unhealed: &mut [Unhealed], all: &[Judged]) {
    for Unhealed { id, reason } in unhealed {
        let Some(Judged { mutant, .. }) = all.iter().find(|judged| judged.mutant.id == *id) else { continue };
        let beside = all.iter().filter(|other| other.mutant.file == mutant.file);
        let tested = beside
            .filter_map(|it| Some((&it.mutant, it.outcome.reached_by.iter().chain(&it.outcome.killed_by).next()?)));
        let nearest = tested.min_by_key(|(other, _)| {
            (other.id != *id, other.function != mutant.function, other.line.abs_diff(mutant.line))
        });
        reason.extend(nearest.map(|(_, test)| format!(". The nearest test is `{test}`")));
    }
}
