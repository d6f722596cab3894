//! Writes small random functions whose every evaluation and drop can be observed.

use fastrand::Rng;

/// What the functions call. It is not mutated. `note` ends a run that goes on for too long.
pub const PRELUDE: &str = r#"
use std::cell::RefCell;
thread_local!(static TRACE: RefCell<Vec<i64>> = RefCell::new(Vec::new()));
fn record(value: i64) -> usize { TRACE.with_borrow_mut(|trace| { trace.push(value); trace.len() }) }
pub fn note(value: i64) -> i64 { assert!(record(value) < 200); value }
pub fn turn() -> bool { note(-1); true }
pub struct Loud(i64);
impl Drop for Loud { fn drop(&mut self) { record(self.0.wrapping_add(1000)); } }
impl Loud { pub fn get(&self) -> i64 { note(self.0) } pub fn peek(&self) -> &i64 { &self.0 } }
pub fn loud(value: i64) -> Loud { Loud(note(value)) }
pub fn keep(value: &'static i64) -> i64 { *value }
pub fn first(values: &mut [i64]) -> i64 { values[0] }
pub fn width<T>(_: T) -> i64 { std::mem::size_of::<T>() as i64 }
pub static mut LEVEL: i64 = 0;
pub fn raise() -> i64 { unsafe { LEVEL += 1; LEVEL } }
pub fn observe(function: fn(i64, i64) -> i64) -> String {
    std::panic::set_hook(Box::new(|_| ()));
    let run = |(a, b)| {
        unsafe { LEVEL = 0 };
        format!("{:?} {:?}; ", std::panic::catch_unwind(|| function(a, b)).ok(), TRACE.take())
    };
    [(0, 1), (2, 2), (5, 3), (-3, 7), (1, 0)].map(run).concat()
}
"#;

/// In these forms `N` is a number, `C` a condition, `S` a statement, `K` a literal and `O` an operator.
const NUMBERS: &[&str] = &[
    "a O N O b",
    "N O N",
    "(N) O (N)",
    "(N) as u8 as i64",
    "(K O K) as i64",
    "-K as i8 as i64",
    "!K as u16 as i64",
    "-(N)",
    "(a << K O b)",
    "note(N)",
    "loud(N).get()",
    "loud(N).get().max(N)",
    "*loud(N).peek().min(&b)",
    "a.wrapping_add(N)",
    "keep(&(K + K))",
    "keep(&-K)",
    "keep(&[K, K][0])",
    "first(&mut [K, K])",
    "width(K + 1u8)",
    "(if C { N } else { N })",
    "(match note(N) { 0 => N, n if C => n, 1 | 2 => b, _ => a })",
    "(|a: i64| N)(N)",
    "({ let _held = loud(a); N })",
    "(0..K).map(|b: i64| N).sum::<i64>()",
    "vec![N, b][0]",
    "i64::from(C)",
];
const CONDITIONS: &[&str] = &[
    "(N) < N",
    "a >= N",
    "b == N",
    "loud(N).get() != loud(b).get()",
    "a as f64 / b as f64 > 1.0",
    "C && C",
    "C || C && C",
    "!(C)",
    "Some(N).is_some()",
    "(1..K).contains(&loud(a).get())",
    "matches!(N, n if n <= b)",
    "(unsafe { LEVEL < raise() })",
];
const STATEMENTS: &[&str] = &[
    "note(N);",
    "x += N;",
    "x = x O N;",
    "let _kept = &loud(N);",
    "let b: i64 = N;",
    "if C { S } else if C { S }",
    "if C { note(a); return N; }",
    "if let Some(n) = loud(N).get().checked_sub(b) && C { note(n); }",
    "for a in 0..K { turn(); if C { continue; } S }",
    "while turn() && x < K { x += 1; if C { break; } S }",
    "match loud(N).peek().max(&a) { 1 => { S } _ => { note(x); } }",
    "{ let mut add = |n: i64| x -= n; add(N); }",
    "{ let range = a..K; for n in range { note(n); } }",
];

/// A function of `a` and `b`, called `name`.
pub fn function(random: &mut Rng, name: &str) -> String {
    let body = expand(random, "S\n    S\n    x + N", 2);
    format!("pub fn {name}(a: i64, b: i64) -> i64 {{\n    let mut x: i64 = a;\n    {body}\n}}\n")
}

/// Each form once, so that none depends on the seed to be seen.
pub fn every_form(random: &mut Rng) -> Vec<String> {
    let numbers = NUMBERS.iter().map(|form| format!("x = {form};"));
    let conditions = CONDITIONS.iter().map(|form| format!("x = i64::from({form});"));
    let statements = numbers.chain(conditions).chain(STATEMENTS.iter().map(|form| (*form).to_owned()));
    let define = |(index, statement): (usize, String)| {
        format!("pub fn form{index}(a: i64, b: i64) -> i64 {{ let mut x = a; {} x }}\n", expand(random, &statement, 0))
    };
    statements.enumerate().map(define).collect()
}

fn expand(random: &mut Rng, form: &str, depth: usize) -> String {
    let mut text = String::new();
    for word in form.split_inclusive(|character: char| !character.is_alphanumeric()) {
        let (name, mark) = word.split_at(word.trim_end_matches(|character: char| !character.is_alphanumeric()).len());
        let forms: &[&str] = match (name, depth) {
            ("K", _) => &["1", "2", "3", "4"],
            ("O", _) => &["+", "-", "*", "+", "-", "*", "/", "%", "&", "|", "^"],
            ("N", 0) => &["a", "b", "note(a)", "loud(b).get()"],
            ("C", 0) => &["a > b", "note(b) == a"],
            ("S", 0) => &["note(x);", "x -= b;"],
            ("N", _) => NUMBERS,
            ("C", _) => CONDITIONS,
            ("S", _) => STATEMENTS,
            _ => &[],
        };
        text += &match random.choice(forms) {
            Some(form) => expand(random, form, depth.saturating_sub(1)),
            None => name.to_owned(),
        };
        text += mark;
    }
    text
}
