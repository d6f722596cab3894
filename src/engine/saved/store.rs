//! Saved values. Each is appended as it is reached, so an interrupted run loses none.
//!
//! A line carries a seal: the digest of the value together with all that it depends on. A line whose inputs have
//! changed and a line that was damaged both fail to match theirs.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Write;
use std::sync::Arc;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::base::model::{FunctionId, digest};
use crate::base::secret::Redactor;

/// A file with more lines than this is rewritten with the newest half.
const MOST_LINES: usize = 200_000;

#[derive(Serialize, Deserialize)]
struct Line {
    name: String,
    seal: String,
    /// The functions whose bodies the seal covers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    functions: Vec<FunctionId>,
    value: Box<RawValue>,
}

/// The default one keeps nothing.
#[derive(Default)]
pub struct Store {
    path: Utf8PathBuf,
    saved: HashMap<String, Line>,
    file: Option<File>,
    /// A verdict may quote the compiler or a test, and with them a secret.
    redactor: Arc<Redactor>,
}

fn seal(name: &str, inputs: &str, value: &RawValue) -> String {
    digest([name, inputs, value.get()])[..32].to_owned()
}

impl Store {
    pub fn open(path: &Utf8Path, redactor: Arc<Redactor>) -> Result<Store> {
        let mut store = Store { path: path.to_owned(), saved: HashMap::new(), file: None, redactor };
        let bytes = fs::read(path).unwrap_or_default();
        let lines: Vec<&[u8]> = bytes.split(|byte| *byte == b'\n').collect();
        let mut kept: Vec<&[u8]> = Vec::new();
        for text in lines.iter().rev().take(if lines.len() > MOST_LINES { MOST_LINES / 2 } else { MOST_LINES }) {
            if let Ok(line) = serde_json::from_slice::<Line>(text)
                && !store.saved.contains_key(&line.name)
            {
                store.saved.insert(line.name.clone(), line);
                kept.push(text);
            }
        }
        if lines.len() > MOST_LINES.min(2 * kept.len() + 1000) {
            kept.reverse();
            fs::write(path, kept.join(&b'\n')).with_context(|| format!("cannot write {path}"))?;
        }
        store.file =
            Some(File::options().create(true).append(true).open(path).with_context(|| format!("cannot write {path}"))?);
        Ok(store)
    }

    /// The value saved under `name`, if it holds for the inputs that `inputs` works out from its functions.
    pub fn get<T: DeserializeOwned>(&self, name: &str, inputs: impl Fn(&[FunctionId]) -> String) -> Option<T> {
        let line = self.saved.get(name)?;
        let holds = line.seal == seal(name, &inputs(&line.functions), &line.value);
        holds.then(|| serde_json::from_str(line.value.get()).ok())?
    }

    /// The functions that the value under `name` depends on.
    pub fn functions(&self, name: &str) -> &[FunctionId] {
        self.saved.get(name).map_or(&[], |line| &line.functions)
    }

    pub fn put(&self, name: &str, value: &impl Serialize, inputs: &str, functions: &[FunctionId]) -> Result<()> {
        let Some(mut file) = self.file.as_ref() else { return Ok(()) };
        let json = self.redactor.redact(&serde_json::to_string(value)?).into_owned();
        // Redaction can cut an escape in two. Such a verdict is reached again next time.
        let Ok(value) = RawValue::from_string(json) else { return Ok(()) };
        let seal = seal(name, inputs, &value);
        // The newline comes first, to end whatever a killed run left unfinished.
        let mut text = vec![b'\n'];
        serde_json::to_writer(&mut text, &Line { name: name.to_owned(), seal, functions: functions.to_vec(), value })?;
        file.write_all(&text).with_context(|| format!("cannot write {}", self.path))
    }
}

#[test]
fn a_verdict_holds_only_for_its_inputs_and_only_undamaged() {
    let folder = tempfile::tempdir().unwrap();
    let path = Utf8Path::from_path(folder.path()).unwrap().join("verdicts");
    let get = |inputs: &str| Store::open(&path, Arc::default()).unwrap().get::<String>("mutant", |_| inputs.to_owned());
    Store::open(&path, Arc::default()).unwrap().put("mutant", &"survived", "these", &[]).unwrap();
    assert_eq!(get("these").as_deref(), Some("survived"));
    assert_eq!(get("others"), None);

    fs::write(&path, fs::read_to_string(&path).unwrap().replace("survived", "killed")).unwrap();
    assert_eq!(get("these"), None);
}

#[test]
fn a_secret_that_a_verdict_quotes_is_not_saved() {
    let folder = tempfile::tempdir().unwrap();
    let path = Utf8Path::from_path(folder.path()).unwrap().join("verdicts");
    let value = ('a'..='z').rev().collect::<String>();
    let mut redactor = Redactor::default();
    redactor.learn(&format!("let password = \"{value}\";"));
    let store = Store::open(&path, redactor.into()).unwrap();
    store.put("mutant", &format!("left: \"{value}\""), "these", &[]).unwrap();
    let saved = Store::open(&path, Arc::default()).unwrap().get::<String>("mutant", |_| "these".to_owned());
    assert_eq!(saved.as_deref(), Some("left: \"zy****************ba\""));
}
