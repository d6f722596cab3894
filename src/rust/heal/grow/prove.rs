//! Builds the grown tests as they would be written, and keeps those that pass on the code and fail on a mutant.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::Grower;
use crate::base::model::MutantIndex;
use crate::base::text::words;
use crate::rust::compile::Builder;
use crate::rust::heal::harness_build::{self, Built, Warning, marked};
use crate::rust::heal::operation::MARK;
use crate::rust::heal::{explore, trial};
use crate::rust::schemata::Schemata;

/// One way to write the test for one find.
pub struct Draft {
    pub find: usize,
    pub copy: usize,
    /// All that follows the test's name.
    pub rest: String,
    pub kills: Vec<MutantIndex>,
}

/// The first draft of each find that holds, with the mutants that it was seen to kill.
pub fn prove(
    grower: &Grower,
    builder: &mut Builder,
    schemata: &mut Schemata,
    drafts: Vec<Draft>,
) -> Result<Vec<Draft>> {
    let mut drafts: BTreeMap<usize, Draft> = drafts.into_iter().enumerate().collect();
    let mut build = |drafts: &mut BTreeMap<usize, Draft>| {
        let targets = grower.targets(drafts.values().map(|draft| draft.copy));
        harness_build::build(builder, schemata, &grower.package.name, &targets, drafts, |texts, drafts| {
            let text = |(id, draft): (&usize, &Draft)| {
                let start = &grower.copies[draft.copy].frame.before_name;
                (draft.copy, marked(*id, &format!("{start}{MARK}{id}{}", draft.rest)))
            };
            grower.insert(texts, drafts.iter().map(text))
        })
    };
    let mut built = build(&mut drafts)?;
    let mut is_mended = false;
    for warning in &built.warnings {
        is_mended |= drafts.get_mut(&warning.piece).is_some_and(|draft| mend(&mut draft.rest, warning));
    }
    if is_mended {
        built = build(&mut drafts)?;
    }

    let Built { binaries, warnings } = built;
    let mut tests = explore::marked_tests(grower.context.launcher, binaries)?;
    let mut taken = BTreeSet::new();
    drafts.retain(|id, draft| {
        tests.contains_key(id) && warnings.iter().all(|it| it.piece != *id) && taken.insert(draft.find)
    });
    let claim = |(id, draft): (&usize, &Draft)| {
        let switches = draft.kills.iter().map(|mutant| mutant.switch().0).collect();
        Some(trial::Claim { test: tests.remove(id)?, switches, needs_network: grower.copies[draft.copy].needs_network })
    };
    let claims: Vec<trial::Claim> = drafts.iter().filter_map(claim).collect();
    let kills = trial::confirmed_kills(grower.context.launcher, &claims, grower.context.settings.run.timeout)?;
    let proved = drafts.into_values().zip(kills).map(|(mut draft, switches)| {
        draft.kills.retain(|mutant| switches.contains(&mutant.switch().0));
        draft
    });
    Ok(proved.filter(|draft| !draft.kills.is_empty()).collect())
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
