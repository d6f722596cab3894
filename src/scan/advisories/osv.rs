//! Turns OSV's records into advisories.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::Value;

use super::Answer;
use super::advisory::{Advisory, Pinned, comparable, cvss_severity};
use crate::base::config::Settings;
use crate::base::model::Severity;
use crate::scan::OFFLINE;
use crate::scan::tally::Tally;
use crate::system::http::osv::{Osv, Package, Record};
use crate::system::http::{CargoConfig, Client};
use crate::system::process;

/// A question to OSV, asked on a thread of its own.
pub(super) struct Request(Receiver<Reply>);

struct Reply {
    /// For each package, the ids of its advisories.
    listed: Vec<Result<Vec<String>, String>>,
    records: BTreeMap<String, Result<Record, String>>,
}

impl Reply {
    fn fetch(osv: &Osv, versions: &[Package]) -> Reply {
        let listed = osv.affecting(versions);
        let ids: BTreeSet<&str> = listed.iter().flatten().flatten().map(String::as_str).collect();
        let ids = Vec::from_iter(ids);
        let records = ids.iter().map(|id| id.to_string()).zip(osv.records(&ids)).collect();
        Reply { listed, records }
    }
}

impl Request {
    pub fn send(settings: &Settings, packages: &[Pinned]) -> Result<Request, String> {
        let config = CargoConfig::load(&settings.current_dir)?;
        if settings.offline || config.is_offline() {
            let has_crates = packages.iter().any(|it| !it.is_python);
            return Err(
                [OFFLINE, if has_crates { "; --advisory-db reads a local copy of RustSec" } else { "" }].concat()
            );
        }
        let time_limit = settings.scans.lookup_timeout;
        let package =
            |it: &Pinned| (if it.is_python { "PyPI" } else { "crates.io" }, it.name.clone(), it.version.clone());
        let versions: Vec<Package> = packages.iter().map(package).collect();
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || {
            let reply = match Client::new(&config, time_limit) {
                Ok(client) => Reply::fetch(&Osv::new(client), &versions),
                Err(reason) => Reply { listed: vec![Err(reason); versions.len()], records: BTreeMap::new() },
            };
            // A run that has failed meanwhile no longer listens.
            sender.send(reply).unwrap_or_default();
        });
        Ok(Request(receiver))
    }

    /// Waits for the reply, and gives one answer for each of the `packages` that were asked about.
    pub fn answers(self, packages: &[Pinned], tally: &mut Tally) -> Result<Vec<Answer>> {
        let Reply { listed, records } = loop {
            match self.0.recv_timeout(Duration::from_millis(50)) {
                Err(RecvTimeoutError::Timeout) => process::check_interrupt()?,
                reply => break reply.context("the lookup of advisories ended without an answer")?,
            }
        };
        let mut advisory = |id: &String, locked: &Pinned| match &records[id] {
            Ok(record) => record.withdrawn.is_none().then(|| read(record, locked)),
            // The advisory may be withdrawn or only informational, so it is shown and does not fail the gate.
            Err(reason) => {
                tally.not_checked(format!("{id} affects {}, but could not be read: {reason}", locked.name));
                let summary = "details not checked".to_owned();
                Some(Advisory { id: id.clone(), summary, severity: Some(Severity::Unknown), ..Advisory::default() })
            }
        };
        let answers = listed.into_iter().zip(packages);
        Ok(answers.map(|(ids, locked)| Ok(ids?.iter().filter_map(|id| advisory(id, locked)).collect())).collect())
    }
}

fn read(record: &Record, locked: &Pinned) -> Advisory {
    let list = |value: &'_ Value| -> Vec<Value> { value.as_array().cloned().unwrap_or_default() };
    let affected = || {
        record.affected.iter().filter(|entry| {
            entry["package"]["name"].as_str().is_none_or(|name| name.eq_ignore_ascii_case(&locked.name))
        })
    };
    let events = affected()
        .flat_map(|entry| list(&entry["ranges"]))
        .filter(|range| range["type"] != "GIT")
        .flat_map(|range| list(&range["events"]));
    let fixes = events.filter_map(|event| comparable(event["fixed"].as_str()?));
    let specifics = || affected().map(|entry| &entry["database_specific"]).chain([&record.database_specific]);
    let named = match record.database_specific["severity"].as_str().map(str::to_uppercase).as_deref() {
        Some("LOW") => Some(Severity::Low),
        Some("MODERATE" | "MEDIUM") => Some(Severity::Medium),
        Some("HIGH") => Some(Severity::High),
        Some("CRITICAL") => Some(Severity::Critical),
        _ => None,
    };
    let vectors =
        record.severity.iter().map(|rating| &rating["score"]).chain(specifics().map(|specific| &specific["cvss"]));
    let limits =
        |key: &'static str| affected().flat_map(move |entry| list(&entry["ecosystem_specific"]["affects"][key]));
    Advisory {
        platforms: limits("os").chain(limits("arch")).filter_map(|name| Some(name.as_str()?.to_owned())).collect(),
        id: record.id.clone(),
        aliases: record.aliases.clone(),
        summary: record.summary.clone().unwrap_or_else(|| record.id.clone()),
        severity: named.or_else(|| vectors.filter_map(|vector| cvss_severity(vector.as_str()?)).max()),
        informational: specifics().find_map(|specific| specific["informational"].as_str()).map(str::to_owned),
        fixed: fixes.filter(|fixed| Some(fixed) > comparable(&locked.version).as_ref()).min(),
    }
}
