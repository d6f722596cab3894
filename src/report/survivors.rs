//! Arranges missed mutants for reading: by function, with each stretch of code that no test runs as one entry.

use std::collections::HashMap;

use super::wording;
use crate::base::model::{Judged, Mutant, MutationTesting, Operator, Status, SynthesizedTest};

pub(super) struct Function<'a> {
    pub file: &'a str,
    pub name: &'a str,
    pub scored: usize,
    pub entries: Vec<Entry<'a>>,
}

/// One thing to put right.
pub(super) struct Entry<'a> {
    pub first: &'a Judged,
    /// The mutants after `first` in a stretch that no test runs.
    pub others: Vec<&'a Judged>,
}

/// The functions with a mutant that counts against the score, in source order.
pub(super) fn by_function(mutants: &[Judged]) -> Vec<Function<'_>> {
    let mut places: HashMap<(&str, &str), usize> = HashMap::new();
    let mut functions: Vec<(Function, bool)> = Vec::new();
    for judged in mutants.iter().filter(|judged| judged.outcome.status.is_detected() || judged.outcome.is_survivor()) {
        let (file, name) = (judged.mutant.file.as_str(), judged.mutant.function.as_str());
        let place = *places.entry((file, name)).or_insert_with(|| {
            functions.push((Function { file, name, scored: 0, entries: Vec::new() }, false));
            functions.len() - 1
        });
        let (function, in_stretch) = &mut functions[place];
        let unreached = judged.outcome.status == Status::NoCoverage;
        function.scored += 1;
        match function.entries.last_mut() {
            Some(entry) if unreached && *in_stretch => entry.others.push(judged),
            _ if judged.outcome.is_survivor() => function.entries.push(Entry { first: judged, others: Vec::new() }),
            _ => {}
        }
        *in_stretch = unreached;
    }
    functions.into_iter().map(|(function, _)| function).filter(|function| !function.entries.is_empty()).collect()
}

impl Function<'_> {
    pub fn missed(&self) -> usize {
        self.entries.iter().map(|entry| entry.mutants().count()).sum()
    }
}

impl<'a> Entry<'a> {
    pub fn mutants(&self) -> impl Iterator<Item = &'a Judged> {
        [self.first].into_iter().chain(self.others.iter().copied())
    }

    /// Only an unreached body shows that: the mutants of a change may all lie in one branch.
    fn is_uncalled_function(&self) -> bool {
        self.mutants().any(|Judged { mutant, outcome }| {
            mutant.operator == Operator::FunctionBody && outcome.status == Status::NoCoverage
        })
    }

    /// Whether the code was never run, or was run and not checked.
    pub fn headline(&self) -> String {
        let Mutant { function, line, .. } = &self.first.mutant;
        let last = self.mutants().map(|judged| judged.mutant.end_line).max().unwrap_or(*line);
        let state = wording::state(&self.first.outcome);
        let count =
            if self.others.is_empty() { String::new() } else { format!(" ({} mutants)", self.others.len() + 1) };
        match self.first.outcome.status {
            Status::NoCoverage if self.is_uncalled_function() => format!("{state}: no test calls `{function}`{count}"),
            Status::NoCoverage if last > *line => format!("{state}: no test reaches lines {line}-{last}{count}"),
            Status::NoCoverage => format!("{state}: no test reaches this code{count}"),
            _ => state.to_owned(),
        }
    }

    pub fn advice(&self) -> String {
        if self.is_uncalled_function() {
            return format!("add a test that calls `{}` and checks what it does", self.first.mutant.function);
        }
        wording::advice(self.first).to_owned()
    }
}

/// What the search for tests found, by mutant id.
pub(super) struct SuggestedTests<'a> {
    tests: HashMap<&'a str, &'a SynthesizedTest>,
    unhealed: HashMap<&'a str, &'a str>,
}

impl<'a> SuggestedTests<'a> {
    pub fn of(testing: &'a MutationTesting) -> SuggestedTests<'a> {
        let tests = testing.synthesized_tests.iter();
        SuggestedTests {
            tests: tests.flat_map(|test| test.kills.iter().map(move |id| (id.as_str(), test))).collect(),
            unhealed: testing.unhealed.iter().map(|entry| (entry.id.as_str(), entry.reason.as_str())).collect(),
        }
    }

    pub fn test(&self, judged: &Judged) -> Option<&'a SynthesizedTest> {
        self.tests.get(judged.mutant.id.as_str()).copied()
    }

    /// The tests for an entry's mutants, once each.
    pub fn tests(&self, entry: &Entry) -> Vec<&'a SynthesizedTest> {
        let mut tests: Vec<&SynthesizedTest> = entry.mutants().filter_map(|judged| self.test(judged)).collect();
        tests.sort_by_key(|test| (test.target_line, &test.test_name));
        tests.dedup();
        tests
    }

    /// Why no test was found.
    pub fn obstacle(&self, judged: &Judged) -> Option<&'a str> {
        self.unhealed.get(judged.mutant.id.as_str()).copied()
    }
}
