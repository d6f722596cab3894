//! The ledgers in `.deployproof/`: read from the working tree or from a commit, and written back.

use std::collections::BTreeSet;
use std::fs;
use std::io::ErrorKind;

use anyhow::{Context, Result, bail};
use camino::{Utf8Path, Utf8PathBuf};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use strum::{Display, VariantArray};

use super::format::{self, Ledger, Merges};
use super::{Admission, Certificate, Revocation, Row};
use crate::base::files;
use crate::base::paths::OWN_FOLDER;
use crate::system::git::Repository;

/// Room for over half a million rows.
const MAX_BYTES: u64 = 256 << 20;

/// Lets git keep both sides' lines. The rules then say whether the result is still a true record.
const ATTRIBUTES: &str = "baseline.jsonl merge=union\nadmissions.jsonl merge=union\nrevocations.jsonl merge=union\n";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum LedgerKind {
    Baseline,
    Admissions,
    Certificate,
    Revocations,
}

impl LedgerKind {
    /// From the root.
    pub fn path(self) -> Utf8PathBuf {
        format!("{OWN_FOLDER}/{self}.jsonl").into()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Mode {
    #[default]
    Plain,
    Strict,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Baseline {
    pub mode: Mode,
    pub analyzer: Value,
    pub rows: Vec<Row>,
}

/// Any other field of the header, such as a digest, is ignored.
#[derive(Deserialize)]
struct BaselineHeader {
    mode: Mode,
    analyzer: Map<String, Value>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ledgers {
    pub baseline: Option<Baseline>,
    pub admissions: Vec<Admission>,
    /// At most one is open, since using one changes the set of admissions that any other would cover.
    pub certificate: Option<Certificate>,
    pub revocations: Vec<Revocation>,
    /// The ledgers that exist, with records or without.
    pub files: BTreeSet<LedgerKind>,
    /// Those in which a merge left traces.
    pub joined: BTreeSet<LedgerKind>,
}

/// The ledgers as committed at the merge base.
#[derive(Clone, Debug, Default)]
pub struct Base {
    /// As the user named it, for the commands that messages suggest.
    pub reference: String,
    pub commit: String,
    pub ledgers: Ledgers,
}

impl Base {
    pub fn read(repository: &Repository, reference: &str) -> Result<Base> {
        let commit = repository.merge_base(reference)?;
        let prefix = &format!("{:.10}:", commit.to_string());
        let ledgers = LedgerReader { read: &|path| repository.read_at(commit, path), prefix, merges: Merges::Refuse }
            .ledgers()
            .with_context(|| format!("cannot read the ledgers of {reference}"))?;
        Ok(Base { reference: reference.to_owned(), commit: commit.to_string(), ledgers })
    }
}

struct LedgerReader<'a> {
    read: &'a dyn Fn(&Utf8Path) -> Result<Option<Vec<u8>>>,
    /// Stands before each path in errors.
    prefix: &'a str,
    merges: Merges,
}

impl LedgerReader<'_> {
    fn ledgers(&self) -> Result<Ledgers> {
        let mut ledgers = Ledgers::default();
        let baseline = self.ledger(LedgerKind::Baseline, &mut ledgers)?;
        let headers = baseline.headers.into_iter().map(|(line, header)| {
            serde_json::from_value::<BaselineHeader>(header)
                .with_context(|| format!("{}:{line}: malformed header", self.place(LedgerKind::Baseline)))
        });
        // If the sides of a merge disagree, the stricter mode is kept.
        let header = headers.collect::<Result<Vec<_>>>()?.into_iter().max_by_key(|header| header.mode);
        ledgers.baseline = header.map(|BaselineHeader { mode, analyzer }| Baseline {
            mode,
            analyzer: analyzer.into(),
            rows: records(baseline.records),
        });
        ledgers.admissions = records(self.ledger(LedgerKind::Admissions, &mut ledgers)?.records);
        ledgers.revocations = records(self.ledger(LedgerKind::Revocations, &mut ledgers)?.records);
        let certificates = self.ledger(LedgerKind::Certificate, &mut ledgers)?.records;
        if let Some((line, _)) = certificates.get(1) {
            bail!("{}:{line}: only one certificate can be open; delete one", self.place(LedgerKind::Certificate));
        }
        ledgers.certificate = records(certificates).pop();
        Ok(ledgers)
    }

    fn place(&self, kind: LedgerKind) -> String {
        format!("{}{}", self.prefix, kind.path())
    }

    /// Empty if the file does not exist.
    fn ledger<T: DeserializeOwned>(&self, kind: LedgerKind, ledgers: &mut Ledgers) -> Result<Ledger<T>> {
        let Some(bytes) = (self.read)(&kind.path())? else {
            return Ok(Ledger { headers: Vec::new(), records: Vec::new(), joined: false });
        };
        let ledger = format::parse(&self.place(kind), &kind.to_string(), &bytes, self.merges)?;
        ledgers.files.insert(kind);
        ledgers.joined.extend(ledger.joined.then_some(kind));
        Ok(ledger)
    }
}

fn records<T>(numbered: Vec<(usize, T)>) -> Vec<T> {
    numbered.into_iter().map(|(_, record)| record).collect()
}

impl Ledgers {
    /// The candidate: the ledgers in the working tree.
    pub fn read(root: &Utf8Path, merges: Merges) -> Result<Ledgers> {
        let read = |path: &Utf8Path| match root.join(path).symlink_metadata() {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
            // Git would hand the next change the link itself as its base.
            Ok(metadata) if !metadata.is_file() => bail!("{path} must be a regular file, not a link or a folder"),
            Ok(metadata) if metadata.len() > MAX_BYTES => bail!("{path} is larger than the limit of 256 MiB"),
            _ => fs::read(root.join(path)).map(Some).with_context(|| format!("cannot read {path}")),
        };
        LedgerReader { read: &read, prefix: "", merges }.ledgers()
    }

    pub fn rows(&self) -> &[Row] {
        self.baseline.as_ref().map_or(&[], |baseline| &baseline.rows)
    }

    /// The mode that judges a change: the base's, or this candidate's own while the base has no baseline.
    pub fn mode(&self, base: Option<&Base>) -> Mode {
        let baseline = base.and_then(|base| base.ledgers.baseline.as_ref()).or(self.baseline.as_ref());
        baseline.map_or(Mode::Plain, |baseline| baseline.mode)
    }

    /// Writes the ledgers that differ from `before`, and returns their paths. The others keep their bytes.
    pub fn save(&self, root: &Utf8Path, before: &Ledgers) -> Result<Vec<Utf8PathBuf>> {
        let mut written: Vec<Utf8PathBuf> = Vec::new();
        for &kind in LedgerKind::VARIANTS {
            let changed = match kind {
                LedgerKind::Baseline => self.baseline != before.baseline,
                LedgerKind::Admissions => self.admissions != before.admissions,
                LedgerKind::Certificate => self.certificate != before.certificate,
                LedgerKind::Revocations => self.revocations != before.revocations,
            };
            if changed || before.joined.contains(&kind) || self.files.contains(&kind) && !before.files.contains(&kind) {
                replace(root, &kind.path(), &self.render(kind)?)?;
                written.push(kind.path());
            }
        }
        let attributes: Utf8PathBuf = format!("{OWN_FOLDER}/.gitattributes").into();
        if before.files.is_empty() && !written.is_empty() && root.join(&attributes).symlink_metadata().is_err() {
            replace(root, &attributes, ATTRIBUTES)?;
            written.push(attributes);
        }
        Ok(written)
    }

    fn render(&self, kind: LedgerKind) -> Result<String> {
        match kind {
            LedgerKind::Baseline => {
                let Baseline { mode, analyzer, rows } = self.baseline.as_ref().context("there is no baseline")?;
                format::render(kind, json!({ "mode": mode, "analyzer": analyzer }), rows)
            }
            LedgerKind::Admissions => format::render(kind, json!({}), &self.admissions),
            LedgerKind::Certificate => format::render(kind, json!({}), self.certificate.as_slice()),
            LedgerKind::Revocations => format::render(kind, json!({}), &self.revocations),
        }
    }
}

fn replace(root: &Utf8Path, path: &Utf8Path, text: &str) -> Result<()> {
    files::write(root.join(path), text).with_context(|| format!("cannot write {path}"))
}
