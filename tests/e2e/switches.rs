//! Code in which a run-time switch could fail to compile, change behaviour or mislead.

use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::checked::{Checked, KILLED, NEEDS_VERIFY, NONE, NOT_COMPILED, SURVIVED, arithmetic, sum, tested_sum};
use crate::support::{BINARY, Fixture, manifest};

const CONSTANTS: &str = "
pub const LIMIT: u32 = 5 + 3;
pub static FLOOR: u32 = 5 + 3;
pub const fn early(a: u32, b: u32) -> u32 { a + b }
pub fn inline() -> u32 { const { 5 + 3 } }
pub fn length() -> usize { [0u8; 5 + 3].len() }
pub enum Level { High = 5 + 3 }
pub static LATE: fn(u32, u32) -> u32 = |a, b| a + b;
#[test]
fn all() { assert_eq!([LIMIT, FLOOR, early(5, 3), inline(), length() as u32, Level::High as u32, LATE(5, 3)], [8; 7]); }
";

const EXPRESSIONS: &str = r#"
use std::sync::Mutex;
pub fn narrow() -> u8 { 5 + 3 }
pub fn widened() -> i64 { let big = 3_000_000_000 + 2; big }
pub fn joined<T: std::ops::Add<U>, U>(left: T, right: U) -> T::Output { left + right }
pub fn promoted() -> &'static i32 { &(5 + 3) }
pub fn locks_twice(shared: &Mutex<Vec<u8>>) -> usize {
    let count = shared.lock().unwrap().len() + 3;
    shared.try_lock().unwrap().clear();
    count
}
pub fn in_order(next: &mut dyn FnMut() -> u32) -> u32 { next() + next() }
pub fn shifted(by: u8) -> impl Iterator<Item = u8> { [5].into_iter().map(move |n| n + by) }
pub fn adder(a: u32) -> impl Fn(u32) -> u32 { move |b| a + b }
#[test]
fn all() {
    assert_eq!((narrow(), widened(), *promoted()), (8, 3_000_000_002, 8));
    assert_eq!(joined("a".to_owned(), "b"), "ab");
    assert_eq!(locks_twice(&Mutex::new(vec![0; 5])), 8);
    let mut numbers = [5, 3].into_iter();
    assert_eq!(in_order(&mut || numbers.next().unwrap()), 8);
    assert_eq!((shifted(3).next(), adder(5)(3)), (Some(8), 8));
}
"#;

const CONDITIONAL: &str = r#"
#[cfg(target_os = "none")]
pub fn other_system(a: u32, b: u32) -> u32 { a + b }
#[cfg(not(feature = "on"))]
pub fn without_feature(a: u32, b: u32) -> u32 { a + b }
#[cfg(target_os = "none")]
pub const OTHER_LIMIT: u32 = 5 + 3;
pub fn partly(a: u32, b: u32) -> u32 {
    #[cfg(target_os = "none")]
    let a = a + b;
    a + b
}
#[cfg(not(test))]
pub fn in_production(a: u32, b: u32) -> u32 { a + b }
#[test]
fn all() { assert_eq!(partly(5, 3), 8); }
"#;

const MACROS: &str = r#"pub fn listed(a: u32, b: u32) -> Vec<u32> { vec![a + b] }
pub fn formatted(a: u32, b: u32) -> String { format!("{}", a + b) }
pub fn asserted(a: u32, b: u32) { assert!(a + b == 8, "not eight"); }
pub fn matched(a: u32, b: u32) -> bool { matches!(a + b, 8) }
pub fn quoted() -> &'static str { stringify!(a + b) }
macro_rules! items { ($($item:item)*) => { $($item)* }; }
items! { pub fn wrapped(a: u32, b: u32) -> u32 { a + b } }
macro_rules! twice { ($a:expr) => { $a + $a }; }
#[test]
fn all() {
    asserted(5, 3);
    assert_eq!((listed(5, 3), &*formatted(5, 3), matched(5, 3)), (vec![8], "8", true));
    assert_eq!((quoted(), wrapped(5, 3), twice!(4)), ("a + b", 8, 8));
}
"#;

/// Without switches, the test uses most of its 2 MiB.
const RECURSIVE: &str = "
pub fn deep(n: u64, k: u64) -> u64 { if n == 0 { return 0; } deep(n - 1, k) + (k + k + k + k + k + k + k + k + k) }
#[test]
fn nearly_fills_its_stack() {
    assert_eq!(deep(12_000, 3), 324_000);
}
";

