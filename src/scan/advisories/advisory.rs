//! One advisory as it bears on one locked version, whichever database it came from.

use semver::Version;
use serde_json::json;

use crate::base::model::{Finding, Scanner, Severity};
use crate::scan::fingerprint;
use crate::system::http::Registry;
use crate::system::http::osv::Pinned;

const LONGEST_SUMMARY: usize = 120;

/// Also for Python's `2.0` and `2.0.1.post1`, by their first three numbers.
pub(super) fn comparable(version: &str) -> Option<Version> {
    let mut numbers = version.split('.').map_while(|part| part.parse::<u64>().ok());
    let padded = || Some(Version::new(numbers.next()?, numbers.next().unwrap_or(0), numbers.next().unwrap_or(0)));
    version.parse().ok().or_else(padded)
}

#[derive(Clone, Debug, Default)]
pub(super) struct Advisory {
    pub id: String,
    pub aliases: Vec<String>,
    pub summary: String,
    /// `None` if it is unrated.
    pub severity: Option<Severity>,
    pub informational: Option<String>,
    /// The systems and processors that it is limited to. The project may ship to any, so the severity stays.
    pub platforms: Vec<String>,
    /// The first version above the locked one that has the fix.
    pub fixed: Option<Version>,
}

/// `None` for a vector in a format that is newer than this program.
pub(super) fn cvss_severity(vector: &str) -> Option<Severity> {
    Some(match vector.parse::<cvss::Cvss>().ok()?.severity() {
        cvss::Severity::None | cvss::Severity::Low => Severity::Low,
        cvss::Severity::Medium => Severity::Medium,
        cvss::Severity::High => Severity::High,
        cvss::Severity::Critical => Severity::Critical,
    })
}

/// OSV has many faults twice, from RustSec and from GitHub. RustSec's word counts, and its twin fills the gaps.
pub(super) fn without_twins(mut advisories: Vec<Advisory>) -> Vec<Advisory> {
    advisories.sort_by_key(|advisory| {
        (advisory.severity == Some(Severity::Unknown), !advisory.is_rustsec(), advisory.id.clone())
    });
    let mut kept: Vec<Advisory> = Vec::new();
    for advisory in advisories {
        // One CVE may cover several of RustSec's advisories, so two of those are never twins.
        let is_twin = |other: &&mut Advisory| {
            (other.id == advisory.id || !(other.is_rustsec() && advisory.is_rustsec()))
                && other.names().any(|name| advisory.names().any(|own| own == name))
        };
        match kept.iter_mut().find(is_twin) {
            Some(twin) => {
                twin.severity = twin.severity.or(advisory.severity.filter(|severity| *severity != Severity::Unknown));
                twin.aliases.extend(advisory.names().cloned());
                twin.fixed = twin.fixed.take().or(advisory.fixed);
            }
            None => kept.push(advisory),
        }
    }
    kept
}

impl Advisory {
    pub fn names(&self) -> impl Iterator<Item = &String> {
        [&self.id].into_iter().chain(&self.aliases)
    }

    fn is_rustsec(&self) -> bool {
        self.id.starts_with("RUSTSEC-")
    }

    pub fn finding(self, pinned: &Pinned) -> Finding {
        let (Pinned { name, version, file, .. }, id) = (pinned, &self.id);
        let alias = |prefix: &str| self.names().find(|name| name.starts_with(prefix));
        let url = match self.is_rustsec() {
            true => format!("https://rustsec.org/advisories/{id}.html"),
            false => format!("https://osv.dev/vulnerability/{id}"),
        };
        let mut message: String = self.summary.chars().take(LONGEST_SUMMARY).collect();
        if !self.platforms.is_empty() {
            message += &format!(" (only on {})", self.platforms.join(", "));
        }
        Finding {
            details: json!({
                "package": name,
                "version": version,
                "cve_id": alias("CVE-").or(alias("GHSA-")).unwrap_or(&self.id),
                "fixed_version": self.fixed.as_ref().map(Version::to_string),
                "url": url,
                "informational": self.informational,
            }),
            message,
            severity: self.informational.as_ref().map_or(self.severity.unwrap_or(Severity::High), |_| Severity::Low),
            file: file.to_string(),
            line: Some(pinned.line),
            advice: match &self.fixed {
                Some(fixed) if pinned.registry == Registry::PyPi => {
                    format!("Move to {fixed} or later, and lock the versions again.")
                }
                Some(fixed) => format!(
                    "Move to {fixed} or later: `cargo update {name}@{version}`, after raising the requirement if need be."
                ),
                None => format!("No fixed version is known. Replace the package, or add {id} to `accepted_findings`."),
            },
            fingerprint: fingerprint(&[&self.id, name]),
            rule: self.id,
            ..Finding::of(Scanner::Advisories)
        }
    }
}
