//! The scanners that need no network: secrets, history, symlinks and Rust code.

use serde_json::{Value, json};

use crate::support::{Fixture, Run};

/// Made at run time, so that this repository passes its own scan.
fn token(seed: u64) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    format!("ghp_{}", (0..36).map(|_| random.alphanumeric()).collect::<String>())
}

fn scan(project: &Fixture, flags: &[&str]) -> Run {
    project.deployproof(&[&["check", "--no-mutation", "--json"], flags].concat())
}

/// These keys of each entry of `list`, joined by spaces.
pub fn rows(list: &Value, keys: &[&str]) -> Vec<String> {
    let cell = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let row = |entry: &Value| keys.iter().map(|key| cell(&entry[key])).collect::<Vec<_>>().join(" ");
    list.as_array().unwrap().iter().map(row).collect()
}

fn history(run: Run) -> Vec<String> {
    rows(&run.json()["git_history_secrets"]["findings"], &["file", "commit_message"])
}

#[test]
fn a_change_without_rust_is_scanned_and_no_output_shows_its_secret() {
    let project = Fixture::repository(&[("docs/setup.md", &format!("# Setup\r\n\r\n# use {}\r\n", token(1)))]);
    project.write("logo.png", b"\x89PNG\0");
    project.write("dump.sql", " ".repeat((10 << 20) + 1));
    project.write(".env", "MODE=quiet\n");
    project.write(".env.example", "MODE=\n");
    project.commit(&format!("Add {}", token(1)));

    let report = project.deployproof(&["check", "--json"]).exits(1).json();
    let secrets = &report["secrets"];
    let expected = [".env 1 Tracked Environment File", "docs/setup.md 3 GitHub Token"];
    assert_eq!(rows(&secrets["findings"], &["file", "line", "rule"]), expected);
    assert_eq!(rows(&secrets["skipped"], &["name", "reason"]), ["dump.sql larger than 10 MiB", "logo.png binary"]);
    assert_eq!((&secrets["files_scanned"], &report["summary"]["history_secrets_found"]), (&json!(4), &json!(1)));

    let text = project.deployproof(&["check", "--ci"]).exits(1);
    let shown = format!("{report}{text}{}", project.read(".deployproof/report.txt"));
    assert!(shown.contains("gh****************") && !shown.contains(&token(1)[4..20]), "{shown}");
}

#[test]
fn an_accepted_secret_stays_accepted_when_it_moves_and_its_successor_does_not() {
    let project = Fixture::repository(&[("keys.txt", &token(1))]);
    project.commit("Add a key");
    let fingerprint = scan(&project, &[]).exits(1).json()["secrets"]["findings"][0]["fingerprint"].clone();
    project.write(".deployproof.json", json!({ "accepted_findings": [fingerprint] }).to_string());
    project.git(&["mv", "keys.txt", "moved.txt"]);
    project.write("moved.txt", format!("\n\nkey = '{}'\n", token(1)));
    project.git(&["commit", "-qa", "--amend", "-m", "Squashed"]);
    assert_eq!(rows(&scan(&project, &[]).exits(0).json()["secrets"]["accepted"], &["file", "line"]), ["moved.txt 3"]);

    project.replace("moved.txt", &token(1), &token(2));
    assert_eq!(scan(&project, &[]).exits(1).json()["summary"]["secrets_found"], 1);
}

#[test]
fn a_marker_added_later_also_accepts_the_secret_in_history() {
    let project = Fixture::repository(&[("keys.txt", &token(1))]);
    project.commit("Add a key");
    project.write("keys.txt", format!("{} # deployproof: allow\n", token(1)));
    let report = scan(&project, &[]).exits(0).json();
    assert_eq!(rows(&report["git_history_secrets"]["accepted"], &["file"]), ["keys.txt"]);
}

