//! What the index's answer says about one new dependency.

use itertools::Itertools;
use jiff::Timestamp;
use semver::Version;
use serde_json::json;

use super::change::Newcomer;
use super::lookalike;
use crate::base::model::{DependencyStatus, Finding, Scanner, Severity};
use crate::base::text::counted;
use crate::scan::fingerprint;
use crate::system::http::Registry;
use crate::system::http::index::{Answer, Release};

pub(super) const NO_DATES: &str = "the index gives no publication dates, so the age of new crates is unknown";
const NOT_CHECKED: (&str, Severity) = ("not_checked", Severity::Unknown);
const MISSING: (&str, Severity) = ("missing_crate", Severity::High);
const YOUNG: (&str, Severity) = ("young_crate", Severity::Medium);
const YANKED: (&str, Severity) = ("yanked_version", Severity::Medium);
const LOOKALIKE: (&str, Severity) = ("lookalike_name", Severity::Medium);
const YOUNG_DAYS: i64 = 30;
const READ_IT: &str = "Read its source, build script first, before you build it.";

pub(super) fn of(newcomer: &Newcomer, answer: &Answer, now: Timestamp) -> Vec<Finding> {
    let package = &newcomer.package;
    let registry = newcomer.registry;
    let kind = if newcomer.registry == Registry::PyPi { "package" } else { "crate" };
    let releases = answer.as_ref().ok().and_then(Option::as_deref).unwrap_or_default();
    let dates = || releases.iter().map(|release| release.published.as_ref()?.parse::<Timestamp>().ok());
    let first = dates().flatten().min();
    let age_days: Option<i64> = first.map(|first| now.duration_since(first).as_hours().max(0) / 24);
    let finding = |(rule, severity): (&str, Severity), message: String, advice: &str| Finding {
        details: json!({
            "package": package,
            "import_name": newcomer.key.replace('-', "_"),
            "source_type": newcomer.source_type,
            "status": DependencyStatus::of(severity),
            "age_days": age_days,
            "first_release_date": first.map(|first| first.strftime("%F").to_string()),
        }),
        file: newcomer.file.to_string(),
        line: Some(newcomer.line),
        severity,
        message,
        rule: rule.to_owned(),
        advice: advice.to_owned(),
        fingerprint: fingerprint(&[rule, package]),
        ..Finding::of(Scanner::Dependencies)
    };
    let unknown = |reason: &str| {
        finding(NOT_CHECKED, format!("`{package}` was not checked: {reason}"), &format!("Look it up on {registry}."))
    };
    let meant = lookalike::well_known_near(package).filter(|_| newcomer.is_typed);

    let mut findings: Vec<Finding> = Vec::new();
    match (answer, age_days) {
        (Err(reason), _) => findings.push(unknown(reason)),
        (Ok(None), _) => {
            let hint = meant.map(|meant| format!("Did you mean `{meant}`? ")).unwrap_or_default();
            let advice = format!("{hint}Correct the name or remove it: anyone could publish a {kind} under it.");
            return vec![finding(MISSING, format!("`{package}` does not exist on {registry}"), &advice)];
        }
        _ if releases.is_empty() => findings.push(finding(YOUNG, format!("`{package}` has no release"), READ_IT)),
        (_, Some(YOUNG_DAYS..)) => {}
        (_, Some(days)) if dates().all(|date| date.is_some()) => {
            findings.push(finding(
                YOUNG,
                format!("`{package}` was first published {} ago", counted(days as usize, "day")),
                READ_IT,
            ));
        }
        _ => findings.push(unknown(NO_DATES)),
    }
    for version in yanked(newcomer, releases) {
        let advice = format!("Choose another version, or run `cargo update {package}`.");
        let yanked = finding(YANKED, format!("`{package}` {version} was yanked"), &advice);
        findings.push(Finding { fingerprint: fingerprint(&[&yanked.rule, package, &version.to_string()]), ..yanked });
    }
    findings.extend(meant.map(|meant| {
        let message = format!("`{package}` is one slip away from the well-known `{meant}`");
        finding(LOOKALIKE, message, "Check that it is the crate you meant, before you build it.")
    }));
    findings
}

/// Whether `releases` has every version that is wanted, none of them yanked. Anything else is asked afresh.
pub(super) fn is_settled(newcomer: &Newcomer, releases: &[Release]) -> bool {
    let live: Vec<Version> = versions(releases).filter(|(_, yanked)| !yanked).map(|(version, _)| version).collect();
    !live.is_empty()
        && newcomer.locked.iter().all(|version| live.contains(version))
        && newcomer.requirements.iter().all(|wanted| live.iter().any(|version| wanted.matches(version)))
}

/// Locked versions that were yanked, and the newest match of any requirement that only yanked ones meet.
fn yanked(newcomer: &Newcomer, releases: &[Release]) -> Vec<Version> {
    let all: Vec<(Version, bool)> = versions(releases).collect();
    let locked = all.iter().filter(|(version, _)| newcomer.locked.contains(version));
    let best = newcomer.requirements.iter().filter_map(|wanted| {
        all.iter().filter(|(version, _)| wanted.matches(version)).max_by_key(|(version, yanked)| (!yanked, version))
    });
    locked.chain(best).filter(|(_, yanked)| *yanked).map(|(version, _)| version.clone()).sorted().dedup().collect()
}

fn versions(releases: &[Release]) -> impl Iterator<Item = (Version, bool)> {
    releases.iter().filter_map(|release| Some((release.version.parse().ok()?, release.yanked)))
}

#[test]
fn age_and_yanks_are_judged_at_their_boundaries() {
    let (old, month, almost) =
        (Some("2020-01-01T00:00:00Z"), Some("2026-01-01T00:00:00Z"), Some("2026-01-01T00:00:01Z"));
    let cases = [
        ("1", None, [month, almost], ""),
        ("1", None, [almost, almost], "young_crate"),
        ("1", None, [None, almost], "not_checked"),
        ("1", None, [None, old], ""),
        ("=1.1.0", None, [old, old], "yanked_version"),
        ("1", Some("1.1.0"), [old, old], "yanked_version"),
        ("1", Some("1.0.0"), [old, old], ""),
    ];
    for (requirement, locked, dates, expected) in cases {
        let newcomer = Newcomer {
            is_typed: true,
            requirements: vec![requirement.parse().unwrap()],
            locked: locked.iter().map(|version: &&str| version.parse().unwrap()).collect(),
            ..Newcomer::new("widget", crate::scan::manifest::Origin::CratesIo, "Cargo.toml".into(), 1)
        };
        let release = |minor: usize| Release {
            version: format!("1.{minor}.0"),
            yanked: minor == 1,
            published: dates[minor].map(Into::into),
        };
        let findings = of(&newcomer, &Ok(Some(vec![release(0), release(1)])), "2026-01-31T00:00:00Z".parse().unwrap());
        assert_eq!(
            findings.iter().map(|found| found.rule.as_str()).collect::<String>(),
            expected,
            "{requirement} {dates:?}"
        );
    }
}
