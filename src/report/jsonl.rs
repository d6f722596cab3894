//! One JSON object a line for each thing to put right, and then the verdict: what a program needs to act, and no more.

use anyhow::Result;
use serde_json::{Value, json};

use super::suggested_tests::SuggestedTests;
use super::{gap, json, wording};
use crate::base::model::{Mutant, Operator, Report};

pub fn render(report: &Report) -> Result<String> {
    let testing = &report.mutation_testing;
    let mut lines = Vec::new();
    for finding in report.scans.findings().iter().filter(|finding| finding.fails_gate) {
        lines.push(json!({
            "type": "finding",
            "file": finding.file,
            "line": finding.line,
            "message": finding.sentence(),
            "fix": finding.advice,
        }));
    }
    for lost in testing.measurement.open_lost_kills() {
        let mut line = about("lost_kill", &lost.mutant, wording::was_killed_by(lost));
        line["extend"] = json!(lost.was_killed_by.first());
        lines.push(line);
    }
    let suggested = SuggestedTests::of(testing);
    for gap in gap::shown(testing) {
        let mut line = about("gap", &gap.lead.mutant, gap.headline());
        line["id"] = json!(gap.gap.short_id());
        line["kind"] = json!(gap.gap.kind);
        line["minor"] = json!(gap.gap.minor);
        line["why"] = json!(gap.lead.outcome.explanation);
        line["fix"] = json!(gap.advice());
        line["extend"] = json!(gap.mutants().find_map(|judged| judged.outcome.reached_by.first()));
        line["test"] = json!(suggested.test(gap.lead).map(|test| &test.test_code));
        lines.push(line);
    }
    lines.push(json!({
        "type": "verdict",
        "status": report.status,
        "score": testing.score,
        "message": report.verdict,
        "error": testing.collection_error,
    }));
    Ok(lines.into_iter().map(|line| json::no_command(&without_nulls(line).to_string()) + "\n").collect())
}

fn about(kind: &str, mutant: &Mutant, message: String) -> Value {
    // A replaced body is described whole, and its old text may be long.
    let edit = if mutant.operator == Operator::FunctionBody {
        mutant.description.clone()
    } else {
        wording::change(mutant).join("\n")
    };
    json!({
        "type": kind,
        "file": mutant.file,
        "line": mutant.line,
        "column": mutant.column,
        "message": message,
        "edit": edit,
        "check": format!("deployproof check --mutant {}", mutant.short_id()),
    })
}

fn without_nulls(mut line: Value) -> Value {
    if let Value::Object(keys) = &mut line {
        keys.retain(|_, value| !value.is_null());
    }
    line
}
