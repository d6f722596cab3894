// What instrumented code calls. It is compiled by the user's compiler, so it keeps to old, stable Rust.

use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicPtr, AtomicU64};

use super::layout::*;
use super::{circles, standstill, system};

static RECORD: AtomicPtr<u64> = AtomicPtr::new(core::ptr::null_mut());
/// Stands in for the record when a binary is run by hand.
static mut SPARE: [u64; HEADER_WORDS] = [0; HEADER_WORDS];

#[derive(Clone, Copy)]
pub(super) struct Record(*mut u64);

impl Record {
    #[inline(always)]
    pub(super) fn get() -> Record {
        let start: *mut u64 = RECORD.load(Acquire);
        if start.is_null() { Record::open() } else { Record(start) }
    }

    #[cold]
    fn open() -> Record {
        let mapped = system::map_record().map(Record).filter(|record| record.read(MAGIC) == SIGNATURE);
        let record: Record = mapped.unwrap_or_else(|| {
            // SAFETY: only the address is taken, and every access through it is atomic.
            #[allow(unused_unsafe)] // Older compilers need it.
            let spare = Record(unsafe { core::ptr::addr_of_mut!(SPARE) }.cast());
            spare.write(ACTIVE, system::number_in(MUTANT_VARIABLE));
            spare
        });
        RECORD.store(record.0, Release);
        record
    }

    fn word(self, index: usize) -> &'static AtomicU64 {
        // SAFETY: the record is aligned and never unmapped. Every index lies in the header, or in a table whose length
        // the header gives; in the spare record those lengths are 0. All access is by whole atomic words.
        unsafe { &*(self.0.add(index) as *const AtomicU64) }
    }

    pub(super) fn read(self, index: usize) -> u64 {
        self.word(index).load(Relaxed)
    }

    pub(super) fn write(self, index: usize, value: u64) {
        self.word(index).store(value, Relaxed)
    }

    /// Sets byte `index` of the `words` words from `first`, if there is such a byte.
    fn flag(self, first: usize, words: usize, index: u32) -> bool {
        let fits: bool = (index as usize) < words * 8;
        if fits {
            let (word, mut bytes) = (self.word(first + index as usize / 8), [0; 8]);
            bytes[index as usize % 8] = 1;
            let bit = u64::from_ne_bytes(bytes);
            if word.load(Relaxed) & bit == 0 {
                word.fetch_or(bit, Relaxed);
            }
        }
        fits
    }

    /// Threads may lose each other's steps. That only delays the end of a runaway.
    #[inline(always)]
    fn step(self, place: u32) {
        let steps: u64 = self.read(STEPS).wrapping_add(1);
        self.write(STEPS, steps);
        if steps > self.read(STEP_BUDGET).wrapping_sub(1) {
            self.step_past_budget(steps.wrapping_sub(self.read(STEP_BUDGET)), place);
        }
    }

    /// A test that goes in circles has its mutant switched off. Whether it then fails shows if harm was done.
    #[cold]
    fn step_past_budget(self, step: u64, place: u32) {
        if self.read(STEERED) != 0 || self.read(LET_GO) != 0 || !circles::goes_on(step as usize, place) {
            self.stop(RAN_AWAY);
        }
        if let Some(span) = circles::span_to_compare(step) {
            standstill::look(&|state| self.compare(state, span));
        }
        if step >= circles::WATCHED {
            self.write(LET_GO, 1);
            self.write(ACTIVE, 0);
            // The test may have to work through all that has piled up.
            self.write(STEP_BUDGET, self.read(STEPS).saturating_mul(10));
        }
    }

    /// The count of steps is set back after each look, so that what we leave on the stack repeats too. The first look
    /// only starts that.
    #[inline(never)]
    fn compare(self, state: standstill::State, span: u64) {
        let looks: u64 = self.read(LOOKS) + 1;
        self.write(LOOKS, looks);
        if looks < 3 {
            self.write(LAST_STATE, state.digest);
            self.write(LAST_STATE + 1, state.transfers.1 + 1);
            self.write(STEPS, self.read(STEPS) - span);
        } else if (state.digest, state.transfers.0) == (self.read(LAST_STATE), self.read(LAST_STATE + 1)) {
            self.write(STOOD_STILL, 1);
            self.stop(RAN_AWAY);
        }
    }

    /// Ends the process, or in a search only the call.
    #[cold]
    fn stop(self, cause: usize) -> ! {
        self.write(cause, 1);
        if self.read(STEERED) == 0 {
            system::exit();
        }
        // Destructors take steps too, and a second panic would abort.
        self.write(STEPS, 0);
        panic!("stopped by deployproof")
    }

    fn is_barred(self, function: u32) -> bool {
        let (word, byte) = (function as usize / 8, function as usize % 8);
        word < self.read(FUNCTION_WORDS) as usize && self.read(HEADER_WORDS + word).to_ne_bytes()[byte] == BARRED
    }

    /// The first word of a mutant's slot, in a control run.
    #[inline(always)]
    fn slot(self, mutant: u32) -> Option<usize> {
        if self.read(RECORDING) == 0 {
            return None;
        }
        let (flags, words) = (HEADER_WORDS + self.read(FUNCTION_WORDS) as usize, self.read(MUTANT_WORDS) as usize);
        if self.flag(flags, words, mutant) { Some(flags + words + mutant as usize * SLOT_WORDS) } else { None }
    }

    #[inline(always)]
    fn count(self, mutant: u32, counter: usize) {
        if let Some(slot) = self.slot(mutant) {
            self.word(slot + counter).fetch_add(1, Relaxed);
        }
    }

    #[inline(always)]
    fn is_active(self, mutant: u32) -> bool {
        let active: bool = self.read(ACTIVE) == u64::from(mutant);
        if active {
            // Also a step, so that an endless iterator chain with no loop in it ends too.
            self.step(u32::MAX);
            self.write(EXECUTED, 1);
        }
        active
    }
}

