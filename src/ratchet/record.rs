//! What people put on record: admissions, a certificate, and revocations of either.

use itertools::Itertools;
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::{Map, Value};

use super::row::canonical;
use super::{Algorithm, Class, Grounds, Row};
use crate::base::model::digest;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    /// The row may be in the population without being killed.
    #[default]
    Enters,
    /// The row may leave the population while its code stays.
    Leaves,
}

/// Plain mode leaves the analyzer, algorithm, digest and base out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Admission {
    pub class: Class,
    #[serde(deserialize_with = "not_blank")]
    pub reason: String,
    #[serde(default)]
    pub direction: Direction,
    pub row: Row,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub analyzer: Option<Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub algorithm: Option<Algorithm>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base: Option<String>,
    /// Any other field. It is kept, and means nothing to the rules.
    #[serde(flatten)]
    pub notes: Map<String, Value>,
}

impl Admission {
    pub fn grounds(&self) -> Grounds {
        Grounds { class: self.class, reason: self.reason.clone() }
    }

    /// Digest of the enforced fields.
    pub(super) fn fingerprint(&self) -> String {
        let row: Vec<String> = self.row.fields(Algorithm::RawV1).map(|(_, value)| value.into_owned()).collect();
        let Admission { class, reason, direction, analyzer, algorithm, digest: population, base, .. } = self;
        digest([canonical(&serde_json::json!([row, class, reason, direction, analyzer, algorithm, population, base]))])
    }
}

/// Digest of exactly these admissions, in any order.
pub(super) fn admission_set(admissions: &[Admission]) -> String {
    digest(admissions.iter().map(Admission::fingerprint).sorted())
}

/// Carries admissions from one digest algorithm to another without changing them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Certificate {
    #[serde(deserialize_with = "not_blank")]
    pub reason: String,
    pub from_algorithm: Algorithm,
    #[serde(deserialize_with = "not_blank")]
    pub from_digest: String,
    pub to_algorithm: Algorithm,
    #[serde(deserialize_with = "not_blank")]
    pub to_digest: String,
    #[serde(deserialize_with = "not_blank")]
    pub admission_set: String,
    #[serde(deserialize_with = "not_blank")]
    pub base: String,
    /// Any other field. It is kept, and means nothing to the rules.
    #[serde(flatten)]
    pub notes: Map<String, Value>,
}

impl Certificate {
    /// Digest of the enforced fields.
    pub(super) fn fingerprint(&self) -> String {
        let (from, to) = (&self.from_algorithm.to_string(), &self.to_algorithm.to_string());
        digest([&self.reason, from, &self.from_digest, to, &self.to_digest, &self.admission_set, &self.base])
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Revocation {
    /// The id of the row whose admission was ended. `None` for a certificate.
    pub admission: Option<String>,
    #[serde(deserialize_with = "not_blank")]
    pub reason: String,
    /// Of the admission or certificate, so that a later one for the same row is not ended too.
    pub fingerprint: String,
}

fn not_blank<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let text = String::deserialize(deserializer)?;
    if text.trim().is_empty() { Err(de::Error::custom("a reason, digest or commit is empty")) } else { Ok(text) }
}
