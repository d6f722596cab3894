// The record is a file that a worker and every process of its test map into memory. It is laid out in 64-bit words:
// a header, one byte for each function, one byte for each mutant, then a slot for each mutant.

pub const MUTANT_VARIABLE: &str = "__DEPLOYPROOF_MUTANT__\0";
pub const RECORD_VARIABLE: &str = "__DEPLOYPROOF_RECORD__\0";
/// The record is also open under this number, for a process that has lost its environment.
pub const RECORD_DESCRIPTOR: i32 = 199;
pub const SIGNATURE: u64 = 0x6470_7265_636f_7264;

pub const MAGIC: usize = 0;
/// The number of the active mutant, or 0.
pub const ACTIVE: usize = 1;
/// 0 means no limit.
pub const STEP_BUDGET: usize = 2;
/// Whether mutants' bytes and slots are kept up, as they are in a control run.
pub const RECORDING: usize = 3;
pub const FUNCTION_WORDS: usize = 4;
pub const MUTANT_WORDS: usize = 5;
/// Set for a search, where a runaway is a panic and functions can be barred.
pub const STEERED: usize = 6;
pub const STEPS: usize = 8;
/// Set when the steps ran out.
pub const RAN_AWAY: usize = 9;
/// Set when the active mutant's code has run.
pub const EXECUTED: usize = 10;
/// Set when a search came to a barred function.
pub const MET_BAR: usize = 11;
/// What a search was calling last.
pub const NOTE: usize = 12;
/// Set when the mutant was switched off, since the test went in circles.
pub const LET_GO: usize = 13;
pub const HEADER_WORDS: usize = 16;

/// In the byte of a function that a search must not enter.
pub const BARRED: u8 = 2;

/// How often the switch was passed.
pub const HITS: usize = 0;
/// How many of those times the mutant would have given the same value.
pub const HARMLESS: usize = 1;
/// For a comparison of primitives: their kind in the second byte, and the orderings seen in the first.
pub const SEEN: usize = 2;
/// The nearest pair with left below right, the first equal value, and the nearest pair with left above right.
pub const BELOW: usize = 3;
pub const LEVEL: usize = 5;
pub const ABOVE: usize = 6;
pub const SLOT_WORDS: usize = 8;

pub const LESS: u64 = 1;
pub const EQUAL: u64 = 2;
pub const GREATER: u64 = 4;
pub const UNORDERED: u64 = 8;

pub const UNSIGNED: u64 = 1;
pub const SIGNED: u64 = 2;
pub const FLOAT: u64 = 3;
pub const CHARACTER: u64 = 4;

/// Kinds of the standard library's types, whose operators and queries run none of the user's code.
pub const PRIMITIVE: u32 = 1;
pub const TEXT: u32 = 2;
pub const SEQUENCE: u32 = 4;
pub const COLLECTION: u32 = 8;
pub const OPTION: u32 = 16;
pub const RESULT: u32 = 32;
pub const REFERENCE: u32 = 64;

/// The pairs of bits for which a bitwise operator gives 1.
pub const ONE_BIT_SET: u64 = 1;
pub const BOTH_BITS_SET: u64 = 2;

/// How far apart two values of a kind are.
pub fn distance(kind: u64, left: u64, right: u64) -> f64 {
    let gap: f64 = match kind {
        FLOAT => f64::from_bits(left) - f64::from_bits(right),
        SIGNED => (left as i64 as i128 - right as i64 as i128) as f64,
        _ => (left as i128 - right as i128) as f64,
    };
    gap.max(-gap)
}
