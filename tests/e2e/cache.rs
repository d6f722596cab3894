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

/// The parts of a project, each with two forms. Most second forms undo a kill without touching the mutant's function.
const PARTS: &[(&str, [&str; 2])] = &[
    ("src/lib.rs", ["", "\n"]),
    (
        "src/lib.rs",
        ["pub fn placed() -> bool { false }\n#[test] fn by_line() { assert!(!placed() || line!() > 2); }\n"; 2],
    ),
    (
        "src/lib.rs",
        ["pub fn data() -> bool { false }\npub fn built() -> bool { false }\npub fn by_impl() -> bool { false }\n"; 2],
    ),
    (
        "src/lib.rs",
        ["pub fn called() -> bool { false }\npub fn read() -> bool { false }\npub fn direct() -> bool { false }\n"; 2],
    ),
    ("src/lib.rs", ["pub fn caller() { assert!(!called()); }\n", "pub fn caller() {}\n"]),
    ("src/lib.rs", ["pub trait Lax { fn lax() -> u8 { 0 } }\n"; 2]),
    (
        "src/lib.rs",
        [
            "pub fn never_run() { impl Lax for u8 {} }\n",
            "pub fn never_run() { impl Lax for u8 { fn lax() -> u8 { 1 } } }\n",
        ],
    ),
    ("src/lib.rs", ["pub fn commented() { /* strict */ }\n", "pub fn commented() { /* lenient */ }\n"]),
    ("shared.rs", ["fn mode() -> &'static str { \"strict\" }", "fn mode() -> &'static str { \"lax\" }"]),
    (
        "build.rs",
        ["mod shared { include!(\"shared.rs\"); pub fn run() { println!(\"cargo:rustc-env=MODE={}\", mode()) } } fn main() { shared::run() }";
            2],
    ),
    ("../beside/data.txt", ["strict", "lax"]),
    (
        "tests/suite.rs",
        ["use demo::*;\nuse std::fs::read_to_string as text;
        #[test] fn by_data() { assert!(!data() || text(\"link/data.txt\").unwrap() == \"lax\"); }
        #[test] fn by_script() { assert!(!built() || env!(\"MODE\") == \"lax\"); }
        #[test] fn by_trait() { assert!(!by_impl() || u8::lax() == 1); }
        #[test] fn by_source() { assert!(!read() || text(\"src/lib.rs\").unwrap().contains(\"lenient\")); }
        #[test] fn by_call() { caller(); }\n"; 2],
    ),
    (
        "tests/suite.rs",
        ["#[test] fn own() { assert!(!direct()); }", "#[test] #[ignore] fn own() { assert!(!direct()); }"],
    ),
];

#[test]
#[cfg(unix)]
fn after_random_edits_a_warm_run_equals_one_without_the_cache() {
    let fixture = project(&[], "");
    std::os::unix::fs::symlink("../beside", fixture.root.join("link")).unwrap();
    let (mut random, mut forms) = (fastrand::Rng::with_seed(13), vec![0; PARTS.len()]);
    let mut order: Vec<usize> = (0..PARTS.len()).filter(|part| PARTS[*part].1[0] != PARTS[*part].1[1]).collect();
    random.shuffle(&mut order);
    let mut scores = std::collections::BTreeSet::new();
    for edited in [None].into_iter().chain(order.iter().chain(&order[..3]).map(Some)) {
        edited.into_iter().for_each(|part| forms[*part] ^= 1);
        for (path, _) in PARTS {
            let own = PARTS.iter().zip(&forms).filter(|((other, _), _)| other == path);
            let text: String = own.map(|((_, texts), form)| texts[*form]).collect();
            if std::fs::read_to_string(fixture.root.join(path)).ok().as_ref() != Some(&text) {
                fixture.write(path, text);
            }
        }
        let [warm, cold] =
            [&[][..], &["--no-cache"]].map(|flags| check(&fixture, flags).json()["mutation_testing"].take());
        assert_eq!(warm["mutants"], cold["mutants"], "after editing part {edited:?}");
        scores.insert(cold["score"].to_string());
    }
    // Each edit undid one kill.
    assert_eq!(scores.len(), order.len() + 1, "{scores:?}");
}
