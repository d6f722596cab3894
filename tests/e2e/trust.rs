//! A kill is credited only to a test that the mutant, and nothing else, made fail.

use std::sync::LazyLock;

use serde_json::Value;

use crate::flags::{CHECK, allow_writing_outside, check, mutant, note, project, verdict};
use crate::support::{BINARY, Fixture, Run};

const TESTS: &str = r#"
fn count(name: &str) -> usize {
    let path = format!("{OUTSIDE}/{name}");
    let runs = fs::read(&path).unwrap().len();
    fs::write(&path, vec![0; runs + 1]).unwrap();
    runs
}
#[test] fn every_fifth_run_fails() { flaky_a(); flaky_b(); flaky_c(); flaky_d(); flaky_e(); assert_ne!(count("runs") % 5, 4); }

static TABLE: std::sync::LazyLock<bool> = std::sync::LazyLock::new(lazy);
#[test] fn first_to_touch_the_table() { let _ = *TABLE; }
#[test] fn then_checks_the_table() { assert!(!*TABLE); }

#[test] fn starts_the_binary_bare() {
    assert!(Command::new(env!("CARGO_BIN_EXE_demo")).env_clear().status().unwrap().success());
}
#[test] fn clears_its_own_variables() {
    for (name, _) in env::vars_os() { unsafe { env::remove_var(name) } }
    assert!(!without_variables());
}

#[test] fn a_hangs() { if hangs_one() { std::thread::park(); } }
#[test] fn b_fails() { for _ in 0..100 { assert!(!hangs_one()); } }

#[test] fn uses_the_clock() { let _ = std::time::SystemTime::now(); timed(); }
"#;

static REPORT: LazyLock<Value> = LazyLock::new(|| {
    let flags = "flaky_a flaky_b flaky_c flaky_d flaky_e lazy in_binary without_variables hangs_one timed";
    let fixture = project(&flags.split(' ').collect::<Vec<_>>(), TESTS);
    std::fs::write(fixture.root.with_file_name("beside").join("runs"), "").unwrap();
    allow_writing_outside(&fixture);
    fixture.write("src/main.rs", "fn main() { assert!(!demo::in_binary()); }\n");
    let documented = "/// ```\n/// assert!(!demo::documented());\n/// ```\npub fn documented() -> bool { false }\n";
    fixture.write("src/lib.rs", fixture.read("src/lib.rs") + documented);
    check(&fixture, &["--timeout=600"]).json()
});

#[test]
fn a_flaky_test_is_named_and_earns_nothing() {
    for function in ["flaky_a", "flaky_b", "flaky_c", "flaky_d", "flaky_e"] {
        assert_eq!(verdict(&REPORT, function), "survived:not_asserted");
    }
    assert!(note(&REPORT, "every_fifth_run_fails", "flaky").is_some(), "{}", REPORT["mutation_testing"]["test_notes"]);
}

#[test]
fn a_lazy_static_counts_for_every_test_that_needs_it() {
    assert_eq!(mutant(&REPORT, "lazy")["killed_by"][0], "then_checks_the_table");
}

#[test]
#[cfg(unix)]
fn the_mutant_reaches_a_process_that_has_no_environment() {
    assert_eq!(verdict(&REPORT, "in_binary"), "killed:test_failed");
    assert_eq!(verdict(&REPORT, "without_variables"), "killed:test_failed");
}

#[test]
fn a_test_that_reads_the_source_sees_the_original_or_meets_literal_edits() {
    let tests = r#"
        #[test] fn reads() { read_as_text(); assert!(fs::read_to_string("src/lib.rs").unwrap().contains("text() -> bool { ")); }
        #[test] fn quotes() { quoted(); assert!(include_str!("../src/lib.rs").lines().all(|line| line.len() < 50)); }
        #[test] fn includes() {
            assert!(include_str!(concat!("../src/", "lib.rs")).contains("included() -> bool { false }"));
        }"#;
    let report = check(&project(&["read_as_text", "quoted", "included"], tests), &[]).json();
    assert_eq!(verdict(&report, "read_as_text"), "survived:not_asserted");
    assert_eq!(verdict(&report, "quoted"), "survived:not_asserted");
    assert_eq!(verdict(&report, "included"), "killed:test_failed");
    let set_aside = ["reads", "quotes", "includes"].map(|test| note(&report, test, "set_aside").is_some());
    assert_eq!(set_aside, [false, false, true]);
}

