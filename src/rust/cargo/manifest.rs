//! Reads a `Cargo.toml` without Cargo, which may fetch, and which cannot be asked about a tree that is not on disk.

use std::collections::BTreeMap;
use std::fs;

use camino::Utf8Path;
use globset::Glob;
use serde::Deserialize;
use toml::{Spanned, Table, Value};

use crate::base::text::LineNumbers;

pub const NAME: &str = "Cargo.toml";

type DependencyTable = BTreeMap<Spanned<String>, Value>;

/// The keys that we use. Any others may hold anything.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Manifest {
    pub package: Table,
    pub workspace: Option<WorkspaceTable>,
    pub lib: Option<TargetTable>,
    bin: Vec<TargetTable>,
    test: Vec<TargetTable>,
    example: Vec<TargetTable>,
    bench: Vec<TargetTable>,
    dependencies: DependencyTable,
    #[serde(rename = "dev-dependencies")]
    dev: DependencyTable,
    #[serde(rename = "build-dependencies")]
    build: DependencyTable,
    /// The old spellings, which a manifest may have beside the new ones.
    dev_dependencies: DependencyTable,
    build_dependencies: DependencyTable,
    /// Each platform has the same tables of dependencies.
    target: BTreeMap<String, Manifest>,
    patch: BTreeMap<String, DependencyTable>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct WorkspaceTable {
    pub members: Vec<String>,
    pub exclude: Vec<String>,
    dependencies: DependencyTable,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct TargetTable {
    pub name: String,
    pub path: Option<String>,
    pub required_features: Vec<String>,
    pub harness: Option<bool>,
    pub test: Option<bool>,
    pub doctest: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    CratesIo,
    Path,
    Git,
    Registry,
    Patched,
    /// Inherited from a workspace that does not declare it.
    Undeclared,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Dependency {
    /// The name in the registry.
    pub package: String,
    /// The name in the manifest.
    pub key: String,
    pub requirement: Option<String>,
    pub origin: Origin,
    pub line: usize,
    /// It is in `[workspace.dependencies]`, where no member need use it.
    pub is_offered: bool,
}

impl Origin {
    pub fn reason_unchecked(self) -> Option<&'static str> {
        match self {
            Origin::CratesIo => None,
            Origin::Path => Some("path dependency"),
            Origin::Git => Some("git dependency"),
            Origin::Registry => Some("from another registry"),
            Origin::Patched => Some("replaced by [patch]"),
            Origin::Undeclared => Some("inherited, but not in [workspace.dependencies]"),
        }
    }
}

/// The error is the parser's complaint, without the line of source that it would quote.
pub(super) fn parse_toml<T: serde::de::DeserializeOwned>(text: &str) -> Result<T, String> {
    let line = |error: &toml::de::Error| LineNumbers::of(text).at(error.span().unwrap_or_default().start);
    toml::from_str(text).map_err(|error| format!("line {}: {}", line(&error), error.message()))
}

impl Manifest {
    /// Empty if there is no text, or if it does not parse, of which Cargo will complain.
    pub fn of(text: Option<String>) -> Manifest {
        text.and_then(|text| parse_toml(&text).ok()).unwrap_or_default()
    }

    pub fn in_folder(folder: &Utf8Path) -> Manifest {
        Manifest::of(fs::read_to_string(folder.join(NAME)).ok())
    }

    /// The nearest manifest above `folder` that has a `[workspace]`, with its folder.
    pub fn workspace_above(folder: &Utf8Path) -> Option<(&Utf8Path, Manifest)> {
        let mut above = folder.ancestors().skip(1).map(|above| (above, Manifest::in_folder(above)));
        above.find(|(_, manifest)| manifest.workspace.is_some())
    }

    /// The `[[bin]]`, `[[test]]`, `[[example]]` or `[[bench]]` entries.
    pub fn declared(&self, kind: &str) -> &[TargetTable] {
        match kind {
            "bin" => &self.bin,
            "test" => &self.test,
            "example" => &self.example,
            _ => &self.bench,
        }
    }

    /// Whether Cargo also looks for targets of this kind in their usual folder.
    pub fn discovers(&self, kind: &str) -> bool {
        let key = format!("auto{kind}{}", if kind == "bench" { "es" } else { "s" });
        // In edition 2015, declaring one target of a kind turns discovery off.
        let is_2015 = self.package.get("edition").is_none_or(|edition| edition.as_str() == Some("2015"));
        self.package.get(&key).and_then(Value::as_bool).unwrap_or(!is_2015 || self.declared(kind).is_empty())
    }

    fn dependency_entries(&self) -> impl Iterator<Item = (&Spanned<String>, &Value)> {
        let holders = [self].into_iter().chain(self.target.values());
        holders
            .flat_map(|it| [&it.dependencies, &it.dev, &it.build, &it.dev_dependencies, &it.build_dependencies])
            .flatten()
    }
}

impl WorkspaceTable {
    /// Whether an entry of `members` matches `folder`, which is a path from the workspace's own.
    pub fn lists(&self, folder: &Utf8Path) -> bool {
        let globs =
            self.members.iter().filter_map(|it| Glob::new(it.trim_start_matches("./").trim_end_matches('/')).ok());
        globs.into_iter().any(|glob| glob.compile_matcher().is_match(folder))
    }
}

/// The dependencies in every table of the manifest `text`, in the order written. `folder` is absolute.
pub fn dependencies(text: &str, folder: &Utf8Path) -> Result<Vec<Dependency>, String> {
    let (manifest, lines): (Manifest, _) = (parse_toml(text)?, LineNumbers::of(text));
    let above = match manifest.package.get("workspace").and_then(Value::as_str) {
        _ if manifest.workspace.is_some() => None,
        Some(path) => Some(Manifest::in_folder(&folder.join(path))),
        None => Manifest::workspace_above(folder).map(|(_, manifest)| manifest),
    };
    let root = above.as_ref().unwrap_or(&manifest);
    let patches = root.patch.get("crates-io").into_iter().flatten();
    let patched: Vec<&str> = patches.map(|(key, patch)| package_name(key.get_ref(), patch)).collect();

    let dependency = |(key, written): (&Spanned<String>, &Value), is_offered: bool| {
        let declared = match written.get("workspace").and_then(Value::as_bool) {
            Some(true) => root.workspace.as_ref().and_then(|workspace| workspace.dependencies.get(key)),
            _ => Some(written),
        };
        let field = |name: &str| declared?.get(name)?.as_str();
        let package = package_name(key.get_ref(), declared.unwrap_or(written));
        let origin = match declared {
            None => Origin::Undeclared,
            _ if field("path").is_some() => Origin::Path,
            _ if field("git").is_some() => Origin::Git,
            _ if field("registry-index").is_some() || field("registry").is_some_and(|name| name != "crates-io") => {
                Origin::Registry
            }
            _ if patched.contains(&package) => Origin::Patched,
            _ => Origin::CratesIo,
        };
        Dependency {
            package: package.to_owned(),
            key: key.get_ref().clone(),
            requirement: declared.and_then(Value::as_str).or(field("version")).map(str::to_owned),
            origin,
            line: lines.at(key.span().start),
            is_offered,
        }
    };
    let offered = manifest.workspace.iter().flat_map(|it| &it.dependencies).map(|entry| dependency(entry, true));
    let mut found: Vec<_> =
        manifest.dependency_entries().map(|entry| dependency(entry, false)).chain(offered).collect();
    found.sort_by_key(|dependency| dependency.line);
    Ok(found)
}

fn package_name<'a>(key: &'a str, declared: &'a Value) -> &'a str {
    declared.get("package").and_then(Value::as_str).unwrap_or(key)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str, folder: &Utf8Path) -> Vec<String> {
        let found = dependencies(text, folder).unwrap();
        found.iter().map(|each| format!("{} {} {:?}", each.line, each.package, each.origin)).collect()
    }

    #[test]
    fn every_table_and_every_kind_of_source_is_read() {
        let text = "\u{feff}[dependencies]\r\na = '1'\r\nalias = { package = 'b', version = '1' }\r\n\
            c = { path = 'c', version = '1' }\r\n[dev_dependencies.d]\r\ngit = 'x'\r\n\
            [target.'cfg(unix)'.build-dependencies]\r\ne = { registry = 'ours' }\r\nf.registry = 'crates-io'\r\n\
            [workspace.dependencies]\r\ng = '1'\r\n[patch.crates-io]\r\ng.path = 'g'\r\n\
            [package.metadata.dependencies]\r\nh = '1'\r\n";
        let expected =
            ["2 a CratesIo", "3 b CratesIo", "4 c Path", "5 d Git", "8 e Registry", "9 f CratesIo", "11 g Patched"];
        assert_eq!(read(text, "/".into()), expected);
    }

    #[test]
    fn a_member_inherits_the_name_and_source() {
        let folder = tempfile::tempdir().unwrap();
        let root = Utf8Path::from_path(folder.path()).unwrap();
        let workspace =
            "[workspace]\nmembers = ['fixtures/real']\n[workspace.dependencies]\na.package = 'real'\nb.path = 'b'";
        fs::write(root.join(NAME), workspace).unwrap();
        let member = "[dependencies]\na.workspace = true\nb.workspace = true\nc.workspace = true";
        assert_eq!(read(member, &root.join("fixtures/real")), ["2 real CratesIo", "3 b Path", "4 c Undeclared"]);
    }
}
