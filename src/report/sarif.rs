//! SARIF 2.1.0, for code scanning. A result's fingerprint is its mutant's id or its finding's fingerprint.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::wording;
use crate::base::model::{Finding, Judged, LostKill, Mutant, Report, ReportStatus, Scanner, Severity, Status};
use crate::base::text::{counted, harmless_text};

const SCHEMA: &str = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
/// GitHub rejects a run that has more.
const MAX_RESULTS: usize = 25_000;

#[derive(Serialize)]
struct Log<'a> {
    #[serde(rename = "$schema")]
    schema: &'static str,
    version: &'static str,
    runs: [Run<'a>; 1],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Run<'a> {
    tool: Value,
    column_kind: &'static str,
    invocations: [Value; 1],
    properties: Value,
    results: Vec<Alert<'a>>,
}

struct Rule<'a> {
    id: String,
    title: &'a str,
    help: &'a str,
    security_severity: Option<&'static str>,
}

struct Alert<'a> {
    rule: Rule<'a>,
    is_error: bool,
    file: &'a str,
    region: Option<Value>,
    message: String,
    fingerprint: &'a str,
}

/// One at a time: as a tree of values, each result takes several kilobytes.
impl Serialize for Alert<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        result(self).serialize(serializer)
    }
}

pub fn render(report: &Report) -> Result<String> {
    let measurement = &report.mutation_testing.measurement;
    let findings = report.scans.findings();
    let lost_kills = measurement.lost_kills.iter().filter(|lost| lost.accepted.is_none()).map(of_lost_kill);
    let survivors = measurement.mutants.iter().filter(|judged| judged.outcome.is_survivor()).map(of_survivor);
    let mut alerts = lost_kills.chain(findings.iter().map(of_finding)).chain(survivors);

    let results: Vec<Alert> = alerts.by_ref().take(MAX_RESULTS).collect();
    let rules: BTreeMap<&str, &Rule> = results.iter().map(|alert| (alert.rule.id.as_str(), &alert.rule)).collect();
    let rules: Vec<Value> = rules.into_values().map(rule).collect();
    let mut notes = [wording::notes(report), wording::omissions(report)].concat();
    let dropped = alerts.count();
    notes.extend((dropped > 0).then(|| format!("No room for {}", counted(dropped, "more result"))));
    let error =
        report.summary.collection_error.iter().map(|error| json!({"level": "error", "message": message(error)}));
    let notes = notes.iter().map(|note| json!({"level": "note", "message": message(note)}));
    let run = Run {
        tool: json!({"driver": {"name": "deployproof", "version": report.version, "rules": rules}}),
        column_kind: "unicodeCodePoints",
        invocations: [json!({
            "executionSuccessful": report.status != ReportStatus::Error,
            "exitCode": report.status.exit_code(),
            "exitCodeDescription": report.verdict,
            "toolExecutionNotifications": Vec::from_iter(error.chain(notes)),
        })],
        properties: json!({"tier": wording::tier(report), "mutationScore": report.summary.mutation_score}),
        results,
    };
    Ok(serde_json::to_string(&Log { schema: SCHEMA, version: "2.1.0", runs: [run] })? + "\n")
}

fn of_survivor(judged: &Judged) -> Alert<'_> {
    let (id, title, help) = match judged.outcome.status {
        Status::NoCoverage => ("mutation/no-coverage", "No test runs this code", "Add a test that reaches it."),
        _ => ("mutation/survived", "The tests pass when this code is changed", "Add a test that the change fails."),
    };
    let message = wording::survivor(judged, wording::state(&judged.outcome), wording::advice(judged));
    of_mutant(&judged.mutant, Rule { id: id.to_owned(), title, help, security_severity: None }, message)
}

fn of_lost_kill(lost: &LostKill) -> Alert<'_> {
    let (title, help) = ("A changed test no longer notices a change here", wording::LOST_KILL_ADVICE);
    let rule = Rule { id: "mutation/lost-kill".to_owned(), title, help, security_severity: None };
    Alert { is_error: true, ..of_mutant(&lost.mutant, rule, wording::lost_kill(lost)) }
}

fn of_mutant<'a>(mutant: &'a Mutant, rule: Rule<'a>, message: String) -> Alert<'a> {
    let Mutant { line, column, end_line, end_column, .. } = mutant;
    let region = json!({"startLine": line, "startColumn": column, "endLine": end_line, "endColumn": end_column});
    Alert { rule, is_error: false, file: mutant.file.as_str(), region: Some(region), message, fingerprint: &mutant.id }
}

fn of_finding(finding: &Finding) -> Alert<'_> {
    let security_severity = match finding.severity {
        Severity::Critical => Some("9.5"),
        Severity::High => Some("8.0"),
        Severity::Medium => Some("5.5"),
        Severity::Low => Some("2.0"),
        Severity::Warning | Severity::Unknown => None,
    };
    let prefix = if finding.scanner == Scanner::History { "history/" } else { "" };
    let (title, help) = (finding.scanner.finding_title(), finding.advice.as_str());
    Alert {
        rule: Rule { id: format!("{prefix}{}", finding.rule), title, help, security_severity },
        is_error: finding.fails_gate,
        file: &finding.file,
        region: finding.line.map(|line| json!({"startLine": line, "startColumn": finding.column.unwrap_or(1)})),
        message: wording::finding(finding),
        fingerprint: &finding.fingerprint,
    }
}

fn rule(Rule { id, title, help, security_severity }: &Rule) -> Value {
    let mut rule =
        json!({"id": id, "shortDescription": message(title), "fullDescription": message(title), "help": message(help)});
    if let Some(severity) = security_severity {
        rule["properties"] = json!({"tags": ["security"], "security-severity": severity});
    }
    rule
}

fn result(alert: &Alert) -> Value {
    let mut location = json!({"artifactLocation": {"uri": uri(alert.file), "uriBaseId": "%SRCROOT%"}});
    if let Some(region) = &alert.region {
        location["region"] = region.clone();
    }
    json!({
        "ruleId": alert.rule.id,
        "level": if alert.is_error { "error" } else { "warning" },
        "message": message(&alert.message),
        "locations": [{"physicalLocation": location}],
        "partialFingerprints": {"deployproof/v1": alert.fingerprint},
    })
}

/// In a SARIF message, braces are placeholders and `[text](target)` is a link.
fn message(text: &str) -> Value {
    json!({"text": harmless_text(text).replace('{', "{{").replace('}', "}}").replace("](", "] (")})
}

fn uri(path: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte);
    path.bytes()
        .map(|byte| if is_plain(byte) { char::from(byte).to_string() } else { format!("%{byte:02X}") })
        .collect()
}