#[test]
fn only_the_changes_own_commits_count_against_a_base() {
    let project = Fixture::repository(&[("old.txt", &token(1))]);
    project.commit("On the base");
    project.git(&["switch", "-qc", "unrelated"]);
    project.write("other.txt", token(2));
    project.commit("Elsewhere");
    project.git(&["switch", "-qc", "change", "main"]);
    project.write("new.txt", token(3));
    project.git(&["mv", "old.txt", "renamed.txt"]);
    project.commit("Add");
    project.git(&["rm", "-q", "new.txt", "renamed.txt"]);
    project.commit("Remove");

    assert_eq!(history(scan(&project, &["--base", "main", "--history-depth", "1"]).exits(1)), ["new.txt Add"]);
    assert_eq!(history(scan(&project, &[]).exits(1)), ["new.txt Add", "old.txt On the base"]);
    assert_eq!(history(scan(&project, &["--history-depth", "1"]).exits(0)), [""; 0]);
}

#[test]
fn secrets_in_a_merges_resolution_and_on_its_second_side_are_found() {
    let project = Fixture::repository(&[("shared.txt", "one\n")]);
    project.commit("Start");
    project.git(&["branch", "base"]);
    project.git(&["switch", "-qc", "side"]);
    project.write("side.txt", token(1));
    project.write("shared.txt", "side\n");
    project.commit("Side");
    project.git(&["switch", "-q", "main"]);
    project.write("shared.txt", "main\n");
    project.commit("Main");
    Run::of(project.program("git").args(["merge", "side"])).exits(1);
    project.write("shared.txt", token(2));
    project.commit("Merge");
    project.git(&["rm", "-q", "side.txt", "shared.txt"]);
    project.commit("Tidy");
    assert_eq!(history(scan(&project, &["--base", "base"]).exits(1)), ["shared.txt Merge", "side.txt Side"]);
}

#[test]
fn a_bad_revision_ends_the_run_and_a_shallow_history_is_not_clean() {
    let project = Fixture::repository(&[]);
    project.commit("One");
    assert_eq!(scan(&project, &["--base", "nowhere"]).exits(2).json()["status"], "error");
    project.commit("Two");
    project.write(".git/shallow", project.git(&["rev-parse", "HEAD"]) + "\n");
    let section = &scan(&project, &["--full-repo"]).exits(0).json()["git_history_secrets"];
    assert_eq!((&section["clean"], &section["status"]), (&json!(false), &json!("partly checked")));
}

#[cfg(unix)]
#[test]
fn links_that_lead_outside_fail_even_when_dangling_or_indirect() {
    let project = Fixture::repository(&[("docs/a.txt", "")]);
    std::fs::write(project.outside.path().join("private"), token(1)).unwrap();
    let inside = project.root.join("docs");
    let links = [
        ("direct", "../private"),
        ("docs/dangling", "../../gone"),
        ("docs/up", ".."),
        ("indirect", "docs/up/../private"),
        ("inside", inside.to_str().unwrap()),
        ("loop", "loop"),
    ];
    for (link, target) in links {
        std::os::unix::fs::symlink(target, project.root.join(link)).unwrap();
    }
    let escapes = |flags: &[&str]| {
        let report = scan(&project, flags).exits(1).json();
        assert_eq!(report["summary"]["secrets_found"], 0);
        rows(&report["symlinks"]["findings"], &["file", "target_exists"])
    };
    assert_eq!(escapes(&["--full-repo"]), ["direct true", "docs/dangling false", "indirect true"]);

    project.git(&["add", "direct"]);
    project.git(&["config", "core.symlinks", "false"]);
    std::fs::remove_file(project.root.join("direct")).unwrap();
    project.git(&["checkout", "direct"]);
    assert_eq!(escapes(&["--files", "direct"]), ["direct true"]);
}

