//! Cuts a find down to the statements and the plainest literals that its kill needs.

use std::collections::BTreeSet;
use std::time::Instant;

use anyhow::Result;
use itertools::Itertools;

use super::explorer::run_repaired;
use super::find::{Find, Seat, Variants};
use super::random::Literal;
use super::template::{StepKind, Template, Variant};
use super::variation;
use crate::base::model::{MutantIndex, WorkerIndex};
use crate::engine::suite::Mode;

const MOST_TRIES: usize = 400;

struct Shrinker<'a> {
    variants: &'a dyn Variants,
    template: &'a Template,
    worker: WorkerIndex,
    find: Find,
    /// The mutants that changed a value in the last run of the original that was kept.
    infected: Vec<MutantIndex>,
    tries: usize,
    deadline: Instant,
}

/// `None` if the difference does not show again. Otherwise the find also has each of `open` that it kills.
pub fn shrink(seat: Seat, find: &Find, open: &BTreeSet<MutantIndex>, deadline: Instant) -> Result<Option<Find>> {
    let (variants, worker) = seat;
    let template = variants.template(find.template);
    let mut shrinker =
        Shrinker { variants, template, worker, find: find.clone(), infected: Vec::new(), tries: 0, deadline };
    let is_needless =
        |step: &usize| *step > find.step || *step < find.step && template.steps[*step].kind == StepKind::View;
    let bare = shrinker.without((0..template.steps.len()).filter(is_needless));
    if !shrinker.take(bare)? || shrinker.find.original() != find.original() {
        return Ok(None);
    }
    shrinker.drop_steps()?;
    shrinker.simplify_literals()?;
    shrinker.drop_steps()?;

    let Shrinker { mut find, infected, .. } = shrinker;
    let live = template.live_slots(&find.variant);
    find.variant.values.retain(|slot, _| live.contains(slot));
    let first = find.kills[0];
    for other in infected.into_iter().filter(|it| open.contains(it) && *it != first) {
        let mutated = variants.run(worker, find.template, &find.variant, Mode::With(other))?;
        if !mutated.is_void && mutated.seen.get(&find.step) != Some(find.original()) {
            find.kills.push(other);
        }
    }
    Ok(Some(find))
}

impl Shrinker<'_> {
    fn without(&self, steps: impl IntoIterator<Item = usize>) -> Variant {
        let mut variant = self.find.variant.clone();
        for step in steps.into_iter().filter(|step| self.template.steps[*step].most > 0) {
            self.template.set_count(&mut variant, step, 0);
        }
        variant
    }

    /// Goes on with `variant` if it still tells the mutant apart at the same step.
    fn take(&mut self, variant: Variant) -> Result<bool> {
        let Find { template, step, .. } = self.find;
        self.tries += 1;
        let (variant, original) = run_repaired((self.variants, self.worker), template, variant)?;
        let Some(seen) = original.seen.get(&step).filter(|_| !original.is_void) else { return Ok(false) };
        let mut run = self.variants.run(self.worker, template, &variant, Mode::With(self.find.kills[0]))?;
        let mutated = run.seen.remove(&step);
        if run.is_void || mutated.as_ref() == Some(seen) || self.variants.obstacle((seen, mutated.as_ref())).is_some() {
            return Ok(false);
        }
        self.infected = original.trace.visits.iter().filter(|it| it.infected).map(|it| it.mutant).collect();
        self.find = Find { variant, seen: original.seen, mutated, ..self.find.clone() };
        Ok(true)
    }

    fn try_to_take(&mut self, variant: Variant) -> Result<bool> {
        let has_time = self.tries < MOST_TRIES && Instant::now() < self.deadline;
        Ok(has_time && variant != self.find.variant && self.take(variant)?)
    }

    fn drop_steps(&mut self) -> Result<()> {
        let (template, last) = (self.template, self.find.step);
        let asserts = |step: &usize| matches!(template.steps[*step].kind, StepKind::Assertion { .. } | StepKind::Check);
        if !self.try_to_take(self.without(0..last))? {
            self.try_to_take(self.without((0..last).filter(asserts)))?;
        }
        for step in (0..=last).rev() {
            if step < last {
                self.try_to_take(self.without([step]))?;
            }
            while let count @ 2.. = template.count(&self.find.variant, step) {
                let fewer = [1, count / 2, count - 1].map(|count| {
                    let mut variant = self.find.variant.clone();
                    template.set_count(&mut variant, step, count);
                    variant
                });
                if !self.take_first(fewer)? {
                    break;
                }
            }
        }
        Ok(())
    }

    fn simplify_literals(&mut self) -> Result<()> {
        let template = self.template;
        for is_first_pass in [true, false] {
            for slot in template.live_slots(&self.find.variant) {
                while let Some(value) = self.find.variant.values.get(&slot) {
                    let values = if is_first_pass { vec![template.slots[slot].usual.clone()] } else { plainer(value) };
                    let with =
                        |value, together| variation::with_value(template, &self.find.variant, slot, value, together);
                    let variants =
                        values.iter().flat_map(|it| [with(it, true), with(it, false)]).flatten().dedup().collect_vec();
                    let before = value.clone();
                    // A repair may bring the value back.
                    if !self.take_first(variants)? || self.find.variant.values.get(&slot) == Some(&before) {
                        break;
                    }
                }
            }
        }
        Ok(())
    }

    fn take_first(&mut self, variants: impl IntoIterator<Item = Variant>) -> Result<bool> {
        for variant in variants {
            if self.try_to_take(variant)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// Values that read more easily than `value`, the plainest first.
fn plainer(value: &Literal) -> Vec<Literal> {
    match value {
        Literal::Whole(number) => {
            let round = number - number % 10_i128.pow(number.unsigned_abs().checked_ilog10().unwrap_or(0));
            let mut numbers = vec![1, 2, 3, 0, -1, 10, 100, round, number / 2, number - number.signum()];
            let size = |number: &i128| (*number != 1, number.unsigned_abs(), *number < 0);
            numbers.retain(|it| size(it) < size(number));
            numbers.into_iter().map(Literal::Whole).collect()
        }
        Literal::Float(number) => {
            let is_shorter = |other: &f64| other.to_string().len() < number.to_string().len();
            [1.0, 0.0, 2.0, number.round(), 0.5].into_iter().filter(is_shorter).map(Literal::Float).collect()
        }
        Literal::Text(text) => {
            let letters: Vec<char> = text.chars().collect();
            let mut texts: Vec<String> = Vec::new();
            for size in std::iter::successors(Some(letters.len()), |size| Some(size / 2)).take_while(|size| *size > 0) {
                let cut = |at: usize| letters[..at].iter().chain(letters.iter().skip(at + size)).collect::<String>();
                texts.extend((0..letters.len()).step_by(size).map(cut));
            }
            // An empty text would look like the point of the test.
            texts.retain(|it| !it.is_empty());
            let odd = (0..letters.len()).filter(|at| !letters[*at].is_ascii_alphanumeric());
            texts.extend(odd.map(|at| letters[..at].iter().chain(&['a']).chain(&letters[at + 1..]).collect()));
            texts.into_iter().map(Literal::Text).collect()
        }
    }
}
