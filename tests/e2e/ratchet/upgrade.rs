//! Ledgers that analyzer 1 wrote, under `tests/data/analyzer_1`, in the hands of today's.

use super::*;

fn stored(path: &str) -> String {
    std::fs::read_to_string(format!("{}/tests/data/analyzer_1/{path}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn records(ledger: &str) -> Vec<Value> {
    ledger.lines().skip(1).map(|line| line.parse().unwrap()).collect()
}

fn project_with(mode: &str, ledgers: &[&str]) -> Fixture {
    let project = Fixture::library(&stored("lib.rs"));
    for ledger in ledgers {
        project.write(&format!(".deployproof/{ledger}.jsonl"), stored(&format!("{mode}/{ledger}.jsonl")));
    }
    project.commit("Start");
    project.git(&["switch", "-qc", "upgrade"]);
    project
}

#[test]
fn strict_ledgers_open_whole() {
    let project = project_with("strict", &["baseline", "admissions", "certificate"]);
    let shown = project.deployproof(&["baseline", "show", "--json"]).exits(0).json();
    assert_eq!(shown["admissions"], json!(records(&stored("strict/admissions.jsonl"))));
    assert_eq!(shown["certificate"], records(&stored("strict/certificate.jsonl"))[0]);
    // The digest is the one that the release printed, so every row was read as it was meant.
    assert_eq!(shown["digests"]["raw-v1"], "d91a3bf1da0f14d51356102c778a31452862885a7b108f8b089ecc3b94dd574b");
}

#[test]
fn the_documented_upgrade_keeps_every_row_and_admission() {
    let project = project_with("plain", &["baseline", "admissions"]);
    let (report, history) = (audit(&project), History(project));
    assert_eq!(report["mutation_testing"]["admitted_mutants_count"], 1);
    let before = history.baseline(&["check", "--base=main"], &report).exits(1);
    assert!(before.stdout.contains("another analyzer: version 1, now "), "{before}");

    assert_eq!(history.updated(&report), PASSES);
    assert_eq!(history.read(ADMISSIONS), stored("plain/admissions.jsonl"));
    let rows = records(&history.read(BASELINE));
    for old in records(&stored("plain/baseline.jsonl")) {
        assert!(rows.contains(&old), "{old}");
    }
}
