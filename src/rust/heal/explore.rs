//! Runs the search in the workers. A search that dies is started again.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::driver::{PLAN_VARIABLE, TAG};
use super::trial::{Explored, Explorer, Steering};
use crate::engine::limits::Conditions;
use crate::engine::suite::Mode;
use crate::heal::showing::from_hex;
use crate::rust::testing::{Launcher, RustTest};

/// Time beyond the budget, in which the search finishes shrinking its last input.
const GRACE: Duration = Duration::from_secs(5);
const MOST_STARTS: usize = 200;
/// Fewer mutants than this are not worth a worker of their own.
const LEAST_SHARE: usize = 4;

/// A mutant to look for.
pub struct SearchTarget {
    pub switch: u32,
    /// The mutant's part of the plan: the number of its file, the ids of the operations that call its function, and
    /// then a line for each literal in that function.
    pub plan: String,
}

/// Calls that give one result on the original and another on some mutants.
#[derive(Clone, Debug, Default)]
pub struct DistinguishingInput {
    pub kills: Vec<u32>,
    /// In the order of evaluation.
    pub operations: Vec<usize>,
    pub statements: String,
    pub expression: String,
    pub literals: Vec<String>,
    /// The expression's type, as `type_name` gives it.
    pub ty: String,
    /// Why the search itself holds that no good test can be made of it.
    pub flaw: Option<Flaw>,
    pub panics: bool,
    /// The original's value as `Debug` shows it, or the message of its panic.
    pub seen: String,
    /// What the first of `kills` gives instead.
    pub mutated: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Flaw {
    ErrorText,
    DebugText,
    Constant,
    NoAssertion,
    /// It calls a private function that the project tests only through its callers.
    Private,
    TooLong,
    Unsteady,
}

#[derive(Default)]
pub struct SearchResults {
    pub inputs: Vec<DistinguishingInput>,
    /// Mutants that a call reached before it gave a result; before it came to a barred function; or before it failed.
    pub reached: BTreeSet<u32>,
    pub reached_before_bar: BTreeSet<u32>,
    pub reached_before_failure: BTreeSet<u32>,
    /// For a mutant whose function is in the search's table, the type of an argument that cannot be made, if any.
    pub needs: BTreeMap<u32, Option<String>>,
    /// Mutants that took the search down with them.
    pub fatal: BTreeSet<u32>,
    /// The input that a fatal mutant was last tried on.
    trying: Option<DistinguishingInput>,
}

pub struct SearchRun<'a> {
    pub test: &'a RustTest,
    pub targets: &'a [SearchTarget],
    pub dictionary: &'a str,
    pub barred: &'a [u32],
    pub budget: Duration,
}