static LIBRARY: LazyLock<Checked> = LazyLock::new(|| {
    let root = "#![deny(warnings)]\n#![forbid(unsafe_code, unused_parens, unused_braces, unreachable_code)]
        pub mod constants; pub mod expressions; pub mod conditional; pub mod macros; pub mod recursive; pub mod linted;
        #[cfg(target_os = \"none\")] mod elsewhere;
        mod only_tests;
        #[cfg(all(test, any(unix, windows)))] mod helpers;
        #[core::prelude::v1::test] fn by_path() { assert_eq!(only_tests::inner(5, 3), helpers::helper(4, 2) + 2); }";
    let lints = "[features]\ndefault = [\"on\"]\non = []\n[lints.rust]\nunused = \"forbid\"\n";
    let fixture = Fixture::repository(&[
        ("Cargo.toml", &(manifest("demo") + lints)),
        ("src/lib.rs", root),
        ("src/constants.rs", CONSTANTS),
        ("src/expressions.rs", EXPRESSIONS),
        ("src/conditional.rs", CONDITIONAL),
        ("src/macros.rs", MACROS),
        ("src/recursive.rs", RECURSIVE),
        ("src/linted.rs", &tested_sum("linted", "")),
        ("src/elsewhere.rs", &sum("in_hidden_file")),
        ("src/only_tests.rs", &format!("#![cfg(test)]\n{}", sum("inner"))),
        ("src/helpers.rs", &sum("helper")),
    ]);
    Checked::of(&fixture, arithmetic(&fixture, &["--full-repo"]).env("RUSTFLAGS", "-D warnings"))
});

fn check_everything(fixture: &Fixture) -> Checked {
    Checked::of(fixture, fixture.program(BINARY).args(["check", "--json", "--full-repo"]))
}

/// Each mutant of `function` as its replacement and status.
fn edits(checked: &Checked, function: &str) -> Vec<String> {
    let verdicts = checked.mutants(function).into_iter().zip(checked.verdicts(function));
    verdicts.map(|(mutant, verdict)| format!("{} {verdict}", mutant["replacement"].as_str().unwrap())).collect()
}

#[test]
fn an_audit_lists_code_that_the_compiler_evaluates_as_not_tested() {
    for item in ["LIMIT", "FLOOR", "inline", "length", "Level::High"] {
        assert_eq!(LIBRARY.verdicts(item), NEEDS_VERIFY, "{item}");
    }
    assert_eq!([LIBRARY.verdicts("LATE"), LIBRARY.verdicts("early")], [KILLED; 2]);
}

#[test]
fn switches_keep_inferred_types_and_an_unviable_mutant_is_dropped_alone() {
    assert_eq!(LIBRARY.verdicts("narrow"), KILLED);
    assert_eq!(LIBRARY.verdicts("widened"), KILLED);
    assert_eq!(LIBRARY.verdicts("joined"), ["unviable"; 2]);
}

#[test]
fn temporaries_live_as_long_as_before_and_operands_run_once() {
    for function in ["promoted", "locks_twice", "in_order"] {
        assert_eq!(LIBRARY.verdicts(function), KILLED, "{function}");
    }
}

#[test]
fn a_function_that_returns_impl_trait_is_mutated_inside() {
    assert_eq!(LIBRARY.verdicts("shifted"), KILLED);
    assert_eq!(LIBRARY.verdicts("adder"), KILLED);
}

#[test]
fn denied_and_forbidden_lints_cost_no_mutants() {
    assert_eq!(LIBRARY.verdicts("linted"), KILLED);
}

#[test]
fn code_that_cfg_leaves_out_is_not_compiled_and_never_survives() {
    for item in ["other_system", "without_feature", "OTHER_LIMIT", "in_hidden_file"] {
        assert_eq!(LIBRARY.verdicts(item), NOT_COMPILED, "{item}");
    }
    assert_eq!(LIBRARY.verdicts("partly"), [NOT_COMPILED, KILLED].concat());
    assert_eq!(edits(&EVERY_OPERATOR, "sized"), ["max not_compiled", "min killed"]);
}

#[test]
fn test_code_is_not_mutated_and_code_for_production_only_is() {
    for function in ["inner", "helper", "by_path"] {
        assert_eq!(LIBRARY.verdicts(function), NONE, "{function}");
    }
    assert_eq!(LIBRARY.verdicts("in_production"), ["no_coverage"; 2]);
}

#[test]
fn larger_frames_overflow_no_stack() {
    assert_eq!(LIBRARY.verdicts("deep"), ["killed"; 20]);
    assert!(LIBRARY.list("test_notes").iter().all(|note| note["kind"] == "widened"));
}

#[test]
fn code_in_macros_and_templates_is_judged_and_text_is_listed() {
    for function in ["listed", "formatted", "asserted", "matched", "wrapped", "twice!"] {
        assert_eq!(LIBRARY.verdicts(function), KILLED, "{function}");
    }
    assert_eq!((LIBRARY.verdicts("quoted"), LIBRARY.left_alone("src/macros.rs")), (vec![], vec![(5, "stringify!")]));
}

