// Varies terms, keeps those that get somewhere new or nearer to a boundary, and tries them on the mutants they reach.

use std::collections::{BTreeMap, HashSet};
use std::io::{Write, stdout};
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};
use std::{env, fs, panic, process, thread};

use super::evaluate::{Evaluator, Observation, RUNS, Subject};
use super::grammar::{Grammar, Term, USUAL_HEIGHT};
use super::random::{Literal, Random};
use super::runtime::{self, Passage};
use super::shrink::shrink;
use super::spell::Script;
use super::table::Table;

const STACK: usize = 128 << 20;
const STUCK: Duration = Duration::from_secs(3);
const MOST_PARTS: usize = 40;
/// For a term that may have to be kept as it is.
const MOST_UNSHRUNK_PARTS: usize = 5;
const MOST_LEADS: usize = 24;
/// A longer value would make a test that nobody reads.
const LONGEST_PINNED: usize = 400;
/// A stage ends after this many rounds with nothing new, for each mutant that is still open.
const IDLE_ROUNDS: usize = 4000;
/// Enough runs to see the order of a hash map change.
const REPEATS: usize = 24;
/// The search gives up on a mutant after this many inputs whose effect shows only in some text.
const MOST_TEXT_FINDS: usize = 3;

#[derive(Default)]
struct Mutant {
    /// Whether this process is to look for it. It may kill the others in passing.
    open: bool,
    /// It has ended an earlier search, so each term is reported before it is tried.
    fragile: bool,
    /// The number of its file.
    home: usize,
    /// The operations that call its function.
    operations: Vec<usize>,
    near: Vec<Literal>,
    /// Terms that reach it.
    leads: Vec<Term>,
    /// The term that came nearest to its boundary, and how near.
    nearest: Option<(f64, Term)>,
    tries: usize,
    text_finds: usize,
    /// What has been said once of why terms that reach it are of no use.
    notes: Vec<&'static str>,
}

struct Search<'a> {
    tag: &'static str,
    table: &'a Table,
    evaluator: Evaluator<'a>,
    random: Random,
    mutants: BTreeMap<u32, Mutant>,
    corpus: Vec<Term>,
    features: HashSet<(u32, u64)>,
}

pub fn main(plan_variable: &'static str, tag: &'static str, fill: fn(&mut Table)) {
    let plan: String = fs::read_to_string(env::var(plan_variable).expect("a plan is named")).expect("it can be read");
    panic::set_hook(Box::new(|_| {}));
    thread::spawn(|| {
        loop {
            let runs: usize = RUNS.load(Ordering::Relaxed);
            thread::sleep(STUCK);
            if runs == RUNS.load(Ordering::Relaxed) {
                process::exit(1);
            }
        }
    });
    let work = move || {
        let mut table = Table::default();
        fill(&mut table);
        run(&table, &plan, tag);
    };
    let ended = thread::Builder::new().stack_size(STACK).spawn(work).map(thread::JoinHandle::join);
    process::exit(if let Ok(Ok(())) = ended { 0 } else { 1 });
}

fn from_hex(hex: &str) -> String {
    let byte = |at: usize| u8::from_str_radix(&hex[2 * at..2 * at + 2], 16).ok();
    String::from_utf8((0..hex.len() / 2).filter_map(byte).collect()).unwrap_or_default()
}

fn to_hex(text: &str) -> String {
    text.bytes().map(|byte| format!("{:02x}", byte)).collect()
}

