//! One HTML file that needs nothing else. The page holds the data as JSON, and its script puts text only into text nodes.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};

use super::sources::{Position, Source};
use super::suggested_tests::SuggestedTests;
use super::{gap, wording};
use crate::base::model::{Judged, Mutant, Reason, Report, Status};
use crate::base::text::{harmless_text, is_unsafe};
use crate::gate;

const PAGE: &str = include_str!("page.html");
const STYLE: &str = include_str!("style.css");
const SCRIPT: &str = concat!(
    include_str!("shared.js"),
    include_str!("colours.js"),
    include_str!("overview.js"),
    include_str!("source.js")
);

#[derive(Serialize)]
struct Data<'a> {
    run: Value,
    files: Vec<File<'a>>,
}

#[derive(Serialize)]
struct File<'a> {
    path: &'a str,
    score: Option<f64>,
    warning: &'a Option<String>,
    lines: Vec<String>,
    mutants: Vec<Mark<'a>>,
}

#[derive(Serialize)]
struct Mark<'a> {
    id: &'a str,
    /// Which filter shows it.
    kind: &'static str,
    span: [Position; 2],
    function: &'a str,
    description: String,
    state: &'static str,
    change: Vec<String>,
    /// Set if `change` had to be cut.
    whole_change: Option<Vec<String>>,
    facts: Vec<(&'static str, String)>,
    /// Its place among the suggested tests.
    test: Option<usize>,
}

pub fn render(report: &Report, sources: &[Source]) -> Result<String> {
    let testing = &report.mutation_testing;
    let suggested = SuggestedTests::of(testing);
    let numbered = testing.synthesized_tests.iter().enumerate();
    let tests: HashMap<&str, usize> =
        numbered.flat_map(|(index, test)| test.kills.iter().map(move |id| (id.as_str(), index))).collect();
    let files: Vec<File> = sources.iter().map(|source| file(source, &suggested, &tests)).collect();
    // `<` occurs only in strings, where this spells the same text and cannot end the element.
    let data = serde_json::to_string(&Data { run: run(report), files })?.replace('<', "\\u003c");
    let page = PAGE.replacen("{style}", STYLE, 1).replacen("{script}", SCRIPT, 1);
    Ok(page.replacen("{data}", &data, 1))
}

fn run(report: &Report) -> Value {
    let testing = &report.mutation_testing;
    let gates = report.gates.iter().map(|gate| {
        let label = gate.status.to_string();
        json!({"name": wording::gate(gate.name), "status": gate.status, "label": label, "detail": gate.detail})
    });
    let lost_kills = testing.measurement.lost_kills.iter().map(|lost| {
        let title = format!("Lost kill at {}", wording::place(&lost.mutant));
        json!({"title": title, "fails": lost.accepted.is_none(), "text": harmless_text(&wording::lost_kill(lost))})
    });
    let findings = report.scans.findings().into_iter().map(|finding| {
        let title = format!("{} at {}", finding.scanner.finding_title(), wording::finding_place(&finding));
        json!({"title": title, "fails": finding.fails_gate, "text": harmless_text(&wording::finding(&finding))})
    });
    let tests = testing.synthesized_tests.iter().map(|test| {
        json!({"caption": format!("For {}. It {}.", test.destination, wording::PINS_BEHAVIOUR), "code": test.test_code})
    });
    let gaps = gap::all(testing).into_iter().map(|gap| {
        let (mutant, ids) = (&gap.lead.mutant, Vec::from_iter(gap.mutants().map(|it| it.mutant.short_id())));
        let [headline, advice] = [gap.headline(), gap.advice().to_string()].map(|text| harmless_text(&text));
        json!({"id": gap.gap.short_id(), "file": mutant.file, "line": mutant.line, "headline": headline, "advice": advice, "mutants": ids})
    });
    let constructs =
        testing.skipped_constructs.iter().map(|it| format!("{}:{}: {}: {}", it.file, it.line, it.construct, it.reason));
    let excluded = testing.measurement.mutants.iter().filter(|it| it.outcome.reason == Some(Reason::Excluded));
    let excluded: BTreeSet<String> = excluded
        .map(|it| format!("{}: {}", it.mutant.file, it.outcome.explanation.as_deref().unwrap_or_default()))
        .collect();
    json!({
        "gaps": Vec::from_iter(gaps),
        "leftOut": Vec::from_iter(constructs.chain(excluded).chain(report.scope.notices.clone()).map(|it| harmless_text(&it))),
        "status": report.status,
        "label": report.status.to_string(),
        "verdict": report.verdict,
        "tier": wording::tier(report),
        "scope": wording::scope(&report.scope),
        "seconds": testing.duration_seconds,
        "score": testing.score,
        "threshold": testing.threshold,
        "error": testing.collection_error.as_deref().map(harmless_text),
        "gates": Vec::from_iter(gates),
        "findings": Vec::from_iter(lost_kills.chain(findings)),
        "notes": Vec::from_iter(wording::notes(report).into_iter().chain(wording::omissions(report))),
        "tests": Vec::from_iter(tests),
    })
}

