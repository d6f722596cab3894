//! Looking into a verdict: `explain` and `--verbose`.

use crate::flags::{check, mutant, project};
#[cfg(target_os = "linux")]
use crate::support::Fixture;

const KEY: &str = concat!("AKIA", "QWERTYUIOPASDFGH");

#[test]
fn a_verdict_is_explained_with_its_tests_and_without_secrets() {
    let tests = format!(
        "#[test] fn checks() {{ assert!(!caught(), \"wrong with {KEY}\"); }}\n#[test] fn only_runs() {{ missed(); }}"
    );
    let fixture = project(&["caught", "missed"], &tests);
    let run = check(&fixture, &["--verbose"]);
    assert!(run.stderr.contains("cargo test") && run.stderr.contains("--exact -- checks"), "{run}");
    assert!(!run.stderr.contains(KEY), "{run}");
    let report = run.json();
    let explain = |function: &str| {
        fixture.deployproof(&["explain", &mutant(&report, function)["id"].as_str().unwrap()[..10]]).exits(0).stdout
    };
    let (caught, missed) = (explain("caught"), explain("missed"));
    for part in
        ["killed by `checks`", "failed again", "never got there: 1 test", "wrong with", "cargo test -- --exact checks"]
    {
        assert!(caught.contains(part), "{part}: {caught}");
    }
    assert!(!caught.contains(KEY), "{caught}");
    assert!(
        missed.contains("Verdict: survived") && missed.contains("passed with the switch on: `only_runs`"),
        "{missed}"
    );

    fixture.deployproof(&["clean"]).exits(0);
    assert!(explain("caught").contains("killed by `checks`"));
    fixture.deployproof(&["explain", "ffffffffff"]).exits(2);
}

/// Each mutant makes a loop go on far past its budget of steps, but only one of them for ever.
#[cfg(target_os = "linux")]
#[test]
fn only_a_loop_that_comes_back_to_the_same_state_is_ended_at_once() {
    let project = Fixture::library(
        r#"pub fn stuck() -> bool { false }
pub fn counts() -> bool { false }
pub fn reads() -> bool { false }

#[test] fn stuck_loop() { while stuck() {} }
#[test] fn counting_loop() { let mut turns = 0; while counts() && turns < 400_000 { turns += 1; } }
#[test] fn reading_loop() {
    let path = std::env::temp_dir().join("zeros");
    std::fs::write(&path, vec![0; 200_000]).unwrap();
    let mut file = std::fs::File::open(path).unwrap();
    while reads() && std::io::Read::read(&mut file, &mut [0]).unwrap() > 0 {}
}
"#,
    );
    let run =
        project.deployproof(&["check", "--full-repo", "--operators=boolean_literal", "--json", "--verbose"]).exits(1);
    let report = run.json();
    let statuses: Vec<_> =
        report["mutation_testing"]["mutants"].as_array().unwrap().iter().map(|it| &it["status"]).collect();
    assert_eq!(statuses, ["killed", "survived", "survived"], "{run}");
    assert_eq!(run.stderr.matches("the very same state").count(), 1, "{run}");
}
