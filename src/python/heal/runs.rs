//! Writes the copy of a test that can run any of its variants, runs it, and reads what it shows.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use anyhow::Result;
use camino::Utf8Path;
use serde_json::{Value, json};

use super::cut::SUBJECT;
use super::literals::spell;
use super::{Copy, write};
use crate::base::model::{TestIndex, WorkerIndex};
use crate::engine::limits::Conditions;
use crate::engine::run::{Cost, RunResult};
use crate::engine::suite::Mode;
use crate::heal::find::{Difference, Observed, Variants, conditions_for_variant, unfit};
use crate::heal::random::{self, Form, Literal};
use crate::heal::showing::Showing;
use crate::heal::template::{Code, Part, StepKind, Template, Variant};
use crate::python::testing::{Fork, ForkedSuite};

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
                let usual = spell(&slot.usual, slot.form.unwrap_or(Form::Text));
                format!(", **_dp.keyword({at}, \"{}\", {usual})", slot.surroundings)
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

pub struct Runs<'a, 's> {
    pub suite: &'a ForkedSuite<'s>,
    pub sandbox: &'a Utf8Path,
    pub folder: &'a Utf8Path,
    pub copies: &'a [Copy<'a>],
    /// By the index of their copy.
    pub tests: BTreeMap<usize, TestIndex>,
}

impl Runs<'_, '_> {
    pub fn show(&self, worker: WorkerIndex, index: usize, variant: &Variant, mode: Mode) -> Result<(Showing, Cost)> {
        let Copy { template, survey, turn, .. } = &self.copies[index];
        let cost = survey.as_ref().map(|(_, cost)| *cost);
        // Those that its first run turned to.
        let addresses: BTreeSet<&String> = survey.iter().flat_map(|it| &it.0.others).map(|said| &said.2).collect();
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
        let conditions = cost.map(|cost| Conditions { steps: Some(1), ..conditions_for_variant(cost) });

        let _turn = turn.lock();
        let [plan_file, printed] = ["json", "out"].map(|end| self.folder.join(format!("{index}.{end}")));
        fs::write(plan_file, plan.to_string())?;
        fs::write(&printed, "")?;
        let fork = if cost.is_some() { Fork::Any } else { Fork::Single };
        let run = self.suite.run_one(worker, self.tests[&index], (mode, fork), conditions.unwrap_or_default())?;
        let mut showing = Showing::read(&fs::read_to_string(printed)?);
        let has = |what: &str| showing.others.iter().any(|(said, ..)| said == what);
        let is_void = has("barred") || run.result == RunResult::TimedOut || !run.passed() && mode == Mode::Recording;
        let failed_at = (!has("passed") || !run.passed()).then(|| showing.last_step.unwrap_or(0));
        showing.observed = Observed { is_void, failed_at, trace: run.trace, ..showing.observed };
        Ok((showing, run.cost))
    }
}

impl Variants for Runs<'_, '_> {
    fn template(&self, index: usize) -> &Template {
        &self.copies[index].template
    }

    fn run(&self, worker: WorkerIndex, index: usize, variant: &Variant, mode: Mode) -> Result<Observed> {
        Ok(self.show(worker, index, variant, mode)?.0.observed)
    }

    fn objection(&self, (original, mutated): Difference) -> Option<&'static str> {
        unfit(&original.shown, self.sandbox).or_else(|| write::objection((original, mutated)))
    }
}
