//! Tries the variants of one template, and follows those that get somewhere new.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};

use anyhow::Result;

use super::find::{Find, Observed, Seat};
use super::random::{Literal, Random};
use super::template::{StepKind, Template, Variant};
use super::variation;
use crate::base::model::{FunctionId, MutantIndex};
use crate::engine::suite::Mode;
use crate::engine::trace::{Value, Visit};

/// After so many variants that showed nothing new, a template is spent. One that never got to a survivor is sooner.
const PATIENCE: usize = 1500;
const PATIENCE_FROM_AFAR: usize = 300;
const MOST_REPAIRS: usize = 4;
const MOST_CLUES: usize = 6;
const LONGEST_QUEUE: usize = 200;

#[derive(Default)]
pub struct Explorer {
    index: usize,
    random: Random,
    /// Variants that there is a reason to try.
    queue: VecDeque<Variant>,
    /// Variants that got somewhere new, each with the survivors that it reached.
    parents: Vec<(Variant, Vec<MutantIndex>)>,
    tried: HashSet<String>,
    functions: HashSet<FunctionId>,
    visits: HashSet<(MutantIndex, bool)>,
    /// How near each comparison came to its boundary.
    distances: HashMap<MutantIndex, f64>,
    /// How often each mutant changed a value and no result.
    misses: HashMap<MutantIndex, usize>,
    /// Whether each step showed the same in two runs.
    is_steady: HashMap<usize, bool>,
    since_news: usize,
    /// How often every call has been queued for a variant in which a mutant changed something.
    clues: usize,
    /// The mutants that some variant ran.
    pub reached: BTreeSet<MutantIndex>,
    /// Differences that no good test can assert on, with the reason.
    pub refused: Vec<(Find, &'static str)>,
}

impl Explorer {
    pub fn new(index: usize, template: &Template, random: Random) -> Explorer {
        let as_written = Variant::default();
        let calls = variation::unmade_calls(template, &as_written)
            .filter(|step| template.promising.contains(&template.steps[*step].code));
        let with_call = |step: usize| Variant { counts: [(step, 1)].into(), ..Variant::default() };
        let queue = [Variant::default()].into_iter().chain(calls.map(with_call)).collect();
        Explorer { index, random, queue, ..Explorer::default() }
    }

    /// One that finds nothing new gets shorter turns.
    pub fn turn(&self, longest: usize) -> usize {
        (longest / (1 + self.since_news / 100)).max(longest / 8).max(1)
    }

    pub fn is_spent(&self, open: &BTreeSet<MutantIndex>) -> bool {
        let patience = if self.reached.is_disjoint(open) { PATIENCE_FROM_AFAR } else { PATIENCE };
        self.queue.is_empty() && (self.parents.is_empty() || self.since_news >= patience)
    }

    /// Tries one more variant on the `open` mutants.
    pub fn advance(&mut self, (variants, worker): Seat, open: &BTreeSet<MutantIndex>) -> Result<Vec<Find>> {
        let template = variants.template(self.index);
        self.since_news += 1;
        let is_new = |explorer: &mut Explorer| {
            explorer.next(template, open).filter(|it| explorer.tried.insert(format!("{it:?}")))
        };
        let Some(variant) = (0..8).find_map(|_| is_new(self)) else { return Ok(Vec::new()) };
        let (variant, mut original) = run_repaired((variants, worker), self.index, variant)?;
        if original.is_void {
            return Ok(Vec::new());
        }
        // A port, an address or the order of a hash map differs with no mutant too.
        if original.seen.keys().any(|step| !self.is_steady.contains_key(step))
            && original.trace.visits.iter().any(|it| open.contains(&it.mutant))
        {
            let again = variants.run(worker, self.index, &variant, Mode::Unchanged)?;
            for (step, seen) in original.seen.iter().filter(|_| !again.is_void) {
                *self.is_steady.entry(*step).or_insert(true) &= again.seen.get(step) == Some(seen);
            }
        }
        original.seen.retain(|step, _| self.is_steady.get(step) != Some(&false));
        let visits: Vec<&Visit> = original.trace.visits.iter().filter(|it| open.contains(&it.mutant)).collect();
        self.reached.extend(visits.iter().map(|visit| visit.mutant));
        let is_news = self.note_path(&original) | self.note_distances(template, &variant, &visits);
        if is_news || self.parents.is_empty() {
            self.since_news = 0;
            self.parents.push((variant.clone(), visits.iter().map(|visit| visit.mutant).collect()));
        }

        let mut finds = Vec::new();
        for visit in visits.iter().filter(|visit| visit.infected) {
            // An equivalent mutant changes a value in every run, and must not take all the time.
            let misses = self.misses.entry(visit.mutant).or_default();
            if !self.random.one_in(1 + *misses / if is_news { 60 } else { 12 }) {
                continue;
            }
            let mutated = variants.run(worker, self.index, &variant, Mode::With(visit.mutant))?;
            *misses += if mutated.is_void { 40 } else { 1 };
            let find = |step: usize| Find {
                template: self.index,
                variant: variant.clone(),
                step,
                seen: original.seen.clone(),
                mutated: mutated.seen.get(&step).cloned(),
                kills: vec![visit.mutant],
            };
            let mut differences = differences(template, &original, &mutated).into_iter().map(find);
            let judge = |find: &Find| variants.obstacle((find.original(), find.mutated.as_ref()));
            let first = differences.clone().next().filter(|_| differences.clone().all(|find| judge(&find).is_some()));
            // Some call may show what no view does.
            if first.is_some() && self.clues < MOST_CLUES || self.parents.len() == 1 && self.since_news == 0 {
                self.clues += 1;
                let texts = first.as_ref().map(texts_at_difference).unwrap_or_default();
                self.queue.extend(variation::with_each_call(template, &variant, &texts));
            }
            match differences.find(|find| judge(find).is_none()) {
                Some(find) => finds.push(find),
                None if self.refused.iter().any(|(find, _)| find.kills[0] == visit.mutant) => {}
                None => self.refused.extend(first.and_then(|find| Some((find.clone(), judge(&find)?)))),
            }
        }
        Ok(finds)
    }

