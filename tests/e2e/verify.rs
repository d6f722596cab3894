//! `check --verify`, and the kinds of test that both tiers count.

use serde_json::Value;

use crate::support::{Fixture, Run, manifest};

/// Every function in these projects is one boolean, and so has one mutant.
fn check(project: &Fixture, more: &[&str]) -> Run {
    let usual = ["check", "--full-repo", "--json", "--operators=boolean_literal", "--threshold=0", "--workers=2"];
    project.deployproof(&[&usual, more].concat())
}

fn testing(run: Run) -> Value {
    run.exits(0).json()["mutation_testing"].take()
}

/// `function: status`, with the package and test behind a kill.
fn verdicts(testing: &Value) -> Vec<String> {
    let line = |mutant: &Value| {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let killer = format!("{} {}", text(&mutant["killed_in"]), text(&mutant["killed_by"][0]));
        format!("{}: {} {killer}", text(&mutant["function"]), text(&mutant["status"])).trim().to_owned()
    };
    testing["mutants"].as_array().unwrap().iter().map(line).collect()
}

fn library(source: &str) -> Fixture {
    let project = Fixture::library(source);
    project.write("Cargo.toml", manifest("demo") + "[lib]\ndoctest = false\n[features]\nextra = []\n");
    project
}

fn workspace(members: &str, files: &[(&str, &str)]) -> Fixture {
    let project = Fixture::repository(files);
    project.write("Cargo.toml", format!("[workspace]\nresolver = \"2\"\nmembers = [{members}]\n"));
    project
}

#[test]
fn every_kind_of_test_earns_its_kill_in_both_tiers() {
    let base = "\
/// ```
/// assert!(base::merged_doctest());
/// ```
pub fn merged_doctest() -> bool { true }
pub fn unit() -> bool { true }
pub fn integration() -> bool { true }
pub fn panics() -> bool { true }
pub async fn awaited() -> bool { true }
pub fn own_harness() -> bool { true }
pub fn started() -> bool { true }
pub fn dependent() -> bool { true }
#[test] fn inner() { assert!(unit()) }
";
    let integration = r#"
use std::task::{Context, Poll, Waker};
#[test] fn outer() { assert!(base::integration()) }
#[test] #[should_panic] fn refuses() { assert!(!base::panics()) }
#[test] fn polls() {
    assert_eq!(std::pin::pin!(base::awaited()).poll(&mut Context::from_waker(Waker::noop())), Poll::Ready(true));
}
#[test] fn starts() {
    assert_eq!(std::process::Command::new("../target/debug/base").output().unwrap().stdout, b"true");
    assert_eq!(std::process::Command::new(env!("CARGO_BIN_EXE_base")).output().unwrap().stdout, b"true");
}
"#;
    let old = "\
/// ```
/// assert!(old::lone_doctest());
/// ```
pub fn lone_doctest() -> bool { true }
";
    let base_manifest = "[[test]]\nname = \"own\"\nharness = false\n[[bin]]\nname = \"base\"\ntest = false\n";
    let old_manifest = "[lib]\ntest = false\n[dependencies]\nbase = { path = \"../base\" }\n";
    let project = workspace(
        r#""base", "old""#,
        &[
            ("base/Cargo.toml", &(manifest("base") + base_manifest)),
            ("base/src/lib.rs", base),
            ("base/src/main.rs", "fn main() { print!(\"{}\", base::started()) }\n"),
            ("base/tests/it.rs", integration),
            ("base/tests/own.rs", "fn main() { assert!(base::own_harness()) }\n"),
            ("old/Cargo.toml", &(manifest("old").replace("2024", "2015") + old_manifest)),
            ("old/src/lib.rs", old),
            ("old/tests/it.rs", "extern crate base;\n#[test] fn uses_base() { assert!(base::dependent()) }\n"),
        ],
    );
    let expected = [
        "merged_doctest: killed base base/src/lib.rs - merged_doctest (line 1)",
        "unit: killed base inner",
        "integration: killed base outer",
        "panics: killed base refuses",
        "awaited: killed base polls",
        "own_harness: killed base own",
        "started: killed base starts",
        "dependent: killed old uses_base",
        "lone_doctest: killed old old/src/lib.rs - lone_doctest (line 1)",
    ];
    assert_eq!(verdicts(&testing(check(&project, &[]))), expected);
    let verified = testing(check(&project, &["--verify"]));
    assert_eq!(verdicts(&verified), expected);
    assert_eq!((&verified["tier"], &verified["notices"]), (&"verified".into(), &serde_json::json!([])));
}