/// At the start of a function.
#[inline(never)]
pub fn enter(function: u32) {
    let record = Record::get();
    if record.read(STEERED) != 0 && record.is_barred(function) {
        record.stop(MET_BAR);
    }
    record.flag(HEADER_WORDS, record.read(FUNCTION_WORDS) as usize, function);
    record.step(function);
}

/// At the head of a loop.
#[inline(never)]
pub fn tick() {
    Record::get().step(u32::MAX - 1);
}

/// The switch: whether to take the mutant's way.
#[inline(never)]
pub fn on(mutant: u32) -> bool {
    let record = Record::get();
    record.count(mutant, HITS);
    record.is_active(mutant)
}

/// The two halves of `on`, for a switch that stands far from the code it changes.
#[inline(never)]
pub fn is(mutant: u32) -> bool {
    Record::get().is_active(mutant)
}

#[inline(never)]
pub fn reach(mutant: u32) {
    Record::get().count(mutant, HITS);
}

/// Whether this is a control run.
#[inline(never)]
pub fn is_recording() -> bool {
    Record::get().read(RECORDING) != 0
}

/// Passes on a condition's `value`, and notes whether the mutant would have `forced` the same and so changed nothing.
#[inline(never)]
pub fn seen(mutant: u32, forced: bool, value: bool, has_no_effect: bool) -> bool {
    if forced == value && has_no_effect {
        Record::get().count(mutant, HARMLESS);
    }
    value
}

/// The switch for a comparison whose result the mutant changes for the orderings in `differs`.
///
/// A trait bound here would disturb type inference, so primitives are recognised by name.
pub fn compare<L: ?Sized, R: ?Sized>(mutant: u32, differs: u64, left: &L, right: &R) -> bool {
    let (left, right) = (left as *const L as *const u8, right as *const R as *const u8);
    // SAFETY: each pointer comes from a live reference to a value of the type that is named with it.
    unsafe { compare_named(mutant, differs, core::any::type_name::<L>(), left, core::any::type_name::<R>(), right) }
}

#[inline(never)]
unsafe fn compare_named(mutant: u32, differs: u64, l_type: &str, l: *const u8, r_type: &str, r: *const u8) -> bool {
    let record = Record::get();
    // SAFETY: the caller vouches for the types.
    let operands = |slot: usize| unsafe { Some((slot, primitive(l_type, l)?, primitive(r_type, r)?)) };
    if let Some((slot, (kind, left), (_, right))) = record.slot(mutant).and_then(operands) {
        let ordering: u64 = ordering(kind, left, right);
        if ordering & differs == 0 {
            record.count(mutant, HARMLESS);
        }
        observe(record, slot, kind, ordering, left, right);
    }
    on(mutant)
}

