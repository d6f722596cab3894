//! Turns OSV's records into advisories.

use std::sync::mpsc::{self, Receiver};
use std::thread;

use anyhow::{Context, Result};
use serde_json::Value;

use super::advisory::{Advisory, comparable, cvss_severity};
use crate::base::config::Settings;
use crate::base::model::Severity;
use crate::scan::OFFLINE;
use crate::scan::tally::Tally;
use crate::system::http::osv::{self, Pinned, Record, Reply};
use crate::system::http::{CargoConfig, Client, Registry};
use crate::system::process;

/// A question to OSV, asked on a thread of its own.
pub(super) struct Request {
    packages: Vec<Pinned>,
    reply: Receiver<Result<Reply, String>>,
}

impl Request {
    pub fn send(settings: &Settings, packages: Vec<Pinned>) -> Result<Request, String> {
        let config = CargoConfig::load(&settings.current_dir)?;
        if settings.offline || config.is_offline() {
            let has_crates = packages.iter().any(|it| it.registry == Registry::CratesIo);
            return Err(
                [OFFLINE, if has_crates { "; --advisory-db reads a local copy of RustSec" } else { "" }].concat()
            );
        }
        let time_limit = settings.scans.lookup_timeout;
        let asked = packages.clone();
        let (sender, reply) = mpsc::channel();
        thread::spawn(move || {
            let reply = Client::new(&config, time_limit).map(|client| osv::look_up(client, &asked));
            // A run that has failed meanwhile no longer listens.
            sender.send(reply).unwrap_or_default();
        });
        Ok(Request { packages, reply })
    }

    /// Waits for the reply, and adds what it says of each package.
    pub fn finish(self, tally: &mut Tally) -> Result<()> {
        let reply = process::receive(&self.reply)?.context("the lookup of advisories ended without an answer")?;
        let Some(Reply { listed, records }) = tally.checked(reply) else { return Ok(()) };
        let mut advisory = |id: &String, locked: &Pinned| match &records[id] {
            Ok(record) => record.withdrawn.is_none().then(|| read(record, locked)),
            // The advisory may be withdrawn or only informational, so it is shown and does not fail the gate.
            Err(reason) => {
                tally.not_checked(format!("{id} affects {}, but could not be read: {reason}", locked.name));
                let summary = "details not checked".to_owned();
                Some(Advisory { id: id.clone(), summary, severity: Some(Severity::Unknown), ..Advisory::default() })
            }
        };
        let answer = |(ids, locked): (Result<Vec<String>, String>, &Pinned)| {
            ids.map(|ids| ids.iter().filter_map(|id| advisory(id, locked)).collect())
        };
        let answers: Vec<_> = listed.into_iter().zip(&self.packages).map(answer).collect();
        for (pinned, answer) in self.packages.iter().zip(answers) {
            if let Some(advisories) = tally.checked(answer) {
                super::add(tally, pinned, advisories);
            }
        }
        Ok(())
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
