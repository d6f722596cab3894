//! How the ratchet's results read on a terminal.

use std::collections::{BTreeMap, HashSet};

use camino::Utf8PathBuf;
use itertools::Itertools;

use super::counts::Counts;
use crate::base::text::{counted, sentence};
use crate::gate;
use crate::ratchet::{
    Admission, Algorithm, Base, Certificate, Direction, Fresh, Movement, Revocation, Row, Rule, Ruling, Violation,
};

/// How many entries of one list are printed. `--json` has them all.
const LISTED: usize = 25;

/// An untrue record has one remedy however many rows it is about.
const LISTED_STALE_ROWS: usize = 3;

fn listed(entries: impl ExactSizeIterator<Item = String>, limit: usize, what: &str) -> Vec<String> {
    let more = entries.len().saturating_sub(limit);
    let rest = (more > 0).then(|| format!("  ... and {more} more {what}; --json has them all"));
    entries.take(limit).chain(rest).collect()
}

pub fn population(fresh: &Fresh) -> String {
    let Counts { rows, killed, non_killed } = Counts::of(&fresh.rows);
    let share = gate::score(killed, rows).map_or_else(String::new, |share| format!(" ({share:.1}%)"));
    format!("{}, {killed} killed{share}, {non_killed} not killed.", counted(rows, "mutant"))
}

pub fn digests(fresh: &Fresh) -> String {
    let [authority, raw] =
        [Algorithm::AuthorityV2, Algorithm::RawV1].map(|it| format!("{:12}  {}", it.to_string(), fresh.digest(it)));
    format!("Digests\n  {authority}\n  {raw}")
}

pub fn table(title: &str, groups: &BTreeMap<&str, Counts>) -> String {
    let width = groups.keys().chain([&title]).map(|name| name.chars().count()).max().unwrap_or_default();
    let lines = groups
        .iter()
        .map(|(name, it)| format!("\n{name:width$}  {:6}  {:6}  {:10}", it.rows, it.killed, it.non_killed));
    format!("{title:width$}    Rows  Killed  Not killed{}", lines.collect::<String>())
}

fn row(row: &Row) -> String {
    format!("  {}  {} in {}: {}", row.short_id(), row.file, row.function, row.change)
}

pub fn admissions(title: &str, admissions: &[Admission]) -> String {
    let entry = |admission: &Admission| {
        let leave = if admission.direction == Direction::Leaves { "may leave the baseline" } else { "may survive" };
        format!("{}\n              {leave}; {}", row(&admission.row), admission.grounds())
    };
    let mut lines = vec![format!("{title}: {}", admissions.len())];
    lines.extend(listed(admissions.iter().map(entry), LISTED, "admissions"));
    lines.join("\n")
}

pub fn certificate(
    Certificate { reason, from_algorithm, from_digest, to_algorithm, to_digest, .. }: &Certificate,
) -> String {
    format!("Certificate from {from_algorithm} {from_digest:.10} to {to_algorithm} {to_digest:.10}: {reason}")
}

pub fn revocation(Revocation { admission, reason, .. }: &Revocation) -> String {
    match admission {
        Some(id) => format!("Revoked the admission of {id:.10}: {reason}"),
        None => format!("Revoked a certificate: {reason}"),
    }
}

/// What asks for a look comes first.
pub fn groups<'a>(movement: &Movement<'a>) -> [(&'static str, Vec<&'a Row>); 7] {
    [
        ("lost kills", movement.lost.clone()),
        ("new not killed", movement.new_not_killed.clone()),
        ("left out", movement.left_out.iter().map(|(_, now)| *now).collect()),
        ("now killed", movement.gained.clone()),
        ("new killed", movement.new_killed.clone()),
        ("renamed or moved", movement.renamed.clone()),
        ("gone", movement.deleted.clone()),
    ]
}

pub fn movement(since: &str, movement: &Movement) -> String {
    let mut lines: Vec<String> = Vec::new();
    for (index, (name, rows)) in groups(movement).into_iter().enumerate().filter(|(_, (_, rows))| !rows.is_empty()) {
        lines.push(format!("\n  {name}: {}", rows.len()));
        if index < 3 {
            lines.extend(listed(rows.into_iter().map(row), LISTED, "rows").iter().map(|line| format!("\n  {line}")));
        }
    }
    if lines.is_empty() {
        format!("No outcome has changed since {since}.")
    } else {
        format!("Since {since}:{}", lines.concat())
    }
}

pub fn written(paths: &[Utf8PathBuf]) -> String {
    match paths {
        [] => "The ledgers are up to date.".to_owned(),
        _ => format!("To commit: {}", paths.iter().join(" ")),
    }
}

pub fn ruling(ruling: &Ruling, base: &Base, fresh: &Fresh) -> String {
    let Base { reference, commit, .. } = base;
    let mut parts =
        vec![format!("Ratchet in {} mode, against {reference} ({commit:.10}): {}", ruling.mode, population(fresh))];
    parts.extend(ruling.notices.iter().cloned());
    // A row that breaks another rule is usually out of date as well. That is one thing to put right, not two.
    let is_stale = |violation: &Violation| violation.rule == Rule::UntrueRecord;
    let broken: HashSet<_> =
        ruling.violations.iter().filter(|it| !is_stale(it)).filter_map(|it| it.id.as_ref()).collect();
    let repeats =
        |violation: &Violation| is_stale(violation) && violation.id.as_ref().is_some_and(|id| broken.contains(id));
    let told: Vec<&Violation> = ruling.violations.iter().filter(|violation| !repeats(violation)).collect();
    let mut tally: Vec<String> = Vec::new();
    for group in told.chunk_by(|left, right| left.rule == right.rule) {
        let rule = group[0].rule;
        let limit = if rule == Rule::UntrueRecord { LISTED_STALE_ROWS } else { LISTED };
        parts.extend(listed(group.iter().map(|it| violation(it)), limit, "like this"));
        tally.push(format!("{} ({rule})", counted(group.len(), noun(rule))));
    }
    parts.push(match tally.is_empty() {
        true => "Ratchet PASSED: no rule is broken.".to_owned(),
        false => format!("Ratchet FAILED: {}.", tally.join(", ")),
    });
    parts.join("\n\n")
}

/// What one violation of the rule is called.
fn noun(rule: Rule) -> &'static str {
    use Rule::*;
    match rule {
        LostKill => "lost kill",
        NewSurvivor => "new survivor",
        MalformedId | MalformedStatus => "malformed row",
        RowRelocated => "relocated mutant",
        AnalyzerChangedWithCode => "mixed change",
        RowLeftOut => "newly skipped mutant",
        UntrueRecord => "outdated record",
        _ if rule < CertificateTargetDiffers => "admission fault",
        _ => "certificate fault",
    }
}

fn violation(violation: &Violation) -> String {
    let Violation { rule, file, message, fix, .. } = violation;
    let mut text = format!("{} ({rule})\n  {file}", sentence(message));
    if let (Some(line), Some(column)) = (violation.line, violation.column) {
        text += &format!(":{line}:{column}");
    }
    if let (Some(id), Some(function), Some(change)) = (&violation.id, &violation.function, &violation.change) {
        text += &format!(" in {function} ({id:.10}): {change}");
    }
    for (sign, code) in [('-', &violation.original_code), ('+', &violation.mutated_code)] {
        let lines = code.iter().flat_map(|code| code.lines()).take(3).filter(|_| *rule != Rule::UntrueRecord);
        text.extend(lines.map(|line| format!("\n    {sign} {line:.160}")));
    }
    format!("{text}\n  Fix: {fix}")
}
