//! The output of cargo-nextest.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use super::{Failure, libtest};
use crate::base::text::{contains_any, regex};

static STATUS: LazyLock<Regex> =
    LazyLock::new(|| regex(r"^ *(?:TRY [0-9]+ )?([A-Z][A-Z0-9 +-]*) \[[ >0-9.]+s\] (?:\([^)]*\) )?(\S+) +(\S.*)$"));

pub(super) fn read(output: &str) -> Vec<Failure> {
    let lines: Vec<&str> = output.lines().collect();
    let mut failures: BTreeMap<(&str, &str), Failure> = BTreeMap::new();
    for (index, line) in lines.iter().enumerate() {
        let Some((_, [status, binary, name])) = STATUS.captures(line).map(|found| found.extract()) else { continue };
        if contains_any(status, &["FAIL", "SIG", "ABORT", "TIMEOUT", "TMT", "SEGV", "ABRT"]) {
            let is_own = |line: &&&str| !STATUS.is_match(line) && !line.starts_with("──────");
            let said: Vec<&str> = lines[index + 1..].iter().take_while(is_own).copied().collect();
            failures.entry((name, binary)).or_insert_with(|| failure(status, binary, name, &said));
        } else if status == "PASS" {
            // It passed on a retry.
            failures.remove(&(name, binary));
        }
    }
    failures.into_values().collect()
}

fn failure(status: &str, binary: &str, name: &str, said: &[&str]) -> Failure {
    const FRAME: [&str; 7] = ["stdout ─", "stderr ─", "output ─", "running 1 test", "test ", "failures:", "--- "];
    let is_frame =
        |line: &str| line == name || FRAME.iter().any(|start| line.trim_start_matches('-').starts_with(start));
    let said: Vec<&str> = said.iter().copied().filter(|line| !is_frame(line.trim())).collect();
    let mut failure = libtest::failure(name, &said);
    failure.path.splice(0..0, binary.split("::").map(str::to_owned));
    if failure.message.is_empty() {
        failure.message = status.to_owned();
    }
    failure
}

#[cfg(test)]
mod tests {
    use super::super::{failures, summary};

    #[test]
    fn failures_and_crashes_count_once_and_retried_passes_not_at_all() {
        let output = "\
        PASS [   0.021s] (1/4) rs tests::ok
  TRY 1 FAIL [   0.020s] (───) rs tests::flaky
  TRY 2 PASS [   0.020s] (2/4) rs tests::flaky
     SIGABRT [   0.016s] rs::it abort
        FAIL [   0.229s] (4/4) rs tests::a
  stdout ───

    running 1 test
    test tests::a ... FAILED

    failures:
        tests::a

    test result: FAILED. 0 passed; 1 failed

  stderr ───

    thread 'tests::a' (23961) panicked at src/lib.rs:5:62:
    why
────────────
     Summary [   0.232s] 4 tests run: 2 passed, 2 failed, 0 skipped
        FAIL [   0.229s] (4/4) rs tests::a
error: test run failed
";
        assert_eq!(
            summary(failures(output)),
            ["abort @ : SIGABRT", "tests::a @ src/lib.rs: panicked at src/lib.rs:5:62:\nwhy"]
        );
    }
}
