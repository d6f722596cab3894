//! The record of a probe: one JSON file under `.deployproof/evidence/`.

use anyhow::{Context, Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use jiff::Timestamp;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::independence::Independence;
use super::probe::Observation;
use super::requirements::Requirement;
use super::{files, redact};
use crate::base::model::digest;
use crate::base::paths::EVIDENCE_FOLDER;
use crate::base::text::{BYTE_ORDER_MARK, harmless_lines};

const SCHEMA_VERSION: u32 = 1;

/// Apart from the requirement, version and time, what a record lacks makes it vague and not unreadable.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    /// Of its file, from the root.
    #[serde(skip)]
    pub path: Utf8PathBuf,
    pub schema_version: u32,
    #[serde(default)]
    pub review_id: String,
    pub requirement: String,
    #[serde(default)]
    pub requirement_hash: String,
    #[serde(default)]
    pub criterion: String,
    #[serde(default)]
    pub summary: String,
    #[serde(flatten)]
    pub observation: Observation,
    #[serde(default)]
    pub commit: Option<String>,
    #[serde(default)]
    pub reviewer: String,
    #[serde(default)]
    pub authors: Vec<String>,
    pub self_supplied: bool,
    /// RFC 3339.
    pub time: String,
}

/// What a reviewer sets out to show.
pub struct Claim {
    pub requirement: Requirement,
    pub criterion: String,
    pub summary: Option<String>,
    pub independence: Independence,
}

impl Record {
    pub fn new(claim: Claim, observation: Observation) -> Record {
        let Claim { requirement, criterion, summary, independence } = claim;
        let time = Timestamp::now().to_string();
        let review_id = digest([&requirement.id, &criterion, &independence.reviewer, &time])[..12].to_owned();
        Record {
            path: format!("{EVIDENCE_FOLDER}/{}-{review_id}.json", requirement.id).into(),
            schema_version: SCHEMA_VERSION,
            review_id,
            requirement_hash: requirement.hash(),
            requirement: requirement.id,
            criterion: redact::secrets(criterion.trim()),
            summary: summary.map_or_else(|| observation.headline(), |summary| redact::secrets(&summary)),
            observation,
            commit: independence.commit.map(|commit| commit.to_string()),
            reviewer: independence.reviewer,
            authors: independence.authors,
            self_supplied: independence.self_supplied,
            time,
        }
    }

    /// Writes the record whole or not at all.
    pub fn save(&self, root: &Utf8Path) -> Result<()> {
        let write = || -> Result<()> {
            let file = root.join(files::inside(root, &self.path)?);
            Ok(crate::base::files::write(file, serde_json::to_string_pretty(self)? + "\n")?)
        };
        write().with_context(|| format!("cannot write the record {}", self.path))
    }
}

/// Every record, oldest first. One that cannot be read is an error, since it may be the one that counts.
pub fn load(root: &Utf8Path) -> Result<Vec<Record>> {
    let is_record = |path: &Utf8PathBuf| path.extension().is_some_and(|kind| kind.eq_ignore_ascii_case("json"));
    let paths: Vec<Utf8PathBuf> = files::walk(root, EVIDENCE_FOLDER.into()).filter(is_record).collect();
    let results: Vec<Result<Record>> =
        paths.par_iter().map(|path| read(root, path).with_context(|| path.to_string())).collect();
    let faults: Vec<String> =
        results.iter().filter_map(|result| Some(format!("  {:#}", result.as_ref().err()?))).collect();
    ensure!(
        faults.is_empty(),
        "cannot read these records; restore them from git, or delete them and probe again\n{}",
        harmless_lines(&faults.join("\n"))
    );
    let mut records: Vec<Record> = results.into_iter().flatten().collect();
    records.sort_by_cached_key(|record| record.time.parse::<Timestamp>().ok());
    Ok(records)
}

fn read(root: &Utf8Path, path: &Utf8Path) -> Result<Record> {
    #[derive(Deserialize)]
    struct Versioned {
        schema_version: u32,
    }
    let text = files::read_text(&root.join(path))?;
    let text = text.trim_start_matches(BYTE_ORDER_MARK);
    let record: serde_json::Result<Record> = serde_json::from_str(text);
    let version = match &record {
        Ok(record) => record.schema_version,
        Err(_) => serde_json::from_str::<Versioned>(text)?.schema_version,
    };
    ensure!(version == SCHEMA_VERSION, "it has schema version {version}, and this deployproof reads {SCHEMA_VERSION}");
    let record = record?;
    record.time.parse::<Timestamp>().context("its time is not valid")?;
    Ok(Record { path: path.to_owned(), ..record })
}
