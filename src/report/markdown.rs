//! Markdown, for a pull request or GitHub's step summary. What fails the gate comes first.

use std::cmp::Reverse;

use itertools::Itertools;

use super::gap::{self, DESCRIBED, ShownGap};
use super::suggested_tests::SuggestedTests;
use super::wording;
use crate::base::model::{Finding, Gate, GateName, GateStatus, Judged, LostKill, Report};
use crate::base::text::{counted, harmless, harmless_text, markup};

/// GitHub refuses a step's whole summary if it is larger.
pub const STEP_SUMMARY_BYTES: usize = 1024 * 1024;
const ERROR_CHARACTERS: usize = 20_000;
const CLOSING_BYTES: usize = 200;

const ROWS: [(&str, &[GateName]); 7] = [
    ("Mutation testing", &[GateName::Mutation, GateName::LostKills]),
    ("Risky code (SAST)", &[GateName::Sast]),
    ("Secrets", &[GateName::Secrets]),
    ("Secrets in history", &[GateName::HistorySecrets]),
    ("Dependencies and CVEs", &[GateName::Dependencies, GateName::Advisories]),
    ("Symlinks", &[GateName::Symlinks]),
    ("Control flow and mocks", &[GateName::ControlFlow, GateName::Mocks]),
];

/// Leaves out the last items, and says so, where they would take it past `max_bytes`.
pub fn render(report: &Report, max_bytes: usize) -> String {
    let mut page = overview(report);
    let items = items(report);
    let mut section = "";
    for (index, (title, item)) in items.iter().enumerate() {
        if page.len() + item.len() + CLOSING_BYTES > max_bytes {
            page += &format!("\n_No room for {}; the log has them._\n", counted(items.len() - index, "more item"));
            break;
        }
        if section != *title {
            section = title;
            page += &format!("\n### {title}\n\n");
        }
        page += item;
    }
    page
}

fn overview(report: &Report) -> String {
    let testing = &report.mutation_testing;
    let mut page = format!(
        "## DeployProof Verification: {}\n\n{}\n\n**{}**\n\nScope: {}. Time: {:.2}s.\n\n",
        report.status,
        wording::tier(report),
        text(&report.verdict),
        text(&wording::scope(&report.scope)),
        testing.duration_seconds
    );
    page += "| Gate | Status | Metrics |\n|---|---|---|\n";
    for (title, names) in ROWS {
        let gates: Vec<&Gate> = names.iter().filter_map(|name| report.gate(*name)).collect();
        let Some(status) = gates.iter().map(|gate| gate.status).max() else { continue };
        let details = gates.iter().map(|gate| text(&gate.detail)).join("; ");
        let strong = if status >= GateStatus::Failed { "**" } else { "" };
        page += &format!("| {title} | {strong}{status}{strong} | {details} |\n");
    }
    if let Some(error) = &testing.collection_error {
        page += &format!("\n{}", fenced("text", &error.chars().take(ERROR_CHARACTERS).collect::<String>()));
    }
    page
}

/// Each item with the title of its section.
fn items(report: &Report) -> Vec<(&'static str, String)> {
    let testing = &report.mutation_testing;
    let findings = report.scans.findings().into_iter().sorted_by_key(|finding| Reverse(finding.severity));
    let (failing, other): (Vec<Finding>, Vec<Finding>) = findings.partition(|finding| finding.fails_gate);
    let suggested = SuggestedTests::of(testing);

    let mut items: Vec<(&str, String)> = Vec::new();
    items.extend(failing.iter().map(|one| ("Findings that fail the gate", finding(one))));
    items.extend(testing.measurement.lost_kills.iter().map(|lost| ("Lost kills", lost_kill(lost))));
    items.extend(gap::shown(testing).iter().map(|gap| ("Gaps in the tests", gap_block(gap, &suggested))));
    items.extend(other.iter().map(|one| ("Other findings", finding(one))));

    let mut notes = wording::notes(report);
    notes.extend(wording::omissions(report));
    items.extend(notes.iter().map(|note| ("Notes", format!("- {}\n", text(note)))));
    items
}

