//! Turns rustdoc's report on doctests that we kept, and did not run, into named test binaries.
//!
//! Our runner fails every doctest and prints a number. Rustdoc shows that output under the doctest's name, except for
//! one that should panic, which it passes in silence, and for the merged binary, whose output stands by itself.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};

use super::binaries::{Harness, TestBinary};
use super::shims::{Call, DOCTEST_TAG, MERGED_NUMBER_VARIABLE};
use crate::rust::cargo::Workspace;

#[derive(Debug, Default, PartialEq)]
struct Said {
    named: BTreeMap<u32, String>,
    /// Doctests that ran and passed.
    silent: Vec<String>,
    /// What it said of those that failed without reaching our runner.
    broken: Vec<String>,
}

fn tag_in(text: &str) -> Option<u32> {
    text.split_once(DOCTEST_TAG)?.1.split_whitespace().next()?.parse().ok()
}

fn read(report: &str) -> Said {
    let mut said = Said::default();
    let passed = report.lines().filter_map(|line| line.strip_prefix("test ")?.strip_suffix(" ... ok"));
    said.silent =
        passed.filter(|name| name.ends_with(')') || name.ends_with("should panic")).map(str::to_owned).collect();
    for section in report.split("\n---- ").skip(1) {
        let (name, output) = section.split_once(" stdout ----").unwrap_or((section, ""));
        let output = output.split("\nfailures:\n").next().unwrap_or(output);
        match tag_in(output) {
            Some(number) => drop(said.named.insert(number, name.to_owned())),
            None => said.broken.push(format!("doctest `{name}` fails on the unchanged code:\n{}", output.trim())),
        }
    }
    said
}

/// `errors` is what Cargo and rustdoc printed to standard error.
pub(super) fn doctest_binaries(
    workspace: &Workspace,
    report: &str,
    errors: &str,
    mut calls: Vec<Call>,
) -> Result<Vec<TestBinary>> {
    let mut said = read(report);
    if let Some(first) = said.broken.first() {
        bail!("{first}");
    }
    let merged: Vec<u32> = errors.lines().filter_map(tag_in).collect();
    let is_unnamed = |call: &&Call| !said.named.contains_key(&call.number) && !merged.contains(&call.number);
    ensure!(calls.iter().filter(is_unnamed).count() >= said.silent.len(), "rustdoc ran doctests without our runner");
    calls.sort_by_key(|call| call.environment.get(MERGED_NUMBER_VARIABLE).and_then(|it| it.parse::<u32>().ok()));
    said.silent.sort();
    let mut binaries: Vec<TestBinary> = Vec::new();
    for call in calls {
        let (name, harness) = match said.named.remove(&call.number) {
            Some(name) => (name, Harness::Doctest { should_panic: false }),
            None if merged.contains(&call.number) => ("doctests".to_owned(), Harness::MergedDoctests),
            None => (take_name(&call, &mut said.silent), Harness::Doctest { should_panic: true }),
        };
        let package = call.environment.get("CARGO_PKG_NAME").and_then(|name| workspace.member(name));
        let package = package.with_context(|| format!("Cargo does not say which package has the doctest `{name}`"))?;
        binaries.push(TestBinary::new(call, package, name, harness));
    }
    binaries.sort_by(|left, right| (&left.package, &left.name).cmp(&(&right.package, &right.name)));
    Ok(binaries)
}

/// Rustdoc wraps a doctest in a function that it names after the file and line, unless the doctest has a `main`.
/// Merged ones are numbered in the order of their names, and come after all others here.
fn take_name(call: &Call, names: &mut Vec<String>) -> String {
    let symbol = |name: &str| -> Option<String> {
        let file = name.split(" - ").next()?.replace(|character: char| !character.is_alphanumeric(), "_");
        Some(format!("_doctest_main_{file}_{}_", name.rsplit_once("(line ")?.1.split(')').next()?))
    };
    let at = if names.len() == 1 || call.environment.contains_key(MERGED_NUMBER_VARIABLE) {
        names.first().map(|_| 0)
    } else {
        let program = std::fs::read(&call.program).unwrap_or_default();
        let program = String::from_utf8_lossy(&program);
        names.iter().position(|name| symbol(name).is_some_and(|symbol| program.contains(&symbol)))
    };
    at.map_or_else(|| "a doctest that should panic".to_owned(), |at| names.remove(at))
}

/// A word that selects this doctest wherever its lines move, if its name has one. Rustdoc splits filters at blanks.
pub fn doctest_filter(name: &str) -> Option<&str> {
    name.split_once("(line ")?.0.split_whitespace().rfind(|word| *word != "-")
}

#[test]
fn a_filter_outlives_moved_lines() {
    assert_eq!(doctest_filter("src/lib.rs - Cart::total (line 7)"), Some("Cart::total"));
    assert_eq!(doctest_filter("src/lib.rs - (line 7)"), Some("src/lib.rs"));
    assert_eq!(doctest_filter("doctests"), None);
}
