//! Looking into a verdict: `explain` and `--verbose`.

use crate::flags::{check, mutant, project};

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
