//! Our side of the memory that we share with a test: which mutant is active, and what the test reached.

use std::fs::File;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use memmap2::MmapMut;

use super::runtime::layout::*;
use crate::base::model::{FunctionId, SwitchNumber};
use crate::engine::suite::Mode;
use crate::engine::trace::{Nearest, Pair, Trace, Value, Visit};
use crate::system::process::Job;

pub struct Record {
    path: Utf8PathBuf,
    memory: MmapMut,
    function_words: usize,
    mutant_words: usize,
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

    /// Readies the record and `job` for a run.
    pub fn arm(&mut self, job: &mut Job, mode: Mode, step_budget: Option<u64>) {
        let switch = self.reset(mode, step_budget);
        let name = |variable: &str| variable.trim_end_matches('\0').to_owned();
        job.environment.insert(name(MUTANT_VARIABLE), switch.map(|switch| switch.to_string()));
        job.set(name(RECORD_VARIABLE), &self.path);
        job.inherited_file = Some((self.path.clone(), RECORD_DESCRIPTOR));
    }

    /// Readies it for another run of a job that has it already. Returns the number of the switch that is on.
    pub fn reset(&mut self, mode: Mode, step_budget: Option<u64>) -> Option<u32> {
        let switch = if let Mode::With(mutant) = mode { Some(mutant.switch().0) } else { None };
        self.memory[..HEADER_WORDS * 8].fill(0);
        self.write(MAGIC, SIGNATURE);
        self.write(ACTIVE, switch.map_or(0, u64::from));
        self.write(STEP_BUDGET, step_budget.unwrap_or(0));
        self.write(RECORDING, (mode == Mode::Recording).into());
        self.write(FUNCTION_WORDS, self.function_words as u64);
        self.write(MUTANT_WORDS, self.mutant_words as u64);
        switch
    }

    /// After `arm`, lets the test switch mutants itself, and keeps it out of the functions with these probes.
    pub fn allow_steering(&mut self, barred: &[u32]) {
        self.write(STEERED, 1);
        for &probe in barred {
            self.memory[HEADER_WORDS * 8 + probe as usize] = BARRED;
        }
    }

    pub fn met_bar(&self) -> bool {
        self.read(MET_BAR) != 0
    }

    pub fn last_call(&self) -> LastCall {
        let switch = Some(self.read(ACTIVE) as u32).filter(|switch| *switch != 0);
        LastCall { switch, operation: (self.read(NOTE) as usize).checked_sub(1) }
    }

    /// Reads what the run left, and clears it. The flag says that it ran past its budget of steps.
    pub fn take(&mut self) -> (Trace, bool) {
        let probes = self.take_flags(HEADER_WORDS, self.function_words);
        let switches = self.take_flags(HEADER_WORDS + self.function_words, self.mutant_words);
        let trace = Trace {
            steps: self.read(STEPS),
            executed: self.read(EXECUTED) != 0,
            functions: probes.into_iter().map(FunctionId).collect(),
            visits: switches.into_iter().filter_map(|switch| self.take_visit(switch)).collect(),
            started_build: false,
            went_unseen: false,
            stood_still: self.read(STOOD_STILL) != 0,
            was_let_go: self.read(LET_GO) != 0,
        };
        (trace, self.read(RAN_AWAY) != 0)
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

    fn take_visit(&mut self, switch: u32) -> Option<Visit> {
        let slot = HEADER_WORDS + self.function_words + self.mutant_words + switch as usize * SLOT_WORDS;
        let word = |offset: usize| self.read(slot + offset);
        let kind = word(SEEN) >> 8;
        let pair = |ordering: u64, left: u64, right: u64| {
            let pair =
                Pair { distance: distance(kind, left, right), left: value(kind, left)?, right: value(kind, right)? };
            (word(SEEN) & ordering != 0).then_some(pair)
        };
        let nearest = Nearest([
            pair(LESS, word(BELOW), word(BELOW + 1)),
            pair(EQUAL, word(LEVEL), word(LEVEL)),
            pair(GREATER, word(ABOVE), word(ABOVE + 1)),
        ]);
        let infected = word(HITS) != word(HARMLESS);
        self.memory[slot * 8..(slot + SLOT_WORDS) * 8].fill(0);
        Some(Visit { mutant: SwitchNumber(switch).mutant()?, infected, skips_effects: false, nearest })
    }

    fn read(&self, word: usize) -> u64 {
        u64::from_ne_bytes(self.memory.as_chunks::<8>().0[word])
    }

    fn write(&mut self, word: usize, value: u64) {
        self.memory.as_chunks_mut::<8>().0[word] = value.to_ne_bytes();
    }
}

fn value(kind: u64, bits: u64) -> Option<Value> {
    match kind {
        SIGNED => Some(Value::Integer((bits as i64).into())),
        UNSIGNED => Some(Value::Integer(bits.into())),
        FLOAT => Some(Value::Float(f64::from_bits(bits))),
        CHARACTER => char::from_u32(bits as u32).map(Value::Character),
        _ => None,
    }
}
