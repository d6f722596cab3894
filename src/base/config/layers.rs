//! Checks each table's keys and values, and keeps the strongest value of each key with its origin.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::files::{Entry, Table};
use super::keys::Keys;
use crate::base::text::clipped;

/// For editors and people; they set nothing.
const INERT_KEYS: [&str; 2] = ["$schema", "version"];
const QUOTED_CHARACTERS: usize = 60;

#[derive(Debug, Default)]
pub(super) struct Layers {
    values: serde_json::Map<String, Value>,
    pub origins: BTreeMap<String, String>,
    pub warnings: Vec<String>,
}

impl Layers {
    /// Takes the keys that no earlier call has set.
    pub fn add_keys(&mut self, keys: &Keys, origin: &str) {
        keys.by_name().into_iter().for_each(|(key, value)| self.set(key, value, origin));
    }

    /// Like `add_keys`. A bad value is an error even where a stronger one hides it.
    pub fn add_tables(&mut self, tables: Vec<Table>) -> Result<()> {
        tables.into_iter().try_for_each(|table| self.add_table(table))
    }

    fn add_table(&mut self, table: Table) -> Result<()> {
        let known = Keys::default().by_name();
        let mut places: BTreeMap<String, String> = BTreeMap::new();
        for Entry { key: written, value, place } in table {
            let key = snake_case(&written);
            if INERT_KEYS.contains(&key.as_str()) {
                continue;
            }
            if !known.contains_key(&key) {
                let (written, nearest) = (shortened(&json!(written)), nearest(&key, known.keys()));
                self.warnings.push(format!("{place}: unknown key {written} is ignored; the nearest is \"{nearest}\""));
                continue;
            }
            if let Some(first) = places.insert(key.clone(), place.clone()) {
                bail!("{place}: \"{key}\" is already set at {first}; keep one of them");
            }
            let value = in_one_form(&key, value);
            if let Err(error) = check(&key, &value) {
                let unquoted: Option<Value> = value.as_str().and_then(|text| text.parse().ok());
                let quotes_are_the_fault = unquoted.is_some_and(|unquoted| check(&key, &unquoted).is_ok());
                let advice = if quotes_are_the_fault { ", without quotes" } else { "" };
                bail!("{place}: \"{key}\" cannot be {}: {}{advice}", shortened(&value), allowed(&error));
            }
            self.set(key, value, &place);
        }
        Ok(())
    }

    pub fn keys(&self) -> Result<Keys> {
        Ok(serde_json::from_value(Value::Object(self.values.clone()))?)
    }

    fn set(&mut self, key: String, value: Value, origin: &str) {
        if !value.is_null() && !self.values.contains_key(&key) {
            self.origins.insert(key.clone(), origin.to_owned());
            self.values.insert(key, value);
        }
    }
}

fn check(key: &str, value: &Value) -> serde_json::Result<Keys> {
    serde_json::from_value(json!({ key: value }))
}

fn in_one_form(key: &str, value: Value) -> Value {
    match value {
        Value::Array(names) if key == "operators" || key == "fail_on" => {
            names.into_iter().map(|name| name.as_str().map(snake_case).map_or(name, Value::from)).collect()
        }
        // To JSON Schema, and to most programs that write JSON, `50.0` is a whole number.
        Value::Number(number) => number.to_string().trim_end_matches(".0").parse().unwrap_or(Value::Number(number)),
        other => other,
    }
}

/// Cargo's own keys have hyphens, so people write ours that way too.
fn snake_case(name: &str) -> String {
    name.trim().to_lowercase().replace('-', "_")
}

fn nearest<'a>(key: &str, known: impl Iterator<Item = &'a String>) -> &'a str {
    let start: String = key.chars().take(QUOTED_CHARACTERS).collect();
    let likeness = |name: &str| strsim::jaro_winkler(&start, name) + strsim::sorensen_dice(&start, name);
    known.max_by(|left, right| likeness(left).total_cmp(&likeness(right))).map_or("", String::as_str)
}

/// As JSON, so that control characters stay escaped.
fn shortened(value: &Value) -> String {
    clipped(&value.to_string(), QUOTED_CHARACTERS)
}

/// What serde expected, in the words of someone who edits a file.
fn allowed(error: &serde_json::Error) -> String {
    let message = error.to_string();
    let expected = match message.rsplit_once("expected ").map_or(message.as_str(), |(_, expected)| expected) {
        "a boolean" => "true or false",
        "a sequence" | "a string" | "string or map" => "a list of strings, such as [\"a\", \"b\"]",
        "i64" => "a whole number",
        "usize" => "a whole number, 0 or more",
        other => other,
    };
    format!("expected {expected}")
}

#[cfg(test)]
mod tests {
    use super::super::files::File;
    use super::*;

    fn read(name: &str, text: &str) -> Result<Layers> {
        let file = File { name, text };
        let tables = if name.ends_with(".toml") { file.manifest_tables()? } else { vec![file.json_table()?] };
        let mut layers = Layers::default();
        layers.add_tables(tables)?;
        Ok(layers)
    }

