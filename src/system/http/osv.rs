//! Asks OSV which advisories affect versions of packages.

use std::collections::{BTreeMap, BTreeSet};

use camino::Utf8PathBuf;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::Registry;
use super::client::{Client, concurrently, host};
use crate::base::config::variable;

/// The most queries that OSV takes in one request.
const BATCH: usize = 1000;

/// One version of one package, as a lock file names it. Its place is not sent.
#[derive(Clone)]
pub struct Pinned {
    pub registry: Registry,
    pub name: String,
    pub version: String,
    pub file: Utf8PathBuf,
    pub line: usize,
}

pub struct Reply {
    /// For each package, the ids of its advisories.
    pub listed: Vec<Result<Vec<String>, String>>,
    pub records: BTreeMap<String, Result<Record, String>>,
}

struct Osv {
    client: Client,
    address: String,
}

/// The parts of an advisory that are used, in OSV's schema.
#[derive(Debug, Deserialize)]
pub struct Record {
    pub id: String,
    pub summary: Option<String>,
    pub withdrawn: Option<String>,
    #[serde(default)]
    pub aliases: Vec<String>,
    #[serde(default)]
    pub severity: Vec<Value>,
    #[serde(default)]
    pub affected: Vec<Value>,
    #[serde(default)]
    pub database_specific: Value,
}

#[derive(Deserialize)]
struct Batch {
    results: Vec<Page>,
}

#[derive(Deserialize)]
struct Page {
    #[serde(default)]
    vulns: Vec<Listed>,
    next_page_token: Option<String>,
}

#[derive(Deserialize)]
struct Listed {
    id: String,
}

pub fn look_up(client: Client, packages: &[Pinned]) -> Reply {
    let address = variable("DEPLOYPROOF_OSV_URL");
    let osv = Osv { client, address: address.as_deref().unwrap_or("https://api.osv.dev").trim_end_matches('/').into() };
    let answers = concurrently(&Vec::from_iter(packages.chunks(BATCH)), |batch| match osv.query(batch) {
        Ok(ids) => ids.into_iter().map(Ok).collect(),
        Err(reason) => vec![Err(reason); batch.len()],
    });
    let listed = answers.concat();
    let ids: BTreeSet<&String> = listed.iter().flatten().flatten().collect();
    let records = concurrently(&Vec::from_iter(ids), |id| (id.to_string(), osv.record(id)));
    Reply { listed, records: records.into_iter().collect() }
}

impl Osv {
    fn record(&self, id: &str) -> Result<Record, String> {
        match id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_:".contains(&byte)) {
            true => self.request(&format!("vulns/{id}"), None),
            false => Err(self.malformed()),
        }
    }

    /// Each query has pages of its own, so later requests repeat only those that have more.
    fn query(&self, batch: &[Pinned]) -> Result<Vec<Vec<String>>, String> {
        let mut ids = vec![Vec::new(); batch.len()];
        let mut pending: Vec<(usize, Option<String>)> = (0..batch.len()).map(|place| (place, None)).collect();
        while !pending.is_empty() {
            let query = |(place, token): &(usize, Option<String>)| {
                let Pinned { registry, name, version, .. } = &batch[*place];
                let mut query =
                    json!({"package": {"name": name, "ecosystem": registry.to_string()}, "version": version});
                if let Some(token) = token {
                    query["page_token"] = json!(token);
                }
                query
            };
            let queries: Vec<Value> = pending.iter().map(query).collect();
            let Batch { results } = self.request("querybatch", Some(&json!({ "queries": queries }).to_string()))?;
            if results.len() != pending.len() {
                return Err(self.malformed());
            }
            for ((place, token), page) in pending.iter_mut().zip(results) {
                ids[*place].extend(page.vulns.into_iter().map(|listed| listed.id));
                *token = page.next_page_token.filter(|token| !token.is_empty());
            }
            pending.retain(|(_, token)| token.is_some());
        }
        Ok(ids)
    }

    fn request<T: DeserializeOwned>(&self, path: &str, json: Option<&str>) -> Result<T, String> {
        let text = self.client.fetch(&format!("{}/v1/{path}", self.address), json)?;
        let text = text.ok_or_else(|| format!("{} answered 404 Not Found", host(&self.address)))?;
        serde_json::from_str(&text).map_err(|_| self.malformed())
    }

    fn malformed(&self) -> String {
        format!("{} sent a reply that is not in OSV's format", host(&self.address))
    }
}
