//! Builds the grown tests as they would be written, and keeps those that pass on the code and fail on a mutant.

use std::collections::BTreeMap;

use anyhow::Result;

use super::Grower;
use crate::base::text::words;
use crate::heal::find::Find;
use crate::rust::heal::harness_build::{Harness, Warning, marked};
use crate::rust::heal::operation::MARK;
use crate::rust::heal::trial;

/// Its draft is all that follows the test's name.
pub type Candidate = trial::Candidate<String>;

/// The first draft of each find that holds, with the mutants that it was seen to kill.
pub fn prove(grower: &Grower, harness: &mut Harness, finds: &[Find], all: Vec<Candidate>) -> Result<Vec<Candidate>> {
    let mut drafts: BTreeMap<usize, Candidate> = all.into_iter().enumerate().collect();
    let mut build = |drafts: &mut BTreeMap<usize, Candidate>| {
        let targets = grower.targets(drafts.values().map(|it| finds[it.find].template));
        harness.build(&targets, drafts, |texts, drafts| {
            let text = |(id, Candidate { find, draft, .. }): (&usize, &Candidate)| {
                let copy = finds[*find].template;
                (copy, marked(*id, &format!("{}{MARK}{id}{draft}", grower.copies[copy].frame.before_name)))
            };
            grower.insert(texts, drafts.iter().map(text))
        })
    };
    let mut built = build(&mut drafts)?;
    let mut is_mended = false;
    for warning in &built.warnings {
        is_mended |= drafts.get_mut(&warning.piece).is_some_and(|it| mend(&mut it.draft, warning));
    }
    if is_mended {
        built = build(&mut drafts)?;
    }
    trial::prove(grower.context, built, drafts)
}

/// Does what the compiler asks, where cutting the test down has left a variable unchanged or unused.
fn mend(code: &mut String, warning: &Warning) -> bool {
    let name = words(&warning.code).next_back().unwrap_or_default();
    let new = match warning.lint.as_str() {
        "unused_mut" => name.to_owned(),
        "unused_variables" => format!("_{name}"),
        _ => return false,
    };
    let is_part = |letter: char| letter.is_alphanumeric() || letter == '_';
    let is_whole =
        |(at, found): &(usize, &str)| !code[..*at].ends_with(is_part) && !code[at + found.len()..].starts_with(is_part);
    let Some((at, _)) = code.match_indices(&warning.code).find(is_whole) else { return false };
    code.replace_range(at..at + warning.code.len(), &new);
    true
}