#[test]
fn a_survivor_has_met_the_backtrace_setting_that_the_user_has() {
    let tests = r#"
        #[test] fn minds() { assert!(!with_backtraces() || env::var("RUST_BACKTRACE").unwrap() == "0"); }
        #[test] fn captures() { ignored(); assert!(std::backtrace::Backtrace::capture().status() == std::backtrace::BacktraceStatus::Captured); }"#;
    let fixture = project(&["with_backtraces", "ignored"], tests);
    let report = Run::of(fixture.program(BINARY).args(CHECK).env("RUST_BACKTRACE", "1")).json();
    assert_eq!(verdict(&report, "with_backtraces"), "killed:test_failed");
    assert_eq!(verdict(&report, "ignored"), "survived:not_asserted");
}

#[test]
fn a_survivor_has_met_that_setting_in_a_doctest_too() {
    let example = r#"/// assert!(!demo::with_backtraces() || std::env::var("RUST_BACKTRACE").unwrap() == "0");"#;
    let fixture =
        Fixture::library(&format!("/// ```\n{example}\n/// ```\npub fn with_backtraces() -> bool {{ false }}\n"));
    let report = Run::of(fixture.program(BINARY).args(CHECK).env("RUST_BACKTRACE", "1")).json();
    assert_eq!(verdict(&report, "with_backtraces"), "killed:test_failed");
}

#[test]
fn a_failure_counts_without_waiting_for_a_test_that_hangs() {
    assert_eq!(mutant(&REPORT, "hangs_one")["killed_by"][0], "b_fails");
}

#[test]
fn a_test_that_uses_the_clock_is_named_as_unpruned() {
    assert!(note(&REPORT, "uses_the_clock", "unpredictable").is_some());
}

#[test]
fn a_doctest_kills_what_nothing_else_does() {
    assert!(mutant(&REPORT, "documented")["killed_by"][0].as_str().unwrap().contains("documented"));
}

#[test]
fn a_clash_between_workers_is_neither_a_kill_nor_a_timeout() {
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let tests = format!(
        r#"
        fn hold() -> Result<std::net::TcpListener> {{ std::net::TcpListener::bind("127.0.0.1:{port}") }}
        #[test] fn binds() {{ let _held = hold().unwrap(); a(); b(); assert!(!real()); sleep(Duration::from_millis(50)); }}
        #[test] fn crawls_in_company() {{
            let held = hold();
            let mutated = c() | d();
            sleep(Duration::from_millis(if held.is_err() && mutated {{ 5000 }} else {{ 50 }}));
        }}
        #[test] fn uses_a_fixed_temp_name() {{ e(); fs::create_dir(env::temp_dir().join("fixed")).unwrap(); }}
        "#
    );
    let report = check(&project(&["a", "b", "c", "d", "e", "real"], &tests), &["--timeout=1"]).json();
    for function in ["a", "b", "c", "d", "e"] {
        assert_eq!(verdict(&report, function), "survived:not_asserted");
    }
    assert_eq!(verdict(&report, "real"), "killed:test_failed");
}

#[test]
fn each_way_of_measuring_nothing_has_its_own_message_and_fails() {
    let cannot_run = "Could not run test suite — tests failed to execute before any mutation testing began";
    let fixture = project(&["flag"], "");
    let untested = check(&fixture, &["--threshold=0"]).exits(1).json();
    assert_eq!(untested["mutation_testing"]["no_tests"], true);

    let cases = [
        ("#[test] fn red() { flag(); panic!(\"on purpose\"); }", &[][..], [cannot_run, "on purpose"]),
        ("#[test] fn broken() { missing(); }", &[], [cannot_run, "cannot find function `missing`"]),
        ("#[test] fn green() { flag(); }", &["--tests", "nothing"], ["--tests 'nothing'", "matches no test"]),
    ];
    for (test, arguments, expected) in cases {
        fixture.write("tests/suite.rs", format!("use demo::*;\n{test}\n"));
        let report = check(&fixture, arguments).exits(2).json();
        assert!(report["mutation_testing"]["score"].is_null());
        let error = report["mutation_testing"]["collection_error"].as_str().unwrap();
        assert!(expected.iter().all(|part| error.contains(part)), "{error}");
    }
}

#[test]
fn tests_are_chosen_by_file_target_or_name() {
    let fixture = project(&["a", "b"], "#[test] fn checks_a() { assert!(!a()); }");
    fixture.write("tests/other.rs", "#[test] fn checks_b() { assert!(!demo::b()); }");
    for pattern in ["tests/other.rs", "other", "cks_b"] {
        let report = check(&fixture, &["--tests", pattern]).exits(1).json();
        assert_eq!([verdict(&report, "a"), verdict(&report, "b")], ["no_coverage", "killed:test_failed"], "{pattern}");
    }
}
