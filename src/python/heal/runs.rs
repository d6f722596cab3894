//! Writes the copy of a test that can run any of its variants, runs it, and reads what it shows.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anyhow::Result;
use camino::Utf8Path;
use serde_json::{Value, json};

use super::cut::SUBJECT;
use super::literals::spell;
use super::{Copy, write};
use crate::base::model::{TestIndex, WorkerIndex};
use crate::engine::limits::{Conditions, Needs};
use crate::engine::run::{Cost, RunResult};
use crate::engine::suite::Mode;
use crate::heal::find::{Observation, Observed, Variants, unfit};
use crate::heal::random::{self, Form, Literal};
use crate::heal::showing::Showing;
use crate::heal::template::{Code, Part, StepKind, Template, Variant};
use crate::python::testing::ForkedSuite;

pub const RUNTIME: (&str, &str) = ("deployproof_copy.py", include_str!("deployproof_copy.py"));

pub fn name_of(index: usize, copy: &Copy) -> String {
    format!("{}_deployproof_{index}", copy.template.origin)
}

/// The line that gives a file's copies their runtime, which lies in `folder`.
pub fn runtime_line(folder: &Utf8Path) -> String {
    let path = spell(&Literal::Text(folder.join(RUNTIME.0).into_string()), Form::Text);
    format!("\n_deployproof = __import__(\"runpy\").run_path({path})\n")
}

pub fn instrumented(index: usize, copy: &Copy, folder: &Utf8Path) -> String {
    let (Copy { template, frame, .. }, unit) = (copy, &copy.frame.unit);
    let varied = |code: &Code, depth: usize| {
        let deeper = |part: &Part| match part {
            Part::Text(text) => Part::Text(text.replace('\n', &format!("\n{}", unit.repeat(depth)))),
            slot => slot.clone(),
        };
        write::without_stray_commas(&Code(code.0.iter().map(deeper).collect()).render(|at| match &template.slots[at] {
            slot if slot.written.is_empty() => {
                format!(
                    ", **_dp.keyword({at}, \"{}\", {})",
                    slot.surroundings,
                    spell(&slot.usual, slot.form.unwrap_or(Form::Text))
                )
            }
            slot => format!("_dp.value({at}, {})", slot.written),
        }))
    };
    let place = spell(&Literal::Text(folder.join(index.to_string()).into_string()), Form::Text);
    let head = frame.head(&name_of(index, copy), &frame.parameters);
    let mut text = format!("{head}{unit}with _deployproof[\"Copy\"]({place}) as _dp:\n");
    for (at, step) in template.steps.iter().enumerate() {
        let (margin, times) =
            (format!("{unit}{}", frame.margin(at)), format!("_dp.times({at}, {})", step.usual_count()));
        let (code, watch) = (varied(&step.code, 2), format!("with _dp.watch({at}):"));
        let body = match &step.kind {
            StepKind::Opening | StepKind::Binding(_) => {
                text += &format!("{margin}{times}\n{margin}{}\n", varied(&step.code, 1));
                continue;
            }
            StepKind::Action => code,
            StepKind::Check => format!("{code}\n{margin}{unit}_dp.see({at}, None, True)"),
            StepKind::Assertion { subject, expected } => {
                let condition = expected.as_ref().map(|it| varied(it, 2)).unwrap_or_default();
                format!("{watch} {SUBJECT} = ({}); _dp.see({at}, {SUBJECT}, ({condition}))", varied(subject, 2))
            }
            StepKind::Call => format!("{watch} _dp.call({at}, ({code}))"),
            StepKind::View => format!("{watch} _dp.view({at}, ({code}))"),
        };
        text += &format!("{margin}for _deployproof_turn in {times}:\n{margin}{unit}{body}\n");
    }
    text + &format!("{unit}{}pass", frame.margin(template.steps.len()))
}

/// How to run one copy.
pub struct Runnable {
    pub copy: usize,
    pub test: TestIndex,
    /// Of its run with nothing varied. `None` until that has been made.
    pub cost: Option<Cost>,
    /// Those that this run turned to.
    pub addresses: BTreeSet<String>,
    /// Its variant and what it shows lie in files, so it runs on one worker at a time.
    pub turn: Mutex<()>,
}

pub struct Runs<'a, 's> {
    pub suite: &'a ForkedSuite<'s>,
    pub sandbox: &'a Utf8Path,
    pub folder: &'a Utf8Path,
    /// These two are in step.
    pub templates: Vec<Template>,
    pub runnables: Vec<Runnable>,
}

impl Runs<'_, '_> {
    pub fn show(&self, worker: WorkerIndex, index: usize, variant: &Variant, mode: Mode) -> Result<(Showing, Cost)> {
        let (Runnable { copy, test, cost, addresses, turn }, template) =
            (&self.runnables[index], &self.templates[index]);
        let encode = |slot: usize, value: &Literal| match value {
            Literal::Whole(number) => json!(*number as i64),
            Literal::Float(number) => json!(number),
            Literal::Text(text) if template.slots[slot].form == Some(Form::Bytes) => {
                json!(hex::encode(random::bytes(text)))
            }
            Literal::Text(text) => json!(text),
        };
        let values: BTreeMap<usize, Value> =
            variant.values.iter().map(|(slot, value)| (*slot, encode(*slot, value))).collect();
        let caution = cost.map(|_| template.caution as u8);
        let plan = json!({ "values": values, "counts": variant.counts, "caution": caution, "addresses": addresses });
        let conditions = cost.map_or_else(Conditions::default, |cost| Conditions {
            time: Some(cost.time * 4 + Duration::from_millis(500)),
            steps: Some(1),
            ..Conditions::following(cost, Needs::default())
        });

        let _turn = turn.lock().unwrap_or_else(PoisonError::into_inner);
        let [plan_file, printed] = ["json", "out"].map(|end| self.folder.join(format!("{copy}.{end}")));
        fs::write(plan_file, plan.to_string())?;
        fs::write(&printed, "")?;
        let mut run = self.suite.run_afresh(worker, *test, mode, conditions)?;
        let mut showing = Showing::read(&fs::read_to_string(printed)?);
        if !variant.values.is_empty() {
            // Each run against such a mutant costs an import.
            run.trace.visits.retain(|visit| !self.suite.runs_at_import(visit.mutant));
        }
        let has = |what: &str| showing.others.iter().any(|(said, ..)| said == what);
        let is_void = has("barred") || run.result == RunResult::TimedOut || !run.passed() && mode == Mode::Recording;
        let failed_at = (!has("passed") || !run.passed()).then(|| showing.last_step.unwrap_or(0));
        showing.observed = Observed { is_void, failed_at, trace: run.trace, ..showing.observed };
        Ok((showing, run.cost))
    }
}

impl Variants for Runs<'_, '_> {
    fn templates(&self) -> &[Template] {
        &self.templates
    }

    fn run(&self, worker: WorkerIndex, index: usize, variant: &Variant, mode: Mode) -> Result<Observed> {
        Ok(self.show(worker, index, variant, mode)?.0.observed)
    }

    fn objection(&self, original: &Observation, mutated: Option<&Observation>) -> Option<&'static str> {
        unfit(&original.shown, self.sandbox).or_else(|| write::objection(original, mutated))
    }
}
