//! What to tell the user of a survivor for which no test is offered.

use super::draft::Drafter;
use super::explore::{Flaw, SearchResults};
use super::operation::CRATE;
use crate::heal::wording::{self, LONGEST_VALUE, one_line};

/// If an input tells the mutant behind `switch` apart: why its test is not offered. `krate` is the name of its crate.
pub fn refusal(switch: u32, results: &SearchResults, drafter: &Drafter, krate: &str) -> Option<String> {
    let telling = results.inputs.iter().filter(|input| input.kills.contains(&switch));
    let input = telling.min_by_key(|input| (input.kills[0] != switch, drafter.flaw(input)))?;
    let why = match drafter.flaw(input) {
        Some(Flaw::ErrorText) => wording::ERROR_TEXT,
        Some(Flaw::DebugText) => wording::DEBUG_TEXT,
        Some(Flaw::Constant) => "it would only restate a constant",
        Some(Flaw::NoAssertion) => wording::NO_ASSERTION,
        Some(Flaw::Private) => "it calls a private function with arguments that its callers may never give it",
        Some(Flaw::TooLong) => wording::TOO_LONG,
        Some(Flaw::Unsteady) => "the results are not the same on every run",
        // The search has doubted that the value can be compared, and a try has borne that out.
        None if input.flaw.is_some() || drafter.drafts(input, krate, false, false).is_empty() => wording::DEBUG_TEXT,
        None => wording::UNPROVED,
    };
    let code = format!("{}\n{}", input.statements, input.expression).replace(CRATE, krate);
    // The search reports the result only of the mutant that it was looking for.
    let mutated = if input.kills[0] == switch { &input.mutated } else { "something else" };
    Some(wording::refused(&code, if input.panics { "a panic" } else { &input.seen }, mutated, why))
}

/// Why the search found no such input.
pub fn explain(switch: u32, results: &SearchResults) -> String {
    let reason = match results.needs.get(&switch) {
        _ if results.fatal.contains(&switch) => "it crashed or stalled the search before a test could be made of that",
        _ if results.reached.contains(&switch) => wording::NO_OTHER_RESULT,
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