impl SearchRun<'_> {
    pub fn run(&self, launcher: &Launcher) -> Result<SearchResults> {
        // Neighbours share their inputs, so they stay together.
        let size = self.targets.len().div_ceil(launcher.pool.size()).max(LEAST_SHARE);
        let shares: Vec<&[SearchTarget]> = self.targets.chunks(size).collect();
        let mut all = SearchResults::default();
        for results in launcher.pool.map(&shares, |worker, share| self.search(Explorer(launcher, worker), share))? {
            all.inputs.extend(results.inputs);
            all.reached.extend(results.reached);
            all.reached_before_bar.extend(results.reached_before_bar);
            all.reached_before_failure.extend(results.reached_before_failure);
            all.needs.extend(results.needs);
            all.fatal.extend(results.fatal);
        }
        Ok(all)
    }

    fn search(&self, explorer: Explorer, share: &[SearchTarget]) -> Result<SearchResults> {
        let started = Instant::now();
        let mut results = SearchResults::default();
        let mut open: BTreeSet<u32> = share.iter().map(|target| target.switch).collect();
        // An operation that ends the process gets small numbers, and is left out if that does not help.
        let mut strikes: BTreeMap<usize, usize> = BTreeMap::new();
        for seed in 0..MOST_STARTS {
            let Some(left) = self.budget.checked_sub(started.elapsed()).filter(|_| !open.is_empty()) else { break };
            let struck = |least: usize| -> String {
                strikes.iter().filter(|(_, count)| **count >= least).map(|(id, _)| format!(" {id}")).collect()
            };
            let mut plan =
                format!("seed {seed}\nmilliseconds {}\ntamed{}\nbanned{}\n", left.as_millis(), struck(1), struck(3));
            plan += self.dictionary;
            for target in self.targets {
                let state = if open.contains(&target.switch) { "open" } else { "other" };
                plan += &format!("{state} {} {}", target.switch, target.plan);
                plan += if results.fatal.contains(&target.switch) { "fragile\n" } else { "" };
            }
            let steering = Steering { plan: Some((PLAN_VARIABLE, &plan)), barred: self.barred, ..Steering::default() };
            let conditions = Conditions { time: Some(left + GRACE), no_network: true, ..Conditions::default() };
            let Explored { run, has_ended, printed, last_call, .. } =
                explorer.run(self.test, steering, Mode::Unchanged, conditions)?;
            for fields in printed.lines().filter_map(|line| line.strip_prefix(TAG)) {
                results.read(&fields.split('\t').collect::<Vec<&str>>());
            }
            open.retain(|switch| {
                !results.inputs.iter().any(|input| input.flaw.is_none() && input.kills.contains(switch))
            });
            match (last_call.switch, last_call.operation) {
                _ if has_ended => break,
                (Some(switch), _) if results.fatal.insert(switch) => {}
                (Some(switch), _) => {
                    // A test that the mutant crashes kills it too. The proof will tell.
                    results.inputs.extend(results.trying.take().filter(|input| input.kills == [switch]));
                    open.remove(&switch);
                }
                (None, Some(operation)) => *strikes.entry(operation).or_default() += 1,
                (None, None) => anyhow::bail!("the search did not start: {}", run.tail(5)),
            }
        }
        Ok(results)
    }
}

impl SearchResults {
    fn read(&mut self, fields: &[&str]) {
        fn numbers<T: std::str::FromStr>(list: &str) -> Vec<T> {
            list.split(' ').filter_map(|word| word.parse().ok()).collect()
        }
        match *fields {
            ["reached", switch] => self.reached.extend(switch.parse::<u32>()),
            ["barred", switch] => self.reached_before_bar.extend(switch.parse::<u32>()),
            ["unassertable", switch] => self.reached_before_failure.extend(switch.parse::<u32>()),
            ["needs", switch, ty] => {
                // One call that can be made is enough.
                let needs = self.needs.entry(switch.parse().unwrap_or_default()).or_insert(Some(from_hex(ty)));
                needs.take_if(|_| ty.is_empty());
            }
            [state, panics, kills, operations, statements, expression, literals, ty, subject, seen, mutated] => {
                let flaw = match (state, subject) {
                    ("long", _) => Some(Flaw::TooLong),
                    ("unsteady", _) => Some(Flaw::Unsteady),
                    (_, "Nothing") => Some(Flaw::NoAssertion),
                    (_, "ErrorText") => Some(Flaw::ErrorText),
                    (_, "DebugText") => Some(Flaw::DebugText),
                    _ => None,
                };
                let input = DistinguishingInput {
                    kills: numbers(kills),
                    operations: numbers(operations),
                    statements: from_hex(statements),
                    expression: from_hex(expression),
                    literals: from_hex(literals).lines().map(str::to_owned).collect(),
                    ty: from_hex(ty),
                    flaw,
                    panics: panics == "true",
                    seen: from_hex(seen),
                    mutated: from_hex(mutated),
                };
                if state == "trying" { self.trying = Some(input) } else { self.inputs.push(input) }
            }
            _ => {}
        }
    }
}