fn run(table: &Table, plan: &str, tag: &'static str) {
    let started = Instant::now();
    let (mut random, mut mutants) = (Random::default(), BTreeMap::<u32, Mutant>::new());
    let (mut tamed, mut banned, mut budget) = (Vec::new(), Vec::new(), Duration::default());
    let (mut last, mut writable): (u32, Vec<String>) = (0, Vec::new());
    for line in plan.lines() {
        let (key, value) = line.split_once(' ').unwrap_or((line, ""));
        let numbers: Vec<usize> = value.split(' ').filter_map(|word| word.parse().ok()).collect();
        let mut near = |literal: Option<Literal>| mutants.entry(last).or_default().near.extend(literal);
        match key {
            "seed" => random.state = numbers[0] as u64,
            "milliseconds" => budget = Duration::from_millis(numbers[0] as u64),
            "tamed" => tamed = numbers,
            "banned" => banned = numbers,
            "writable" => writable = value.split(' ').map(str::to_owned).collect(),
            "sample" => random.samples.push(from_hex(value)),
            "word" => random.words.push(from_hex(value)),
            "number" => random.numbers.extend(value.parse::<i128>()),
            "float" => random.floats.extend(value.parse::<f64>()),
            "fragile" => mutants.entry(last).or_default().fragile = true,
            "near-word" => near(Some(Literal::Text(from_hex(value)))),
            "near-number" => near(value.parse().ok().map(Literal::Whole)),
            "near-float" => near(value.parse().ok().map(Literal::Float)),
            _ => {
                last = numbers[0] as u32;
                let (open, home, operations) = (key == "open", numbers[1], numbers[2..].to_vec());
                mutants.insert(last, Mutant { open, home, operations, ..Mutant::default() });
            }
        }
    }
    let mut grammars: BTreeMap<usize, Grammar> = BTreeMap::new();
    for home in mutants.values().map(|mutant| mutant.home).chain(Some(0)) {
        grammars.entry(home).or_insert_with(|| Grammar::new(table, home, &banned));
    }
    let evaluator = Evaluator::new(table, writable, tamed);
    let mut search = Search { tag, table, evaluator, random, mutants, corpus: Vec::new(), features: HashSet::new() };
    for (number, mutant) in &search.mutants {
        for operation in table.operations.iter().filter(|operation| mutant.operations.contains(&operation.id)) {
            let lacking =
                operation.parameters.iter().find(|parameter| !grammars[&mutant.home].can_make(parameter.kind));
            let name: &str = lacking.map_or("", |parameter| table.kinds[parameter.kind].name);
            search.say(&["needs".to_owned(), number.to_string(), to_hex(name)]);
        }
    }
    // A test of the public interface is the better one to keep, so private items have to wait.
    if !grammars[&0].entries.is_empty() {
        search.stage(&grammars, false, started + budget / 2);
    }
    search.stage(&grammars, true, started + budget);
}

