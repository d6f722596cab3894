// Tells whether a test that is past its budget of steps goes round in a circle: through the same places in the same
// order, over and over. Recursion and nested loops, whose work may only have grown, do not.

use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

/// In steps, as is the next.
const LONGEST_CIRCLE: usize = 512;
pub const WATCHED: u64 = 100_000;
/// A vector that collects an endless iterator asks for its `size_hint` each time it doubles.
const MOST_STRAYS: u32 = 12;

#[allow(clippy::declare_interior_mutable_const)] // Older compilers have no other way to fill the array.
const NOWHERE: AtomicU32 = AtomicU32::new(0);
static PLACES: [AtomicU32; 2 * LONGEST_CIRCLE] = [NOWHERE; 2 * LONGEST_CIRCLE];
/// 0 if there is no circle.
static LENGTH: AtomicU32 = AtomicU32::new(0);
/// Steps that lay outside the circle.
static STRAYS: AtomicU32 = AtomicU32::new(0);

/// How many steps twelve circles take, at the one step at which the state is to be looked at. A state may take more than
/// one circle to come back.
pub fn span_to_compare(step: u64) -> Option<u64> {
    let span: u64 = 12 * u64::from(LENGTH.load(Relaxed));
    if span > 0 && step == PLACES.len() as u64 + 1 + span { Some(span) } else { None }
}

/// `step` counts from 0 at the end of the budget. Threads that race here only break the circle.
pub fn goes_on(step: usize, place: u32) -> bool {
    let place_at = |step: usize| PLACES[step].load(Relaxed);
    if step < PLACES.len() {
        PLACES[step].store(place, Relaxed);
        return true;
    }
    if step == PLACES.len() {
        let repeats = |length: &usize| (*length..PLACES.len()).all(|at| place_at(at) == place_at(at - length));
        LENGTH.store((1..=LONGEST_CIRCLE).find(repeats).unwrap_or(0) as u32, Relaxed);
        STRAYS.store(0, Relaxed);
    }
    match (step - STRAYS.load(Relaxed) as usize).checked_rem(LENGTH.load(Relaxed) as usize) {
        Some(at) => place_at(at) == place || STRAYS.fetch_add(1, Relaxed) < MOST_STRAYS,
        None => false,
    }
}
