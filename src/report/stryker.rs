//! The mutation-testing-report-schema JSON, which Stryker's viewers and dashboard read.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};

use super::sources::{Position, Source};
use super::wording;
use crate::base::model::{Judged, Reason, Report, Status};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Document<'a> {
    framework: Value,
    schema_version: &'static str,
    thresholds: Value,
    config: Value,
    files: BTreeMap<&'a str, File<'a>>,
    test_files: BTreeMap<&'a str, Value>,
}

#[derive(Serialize)]
struct File<'a> {
    language: &'static str,
    source: String,
    mutants: Vec<Entry<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Entry<'a> {
    id: &'a str,
    mutator_name: &'static str,
    description: &'a str,
    replacement: &'a str,
    location: Location,
    status: &'static str,
    status_reason: String,
    killed_by: Vec<String>,
    covered_by: Vec<String>,
}

#[derive(Serialize)]
struct Location {
    start: Position,
    end: Position,
}

/// Test names by package. The schema groups tests by file or class, and a package is the nearest that we know.
type Tests<'a> = BTreeMap<&'a str, BTreeSet<&'a str>>;

pub fn render(report: &Report, sources: &[Source]) -> Result<String> {
    let mut tests = Tests::new();
    let mut files: BTreeMap<&str, File> = BTreeMap::new();
    for source in sources {
        let mutants: Vec<Entry> = source.mutants.iter().map(|judged| entry(judged, source, &mut tests)).collect();
        let (language, comment) = if source.file.as_str().ends_with(".py") { ("python", "#") } else { ("rust", "//") };
        let warning: String = source.warning.iter().map(|warning| format!("{comment} {warning}\n")).collect();
        let text = source.lines.join("\n") + "\n" + &warning;
        files.insert(source.file.as_str(), File { language, source: text, mutants });
    }
    let test_files = tests.into_iter().map(|(package, names)| {
        let tests: Vec<Value> = names.iter().map(|name| json!({"id": test_id(package, name), "name": name})).collect();
        (package, json!({"tests": tests}))
    });
    let threshold: u8 = report.summary.threshold.ceil().clamp(0.0, 100.0) as u8;
    let document = Document {
        framework: json!({"name": "deployproof", "version": report.version}),
        schema_version: "2",
        thresholds: json!({"high": threshold, "low": threshold}),
        config: json!({"tier": wording::tier(report), "status": report.status, "verdict": report.verdict}),
        files,
        test_files: test_files.collect(),
    };
    Ok(serde_json::to_string(&document)? + "\n")
}

fn test_id(package: &str, name: &str) -> String {
    format!("{package} {name}")
}

fn entry<'a>(judged: &'a Judged, source: &Source, tests: &mut Tests<'a>) -> Entry<'a> {
    let Judged { mutant, outcome } = judged;
    let package = outcome.killed_in.as_deref().unwrap_or(&mutant.package);
    let mut ids = |names: &'a [String]| -> Vec<String> {
        names.iter().for_each(|name| _ = tests.entry(package).or_default().insert(name));
        names.iter().map(|name| test_id(package, name)).collect()
    };
    let killed_by = ids(&outcome.killed_by);
    let covered_by = if killed_by.is_empty() { ids(&outcome.reached_by) } else { killed_by.clone() };
    let status = match outcome.status {
        Status::Killed => "Killed",
        Status::TimedOut => "Timeout",
        Status::Survived if outcome.is_survivor() => "Survived",
        Status::NoCoverage if outcome.is_survivor() => "NoCoverage",
        Status::Unviable => "CompileError",
        Status::Error => "RuntimeError",
        Status::Skipped if outcome.reason == Some(Reason::NotRun) => "Pending",
        Status::Survived | Status::NoCoverage | Status::Skipped | Status::NotCompiled => "Ignored",
    };
    let [start, end] = source.span(mutant);
    Entry {
        id: &mutant.id,
        mutator_name: mutant.operator.as_str(),
        description: &mutant.description,
        replacement: &mutant.replacement,
        location: Location { start, end },
        status,
        status_reason: wording::reason(outcome),
        killed_by,
        covered_by,
    }
}
