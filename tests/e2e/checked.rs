//! One `check` of a fixture, kept so that several tests can each read their part of it.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

use crate::support::{BINARY, Fixture, Run};

/// The two mutants of one `+`.
pub const KILLED: [&str; 2] = ["killed"; 2];
pub const SURVIVED: [&str; 2] = ["survived"; 2];
pub const NOT_COMPILED: [&str; 2] = ["not_compiled"; 2];
pub const NEEDS_VERIFY: [&str; 2] = ["needs_verify"; 2];
pub const NONE: [&str; 0] = [];

pub struct Checked {
    pub run: Run,
    pub report: Value,
}

/// A check of arithmetic alone, which keeps the expected verdicts few.
pub fn arithmetic(fixture: &Fixture, arguments: &[&str]) -> Command {
    let mut command = fixture.program(BINARY);
    command.args(["check", "--json", "--operators=arithmetic"]).args(arguments);
    command
}

/// Every file and link in and beside the project, apart from our cache and reports.
fn snapshot(fixture: &Fixture) -> BTreeMap<PathBuf, Vec<u8>> {
    let is_users = |entry: &walkdir::DirEntry| !["cache", ".deployproof"].iter().any(|ours| entry.file_name() == *ours);
    let entries = walkdir::WalkDir::new(fixture.outside.path()).into_iter().filter_entry(is_users);
    let content = |path: PathBuf| match fs::read_link(&path) {
        Ok(target) => (path, target.into_os_string().into_encoded_bytes()),
        Err(_) => (path.clone(), fs::read(path).unwrap_or_default()),
    };
    entries.map(|entry| content(entry.unwrap().into_path())).collect()
}

impl Checked {
    /// Fails if the run changes any of the user's files.
    pub fn of(fixture: &Fixture, command: &mut Command) -> Checked {
        let before = snapshot(fixture);
        let run = Run::of(command);
        let after = snapshot(fixture);
        let changed: Vec<_> =
            before.keys().chain(after.keys()).filter(|path| before.get(*path) != after.get(*path)).collect();
        assert!(changed.is_empty(), "changed {changed:?}");
        Checked { report: run.json(), run }
    }

    #[track_caller]
    pub fn list(&self, key: &str) -> &[Value] {
        let section = &self.report["mutation_testing"];
        assert!(section["collection_error"].is_null(), "{}", section["collection_error"].as_str().unwrap());
        section[key].as_array().unwrap_or_else(|| panic!("{}", self.run))
    }

    pub fn mutants(&self, function: &str) -> Vec<&Value> {
        self.list("mutants").iter().filter(|mutant| mutant["function"] == function).collect()
    }

    /// The status of each mutant of `function`, or the reason if it was skipped.
    pub fn verdicts(&self, function: &str) -> Vec<&str> {
        let key = |mutant: &Value| if mutant["status"] == "skipped" { "reason" } else { "status" };
        self.mutants(function).into_iter().map(|mutant| mutant[key(mutant)].as_str().unwrap()).collect()
    }

    /// The line and name of each construct in `file` that is listed as not mutated.
    pub fn left_alone(&self, file: &str) -> Vec<(u64, &str)> {
        let own = self.list("skipped_constructs").iter().filter(|construct| construct["file"] == file);
        own.map(|construct| (construct["line"].as_u64().unwrap(), construct["construct"].as_str().unwrap())).collect()
    }
}

/// A function with one `+`.
pub fn sum(name: &str) -> String {
    format!("pub fn {name}(a: u32, b: u32) -> u32 {{ a + b }}\n")
}

/// That function with a test, which also runs `more`.
pub fn tested_sum(name: &str, more: &str) -> String {
    format!("{}#[test]\nfn tests_{name}() {{ {more} assert_eq!({name}(5, 3), 8); }}\n", sum(name))
}
