//! What Cargo's own configuration says about the network: mirrors, proxies and certificates.

use std::env;
use std::fs;
use std::path::PathBuf;

use camino::Utf8Path;
use toml::{Table, Value};

const CRATES_IO: &str = "https://index.crates.io/";
/// Chains of `replace-with` and of `include` end here, in case they are loops.
const LONGEST_CHAIN: usize = 8;

/// Config files with the folder that their paths start from, nearest first.
pub struct CargoConfig(Vec<(PathBuf, Table)>);

impl CargoConfig {
    /// As Cargo would find it if run in `folder`. A broken file is a failure: it may name a private mirror.
    pub fn load(folder: &Utf8Path) -> Result<CargoConfig, String> {
        let home = env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(dirs::home_dir()?.join(".cargo")));
        let mut config = CargoConfig(Vec::new());
        for folder in folder.as_std_path().ancestors().map(|above| above.join(".cargo")).chain(home) {
            if let Some(file) =
                ["config", "config.toml"].map(|name| folder.join(name)).into_iter().find(|file| file.is_file())
            {
                config.read(file, 0)?;
            }
        }
        Ok(config)
    }

    fn read(&mut self, file: PathBuf, depth: usize) -> Result<(), String> {
        let failed = |cause: &str| format!("cannot read Cargo's configuration in {}: {cause}", file.display());
        let text = fs::read_to_string(&file).map_err(|error| failed(&error.to_string()))?;
        let table: Table = text.parse().map_err(|error: toml::de::Error| failed(error.message()))?;
        let listed = table.get("include").and_then(Value::as_array).into_iter().flatten();
        let paths = listed.filter_map(|entry| entry.get("path").unwrap_or(entry).as_str());
        let included: Vec<PathBuf> = paths.map(|path| file.with_file_name(path)).collect();
        self.0.push((file.ancestors().nth(2).unwrap_or(&file).to_owned(), table));
        let mut included = included.into_iter().rev().filter(|file| depth < LONGEST_CHAIN && file.is_file());
        included.try_for_each(|file| self.read(file, depth + 1))
    }

    fn values<'a>(&'a self, key: &[&str]) -> impl Iterator<Item = (&'a PathBuf, &'a Value)> {
        self.0.iter().filter_map(move |(folder, table)| {
            Some((folder, key[1..].iter().try_fold(table.get(key[0])?, |value, part| value.get(part))?))
        })
    }

    fn text(&self, key: &[&str]) -> Option<String> {
        variable(key).or_else(|| Some(self.values(key).next()?.1.as_str()?.to_owned()))
    }

    pub fn is_offline(&self) -> bool {
        let key = ["net", "offline"];
        variable(&key).map_or_else(
            || self.values(&key).next().is_some_and(|(_, on)| on.as_bool() == Some(true)),
            |on| on == "true",
        )
    }

    /// The sparse index that stands for crates.io, ending in `/`.
    pub fn index(&self) -> Result<String, String> {
        let replacement = |name: &String| self.text(&["source", name, "replace-with"]);
        let chain = std::iter::successors(Some("crates-io".to_owned()), replacement);
        let Some(name) = chain.take(LONGEST_CHAIN).skip(1).last() else { return Ok(CRATES_IO.to_owned()) };
        let address = self.text(&["source", &name, "registry"]).or_else(|| self.text(&["registries", &name, "index"]));
        match address.as_deref().and_then(|address| address.strip_prefix("sparse+")) {
            Some(address) => Ok(format!("{}/", address.trim_end_matches('/'))),
            None => Err(format!("Cargo replaces crates.io with `{name}`, which is not a sparse index")),
        }
    }

    /// Whether `[patch.crates-io]` takes this package from somewhere else.
    pub fn patches(&self, package: &str) -> bool {
        self.values(&["patch", "crates-io", package]).next().is_some()
    }

    pub(super) fn proxy(&self) -> Option<String> {
        self.text(&["http", "proxy"])
    }

    /// A file of certificates to trust in place of the built-in ones.
    pub(super) fn certificates(&self) -> Option<PathBuf> {
        let key = ["http", "cainfo"];
        let configured = || self.values(&key).next().and_then(|(folder, path)| Some(folder.join(path.as_str()?)));
        variable(&key)
            .map(PathBuf::from)
            .or_else(configured)
            .or_else(|| env::var_os("SSL_CERT_FILE").map(PathBuf::from))
    }
}

/// The environment's value for a config key.
fn variable(key: &[&str]) -> Option<String> {
    env::var(format!("CARGO_{}", key.join("_").replace('-', "_").to_uppercase())).ok()
}

#[test]
fn source_replacement_is_followed_to_a_sparse_index() {
    let index =
        |files: &[&str]| CargoConfig(files.iter().map(|text| ("/".into(), text.parse().unwrap())).collect()).index();
    let replaced = "source.crates-io.replace-with = 'a'";
    assert_eq!(index(&[]).unwrap(), CRATES_IO);
    assert_eq!(index(&[replaced, "source.a.registry = 'sparse+http://a/i'"]).unwrap(), "http://a/i/");
    let chained = ["source.a.replace-with = 'b'", replaced, "registries.b.index = 'sparse+http://b/'"];
    assert_eq!(index(&chained).unwrap(), "http://b/");
    for source in
        ["source.a.directory = 'vendor'", "source.a.registry = 'https://a/git'", "source.a.replace-with = 'a'"]
    {
        assert!(index(&[replaced, source]).unwrap_err().contains("not a sparse index"), "{source}");
    }
}
