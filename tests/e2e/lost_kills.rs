//! A change to tests alone is held to what the old tests caught.

use serde_json::Value;

use crate::support::{Fixture, Run};

const SOURCE: &str = "\
pub fn a() -> bool { true }
pub fn b() -> bool { true }
pub fn c() -> bool { true }
pub fn d() -> bool { true }
pub fn e() -> bool { true }
pub fn untested() -> bool { true }

#[cfg(test)]
mod tests {
    use super::*;
    fn holds(value: bool) { assert!(value); }
    #[test] fn checks_a() { assert!(a()); }
    #[test] fn checks_b() { assert!(b()); }
    #[test] fn checks_c() { assert!(c()); }
    #[test] fn checks_d() { holds(d()); }
    #[test] fn checks_e() { assert!(e()); }
    #[test] fn checks_e_again() { assert_eq!(e(), true); }
}
";
const CHECKS_A: &str = "    #[test] fn checks_a() { assert!(a()); }\n";

fn committed(source: &str, more: &[(&str, &str)]) -> Fixture {
    let project = Fixture::library(source);
    more.iter().for_each(|(path, text)| project.write(path, text));
    project.commit("Start");
    project
}

/// Every function in these projects is one boolean, and so has one mutant.
fn check(project: &Fixture, more: &[&str]) -> Run {
    project.deployproof(&[&["check", "--operators=boolean_literal", "--threshold=0"], more].concat())
}

/// `function: old test`, and why the loss is accepted.
fn lost(run: &Run) -> Vec<String> {
    let line = |lost: &Value| {
        let [function, test, accepted] =
            [&lost["function"], &lost["was_killed_by"][0], &lost["accepted"]].map(|it| it.as_str().unwrap_or_default());
        format!("{function}: {test} {accepted}").trim().to_owned()
    };
    run.json()["mutation_testing"]["lost_kills"].as_array().unwrap().iter().map(line).collect()
}

#[test]
fn deleted_ignored_and_weakened_tests_fail_the_gate_unless_another_covers_for_them() {
    let project = committed(SOURCE, &[]);
    project.replace("src/lib.rs", CHECKS_A, "");
    project.replace("src/lib.rs", "#[test] fn checks_b", "#[test] #[ignore] fn checks_b");
    project.replace("src/lib.rs", "assert!(c());", "let _ = c();");
    project.replace("src/lib.rs", "assert!(value);", "assert!(value || !value);");
    project.replace("src/lib.rs", "#[test] fn checks_e() { assert!(e()); }", "");
    let expected = ["a: tests::checks_a", "b: tests::checks_b", "c: tests::checks_c", "d: tests::checks_d"];
    assert_eq!(lost(&check(&project, &["--json"]).exits(1)), expected);

    let text = check(&project, &[]).exits(1);
    assert!(text.stdout.contains("src/lib.rs:3") && text.stdout.contains("caught by tests::checks_c"), "{text}");
}

#[test]
fn an_old_test_is_run_only_if_it_or_a_helper_has_changed() {
    for (old, new, runs_others) in [("assert!(c());", "c();", false), ("assert!(value);", "let _ = value;", true)] {
        let project = committed(SOURCE, &[]);
        project.replace("src/lib.rs", old, new);
        let run = check(&project, &["--json", "--verbose"]).exits(1);
        let of_old_tests = run.stderr.split_once("Preparing the sandbox").unwrap().0;
        assert_eq!((lost(&run).len(), of_old_tests.contains("tests::checks_b")), (1, runs_others), "{run}");
    }
}

#[test]
fn in_a_large_project_only_what_the_changed_tests_enter_gets_switches() {
    let large = format!("pub fn large(take: fn(bool)) {{ {} }}\n", "take(true);\n".repeat(1200));
    let source = large + "pub const fn early() -> bool { true }\n" + &SOURCE.replace("(c());", "(c() && early());");
    let project = committed(&source, &[]);
    project.replace("src/lib.rs", "assert!(c() && early());", "c(); early();");
    let run = check(&project, &["--json", "--verbose", "--base=HEAD"]).exits(1);
    assert_eq!(lost(&run), ["early: tests::checks_c", "c: tests::checks_c"]);
    assert!(run.stderr.contains("1205 mutants get no switch"), "{}", run.stderr);
}

#[test]
fn a_loss_is_accepted_by_flag_or_marker_and_still_shown() {
    let project = committed(SOURCE, &[]);
    project.replace("src/lib.rs", CHECKS_A, "");
    let by_flag = check(&project, &["--json", "--accept-lost-kills"]).exits(0);
    assert_eq!(lost(&by_flag), ["a: tests::checks_a --accept-lost-kills"]);

    project.replace("src/lib.rs", "{ true }\n", "{ true } // pragma: no mutate\n");
    let notices = check(&project, &["--json"]).exits(0).json()["mutation_testing"]["notices"].to_string();
    assert!(notices.contains("new skip markers leave out 1 mutant"), "{notices}");
}

#[test]
fn a_removed_doctest_and_a_deleted_file_are_noticed_after_the_commit_too() {
    let doctest = "/// ```\n/// assert!(demo::a());\n/// ```\n";
    let source = format!("{doctest}pub fn a() -> bool {{ true }}\npub fn b() -> bool {{ true }}\n");
    let project = committed(&source, &[("tests/it.rs", "#[test] fn outer() { assert!(demo::b()) }\n")]);
    project.replace("src/lib.rs", doctest, "");
    std::fs::remove_file(project.root.join("tests/it.rs")).unwrap();
    project.commit("Drop the tests");
    assert_eq!(lost(&check(&project, &["--json"]).exits(1)), ["a: src/lib.rs - a (line 1)", "b: outer"]);
}

