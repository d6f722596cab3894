//! Keeps the verified tier's verdicts and remarks, so that an interrupted run goes on where it stopped.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use anyhow::Result;

use crate::base::model::{Mutant, Outcome, Status};
use crate::measure::inputs::inputs;
use crate::measure::task::{Remarks, Task};
use crate::measure::verdicts::Verdicts;
use crate::rust::compile::CargoSetup;
use crate::rust::project::SourceFile;
use crate::system::sandbox::{self, Sandbox};

const REMARKS: &str = "remarks";

pub(super) struct Memory {
    saved: Verdicts,
    /// Nothing is known of what a test depends on, so any change voids every verdict.
    inputs: String,
    remarks: Mutex<Remarks>,
}

impl Memory {
    pub fn open(task: &Task, cargo: &CargoSetup, sandbox: &Sandbox) -> Result<Memory> {
        let file = if task.focus.is_some() { "base-verified.jsonl" } else { "verified.jsonl" };
        let saved = Verdicts::open(&sandbox.folder().join(file), task.settings.run.cache)?;
        let sources: Vec<&SourceFile> = task.project.sources.iter().collect();
        let outside: BTreeSet<_> = sandbox::load(&sandbox.folder().join("outside.json"));
        let inputs = inputs(task, cargo, sandbox, &sources, &outside).everything;
        let remarks: Remarks = saved.get(REMARKS, |_| inputs.clone()).unwrap_or_default();
        Ok(Memory { saved, inputs, remarks: remarks.into() })
    }

    pub fn recall(&self, mutant: &Mutant) -> Option<Outcome> {
        self.saved.get(&mutant.id, |_| self.inputs.clone()).filter(|outcome: &Outcome| outcome.status != Status::Error)
    }

    pub fn keep(&self, mutant: &Mutant, outcome: &Outcome) -> Result<()> {
        self.saved.put(&mutant.id, outcome, &[&self.inputs], &[])
    }

    pub fn remarks(&self) -> Remarks {
        self.remarks.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn remark(&self, change: impl FnOnce(&mut Remarks)) -> Result<()> {
        let mut remarks = self.remarks.lock().unwrap_or_else(PoisonError::into_inner);
        change(&mut remarks);
        self.saved.put(REMARKS, &*remarks, &[&self.inputs], &[])
    }

    pub fn notice(&self, notice: &str) -> Result<()> {
        self.remark(|remarks| remarks.notices.extend([notice.to_owned()]))
    }
}
