//! Reads the dependencies of a `Cargo.toml` without Cargo, which may fetch and which stops at the first mistake.

use std::fs;

use camino::{Utf8Path, Utf8PathBuf};
use globset::Glob;
use toml::de::{DeTable, DeValue};

use super::{EXCLUDED, is_one_of};
use crate::base::config::Settings;
use crate::engine::scope::Exclusions;

pub(super) const NAME: &str = "Cargo.toml";
const TABLES: [&str; 5] =
    ["dependencies", "dev-dependencies", "dev_dependencies", "build-dependencies", "build_dependencies"];
const SAMPLE_FOLDERS: &str = "fixtures fixture testdata test_data test-data testsuite templates";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Origin {
    CratesIo,
    Path,
    Git,
    Registry,
    Patched,
    /// Inherited from a workspace that does not declare it.
    Undeclared,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Dependency {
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

/// The offsets of a text's line ends.
pub(super) struct LineNumbers(Vec<usize>);

impl LineNumbers {
    pub fn of(text: &str) -> LineNumbers {
        LineNumbers(text.match_indices('\n').map(|(at, _)| at).collect())
    }

    pub fn at(&self, byte: usize) -> usize {
        self.0.partition_point(|&end| end < byte) + 1
    }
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

/// A parser's complaint, without the line of source that it would quote.
pub(super) fn describe(error: &toml::de::Error, lines: &LineNumbers) -> String {
    format!("line {}: {}", lines.at(error.span().unwrap_or_default().start), error.message())
}

/// The dependencies in every table of the manifest `text`, in the order written. `folder` is absolute.
pub(super) fn dependencies(text: &str, folder: &Utf8Path) -> Result<Vec<Dependency>, String> {
    let lines = LineNumbers::of(text);
    let manifest = parse(text).map_err(|error| describe(&error, &lines))?;
    let above = match get(&manifest, &["package", "workspace"]).and_then(DeValue::as_str) {
        _ if get(&manifest, &["workspace"]).is_some() => None,
        Some(path) => fs::read_to_string(folder.join(path).join(NAME)).ok(),
        None => workspace_above(folder).map(|(_, text)| text),
    };
    let above = above.as_deref().and_then(|text| parse(text).ok());
    let root = above.as_ref().unwrap_or(&manifest);

    let targets = entries(get(&manifest, &["target"])).map(|(_, _, target)| target);
    let holders = [&manifest].into_iter().chain(targets);
    let tables = holders.flat_map(|holder| TABLES.map(|table| get(holder, &[table])));
    let patches = entries(get(root, &["patch", "crates-io"]));
    let patched: Vec<&str> = patches.map(|(key, _, patch)| package_name(key, patch)).collect();

    let dependency = |(key, at, written): (&str, usize, &DeValue), is_offered: bool| {
        let is_inherited = get(written, &["workspace"]).and_then(DeValue::as_bool) == Some(true);
        let declared = if is_inherited { get(root, &["workspace", "dependencies", key]) } else { Some(written) };
        let field = |name: &str| get(declared?, &[name])?.as_str();
        let package = package_name(key, declared.unwrap_or(written));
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
        let requirement = declared.and_then(DeValue::as_str).or(field("version")).map(str::to_owned);
        Dependency {
            package: package.to_owned(),
            key: key.to_owned(),
            requirement,
            origin,
            line: lines.at(at),
            is_offered,
        }
    };
    let offered = entries(get(&manifest, &["workspace", "dependencies"])).map(|entry| dependency(entry, true));
    let mut found: Vec<Dependency> =
        tables.flat_map(entries).map(|entry| dependency(entry, false)).chain(offered).collect();
    found.sort_by_key(|dependency| dependency.line);
    Ok(found)
}

pub(super) fn folder_of(path: &Utf8Path) -> &Utf8Path {
    path.parent().unwrap_or(path)
}

/// The folder of the project that the user pointed at.
pub(super) fn starting_folder(settings: &Settings) -> &Utf8Path {
    settings.cargo.manifest_path.as_deref().map_or(&settings.current_dir, folder_of)
}

/// Why the manifest or lock file at `path`, from the root, is not read.
pub(super) fn reason_skipped(settings: &Settings, exclusions: &Exclusions, path: &Utf8Path) -> Option<&'static str> {
    let is_chosen = starting_folder(settings).starts_with(settings.root.join(folder_of(path)));
    match exclusions.excludes(path) {
        true => Some(EXCLUDED),
        false => (!is_chosen && is_sample(&settings.root, folder_of(path))).then_some("test data or a vendored copy"),
    }
}

/// Whether the project in `folder`, from `root`, is data for tests or a vendored copy, and not one that gets built.
fn is_sample(root: &Utf8Path, folder: &Utf8Path) -> bool {
    let absolute = root.join(folder);
    let is_member = || {
        let (workspace, text) = workspace_above(&absolute)?;
        let manifest = parse(&text).ok()?;
        let relative = absolute.strip_prefix(&workspace).ok()?;
        let members = get(&manifest, &["workspace", "members"])?.as_array()?.iter();
        let mut globs = members.filter_map(|member| Glob::new(member.get_ref().as_str()?.trim_end_matches('/')).ok());
        Some(globs.any(|glob| glob.compile_matcher().is_match(relative)))
    };
    absolute.join(".cargo-checksum.json").is_file()
        || (folder.iter().any(|part| is_one_of(part, SAMPLE_FOLDERS)) && is_member() != Some(true))
}

/// The folder and the text of the nearest manifest above `folder` that has a `[workspace]`.
fn workspace_above(folder: &Utf8Path) -> Option<(Utf8PathBuf, String)> {
    folder.ancestors().skip(1).find_map(|above| {
        let text = fs::read_to_string(above.join(NAME)).ok()?;
        let is_root = get(&parse(&text).ok()?, &["workspace"]).is_some();
        is_root.then(|| (above.to_owned(), text))
    })
}

fn parse(text: &str) -> Result<DeValue<'_>, toml::de::Error> {
    Ok(DeValue::Table(DeTable::parse(text)?.into_inner()))
}

fn get<'a, 'i>(value: &'a DeValue<'i>, path: &[&str]) -> Option<&'a DeValue<'i>> {
    path.iter().try_fold(value, |value, key| Some(value.get(*key)?.get_ref()))
}

/// The key, its offset and the value of each entry of a table.
fn entries<'a, 'i>(table: Option<&'a DeValue<'i>>) -> impl Iterator<Item = (&'a str, usize, &'a DeValue<'i>)> {
    let entries = table.and_then(DeValue::as_table).into_iter().flatten();
    entries.map(|(key, value)| (key.get_ref().as_ref(), key.span().start, value.get_ref()))
}

fn package_name<'a>(key: &'a str, declared: &'a DeValue) -> &'a str {
    get(declared, &["package"]).and_then(DeValue::as_str).unwrap_or(key)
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
    fn a_member_inherits_the_name_and_source_and_is_never_a_sample() {
        let folder = tempfile::tempdir().unwrap();
        let root = Utf8Path::from_path(folder.path()).unwrap();
        let workspace =
            "[workspace]\nmembers = ['fixtures/real']\n[workspace.dependencies]\na.package = 'real'\nb.path = 'b'";
        fs::write(root.join(NAME), workspace).unwrap();
        let member = "[dependencies]\na.workspace = true\nb.workspace = true\nc.workspace = true";
        assert_eq!(read(member, &root.join("fixtures/real")), ["2 real CratesIo", "3 b Path", "4 c Undeclared"]);
        let samples = ["", "tools/a", "fixtures/real", "tests/fixtures/a"].map(|folder| is_sample(root, folder.into()));
        assert_eq!(samples, [false, false, false, true]);
    }
}
