// Runs a term with one mutant on, or none, and says what came of it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use super::grammar::Term;
use super::random::{Literal, TAME};
use super::runtime;
use super::table::{Arguments, Table, Value};

/// Rises with every run, so that a watcher can tell when one is stuck.
pub static RUNS: AtomicUsize = AtomicUsize::new(0);

const ORIGINAL_STEPS: u64 = 50_000;
const SLOW: Duration = Duration::from_millis(100);
const LONGEST_SHOWN: usize = 4000;

/// Panics that nobody meant, or that a release build would not have.
const ACCIDENTS: [&str; 12] = [
    "attempt to ",
    "overflow",
    "index out of bounds",
    "out of range for",
    "slice index",
    "byte index",
    "called `",
    "internal error",
    "not implemented",
    "not yet implemented",
    "assertion",
    "unsafe precondition",
];

#[derive(Clone, PartialEq)]
pub enum Observation {
    Shown(String),
    /// The outermost call panicked with this message.
    Panicked(String),
    /// Something on the way to it panicked, or would not unwrap.
    Broke,
    RanAway,
    /// It came to code that the search must not run.
    Barred,
}

impl Observation {
    /// Whether a test could assert this.
    pub fn can_be_pinned(&self) -> bool {
        let is_address = |rest: &str| rest.bytes().take_while(u8::is_ascii_hexdigit).count() >= 8;
        match self {
            Observation::Shown(text) => text.len() <= LONGEST_SHOWN && !text.split("0x").skip(1).any(is_address),
            Observation::Panicked(text) => {
                !text.is_empty() && !ACCIDENTS.iter().any(|accident| text.contains(accident))
            }
            _ => false,
        }
    }

    /// For a person to read.
    pub fn describe(&self) -> String {
        match self {
            Observation::Shown(text) => text.clone(),
            Observation::RanAway => "an endless loop".to_owned(),
            _ => "a panic".to_owned(),
        }
    }

    /// Whether a test that asserts this fails on `mutated`.
    pub fn tells_from(&self, mutated: &Observation) -> bool {
        match (self, mutated) {
            (_, Observation::Barred) => false,
            (Observation::Panicked(_), Observation::Shown(_)) => true,
            (Observation::Shown(_), _) => self != mutated,
            _ => false,
        }
    }
}

/// What a test would have to assert on, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Subject {
    Value,
    Nothing,
    ErrorText,
    DebugText,
}

pub struct Evaluator<'a> {
    pub table: &'a Table,
    /// The last names of the types whose values a test can write down.
    writable: Vec<String>,
    /// Operations that get no large numbers.
    pub tamed: Vec<usize>,
    /// The steps that the last run with no mutant took.
    steps: u64,
}

/// Whether a value that shows like this holds a string of several words.
fn has_prose(shown: &str) -> bool {
    shown.split('"').skip(1).step_by(2).any(|text| text.trim().contains(' '))
}

/// Borrowed arguments. The last made is dropped first, as it may borrow from the others.
struct Kept(Vec<Value>);

impl Drop for Kept {
    fn drop(&mut self) {
        while self.0.pop().is_some() {}
    }
}

