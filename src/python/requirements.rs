//! Reads the packages that a Python project asks for, and those that its lock files pin.

use std::sync::LazyLock;

use camino::Utf8Path;
use itertools::Itertools;
use regex::Regex;
use serde::Deserialize;
use toml::{Spanned, Table, Value};

use crate::base::text::{BYTE_ORDER_MARK, LineNumbers, contains_any, regex};

/// The start of a requirement as in PEP 508: the name, any extras, and an exact version or an address.
static REQUIREMENT: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"^([A-Za-z0-9][\w.-]*)\s*(?:\[[^\]]*\])?\s*(?:===?\s*([\w.!+]+)(?:$|[\s;,\\])|(@)|$|[<>=!~;(#\\])";
    regex(pattern)
});
/// Signs that packages come from somewhere else too.
const OTHER_INDEXES: [&str; 6] = ["index-url", "find-links", "tool.uv.index", "poetry.source", "pdm.source", "\n-i "];

#[derive(Debug, PartialEq)]
pub struct Requirement {
    /// In the one spelling that PyPI uses.
    pub name: String,
    pub pinned: Option<String>,
    pub line: usize,
    /// It comes from a path, a repository or another index, not from PyPI.
    pub is_elsewhere: bool,
}

#[derive(Deserialize)]
struct Lock {
    #[serde(default, alias = "packages")]
    package: Vec<Locked>,
}

#[derive(Deserialize)]
struct Locked {
    name: Spanned<String>,
    version: Option<String>,
    source: Option<Table>,
}

pub fn lists_packages(path: &Utf8Path) -> bool {
    let is_text = matches!(path.extension(), Some("txt" | "in"));
    matches!(path.file_name(), Some("pyproject.toml" | "uv.lock" | "poetry.lock" | "pdm.lock" | "pylock.toml"))
        || is_text && path.iter().rev().take(2).any(|part| part.contains("requirements"))
}

/// PEP 503.
pub fn normalized(name: &str) -> String {
    name.to_lowercase().split(['-', '_', '.']).filter(|part| !part.is_empty()).join("-")
}

pub fn names_another_index(text: &str) -> bool {
    contains_any(text, &OTHER_INDEXES) || text.starts_with("-i ")
}

/// `path` is one for which `lists_packages` holds. An error says why it does not parse.
pub fn read(path: &Utf8Path, text: &str) -> Result<Vec<Requirement>, String> {
    let text = text.trim_start_matches(BYTE_ORDER_MARK);
    let unparsed = |error: toml::de::Error| format!("{path} does not parse: {}", error.message());
    match (path.file_name(), path.extension()) {
        (Some("pyproject.toml"), _) => Ok(of_pyproject(text, &toml::from_str(text).map_err(unparsed)?)),
        (_, Some("lock" | "toml")) => {
            let (lock, lines): (Lock, _) = (toml::from_str(text).map_err(unparsed)?, LineNumbers::of(text));
            let is_pypi = |source: &Table| {
                source.get("registry").and_then(Value::as_str).is_some_and(|it| it.contains("//pypi.org/"))
            };
            let requirement = |it: Locked| Requirement {
                name: normalized(it.name.get_ref()),
                line: lines.at(it.name.span().start),
                is_elsewhere: !it.source.as_ref().is_none_or(is_pypi),
                pinned: it.version,
            };
            Ok(lock.package.into_iter().map(requirement).collect())
        }
        _ => Ok(text.lines().enumerate().filter_map(|(at, line)| parse(line.trim(), at + 1)).collect()),
    }
}

fn parse(written: &str, line: usize) -> Option<Requirement> {
    let found = REQUIREMENT.captures(written)?;
    let is_file = [".whl", ".zip", ".gz"].iter().any(|ending| found[1].ends_with(ending));
    let (pinned, is_elsewhere) = (found.get(2).map(|it| it.as_str().to_owned()), is_file || found.get(3).is_some());
    Some(Requirement { name: normalized(&found[1]), pinned, line, is_elsewhere })
}

fn of_pyproject(text: &str, table: &Value) -> Vec<Requirement> {
    let at = |path: &str| path.split('.').try_fold(table, |value, key| value.get(key));
    let members = |path: &str| at(path).and_then(Value::as_table).into_iter().flatten();
    let lines = LineNumbers::of(text);
    let line_of =
        |forms: [String; 2]| forms.iter().find_map(|form| text.find(form)).map_or(1, |byte| lines.at(byte + 1));

    let lists =
        ["project.dependencies", "build-system.requires", "tool.uv.dev-dependencies"].into_iter().filter_map(at);
    let groups = members("project.optional-dependencies").chain(members("dependency-groups")).map(|(_, list)| list);
    let written = lists.chain(groups).filter_map(Value::as_array).flatten().filter_map(Value::as_str);
    let mut all: Vec<Requirement> =
        written.filter_map(|it| parse(it, line_of(['"', '\''].map(|quote| format!("{quote}{it}{quote}"))))).collect();

    let groups = members("tool.poetry.group").filter_map(|(_, group)| group.get("dependencies")?.as_table()).flatten();
    for (name, wanted) in
        members("tool.poetry.dependencies").chain(members("tool.poetry.dev-dependencies")).chain(groups)
    {
        let is_elsewhere = ["git", "path", "url", "source"].iter().any(|key| wanted.get(key).is_some());
        let line = line_of([format!("\n{name} "), format!("\n{name}=")]);
        let requirement = Requirement { name: normalized(name), pinned: None, line, is_elsewhere };
        all.extend((name != "python").then_some(requirement));
    }
    // An extra may ask for another extra of the project itself.
    let own =
        members("tool.uv.sources").map(|(name, _)| name.as_str()).chain(at("project.name").and_then(Value::as_str));
    let own: Vec<String> = own.map(normalized).collect();
    all.iter_mut().for_each(|requirement| requirement.is_elsewhere |= own.contains(&requirement.name));
    all
}

#[test]
fn each_format_gives_its_names_pins_and_lines() {
    let cases = [
        (
            "requirements-dev.txt",
            "\u{feff}Py_YAML[c] == 6.0 \\\r\n  --hash=1\n-r a.txt\n# b\nc>=1\nd==1.*\ne @ git+https://x\nhttps://x/f",
            "py-yaml 6.0:1 c :5 d :6 e :7!",
        ),
        (
            "pyproject.toml",
            "[project]\nname='me'\ndependencies=[\n'a==1;os_name==\"nt\"',\n\"me[x]\"]\n[tool.poetry.dependencies]\npython='3'\nb = {git='x'}",
            "a 1:4 me :5! b :8!",
        ),
        (
            "uv.lock",
            "[[package]]\nname='a'\nversion='1'\nsource={registry='https://pypi.org/simple'}\n[[package]]\nname='b'\nsource={editable='.'}",
            "a 1:2 b :6!",
        ),
    ];
    for (path, text, expected) in cases {
        let show = |it: Requirement| {
            format!("{} {}:{}{}", it.name, it.pinned.unwrap_or_default(), it.line, "!".repeat(it.is_elsewhere.into()))
        };
        assert_eq!(read(path.into(), text).unwrap().into_iter().map(show).join(" "), expected);
    }
}