#[test]
fn literal_edits_judge_what_no_switch_reaches() {
    let project = library(
        "\
#![deny(warnings)]
pub const CHECKED: bool = true;
pub static UNCHECKED: bool = true;
pub const fn constant() -> bool { true }
const REQUIRED: bool = true;
const _: () = assert!(REQUIRED);
#[cfg(feature = \"extra\")] pub const HIDDEN: bool = true;
pub fn caught() -> bool { true }
pub fn unreached() -> bool { true }
#[test] fn all() { assert!(CHECKED && constant() && caught()) }
",
    );
    let before = project.read("src/lib.rs");
    let first = testing(check(&project, &["--verify=survivors"]));
    let expected = [
        "CHECKED: killed demo all",
        "UNCHECKED: survived",
        "constant: killed demo all",
        "REQUIRED: unviable",
        "HIDDEN: not_compiled",
        "caught: killed demo all",
        "unreached: no_coverage",
    ];
    assert_eq!((verdicts(&first), &first["tier"]), (expected.map(String::from).into(), &"verified_survivors".into()));
    assert!(project.read("src/lib.rs") == before && !project.root.join("target").exists());

    // The fast tier's kills are all that is left to verify.
    let second = testing(check(&project, &["--verify"]));
    assert_eq!((verdicts(&second), &second["reused_verdicts"]), (verdicts(&first), &5.into()));
    let text = project.deployproof(&["check", "--full-repo", "--operators=boolean_literal", "--verify"]).exits(1);
    assert!(text.stdout.contains("VERIFIED SCORE"), "{text}");
}

#[test]
fn a_macro_is_judged_by_the_tests_of_its_users() {
    let source = "#[proc_macro] pub fn yes(_: proc_macro::TokenStream) -> proc_macro::TokenStream {
        let answer = true; answer.to_string().parse().unwrap() }";
    let plain = "[lib]\ndoctest = false\n";
    let project = workspace(
        r#""macros", "user""#,
        &[
            ("macros/Cargo.toml", &(manifest("macros") + plain + "test = false\nproc-macro = true\n")),
            ("macros/src/lib.rs", source),
            ("user/Cargo.toml", &(manifest("user") + plain + "[dependencies]\nmacros = { path = \"../macros\" }\n")),
            ("user/src/lib.rs", "#[test] fn expands() { assert!(macros::yes!()) }\n"),
        ],
    );
    assert_eq!(verdicts(&testing(check(&project, &["--verify"]))), ["yes: killed user expands"]);
}

#[test]
fn doctests_that_a_member_switches_off_stay_off() {
    let user = "[lib]\ndoctest = false\ntest = false\n[dependencies]\nbase = { path = \"../base\" }\n";
    let project = workspace(
        r#""base", "user""#,
        &[
            ("base/Cargo.toml", &manifest("base")),
            (
                "base/src/lib.rs",
                "/// ```text\n/// prose\n/// ```\npub fn untested() -> bool { true }\n#[test] fn idle() {}\n",
            ),
            ("user/Cargo.toml", &(manifest("user") + user)),
            ("user/src/lib.rs", "//! ```\n//! not Rust\n//! ```\n"),
        ],
    );
    let found = testing(check(&project, &["--verify"]));
    assert_eq!((verdicts(&found), &found["notices"]), (vec!["untested: no_coverage".into()], &serde_json::json!([])));
}

