//! `probe` on real projects, with real test runners.

use crate::support::{BINARY, Fixture, Run, manifest};

pub const REVIEW: [&str; 6] = ["--requirement", "EDIT-1", "--criterion", "guests", "--reviewer", "Reviewer"];

pub fn probe(project: &Fixture, place: &str, old: &str, new: &str, more: &[&str]) -> Run {
    let (file, line) = place.split_once(':').unwrap();
    project.deployproof(&[&["probe", "--file", file, "--line", line, "--replace", old, "--with", new], more].concat())
}

#[track_caller]
pub fn says(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

fn committed(name: &str) -> Fixture {
    let project = Fixture::copy(name);
    project.commit("Start");
    project
}

#[test]
fn undoing_a_fix_that_no_test_notices_survives() {
    let run = committed("probe_unnoticed_fix").deployproof(&["probe", "--patch", "undo.patch"]).exits(1);
    let headline =
        "Survived: broke `items.div_ceil(per_page)` at src/lib.rs:4 (now `items / per_page`) → no test failed";
    says(&run.stdout, &[headline, "The line ran (src/lib.rs:4)"]);
}

#[test]
fn a_suspected_test_is_cleared_by_a_listed_mutant() {
    let project = committed("probe_cleared_test");
    let listed = project.deployproof(&["list", "--full-repo", "--json"]).json();
    let mutants = listed["mutants"].as_array().unwrap();
    let boundary = mutants.iter().find(|it| it["mutated_code"].as_str().unwrap().contains("wanted < stock")).unwrap();
    let report =
        project.deployproof(&["probe", "--json", "--mutant", &boundary["id"].as_str().unwrap()[..10]]).exits(0).json();
    assert_eq!((&report["status"], &report["mutant"]), (&"killed".into(), &boundary["id"]));
    assert_eq!(report["failing_tests"][0]["name"], "the_last_item_can_be_taken");
    says(report["failing_tests"][0]["message"].as_str().unwrap(), &["on a `None` value"]);
}

#[test]
fn a_status_check_survives_until_the_input_fails_for_no_other_reason() {
    let project = committed("probe_status_check");
    says(&probe(&project, "src/lib.rs:4", "status == 200", "true", &[]).exits(1).stdout, &["The line ran"]);
    project.replace("src/lib.rs", "500, \"\"", "500, \"token=abc\"");
    let run = probe(&project, "src/lib.rs:4", "status == 200", "true", &[]).exits(0);
    says(&run.stdout, &["→ test a_failed_response_gives_none failed", "left: Some(\"abc\")"]);
}

#[test]
fn a_secret_appended_to_a_url_survives() {
    let run = probe(&committed("probe_secret_in_url"), "src/lib.rs:9", "page={}", "page={}&key={key}", &[]).exits(1);
    says(&run.stdout, &["&key={key}", "no test failed", "The line ran"]);
}

#[test]
fn a_deleted_guard_is_killed_and_its_record_satisfies_the_check() {
    let project = committed("probe_deleted_guard");
    let run = probe(&project, "src/lib.rs:4", "require_admin(is_admin)?;", "", &REVIEW).exits(0);
    let headline = "broke `require_admin(is_admin)?;` at src/lib.rs:4 (deleted) → test a_guest_cannot_edit failed";
    says(&run.stdout, &[headline, "right: Err(\"forbidden\")", "The working tree is unchanged"]);
    assert_eq!(project.git(&["status", "--short", "--ignored"]), "?? .deployproof/");
    project.deployproof(&["evidence", "check"]).exits(0);

    says(&probe(&project, "src/lib.rs:10", "page.clear();", "", &[]).exits(1).stdout, &["The line never ran"]);
    let broken = probe(&project, "src/lib.rs:4", "(is_admin)", "(7)", &REVIEW).exits(2);
    says(&broken.stderr, &["only broke the build", "mismatched types"]);
    assert_eq!(project.git(&["ls-files", "--others"]).lines().count(), 1, "no verdict leaves no record");

    project.replace("src/lib.rs", "\"new\"), Err(\"forbidden\"))", "\"new\").ok(), None)");
    says(
        &project.deployproof(&["evidence", "check"]).exits(1).stdout,
        &["the test `a_guest_cannot_edit` in src/lib.rs has changed"],
    );
}

#[test]
fn the_marker_builds_in_edition_2015_without_std_and_under_strict_lints() {
    let source = "#![no_std]\n#![forbid(warnings)]\npub mod sign {\n    pub fn of(n: i8) -> i8 {\n        match n {\n            \
                  0 => 0,\n            _ => 1,\n        }\n    }\n}\n#[test]\nfn zero() { sign::of(0); }\n";
    let project = Fixture::library(source);
    project.write("Cargo.toml", manifest("demo").replace("2024", "2015") + "[lib]\ndoctest = false\n");
    says(&probe(&project, "src/lib.rs:7", "1", "2", &[]).exits(1).stdout, &["The line never ran (src/lib.rs:7)"]);
}

#[test]
fn dependents_are_tested_and_unrelated_members_are_not() {
    let user = manifest("user") + "[dependencies]\nbase = { path = \"../base\" }\n";
    let project = Fixture::repository(&[
        ("Cargo.toml", "[workspace]\nresolver = \"3\"\nmembers = [\"base\", \"user\", \"other\"]\n"),
        ("base/Cargo.toml", &(manifest("base") + "[lib]\ntest = false\ndoctest = false\n")),
        ("base/src/lib.rs", "pub fn two() -> u8 { 2 }\n"),
        ("user/Cargo.toml", &(user + "[lib]\ndoctest = false\n")),
        ("user/src/lib.rs", "#[test]\nfn is_two() { assert_eq!(base::two(), 2); }\n"),
        ("other/Cargo.toml", &manifest("other")),
        ("other/src/lib.rs", "compile_error!(\"not to be built\");\n"),
    ]);
    says(&probe(&project, "base/src/lib.rs:1", "2", "3", &[]).exits(0).stdout, &["test is_two failed"]);
}

/// The kill is recorded against the named test alone.
fn reviews_with(project: &Fixture, tests: &str, [other, own]: [&str; 2], probe: impl Fn(&[&str]) -> Run) {
    says(&probe(&REVIEW).exits(0).stdout, &["a guest could edit"]);
    project.replace(tests, other, &other.replace("(", "(!"));
    project.deployproof(&["evidence", "check"]).exits(0);
    project.replace(tests, own, &own.replace("(", "(!"));
    says(&project.deployproof(&["evidence", "check"]).exits(1).stdout, &["stale"]);
}

#[test]
#[ignore = "needs node"]
fn node_projects_are_probed_with_their_ignored_packages() {
    let project = Fixture::copy("probe_node");
    project.write(".gitignore", "node_modules\n");
    project.write("node_modules/roles/index.js", "module.exports = { admin: 'admin', guest: 'guest' };\n");
    project.commit("Start");
    let run = |new: &str, reporter: &str, more: &[&str]| {
        probe(&project, "access.js:2", "role === 'admin'", new, &[more, &["--", "node", "--test", reporter]].concat())
    };
    says(
        &run("true", "--test-reporter=spec", &[]).exits(0).stdout,
        &["test is closed to guests failed", "a guest could edit"],
    );
    says(&run("(", "--test-reporter=tap", &[]).exits(2).stderr, &["only broke the build", "SyntaxError"]);
    run("role !== 'guest'", "--test-reporter=tap", &[]).exits(1);
    reviews_with(&project, "access.test.js", ["(roles.admin", "(roles.guest"], |more| {
        run("true", "--test-reporter=tap", more)
    });
}

#[test]
#[ignore = "needs pytest"]
fn pytest_projects_are_probed_by_their_output_or_their_junit_report() {
    let project = committed("probe_pytest");
    // The cached bytecode that this leaves must not stand in for a mutated file of the same size.
    Run::of(project.program("pytest").arg("-q")).exits(0);
    let run = |new: &str, more: &[&str], command: &str| {
        probe(&project, "access.py:5", "==", new, &[more, &["--", "sh", "-c", command]].concat())
    };
    let junit = run(">=", &[], "pytest --junitxml=out/report.xml >/dev/null").exits(0);
    says(&junit.stdout, &["test test_access::test_others_cannot_edit[guest] failed", "a guest could edit"]);
    says(&run("=(", &[], "pytest").exits(2).stderr, &["only broke the build", "SyntaxError"]);
    reviews_with(&project, "test_access.py", ["(\"admin\")", "(role), "], |more| run(">=", more, "pytest"));
}

#[cfg(unix)]
mod with_a_shell {
    use std::process::Stdio;

    use super::*;

    fn script(text: &str) -> Fixture {
        let project = Fixture::folder("my app (v2)");
        project.write("test.sh", text);
        project
    }

    fn shell(project: &Fixture, old: &str, new: &str, flags: &[&str]) -> Run {
        probe(project, "test.sh:1", old, new, &[flags, &["--", "sh", "test.sh"]].concat())
    }

    #[test]
    fn without_test_names_the_status_and_output_are_the_failure() {
        let project = script("echo the end; exit 0\n");
        says(&shell(&project, "0", "3", &[]).exits(0).stdout, &["the command exited with status 3", "    the end"]);
        says(&shell(&project, "absent", "x", &[]).exits(2).stderr, &["1 | echo the end; exit 0"]);
        says(&probe(&project, "test.sh:1", "0", "3", &[]).exits(2).stderr, &["no Cargo.toml"]);
        says(&probe(&project, "test.sh:1", "0", "3", &["--", "./absent"]).exits(2).stderr, &["cannot run `./absent`"]);
        says(&shell(&script("exit 4\n"), "4", "5", &[]).exits(2).stderr, &["on the unchanged code", "status 4"]);
    }

    #[test]
    fn a_patch_can_remove_a_test_script() {
        let project = script("sh all.sh\n");
        project.write("all.sh", "for test in *.test; do sh \"$test\" || exit; done\n");
        project.write("a.test", "true\n");
        project.write("b.test", "true\n");
        for (file, code) in [("b.test", 1), ("all.sh", 0)] {
            project.write("p.diff", format!("--- a/{file}\n+++ /dev/null\n@@ -1 +0,0 @@\n-{}", project.read(file)));
            let run = project.deployproof(&["probe", "--patch", "p.diff", "--", "sh", "test.sh"]).exits(code);
            says(&run.stdout, &[&format!("broke {file} (deleted)")]);
        }
    }

    #[test]
    fn a_mutated_script_stays_executable_and_one_that_is_removed_fails() {
        let project = script("#!/bin/sh\nexit 0\n");
        Run::of(project.program("chmod").args(["+x", "test.sh"])).exits(0);
        probe(&project, "test.sh:2", "exit 0", "true", &["--", "./test.sh"]).exits(1);
        project.write("p.diff", "--- a/test.sh\n+++ /dev/null\n@@ -1,2 +0,0 @@\n-#!/bin/sh\n-exit 0\n");
        says(&project.deployproof(&["probe", "--patch", "p.diff", "--", "./test.sh"]).exits(0).stdout, &["status 127"]);
    }

    #[test]
    fn what_one_run_leaves_does_not_reach_the_next() {
        shell(&script("mkdir once \"$TMPDIR/once\" # a\n"), "# a", "# b", &[]).exits(1);
    }

    #[test]
    fn an_absolute_path_into_the_project_leads_to_the_copy() {
        let project = script("exit 0\n");
        probe(&project, "test.sh:1", "0", "1", &["--", "sh", project.root.join("test.sh").to_str().unwrap()]).exits(0);
    }

    #[test]
    fn a_mutation_that_hangs_is_stopped() {
        says(
            &shell(&script("sleep 0\n"), "0", "60", &["--timeout", "0.3"]).exits(0).stdout,
            &["the command timed out"],
        );
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn a_mutation_that_hoards_memory_is_stopped() {
        let project = script("(head -c 1 /dev/zero; sleep 0) | tail -n 1 >/dev/null\n");
        let run = shell(&project, "1 /dev/zero; sleep 0", "64M /dev/zero; sleep 2", &["--memory-limit", "32"]).exits(0);
        says(&run.stdout, &["stopped at the memory limit of 32 MB"]);
    }

    #[test]
    fn a_signal_ends_the_probe_without_a_verdict() {
        let project = script("sleep 0\n");
        let arguments = "probe --file test.sh --line 1 --replace 0 --with 60 -- sh test.sh".split(' ');
        let mut child =
            project.program(BINARY).args(arguments).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut progress = std::io::BufRead::lines(std::io::BufReader::new(child.stderr.take().unwrap()));
        assert!(progress.any(|line| line.unwrap().contains("with the mutation")));
        Run::of(project.program("sh").args(["-c", &format!("kill -TERM {}", child.id())])).exits(0);
        assert_eq!(Run::from(child.wait_with_output().unwrap()).exits(143).stdout, "");
    }
}
