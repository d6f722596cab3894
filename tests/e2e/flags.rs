//! Projects whose only mutants are flags: `fn name() -> bool { false }`, which a mutant turns on.
//!
//! A test can then say exactly what happens under each mutant.

use serde_json::Value;

use crate::support::{Fixture, Run};

pub const CHECK: [&str; 5] = ["check", "--full-repo", "--json", "--operators=boolean_literal", "--workers=2"];

/// `tests` becomes `tests/suite.rs`, with the flags in scope and `OUTSIDE` naming a folder beside the project.
pub fn project(flags: &[&str], tests: &str) -> Fixture {
    let source: String = flags.iter().map(|name| format!("pub fn {name}() -> bool {{ false }}\n")).collect();
    let fixture = Fixture::library(&source);
    let outside = fixture.root.with_file_name("beside");
    std::fs::create_dir(&outside).unwrap();
    let prelude = "use demo::*; use std::{env, fs, io::*, process::Command, thread::sleep, time::Duration};";
    fixture.write("tests/suite.rs", format!("{prelude}\nconst OUTSIDE: &str = {outside:?};\n{tests}"));
    fixture
}

pub fn check(fixture: &Fixture, more: &[&str]) -> Run {
    fixture.deployproof(&[&CHECK, more].concat())
}

#[track_caller]
pub fn mutant<'a>(report: &'a Value, function: &str) -> &'a Value {
    let mut mutants = report["mutation_testing"]["mutants"].as_array().unwrap().iter();
    mutants.find(|mutant| mutant["function"] == function).unwrap_or_else(|| panic!("no {function} in {report:#}"))
}

/// The status of a function's mutant, with its reason after a colon.
#[track_caller]
pub fn verdict(report: &Value, function: &str) -> String {
    let mutant = mutant(report, function);
    assert!(
        report["mutation_testing"]["collection_error"].is_null(),
        "{}",
        report["mutation_testing"]["collection_error"]
    );
    [&mutant["status"], &mutant["reason"]].iter().filter_map(|part| part.as_str()).collect::<Vec<_>>().join(":")
}

/// The message of the note of this kind on a test.
pub fn note<'a>(report: &'a Value, test: &str, kind: &str) -> Option<&'a str> {
    let mut notes = report["mutation_testing"]["test_notes"].as_array().unwrap().iter();
    notes.find(|note| note["test"] == test && note["kind"] == kind)?["message"].as_str()
}

/// Lets tests keep state in the folder that `OUTSIDE` names.
pub fn allow_writing_outside(fixture: &Fixture) {
    let config = serde_json::json!({ "writable": [fixture.root.with_file_name("beside")] });
    fixture.write(".deployproof.json", config.to_string());
}
