// Lets a search inside a test binary switch mutants on and off, and read what each of its calls reached.

use super::layout::*;
use super::switches::Record;

/// What one call did at one switch.
pub struct Passage {
    pub switch: u32,
    pub hits: u64,
    pub harmless: u64,
    /// For a comparison of primitives: the orderings seen, and the unequal operands that came nearest.
    pub orderings: u64,
    pub nearest: Option<(f64, f64)>,
    pub is_float: bool,
}

impl Passage {
    pub fn infected(&self) -> bool {
        self.hits != self.harmless
    }
}

/// Readies a call with `mutant` on, or 0 for none.
pub fn begin(mutant: u32, recording: bool, step_budget: u64) {
    let record = Record::get();
    record.write(ACTIVE, mutant.into());
    record.write(RECORDING, recording.into());
    record.write(STEP_BUDGET, step_budget);
    for word in &[STEPS, RAN_AWAY, MET_BAR] {
        record.write(*word, 0);
    }
}

/// Leaves a number for whoever finds the process dead.
pub fn note(number: u64) {
    Record::get().write(NOTE, number);
}

pub fn steps() -> u64 {
    Record::get().read(STEPS)
}

pub fn ran_away() -> bool {
    Record::get().read(RAN_AWAY) != 0
}

pub fn met_bar() -> bool {
    Record::get().read(MET_BAR) != 0
}

/// Hands over the functions entered and the switches passed since the last time, and clears them.
pub fn drain(entered: &mut dyn FnMut(u32), passed: &mut dyn FnMut(Passage)) {
    let record = Record::get();
    let (functions, mutants) = (record.read(FUNCTION_WORDS) as usize, record.read(MUTANT_WORDS) as usize);
    take_flags(record, HEADER_WORDS, functions, entered);
    take_flags(record, HEADER_WORDS + functions, mutants, &mut |switch| {
        let slot: usize = HEADER_WORDS + functions + mutants + switch as usize * SLOT_WORDS;
        let (kind, orderings) = (record.read(slot + SEEN) >> 8, record.read(slot + SEEN) & 0xff);
        let number = |word: usize| match kind {
            FLOAT => f64::from_bits(record.read(slot + word)),
            SIGNED => record.read(slot + word) as i64 as f64,
            _ => record.read(slot + word) as f64,
        };
        let pair = |ordering: u64, at: usize| Some((number(at), number(at + 1))).filter(|_| orderings & ordering != 0);
        let nearest: Option<(f64, f64)> = match (pair(LESS, BELOW), pair(GREATER, ABOVE)) {
            (Some(below), Some(above)) if above.0 - above.1 < below.1 - below.0 => Some(above),
            (below, above) => below.or(above),
        };
        let (hits, harmless) = (record.read(slot + HITS), record.read(slot + HARMLESS));
        passed(Passage { switch, hits, harmless, orderings, nearest, is_float: kind == FLOAT });
        (0..SLOT_WORDS).for_each(|word| record.write(slot + word, 0));
    });
}

fn take_flags(record: Record, first: usize, words: usize, each: &mut dyn FnMut(u32)) {
    for word in (0..words).filter(|word| record.read(first + word) != 0) {
        let mut flags: [u8; 8] = record.read(first + word).to_ne_bytes();
        for (byte, flag) in flags.iter_mut().enumerate().filter(|(_, flag)| **flag == 1) {
            *flag = 0;
            each((word * 8 + byte) as u32);
        }
        record.write(first + word, u64::from_ne_bytes(flags));
    }
}
