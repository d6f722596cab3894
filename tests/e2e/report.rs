//! Saving, converting and merging reports.

use serde_json::Value;

use crate::support::{BINARY, Fixture, Run};

/// The fixture's tests miss its boundary, which this threshold does not forgive.
const CHECK: [&str; 4] = ["check", "--full-repo", "--threshold", "99"];

fn without_times(mut report: Value) -> Value {
    for key in ["duration_seconds", "timings", "reused_verdicts"] {
        report["mutation_testing"][key].take();
    }
    report
}

#[test]
fn one_run_writes_every_format_and_its_saved_report_gives_the_same_again() {
    let project = Fixture::copy("untested_boundary");
    let formats = ["sarif", "junit", "markdown", "stryker", "html"];
    let flags = |folder: &str| formats.map(|format| format!("--{format}={folder}/{format}"));
    let summary = project.outside.path().join("summary.md");
    let mut command = project.program(BINARY);
    let run = Run::of(command.args(CHECK).args(flags("first")).env("GITHUB_STEP_SUMMARY", &summary)).exits(1);
    assert!(run.stdout.contains("src/lib.rs:2:11") && run.stdout.contains("Pre-check FAILED"), "{run}");
    assert!(run.stdout.contains("\n::warning file=src/lib.rs,line=2,col=11,endColumn=12,"), "{run}");
    assert!(project.read(".deployproof/report.txt").lines().take(12).eq(run.stdout.lines().take(12)), "{run}");
    assert!(std::fs::read_to_string(&summary).unwrap().contains("DeployProof Verification: FAILED"));
    assert!(!project.git(&["status", "--short"]).contains(".deployproof"));

    let before: Value = serde_json::from_str(&project.read(".deployproof/report.json")).unwrap();
    let id = before["mutation_testing"]["surviving_mutants"][0]["id"].as_str().unwrap();
    Run::of(project.program(BINARY).arg("report").args(flags("second"))).exits(1);
    for format in formats {
        assert!(project.read(&format!("first/{format}")).contains(&id[..10]), "{format}");
        assert_eq!(project.read(&format!("first/{format}")), project.read(&format!("second/{format}")));
    }

    // The files just written are no part of the next run.
    let after = project.deployproof(&[&CHECK[..], &["--json", "--ci"]].concat()).exits(1).json();
    assert_eq!(before["mutation_testing"]["tree"], after["mutation_testing"]["tree"]);

    project.write("src/lib.rs", "// gone\n");
    let stale = project.deployproof(&["report", "--html", "stale.html"]).exits(1);
    assert!(stale.stderr.contains("src/lib.rs has changed since the report was made"), "{stale}");
}

#[test]
fn merged_shards_equal_a_single_run() {
    let project = Fixture::copy("untested_boundary");
    let single = project.deployproof(&[&CHECK[..], &["--json"]].concat()).exits(1).json();
    for (shard, file) in [("1/2", "one.json"), ("2/2", "two.json")] {
        let part = project.deployproof(&[&CHECK[..], &["--json", "--shard", shard, "-o", file]].concat()).exits(0);
        assert_eq!(part.json()["gates"][0]["status"], "partial");
    }
    let merged = project.deployproof(&["merge", "two.json", "one.json", "--json"]).exits(1).json();
    assert_eq!(without_times(merged), without_times(single));
    project.deployproof(&["merge", "one.json", "two.json", "--threshold", "10"]).exits(0);

    let missing = project.deployproof(&["merge", "one.json", "--json"]).exits(2);
    assert!(missing.stderr.contains("1 shard missing: 2/2"), "{missing}");
    assert_eq!(missing.json()["status"], "error");
}

#[test]
fn a_report_never_takes_the_place_of_a_source_or_an_input() {
    let project = Fixture::library("pub fn one() {}\n");
    project.deployproof(&["check", "--no-mutation", "--json", "-o", "saved.json"]).exits(0);
    let saved = project.read("saved.json");
    let cases = [
        (&["-o", "src/lib.rs"][..], "would overwrite"),
        (&["--stryker", "./saved.json"], "named twice"),
        (&["--html", "page", "--sarif", "page"], "named twice"),
        (&["--junit", "src"], "it is a folder"),
        (&["--junit", "saved.json/below"], "cannot write the report"),
    ];
    for (flags, cause) in cases {
        let run = project.deployproof(&[&["report", "saved.json"], flags].concat()).exits(2);
        assert!(run.stderr.contains(cause), "{run}");
    }
    assert_eq!((project.read("saved.json"), project.read("src/lib.rs")), (saved, "pub fn one() {}\n".to_owned()));
}

