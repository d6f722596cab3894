//! Usage, errors, the saved report, and the commands that only print.

use std::process::Stdio;

use crate::support::{BINARY, Fixture, Run};

#[test]
fn help_and_version_exit_zero() {
    let folder = Fixture::folder("empty");
    assert!(folder.deployproof(&[]).exits(0).stdout.contains("Usage: deployproof"));
    assert!(folder.deployproof(&["check", "-h"]).exits(0).stdout.contains("--full-repo"));
    for flag in ["-v", "--version"] {
        assert_eq!(folder.deployproof(&[flag]).exits(0).stdout, format!("deployproof {}\n", env!("CARGO_PKG_VERSION")));
    }
}

#[test]
fn bad_input_exits_two_with_one_json_document() {
    let project = Fixture::library("");
    project.commit("Start");
    let cases: [(&[&str], &str); 9] = [
        (&["--nonsense"], "unexpected argument '--nonsense'"),
        (&["src/lib.rs"], "unexpected argument 'src/lib.rs'"),
        (&["--threshold", "150"], "expected a number from 0 to 100"),
        (&["--threshold", "nan"], "expected a number from 0 to 100"),
        (&["--timeout", "-1"], "expected a number of seconds"),
        (&["--shard", "3/2"], "expected K/N"),
        (&["--exclude", "a["], "expected a glob"),
        (&["--manifest-path", "src/lib.rs"], "must name a Cargo.toml"),
        (&["--base", "nowhere"], "Git reference 'nowhere' does not exist."),
    ];
    for (arguments, cause) in cases {
        let run = project.deployproof(&[&["check"], arguments, &["--json"]].concat()).exits(2);
        let report = run.json();
        assert_eq!(report["status"], "error", "{run}");
        assert!(report["summary"]["mutation_score"].is_null(), "{run}");
        assert!(report["message"].as_str().unwrap().contains(cause) && run.stderr.contains(cause), "{run}");
    }
}

#[test]
fn an_error_without_json_leaves_stdout_and_the_folder_empty() {
    let folder = Fixture::folder("plain");
    let run = folder.deployproof(&["check"]).exits(2);
    assert_eq!(run.stderr, "Error: Not a git repository. Initialize git or specify files with --files.\n");
    assert_eq!(run.stdout, "");
    assert_eq!(std::fs::read_dir(&folder.root).unwrap().count(), 0);
}

#[test]
fn every_flag_of_the_python_deployproof_is_accepted() {
    let project = Fixture::library("");
    let flags = "check --no-mutation --full-repo --threshold 50.5 --timeout 2.5 --workers 0 --strict-mocks \
                 --strict-error-handling --sast --scan-git-history --check-cve --no-check-cve --history-depth 3 \
                 --heal-tests --suggest-tests -i --ci --wsl --json -o out/r.json --files src/lib.rs Cargo.toml";
    let run = project.deployproof(&flags.split_whitespace().collect::<Vec<_>>()).exits(0);
    assert_eq!(run.json()["summary"]["threshold"], 50.5);
    assert!(run.stderr.contains("--wsl is not needed"), "{run}");
    assert_eq!(project.read("out/r.json"), run.stdout);
}

#[test]
fn saved_reports_leave_git_status_clean_and_ledgers_visible() {
    let project = Fixture::library("");
    project.commit("Start");
    project.deployproof(&["check", "--no-mutation"]).exits(0);
    assert!(project.read(".deployproof/report.txt").contains("Pre-check"));
    assert_eq!(project.git(&["status", "--porcelain"]), "");
    project.write(".deployproof/evidence/record.json", "{}");
    assert_eq!(project.git(&["status", "--porcelain", "-uall"]), "?? .deployproof/evidence/record.json");
}

#[test]
fn an_earlier_pass_does_not_outlive_a_run_that_failed() {
    let project = Fixture::library("");
    project.commit("Start");
    project.deployproof(&["check", "--no-mutation"]).exits(0);
    project.write("named.json", project.read(".deployproof/report.json"));
    project.deployproof(&["check", "--json", "-o", "named.json", "--base", "nowhere"]).exits(2).json();
    for path in ["named.json", ".deployproof/report.json"] {
        assert!(project.read(path).contains("\"status\": \"error\""), "{path}");
    }
}

#[test]
fn a_closed_pipe_is_quiet_and_keeps_the_verdict() {
    let project = Fixture::library("");
    for (arguments, code) in [(["check", "--no-mutation", "--json"], 0), (["check", "--base=nowhere", "--json"], 2)] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let run = Run::of(project.program(BINARY).args(arguments).stdout(Stdio::from(writer))).exits(code);
        assert!(!run.stderr.contains("pipe") && !run.stderr.contains("panic"), "{run}");
    }
}

#[test]
fn completions_and_manual_pages_cover_the_flags() {
    let folder = Fixture::folder("empty");
    for shell in ["bash", "zsh", "fish", "powershell"] {
        assert!(folder.deployproof(&["completions", shell]).exits(0).stdout.contains("full-repo"), "{shell}");
    }
    assert!(folder.deployproof(&["man"]).exits(0).stdout.contains(".TH deployproof 1"));
    folder.deployproof(&["man", "man1"]).exits(0);
    assert!(folder.read("man1/deployproof-check.1").contains(r"\-\-full\-repo"));
}

#[test]
fn the_published_schemas_are_current() {
    for name in ["config", "report"] {
        let path = format!("schemas/{name}.schema.json");
        let published = std::fs::read(format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))).unwrap();
        let current = Fixture::folder("empty").deployproof(&["schema", name]).exits(0).json();
        let same = serde_json::from_slice::<serde_json::Value>(&published).unwrap() == current;
        assert!(same, "{path} is stale; run: cargo run -q -- schema {name} > {path}");
    }
}
