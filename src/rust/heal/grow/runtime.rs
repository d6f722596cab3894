// What the copy of a test calls to learn its variant and to show its values. It becomes a module of the user's crate.

use std::any::type_name;
use std::fmt::Debug;
use std::io::Write;

/// As `heal::showing` reads it.
const TAG: &str = "deployproof-copy\t";
/// Followed by the index of a slot, and of a step.
pub const VALUE_VARIABLE: &str = "__DEPLOYPROOF_VALUE_";
pub const COUNT_VARIABLE: &str = "__DEPLOYPROOF_COUNT_";
/// If set, the types of literals and variables are reported.
pub const TYPES_VARIABLE: &str = "__DEPLOYPROOF_TYPES__";
const LONGEST_VALUE: usize = 2000;

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok()
}

/// Straight to the descriptor, where libtest does not capture it.
fn say(what: &str, index: usize, first: &str, second: &str) {
    let hex = |text: &str| text.bytes().take(LONGEST_VALUE).map(|byte| format!("{:02x}", byte)).collect::<String>();
    let line = format!("\n{}{}\t{}\t{}\t{}\n", TAG, what, index, hex(first), hex(second));
    std::io::stdout().write_all(line.as_bytes()).ok();
}

pub trait Varied: Sized {
    fn read(text: &str) -> Option<Self>;
}

macro_rules! parsed {
    ($($name:ty)*) => { $(impl Varied for $name { fn read(text: &str) -> Option<Self> { text.parse().ok() } })* };
}

parsed!(usize u8 u16 u32 u64 u128 isize i8 i16 i32 i64 i128 f32 f64);

impl Varied for bool {
    fn read(text: &str) -> Option<Self> {
        Some(text != "0")
    }
}

impl Varied for char {
    fn read(text: &str) -> Option<Self> {
        text.parse().ok().and_then(std::char::from_u32)
    }
}

impl Varied for &'static [u8] {
    fn read(hex: &str) -> Option<Self> {
        let bytes = (0..hex.len() / 2).filter_map(|at| u8::from_str_radix(&hex[2 * at..2 * at + 2], 16).ok());
        Some(Box::leak(bytes.collect::<Box<[u8]>>()))
    }
}

impl Varied for &'static str {
    fn read(hex: &str) -> Option<Self> {
        Varied::read(hex).and_then(|bytes| std::str::from_utf8(bytes).ok())
    }
}

pub fn value<T: Varied>(slot: usize, usual: T) -> T {
    if variable(TYPES_VARIABLE).is_some() {
        say("slot", slot, type_name::<T>(), "");
    }
    variable(&format!("{}{}", VALUE_VARIABLE, slot)).and_then(|text| T::read(&text)).unwrap_or(usual)
}

/// How often to run the step that now begins.
pub fn count(step: usize, usual: usize) -> usize {
    say("step", step, "", "");
    variable(&format!("{}{}", COUNT_VARIABLE, step)).and_then(|text| text.parse().ok()).unwrap_or(usual)
}

pub fn see<T: Debug + ?Sized>(step: usize, value: &T, holds: bool) {
    say(if holds { "holds" } else { "shows" }, step, type_name::<T>(), &format!("{:?}", value));
}

/// For a step that has used a variable up, so that no other can follow.
pub fn end() -> ! {
    std::process::exit(0)
}

/// `(&Seen(&value)).show(step)` gives the value if it has `Debug`, and otherwise only its type.
pub struct Seen<'a, T: ?Sized + 'a>(pub &'a T);

pub trait Shows {
    fn show(&self, step: usize);
}

impl<T: Debug + ?Sized> Shows for Seen<'_, T> {
    fn show(&self, step: usize) {
        see(step, self.0, false)
    }
}

pub trait Hides {
    fn show(&self, step: usize);
}

impl<T: ?Sized> Hides for &Seen<'_, T> {
    fn show(&self, step: usize) {
        say("hides", step, type_name::<T>(), "")
    }
}
