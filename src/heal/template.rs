//! An existing test, cut into statements and literals that a run can vary.

use std::collections::BTreeMap;
use std::ops::Range;

use super::caution::{Caution, leads_outside};
use super::random::{Form, Literal};

/// A test with more literals is a table, and the rest of them stay as they are.
const MOST_SLOTS: usize = 120;

#[derive(Clone, Debug, Default)]
pub struct Template {
    /// The name of the test that it was cut from.
    pub origin: String,
    pub steps: Vec<Step>,
    pub slots: Vec<Slot>,
    pub caution: Caution,
    /// The added calls that lead to a survivor, as far as their text shows.
    pub promising: Vec<Code>,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub kind: StepKind,
    /// The whole statement. For a `Call` or a `View`, an expression.
    pub code: Code,
    /// How often it can be made to run: 0 if it cannot even be skipped.
    pub most: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub enum StepKind {
    /// Opens the block that the later steps stand in.
    Opening,
    /// Gives values to these names.
    Binding(Vec<String>),
    Action,
    /// Asserts in a way that we cannot see into, such as through a helper. All that is seen is whether it passes.
    Check,
    /// Compares `subject` with `expected`. A run shows the subject, and goes on whatever it is.
    Assertion {
        subject: Code,
        expected: Option<Code>,
    },
    /// The rest are not in the test. A call is made only when a variant asks for it.
    Call,
    /// Looks at a value and changes nothing.
    View,
}

/// Source text in which literals can be replaced.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Code(pub Vec<Part>);

#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    Text(String),
    /// An index into `Template::slots`.
    Slot(usize),
}

/// A literal in a test.
#[derive(Clone, Debug)]
pub struct Slot {
    /// Empty for an optional argument that the test does not give. `surroundings` is then its name.
    pub written: String,
    pub usual: Literal,
    /// `None` while it is not known to be variable.
    pub form: Option<Form>,
    /// It is part of an expected value, so it only follows an input that has the same value.
    pub is_expected: bool,
    /// The names of the calls and the variable that it is given to.
    pub surroundings: String,
}

/// How one run differs from the test as it is written.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Variant {
    /// By slot.
    pub values: BTreeMap<usize, Literal>,
    /// How often a step runs, by its index.
    pub counts: BTreeMap<usize, usize>,
}

impl Template {
    /// The code at `bytes`. Each of `literals` that lies there becomes a slot, unless it is one already.
    pub fn code(&mut self, bytes: Range<usize>, literals: &mut Literals) -> Code {
        let Literals { text, found, .. } = literals;
        let (mut parts, mut at) = (Vec::new(), bytes.start);
        for found in found.iter_mut().filter(|it| bytes.start <= it.bytes.start && it.bytes.end <= bytes.end) {
            if found.index.is_none() && self.slots.len() < MOST_SLOTS {
                found.index = Some(self.slots.len());
                self.slots.push(found.slot.clone());
            }
            if let Some(index) = found.index.filter(|_| at <= found.bytes.start) {
                parts.extend([Part::Text(text[at..found.bytes.start].to_owned()), Part::Slot(index)]);
                at = found.bytes.end;
            }
        }
        parts.push(Part::Text(text[at..bytes.end].to_owned()));
        Code(parts)
    }

    /// The first value for an added call's argument: a literal of the test's own, so that a key is in the map.
    /// `None` if none may be invented.
    pub fn start_value(&self, form: Form, surroundings: &str) -> Option<Literal> {
        let (caution, is_text) = (self.caution, matches!(form, Form::Text | Form::Bytes));
        if caution != Caution::Pure && leads_outside(surroundings) || caution == Caution::Programs && is_text {
            return None;
        }
        let is_model = |it: &&Slot| {
            it.form == Some(form) && !it.is_expected && !it.written.is_empty() && caution.allows(it, &it.usual)
        };
        Some(self.slots.iter().find(is_model).map(|slot| slot.usual.clone()).unwrap_or(match form {
            Form::Integer(..) | Form::Bool => Literal::Whole(1),
            Form::Float => Literal::Float(1.0),
            Form::Character => Literal::Whole('a' as i128),
            Form::Text | Form::Bytes => Literal::Text("a".to_owned()),
        }))
    }

