//! Reads a local copy of the RustSec advisory database.

use std::collections::HashMap;
use std::fs;

use anyhow::{Context, Result, ensure};
use camino::Utf8Path;
use itertools::Itertools;
use jiff::Timestamp;
use semver::{Comparator, Op, Prerelease, Version, VersionReq};
use serde::Deserialize;
use toml::Value;
use walkdir::WalkDir;

use super::advisory::{Advisory, comparable, cvss_severity};
use crate::scan::tally::Tally;
use crate::system::http::osv::Pinned;

#[derive(Default)]
pub(super) struct Database {
    by_package: HashMap<String, Vec<Entry>>,
    /// The folder, which is named for the crate; the file; and what is wrong with it.
    broken: Vec<(String, String, String)>,
}

/// Fields that are not listed are ignored, so a newer format still reads.
#[derive(Deserialize)]
struct Entry {
    #[serde(rename = "advisory")]
    header: Header,
    versions: Versions,
    #[serde(default)]
    affected: Affected,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Affected {
    os: Vec<String>,
    arch: Vec<String>,
}

#[derive(Deserialize)]
struct Header {
    id: String,
    package: String,
    title: Option<String>,
    date: Option<Value>,
    cvss: Option<String>,
    informational: Option<String>,
    withdrawn: Option<Value>,
    /// The registry, if it is not crates.io.
    source: Option<String>,
    #[serde(default)]
    aliases: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Versions {
    patched: Vec<VersionReq>,
    unaffected: Vec<VersionReq>,
}

impl Database {
    pub fn load(folder: &Utf8Path) -> Result<Database> {
        let advice = "give --advisory-db a copy of https://github.com/rustsec/advisory-db";
        let mut database = Database::default();
        let crates = Some(folder.join("crates")).filter(|crates| crates.is_dir());
        for found in WalkDir::new(crates.as_deref().unwrap_or(folder)).max_depth(2).sort_by_file_name() {
            let found = found.with_context(|| format!("cannot read the advisories in {folder}; {advice}"))?;
            let Some(path) = Utf8Path::from_path(found.path()) else { continue };
            let name = path.file_name().unwrap_or_default();
            if !matches!(path.extension(), Some("md" | "toml")) || (crates.is_none() && !name.starts_with("RUSTSEC-")) {
                continue;
            }
            match fs::read_to_string(path).map_err(|error| error.to_string()).and_then(|text| Entry::parse(&text)) {
                Ok(entry) => database.by_package.entry(entry.header.package.clone()).or_default().push(entry),
                Err(cause) => {
                    let package = path.parent().and_then(Utf8Path::file_name).unwrap_or_default();
                    database.broken.push((package.to_owned(), name.to_owned(), cause));
                }
            }
        }
        ensure!(!database.by_package.is_empty() || !database.broken.is_empty(), "{folder} holds no advisory; {advice}");
        Ok(database)
    }

    pub fn look_up(&self, packages: &[Pinned], tally: &mut Tally) {
        tally.coverage.notes.push(self.describe(Timestamp::now()));
        for (package, file, cause) in &self.broken {
            tally.skip(file, format!("cannot be read: {cause}"));
            if self.by_package.is_empty() || packages.iter().any(|locked| locked.name == *package) {
                tally.not_checked(format!("advisory {file} for {package} cannot be read: {cause}"));
            }
        }
        let headers = self.by_package.values().flatten().map(|entry| &entry.header);
        let unrated = headers.filter(|it| it.cvss.as_deref().is_some_and(|vector| cvss_severity(vector).is_none()));
        let notes = unrated.map(|it| format!("{} has a severity in an unknown format, and counts as HIGH", it.id));
        tally.coverage.notes.extend(notes.sorted());
        for pinned in packages {
            let entries = self.by_package.get(&pinned.name).into_iter().flatten();
            let advisories = entries.filter_map(|entry| entry.advisory_for(&comparable(&pinned.version)?));
            super::add(tally, pinned, advisories.collect());
        }
    }

