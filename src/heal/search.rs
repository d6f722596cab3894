//! Gives the templates turns until each survivor has a find, nothing new turns up, or the time is over.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use anyhow::Result;
use parking_lot::Mutex;

use super::explorer::Explorer;
use super::find::{Find, Variants};
use super::random::Random;
use super::shrink::shrink;
use super::template::StepKind;
use super::wording;
use crate::base::model::{Mutant, MutantIndex};
use crate::engine::pool::Pool;

/// How many variants a template tries before the finds of all are compared. In its first turn it tries only itself.
const TURN: usize = 24;
/// Beyond the budget, in which finds are still cut down.
const GRACE: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Grown {
    pub finds: Vec<Find>,
    /// For a mutant that has no find: a difference that no good test can assert on, and why.
    pub refused: BTreeMap<MutantIndex, (Find, &'static str)>,
    pub reached: BTreeSet<MutantIndex>,
}

impl Grown {
    pub fn add(&mut self, other: Grown) {
        self.finds.extend(other.finds);
        self.refused.extend(other.refused);
        self.reached.extend(other.reached);
    }

    /// For every difference that was seen: what to say if its mutant gets no test. `summary` gives a find's code.
    pub fn refusals(&self, summary: impl Fn(&Find) -> String) -> impl Iterator<Item = (MutantIndex, String)> {
        let unproved = self.finds.iter().map(|find| (find, wording::UNPROVED));
        unproved.chain(self.refused.values().map(|(find, why)| (find, *why))).map(move |(find, why)| {
            let mutated = find.mutated.as_ref().map_or("a failure", |mutated| &mutated.shown);
            (find.kills[0], wording::refused(&summary(find), &find.original().shown, mutated, why))
        })
    }
}

/// `templates` has the index of each one to vary, with the literals that are worth trying in it. The result is the same
/// each time, unless the clock ends the search.
pub fn search(
    variants: &dyn Variants,
    pool: &Pool,
    survivors: &BTreeMap<MutantIndex, &Mutant>,
    templates: impl Iterator<Item = (usize, Random)>,
    budget: Duration,
) -> Result<Grown> {
    let deadline = Instant::now() + budget;
    let new = |(index, random)| Mutex::new(Explorer::new(index, variants.template(index), random));
    let explorers: Vec<Mutex<Explorer>> = templates.map(new).collect();
    let (mut open, mut grown): (BTreeSet<MutantIndex>, _) = (survivors.keys().copied().collect(), Grown::default());
    for turn in std::iter::once(1).chain(std::iter::repeat(TURN)) {
        let is_busy = |it: &&Mutex<Explorer>| !it.lock().is_spent(&open);
        let busy: Vec<&Mutex<Explorer>> = explorers.iter().filter(is_busy).collect();
        if open.is_empty() || busy.is_empty() || Instant::now() >= deadline {
            break;
        }
        // Slow tests must leave the others a turn.
        let share = budget * pool.size() as u32 / busy.len() as u32 / 3;
        let found = pool.map(&busy, |worker, explorer| {
            let mut explorer = explorer.lock();
            let (end, mut open, mut finds) = (deadline.min(Instant::now() + share), open.clone(), Vec::new());
            for _ in (0..explorer.turn(turn)).take_while(|_| Instant::now() < end) {
                finds.extend(explorer.advance((variants, worker), &open)?);
                finds.iter().for_each(|find: &Find| _ = open.remove(&find.kills[0]));
            }
            Ok(finds)
        })?;

        let mut pending = found.concat();
        pending.sort_by_key(|find| {
            let template = variants.template(find.template);
            let is_check = template.steps[find.step].kind == StepKind::Check;
            (find.kills[0], find.mutated.is_none(), is_check, find.steps(template, true).len())
        });
        while !pending.is_empty() && Instant::now() < deadline + GRACE {
            // One at a time for each function, since its test often kills the others too.
            let mut functions = BTreeSet::new();
            let is_first = |find: &mut Find| {
                functions.insert((&survivors[&find.kills[0]].file, &survivors[&find.kills[0]].function))
            };
            let batch: Vec<Find> = pending.extract_if(.., is_first).collect();
            let shrunk = pool.map(&batch, |worker, find| shrink((variants, worker), find, &open, deadline + GRACE))?;
            for mut find in shrunk.into_iter().flatten() {
                if open.contains(&find.kills[0]) {
                    find.kills.retain(|mutant| open.remove(mutant));
                    grown.finds.push(find);
                }
            }
            pending.retain(|find| open.contains(&find.kills[0]));
        }
    }
    for explorer in explorers.into_iter().map(Mutex::into_inner) {
        grown.reached.extend(explorer.reached);
        grown.refused.extend(explorer.refused.into_iter().map(|refused| (refused.0.kills[0], refused)));
    }
    grown.refused.retain(|mutant, _| open.contains(mutant));
    grown.finds.sort_by_key(|find| find.kills[0]);
    Ok(grown)
}