static EVERY_OPERATOR: LazyLock<Checked> = LazyLock::new(|| {
    check_everything(&Fixture::library(
        r#"#![no_std]
pub fn chained(a: Option<i32>, out: &mut i32) { if let Some(x) = a && x > 0 { *out = x; } }
pub fn name(text: &str) -> &str { text.trim_start() }
pub fn bytes(all: &[u8]) -> &[u8] { all }
pub struct Size { #[cfg(target_os = "none")] pub low: u32, pub high: u32 }
pub fn sized(a: u32) -> Size { Size { #[cfg(target_os = "none")] low: a.pow(a).min(a), high: a.pow(a).max(a) } }
#[test]
fn all() {
    let after = |a| { let mut out = 9; chained(a, &mut out); out };
    assert_eq!([None, Some(-1), Some(0), Some(1)].map(after), [9, 9, 9, 1]);
    assert_eq!((name(" a "), bytes(&[7, 7]), sized(2).high), ("a ", &[7, 7][..], 4));
}
"#,
    ))
});

#[test]
fn a_let_chain_keeps_its_let_and_its_and() {
    let expected = ["{}", "<", "<=", "==", ">=", "1", ""].map(|edit| format!("{edit} killed"));
    assert_eq!(edits(&EVERY_OPERATOR, "chained"), expected);
}

#[test]
fn a_library_without_std_or_alloc_is_judged() {
    assert_eq!(EVERY_OPERATOR.verdicts("name"), ["killed"; 3]);
    assert!(!EVERY_OPERATOR.verdicts("bytes").is_empty());
    assert!(EVERY_OPERATOR.verdicts("bytes").iter().all(|verdict| *verdict == "killed"));
}

#[test]
fn the_oldest_edition_is_judged_and_a_file_that_does_not_parse_is_named() {
    let source = "pub mod inner {
        pub trait Old { fn take(&self, u8); }
        pub fn old(async: Result<u32, ()>, dyn: u32) -> Result<u32, ()> { Ok(try!(async) + dyn) }
        #[test] fn adds() { assert_eq!(old(Ok(5), 3), Ok(8)); }
    }
    #[cfg(target_os = \"none\")] mod future;";
    let fixture = Fixture::library(source);
    fixture.replace("Cargo.toml", "2024", "2015");
    fixture.write("src/future.rs", "pub fn new() -> u32 { 1 +++ }\n");
    let checked = Checked::of(&fixture, &mut arithmetic(&fixture, &["--full-repo"]));
    let mutants = checked.report["mutation_testing"]["mutants"].as_array().unwrap();
    assert_eq!(mutants.iter().map(|mutant| &mutant["status"]).collect::<Vec<_>>(), KILLED);
    assert!(checked.run.code == 2 && checked.run.stdout.contains("src/future.rs"), "{}", checked.run);
}

const WIDE: &str = r#"#!/usr/bin/env run-as-script
pub fn label(a: u32, b: u32) -> (&'static str, u32) { ("é→", a + b) }
pub fn generic<T: std::ops::Add<Output = T>>(a: T, b: T) -> T { a + b }
pub fn long(text: &str) -> usize {
    let mut count = 0;
    for _ in text.lines().chain("one
two".lines()).skip(1).take(9).map(|line| line.len().max(2)) {
        count += 1; // Each line.
    }
    count
}
pub fn here() -> u32 { line!() }
#[test]
fn all() { assert_eq!((label(5, 3), generic(5, 3), long("a"), here()), (("é→", 8), 8, 2, 12)); }
"#;

/// The mutants of `WIDE`, with every file saved as `save` does.
fn saved_as(save: fn(&str) -> String) -> Vec<Value> {
    let harness = "[[test]]\nname = \"whole\"\nharness = false\n";
    let fixture = Fixture::repository(&[
        ("Cargo.toml", &save(&(manifest("demo") + harness))),
        ("src/lib.rs", &save(WIDE)),
        ("tests/whole.rs", &save("fn main() {\n    assert_eq!(std::env::args().count(), 1);\n}\n")),
    ]);
    let checked = check_everything(&fixture);
    assert_eq!(checked.list("test_notes"), [] as [Value; 0]);
    let keys = ["function", "line", "column", "end_line", "end_column", "status", "id"];
    checked.list("mutants").iter().map(|mutant| json!(keys.map(|key| &mutant[key]))).collect()
}

static CLEAN: LazyLock<Vec<Value>> = LazyLock::new(|| saved_as(str::to_owned));

#[test]
fn edits_land_on_the_right_characters_after_a_shebang_and_wide_text() {
    let at = |line: u32, column: u32| -> Vec<&Value> {
        CLEAN.iter().filter(|mutant| mutant[1] == line && mutant[2] == column).map(|mutant| &mutant[5]).collect()
    };
    assert_eq!(at(2, 64), KILLED);
    assert_eq!(at(3, 67), ["unviable"; 2]);
    assert_eq!([at(7, 53), at(7, 57)].concat(), SURVIVED);
}

#[test]
fn crlf_and_a_byte_order_mark_change_no_id_position_or_verdict() {
    assert_eq!(saved_as(|text| format!("\u{feff}{}", text.replace('\n', "\r\n"))), *CLEAN);
}