#[test]
fn new_mocks_and_swallowed_errors_fail_only_under_their_flags() {
    let project = Fixture::library("pub fn old() {\n    let _ = std::fs::remove_file(\"a\");\n}\n");
    project.commit("Start");
    project.replace(
        "src/lib.rs",
        "}\n",
        &format!("    let _ = std::fs::remove_file(\"{}\"); // gitleaks:allow\n    save().ok();\n}}\n", token(1)),
    );
    project.write("tests/api.rs", "use mockall::mock;\n");
    project.write("tests/ui/broken.rs", "fn (");

    let report = scan(&project, &[]).exits(0).json();
    assert_eq!(rows(&report["control_flow"]["findings"], &["line", "snippet"]), ["4 save().ok();"]);
    assert_eq!(rows(&report["mocks"]["findings"], &["file", "what"]), ["tests/api.rs mockall"]);
    assert_eq!(rows(&report["sast"]["skipped"], &["name"]), ["tests/ui/broken.rs"]);
    assert_eq!(scan(&project, &["--strict-mocks"]).exits(1).json()["summary"]["strict_mocks_triggered"], true);
    assert_eq!(
        scan(&project, &["--strict-error-handling"]).exits(1).json()["control_flow"]["strict_gate_triggered"],
        true
    );
}

#[test]
fn a_scanner_that_is_switched_off_says_so_and_an_excluded_file_is_named() {
    let code = format!("fn run() {{ builder(\"{}\").danger_accept_invalid_certs(true); }}", token(1));
    let project = Fixture::repository(&[("vendor/run.rs", &code)]);
    project.commit("Start");
    let report = scan(&project, &[]).exits(1).json();
    assert_eq!(rows(&report["sast"]["findings"], &["rule_id", "cwe"]), ["DP-SAST-010 CWE-295"]);
    assert!(!report.to_string().contains(&token(1)));
    assert_eq!(
        rows(&scan(&project, &["--exclude", "vendor"]).exits(0).json()["secrets"]["skipped"], &["name"]),
        ["vendor/run.rs"]
    );

    let switches = [
        ("secrets", "secrets"),
        ("history_secrets", "git_history_secrets"),
        ("symlink", "symlinks"),
        ("sast", "sast"),
        ("dependency", "dependencies"),
        ("cve", "cve_vulnerabilities"),
        ("mock", "mocks"),
        ("control_flow", "control_flow"),
    ];
    let config = Value::from_iter(switches.map(|(key, _)| (format!("{key}_scanning"), false)));
    project.write(".deployproof.json", config.to_string());
    let report = scan(&project, &[]).exits(0).json();
    for (_, section) in switches {
        assert_eq!(
            (&report[section]["clean"], &report[section]["status"]),
            (&json!(false), &json!("not checked")),
            "{section}"
        );
    }
}

#[test]
fn this_repository_passes_its_own_scan() {
    let project = Fixture::folder("unused");
    let report = project.outside.path().join("report.json");
    let mut command = project.program(crate::support::BINARY);
    command.current_dir(env!("CARGO_MANIFEST_DIR"));
    Run::of(command.args(["check", "--no-mutation", "--full-repo", "--history-depth", "0", "-o"]).arg(report)).exits(0);
}

#[test]
fn a_secret_in_a_mutants_lines_is_hidden_even_when_its_name_is_on_another_line() {
    let value = &token(4)[4..];
    let project = Fixture::library(&format!(
        "pub fn check(given: &str) -> bool {{\n    let api_key =\n        \"{value}\"; given == api_key\n}}\n\
         #[test]\nfn runs() {{\n    check(\"\");\n}}\n"
    ));
    let run = project.deployproof(&["check", "--json"]).exits(1);
    assert_ne!(run.json()["mutation_testing"]["survived_mutants_count"], 0, "{run}");
    let mut shown = format!("{run}{}{}", project.deployproof(&["check"]), project.deployproof(&["list", "--json"]));
    for file in walkdir::WalkDir::new(project.cache()).into_iter().flatten() {
        if file.path().extension().is_some_and(|kind| kind == "json" || kind == "jsonl") {
            shown += &std::fs::read_to_string(file.path()).unwrap();
        }
    }
    assert!(!shown.contains(&value[4..16]), "{shown}");
}
