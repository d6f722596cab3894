//! Turns a find into the text of a test.

use super::Copy;
use super::cut::Frame;
use super::literals::spell;
use crate::base::text::{outside_brackets, words};
use crate::heal::find::{Difference, Find, Observation};
use crate::heal::random::{Form, Literal};
use crate::heal::template::{Code, StepKind};
use crate::heal::wording;

/// A longer value is not one to read in a test.
const LONGEST: usize = 200;

/// A keyword is written with a comma before it, which the first argument must lose.
pub fn without_stray_commas(code: &str) -> String {
    code.replace("(, ", "(")
}

impl Frame {
    pub fn head(&self, name: &str, parameters: &[String]) -> String {
        let keyword = if self.is_async { "async def" } else { "def" };
        format!("{}{keyword} {name}({}):\n", self.decorators, parameters.join(", "))
    }

    pub fn margin(&self, step: usize) -> &str {
        self.margins.get(step).or(self.margins.last()).unwrap_or(&self.unit)
    }
}

pub fn objection((original, mutated): Difference) -> Option<&'static str> {
    let is_equal = |other: &Observation| match [original, other].map(|it| it.shown.parse::<f64>()) {
        [Ok(one), Ok(other)] => one == other,
        _ => (&other.ty, &other.shown) == (&original.ty, &original.shown),
    };
    match original.ty.as_str() {
        _ if mutated.is_some_and(is_equal) => Some("the two values are equal"),
        _ if original.shown.len() > LONGEST => Some(wording::TOO_LONG),
        "object" | "raises" if original.shown.contains('<') => {
            Some("the value's class has no name that a test could use")
        }
        // Of an object, a test can only say what its class is.
        "object" if mutated.is_none() => Some("the value is an object that cannot be written down"),
        _ => None,
    }
}

pub struct Writer<'a> {
    pub copy: &'a Copy<'a>,
    pub find: &'a Find,
}

impl Writer<'_> {
    pub fn spell(&self, slot: usize, value: &Literal) -> String {
        spell(value, self.copy.template.slots[slot].form.unwrap_or(Form::Text))
    }

    fn render(&self, code: &Code) -> String {
        let with_keyword = |at: usize, value: &Literal| match &self.copy.template.slots[at] {
            slot if slot.written.is_empty() => format!(", {}={}", slot.surroundings, self.spell(at, value)),
            _ => self.spell(at, value),
        };
        without_stray_commas(&self.find.render(&self.copy.template, code, with_keyword))
    }

    /// The whole test, cut down or with all the bindings and fixtures of its origin.
    pub fn draft(&self, name: &str, is_lean: bool) -> String {
        let (Copy { template, frame, .. }, find) = (self.copy, self.find);
        let mut body = String::new();
        for index in find.steps(template, is_lean) {
            let (step, margin, mut count) =
                (&template.steps[index], frame.margin(index), template.count(&find.variant, index));
            let is_last = index == find.step;
            let code = match (&step.kind, find.seen.get(&index)) {
                (_, Some(seen)) if seen.holds && (!is_last || seen.is_told_from(find.mutated.as_ref())) => {
                    self.render(&step.code)
                }
                (_, Some(seen)) if is_last || seen.ty == "raises" => self.assertion(step.subject(), seen, margin),
                _ => self.render(step.subject()),
            };
            let repeated = if is_last { self.render(step.subject()) } else { code.clone() };
            count -= usize::from(is_last);
            body += &match count {
                0..=2 => format!("{margin}{repeated}\n").repeat(count),
                _ => format!("{margin}for _ in range({count}):\n{margin}{}{repeated}\n", frame.unit),
            };
            body.extend(is_last.then(|| format!("{margin}{code}")));
        }
        let is_needed = |name: &&String| !is_lean || *name == "self" || words(&body).any(|word| word == *name);
        frame.head(name, &Vec::from_iter(frame.parameters.iter().filter(is_needed).cloned())) + &body
    }

    /// The statements that lead to the difference, and the expression that shows it, on one line.
    pub fn summary(&self) -> String {
        self.find.subjects(&self.copy.template, |code| self.render(code)).join("; ")
    }

    /// The value as Rust would show it, which is what names are made from.
    pub fn result_for_name(&self) -> String {
        let Observation { ty, shown, .. } = self.find.original();
        match (ty.as_str(), shown.as_str()) {
            _ if self.copy.template.steps[self.find.step].kind == StepKind::Check => String::new(),
            ("raises", _) => format!("Err({})", words(shown).next_back().unwrap_or_default()),
            ("object", _) => words(shown).next_back().unwrap_or_default().to_owned(),
            (_, "True" | "False") => shown.to_lowercase(),
            (_, "()" | "{}" | "set()") => "[]".to_owned(),
            _ => shown.clone(),
        }
    }

    fn assertion(&self, subject: &Code, seen: &Observation, margin: &str) -> String {
        let (Copy { frame, file, .. }, subject, shown) = (self.copy, self.render(subject), seen.shown.as_str());
        let mut imports = String::new();
        let mut name = |module: &str, name: &str| {
            file.spell(module, name).unwrap_or_else(|| {
                imports += &format!("from {module} import {}\n\n{margin}", name.split('.').next().unwrap_or(name));
                name.to_owned()
            })
        };
        let class = shown.split_once(':').filter(|_| seen.ty == "raises" || seen.ty == "object");
        let class = class.map(|(module, class)| name(module, class)).unwrap_or_default();
        // An operator may stand outside all brackets.
        let has_outer_blank = outside_brackets(&subject, "([{", ")]}").any(|piece| piece.contains(' '));
        let is_loose = subject.contains('\n') && !subject.ends_with([')', ']'])
            || has_outer_blank && !subject.starts_with("await ");
        let operand = if is_loose { format!("({subject})") } else { subject.clone() };
        let statement = match (seen.ty.as_str(), shown, frame.uses_unittest) {
            ("raises", _, true) => format!("with self.assertRaises({class}):\n{margin}{}{subject}", frame.unit),
            ("raises", ..) => format!("with {}({class}):\n{margin}{}{subject}", name("pytest", "raises"), frame.unit),
            ("object", _, true) => format!("self.assertIsInstance({subject}, {class})"),
            ("object", ..) => format!("assert isinstance({subject}, {class})"),
            ("items", _, true) => format!("self.assertEqual(list({subject}), {shown})"),
            ("items", ..) => format!("assert list({subject}) == {shown}"),
            (_, "None", true) => format!("self.assertIsNone({subject})"),
            (_, "True" | "False", true) => format!("self.assertIs({subject}, {shown})"),
            (_, _, true) => format!("self.assertEqual({subject}, {shown})"),
            (_, "True", _) if is_loose && !subject.contains(" or ") && !subject.contains(" and ") => {
                format!("assert {subject}")
            }
            (_, "None" | "True" | "False", _) => format!("assert {operand} is {shown}"),
            _ => format!("assert {operand} == {shown}"),
        };
        imports + &statement
    }
}
