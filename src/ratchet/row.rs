//! One mutant as the ledgers record it, and the digests that name a population of them.

use std::borrow::Cow;
use std::fmt;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::Display;

use crate::base::model::{Analyzer, digest, mutant_id};
use crate::base::secret;

/// What has authority. A timeout depends on load, so it is not a kill.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, Display)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum Fate {
    Killed,
    NonKilled,
}

impl Fate {
    /// `None` for a status that no row can have.
    pub fn of(status: &str) -> Option<Fate> {
        match status {
            "killed" => Some(Fate::Killed),
            _ => ["timed_out", "survived", "no_coverage"].contains(&status).then_some(Fate::NonKilled),
        }
    }
}

/// Holds no line number, so moving code changes no ledger, and no string literal, so it can hold no secret.
///
/// The family and status are text: those that another release wrote must load, to be judged by the rules.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Row {
    pub file: String,
    pub function: String,
    /// For people. Like `body`, `context` and `admitted`, it is in no digest.
    #[serde(default)]
    pub change: String,
    pub status: String,
    pub outcome: Fate,
    /// Kept from the admission that let the row in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub admitted: Option<Grounds>,
    pub module: String,
    pub operator: String,
    pub edit: String,
    pub ordinal: usize,
    /// Digest of the enclosing body, to recognise a renamed or moved function.
    #[serde(default)]
    pub body: String,
    /// Digest of the mutant's lines, to tell equal edits apart when their ordinals shift.
    #[serde(default)]
    pub context: String,
    pub id: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Grounds {
    pub class: Class,
    pub reason: String,
}

impl fmt::Display for Grounds {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}: {}", self.class, self.reason)
    }
}

impl Row {
    pub fn is_killed(&self) -> bool {
        self.outcome == Fate::Killed
    }

    pub fn short_id(&self) -> &str {
        self.id.get(..10).unwrap_or(&self.id)
    }

    pub(super) fn computed_id(&self) -> String {
        mutant_id(&self.file, &self.function, &self.operator, &self.edit, self.ordinal)
    }

    /// The order of a ledger: a function's rows stand together, so changes to different functions merge.
    pub(super) fn order(&self) -> (&str, &str, &str, &str, usize, &str) {
        (&self.file, &self.function, &self.operator, &self.edit, self.ordinal, &self.id)
    }

    /// The fields that `algorithm` hashes, by name.
    pub(super) fn fields(&self, algorithm: Algorithm) -> impl Iterator<Item = (&'static str, Cow<'_, str>)> {
        let status = (algorithm == Algorithm::RawV1).then(|| ("status", Cow::from(&self.status)));
        let always: [(&str, Cow<str>); 8] = [
            ("id", Cow::from(&self.id)),
            ("file", Cow::from(&self.file)),
            ("function", Cow::from(&self.function)),
            ("operator", Cow::from(&self.operator)),
            ("edit", Cow::from(&self.edit)),
            ("ordinal", self.ordinal.to_string().into()),
            ("module", Cow::from(&self.module)),
            ("outcome", self.outcome.to_string().into()),
        ];
        always.into_iter().chain(status)
    }

    /// Such as `status survived, now timed_out`; `None` if the rows agree in all that `algorithm` hashes.
    pub(super) fn difference(&self, now: &Row, algorithm: Algorithm) -> Option<String> {
        let pairs = self.fields(algorithm).zip(now.fields(algorithm)).filter(|(old, new)| old != new);
        let changes: Vec<String> = pairs.map(|((name, old), (_, new))| format!("{name} {old}, now {new}")).collect();
        (!changes.is_empty()).then(|| changes.join("; "))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Algorithm {
    /// Includes each row's raw status, so it proves one measurement
    RawV1,
    /// Leaves raw status out, so it names the population
    #[default]
    AuthorityV2,
}

impl Algorithm {
    pub fn digest(self, analyzer: &Value, rows: &[Row]) -> String {
        let sorted = rows.iter().sorted_by_key(|row| row.order());
        let fields = sorted.flat_map(|row| row.fields(self).map(|(_, value)| value));
        let parts = [Cow::from(self.to_string()), canonical(analyzer).into()].into_iter().chain(fields);
        digest(parts.map(|part| match part {
            Cow::Borrowed(text) => Cow::Borrowed(text.as_bytes()),
            Cow::Owned(text) => Cow::Owned(text.into_bytes()),
        }))
    }
}

/// The same text whatever the order of keys and the spacing were.
pub(super) fn canonical(value: &Value) -> String {
    let mut value = value.clone();
    value.sort_all_objects();
    value.to_string()
}

/// The analyzer as ledgers hold it: as JSON, since another release may have other fields, and without secrets.
pub fn analyzer_record(analyzer: &Analyzer) -> Value {
    let test_command: Vec<String> =
        analyzer.test_command.iter().map(|word| secret::redact_with_environment(word)).collect();
    serde_json::json!(Analyzer { test_command, ..analyzer.clone() })
}

/// Such as `timeout 10.0, now 5.0`.
pub fn analyzer_difference(old: &Value, new: &Value) -> Option<String> {
    let keys = [old, new].into_iter().filter_map(Value::as_object).flat_map(|object| object.keys());
    let keys = keys.filter(|key| old[key] != new[key]).sorted().dedup();
    let changes: Vec<String> = keys.map(|key| format!("{key} {}, now {}", old[key], new[key])).collect();
    (!changes.is_empty()).then(|| changes.join("; "))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum, Display)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
#[value(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Class {
    /// No test can tell the mutant from the original
    Equivalent,
    /// The code cannot be reached
    Unreachable,
    /// A test could notice, but not one that can run here
    #[value(alias = "tooling-limitation")]
    ToolingLimitation,
    /// The code is left out on purpose
    Excluded,
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::testing::row;
    use super::*;
    use crate::base::model::Status;

    #[test]
    fn only_the_raw_digest_sees_a_timeout_come_and_go() {
        let digests = |status, timeout| {
            let rows = [row("a", Status::Killed), row("b", status)];
            [Algorithm::RawV1, Algorithm::AuthorityV2].map(|it| it.digest(&json!({ "timeout": timeout }), &rows))
        };
        let [raw, authority] = digests(Status::Survived, 10);
        for (status, timeout, same_authority) in [
            (Status::TimedOut, 10, true),
            (Status::NoCoverage, 10, true),
            (Status::Killed, 10, false),
            (Status::Survived, 5, false),
        ] {
            let [new_raw, new_authority] = digests(status, timeout);
            assert_ne!(new_raw, raw);
            assert_eq!(new_authority == authority, same_authority, "{status:?} {timeout}");
        }
    }

    #[test]
    fn digests_ignore_order_and_notes() {
        let mut random = fastrand::Rng::with_seed(8);
        let mut rows: Vec<Row> = (0..50).map(|index| row(&format!("f{index}"), Status::Survived)).collect();
        let before = Algorithm::RawV1.digest(&json!({}), &rows);
        random.shuffle(&mut rows);
        rows.iter_mut().for_each(|row| (row.change, row.body, row.context) = Default::default());
        assert_eq!(Algorithm::RawV1.digest(&json!({}), &rows), before);
    }
}