#[test]
fn no_earlier_report_passes_for_a_later_run() {
    let project = Fixture::library("pub fn one() -> u8 { 1 }\n");
    let scan = |more: &[&str]| project.deployproof(&[&["check", "--no-mutation"], more].concat());
    scan(&["--junit=../junit.xml"]).exits(0);
    let passed = project.read("../junit.xml");
    project.write(".deployproof.json", "{");
    scan(&["--junit=../junit.xml"]).exits(2);
    assert_ne!(project.read("../junit.xml"), passed);
    project.deployproof(&["report"]).exits(2);

    project.write(".deployproof.json", "{}");
    scan(&["-o", "../saved.txt"]).exits(0);
    project.deployproof(&["report"]).exits(0);
}

#[test]
fn a_report_overwrites_no_config_ledger_or_record() {
    let project = Fixture::library("");
    for path in [".deployproof.json", ".deployproof/baseline.jsonl", ".deployproof/evidence/a.json"] {
        let run = project.deployproof(&["check", "--no-mutation", "-o", path]).exits(2);
        assert!(run.stderr.contains("would overwrite") && !project.root.join(path).exists(), "{run}");
    }
}

#[test]
fn a_secret_that_a_failing_test_prints_is_hidden() {
    let test = "#[test]\nfn prints() { panic!(\"{:?} {}\", std::env::var(\"API_KEY\"), include_str!(\"../.env\")); }\n";
    let project = Fixture::library(&format!("pub fn one() -> u8 {{ 1 }}\n{test}"));
    project.write(".gitignore", ".env\n");
    project.write(".env", "DB_PASSWORD=battery staple\n");
    let run = Run::of(project.program(BINARY).arg("check").env("API_KEY", "correct horse")).exits(2);
    let all = format!("{run}{}", project.read(".deployproof/report.json"));
    assert!(all.contains("DB_PASSWORD=[redacted]") && !all.contains("horse") && !all.contains("staple"), "{all}");
}

#[test]
fn the_report_of_a_run_that_could_not_start_hides_secrets_too() {
    let project = Fixture::library("");
    let arguments = ["check", "--files", "correct horse", "-o", "saved.txt"];
    Run::of(project.program(BINARY).args(arguments).env("API_KEY", "correct horse")).exits(2);
    let saved = project.read("saved.txt");
    assert!(saved.contains("[redacted]") && !saved.contains("horse"), "{saved}");
}

#[test]
fn a_gap_fails_the_gate_when_asked_to_until_it_is_accepted() {
    let project = Fixture::copy("untested_boundary");
    project.commit("Start");
    let check = |more: &[&str]| project.deployproof(&[&["check", "--threshold=10"], more].concat());
    check(&["--fail-on=uncovered,unmeasured"]).exits(0);
    let short = check(&["--fail-on=gap", "--format=short"]).exits(1);
    let lines: Vec<&str> = short.stdout.lines().collect();
    assert!(lines.len() == 2 && lines[0].starts_with("src/lib.rs:2:11: ") && lines[1].contains("1 gap"), "{short}");

    let sarif = project.deployproof(&["report", "--sarif", "-", "--ci"]).exits(1).json();
    let message = sarif["runs"][0]["results"][0]["message"]["text"].as_str().unwrap();
    let offered = message.split_once("Accept: deployproof ").unwrap().1;
    project.deployproof(&["report", "--sarif=-", "--json"]).exits(2);
    assert!(!project.root.join("-").exists());

    project.deployproof(&offered.split(' ').collect::<Vec<_>>()).exits(0);
    let testing = &check(&["--fail-on=gap", "--json"]).exits(0).json()["mutation_testing"];
    assert_eq!((&testing["admitted_mutants_count"], &testing["gaps"]), (&2.into(), &Value::Array(Vec::new())));
    let killed = testing["mutants"].as_array().unwrap().iter().find(|mutant| mutant["status"] == "killed").unwrap();
    let refused = project.deployproof(&["accept", killed["id"].as_str().unwrap(), "--reason=why"]).exits(2);
    assert!(refused.stderr.contains("did not survive"), "{refused}");
}

#[test]
fn names_and_files_that_cargo_mutants_would_exclude_are_skipped() {
    let project = Fixture::library("mod made;\npub fn sum(a: u8) -> u8 { a + a }\n");
    project.write("src/made.rs", "pub fn twice(a: u8) -> u8 { a * a }\n");
    project.write(".cargo/mutants.toml", "exclude_globs = ['made.rs']\nexclude_re = ['replace sum -> u8 with']\n");
    let listed = |more: &[&str]| {
        let run = project.deployproof(&[&["list", "--json", "--operators=arithmetic,function_body"], more].concat());
        let mutants = run.exits(0).json()["mutants"].as_array().unwrap().clone();
        let kept = mutants.iter().filter(|mutant| mutant["status"].is_null());
        kept.map(|mutant| mutant["replacement"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(listed(&[]), ["*", "-"]);
    assert_eq!(listed(&["--exclude-re", r"^src/lib.rs:2:\d+: replace \+ with \* in sum$"]), ["{ 0 }", "{ 1 }", "-"]);
}