#[test]
fn old_tests_run_on_the_old_sources() {
    let test = "#[test] fn both() { assert!(demo::gone()); assert!(demo::old::kept()) }\n";
    let module = ("src/old.rs", "pub fn kept() -> bool { true }\n");
    let project = committed("pub mod old;\npub fn gone() -> bool { true }\n", &[module, ("tests/it.rs", test)]);
    project.git(&["mv", "src/old.rs", "src/new.rs"]);
    project.write("src/lib.rs", "pub mod new;\n");
    project.write("tests/it.rs", "#[test] fn both() { demo::new::kept(); }\n");
    let run = check(&project, &["--json"]).exits(1);
    assert_eq!(lost(&run), ["kept: both"]);
    assert_eq!(run.json()["mutation_testing"]["lost_kills"][0]["file"], "src/new.rs");
}

#[test]
fn the_loss_of_a_constant_s_test_takes_literal_edits_to_find() {
    let project =
        committed("pub const ON: bool = true;\n#[test] fn is_on() { assert!(ON) }\n#[test] fn other() {}\n", &[]);
    project.replace("src/lib.rs", "assert!(ON)", "");
    let notices = check(&project, &["--json"]).exits(0).json()["mutation_testing"]["notices"].to_string();
    assert!(notices.contains("1 mutant") && notices.contains("--verify"), "{notices}");
    assert_eq!(lost(&check(&project, &["--json", "--verify=survivors"]).exits(1)), ["ON: is_on"]);
}

#[test]
fn adding_tests_costs_no_build() {
    let project = committed(SOURCE, &[]);
    project.replace("src/lib.rs", CHECKS_A, &format!("{CHECKS_A}    #[test] fn new() {{ assert!(untested()); }}\n"));
    project.write("tests/more.rs", "#[test] fn outer() { assert!(demo::b()) }\n");
    let report = check(&project, &["--json", "--base", "HEAD"]).exits(0).json();
    assert_eq!(report["mutation_testing"]["timings"], serde_json::json!([]));
}

#[test]
fn a_base_that_does_not_build_is_said_to_be_unmeasured() {
    let project = committed(&SOURCE.replace("assert!(a());", "assert!(absent());"), &[]);
    project.write("src/lib.rs", SOURCE);
    let notices = check(&project, &["--json"]).exits(0).json()["mutation_testing"]["notices"].to_string();
    assert!(notices.contains("was not measured") && notices.contains("absent"), "{notices}");
}

#[test]
fn a_function_whose_last_tested_call_is_gone_is_named() {
    let source = "pub fn big(n: u32) -> bool { n >= 50 }\npub fn kept(n: u32) -> bool { n < 900 }\npub fn never(n: u32) -> bool { n == 7 }
pub fn ships(n: u32) -> bool {
    big(n) && kept(n) && (n < 999 || never(n))
}
#[test] fn edge() { assert!(ships(50) && !ships(49) && kept(1)); }
";
    let fixture = Fixture::library(source);
    fixture.commit("first");
    fixture.replace("src/lib.rs", "big(n) && kept(n) && (n < 999 || never(n))", "n > 49");
    let report = fixture.deployproof(&["check", "--json"]).exits(0).json();
    let expected =
        "After this change no test runs `big` (src/lib.rs:1), as `edge` did. Test it by itself, or delete it.";
    assert_eq!(report["mutation_testing"]["notices"], serde_json::json!([expected]));
}

#[test]
fn an_old_test_that_only_ran_long_had_no_kill_to_lose() {
    let source = "pub fn slow() { if true { return; } for turn in 0..500_000 { std::hint::black_box(turn); } }\n\
        pub fn endless() { while false { std::hint::black_box(0); } }\n";
    let tests = "#[test] fn runs_slow() { demo::slow() }\n#[test] fn runs_endless() { demo::endless() }\n";
    let project = committed(source, &[("tests/runs.rs", tests)]);
    project.write("tests/runs.rs", "#[test] fn runs() {}\n");
    assert_eq!(lost(&check(&project, &["--json"]).exits(1)), ["endless: runs_endless"]);
}

#[test]
fn only_the_changed_old_tests_are_built_unless_they_need_more() {
    let source = "/// ```\n/// assert!(demo::a());\n/// ```\npub fn a() -> bool { true }\n\
        /// ```\n/// assert!(demo::b());\n/// ```\npub fn b() -> bool { true }\npub fn c() -> bool { true }\n";
    let starts = "#[test] fn starts() {\n    let folder = std::env::current_exe().unwrap().with_file_name(\"../exam\");\n    \
        assert!(std::process::Command::new(format!(\"{}ples/show\", folder.display())).status().unwrap().success());\n}\n";
    let project =
        committed(source, &[("tests/starts.rs", starts), ("examples/show.rs", "fn main() { assert!(demo::c()); }")]);
    project.replace("src/lib.rs", "assert!(demo::a());", "demo::a();");
    let run = check(&project, &["--json", "--verbose"]).exits(1);
    assert_eq!(lost(&run).iter().map(|it| &it[..2]).collect::<Vec<_>>(), ["a:"]);
    assert!(run.stderr.contains(" --lib (in") && run.stderr.contains(" --doc -- a (in"), "{run}");

    project.write("src/lib.rs", source);
    project.replace("tests/starts.rs", ".success())", ".code().is_some())");
    assert_eq!(lost(&check(&project, &["--json"]).exits(1)), ["c: starts"]);
}
