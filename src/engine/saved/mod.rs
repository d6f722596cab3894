//! What earlier runs found.
//!
//! A verdict is used again only while every input is unchanged. After any edit, the mutant is run again: its killer
//! goes first, and a failure that was confirmed before need not be confirmed again.

mod store;

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use parking_lot::RwLock;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::inputs::InputDigests;
use super::limits::Needs;
use super::run::{Run, RunResult};
use super::suite::{Suite, Test};
use crate::base::model::{FunctionId, Mutant, digest};
use crate::base::secret::Redactor;
use store::Store;

const OUTSIDE_FILES: &str = "files outside the root";

/// The default one keeps nothing.
#[derive(Default)]
pub struct VerdictCache {
    store: Store,
    /// The inputs that are known without a build.
    known: InputDigests,
    /// The files beyond the root that builds have read, and the digests with those among the inputs.
    outside: RwLock<(BTreeSet<Utf8PathBuf>, InputDigests)>,
}

impl VerdictCache {
    pub(super) fn open(path: &Utf8Path, known: InputDigests, redactor: Arc<Redactor>) -> Result<VerdictCache> {
        let store = Store::open(path, redactor)?;
        let files = store.get(OUTSIDE_FILES, |_| String::new()).unwrap_or_default();
        let digests = known.with_files(&files);
        Ok(VerdictCache { store, known, outside: RwLock::new((files, digests)) })
    }

    fn digests(&self) -> InputDigests {
        self.outside.read().1.clone()
    }

    /// Makes these files inputs, from now on and in later runs.
    pub fn watch(&self, files: Vec<Utf8PathBuf>) -> Result<()> {
        let (known, digests) = &mut *self.outside.write();
        if files.iter().all(|file| known.contains(file)) {
            return Ok(());
        }
        known.extend(files);
        *digests = self.known.with_files(known);
        self.store.put(OUTSIDE_FILES, known, "", &[])
    }

    /// What was kept under `name`, if every input is as it was then.
    pub fn recall<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        self.store.get(name, |_| self.digests().everything)
    }

    pub fn keep(&self, name: &str, value: &impl Serialize) -> Result<()> {
        self.store.put(name, value, &self.digests().everything, &[])
    }

    /// The key of the test that last killed the mutant.
    pub fn killer_of(&self, mutant: &Mutant) -> Option<String> {
        self.store.get(&format!("killer {}", mutant.id), |_| String::new())
    }

    pub fn keep_killer(&self, mutant: &Mutant, test: &Test) -> Result<()> {
        self.store.put(&format!("killer {}", mutant.id), &test.key, "", &[])
    }

    /// Whether `test` is known to end like `run` with this mutant, in code that has not changed since.
    pub fn has_failure(&self, suite: &dyn Suite, mutant: &Mutant, test: &Test, run: &Run) -> bool {
        let inputs = |_: &[FunctionId]| self.failure_inputs(suite, test, run);
        !run.trace.functions.is_empty() && self.store.get(&format!("failure {}", mutant.id), inputs) == Some(true)
    }

    pub fn keep_failure(&self, suite: &dyn Suite, mutant: &Mutant, test: &Test, run: &Run) -> Result<()> {
        self.store.put(&format!("failure {}", mutant.id), &true, &self.failure_inputs(suite, test, run), &[])
    }

    pub fn forget_failure(&self, mutant: &Mutant) -> Result<()> {
        self.store.put(&format!("failure {}", mutant.id), &false, "", &[])
    }

    /// A run that was stopped shows nothing of how it would have gone on, so that rests on all that it could depend on.
    fn failure_inputs(&self, suite: &dyn Suite, test: &Test, run: &Run) -> String {
        let code = match run.result {
            RunResult::Failed(_) => suite.test_code_digest(&run.trace.functions),
            _ => self.reach_inputs(suite, &run.trace.functions),
        };
        digest([test.key.as_str(), run.result.describe(), &code])
    }

    /// The functions that a test entered, if their bodies and all that is not a body are as they were.
    pub fn reach_of(&self, suite: &dyn Suite, test: &Test) -> Option<&[FunctionId]> {
        let name = format!("reach {}", test.key);
        self.store.get(&name, |functions| self.reach_inputs(suite, functions)).map(|()| self.store.functions(&name))
    }

    pub fn keep_reach(&self, suite: &dyn Suite, test: &Test, functions: &[FunctionId]) -> Result<()> {
        self.store.put(&format!("reach {}", test.key), &(), &self.reach_inputs(suite, functions), functions)
    }

    fn reach_inputs(&self, suite: &dyn Suite, functions: &[FunctionId]) -> String {
        digest([self.digests().environment, suite.code_digest(functions)])
    }

    /// Finding out what a test needs is slow, so it is kept for as long as the test's own code is unchanged.
    pub fn needs_of(&self, suite: &dyn Suite, test: &Test) -> Needs {
        self.store.get(&format!("needs {}", test.key), |entered| suite.test_code_digest(entered)).unwrap_or_default()
    }

    pub fn keep_needs(&self, suite: &dyn Suite, test: &Test, needs: Needs, functions: &[FunctionId]) -> Result<()> {
        self.store.put(&format!("needs {}", test.key), &needs, &suite.test_code_digest(functions), functions)
    }
}
