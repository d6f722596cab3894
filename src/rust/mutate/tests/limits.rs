//! Deep and long code is either mutated or refused, and never overflows the stack.

use super::*;
use crate::rust::syntax::STACK_SIZE;

/// Runs on threads that have the stack which the command line gives them.
fn plan_repeated([before, opening, middle, closing, after]: [&str; 5], times: usize) -> Plan {
    let source = format!("fn f() {{ {before}{}{middle}{}{after} }}", opening.repeat(times), closing.repeat(times));
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).stack_size(STACK_SIZE).build().unwrap();
    pool.install(|| Case::of(&source).only(&[Operator::FunctionBody]).try_plan().unwrap())
}

#[track_caller]
fn check(shape: [&str; 5], fits: usize, limit: &str) {
    let plan = plan_repeated(shape, fits);
    assert!(plan.unreadable.is_empty() && !plan.mutants.is_empty(), "{shape:?}: {:?}", plan.unreadable);
    let refusal = plan_repeated(shape, 12_000).unreadable.concat();
    assert!(refusal.contains("src/lib.rs") && refusal.contains(limit), "{shape:?}: {refusal}");
}

#[test]
fn nesting_has_a_limit() {
    let shapes = [
        ["", "(", "a", ")", ""],
        ["", "{", "a", "}", ""],
        ["", "S { a: ", "a", "}", ""],
        ["", "match a { _ => ", "a", "}", ""],
        ["", "vec![", "a", "]", ""],
        ["", "mod m { ", "", "}", ""],
        ["", "!", "a", "", ""],
        ["", "&mut ", "a", "", ""],
        ["", "return ", "a", "", ""],
        ["", "|a, b| ", "a", "", ""],
        ["", "|| ", "a", "", ""],
        ["", "a = ", "a", "", ""],
        ["", ".. ", "a", "", ""],
        ["", "if ", "a", " {} else {}", ""],
        ["let a: ", "A<B, ", "C", ">", ";"],
        ["let a: ", "fn() -> ", "C", "", ";"],
        ["let a: ", "&'a ", "C", "", ";"],
        ["let ", "a @ ", "b", "", ";"],
    ];
    shapes.into_iter().for_each(|shape| check(shape, 395, "400 levels"));
}

#[test]
fn chains_have_a_limit() {
    check(["", "a == b || ", "a", "", ""], 4_990, "10000 operations");
    check(["", "a + ", "a", "", ""], 9_990, "10000 operations");
    check(["a", ".b()", "", "", ";"], 4_990, "10000 operations");
    check(["a", "?", "", "", ";"], 9_990, "10000 operations");
    check(["a", " as u8", "", "", ""], 9_990, "10000 operations");
    check(["", "if a {} else ", "{}", "", ""], 9_990, "10000 operations");
    check(["use ", "a::", "a", "", ";"], 9_990, "10000 operations");
}
