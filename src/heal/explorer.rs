//! Tries the variants of one template, and follows those that get somewhere new.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};

use anyhow::Result;

use super::find::{Find, Observation, Observed, Variants};
use super::random::{Literal, Random};
use super::template::{StepKind, Template, Variant};
use super::variation;
use crate::base::model::{FunctionId, MutantIndex, WorkerIndex};
use crate::engine::suite::Mode;
use crate::engine::trace::{Value, Visit};

/// After so many variants that showed nothing new, a template is spent. One that never got to a survivor is sooner.
const PATIENCE: usize = 400;
const PATIENCE_FROM_AFAR: usize = 80;
const MOST_REPAIRS: usize = 4;
const LONGEST_QUEUE: usize = 200;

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
    since_news: usize,
    /// The mutants that some variant ran.
    pub reached: BTreeSet<MutantIndex>,
    /// Differences that no good test can assert on, with the reason.
    pub refused: Vec<(Find, &'static str)>,
}

impl Explorer {
    pub fn new(index: usize, template: &Template, random: Random) -> Explorer {
        let calls = (0..template.steps.len())
            .filter(|step| template.steps[*step].kind == StepKind::Call && template.steps[*step].most > 0);
        let with_call = |step: usize| Variant { counts: [(step, 1)].into(), ..Variant::default() };
        let queue = [Variant::default()].into_iter().chain(calls.map(with_call)).collect();
        let (parents, tried, functions, visits, distances, misses, since_news, reached, refused) = Default::default();
        Explorer {
            index,
            random,
            queue,
            parents,
            tried,
            functions,
            visits,
            distances,
            misses,
            since_news,
            reached,
            refused,
        }
    }

    pub fn is_spent(&self, open: &BTreeSet<MutantIndex>) -> bool {
        let patience = if self.reached.is_disjoint(open) { PATIENCE_FROM_AFAR } else { PATIENCE };
        self.queue.is_empty() && (self.parents.is_empty() || self.since_news >= patience)
    }

    /// Tries one more variant on the `open` mutants.
    pub fn advance(
        &mut self,
        variants: &dyn Variants,
        worker: WorkerIndex,
        open: &BTreeSet<MutantIndex>,
    ) -> Result<Vec<Find>> {
        let template = &variants.templates()[self.index];
        self.since_news += 1;
        let Some(variant) = self.next(template, open).filter(|it| self.tried.insert(format!("{it:?}"))) else {
            return Ok(Vec::new());
        };
        let (variant, original) = run_repaired(variants, worker, self.index, variant)?;
        if original.is_void {
            return Ok(Vec::new());
        }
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
            if !self.random.one_in(1 + *misses / if is_news { 40 } else { 8 }) {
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
            let judge = |find: &Find| objection(variants, find.original(), find.mutated.as_ref());
            let first = differences.clone().next();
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
pub fn run_repaired(
    variants: &dyn Variants,
    worker: WorkerIndex,
    index: usize,
    mut variant: Variant,
) -> Result<(Variant, Observed)> {
    let template = &variants.templates()[index];
    let mut run = variants.run(worker, index, &variant, Mode::Recording)?;
    let mut corrected = BTreeSet::new();
    for _ in 0..MOST_REPAIRS {
        let Some(step) = run.failed_at.filter(|_| !run.is_void) else { break };
        let correct = |[wrong, right]: [&Literal; 2]| {
            let slot = template.steps[step].code.slots().filter(|it| template.value(&variant, *it) == wrong).last()?;
            variation::with_value(template, &variant, slot, right, false)
        };
        let mismatch = run.mismatch.as_ref().filter(|_| corrected.insert(step));
        match mismatch.and_then(|[left, right]| correct([right, left]).or_else(|| correct([left, right]))) {
            Some(repaired) => variant = repaired,
            None if template.steps[step].most > 0 && template.steps.len() > 1 => {
                template.set_count(&mut variant, step, 0)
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

pub fn objection(
    variants: &dyn Variants,
    original: &Observation,
    mutated: Option<&Observation>,
) -> Option<&'static str> {
    if original.is_told_from(mutated) { None } else { variants.objection(original, mutated) }
}