/// The switch for a bitwise operator whose result the mutant changes for the pairs of bits in `differs`.
pub fn bitwise<L, R>(mutant: u32, differs: u64, left: &L, right: &R) -> bool {
    let (left, right) = (left as *const L as *const u8, right as *const R as *const u8);
    // SAFETY: each pointer comes from a live reference to a value of the type that is named with it.
    unsafe { bitwise_named(mutant, differs, core::any::type_name::<L>(), left, core::any::type_name::<R>(), right) }
}

#[inline(never)]
unsafe fn bitwise_named(mutant: u32, differs: u64, l_type: &str, l: *const u8, r_type: &str, r: *const u8) -> bool {
    // SAFETY: the caller vouches for the types, and a `bool` is one byte that holds 0 or 1.
    let bits = |name: &str, place: *const u8| unsafe { primitive(if name == "bool" { "u8" } else { name }, place) };
    if let Some(((_, left), (_, right))) = is_recording().then(|| bits(l_type, l).zip(bits(r_type, r))).flatten() {
        let one: u64 = if left != right { ONE_BIT_SET } else { 0 };
        let both: u64 = if left & right != 0 { BOTH_BITS_SET } else { 0 };
        if (one | both) & differs == 0 {
            Record::get().count(mutant, HARMLESS);
        }
    }
    on(mutant)
}

/// The kind and bits of the value at `place`, if it is a primitive or a reference to one.
///
/// # Safety
///
/// `place` points at a live value of the type that `type_name` calls `name`.
unsafe fn primitive(mut name: &str, mut place: *const u8) -> Option<(u64, u64)> {
    // SAFETY: `type_name` writes a declared type with its crate's path, so only a primitive has one of these bare
    // names, and only a reference starts with `&`. The standard library does not promise that; a test pins it.
    unsafe {
        while let Some(inner) = name.strip_prefix('&') {
            name = inner.strip_prefix("mut ").unwrap_or(inner);
            // A reference to a reference is thin, and a wide one is never followed further than this.
            place = *place.cast::<*const u8>();
        }
        Some(match name {
            "usize" => (UNSIGNED, *place.cast::<usize>() as u64),
            "u8" => (UNSIGNED, u64::from(*place)),
            "u16" => (UNSIGNED, u64::from(*place.cast::<u16>())),
            "u32" => (UNSIGNED, u64::from(*place.cast::<u32>())),
            "u64" => (UNSIGNED, *place.cast::<u64>()),
            "isize" => (SIGNED, *place.cast::<isize>() as u64),
            "i8" => (SIGNED, *place.cast::<i8>() as u64),
            "i16" => (SIGNED, *place.cast::<i16>() as u64),
            "i32" => (SIGNED, *place.cast::<i32>() as u64),
            "i64" => (SIGNED, *place.cast::<i64>() as u64),
            "f32" => (FLOAT, f64::from(*place.cast::<f32>()).to_bits()),
            "f64" => (FLOAT, (*place.cast::<f64>()).to_bits()),
            "char" => (CHARACTER, u64::from(*place.cast::<u32>())),
            _ => return None,
        })
    }
}

fn ordering(kind: u64, left: u64, right: u64) -> u64 {
    let order: Option<core::cmp::Ordering> = match kind {
        FLOAT => f64::from_bits(left).partial_cmp(&f64::from_bits(right)),
        SIGNED => Some((left as i64).cmp(&(right as i64))),
        _ => Some(left.cmp(&right)),
    };
    match order {
        Some(core::cmp::Ordering::Less) => LESS,
        Some(core::cmp::Ordering::Equal) => EQUAL,
        Some(core::cmp::Ordering::Greater) => GREATER,
        None => UNORDERED,
    }
}

/// Keeps the operands that came nearest to each other, from each side.
fn observe(record: Record, slot: usize, kind: u64, ordering: u64, left: u64, right: u64) {
    let seen: u64 = record.read(slot + SEEN);
    // Generic code can bring a second kind of operand to one comparison.
    if ordering == UNORDERED || (seen != 0 && seen >> 8 != kind) {
        return;
    }
    record.write(slot + SEEN, seen | kind << 8 | ordering);
    let pair: usize = slot + if ordering == LESS { BELOW } else { ABOVE };
    if ordering == EQUAL {
        record.write(slot + LEVEL, left);
    } else if seen & ordering == 0
        || distance(kind, left, right) < distance(kind, record.read(pair), record.read(pair + 1))
    {
        record.write(pair, left);
        record.write(pair + 1, right);
    }
}