fn finding(finding: &Finding) -> String {
    format!(
        "- **{}** ({}) at {}: {}<br>To do: {}\n",
        finding.scanner.finding_title(),
        finding.severity,
        code(&wording::finding_place(finding)),
        text(&finding.sentence()),
        text(&finding.advice)
    )
}

fn lost_kill(lost: &LostKill) -> String {
    let next = match &lost.accepted {
        Some(reason) => format!("Accepted: {}", text(reason)),
        None => format!("To do: {}", text(wording::LOST_KILL_ADVICE)),
    };
    let change = fenced("diff", &wording::change(&lost.mutant).join("\n"));
    format!("{}: {}\n\n{change}\n{next}\n\n", code(&wording::place(&lost.mutant)), text(&wording::was_killed_by(lost)))
}

fn gap_block(gap: &ShownGap, suggested: &SuggestedTests) -> String {
    let Judged { mutant, outcome } = gap.lead;
    let function = markup(&mutant.function);
    let mut block = format!(
        "<details><summary><code>{}</code>: {}</summary>\n\n{}\n\n{}\n",
        markup(&wording::place(mutant)),
        markup(&gap.headline()).replace(&format!("`{function}`"), &format!("<code>{function}</code>")),
        text(&mutant.description),
        fenced("diff", &wording::change(mutant).join("\n"))
    );
    let facts = [
        ("Why", outcome.explanation.clone()),
        ("Run by", wording::reached_by(outcome)),
        ("Also", (!gap.others.is_empty()).then(|| gap.also(DESCRIBED).join("; "))),
        ("To do", Some(gap.advice())),
        ("No test", suggested.obstacle(gap.lead).map(str::to_owned)),
        ("Patch", Some(format!("`deployproof show {}`", mutant.short_id()))),
        ("Accept", Some(format!("`{}`", gap.accept_command()))),
    ];
    block.extend(facts.iter().filter_map(|(label, fact)| Some(format!("- {label}: {}\n", text(fact.as_ref()?)))));
    for test in suggested.tests(gap) {
        let (place, source) = (code(&test.destination), fenced("rust", &test.test_code));
        block += &format!("\nThis test, for {place}, {}.\n\n{source}", wording::PINS_BEHAVIOUR);
    }
    block + "\n</details>\n\n"
}

/// A sentence on one line, in which nothing is markup but the spans that it sets between backticks.
fn text(sentence: &str) -> String {
    let line = harmless_text(sentence).replace('\n', " ");
    let parts: Vec<&str> = line.split('`').collect();
    if parts.len().is_multiple_of(2) {
        return escaped(&line);
    }
    let parts = parts.into_iter().enumerate();
    parts.map(|(index, part)| if index % 2 == 1 { code(part) } else { escaped(part) }).join("").trim().to_owned()
}

fn code(source: &str) -> String {
    format!("<code>{}</code>", escaped(&harmless(source)))
}

fn escaped(line: &str) -> String {
    let mut escaped = String::with_capacity(line.len());
    let mut previous = ' ';
    for character in line.chars() {
        // At the start, a sign or a number's full stop would open a list. `www.` and `://` would open a link.
        let opens = match character {
            '-' | '+' | '=' => escaped.trim().is_empty(),
            '.' | ')' => previous == 'w' || escaped.trim().bytes().all(|byte| byte.is_ascii_digit()),
            '/' => previous == ':',
            _ => "\\`*_[]<>&|~#$!".contains(character),
        };
        if opens {
            escaped.push('\\');
        }
        escaped.push(character);
        previous = character;
    }
    // GitHub finds mentions after rendering, so a backslash would not keep `@name` from notifying someone.
    escaped.replace('@', "<span>@</span>")
}

/// A block whose fence is longer than any run of backticks in it.
pub(super) fn fenced(language: &str, source: &str) -> String {
    let source = harmless_text(source);
    let longest = source.split(|character| character != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{source}\n{fence}\n")
}