    /// A new literal, for a call that is added.
    pub fn add_slot(&mut self, written: &str, usual: Literal, form: Form, surroundings: &str) -> Part {
        let (written, surroundings) = (written.to_owned(), surroundings.to_owned());
        self.slots.push(Slot { written, usual, form: Some(form), is_expected: false, surroundings });
        Part::Slot(self.slots.len() - 1)
    }

    pub fn count(&self, variant: &Variant, step: usize) -> usize {
        variant.counts.get(&step).copied().unwrap_or(self.steps[step].usual_count())
    }

    pub fn value<'a>(&'a self, variant: &'a Variant, slot: usize) -> &'a Literal {
        variant.values.get(&slot).unwrap_or(&self.slots[slot].usual)
    }

    pub fn set_count(&self, variant: &mut Variant, step: usize, count: usize) {
        variant.counts.insert(step, count);
        variant.counts.retain(|step, count| *count != self.steps[*step].usual_count());
    }

    pub fn set_value(&self, variant: &mut Variant, slot: usize, value: Literal) {
        variant.values.insert(slot, value);
        variant.values.retain(|slot, value| *value != self.slots[*slot].usual);
    }

    /// For a step that can only run as it is written, or not at all if it was added.
    pub fn fix(&mut self, step: usize) {
        let step = &mut self.steps[step];
        step.most = 0;
        if !step.is_added() {
            step.code.slots().for_each(|slot| self.slots[slot].form = None);
        }
    }

    /// The slots of the steps that run.
    pub fn live_slots(&self, variant: &Variant) -> Vec<usize> {
        let live = (0..self.steps.len()).filter(|step| self.count(variant, *step) > 0);
        live.flat_map(|step| self.steps[step].code.slots()).filter(|slot| self.slots[*slot].form.is_some()).collect()
    }

    /// `code` as the test has it.
    pub fn as_written(&self, code: &Code) -> String {
        code.render(|slot| self.slots[slot].written.clone())
    }
}

/// The literals in the source of a test.
#[derive(Default)]
pub struct Literals<'a> {
    pub text: &'a str,
    /// The names of the calls and the variable that the next literal is given to.
    pub surroundings: Vec<String>,
    /// In the order of the text.
    found: Vec<FoundLiteral>,
}

struct FoundLiteral {
    bytes: Range<usize>,
    slot: Slot,
    index: Option<usize>,
}

impl<'a> Literals<'a> {
    pub fn of(text: &'a str) -> Literals<'a> {
        Literals { text, ..Literals::default() }
    }

    pub fn add(&mut self, bytes: Range<usize>, (usual, form): (Literal, Form)) -> &mut Slot {
        let (written, surroundings) = (self.text[bytes.clone()].to_owned(), self.surroundings.join(" "));
        let slot = Slot { written, usual, form: Some(form), is_expected: false, surroundings };
        let at = self.found.partition_point(|found| found.bytes.start <= bytes.start);
        &mut self.found.insert_mut(at, FoundLiteral { bytes, slot, index: None }).slot
    }
}

impl Step {
    pub fn view(expression: String) -> Step {
        Step { kind: StepKind::View, code: Code::text(expression), most: 1 }
    }

    /// A statement with no literal to vary, such as an import.
    pub fn binding(names: Vec<String>, statement: &str) -> Step {
        Step { kind: StepKind::Binding(names), code: Code::text(statement), most: 0 }
    }

    pub fn usual_count(&self) -> usize {
        usize::from(self.kind != StepKind::Call)
    }

    pub fn is_added(&self) -> bool {
        matches!(self.kind, StepKind::Call | StepKind::View)
    }

    /// The expression whose value a run shows.
    pub fn subject(&self) -> &Code {
        if let StepKind::Assertion { subject, .. } = &self.kind { subject } else { &self.code }
    }
}

impl Code {
    pub fn text(text: impl Into<String>) -> Code {
        Code(vec![Part::Text(text.into())])
    }

    pub fn between(&self, before: &str, after: &str) -> Code {
        Code([&[Part::Text(before.to_owned())], &self.0[..], &[Part::Text(after.to_owned())]].concat())
    }

    pub fn slots(&self) -> impl Iterator<Item = usize> {
        self.0.iter().filter_map(|part| if let Part::Slot(slot) = part { Some(*slot) } else { None })
    }

    pub fn render(&self, spell: impl Fn(usize) -> String) -> String {
        let text = |part: &Part| match part {
            Part::Text(text) => text.clone(),
            Part::Slot(slot) => spell(*slot),
        };
        self.0.iter().map(text).collect()
    }
}
