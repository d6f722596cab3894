//! The output of Rust's own test harness.

use std::collections::HashMap;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::{Failure, file_of, message};
use crate::base::text::regex;

/// A verdict in the usual or the terse format, or a stack overflow, which ends the run before any verdict.
static FAILED: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"^test (.+?)(?: - should panic| - compile fail| - compile)? \.\.\. FAILED|^(.+) --- FAILED$|^thread '(.+)' (?:\([0-9]+\) )?has overflowed its stack",
    )
});
static PANIC: LazyLock<Regex> = LazyLock::new(|| regex(r"^ *thread '(.+)' (?:\([0-9]+\) )?panicked at (.+)$"));
static EXAMPLE: LazyLock<Regex> = LazyLock::new(|| regex(r"^(.+?) - .*\(line ([0-9]+)\)$"));

/// Printed as soon as a test has failed.
pub const FAILURE_SIGN: &str = " ... FAILED\n";

/// The names that `--list --format=terse` printed.
pub fn listed(output: &str) -> impl Iterator<Item = &str> {
    output.lines().filter_map(|line| line.strip_suffix(": test").or(line.strip_suffix(": benchmark")))
}

/// The first test that failed, or else one that had been started and did not live to get a result.
pub fn culprit(output: &str) -> Option<&str> {
    let results = || output.lines().filter_map(|line| line.strip_prefix("test ")?.split_once(" ... "));
    let unfinished = || results().next_back().filter(|(_, result)| !matches!(*result, "ok" | "ignored"));
    let (name, _) = results().find(|(_, result)| result.starts_with("FAILED")).or_else(unfinished)?;
    Some(name.trim_end_matches(" - should panic"))
}

/// Only the last summary counts, since a test may print that of another run.
pub fn ran_only_ignored(output: &str) -> bool {
    let summary = output.lines().rfind(|line| line.starts_with("test result: "));
    summary.is_some_and(|line| line.starts_with("test result: ok. 0 passed; 0 failed; 1 ignored"))
}

pub(super) fn read(output: &str) -> Vec<Failure> {
    let lines: Vec<&str> = output.lines().collect();
    let mut names: Vec<&str> = Vec::new();
    let mut said: HashMap<&str, &[&str]> = HashMap::new();
    for (index, line) in lines.iter().enumerate() {
        let rest = &lines[index + 1..];
        if let Some(found) = FAILED.captures(line) {
            let (whole, [name]) = found.extract();
            names.push(name);
            if whole.ends_with("its stack") {
                said.insert(name, &lines[index..=index]);
            }
        } else if let Some(name) = line.strip_prefix("---- ").and_then(|rest| rest.strip_suffix(" stdout ----")) {
            let end = rest.iter().position(|line| line.ends_with(" stdout ----") || *line == "failures:");
            said.insert(name, &rest[..end.unwrap_or(rest.len())]);
        } else if let Some(found) = PANIC.captures(line) {
            // With `--nocapture` there are no sections.
            let end = rest.iter().position(|line| line.is_empty() || line.starts_with("test ")).unwrap_or(rest.len());
            said.entry(found.extract::<2>().1[0]).or_insert(&lines[index..=index + end]);
        } else if *line == "failures:" {
            let listed: Vec<&str> = rest.iter().map_while(|line| line.strip_prefix("    ")).collect();
            if rest.get(listed.len() + 1).is_some_and(|line| line.starts_with("test result: FAILED")) {
                names.extend(listed);
            }
        }
    }
    names.into_iter().sorted().dedup().map(|name| failure(name, said.get(name).copied().unwrap_or_default())).collect()
}

/// A failure, from all that the test printed. Its message starts at the panic, if there is one.
pub(super) fn failure(name: &str, said: &[&str]) -> Failure {
    let panic = said.iter().enumerate().find_map(|(at, line)| Some((at + 1, PANIC.captures(line)?.get(2)?.as_str())));
    let is_message =
        |line: &&str| !["stack backtrace:", "note: run with `RUST_B"].iter().any(|end| line.trim().starts_with(end));
    let text = message(said[panic.map_or(0, |(next, _)| next)..].iter().copied().take_while(is_message));
    let mut failure = Failure { name: name.to_owned(), message: text, ..Failure::default() };
    if let Some((_, [file, line])) = EXAMPLE.captures(name).map(|found| found.extract()) {
        (failure.file, failure.example_line) = (Some(file.to_owned()), line.parse().ok());
        failure.never_ran = failure.message.contains("Couldn't compile the test.");
        return failure;
    }
    failure.path = name.split("::").map(str::to_owned).collect();
    if let Some((_, place)) = panic {
        failure.message = format!("panicked at {place}\n{}", failure.message);
        failure.file = Some(file_of(place));
    }
    failure
}

#[cfg(test)]
mod tests {
    use super::super::{failures, summary};

    #[test]
    fn each_failure_has_its_own_message() {
        let output = "\
test t::ok ... ok
test t::result ... FAILED
test t::panics - should panic ... FAILED
test t::a ... FAILED
test src/lib.rs - f (line 1) ... FAILED

failures:

---- t::result stdout ----
Error: \"bad\"

---- t::panics stdout ----
note: test did not panic as expected
---- t::a stdout ----
hello

thread 't::a' (23884) panicked at src/lib.rs:5:62:
assertion `left == right` failed
  left: 1
stack backtrace:
   0: rust_begin_unwind
---- src/lib.rs - f (line 1) stdout ----
Couldn't compile the test.

failures:
    t::a

test result: FAILED. 1 passed; 4 failed
";
        let expected = [
            "src/lib.rs - f (line 1) (never ran) @ src/lib.rs: Couldn't compile the test.",
            "t::a @ src/lib.rs: panicked at src/lib.rs:5:62:\nassertion `left == right` failed\n  left: 1",
            "t::panics @ : note: test did not panic as expected",
            "t::result @ : Error: \"bad\"",
        ];
        assert_eq!(summary(failures(output)), expected);
    }

    #[test]
    fn uncaptured_output_and_crashes_still_name_the_test() {
        let uncaptured = "test a ... noise\nFAILED\n\nfailures:\n    a\n\ntest result: FAILED.\n\
                          thread 'a' panicked at t.rs:1:1:\nno\nnote: run with `RUST_BACKTRACE=1`\n";
        assert_eq!(summary(failures(uncaptured)), ["a @ t.rs: panicked at t.rs:1:1:\nno"]);
        let overflow = "thread 'deep' (7) has overflowed its stack";
        assert_eq!(summary(failures(overflow)), [format!("deep @ : {overflow}")]);
    }
}
