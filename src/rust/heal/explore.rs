//! Runs the search in the workers, starts it again when it dies, and reads what it found.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::driver::{PLAN_VARIABLE, TAG};
use crate::execute::{self, Explored, Explorer, Pool, Test};

/// For the search to finish shrinking what it has in hand.
const GRACE: Duration = Duration::from_secs(5);
const MOST_STARTS: usize = 200;
/// Fewer mutants than this are not worth a worker of their own.
const LEAST_SHARE: usize = 4;

/// A mutant to look for.
pub struct Quarry {
    pub switch: u32,
    /// Its home, the operations that call its function, and the lines for the literals in that.
    pub plan: String,
}

/// Calls that give one result on the original and another on some mutants.
#[derive(Clone, Debug, Default)]
pub struct Find {
    pub kills: Vec<u32>,
    /// In the order of evaluation.
    pub operations: Vec<usize>,
    pub statements: String,
    pub expression: String,
    pub literals: String,
    /// The expression's type, as `type_name` gives it, and whether it has `==`.
    pub ty: String,
    pub comparable: bool,
    pub panics: bool,
    /// The original's value as `Debug` shows it, or the message of its panic.
    pub seen: String,
}

#[derive(Default)]
pub struct Haul {
    pub finds: Vec<Find>,
    pub reached: BTreeSet<u32>,
    /// Mutants that took the search down with them.
    pub fatal: BTreeSet<u32>,
    /// What one of those was last tried on.
    trying: Option<Find>,
}

pub struct Expedition<'a> {
    pub test: &'a Test,
    pub quarries: &'a [Quarry],
    pub dictionary: &'a str,
    pub barred: &'a [u32],
    pub budget: Duration,
}

impl Expedition<'_> {
    pub fn run(&self, pool: &Pool, workers: usize) -> Result<Haul> {
        // Neighbours share their inputs, so they stay together.
        let size = self.quarries.len().div_ceil(workers.max(1)).max(LEAST_SHARE);
        let shares: Vec<&[Quarry]> = self.quarries.chunks(size).collect();
        let mut all = Haul::default();
        for haul in execute::explore(pool, &shares, |explorer, share| self.search(explorer, share))? {
            all.finds.extend(haul.finds);
            all.reached.extend(haul.reached);
            all.fatal.extend(haul.fatal);
        }
        Ok(all)
    }

    fn search(&self, mut explorer: Explorer, share: &[Quarry]) -> Result<Haul> {
        let started = Instant::now();
        let mut haul = Haul::default();
        let mut open: BTreeSet<u32> = share.iter().map(|quarry| quarry.switch).collect();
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
            for quarry in self.quarries {
                let state = if open.contains(&quarry.switch) { "open" } else { "other" };
                plan += &format!("{state} {} {}", quarry.switch, quarry.plan);
                plan += if haul.fatal.contains(&quarry.switch) { "fragile\n" } else { "" };
            }
            let Explored { finished, printed, last_call } =
                explorer.run(self.test, PLAN_VARIABLE, &plan, self.barred, left + GRACE)?;
            for fields in printed.lines().filter_map(|line| line.strip_prefix(TAG)) {
                haul.read(&fields.split('\t').collect::<Vec<&str>>());
            }
            open.retain(|switch| !haul.finds.iter().any(|find| find.kills.contains(switch)));
            match (last_call.switch, last_call.operation) {
                _ if finished.succeeded() => break,
                (Some(switch), _) if haul.fatal.insert(switch) => {}
                (Some(switch), _) => {
                    // A test that the mutant crashes kills it too. The proof will tell.
                    haul.finds.extend(haul.trying.take().filter(|find| find.kills == [switch]));
                    open.remove(&switch);
                }
                (None, Some(operation)) => *strikes.entry(operation).or_default() += 1,
                (None, None) => anyhow::bail!("the search did not start: {}", finished.tail(5)),
            }
        }
        Ok(haul)
    }
}

impl Haul {
    fn read(&mut self, fields: &[&str]) {
        fn numbers<T: std::str::FromStr>(list: &str) -> Vec<T> {
            list.split(' ').filter_map(|word| word.parse().ok()).collect()
        }
        let text = |hex: &str| String::from_utf8_lossy(&hex::decode(hex).unwrap_or_default()).into_owned();
        match *fields {
            ["reached", switch] => self.reached.extend(switch.parse::<u32>()),
            [state, panics, kills, operations, statements, expression, literals, ty, comparable, seen] => {
                let find = Find {
                    kills: numbers(kills),
                    operations: numbers(operations),
                    statements: text(statements),
                    expression: text(expression),
                    literals: text(literals),
                    ty: text(ty),
                    comparable: comparable == "true",
                    panics: panics == "true",
                    seen: text(seen),
                };
                if state == "found" { self.finds.push(find) } else { self.trying = Some(find) }
            }
            _ => {}
        }
    }
}