impl Search<'_> {
    fn say(&self, fields: &[String]) {
        // Straight to the stream, past the test harness's capture.
        stdout().write_all(format!("\n{}{}\n", self.tag, fields.join("\t")).as_bytes()).expect("we are being read");
    }

    /// Says `note` of a mutant unless it has been said before, and tells whether it is new.
    fn note(&mut self, number: u32, note: &'static str) -> bool {
        match self.mutants.get_mut(&number) {
            Some(mutant) if !mutant.notes.contains(&note) => mutant.notes.push(note),
            _ => return false,
        }
        self.say(&[note.to_owned(), number.to_string()]);
        true
    }

    fn stage(&mut self, grammars: &BTreeMap<usize, Grammar>, private: bool, deadline: Instant) {
        let mut idle: usize = 0;
        loop {
            let open: Vec<u32> = self.mutants.iter().filter(|entry| entry.1.open).map(|entry| *entry.0).collect();
            if idle >= IDLE_ROUNDS * open.len() || Instant::now() > deadline {
                return;
            }
            let number: u32 = open[self.random.below(open.len())];
            let home: usize = if private { self.mutants[&number].home } else { 0 };
            self.random.near = self.mutants[&number].near.clone();
            for _ in 0..16 {
                idle += 1;
                let term: Option<Term> = self.propose(number, &grammars[&home], home);
                if term.filter(|term| term.parts().len() <= MOST_PARTS).is_some_and(|term| self.examine(term, grammars))
                {
                    idle = 0;
                }
            }
        }
    }

    fn propose(&mut self, number: u32, grammar: &Grammar, home: usize) -> Option<Term> {
        let (table, mutant, random) = (self.table, &self.mutants[&number], &mut self.random);
        let fits = |term: &&Term| [0, home].contains(&term.home(table));
        let donor: Option<&Term> = random.pick(&self.corpus).filter(fits);
        let parent: Option<&Term> = match random.below(10) {
            0 => None,
            1..=2 => donor,
            3..=4 if mutant.nearest.is_some() => mutant.nearest.as_ref().map(|nearest| &nearest.1),
            3..=6 => random.pick(&mutant.leads).or(donor),
            _ => random.pick(&mutant.leads),
        };
        if let Some(parent) = parent.filter(fits) {
            let mut term: Term = parent.clone();
            for _ in 0..[1, 1, 2, 4][random.below(4)] {
                term = grammar.vary(&term, donor.unwrap_or(parent), random).unwrap_or(term);
            }
            return Some(term).filter(|term| term != parent);
        }
        random.recent.clear();
        let is_direct = |way: &usize| mutant.operations.contains(&table.operation(*way).id);
        let direct: Vec<usize> = grammar.entries.iter().copied().filter(is_direct).collect();
        let ways: &[usize] = if direct.is_empty() || random.one_in(3) { &grammar.entries } else { &direct };
        let way: usize = *random.pick(ways)?;
        // A value that took some finding, such as a parsed one, is worth using again.
        let index: usize = random.below(table.operation(way).parameters.len());
        let wanted: Option<usize> = table.operation(way).parameters.get(index).map(|parameter| parameter.kind);
        let found = donor.and_then(|donor| donor.parts().into_iter().find(|part| Some(part.kind(table)) == wanted));
        let given: Option<(usize, &Term)> = found.filter(|_| !random.one_in(3)).map(|part| (index, part));
        grammar.observe(grammar.call(way, given, USUAL_HEIGHT, random)?, random)
    }

    /// Runs the original, and gives the switches that it passed and whether it did anything new.
    fn trace(&mut self, term: &Term) -> (Observation, Vec<Passage>, bool) {
        let seen: Observation = self.evaluator.original(term, true);
        let (mut passages, mut functions): (Vec<Passage>, Vec<u32>) = (Vec::new(), Vec::new());
        runtime::drain(&mut |function| functions.push(function), &mut |passage| passages.push(passage));
        let magnitude = |count: u64| u64::from(64 - count.min(64).leading_zeros());
        let feature = |it: &Passage| {
            (
                it.switch,
                1 + magnitude(it.hits) * 1024 + it.harmless.min(2) * 64 + it.orderings * 2 + u64::from(it.infected()),
            )
        };
        let known: usize = self.features.len();
        if seen.can_be_pinned() {
            self.features
                .extend(passages.iter().map(feature).chain(functions.into_iter().map(|function| (function, 0))));
        }
        (seen, passages, self.features.len() > known)
    }

    /// Whether the term brought the search forward.
    fn examine(&mut self, term: Term, grammars: &BTreeMap<usize, Grammar>) -> bool {
        let (seen, passages, mut is_new) = self.trace(&term);
        if !seen.can_be_pinned() {
            let note: &str = if seen == Observation::Barred { "barred" } else { "unassertable" };
            for passage in passages {
                self.note(passage.switch, note);
            }
            return false;
        }
        if is_new {
            self.corpus.push(term.clone());
        }
        for passage in passages {
            let mutant: &mut Mutant = match self.mutants.get_mut(&passage.switch) {
                Some(mutant) if mutant.open => mutant,
                _ => continue,
            };
            let is_first: bool = mutant.leads.is_empty();
            if is_first || is_new || passage.infected() && self.random.one_in(4 + mutant.tries / 8) {
                if mutant.leads.len() < MOST_LEADS {
                    mutant.leads.push(term.clone());
                } else {
                    mutant.leads[self.random.below(MOST_LEADS)] = term.clone();
                }
            }
            if let Some((left, right)) = passage.nearest {
                let gap: f64 = (left - right).abs();
                if mutant.nearest.as_ref().map_or(f64::INFINITY, |nearest| nearest.0) > gap {
                    mutant.nearest = Some((gap, term.clone()));
                    let hint =
                        |it: &f64| if passage.is_float { Literal::Float(*it) } else { Literal::Whole(*it as i128) };
                    mutant.near.extend([left, right, gap].iter().map(hint));
                    mutant.near.drain(..mutant.near.len().saturating_sub(60));
                }
            }
            // A mutant that nearly every term reaches, and none tells apart, must not take all the time.
            let is_due: bool = passage.infected() && (is_new || self.random.one_in(1 + (mutant.tries / 150).min(30)));
            mutant.tries += usize::from(is_due);
            let is_fragile: bool = mutant.fragile;
            if is_first {
                self.say(&["reached".to_owned(), passage.switch.to_string()]);
            }
            if is_due && is_fragile {
                if term.parts().len() > MOST_UNSHRUNK_PARTS {
                    continue;
                }
                self.report("trying", &term, &seen, "a crash", &[passage.switch]);
            }
            if is_due && seen.tells_from(&self.evaluator.mutated(&term, passage.switch, false)) {
                is_new |= self.settle(&term, &seen, passage.switch, &grammars[&term.home(self.table)]);
            }
        }
        is_new
    }

    /// Shrinks a term that tells the mutant apart and reports it, unless it does not hold up.
    fn settle(&mut self, term: &Term, seen: &Observation, number: u32, grammar: &Grammar) -> bool {
        let steady = |evaluator: &mut Evaluator, term: &Term, seen: &Observation| {
            (0..REPEATS).all(|_| evaluator.original(term, false) == *seen)
                && seen.tells_from(&evaluator.mutated(term, number, true))
        };
        let mut found: Option<(Term, Observation)> = None;
        if steady(&mut self.evaluator, term, seen) {
            let small = shrink((term.clone(), seen.clone()), number, &mut self.evaluator, grammar, &mut self.random);
            found = Some(small).filter(|small| steady(&mut self.evaluator, &small.0, &small.1));
        }
        let term: Term = match found {
            Some((term, Observation::Shown(text))) if text.len() <= LONGEST_PINNED => term,
            Some((term, Observation::Panicked(_))) => term,
            refused => {
                self.mutants.entry(number).or_default().tries += 1000;
                let state: &str = if refused.is_some() { "long" } else { "unsteady" };
                let (term, seen) = refused.unwrap_or_else(|| (term.clone(), seen.clone()));
                if self.note(number, state) {
                    self.evaluator.original(&term, false);
                    let mutated: Observation = self.evaluator.mutated(&term, number, true);
                    if seen.tells_from(&mutated) {
                        self.report(state, &term, &seen, &mutated.describe(), &[number]);
                    }
                }
                return false;
            }
        };
        let (seen, passages, _) = self.trace(&term);
        let mut kills: Vec<u32> = vec![number];
        for switch in passages.iter().filter(|it| it.infected() && it.switch != number).map(|it| it.switch) {
            let is_sturdy: bool = self.mutants.get(&switch).is_some_and(|mutant| !mutant.fragile);
            if is_sturdy && seen.tells_from(&self.evaluator.mutated(&term, switch, true)) {
                kills.push(switch);
            }
        }
        let is_value: bool = self.evaluator.subject(&term, &seen) == Subject::Value;
        for kill in kills.iter().filter(|kill| is_value || **kill == number) {
            let mutant: &mut Mutant = self.mutants.entry(*kill).or_default();
            mutant.text_finds += usize::from(!is_value);
            mutant.open &= !is_value && mutant.text_finds < MOST_TEXT_FINDS;
        }
        self.report("found", &term, &seen, &self.evaluator.mutated(&term, number, true).describe(), &kills);
        true
    }

    fn report(&self, state: &str, term: &Term, seen: &Observation, mutated: &str, kills: &[u32]) {
        let (panics, text): (bool, &str) = match seen {
            Observation::Shown(text) => (false, text),
            Observation::Panicked(text) => (true, text),
            _ => return,
        };
        let mut script = Script::new(self.table);
        let expression: String = script.expression(term, false);
        let kind = &self.table.kinds[term.kind(self.table)];
        let list = |numbers: Vec<String>| numbers.join(" ");
        self.say(&[
            state.to_owned(),
            panics.to_string(),
            list(kills.iter().map(u32::to_string).collect()),
            list(script.operations.iter().map(usize::to_string).collect()),
            to_hex(&script.statements.join("\n")),
            to_hex(&expression),
            to_hex(&script.literals.join("\n")),
            to_hex(kind.name),
            format!("{:?}", self.evaluator.subject(term, seen)),
            to_hex(text),
            to_hex(mutated),
        ]);
    }
}
