//! Rounds of checking, adding a test and checking again.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::Value;

use crate::checked::{sum, tested_sum};
use crate::support::{BINARY, Fixture, Run};

const TEST: &str = "#[test] fn adds() { assert_eq!(demo::plus(5, 3), 8); }\n";

/// The last commit adds `plus`, which has no test.
fn failing_commit() -> Fixture {
    let project = Fixture::library(&tested_sum("old", ""));
    project.commit("Start");
    project.write("src/lib.rs", tested_sum("old", "") + &sum("plus"));
    project.commit("Add plus");
    project
}

fn check(project: &Fixture, arguments: &[&str]) -> Run {
    project.deployproof(&[&["check", "--json", "--operators=arithmetic"], arguments].concat())
}

fn statuses(report: &Value) -> Vec<String> {
    let mutants = report["mutation_testing"]["mutants"].as_array().unwrap();
    mutants.iter().map(|it| format!("{} {}", it["function"], it["status"]).replace('"', "")).collect()
}

#[test]
fn a_change_to_tests_hides_no_commit_and_a_change_to_prose_has_nothing_to_check() {
    let project = failing_commit();
    project.write("tests/new.rs", "#[test] fn idle() {}\n");
    assert_eq!(statuses(&check(&project, &[]).exits(1).json()), ["plus no_coverage"; 2]);
    project.commit("Add a test that checks nothing");
    let run = check(&project, &[]).exits(1);
    assert!(run.stdout.contains("this judges 2 commits"), "{run}");
    project.write("tests/new.rs", "#[test] fn idle() { assert!(false) }\n");
    check(&project, &[]).exits(2);
    project.write("tests/new.rs", format!("#[test] fn idle() {{}}\n{TEST}"));
    assert_eq!(statuses(&check(&project, &[]).exits(0).json()), ["plus killed"; 2]);
    project.commit("Test plus");
    project.write("README.md", "Words.\n");
    project.commit("Describe it");
    assert_eq!(statuses(&check(&project, &[]).exits(0).json()), [""; 0]);
}

#[test]
fn commits_that_a_remote_has_are_not_judged_again() {
    let project = failing_commit();
    project.git(&["remote", "add", "origin", "../remote"]);
    project.git(&["update-ref", "refs/remotes/origin/main", "HEAD~1"]);
    project.write("README.md", "Words.\n");
    project.commit("Describe it");
    assert_eq!(statuses(&check(&project, &["--unpushed"]).exits(1).json()), ["plus no_coverage"; 2]);
    project.git(&["update-ref", "refs/remotes/origin/main", "HEAD"]);
    project.write("tests/new.rs", "#[test] fn idle() {}\n");
    assert_eq!(statuses(&check(&project, &[]).exits(0).json()), [""; 0]);
}

#[test]
fn survivors_are_judged_again_by_themselves() {
    let project = failing_commit();
    assert!(check(&project, &["--survivors"]).exits(2).stdout.contains("needs an earlier check"));
    check(&project, &["--full-repo"]).exits(1);
    project.write("tests/new.rs", TEST);
    assert_eq!(statuses(&check(&project, &["--survivors"]).exits(0).json()), ["plus killed"; 2]);
}

#[test]
fn a_run_that_stops_early_passes_nothing_and_the_next_goes_on() {
    let untested = (0..20).map(|number| sum(&format!("f{number}")));
    let project = Fixture::library(&(untested.collect::<String>() + &tested_sum("last", "")));
    let run = check(&project, &["--full-repo", "--fail-fast", "--fail-on=gap"]).exits(1);
    let count = |report: &Value, status: &str| statuses(report).iter().filter(|it| it.ends_with(status)).count();
    let (judged, left) = (count(&run.json(), "no_coverage"), count(&run.json(), "skipped"));
    assert!(judged > 0 && left > 0 && run.stderr.contains("Found src/lib.rs:1:"), "{run}");
    let whole = check(&project, &["--full-repo"]).exits(1).json();
    assert_eq!((count(&whole, "no_coverage"), count(&whole, "killed")), (40, 2));
    assert!(whole["mutation_testing"]["reused_verdicts"].as_u64().unwrap() >= judged as u64);

    project.write("src/lib.rs", tested_sum("slow", "std::thread::sleep(std::time::Duration::from_secs(200));"));
    let out_of_time = check(&project, &["--full-repo", "--budget=2"]).exits(2).json();
    assert_eq!(statuses(&out_of_time), ["slow skipped"; 2]);
    assert!(out_of_time["mutation_testing"]["score"].is_null());
}

#[test]
fn watching_shows_the_gap_that_a_save_closes() {
    let project = failing_commit();
    let mut command = project.program(BINARY);
    let mut child = command.args(["check", "--watch"]).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    let mut round = || {
        let mut text = String::new();
        while !text.contains("Pre-check") {
            text += &(lines.next().unwrap() + "\n");
        }
        text
    };
    let first = round();
    project.write("tests/new.rs", TEST);
    let second = round();
    child.kill().and_then(|()| child.wait()).unwrap();
    assert!(first.contains("no test calls `plus`") && first.contains("FAILED"), "{first}");
    assert!(second.contains("Closed") && second.contains("`plus`") && !second.contains("FAILED"), "{second}");
}
