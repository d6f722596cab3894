//! The ratchet through the real binary, on real git histories.
//!
//! Two versions of one tiny crate are measured for real, once. Load and drift cannot be ordered, so most cases
//! pass `--from` those reports with a status or a setting changed.

mod everyday;
mod rules;
mod upgrade;

use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::support::{Fixture, Run};

const BASELINE: &str = ".deployproof/baseline.jsonl";
const ADMISSIONS: &str = ".deployproof/admissions.jsonl";
const CERTIFICATE: &str = ".deployproof/certificate.jsonl";
const PASSES: [&str; 0] = [];

/// With only the logical operator, each function has one mutant: `guarded`'s is killed and `neighbour`'s survives.
const MAIN: &str = "\
pub fn guarded(paid: bool, packed: bool) -> bool {
    paid && packed
}

pub fn neighbour(late: bool, lost: bool) -> bool {
    late || lost
}

#[test]
fn ships() {
    assert!(!guarded(true, false));
    assert!(neighbour(true, true));
}
";

/// What the coming change appends: a function that no test reaches.
const NEW: &str = "\npub fn new(big: bool, heavy: bool) -> bool {\n    big && heavy\n}\n";

fn project(source: &str) -> Fixture {
    let project = Fixture::library(source);
    project.write(".deployproof.json", r#"{"operators": ["logical"]}"#);
    project
}

fn audit(project: &Fixture) -> Value {
    let run = project.deployproof(&["check", "--full-repo", "--json"]);
    assert!(run.code < 2, "{run}");
    run.json()
}

static REPORTS: LazyLock<[Value; 2]> = LazyLock::new(|| {
    let project = project(MAIN);
    let main = audit(&project);
    project.write("src/lib.rs", [MAIN, NEW].concat());
    [main, audit(&project)]
});

fn main() -> Value {
    REPORTS[0].clone()
}

fn coming() -> Value {
    REPORTS[1].clone()
}

fn mutant<'a>(report: &'a mut Value, function: &str) -> &'a mut Value {
    let mutants = report["mutation_testing"]["mutants"].as_array_mut().unwrap();
    mutants.iter_mut().find(|mutant| mutant["function"] == function).unwrap()
}

fn id(function: &str) -> String {
    mutant(&mut coming(), function)["id"].as_str().unwrap().to_owned()
}

fn with_status(mut report: Value, function: &str, status: &str) -> Value {
    mutant(&mut report, function)["status"] = json!(status);
    report
}

/// The rules that a `baseline check --json` found broken.
#[track_caller]
fn rules(run: Run) -> Vec<String> {
    let document = run.json();
    let violations = document["violations"].as_array().unwrap_or_else(|| panic!("{run}"));
    let mut rules: Vec<String> = violations.iter().map(|it| it["rule"].as_str().unwrap().to_owned()).collect();
    rules.dedup();
    run.exits(i32::from(!rules.is_empty()));
    rules
}

/// A repository whose `main` has a baseline, with the branch `change` checked out.
struct History(Fixture);

impl std::ops::Deref for History {
    type Target = Fixture;

    fn deref(&self) -> &Fixture {
        &self.0
    }
}

impl History {
    fn adopt(mode: &str) -> History {
        let history = History(project(MAIN));
        history.commit("Start");
        history.git(&["switch", "-qc", "change"]);
        history.baseline(&["update", mode], &main()).exits(0);
        history.land();
        history
    }

    fn land(&self) {
        self.commit("Land");
        self.git(&["branch", "-f", "main"]);
    }

    /// Runs a `baseline` command with `report` as its measurement.
    fn baseline(&self, arguments: &[&str], report: &Value) -> Run {
        let path = self.outside.path().join("report.json");
        std::fs::write(&path, report.to_string()).unwrap();
        self.deployproof(&[&["baseline"], arguments, &["--from", path.to_str().unwrap()]].concat())
    }

    fn admit(&self, digest: &str) {
        let arguments = ["admit", &id("new"), "--class", "UNREACHABLE", "--reason", "unused", "--digest", digest];
        self.baseline(&arguments, &coming()).exits(0);
    }

    fn certify(&self) {
        self.baseline(&["certify", "--reason", "migration"], &coming()).exits(0);
    }

    fn add_new_function(&self) {
        self.write("src/lib.rs", [MAIN, NEW].concat());
    }

    #[track_caller]
    fn broken(&self, report: &Value) -> Vec<String> {
        rules(self.baseline(&["check", "--base", "main", "--json"], report))
    }

    #[track_caller]
    fn updated(&self, report: &Value) -> Vec<String> {
        self.baseline(&["update", "--base", "main"], report).exits(0);
        self.broken(report)
    }

    /// Makes the coming change, with `report` as its measurement.
    #[track_caller]
    fn consume(&self, report: &Value) -> Vec<String> {
        self.add_new_function();
        self.updated(report)
    }

    /// Edits a ledger by hand: its header is the first of `lines`.
    fn edit(&self, ledger: &str, edit: impl FnOnce(&mut Vec<Value>)) {
        let mut lines: Vec<Value> = self.read(ledger).lines().map(|line| line.parse().unwrap()).collect();
        edit(&mut lines);
        self.write(ledger, lines.iter().map(|line| format!("{line}\n")).collect::<String>());
    }
}
