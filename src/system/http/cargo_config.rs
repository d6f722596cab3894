//! What Cargo's own configuration says about mirrors, proxies, certificates, patches and the lock file.
//!
//! cargo-config2 finds the files. Its typed view is not used, since it lacks `include`, `patch` and `resolver`.

use std::env;
use std::fs;
use std::path::PathBuf;

use camino::Utf8Path;
use toml::{Table, Value};

use crate::system::git;

const CRATES_IO: &str = "https://index.crates.io/";
/// Chains of `replace-with` and of `include` end here, in case they are loops.
const LONGEST_CHAIN: usize = 8;

/// Config files with the folder that their paths start from, nearest first.
#[derive(Default)]
pub struct CargoConfig(Vec<(PathBuf, Table)>);

impl CargoConfig {
    /// As Cargo would find it if run in `folder`. A broken file is a failure: it may name a private mirror.
    pub fn load(folder: &Utf8Path) -> Result<CargoConfig, String> {
        let mut config = CargoConfig(Vec::new());
        cargo_config2::Walk::new(folder.as_std_path()).try_for_each(|file| config.read(file, 0))?;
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

    /// The value that counts among the files, with the folder that a path in it starts from.
    fn in_files(&self, key: &[&str]) -> Option<(&PathBuf, &Value)> {
        self.0.iter().find_map(|(folder, table)| {
            Some((folder, key[1..].iter().try_fold(table.get(key[0])?, |value, part| value.get(part))?))
        })
    }

    fn text(&self, key: &[&str]) -> Option<String> {
        variable(key).or_else(|| Some(self.in_files(key)?.1.as_str()?.to_owned()))
    }

    fn path(&self, key: &[&str]) -> Option<PathBuf> {
        let in_files = || self.in_files(key).and_then(|(folder, path)| Some(folder.join(path.as_str()?)));
        variable(key).and_then(|path| std::path::absolute(path).ok()).or_else(in_files)
    }

    /// A name to look for on the search path, or a path.
    pub fn program(&self, key: &[&str]) -> Option<String> {
        let name = self.text(key)?;
        if name.contains(['/', '\\']) { self.path(key)?.into_os_string().into_string().ok() } else { Some(name) }
    }

    /// All of it, in a form that tells two configurations apart.
    pub fn describe(&self) -> String {
        format!("{:?}", self.0)
    }

    pub fn is_offline(&self) -> bool {
        let key = ["net", "offline"];
        let in_files = || self.in_files(&key).is_some_and(|(_, on)| on.as_bool() == Some(true));
        variable(&key).map_or_else(in_files, |on| on == "true")
    }

    /// The sparse index that stands for crates.io, ending in `/`.
    pub fn index(&self) -> Result<String, String> {
        // Cargo reads no `source` key from the environment.
        let source = |name: &str, key: &str| Some(self.in_files(&["source", name, key])?.1.as_str()?.to_owned());
        let chain = std::iter::successors(Some("crates-io".to_owned()), |name| source(name, "replace-with"));
        let replacement = chain.take(LONGEST_CHAIN).skip(1).last();
        // Vendored crates were copied from crates.io, which alone knows their age and whether they were yanked.
        let is_vendored =
            |name: &String| source(name, "directory").or_else(|| source(name, "local-registry")).is_some();
        let Some(name) = replacement.filter(|name| !is_vendored(name)) else { return Ok(CRATES_IO.to_owned()) };
        let address = source(&name, "registry").or_else(|| self.text(&["registries", &name, "index"]));
        match address.as_deref().and_then(|address| address.strip_prefix("sparse+")) {
            Some(address) => Ok(format!("{}/", address.trim_end_matches('/'))),
            None => Err(format!("Cargo replaces crates.io with `{name}`, which is not a sparse index")),
        }
    }

    /// Whether `[patch.crates-io]` takes this package from somewhere else.
    pub fn patches(&self, package: &str) -> bool {
        self.in_files(&["patch", "crates-io", package]).is_some()
    }

    /// Where the lock file is, if not beside the workspace's manifest.
    pub fn lockfile(&self) -> Option<PathBuf> {
        self.path(&["resolver", "lockfile-path"])
    }

    pub(super) fn proxy(&self) -> Option<String> {
        self.text(&["http", "proxy"]).or_else(|| git::global_setting("http.proxy"))
    }

    /// A file of certificates to trust in place of the system's.
    pub(super) fn certificates(&self) -> Option<PathBuf> {
        self.path(&["http", "cainfo"])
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
    assert_eq!(index(&[replaced, "source.a.directory = 'vendor'"]).unwrap(), CRATES_IO);
    for source in ["source.a.registry = 'https://a/git'", "source.a.replace-with = 'a'"] {
        assert!(index(&[replaced, source]).unwrap_err().contains("not a sparse index"), "{source}");
    }
}
