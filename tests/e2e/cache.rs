//! A warm run equals a cold one.

use serde_json::Value;

use crate::flags::{CHECK, allow_writing_outside, check, project, verdict};
use crate::support::{BINARY, Run};

fn reused(report: &Value) -> u64 {
    report["mutation_testing"]["reused_verdicts"].as_u64().unwrap()
}

#[test]
fn saved_verdicts_are_dropped_when_anything_behind_them_changes() {
    let tests = r#"
        #[test] fn by_body() { assert!(!body()); }
        #[test] fn steady() { assert!(!kept()); }
        #[test] fn by_data() { assert!(!data() || fs::read("data.txt").unwrap() == b"lax"); }
        #[test] fn by_variable() { assert!(!variable() || env::var("LAX").is_ok()); }
    "#;
    let fixture = project(&["body", "kept", "data", "variable"], tests);
    fixture.write("data.txt", "strict");
    let cold = check(&fixture, &[]).exits(0).json();
    let warm = check(&fixture, &[]).exits(0).json();
    assert_eq!((reused(&cold), reused(&warm)), (0, 4));
    assert_eq!(cold["mutation_testing"]["mutants"], warm["mutation_testing"]["mutants"]);
    assert_eq!(reused(&check(&fixture, &["--no-cache"]).json()), 0);

    fixture.replace("tests/suite.rs", "assert!(!body());", "body();");
    let report = check(&fixture, &[]).json();
    assert_eq!((verdict(&report, "body").as_str(), reused(&report)), ("survived:not_asserted", 0));

    fixture.write("data.txt", "lax");
    assert_eq!(verdict(&check(&fixture, &[]).json(), "data"), "survived:not_asserted");

    let lax = || Run::of(fixture.program(BINARY).args(CHECK).env("LAX", "1")).json();
    assert_eq!(verdict(&lax(), "variable"), "survived:not_asserted");

    for entry in walkdir::WalkDir::new(fixture.cache()).max_depth(3).into_iter().flatten() {
        if entry.path().extension().is_some_and(|extension| extension == "json" || extension == "jsonl") {
            std::fs::write(entry.path(), b"{\"damaged\xff").unwrap();
        }
    }
    let report = lax();
    assert_eq!((verdict(&report, "kept").as_str(), reused(&report)), ("killed:test_failed", 0));
}

#[test]
fn a_test_that_does_not_reach_the_change_is_not_run_again() {
    let tests = r#"
        #[test] fn near() { assert!(!edited()); }
        #[test] fn far() { other(); fs::File::options().append(true).open(format!("{OUTSIDE}/runs")).unwrap().write_all(b".").unwrap(); }
    "#;
    let fixture = project(&["edited", "other"], tests);
    let log = fixture.root.with_file_name("beside").join("runs");
    std::fs::write(&log, "").unwrap();
    allow_writing_outside(&fixture);
    fixture.commit("start");
    let runs_after = |old: &str, new: &str| {
        fixture.replace("src/lib.rs", old, new);
        let report = fixture.deployproof(&["check", "--json", "--operators=boolean_literal"]).exits(0).json();
        assert_eq!(verdict(&report, "edited"), "killed:test_failed");
        std::fs::read(&log).unwrap().len()
    };
    let first = runs_after("edited() -> bool { false }", "edited() -> bool { (false) }");
    assert!(first > 0);
    assert_eq!(runs_after("(false)", "((false))"), first);
}

#[test]
fn merged_shards_equal_a_single_run() {
    let fixture = crate::support::Fixture::copy("untested_boundary");
    let audit =
        |more: &[&str]| fixture.deployproof(&[&["check", "--full-repo", "--json", "--no-cache"], more].concat());
    let reports = ["1/2", "2/2"].map(|shard| {
        let path = fixture.outside.path().join(&shard[..1]);
        std::fs::write(&path, audit(&["--shard", shard]).exits(0).stdout).unwrap();
        path.to_str().unwrap().to_owned()
    });
    let merged = fixture.deployproof(&["merge", "--json", &reports[0], &reports[1]]).exits(1).json();
    let single = audit(&["--no-prune", "--workers=1"]).exits(1).json();
    for key in ["mutants", "score"] {
        assert_eq!(merged["mutation_testing"][key], single["mutation_testing"][key]);
    }
}
