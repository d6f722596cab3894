//! Looks crates up in a sparse index, and remembers the answers that found them.

use std::fs;
use std::io;
use std::time::Duration;

use camino::Utf8Path;
use serde::{Deserialize, Serialize};

use super::client::{Client, concurrently, host};
use crate::base::model::digest;

const CACHE_LIFE: Duration = Duration::from_secs(7 * 24 * 60 * 60);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Release {
    #[serde(rename = "vers")]
    pub version: String,
    #[serde(default)]
    pub yanked: bool,
    /// When it was published. A mirror may leave this out.
    #[serde(rename = "pubtime")]
    pub published: Option<String>,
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
    concurrently(queries, |query| {
        let url: String = format!("{}{}", query.index, path_of(query.name));
        let file = cache.map(|cache| cache.join(&digest([&url])[..32]));
        if let Some(releases) = file.as_deref().and_then(recall).filter(|releases| (query.settles)(releases)) {
            return Ok(Some(releases));
        }
        let Some(text) = client.fetch(&url, None)? else { return Ok(None) };
        let lines = serde_json::Deserializer::from_str(&text).into_iter();
        let releases: Vec<Release> = lines
            .collect::<Result<_, _>>()
            .map_err(|_| format!("{} sent a reply that is not an index entry", host(&url)))?;
        if let Some(file) = file.filter(|_| (query.settles)(&releases)) {
            // deployproof: allow (a cache that cannot be written only costs time)
            remember(&file, &releases).ok();
        }
        Ok(Some(releases))
    })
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
    serde_json::from_slice(&fs::read(file).ok()?).ok()
}

/// A half-written file does not parse, so it needs no atomic swap.
fn remember(file: &Utf8Path, releases: &[Release]) -> io::Result<()> {
    fs::create_dir_all(file.parent().unwrap_or(file))?;
    fs::write(file, serde_json::to_vec(releases)?)
}

#[test]
fn a_name_gives_its_path_in_the_index() {
    assert_eq!(["a", "cc", "Syn", "serde_json"].map(path_of), ["1/a", "2/cc", "3/s/syn", "se/rd/serde_json"]);
}
