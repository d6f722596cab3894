//! The order in which mutants are judged: in batches, so that findings come while the run goes on.

use std::collections::HashSet;

use crate::base::config::RunOptions;
use crate::base::model::{Mutant, MutantIndex};

/// Workers idle at the end of each batch, so each is twice the size of the one before.
const FIRST_BATCH: usize = 128;
const FIRST_BATCH_IN_A_HURRY: usize = 8;

/// At least one batch. A function is not split, but that under a budget one mutant of each line goes ahead of all others.
pub fn batches(mutants: &[&Mutant], options: &RunOptions) -> Vec<Vec<MutantIndex>> {
    let mut lines = HashSet::new();
    let mut goes_ahead =
        |it: &MutantIndex| options.budget.is_some() && lines.insert((&mutants[it.0].file, mutants[it.0].line));
    let (ahead, rest): (Vec<MutantIndex>, Vec<MutantIndex>) =
        MutantIndex::all(mutants.len()).partition(|it| goes_ahead(it));
    let function = |it: &MutantIndex| (&mutants[it.0].file, &mutants[it.0].function);
    let mut room = if options.fail_fast || options.budget.is_some() { FIRST_BATCH_IN_A_HURRY } else { FIRST_BATCH };
    let mut batches: Vec<Vec<MutantIndex>> = Vec::new();
    for part in [ahead, rest] {
        let mut batch = Vec::new();
        for together in part.chunk_by(|one, other| function(one) == function(other)) {
            if batch.len() >= room {
                batches.push(std::mem::take(&mut batch));
                room *= 2;
            }
            batch.extend(together);
        }
        batches.push(batch);
    }
    batches.retain(|batch| !batch.is_empty());
    batches.resize(batches.len().max(1), Vec::new());
    batches
}

#[test]
fn batches_grow_by_whole_functions_and_a_budget_puts_each_line_first() {
    let mutant = |at: usize| Mutant { function: (at / 6).to_string(), line: at / 3, ..Mutant::default() };
    let mutants: Vec<Mutant> = (0..60).map(mutant).collect();
    let of = |options: RunOptions| batches(&Vec::from_iter(&mutants), &options);
    let sizes = |options: RunOptions| of(options).iter().map(Vec::len).collect::<Vec<_>>();
    assert_eq!(sizes(RunOptions::default()), [60]);
    assert_eq!(sizes(RunOptions { fail_fast: true, ..RunOptions::default() }), [12, 18, 30]);
    let order = of(RunOptions { budget: Some(Default::default()), ..RunOptions::default() }).concat();
    assert!(order.len() == 60 && order[..20].iter().all(|it| it.0 % 3 == 0));
}
