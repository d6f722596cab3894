//! Reads `Cargo.lock`.

use std::fs;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use semver::Version;
use serde::Deserialize;
use toml::Spanned;

use super::manifest::{Origin, parse_toml};
use crate::base::collections::{grouped, reachable};
use crate::base::paths;
use crate::base::text::LineNumbers;
use crate::system::http::CargoConfig;

pub const NAME: &str = "Cargo.lock";
const CRATES_IO: [&str; 2] =
    ["registry+https://github.com/rust-lang/crates.io-index", "sparse+https://index.crates.io/"];

#[derive(Default)]
pub struct Lockfile {
    pub packages: Vec<Locked>,
}

pub struct Locked {
    pub name: String,
    pub version: Version,
    pub origin: Origin,
    pub line: usize,
    /// `name`, with ` version` where the file has several.
    dependencies: Vec<String>,
}

#[derive(Deserialize)]
struct Document {
    #[serde(default)]
    package: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    name: Spanned<String>,
    version: String,
    source: Option<String>,
    #[serde(default)]
    dependencies: Vec<String>,
}

/// The lock file that Cargo's configuration names, or else the nearest at or above `folder`, as a path from `root`.
/// Git may ignore it, and a configured one may lie outside the root.
pub fn nearest(root: &Utf8Path, folder: &Utf8Path) -> Option<Utf8PathBuf> {
    let configured = CargoConfig::load(&root.join(folder)).ok().and_then(|config| config.lockfile());
    if let Some(file) = configured.and_then(|file| paths::real(file).ok()) {
        return Some(paths::from_root(root, &file).unwrap_or(file));
    }
    let path = folder.ancestors().map(|above| above.join(NAME)).find(|path| root.join(path).is_file())?;
    Some(path.as_str().replace('\\', "/").into())
}

impl Lockfile {
    /// A file that cannot be read is an error; one that does not parse gives the reason.
    pub fn read(root: &Utf8Path, path: &Utf8Path) -> Result<Result<Lockfile, String>> {
        let content = fs::read(root.join(path)).with_context(|| format!("cannot read {path} to scan it"))?;
        Ok(Lockfile::parse(&String::from_utf8_lossy(&content))
            .map_err(|cause| format!("{path} does not parse: {cause}")))
    }

    pub fn parse(text: &str) -> Result<Lockfile, String> {
        let lines = LineNumbers::of(text);
        let document: Document = parse_toml(text)?;
        let locked = |entry: Entry| {
            let line = lines.at(entry.name.span().start);
            let origin = match entry.source.as_deref() {
                None => Origin::Path,
                Some(source) if CRATES_IO.contains(&source) => Origin::CratesIo,
                Some(source) if source.starts_with("git+") => Origin::Git,
                Some(_) => Origin::Registry,
            };
            let version: Version = entry.version.parse().map_err(|error| format!("line {line}: {error}"))?;
            Ok(Locked { name: entry.name.into_inner(), version, origin, line, dependencies: entry.dependencies })
        };
        Ok(Lockfile { packages: document.package.into_iter().map(locked).collect::<Result<_, String>>()? })
    }

    /// The packages with these names, and all that they depend on.
    pub fn with_dependencies<'a>(&'a self, names: impl IntoIterator<Item = &'a str>) -> Vec<&'a Locked> {
        let mut by_name = grouped(self.packages.iter().map(|locked| (locked.name.as_str(), locked)));
        let reached = reachable(names, |name| {
            let listed = by_name.remove(name).into_iter().flatten().flat_map(|locked| &locked.dependencies);
            listed.filter_map(|dependency| dependency.split(' ').next())
        });
        self.packages.iter().filter(|locked| reached.contains(locked.name.as_str())).collect()
    }
}