impl<'a> Evaluator<'a> {
    pub fn new(table: &'a Table, writable: Vec<String>, tamed: Vec<usize>) -> Evaluator<'a> {
        Evaluator { table, writable, tamed, steps: 0 }
    }

    pub fn subject(&self, term: &Term, seen: &Observation) -> Subject {
        let name: &str = self.table.kinds[term.kind(self.table)].name;
        let is_error =
            |part: &&Term| matches!(part, Term::Call(way, _) if self.table.ways[*way].has_step(".unwrap_err"));
        let is_debug =
            |part: &&Term| matches!(part, Term::Call(way, _) if self.table.operation(*way).template.contains("{:?}"));
        let paths = name.split(|mark: char| !mark.is_alphanumeric() && !"_:".contains(mark));
        let mut types = paths.filter_map(|path| path.rsplit_once("::")).map(|path| path.1);
        match seen {
            Observation::Panicked(_) => Subject::Value,
            _ if name == "()" => Subject::Nothing,
            Observation::Shown(text) if text.starts_with("Err(") && has_prose(text) => Subject::ErrorText,
            _ if term.parts().iter().any(is_debug) => Subject::DebugText,
            _ if (name.ends_with("String") || name == "&str") && term.parts().iter().any(is_error) => {
                Subject::ErrorText
            }
            _ if types.all(|name| self.writable.iter().any(|known| known == name)) => Subject::Value,
            _ => Subject::DebugText,
        }
    }

    /// With `recording`, the runtime notes what was reached.
    pub fn original(&mut self, term: &Term, recording: bool) -> Observation {
        let wild: Vec<usize> = self.wild_operations(term);
        if wild.iter().any(|id| self.tamed.contains(id)) {
            return Observation::Broke;
        }
        let started = Instant::now();
        runtime::begin(0, recording, ORIGINAL_STEPS);
        let seen: Observation = self.run(term);
        self.steps = runtime::steps();
        if started.elapsed() > SLOW {
            self.tamed.extend(wild);
        }
        seen
    }

    /// Follows `original` on the same term. A `patient` run allows as many steps as a check would.
    pub fn mutated(&self, term: &Term, mutant: u32, patient: bool) -> Observation {
        runtime::begin(mutant, false, if patient { 1_000_000.max(100 * self.steps) } else { 5_000 + 10 * self.steps });
        self.run(term)
    }

    /// Those that are given a large number.
    fn wild_operations(&self, term: &Term) -> Vec<usize> {
        let is_large = |term: &Term| match term {
            Term::Literal(kind, Literal::Whole(number)) => {
                self.table.kinds[*kind].name != "char" && !(-TAME..=TAME).contains(number)
            }
            _ => false,
        };
        let wild = |part: &Term| match part {
            Term::Call(way, arguments) if arguments.iter().any(is_large) => Some(self.table.operation(*way).id),
            _ => None,
        };
        term.parts().into_iter().filter_map(wild).collect()
    }

    fn run(&self, term: &Term) -> Observation {
        RUNS.fetch_add(1, Ordering::Relaxed);
        let mut in_last_call: bool = false;
        let ended = catch_unwind(AssertUnwindSafe(|| {
            let mut kept = Kept(Vec::new());
            let value: Value = self.value(term, &mut kept, &mut in_last_call)?;
            self.table.kinds[term.kind(self.table)].show.map(|show| show(&*value))
        }));
        match ended {
            _ if runtime::met_bar() => Observation::Barred,
            _ if runtime::ran_away() => Observation::RanAway,
            Ok(shown) => shown.map_or(Observation::Broke, Observation::Shown),
            Err(cause) if in_last_call => {
                let fixed = cause.downcast_ref::<&str>().map(|text| (*text).to_owned());
                Observation::Panicked(cause.downcast_ref::<String>().cloned().or(fixed).unwrap_or_default())
            }
            Err(_) => Observation::Broke,
        }
    }

    fn value(&self, term: &Term, kept: &mut Kept, in_call: &mut bool) -> Option<Value> {
        let (way, terms) = match term {
            Term::Literal(kind, literal) => return Some(literal.value(self.table.kinds[*kind].name)),
            Term::Call(way, terms) => (&self.table.ways[*way], terms),
        };
        let operation = &self.table.operations[way.operation];
        let mut arguments = Arguments(Vec::new());
        for term in terms {
            arguments.0.push(Some(self.value(term, kept, &mut false)?));
        }
        runtime::note(operation.id as u64 + 1);
        *in_call = true;
        let mut value: Value = (operation.run)(&mut arguments);
        *in_call = false;
        if let Some(index) = way.after {
            value = arguments.0[index].take()?;
        }
        kept.0.extend(arguments.0.into_iter().flatten());
        way.steps.iter().try_fold(value, |value, step| step.0(value))
    }
}