#[test]
fn a_configured_command_decides_and_disagreements_are_named() {
    let project = library(
        "\
pub fn slow() -> bool { true }
pub fn quick() -> bool { true }
#[cfg(feature = \"extra\")] pub fn extra() -> bool { true }
#[cfg(not(feature = \"extra\"))] pub fn plain() -> bool { true }
#[test] #[ignore] fn long() { assert!(slow()) }
#[test] fn short() { assert!(quick()) }
",
    );
    let found = testing(check(&project, &["--verify", "--test-command=cargo test --features extra -- --ignored"]));
    assert_eq!(
        verdicts(&found),
        ["slow: killed demo long", "quick: survived", "extra: survived", "plain: not_compiled"]
    );
    let of = |mutant: usize| {
        let mut all = found["disagreements"].as_array().unwrap().iter();
        all.find(|it| it["id"] == found["mutants"][mutant]["id"]).map(|it| format!("{} {}", it["fast"], it["verified"]))
    };
    assert_eq!(of(0).unwrap(), r#""no_coverage" "killed""#);
    assert_eq!(of(1).unwrap(), r#""killed" "survived""#);
    assert_eq!(of(2), None);

    let failing = check(&project, &["--verify", "--test-command=cargo test --test absent"]).exits(2).json();
    assert!(failing["mutation_testing"]["score"].is_null(), "{failing}");
    assert!(failing["mutation_testing"]["collection_error"].as_str().unwrap().contains("absent"), "{failing}");
}

#[test]
fn only_the_chosen_tests_are_run() {
    let project = library(
        "pub const A: bool = true;\npub const B: bool = true;\n\
         #[test] fn first() { assert!(A) }\n#[test] fn second() { assert!(B) }\n",
    );
    let found = testing(check(&project, &["--verify", "--tests=second"]));
    assert_eq!(verdicts(&found), ["A: survived", "B: killed demo second"]);
}

#[cfg(target_os = "linux")]
#[test]
fn misbehaving_edits_get_verdicts_and_harm_nothing() {
    let project = library("");
    let precious = project.outside.path().join("precious");
    std::fs::write(&precious, "kept").unwrap();
    let source = format!(
        "\
pub fn hangs() {{ let stuck = false; while stuck {{ std::thread::sleep(std::time::Duration::from_secs(1)) }} }}
pub fn hoards() {{ let greedy = false; if greedy {{ std::hint::black_box(vec![1u8; 1 << 30]); }} }}
pub fn deletes() {{ let careless = false; if careless {{ std::fs::remove_file({precious:?}).unwrap() }} }}
#[test] fn runs() {{ hangs(); hoards(); deletes() }}
"
    );
    project.write("src/lib.rs", source);
    let found = testing(check(&project, &["--verify", "--timeout=3", "--memory-limit=64"]));
    let is_confined = !found["notices"].to_string().contains("cannot confine");
    assert_eq!(verdicts(&found)[..2], ["hangs: timed_out demo runs", "hoards: killed demo runs"]);
    assert_eq!(found["mutants"][1]["reason"], "runaway");
    assert_eq!(precious.exists(), is_confined);
}

#[cfg(target_os = "linux")]
#[test]
fn a_test_that_turns_flaky_earns_nothing() {
    let project = library("");
    let counter = project.outside.path().join("state/counter");
    project.write(".deployproof.json", serde_json::json!({ "writable": [counter.parent()] }).to_string());
    // It starts to fail once it has met the mutant, and then fails whatever the code is.
    let source = format!(
        "\
pub const UNCHECKED: bool = true;
pub const CHECKED: bool = true;
#[test] fn sound() {{ assert!(CHECKED) }}
#[test] fn fickle() {{
    let seen = std::fs::read_to_string({counter:?}).unwrap_or_default() + if UNCHECKED {{ \"\" }} else {{ \"x\" }};
    std::fs::write({counter:?}, &seen).unwrap();
    assert!(seen.is_empty());
}}
"
    );
    project.write("src/lib.rs", source);
    let found = testing(check(&project, &["--verify"]));
    assert_eq!(verdicts(&found), ["UNCHECKED: survived", "CHECKED: killed demo sound"]);
    let note = &found["test_notes"][0];
    assert_eq!((&note["test"], &note["kind"]), (&"fickle".into(), &"flaky".into()));
}
