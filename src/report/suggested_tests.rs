//! What the search for tests found, by mutant id.

use std::collections::HashMap;

use itertools::Itertools;

use super::gap::ShownGap;
use crate::base::model::{Judged, MutationTesting, SynthesizedTest};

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

    /// The tests for a gap's mutants, once each.
    pub fn tests(&self, gap: &ShownGap) -> Vec<&'a SynthesizedTest> {
        let tests = gap.mutants().filter_map(|judged| self.test(judged));
        tests.sorted_by_key(|test| (test.target_line, &test.test_name)).dedup().collect()
    }

    /// Why no test was found.
    pub fn obstacle(&self, judged: &Judged) -> Option<&'a str> {
        self.unhealed.get(judged.mutant.id.as_str()).copied()
    }
}