    #[test]
    fn a_bad_value_is_named_with_its_line_and_what_is_allowed() {
        let cases = [
            (r#""threshold": 150"#, r#""threshold" cannot be 150: expected a number from 0 to 100"#),
            (r#""threshold": "high""#, r#""threshold" cannot be "high": expected a number from 0 to 100"#),
            (r#""timeout": 0"#, "expected a number of seconds from 0.001"),
            (r#""timeout": 1e300"#, "expected a number of seconds from 0.001"),
            (r#""memory_limit_mb": 1.5"#, "expected a whole number of megabytes from 16"),
            (r#""workers": "2""#, "expected a whole number, without quotes"),
            (r#""history_depth": -1"#, "expected a whole number, 0 or more"),
            (r#""strict_mocks": "yes""#, "expected true or false"),
            (r#""exclude": "gen/**""#, "expected a list of strings"),
            (r#""tests": [1]"#, "expected a list of strings"),
            (r#""exclude": ["src/[a"]"#, "expected a glob: unclosed character class"),
            (r#""operators": ["comparision"]"#, "expected one of `comparison`, `arithmetic`"),
            (r#""operators": [3]"#, "expected a list of strings"),
            (r#""generate_tests": true"#, "expected a UTF-8 path"),
            (r#""test_command": []"#, "expected a command, such as"),
            (r#""test_command": 7"#, "expected a command, as a string or a list of strings"),
            (r#""test_command": "make && make test""#, "no shell runs it"),
            (r#""test_command": "cargo 'test""#, "whose quotes are closed"),
            (r#""offline": false"#, r#""offline" is already set at c.json:2"#),
        ];
        for (member, expected) in cases {
            let error = read("c.json", &format!("{{\n\"offline\": true,\n\n{member}\n}}")).unwrap_err().to_string();
            assert!(error.starts_with("c.json:4: ") && error.contains(expected), "{member}: {error}");
        }
    }

    #[test]
    fn a_malformed_file_is_named_with_its_line() {
        let deep = format!("{{\"tests\":\n{}", "[".repeat(100_000));
        let cases = [
            ("c.json", "{\n\"threshold\": 70,\n}", "c.json:3:1: trailing comma"),
            ("c.json", "{\n// strict\n\"threshold\": 70}", "c.json:2:1: key must be a string; write one JSON object"),
            ("c.json", "[]", "c.json:1:0: invalid type: sequence, expected an object"),
            ("c.json", "{}\n{}", "c.json:2:1: trailing characters"),
            ("c.json", &deep, "c.json:2:127: recursion limit exceeded"),
            ("c.toml", "[package.metadata.deployproof]\nthreshold = \n", "c.toml:2: "),
            ("c.toml", "[package.metadata]\n\ndeployproof = 3\n", "c.toml:3: invalid type"),
            ("c.toml", "[package.metadata.deployproof]\nthreshold = nan", "c.toml:2: \"threshold\" cannot be \"nan\""),
        ];
        for (name, text, expected) in cases {
            let error = read(name, text).unwrap_err().to_string();
            assert!(error.starts_with(expected), "{expected}: {error}");
        }
    }

    #[test]
    fn other_spellings_give_the_same_keys() {
        let clean = r#"{"threshold":70.0,"workers":3,"strict_mocks":true,"operators":["match_arm"],"test_command":["t","a b"]}"#;
        let spellings = [
            (
                "c.json",
                "\r\n{\r\n\t\"Threshold\" : 7e1 ,\r\n\r\n\"strict-mocks\":true, \"version\": 1, \"timeout\": null, \"workers\": 3.0,\r\n\
                 \"oper\\u0061tors\": [\"Match-Arm\"], \"$schema\": \"x\", \"test_command\": \"t\u{a0}'a b'\"}\r\n\r\n",
            ),
            (
                "c.toml",
                "[package]\r\nmetadata.deployproof.threshold = 70\r\n[workspace.metadata]\r\ndeployproof = { \
                 threshold = 1, workers = 3, strict-mocks = true, operators = ['match_arm'], test_command = ['t', 'a b'] }",
            ),
        ];
        for (name, text) in spellings {
            let layers = read(name, text).unwrap();
            assert_eq!(layers.keys().unwrap(), read("c.json", clean).unwrap().keys().unwrap(), "{name}");
            assert_eq!(layers.origins["threshold"], format!("{name}:{}", if name == "c.json" { 3 } else { 2 }));
            assert!(layers.warnings.is_empty(), "{:?}", layers.warnings);
        }
        assert_eq!(read("c.json", " \r\n").unwrap().keys().unwrap(), Keys::default());
    }

    #[test]
    fn an_unknown_key_is_ignored_with_the_nearest_known_one() {
        let cases = [
            ("treshold", "threshold"),
            ("strictMocks", "strict_mocks"),
            ("exclude_globs", "exclude"),
            ("memory_limit", "memory_limit_mb"),
            ("minimum_test_timeout", "timeout"),
            ("secret_scanning", "secrets_scanning"),
            ("check_cve_scanning", "cve_scanning"),
        ];
        for (key, nearest) in cases {
            let layers = read("c.json", &format!("{{\n\"{key}\": 1}}")).unwrap();
            let warning = format!("c.json:2: unknown key \"{key}\" is ignored; the nearest is \"{nearest}\"");
            assert_eq!(layers.warnings, [warning]);
            assert_eq!(layers.keys().unwrap(), Keys::default());
        }
    }
}
