//! Our side of the memory that we share with a test: which mutant is active, and what the test reached.

use std::fs::File;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use memmap2::MmapMut;

use super::runtime::layout::*;
use crate::base::model::Operands;
use crate::system::process::Job;

pub struct Record {
    path: Utf8PathBuf,
    memory: MmapMut,
    function_words: usize,
    mutant_words: usize,
}

/// What a test did, as far as switches can tell.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Trace {
    pub steps: u64,
    pub ran_away: bool,
    /// Whether the active mutant's code ran.
    pub executed: bool,
    /// The probes of the functions that it entered.
    pub probes: Vec<u32>,
    /// Empty unless it was a control run.
    pub visits: Vec<Visit>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Visit {
    pub switch: u32,
    /// False if the mutant would have given the original's value every time.
    pub infected: bool,
    pub nearest: Nearest,
}

/// The operands of a comparison that came nearest to each other, from each side.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Nearest {
    kind: u64,
    pairs: [Option<(u64, u64)>; 3],
}

/// What a search was doing when its process ended.
#[derive(Clone, Copy, Debug)]
pub struct LastCall {
    pub switch: Option<u32>,
    pub operation: Option<usize>,
}

impl Record {
    pub fn create(path: &Utf8Path, probes: usize, switches: usize) -> Result<Record> {
        let (function_words, mutant_words) = (probes.div_ceil(8), (switches + 1).div_ceil(8));
        let words = HEADER_WORDS + function_words + mutant_words * (1 + 8 * SLOT_WORDS);
        // Written out, not sparse: a full disk must fail here, not as a crash in a test.
        std::fs::write(path, vec![0; words * 8]).with_context(|| format!("cannot write {path}"))?;
        let file = File::options().read(true).write(true).open(path)?;
        // SAFETY: the file is ours, and we touch the map only while no test is running.
        let memory = unsafe { MmapMut::map_mut(&file) }.with_context(|| format!("cannot map {path}"))?;
        Ok(Record { path: path.to_owned(), memory, function_words, mutant_words })
    }

    pub fn path(&self) -> &Utf8Path {
        &self.path
    }

    /// Readies the record and `job` for a run with `switch` on. With none, `recording` makes it a control run.
    pub fn arm(&mut self, job: &mut Job, switch: Option<u32>, recording: bool, step_budget: Option<u64>) {
        self.memory[..HEADER_WORDS * 8].fill(0);
        self.write(MAGIC, SIGNATURE);
        self.write(ACTIVE, switch.map_or(0, u64::from));
        self.write(STEP_BUDGET, step_budget.unwrap_or(0));
        self.write(RECORDING, recording.into());
        self.write(FUNCTION_WORDS, self.function_words as u64);
        self.write(MUTANT_WORDS, self.mutant_words as u64);
        let name = |variable: &str| variable.trim_end_matches('\0').to_owned();
        job.environment.insert(name(MUTANT_VARIABLE), switch.map(|switch| switch.to_string()));
        job.set(name(RECORD_VARIABLE), &self.path);
        job.inherited_file = Some((self.path.clone(), RECORD_DESCRIPTOR));
    }

    /// After `arm`, lets the test switch mutants itself, and keeps it out of the functions with these probes.
    pub fn allow_steering(&mut self, barred: &[u32]) {
        self.write(STEERED, 1);
        for &probe in barred {
            self.memory[HEADER_WORDS * 8 + probe as usize] = BARRED;
        }
    }

    pub fn last_call(&self) -> LastCall {
        let switch = Some(self.read(ACTIVE) as u32).filter(|switch| *switch != 0);
        LastCall { switch, operation: (self.read(NOTE) as usize).checked_sub(1) }
    }

    /// Reads what the run left, and clears it.
    pub fn take(&mut self) -> Trace {
        let probes = self.take_flags(HEADER_WORDS, self.function_words);
        let switches = self.take_flags(HEADER_WORDS + self.function_words, self.mutant_words);
        Trace {
            steps: self.read(STEPS),
            ran_away: self.read(RAN_AWAY) != 0,
            executed: self.read(EXECUTED) != 0,
            probes,
            visits: switches.into_iter().map(|switch| self.take_visit(switch)).collect(),
        }
    }

    fn take_flags(&mut self, first: usize, words: usize) -> Vec<u32> {
        let mut set: Vec<u32> = Vec::new();
        for word in 0..words {
            let flags = self.read(first + word);
            if flags != 0 {
                let bytes = (word as u32 * 8..).zip(flags.to_ne_bytes());
                set.extend(bytes.filter(|(_, byte)| *byte != 0).map(|(index, _)| index));
                self.write(first + word, 0);
            }
        }
        set
    }

    fn take_visit(&mut self, switch: u32) -> Visit {
        let slot = HEADER_WORDS + self.function_words + self.mutant_words + switch as usize * SLOT_WORDS;
        let word = |offset: usize| self.read(slot + offset);
        let pair =
            |ordering: u64, left: usize, right: usize| (word(SEEN) & ordering != 0).then(|| (word(left), word(right)));
        let pairs = [pair(LESS, BELOW, BELOW + 1), pair(EQUAL, LEVEL, LEVEL), pair(GREATER, ABOVE, ABOVE + 1)];
        let visit =
            Visit { switch, infected: word(HITS) != word(HARMLESS), nearest: Nearest { kind: word(SEEN) >> 8, pairs } };
        self.memory[slot * 8..(slot + SLOT_WORDS) * 8].fill(0);
        visit
    }

    fn read(&self, word: usize) -> u64 {
        u64::from_ne_bytes(self.memory.as_chunks::<8>().0[word])
    }

    fn write(&mut self, word: usize, value: u64) {
        self.memory.as_chunks_mut::<8>().0[word] = value.to_ne_bytes();
    }
}

impl Nearest {
    /// Gives the same result in any order, so that reports do not depend on which worker finished first.
    pub fn merge(&mut self, other: &Nearest) {
        if other.kind > self.kind {
            *self = *other;
        } else if other.kind == self.kind {
            let rank = |&(left, right): &(u64, u64)| (distance(other.kind, left, right).to_bits(), left, right);
            for (own, others) in self.pairs.iter_mut().zip(other.pairs) {
                *own = own.iter().copied().chain(others).min_by_key(rank);
            }
        }
    }

    /// With left below right, equal to it, and above it.
    pub fn operands(&self) -> [Option<Operands>; 3] {
        let literal = |bits: u64| match self.kind {
            SIGNED => (bits as i64).to_string(),
            // An `f32` was widened on its way here, and reads better narrow.
            FLOAT if f64::from(f64::from_bits(bits) as f32).to_bits() == bits => {
                format!("{:?}", f64::from_bits(bits) as f32)
            }
            FLOAT => format!("{:?}", f64::from_bits(bits)),
            CHARACTER => format!("{:?}", char::from_u32(bits as u32).unwrap_or_default()),
            UNSIGNED => bits.to_string(),
            _ => String::new(),
        };
        self.pairs.map(|pair| pair.map(|(left, right)| Operands { left: literal(left), right: literal(right) }))
    }
}