    /// A plain folder has no date of its own, so its newest advisory stands for it.
    fn describe(&self, now: Timestamp) -> String {
        let entries = || self.by_package.values().flatten();
        let date = |entry: &Entry| {
            format!("{}T00:00Z", entry.header.date.as_ref()?.to_string().trim_matches('"')).parse().ok()
        };
        let age = entries().filter_map(date).max().map_or("age unknown".to_owned(), |newest: Timestamp| {
            let days = now.duration_since(newest).as_hours() / 24;
            format!("the newest is from {}, {days} days old", newest.strftime("%F"))
        });
        format!("local advisories: {}; {age}", entries().count())
    }
}

impl Entry {
    /// Markdown that opens with a block of TOML, or the older plain TOML.
    fn parse(text: &str) -> Result<Entry, String> {
        let fenced = text.split_once("```toml").and_then(|(_, rest)| rest.split_once("\n```"));
        let (front, prose) = fenced.unwrap_or((text, ""));
        let mut entry: Entry = toml::from_str(front.trim()).map_err(|error| error.message().to_owned())?;
        let heading = prose.lines().find_map(|line| line.strip_prefix("# "));
        entry.header.title = entry.header.title.or(heading.map(str::to_owned));
        Ok(entry)
    }

    fn advisory_for(&self, version: &Version) -> Option<Advisory> {
        let Entry { header, versions: Versions { patched, unaffected }, affected } = self;
        let is_elsewhere = header.source.as_ref().is_some_and(|source| !source.contains("crates.io"));
        let is_safe = patched.iter().chain(unaffected).any(|range| holds(range, version));
        if header.withdrawn.is_some() || is_elsewhere || is_safe {
            return None;
        }
        let starts = patched.iter().flat_map(|it| &it.comparators).filter(|it| !matches!(it.op, Op::Less | Op::LessEq));
        let first = |bound: &Comparator| {
            let patch = bound.patch.unwrap_or(0).saturating_add((bound.op == Op::Greater).into());
            Version { pre: bound.pre.clone(), ..Version::new(bound.major, bound.minor.unwrap_or(0), patch) }
        };
        Some(Advisory {
            id: header.id.clone(),
            aliases: header.aliases.clone(),
            summary: header.title.clone().unwrap_or_else(|| header.id.clone()),
            severity: header.cvss.as_deref().and_then(cvss_severity),
            informational: header.informational.clone(),
            platforms: [&affected.os[..], &affected.arch].concat(),
            fixed: starts.map(first).filter(|fixed| fixed > version).min(),
        })
    }
}

/// Cargo lets a pre-release match only a range that names one of the same version. An advisory means plain order.
fn holds(range: &VersionReq, version: &Version) -> bool {
    let Version { major, minor, patch, ref pre, .. } = *version;
    let own =
        Comparator { op: Op::GreaterEq, major, minor: Some(minor), patch: Some(patch), pre: Prerelease::clone(pre) };
    range.comparators.iter().cloned().chain([own]).collect::<VersionReq>().matches(version)
}

#[test]
fn a_version_is_affected_unless_a_range_holds_it() {
    let text = "\u{feff}```toml\r\n[advisory]\r\nid = 'RUSTSEC-2020-0001'\r\npackage = 'a'\r\nnovel = 1\r\n[versions]\r\n\
        patched = ['>= 1.2.3, < 2.0.0', '>= 2.1']\r\nunaffected = ['< 1.0.0']\r\n```\r\n\r\n# Overflow\r\n";
    let entry = Entry::parse(text).unwrap();
    let cases = [
        ("0.9.0", None),
        ("1.2.2", Some("1.2.3")),
        ("1.2.3-rc.1", Some("1.2.3")),
        ("1.2.3", None),
        ("2.0.5", Some("2.1.0")),
        ("3.0.0-rc.1", None),
    ];
    for (version, fixed) in cases {
        let found = entry.advisory_for(&version.parse().unwrap());
        assert_eq!(
            found.as_ref().map(|found| found.fixed.as_ref().unwrap().to_string()).as_deref(),
            fixed,
            "{version}"
        );
        assert!(found.is_none_or(|found| found.summary == "Overflow"));
    }
}
