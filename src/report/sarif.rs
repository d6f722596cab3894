//! SARIF 2.1.0, for code scanning. It has a result for each gap, lost kill and finding.

use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::gap::{self, ShownGap};
use super::wording;
use crate::base::collections::next_ordinal;
use crate::base::model::{Finding, LostKill, Mutant, Report, ReportStatus, Scanner, Severity, Status};
use crate::base::text::{counted, harmless_text};

const SCHEMA: &str = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
/// GitHub rejects a run that has more.
const MAX_RESULTS: usize = 25_000;
/// Of a run that it accepts, GitHub keeps only this many results, the most severe.
const KEPT_BY_GITHUB: usize = 5_000;
/// The help of a rule whose results call for different remedies.
const SEE_EACH_RESULT: &str = "Each result's message says what to do.";

#[derive(Serialize)]
struct Log<'a> {
    #[serde(rename = "$schema")]
    schema: &'static str,
    version: &'static str,
    runs: [SarifRun<'a>; 1],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct SarifRun<'a> {
    tool: Value,
    column_kind: &'static str,
    invocations: [Value; 1],
    properties: Value,
    results: Vec<Alert<'a>>,
}

#[derive(Clone)]
struct SarifRule<'a> {
    id: String,
    title: &'a str,
    help: &'a str,
    severity: Severity,
}

struct Alert<'a> {
    rule: SarifRule<'a>,
    is_error: bool,
    file: &'a str,
    region: Option<Value>,
    message: String,
    fingerprint: String,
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
    let lost_kills = measurement.open_lost_kills().map(of_lost_kill);
    let gaps = gap::shown(&report.mutation_testing);
    let mut alerts = lost_kills.chain(findings.iter().map(of_finding)).chain(gaps.iter().map(of_gap));

    let mut results: Vec<Alert> = alerts.by_ref().take(MAX_RESULTS).collect();
    split_rules_by_severity(&mut results);
    number_repeated_fingerprints(&mut results);
    let rules = rules(&results);
    let mut notes = [wording::notes(report), wording::omissions(report)].concat();
    let dropped = alerts.count();
    notes.extend((dropped > 0).then(|| format!("No room for {}", counted(dropped, "more result"))));
    notes.extend(
        (results.len() > KEPT_BY_GITHUB).then(|| format!("GitHub keeps only {KEPT_BY_GITHUB} of these results")),
    );
    let error =
        report.summary.collection_error.iter().map(|error| json!({"level": "error", "message": message(error)}));
    let notes = notes.iter().map(|note| json!({"level": "note", "message": message(note)}));
    let run = SarifRun {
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

/// GitHub reads a severity from the rule alone, so results milder than a rule's worst get a rule of their own.
fn split_rules_by_severity(results: &mut [Alert]) {
    let worst = results.iter().map(|it| (it.rule.id.clone(), it.rule.severity)).into_grouping_map().max();
    for Alert { rule, .. } in results.iter_mut().filter(|alert| alert.rule.severity < worst[&alert.rule.id]) {
        rule.id += &format!("/{}", rule.severity.to_string().to_lowercase());
    }
}

/// Equal code in one file has one fingerprint, so that it is accepted at once. Code scanning needs them told apart.
fn number_repeated_fingerprints(results: &mut [Alert]) {
    let mut seen = BTreeMap::new();
    for alert in results {
        let earlier = next_ordinal(&mut seen, (alert.fingerprint.clone(), alert.rule.id.clone(), alert.file));
        alert.fingerprint.extend((earlier > 0).then(|| format!(":{}", earlier + 1)));
    }
}

fn rules(results: &[Alert]) -> Vec<Value> {
    let mut rules: BTreeMap<&str, SarifRule> = BTreeMap::new();
    for Alert { rule, .. } in results {
        let known = rules.entry(&rule.id).or_insert_with(|| rule.clone());
        if known.help != rule.help {
            known.help = SEE_EACH_RESULT;
        }
    }
    rules.values().map(rule).collect()
}

fn of_gap<'a>(gap: &ShownGap<'a>) -> Alert<'a> {
    let (id, title, help) = match gap.lead.outcome.status {
        Status::NoCoverage => ("mutation/no-coverage", "No test runs this code", "Add a test that reaches it."),
        _ => ("mutation/survived", "The tests pass when this code is changed", "Add a test that the change fails."),
    };
    of_mutant(&gap.lead.mutant, SarifRule { id: id.to_owned(), title, help, severity: Severity::Unknown }, gap.text())
}

fn of_lost_kill(lost: &LostKill) -> Alert<'_> {
    let (title, help) = ("A changed test no longer notices a change here", wording::LOST_KILL_ADVICE);
    let rule = SarifRule { id: "mutation/lost-kill".to_owned(), title, help, severity: Severity::Unknown };
    Alert { is_error: true, ..of_mutant(&lost.mutant, rule, wording::lost_kill(lost)) }
}

fn of_mutant<'a>(mutant: &'a Mutant, rule: SarifRule<'a>, message: String) -> Alert<'a> {
    let Mutant { line, column, end_line, end_column, .. } = mutant;
    let region = json!({"startLine": line, "startColumn": column, "endLine": end_line, "endColumn": end_column});
    Alert {
        rule,
        is_error: false,
        file: mutant.file.as_str(),
        region: Some(region),
        message,
        fingerprint: mutant.id.clone(),
    }
}

fn of_finding(finding: &Finding) -> Alert<'_> {
    let prefix = if finding.scanner == Scanner::History { "history/" } else { "" };
    let (title, help) = (finding.scanner.finding_title(), finding.advice.as_str());
    Alert {
        rule: SarifRule { id: format!("{prefix}{}", finding.rule), title, help, severity: finding.severity },
        is_error: finding.fails_gate,
        file: &finding.file,
        region: finding.line.map(|line| json!({"startLine": line, "startColumn": finding.column.unwrap_or(1)})),
        message: wording::finding(finding),
        fingerprint: finding.fingerprint.clone(),
    }
}

fn rule(SarifRule { id, title, help, severity }: &SarifRule) -> Value {
    let security_severity = match severity {
        Severity::Critical => Some("9.5"),
        Severity::High => Some("8.0"),
        Severity::Medium => Some("5.5"),
        Severity::Low => Some("2.0"),
        Severity::Warning | Severity::Unknown => None,
    };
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
        // GitHub reads only the second. Left out, it becomes a hash of the line, which a line's results would share.
        "partialFingerprints": {"deployproof/v1": alert.fingerprint, "primaryLocationLineHash": alert.fingerprint},
    })
}

/// In a SARIF message, braces are placeholders and `[text](target)` is a link.
fn message(text: &str) -> Value {
    json!({"text": harmless_text(text).replace('{', "{{").replace('}', "}}").replace("](", "] (")})
}

fn uri(path: &str) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    utf8_percent_encode(path, ESCAPED).to_string()
}