fn file<'a>(source: &'a Source, suggested: &SuggestedTests, tests: &HashMap<&str, usize>) -> File<'a> {
    let detected = source.mutants.iter().filter(|judged| judged.outcome.status.is_detected()).count();
    let missed = source.mutants.iter().filter(|judged| judged.outcome.is_survivor()).count();
    // One character for one, so that the columns hold.
    let lines = source.lines.iter().map(|line| line.replace(is_unsafe, "\u{fffd}"));
    let marks = source.mutants.iter().map(|judged| Mark {
        id: judged.mutant.short_id(),
        kind: kind(judged),
        span: source.span(&judged.mutant),
        function: &judged.mutant.function,
        description: harmless_text(&judged.mutant.description),
        state: wording::state(&judged.outcome),
        change: wording::change(&judged.mutant),
        whole_change: whole_change(&judged.mutant),
        facts: facts(judged, suggested),
        test: tests.get(judged.mutant.id.as_str()).copied(),
    });
    File {
        path: source.file.as_str(),
        score: gate::score(detected, detected + missed),
        warning: &source.warning,
        lines: lines.collect(),
        mutants: marks.collect(),
    }
}

fn whole_change(mutant: &Mutant) -> Option<Vec<String>> {
    let sides = [('-', &mutant.original_code), ('+', &mutant.mutated_code)];
    let lines =
        sides.into_iter().flat_map(|(sign, code)| code.lines().map(move |it| format!("{sign} {}", harmless_text(it))));
    wording::change(mutant).iter().any(|line| line.contains('…')).then(|| lines.collect())
}

fn kind(Judged { outcome, .. }: &Judged) -> &'static str {
    match outcome.status {
        Status::Killed => "killed",
        Status::TimedOut => "timeout",
        Status::Survived if outcome.is_survivor() => "survived",
        Status::NoCoverage if outcome.is_survivor() => "unreached",
        Status::Survived | Status::NoCoverage => "admitted",
        Status::Error => "error",
        Status::Unviable | Status::NotCompiled | Status::Skipped => "other",
    }
}

fn facts(judged: &Judged, suggested: &SuggestedTests) -> Vec<(&'static str, String)> {
    let outcome = &judged.outcome;
    let facts = [
        ("Why", outcome.explanation.clone()),
        ("Killed by", wording::killed_by(outcome)),
        ("Run by", wording::reached_by(outcome)),
        ("Admitted", outcome.admitted.clone()),
        ("To do", outcome.is_survivor().then(|| wording::advice(judged).to_owned())),
        ("No test", suggested.obstacle(judged).map(str::to_owned)),
    ];
    facts.into_iter().filter_map(|(label, fact)| Some((label, harmless_text(&fact?)))).collect()
}
