//! Tests for survivors, as far as no language is needed: growing an existing test, and naming the result.
//!
//! A language cuts a test into a `Template`, and runs its `Variant`s. `search` finds one that tells a mutant apart.

mod branch;
pub mod caution;
mod explorer;
pub mod find;
mod inputs;
pub mod margin;
pub mod memory;
pub mod naming;
pub mod origins;
pub mod place;
pub mod proof;
pub mod random;
pub mod search;
pub mod showing;
mod shrink;
pub mod template;
#[cfg(test)]
mod tests;
mod variation;
pub mod wording;

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::base::config::Settings;
use crate::base::model::{Event, Judged, Mutant, Progress, SynthesizedTest, Unhealed};
use crate::system::process;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Healing {
    pub tests: Vec<SynthesizedTest>,
    pub unhealed: Vec<Unhealed>,
}

/// What a language is asked to find tests for.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub settings: &'a Settings,
    /// The survivors, with the verdicts on the mutants around them.
    pub judged: &'a [&'a Judged],
    pub budget: Duration,
    pub progress: Progress<'a>,
}

pub fn survivors<'a>(judged: &[&'a Judged]) -> Vec<&'a Mutant> {
    judged.iter().filter(|it| it.outcome.is_survivor()).map(|it| &it.mutant).collect()
}

/// Warns that a search could not run, and gives that as the reason for having no test. Only a signal makes it fail.
pub fn give_up(error: &anyhow::Error, progress: Progress) -> Result<String> {
    process::check_interrupt()?;
    let cause = format!("{error:#}");
    progress(Event::Warning(format!("cannot look for tests: {cause}")));
    Ok(format!("the search could not run: {}", cause.lines().next().unwrap_or_default()))
}

/// A test that has no code and no place yet. It is about the first mutant that it `kills`.
pub fn test_for<'a>(name: String, strategy: &str, kills: impl Iterator<Item = &'a Mutant>) -> SynthesizedTest {
    let kills: Vec<&Mutant> = kills.collect();
    SynthesizedTest {
        test_name: name,
        target_file: kills[0].file.to_string(),
        target_line: kills[0].line,
        function_name: kills[0].function.clone(),
        strategy: strategy.to_owned(),
        kills: kills.iter().map(|mutant| mutant.id.clone()).collect(),
        ..SynthesizedTest::default()
    }
}

impl Healing {
    pub fn kills(&self, id: &String) -> bool {
        self.tests.iter().any(|test| test.kills.contains(id))
    }

    pub fn covers(&self, mutant: &Mutant) -> bool {
        self.kills(&mutant.id) || self.unhealed.iter().any(|it| it.id == mutant.id)
    }

    /// Gives `reason` to those of `mutants` that have neither a test nor a reason yet.
    pub fn leave<'a>(&mut self, mutants: impl IntoIterator<Item = &'a Mutant>, reason: &str) {
        let left: Vec<&Mutant> = mutants.into_iter().filter(|mutant| !self.covers(mutant)).collect();
        self.unhealed.extend(left.iter().map(|mutant| Unhealed { id: mutant.id.clone(), reason: reason.to_owned() }));
    }

    /// Adds what `other` says of those of `survivors` that have no test yet.
    pub fn add(&mut self, other: Healing, survivors: &[&Mutant]) {
        let ids: BTreeSet<&String> = survivors.iter().map(|mutant| &mutant.id).collect();
        for mut test in other.tests {
            test.kills.retain(|id| ids.contains(id) && !self.kills(id));
            self.unhealed.retain(|unhealed| !test.kills.contains(&unhealed.id));
            self.tests.extend((!test.kills.is_empty()).then_some(test));
        }
        for unhealed in other.unhealed {
            if ids.contains(&unhealed.id) && !self.kills(&unhealed.id) {
                self.unhealed.retain(|earlier| earlier.id != unhealed.id);
                self.unhealed.push(unhealed);
            }
        }
    }

    /// Ends each reason with a test to start from: one that runs the mutant, or else the nearest mutant in its file.
    pub fn name_nearest_tests(&mut self, all: &[Judged]) {
        for Unhealed { id, reason } in &mut self.unhealed {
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
}
