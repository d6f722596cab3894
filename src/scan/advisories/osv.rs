//! Turns OSV's records into advisories.

use std::collections::{BTreeMap, BTreeSet};

use semver::Version;
use serde_json::Value;

use super::Answer;
use super::advisory::{Advisory, cvss_severity};
use crate::base::config::Settings;
use crate::base::model::{AdvisoryFinding, Severity};
use crate::scan::OFFLINE;
use crate::scan::lockfile::Locked;
use crate::scan::tally::Tally;
use crate::system::http::osv::{Osv, Record};
use crate::system::http::{CargoConfig, Client};

pub(super) fn look_up(settings: &Settings, packages: &[&Locked], tally: &mut Tally<AdvisoryFinding>) -> Vec<Answer> {
    let connect = || match CargoConfig::load(&settings.current_dir)? {
        config if settings.offline || config.is_offline() => {
            Err(format!("{OFFLINE}; --advisory-db reads a local copy of RustSec"))
        }
        config => Client::new(&config).map(Osv::new),
    };
    let osv = match connect() {
        Ok(osv) => osv,
        Err(reason) => return vec![Err(reason); packages.len()],
    };
    let versions: Vec<(&str, String)> =
        packages.iter().map(|locked| (&*locked.name, locked.version.to_string())).collect();
    let listed = osv.affecting(&versions);
    let ids: BTreeSet<&str> = listed.iter().flatten().flatten().map(String::as_str).collect();
    let ids: Vec<&str> = ids.into_iter().collect();
    let records: BTreeMap<&str, Result<Record, String>> = ids.iter().copied().zip(osv.records(&ids)).collect();

    let mut advisory = |id: &String, locked: &Locked| match &records[id.as_str()] {
        Ok(record) => record.withdrawn.is_none().then(|| read(record, locked)),
        // It may be withdrawn or only informational, so it is shown and does not fail the gate.
        Err(reason) => {
            tally.not_checked(format!("{id} affects {}, but could not be read: {reason}", locked.name));
            let summary = "details not checked".to_owned();
            Some(Advisory { id: id.clone(), summary, severity: Some(Severity::Unknown), ..Advisory::default() })
        }
    };
    let answers = listed.iter().zip(packages);
    answers.map(|(ids, locked)| Ok(ids.as_ref()?.iter().filter_map(|id| advisory(id, locked)).collect())).collect()
}

fn read(record: &Record, locked: &Locked) -> Advisory {
    let list = |value: &'_ Value| -> Vec<Value> { value.as_array().cloned().unwrap_or_default() };
    let affected = || {
        record.affected.iter().filter(|entry| entry["package"]["name"].as_str().is_none_or(|name| name == locked.name))
    };
    let events = affected().flat_map(|entry| list(&entry["ranges"])).flat_map(|range| list(&range["events"]));
    let fixes = events.filter_map(|event| event["fixed"].as_str()?.parse::<Version>().ok());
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
    Advisory {
        id: record.id.clone(),
        aliases: record.aliases.clone(),
        summary: record.summary.clone().unwrap_or_else(|| record.id.clone()),
        severity: named.or_else(|| vectors.filter_map(|vector| cvss_severity(vector.as_str()?)).max()),
        informational: specifics().find_map(|specific| specific["informational"].as_str()).map(str::to_owned),
        fixed: fixes.filter(|fixed| *fixed > locked.version).min(),
    }
}
