//! Looks packages up on PyPI.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::client::{Client, concurrently, host};
use super::index::{Answer, Release};
use crate::base::config::variable;

pub const ADDRESS_VARIABLE: &str = "DEPLOYPROOF_PYPI_URL";

#[derive(Deserialize)]
struct Project {
    releases: BTreeMap<String, Vec<File>>,
}

#[derive(Deserialize)]
struct File {
    upload_time_iso_8601: Option<String>,
}

/// `names` are normalized.
pub fn look_up(client: &Client, names: &[&str]) -> Vec<Answer> {
    let address = variable(ADDRESS_VARIABLE);
    let address = address.as_deref().unwrap_or("https://pypi.org").trim_end_matches('/');
    let fetch = |name: &str| client.fetch(&format!("{address}/pypi/{name}/json"), None);
    // A wrong address answers 404 too.
    let is_pypi = std::sync::LazyLock::new(|| fetch("pip").map(|found| found.is_some()));
    let not_pypi = || format!("{} does not answer as PyPI does", host(address));
    concurrently(names, |name| {
        let Some(text) = fetch(name)? else { return if is_pypi.clone()? { Ok(None) } else { Err(not_pypi()) } };
        let project: Project = serde_json::from_str(&text).map_err(|_| not_pypi())?;
        let release = |(version, files): (String, Vec<File>)| {
            let published = files.into_iter().map(|file| file.upload_time_iso_8601).min()?;
            Some(Release { version, yanked: false, published })
        };
        Ok(Some(project.releases.into_iter().filter_map(release).collect()))
    })
}