    fn next(&mut self, template: &Template, open: &BTreeSet<MutantIndex>) -> Option<Variant> {
        if let Some(variant) = self.queue.pop_front() {
            return Some(variant);
        }
        let near: Vec<_> =
            self.parents.iter().filter(|(_, reached)| reached.iter().any(|it| open.contains(it))).collect();
        let parent = if self.random.one_in(5) { None } else { self.random.pick(&near).copied() };
        let mut variant = parent.or_else(|| self.random.pick(&self.parents))?.0.clone();
        for _ in 0..[1, 1, 2, 3][self.random.below(4)] {
            variant = variation::changed(template, &variant, &mut self.random).unwrap_or(variant);
        }
        Some(variant)
    }

    /// Whether the run entered a function or took a branch that none did before.
    fn note_path(&mut self, run: &Observed) -> bool {
        let before = self.functions.len() + self.visits.len();
        self.functions.extend(&run.trace.functions);
        self.visits.extend(run.trace.visits.iter().map(|visit| (visit.mutant, visit.infected)));
        self.functions.len() + self.visits.len() > before
    }

    /// Whether a comparison came nearer to its boundary. The variants that would close the gap are then queued.
    fn note_distances(&mut self, template: &Template, variant: &Variant, visits: &[&Visit]) -> bool {
        let mut is_nearer = false;
        for visit in visits.iter().filter(|visit| !visit.infected) {
            let pairs = visit.nearest.0.iter().flatten();
            let Some(pair) = pairs.min_by(|one, other| one.distance.total_cmp(&other.distance)) else { continue };
            let known = self.distances.entry(visit.mutant).or_insert(f64::INFINITY);
            if pair.distance < *known {
                (*known, is_nearer) = (pair.distance, true);
                self.random.near.extend([pair.left, pair.right].map(|value| match value {
                    Value::Integer(number) => Literal::Whole(number),
                    Value::Float(number) => Literal::Float(number),
                    Value::Character(letter) => Literal::Whole(u32::from(letter).into()),
                }));
                self.queue.extend(variation::moved_by(template, variant, (pair.distance as i128).max(1)));
                self.queue.truncate(LONGEST_QUEUE);
            }
        }
        is_nearer
    }
}

/// Runs the original. Where a step fails, its expected value is put right, or else the step is left out.
pub fn run_repaired((variants, worker): Seat, index: usize, mut variant: Variant) -> Result<(Variant, Observed)> {
    let template = variants.template(index);
    let mut run = variants.run(worker, index, &variant, Mode::Recording)?;
    let mut corrected = BTreeSet::new();
    for repair in 0..MOST_REPAIRS {
        let Some(step) = run.failed_at.filter(|_| !run.is_void) else { break };
        let correct = |[wrong, right]: [&Literal; 2]| {
            let slot = template.steps[step].code.slots().filter(|it| template.value(&variant, *it) == wrong).last()?;
            variation::with_value(template, &variant, slot, right, false)
        };
        let mismatch = run.mismatch.as_ref().filter(|_| corrected.insert(step));
        match mismatch.and_then(|[left, right]| correct([right, left]).or_else(|| correct([left, right]))) {
            Some(repaired) => variant = repaired,
            None if template.steps[step].most > 0 && template.steps.len() > 1 => {
                // Where a second step fails, the input has changed too much for any of the test's own assertions.
                let asserts = |at: &usize| {
                    repair > 0
                        && matches!(template.steps[*at].kind, StepKind::Assertion { .. })
                        && template.steps[*at].most > 0
                };
                (step..template.steps.len())
                    .filter(|at| *at == step || asserts(at))
                    .for_each(|at| template.set_count(&mut variant, at, 0));
            }
            None => break,
        }
        run = variants.run(worker, index, &variant, Mode::Recording)?;
    }
    Ok((variant, run))
}

/// The steps at which the mutant shows, the best to assert on first.
pub fn differences(template: &Template, original: &Observed, mutated: &Observed) -> Vec<usize> {
    let differs = |step: &usize| !mutated.is_void && mutated.seen.get(step) != original.seen.get(step);
    let mut steps: Vec<usize> = original.seen.keys().copied().filter(differs).collect();
    steps.sort_by_key(|step| {
        let is_missing = !mutated.seen.contains_key(step) && mutated.failed_at != Some(*step);
        (is_missing, !is_missing && template.steps[*step].kind == StepKind::View)
    });
    steps
}

/// The last strings that two values show before they part, and the first after. One may be the key to what differs.
fn texts_at_difference(find: &Find) -> Vec<Literal> {
    let (original, mutated) = (&find.original().shown, find.mutated.as_ref().map_or("", |it| &it.shown));
    let same = original.bytes().zip(mutated.bytes()).take_while(|(one, other)| one == other).count();
    let passed = original[..original.floor_char_boundary(same)].matches('"').count() / 2;
    let strings = original.split('"').skip(1).step_by(2).skip(passed.saturating_sub(2)).take(3);
    strings.filter(|it| !it.contains('\\')).map(|it| Literal::Text(it.to_owned())).collect()
}
