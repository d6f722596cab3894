//! Finds the config files, and reads each into entries that know their line.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::{fmt, fs, io};

use anyhow::{Context, Result, anyhow, bail};
use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use serde::Deserialize;
use serde::de::{DeserializeOwned, Deserializer, MapAccess, Visitor};
use serde_json::Value;
use toml::Spanned;

use crate::base::paths::children;
use crate::base::text::LineNumbers;

pub const CONFIG_FILE: &str = ".deployproof.json";
const MANIFEST: &str = "Cargo.toml";
const SIZE_LIMIT: u64 = 4 << 20;

/// One key of a file, as it was written.
#[derive(Debug)]
pub(super) struct Entry {
    pub key: String,
    pub value: Value,
    /// `file:line`, from the root.
    pub place: String,
}

/// The entries of one JSON object or TOML table, in the order written.
pub(super) type Table = Vec<Entry>;

/// The folders whose files count, outermost first: the root, and those on the way down to `start`.
pub(super) fn folders(root: &Utf8Path, start: &Utf8Path) -> Vec<Utf8PathBuf> {
    let below = start.ancestors().filter(|folder| folder.starts_with(root) && *folder != root);
    let mut folders: Vec<Utf8PathBuf> = below.chain([root]).map(Utf8Path::to_owned).collect();
    folders.reverse();
    if !folders.iter().any(|folder| folder.join(MANIFEST).is_file()) {
        folders.extend(only_project_under(root));
    }
    folders
}

/// A hook starts at the root, and should see the settings of a lone `backend/Cargo.toml` too.
fn only_project_under(root: &Utf8Path) -> Option<Utf8PathBuf> {
    children(root).filter(|folder| folder.join(MANIFEST).is_file()).exactly_one().ok()
}

/// Every table in `folders`, strongest first.
pub(super) fn tables(root: &Utf8Path, folders: &[Utf8PathBuf]) -> Result<Vec<Table>> {
    let json = tables_in(root, folders, CONFIG_FILE, |file| Ok(vec![file.json_table()?]))?;
    Ok(json.into_iter().chain(tables_in(root, folders, MANIFEST, |file| file.manifest_tables())?).collect())
}

/// The `[tool.deployproof]` tables in `folders`, strongest first.
pub(super) fn pyproject_tables(root: &Utf8Path, folders: &[Utf8PathBuf]) -> Result<Vec<Table>> {
    tables_in(root, folders, "pyproject.toml", |file| file.toml_tables(|it: Pyproject| vec![it.tool]))
}

pub(super) fn tables_in(
    root: &Utf8Path,
    folders: &[Utf8PathBuf],
    file_name: &str,
    parse: fn(File) -> Result<Vec<Table>>,
) -> Result<Vec<Table>> {
    let mut tables: Vec<Table> = Vec::new();
    for path in folders.iter().map(|folder| folder.join(file_name)) {
        let name = path.strip_prefix(root)?.iter().join("/");
        let Some(content) = read(&path).with_context(|| format!("cannot read {name}"))? else { continue };
        tables.extend(parse(File { name: &name, text: content.trim_start_matches('\u{feff}') })?);
    }
    Ok(tables)
}

fn read(path: &Utf8Path) -> Result<Option<String>> {
    match fs::metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Ok(metadata) if !metadata.is_file() => bail!("it is not a regular file"),
        Ok(metadata) if metadata.len() > SIZE_LIMIT => bail!("it is over the limit of {} MiB", SIZE_LIMIT >> 20),
        _ => String::from_utf8(fs::read(path)?).map(Some).map_err(|_| anyhow!("it is not UTF-8; save it as UTF-8")),
    }
}

pub(super) struct File<'a> {
    pub name: &'a str,
    pub text: &'a str,
}

impl File<'_> {
    pub fn json_table(&self) -> Result<Table> {
        if self.text.trim().is_empty() {
            return Ok(Table::new());
        }
        let Members(members) = serde_json::from_str(self.text).map_err(|error| {
            let message = error.to_string();
            let cause: &str = message.rsplit_once(" at line ").map_or(&message, |(cause, _)| cause);
            let advice = "write one JSON object, with double quotes, no comments and no trailing comma";
            anyhow!("{}:{}:{}: {cause}; {advice}", self.name, error.line(), error.column())
        })?;
        // A key borrows from the text, which gives its offset. One with escapes does not, and keeps the last line.
        let offset = |key: &Cow<str>| match key {
            Cow::Borrowed(key) => key.as_ptr().addr() - self.text.as_ptr().addr(),
            Cow::Owned(_) => 0,
        };
        Ok(self.table(members.into_iter().map(|(Key(key), value)| (offset(&key), key.into_owned(), value))))
    }

    /// The package's table, then the workspace's.
    pub fn manifest_tables(&self) -> Result<Vec<Table>> {
        self.toml_tables(|it: Manifest| [it.package, it.workspace].map(|section| section?.metadata).into())
    }

    fn toml_tables<T: DeserializeOwned>(&self, holders: fn(T) -> Vec<Option<Metadata>>) -> Result<Vec<Table>> {
        // Whether the rest of the file is sound is for its own tool to say.
        if !self.text.contains("deployproof") {
            return Ok(Vec::new());
        }
        let tables = holders(self.toml()?).into_iter().filter_map(|holder| holder?.deployproof).map(|table| {
            let members = table.into_iter().map(|(key, value)| (key.span().start, key.into_inner(), to_json(value)));
            self.table(members.sorted_by_key(|(offset, ..)| *offset))
        });
        Ok(tables.collect())
    }

    pub fn toml<T: DeserializeOwned>(&self) -> Result<T> {
        toml::from_str(self.text)
            .map_err(|error| anyhow!("{}: {}", self.place(error.span().map_or(0, |span| span.start)), error.message()))
    }

    /// `file:line` of a byte.
    pub fn place(&self, offset: usize) -> String {
        format!("{}:{}", self.name, LineNumbers::of(self.text).at(offset))
    }

    fn table(&self, members: impl Iterator<Item = (usize, String, Value)>) -> Table {
        let (lines, mut line) = (LineNumbers::of(self.text), 1);
        let entries = members.map(|(offset, key, value)| {
            line = line.max(lines.at(offset));
            Entry { key, value, place: format!("{}:{line}", self.name) }
        });
        entries.collect()
    }
}

/// JSON has no `nan` or `inf`. As null they would pass for "not set", so they become text, which is refused.
fn to_json(value: toml::Value) -> Value {
    serde_json::to_value(&value).ok().filter(|json| !json.is_null()).unwrap_or_else(|| value.to_string().into())
}

#[derive(Deserialize)]
struct Manifest {
    package: Option<Section>,
    workspace: Option<Section>,
}

#[derive(Deserialize)]
struct Pyproject {
    tool: Option<Metadata>,
}

#[derive(Deserialize)]
struct Section {
    metadata: Option<Metadata>,
}

#[derive(Deserialize)]
struct Metadata {
    deployproof: Option<BTreeMap<Spanned<String>, toml::Value>>,
}

#[derive(Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

/// A JSON object's members in order. A map would hide a repeated key.
struct Members<'a>(Vec<(Key<'a>, Value)>);

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Members<'de>, D::Error> {
        deserializer.deserialize_map(Members(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Members<'de> {
    type Value = Members<'de>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Members<'de>, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}
