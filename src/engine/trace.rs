//! What a test did, as far as switches can tell.

use std::hash::{DefaultHasher, Hash, Hasher};

use crate::base::model::{FunctionId, MutantIndex, Operands};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Trace {
    /// Function entries and turns of loops.
    pub steps: u64,
    /// Whether the active mutant's code ran.
    pub executed: bool,
    /// Those that it entered, sorted.
    pub functions: Vec<FunctionId>,
    /// Empty unless the run was recorded, as is the next.
    pub visits: Vec<Visit>,
    /// It started a build, which has no switches in it.
    pub started_build: bool,
    /// It went in circles past its budget of steps, and ran on from there with the mutant switched off.
    pub was_let_go: bool,
    /// It came back to the very same state, so that only something from outside could end it.
    pub stood_still: bool,
    /// It may have run the project's code where nothing was recorded, as in another interpreter.
    pub went_unseen: bool,
}

/// What a test did at one switch.
#[derive(Clone, Debug, PartialEq)]
pub struct Visit {
    pub mutant: MutantIndex,
    /// False if the mutant would have given the original's value every time.
    pub infected: bool,
    /// The mutant skips code that may have effects, so the same value proves nothing.
    pub skips_effects: bool,
    pub nearest: Nearest,
}

/// The operands of a comparison that came nearest to each other: with the left below, equal to and above the right.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Nearest(pub [Option<Pair>; 3]);

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Pair {
    pub distance: f64,
    pub left: Value,
    pub right: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Value {
    Integer(i128),
    Float(f64),
    Character(char),
}

impl Trace {
    /// Differs between two runs that took different paths through the switches.
    pub fn path_digest(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        (self.steps, &self.functions).hash(&mut hasher);
        self.visits.iter().for_each(|visit| (visit.mutant, visit.infected).hash(&mut hasher));
        hasher.finish()
    }
}

impl Visit {
    pub fn infected(mutant: MutantIndex) -> Visit {
        Visit { mutant, infected: true, skips_effects: false, nearest: Nearest::default() }
    }
}

impl Nearest {
    /// Gives the same result in any order, so that reports do not depend on which worker finished first.
    pub fn merge(&mut self, other: &Nearest) {
        for (own, other) in self.0.iter_mut().zip(other.0) {
            if other.is_some() && (own.is_none() || other < *own) {
                *own = other;
            }
        }
    }

    pub fn operands(&self) -> [Option<Operands>; 3] {
        self.0.map(|pair| pair.map(|pair| Operands { left: pair.left.literal(), right: pair.right.literal() }))
    }
}

impl Value {
    fn literal(self) -> String {
        match self {
            Value::Integer(number) => number.to_string(),
            // An `f32` was widened on its way here, and reads better narrow.
            Value::Float(number) if f64::from(number as f32) == number => format!("{:?}", number as f32),
            Value::Float(number) => format!("{number:?}"),
            Value::Character(character) => format!("{character:?}"),
        }
    }
}
