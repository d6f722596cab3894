//! A finding in the JSON report, where each scanner's findings have keys of their own, in a fixed order.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use serde_json::{Map, Value, json};

use super::{DependencyStatus, Finding, Scanner, Severity};

/// The keys of each scanner's findings, before [`LAST_KEYS`]. A finding that is read belongs to the first scanner
/// whose keys it has, so control flow stands after secrets, which have all of its keys.
#[rustfmt::skip]
const LAYOUTS: [(Scanner, &[&str]); 8] = [
    (Scanner::Secrets, &["file", "line", "rule", "severity", "redacted_value", "snippet", "message", "column"]),
    (Scanner::History, &["commit", "author", "date", "file", "rule", "redacted_value", "snippet", "commit_message",
        "line"]),
    (Scanner::Sast, &["file", "line", "rule_id", "rule_name", "severity", "snippet", "description", "cwe", "owasp",
        "column"]),
    (Scanner::Symlinks, &["file", "target_raw", "resolved_target", "target_exists", "severity", "message"]),
    (Scanner::Dependencies, &["package", "import_name", "file", "line", "source_type", "status", "severity",
        "age_days", "first_release_date", "message", "rule"]),
    (Scanner::Advisories, &["package", "version", "cve_id", "summary", "severity", "fixed_version", "url", "id",
        "informational", "file", "line"]),
    (Scanner::Mocks, &["file", "line", "mock_type", "what", "code", "message", "column"]),
    (Scanner::ControlFlow, &["file", "line", "rule", "severity", "snippet", "message", "column"]),
];
const LAST_KEYS: [&str; 2] = ["advice", "fingerprint"];

/// The field of [`Finding`], or of its details, that a key holds.
fn field(scanner: Scanner, key: &str) -> &str {
    match key {
        "rule_id" | "mock_type" | "id" => "rule",
        "description" | "summary" => "message",
        "code" => "snippet",
        "line" if scanner == Scanner::History => "line_in_commit",
        _ => key,
    }
}

impl Finding {
    /// An empty finding, with the rule or severity that all of this scanner's findings share and its JSON leaves out.
    pub fn of(scanner: Scanner) -> Finding {
        let (rule, severity) = match scanner {
            Scanner::Symlinks => ("symlink_escape", Severity::Critical),
            Scanner::Secrets | Scanner::History => ("", Severity::High),
            Scanner::Mocks | Scanner::ControlFlow => ("", Severity::Warning),
            Scanner::Sast | Scanner::Dependencies | Scanner::Advisories => ("", Severity::Unknown),
        };
        Finding { scanner, rule: rule.to_owned(), severity, details: json!({}), ..Finding::default() }
    }

    fn fields(&self) -> serde_json::Result<Value> {
        Finding::serialize(self, serde_json::value::Serializer)
    }
}

impl Serialize for Finding {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let fields = self.fields().map_err(ser::Error::custom)?;
        let keys = LAYOUTS.iter().filter(|(scanner, _)| *scanner == self.scanner).flat_map(|(_, keys)| *keys);
        serializer.collect_map(keys.chain(&LAST_KEYS).map(|key| (key, &fields[field(self.scanner, key)])))
    }
}

impl<'de> Deserialize<'de> for Finding {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Finding, D::Error> {
        let written = Map::deserialize(deserializer)?;
        let layout =
            LAYOUTS.iter().find(|(_, keys)| keys.iter().chain(&LAST_KEYS).all(|key| written.contains_key(*key)));
        let &(scanner, keys) = layout.ok_or_else(|| de::Error::custom("a finding lacks one of its keys"))?;
        let mut fields = Finding::of(scanner).fields().map_err(de::Error::custom)?;
        for key in keys.iter().chain(&LAST_KEYS) {
            fields[field(scanner, key)] = written[*key].clone();
        }
        Ok(Finding { scanner, ..Finding::deserialize(fields).map_err(de::Error::custom)? })
    }
}

impl JsonSchema for Finding {
    fn schema_name() -> Cow<'static, str> {
        "Finding".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let shapes = LAYOUTS.map(|(scanner, keys)| {
            let required = [keys, &LAST_KEYS].concat();
            let properties = required.iter().map(|key| {
                let schema = match *key {
                    "line" if scanner == Scanner::Dependencies => generator.subschema_for::<Option<usize>>(),
                    "line" | "column" => generator.subschema_for::<usize>(),
                    "age_days" => generator.subschema_for::<Option<i64>>(),
                    "first_release_date" | "fixed_version" | "informational" => generator.subschema_for::<Option<String>>(),
                    "target_exists" => generator.subschema_for::<bool>(),
                    "severity" => generator.subschema_for::<Severity>(),
                    "status" => generator.subschema_for::<DependencyStatus>(),
                    _ => generator.subschema_for::<String>(),
                };
                ((*key).to_owned(), schema.to_value())
            });
            json!({"title": scanner.title(), "type": "object", "properties": Map::from_iter(properties), "required": required})
        });
        json_schema!({ "anyOf": shapes })
    }
}
