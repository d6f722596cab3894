//! Chooses the existing tests that are nearest to the survivors.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use crate::base::model::Judged;
use crate::base::text::words;

/// More copies than this would be slow to build.
const MOST: usize = 32;
const MOST_FOR_ONE: usize = 4;

pub struct ExistingTest<'a> {
    /// As verdicts name it, without any parameters in brackets.
    pub name: String,
    pub code: &'a str,
}

/// The indices of the `tests` to grow. `all` has the verdicts on the survivors and on the mutants around them.
pub fn choose(tests: &[ExistingTest], survivors: &[&Judged], all: &[&Judged]) -> Vec<usize> {
    let vocabularies: Vec<BTreeSet<&str>> = tests.iter().map(|test| words(test.code).collect()).collect();
    let mut in_function: HashMap<(&str, &str), BTreeSet<&str>> = HashMap::new();
    let mut in_file: HashMap<&str, BTreeSet<&str>> = HashMap::new();
    for judged in all {
        let file = judged.mutant.file.as_str();
        in_function.entry((file, &judged.mutant.function)).or_default().extend(tests_that_ran(judged));
        in_file.entry(file).or_default().extend(tests_that_ran(judged));
    }
    let nearest = |judged: &&Judged| {
        let (file, function) = (judged.mutant.file.as_str(), judged.mutant.function.as_str());
        let (own, owner) = (words(function).next_back(), super::naming::owner_of(&judged.mutant));
        let score = |index: usize| {
            let name = tests[index].name.as_str();
            let mentions = |word: Option<&str>| word.is_some_and(|word| vocabularies[index].contains(word));
            let signs = [
                (8, tests_that_ran(judged).any(|test| test == name)),
                (4, in_function.get(&(file, function)).is_some_and(|tests| tests.contains(name))),
                (3, mentions(own) || own.is_some_and(|own| name.contains(own))),
                (2, mentions(owner)),
                (1, in_file.get(file).is_some_and(|tests| tests.contains(name))),
            ];
            signs.iter().filter(|(_, holds)| *holds).map(|(points, _)| points).sum::<usize>()
        };
        let mut ranked: Vec<(usize, usize)> = (0..tests.len()).map(|index| (score(index), index)).collect();
        ranked.retain(|(score, _)| *score > 0);
        ranked.sort_by_key(|(score, index)| (Reverse(*score), tests[*index].code.len()));
        // Short tests make short copies, and a long one has more to vary.
        let best = ranked.first().map(|(score, _)| *score);
        let longest = ranked.iter().rposition(|(score, _)| Some(*score) == best).filter(|at| *at >= 2);
        longest.into_iter().for_each(|at| ranked[1..=at].rotate_right(1));
        ranked.into_iter().take(MOST_FOR_ONE).map(|(_, index)| index).collect()
    };
    let lists: Vec<Vec<usize>> = survivors.iter().map(nearest).collect();
    let (mut chosen, mut taken) = (Vec::new(), BTreeSet::new());
    for rank in 0..MOST_FOR_ONE {
        chosen.extend(lists.iter().filter_map(|list| list.get(rank).copied()).filter(|index| taken.insert(*index)));
    }
    chosen.truncate(MOST);
    chosen
}

fn tests_that_ran(judged: &Judged) -> impl Iterator<Item = &str> {
    judged.outcome.reached_by.iter().chain(&judged.outcome.killed_by).filter_map(|name| name.split('[').next())
}
