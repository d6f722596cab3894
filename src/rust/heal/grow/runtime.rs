// What the copy of a test calls to learn its variant and to show its values. It becomes a module of the user's crate.

use std::any::type_name;
use std::fmt::Debug;
use std::io::{BufRead, BufReader, Write};
use std::sync::{Mutex, PoisonError, mpsc};

/// As `heal::showing` reads it.
const TAG: &str = "deployproof-copy\t";
/// Followed by the index of a slot, and of a step.
pub const VALUE_VARIABLE: &str = "__DEPLOYPROOF_VALUE_";
pub const COUNT_VARIABLE: &str = "__DEPLOYPROOF_COUNT_";
/// If set, the types of literals and variables are reported.
pub const TYPES_VARIABLE: &str = "__DEPLOYPROOF_TYPES__";
const LONGEST_VALUE: usize = 2000;

/// Names the pipe on which `serve` gets the variables of each run, on one line.
pub const REQUESTS_VARIABLE: &str = "__DEPLOYPROOF_REQUESTS__";
/// Before it stands 1 if the run passed, or else 0.
pub const END_OF_ANSWER: &str = "\tdeployproof-answer\n";

/// While `serve` runs a copy: the request, and what the copy has said so far.
static SERVED: Mutex<Option<(String, String)>> = Mutex::new(None);

fn served<T>(work: impl FnOnce(&mut Option<(String, String)>) -> T) -> T {
    work(&mut SERVED.lock().unwrap_or_else(PoisonError::into_inner))
}

fn variable(name: &str) -> Option<String> {
    served(|run| match run.as_ref() {
        Some(run) => run.0.split(' ').find_map(|it| it.strip_prefix(name)?.strip_prefix('=')).map(String::from),
        None => std::env::var(name).ok(),
    })
}

/// Straight to the descriptor, where libtest does not capture it.
fn print(text: &str) {
    served(|run| match run.as_mut() {
        Some(run) => run.1.push_str(text),
        None => drop(std::io::stdout().write_all(text.as_bytes())),
    })
}

fn say(what: &str, index: usize, first: &str, second: &str) {
    let mut line = format!("\n{}{}\t{}", TAG, what, index).into_bytes();
    for text in &[first, second] {
        line.push(b'\t');
        for byte in &text.as_bytes()[..text.len().min(LONGEST_VALUE)] {
            line.push(b"0123456789abcdef"[(*byte >> 4) as usize]);
            line.push(b"0123456789abcdef"[(*byte & 15) as usize]);
        }
    }
    line.push(b'\n');
    print(&String::from_utf8_lossy(&line));
}

/// What `end` unwinds with.
struct Ended;

/// Runs `copy` once for each request, on a thread of its own. One that does not end takes the process with it.
pub fn serve<R: 'static>(copy: fn() -> R) {
    let requests = variable(REQUESTS_VARIABLE).and_then(|path| std::fs::File::open(path).ok());
    std::panic::set_hook(Box::new(|panic| print(&format!("\n{}\n", panic))));
    for request in requests.into_iter().flat_map(|file| BufReader::new(file).lines()).map_while(Result::ok) {
        served(|run| *run = Some((request, String::new())));
        let (sender, receiver) = mpsc::channel();
        std::thread::spawn(move || {
            let ended = std::panic::catch_unwind(|| drop(copy()));
            sender.send(ended.err().map_or(true, |cause| cause.is::<Ended>()))
        });
        let passed = receiver.recv_timeout(std::time::Duration::from_secs(1)).unwrap_or_else(|_| std::process::exit(1));
        let said = served(Option::take).map(|run| run.1).unwrap_or_default();
        print(&format!("{}{}{}", said, passed as u8, END_OF_ANSWER));
    }
    std::process::exit(0)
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
    if served(|run| run.is_some()) {
        std::panic::resume_unwind(Box::new(Ended));
    }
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
