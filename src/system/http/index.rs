//! Looks crates up in a sparse index, and remembers the answers that found them.

use std::collections::HashMap;
use std::sync::OnceLock;
use std::time::Duration;

use camino::Utf8Path;
use serde::{Deserialize, Deserializer, Serialize};

use super::client::{Client, concurrently, host};
use crate::base::model::digest;
use crate::system::sandbox;

const CACHE_LIFE: Duration = Duration::from_secs(7 * 24 * 60 * 60);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Release {
    #[serde(rename = "vers")]
    pub version: String,
    #[serde(default, deserialize_with = "null_is_false")]
    pub yanked: bool,
    /// When it was published. A mirror may leave this out.
    #[serde(rename = "pubtime")]
    pub published: Option<String>,
}

fn null_is_false<'de, D: Deserializer<'de>>(flag: D) -> Result<bool, D::Error> {
    Ok(Option::deserialize(flag)?.unwrap_or(false))
}

/// The `config.json` at an index's root.
#[derive(Deserialize)]
struct IndexConfig {
    #[serde(rename = "dl")]
    _downloads: String,
    #[serde(rename = "auth-required", default, deserialize_with = "null_is_false")]
    needs_token: bool,
}

pub struct Query<'a> {
    /// Ends in `/`.
    pub index: String,
    /// Letters, digits, `-` and `_`.
    pub name: &'a str,
    /// Whether releases that were remembered are enough to go by.
    pub settles: &'a (dyn Fn(&[Release]) -> bool + Sync),
}

/// A crate's releases; `None` if there is no such crate; or why the lookup failed.
pub type Answer = Result<Option<Vec<Release>>, String>;

pub fn look_up(client: &Client, cache: Option<&Utf8Path>, queries: &[Query]) -> Vec<Answer> {
    let confirmed: HashMap<&str, OnceLock<_>> = queries.iter().map(|query| (&*query.index, OnceLock::new())).collect();
    concurrently(queries, |query| {
        let url: String = format!("{}{}", query.index, path_of(query.name));
        let file = cache.map(|cache| cache.join(&digest([&url])[..32]));
        if let Some(releases) = file.as_deref().and_then(recall).filter(|releases| (query.settles)(releases)) {
            return Ok(Some(releases));
        }
        let Some(text) = client.fetch(&url, None)? else {
            return confirmed[&*query.index].get_or_init(|| confirm_index(client, &query.index)).clone().map(|()| None);
        };
        // Like Cargo, pass over lines in a format that is newer than this program.
        let releases: Vec<Release> = text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
        if releases.is_empty() && !text.trim().is_empty() {
            return Err(format!("{} sent a reply that is not an index entry", host(&url)));
        }
        if let Some(file) = file.filter(|_| (query.settles)(&releases)) {
            // deployproof: allow (a cache that cannot be written only costs time)
            sandbox::save(&file, &releases).ok();
        }
        Ok(Some(releases))
    })
}

/// A wrong address answers 404 too, and so may an index that wants a token. Neither says that a crate does not exist.
fn confirm_index(client: &Client, index: &str) -> Result<(), String> {
    let text = client.fetch(&format!("{index}config.json"), None)?.unwrap_or_default();
    match serde_json::from_str(&text) {
        Ok(IndexConfig { needs_token: false, .. }) => Ok(()),
        Ok(_) => Err(format!("the index at {} needs a token", host(index))),
        Err(_) => Err(format!("{} has no index at the address that Cargo's configuration gives", host(index))),
    }
}

fn path_of(name: &str) -> String {
    let name = name.to_ascii_lowercase();
    match name.len() {
        length @ ..=2 => format!("{length}/{name}"),
        3 => format!("3/{}/{name}", &name[..1]),
        _ => format!("{}/{}/{name}", &name[..2], &name[2..4]),
    }
}

fn recall(file: &Utf8Path) -> Option<Vec<Release>> {
    file.metadata().ok()?.modified().ok()?.elapsed().ok().filter(|age| *age < CACHE_LIFE)?;
    sandbox::load(file)
}

#[test]
fn a_name_gives_its_path_in_the_index() {
    assert_eq!(["a", "cc", "Syn", "serde_json"].map(path_of), ["1/a", "2/cc", "3/s/syn", "se/rd/serde_json"]);
}
