//! Saved verdicts. Each is appended as it is reached, so an interrupted run loses none.
//!
//! A line carries a seal: the digest of the verdict together with all that it depends on. A line whose inputs have
//! changed and a line that was damaged both fail to match theirs.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Write;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::base::model::digest;
use crate::base::secret::Redactor;

/// A file with more lines than this is rewritten with the newest half.
const MOST_LINES: usize = 200_000;

#[derive(Serialize, Deserialize)]
struct Line {
    name: String,
    /// One for each set of inputs under which the value holds.
    seals: Vec<String>,
    /// The functions whose bodies the last seal covers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    probes: Vec<u32>,
    value: Box<RawValue>,
}

pub struct Verdicts {
    path: Utf8PathBuf,
    saved: HashMap<String, Line>,
    /// `None` if the cache is switched off.
    file: Option<File>,
    /// A verdict may quote the compiler or a test, and with them a secret.
    pub redactor: Redactor,
}

fn seal(name: &str, inputs: &str, value: &RawValue) -> String {
    digest([name, inputs, value.get()])[..32].to_owned()
}

impl Verdicts {
    pub fn open(path: &Utf8Path, enabled: bool) -> Result<Verdicts> {
        let mut verdicts =
            Verdicts { path: path.to_owned(), saved: HashMap::new(), file: None, redactor: Redactor::default() };
        if !enabled {
            return Ok(verdicts);
        }
        let bytes = fs::read(path).unwrap_or_default();
        let lines: Vec<&[u8]> = bytes.split(|byte| *byte == b'\n').collect();
        let mut kept: Vec<&[u8]> = Vec::new();
        for text in lines.iter().rev().take(if lines.len() > MOST_LINES { MOST_LINES / 2 } else { MOST_LINES }) {
            if let Ok(line) = serde_json::from_slice::<Line>(text)
                && !verdicts.saved.contains_key(&line.name)
            {
                verdicts.saved.insert(line.name.clone(), line);
                kept.push(text);
            }
        }
        if lines.len() > MOST_LINES.min(2 * kept.len() + 1000) {
            kept.reverse();
            fs::write(path, kept.join(&b'\n')).with_context(|| format!("cannot write {path}"))?;
        }
        verdicts.file =
            Some(File::options().create(true).append(true).open(path).with_context(|| format!("cannot write {path}"))?);
        Ok(verdicts)
    }

    /// The value saved under `name`, if it holds for the inputs that `inputs` works out from its probes.
    pub fn get<T: DeserializeOwned>(&self, name: &str, inputs: impl Fn(&[u32]) -> String) -> Option<T> {
        let line = self.saved.get(name)?;
        let holds = line.seals.contains(&seal(name, &inputs(&line.probes), &line.value));
        holds.then(|| serde_json::from_str(line.value.get()).ok())?
    }

    /// The functions that the value under `name` depends on.
    pub fn probes(&self, name: &str) -> &[u32] {
        self.saved.get(name).map_or(&[], |line| &line.probes)
    }

    pub fn put(&self, name: &str, value: &impl Serialize, inputs: &[&str], probes: &[u32]) -> Result<()> {
        let Some(mut file) = self.file.as_ref() else { return Ok(()) };
        let json = self.redactor.redact(&serde_json::to_string(value)?).into_owned();
        // Redaction can cut an escape in two. Such a verdict is reached again next time.
        let Ok(value) = RawValue::from_string(json) else { return Ok(()) };
        let seals: Vec<String> = inputs.iter().map(|inputs| seal(name, inputs, &value)).collect();
        // The newline comes first, to end whatever a killed run left unfinished.
        let mut text = vec![b'\n'];
        serde_json::to_writer(&mut text, &Line { name: name.to_owned(), seals, probes: probes.to_vec(), value })?;
        file.write_all(&text).with_context(|| format!("cannot write {}", self.path))
    }
}

#[test]
fn a_verdict_holds_only_for_its_inputs_and_only_undamaged() {
    let folder = tempfile::tempdir().unwrap();
    let path = Utf8Path::from_path(folder.path()).unwrap().join("verdicts");
    let get = |inputs: &str| Verdicts::open(&path, true).unwrap().get::<String>("mutant", |_| inputs.to_owned());
    Verdicts::open(&path, true).unwrap().put("mutant", &"survived", &["these"], &[]).unwrap();
    assert_eq!(get("these").as_deref(), Some("survived"));
    assert_eq!(get("others"), None);
    assert_eq!(Verdicts::open(&path, false).unwrap().get::<String>("mutant", |_| "these".to_owned()), None);

    fs::write(&path, fs::read_to_string(&path).unwrap().replace("survived", "killed")).unwrap();
    assert_eq!(get("these"), None);
}

#[test]
fn a_secret_that_a_verdict_quotes_is_not_saved() {
    let folder = tempfile::tempdir().unwrap();
    let path = Utf8Path::from_path(folder.path()).unwrap().join("verdicts");
    let value = ('a'..='z').rev().collect::<String>();
    let mut verdicts = Verdicts::open(&path, true).unwrap();
    verdicts.redactor.learn(&format!("let password = \"{value}\";"));
    verdicts.put("mutant", &format!("left: \"{value}\""), &["these"], &[]).unwrap();
    let saved = Verdicts::open(&path, true).unwrap().get::<String>("mutant", |_| "these".to_owned());
    assert_eq!(saved.as_deref(), Some("left: \"zy****************ba\""));
}
