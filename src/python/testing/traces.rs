//! Turns what probes noted into the engine's traces.

use std::collections::{BTreeMap, BTreeSet};

use camino::Utf8Path;
use itertools::Itertools;
use serde_json::Number;

use super::probes::{Probes, function_id};
use super::protocol::{self, Notes, Recorded};
use crate::base::model::{FunctionId, Mutant, MutantIndex};
use crate::engine::trace::{Nearest, Pair, Trace, Value, Visit};
use crate::python::mutate::Site;

pub struct Tracer<'a> {
    pub probes: Probes<'a>,
    pub mutants: &'a [&'a Mutant],
}

impl Tracer<'_> {
    /// Of these tests of `file` together.
    pub fn trace(&self, file: &Utf8Path, tests: &[Recorded]) -> Trace {
        let (mut trace, mut functions) = (Trace::default(), BTreeSet::new());
        let mut visits: BTreeMap<MutantIndex, Visit> = BTreeMap::new();
        for Recorded { id, notes, .. } in tests {
            functions
                .extend(notes.functions.iter().copied().map(FunctionId).chain([function_id(file, &function_path(id))]));
            trace.went_unseen |= notes.started_python || !notes.unprobed.is_empty();
            for visit in self.visits(notes) {
                let known = visits.entry(visit.mutant).or_insert_with(|| visit.clone());
                known.infected |= visit.infected;
                known.nearest.merge(&visit.nearest);
            }
        }
        let steps = (visits.len() + functions.len()) as u64;
        Trace { steps, visits: visits.into_values().collect(), functions: functions.into_iter().collect(), ..trace }
    }

    /// What ran at import can change what any later code does, so none of it is pruned.
    pub fn at_import(&self, notes: &Notes) -> BTreeMap<MutantIndex, Visit> {
        let is_unseen = |it: &MutantIndex| notes.started_python || notes.unprobed.contains(&self.mutants[it.0].file);
        let unseen = MutantIndex::all(self.mutants.len()).filter(is_unseen).map(Visit::infected);
        self.visits(notes)
            .into_iter()
            .chain(unseen)
            .map(|it| (it.mutant, Visit { skips_effects: true, ..it }))
            .collect()
    }

    fn visits(&self, notes: &Notes) -> Vec<Visit> {
        let mut nearest: BTreeMap<usize, Nearest> = BTreeMap::new();
        for (site, order, left, right) in &notes.nearest {
            let value =
                |it: &Number| it.as_i128().map_or(Value::Float(it.as_f64().unwrap_or_default()), Value::Integer);
            let distance = left.as_f64().zip(right.as_f64()).map_or(0.0, |(left, right)| (left - right).abs());
            let place = [protocol::LESS, protocol::EQUAL].iter().position(|it| it == order).unwrap_or(2);
            nearest.entry(*site).or_default().0[place] =
                Some(Pair { distance, left: value(left), right: value(right) });
        }
        let mut visits = Vec::new();
        for (site, &seen) in &notes.sites {
            for &index in self.probes.mutants_at.get(site).into_iter().flatten() {
                let (mutant, nearest) = (self.mutants[index.0], nearest.get(site).copied().unwrap_or_default());
                let visit = Visit { nearest, ..Visit::infected(index) };
                visits.push(match &self.probes.places[&index].site {
                    Site::Condition(_) => {
                        let forced = if mutant.replacement.trim() == "True" { protocol::TRUE } else { protocol::FALSE };
                        Visit { infected: seen != forced, skips_effects: true, ..visit }
                    }
                    Site::Comparison { .. } => {
                        let differing = true_for(&mutant.identity.original) ^ true_for(&mutant.replacement);
                        let ordered = protocol::LESS | protocol::EQUAL | protocol::GREATER;
                        Visit { infected: seen & (differing | !ordered) != 0, ..visit }
                    }
                    Site::Statement(_) | Site::Expression(_) => visit,
                });
            }
        }
        visits
    }
}

/// The orders of the operands for which a comparison is true.
fn true_for(sign: &str) -> u8 {
    let bit = |has: bool, bit: u8| if has { bit } else { 0 };
    let orders = bit(sign.contains('<'), protocol::LESS) | bit(sign.contains('>'), protocol::GREATER);
    if sign == "!=" { protocol::LESS | protocol::GREATER } else { orders | bit(sign.contains('='), protocol::EQUAL) }
}

/// `TestCart.test_total` for `tests/test_cart.py::TestCart::test_total[1-2]`.
pub fn function_path(id: &str) -> String {
    id.split('[').next().unwrap_or(id).split("::").skip(1).join(".")
}
