//! Adds calls and views on a test's own variables, once a run has shown their classes.

use itertools::Itertools;

use super::Copy;
use super::interface::{Callable, Interface, Parameter};
use super::literals::{INTEGER, spell};
use crate::base::text::words;
use crate::heal::random::Form;
use crate::heal::template::{Code, Part, Step, StepKind};

const MOST_CALLS: usize = 24;
const MOST_VIEWS: usize = 24;
/// How a test calls each special method: the text before the object, between it and the arguments, and after them.
const SPECIAL: [(&str, [&str; 3]); 14] = [
    ("__len__", ["len(", "", ")"]),
    ("__iter__", ["list(", "", ")"]),
    ("__repr__", ["repr(", "", ")"]),
    ("__str__", ["str(", "", ")"]),
    ("__bool__", ["bool(", "", ")"]),
    ("__call__", ["", "(", ")"]),
    ("__getitem__", ["", "[", "]"]),
    ("__eq__", ["", " == ", ""]),
    ("__ne__", ["", " != ", ""]),
    ("__lt__", ["", " < ", ""]),
    ("__le__", ["", " <= ", ""]),
    ("__gt__", ["", " > ", ""]),
    ("__ge__", ["", " >= ", ""]),
    ("__add__", ["", " + ", ""]),
];

pub struct Variable {
    pub name: String,
    /// Its class and that class's bases.
    pub classes: Vec<String>,
    pub attributes: Vec<String>,
}

impl Variable {
    /// `description` is as the copy's `view` gives it.
    pub fn new(name: String, description: &str) -> Option<Variable> {
        let (classes, attributes) = description.split_once('|')?;
        let [classes, attributes] = [classes, attributes].map(|list| words(list).map(str::to_owned).collect());
        Some(Variable { name, classes, attributes })
    }
}

/// `variables` are those at the end of the test.
pub fn extend(copy: &mut Copy, interface: &Interface, variables: &[Variable]) {
    let (mut calls, mut views): (Vec<Step>, Vec<String>) = Default::default();
    let is_async = copy.frame.is_async;
    for callable in interface.callables.iter().filter(|it| !it.is_async || is_async) {
        let special = SPECIAL.iter().find(|(name, _)| *name == callable.name).map(|(_, texts)| *texts);
        // An object's text is worth pinning only to test the code that writes it.
        let is_text = ["__repr__", "__str__"].contains(&&*callable.name) && callable.distance > 0;
        let is_private = callable.name.starts_with('_') && special.is_none() || is_text;
        let mut starts: Vec<[String; 2]> = Vec::new();
        for Variable { name, .. } in
            variables.iter().rev().filter(|it| it.classes.contains(&callable.class) && !is_private).take(2)
        {
            match special {
                _ if callable.is_property => views.push(format!("{name}.{}", callable.name)),
                Some([before, "", after]) => views.push(format!("{before}{name}{after}")),
                Some([_, between, after]) => starts.push([format!("{name}{between}"), after.to_owned()]),
                None => starts.push([format!("{name}.{}(", callable.name), ")".to_owned()]),
            }
        }
        if callable.class.is_empty() && callable.distance == 0 && !is_private && calls.len() < MOST_CALLS {
            let name = &callable.name;
            let spelled = copy.file.spell(&callable.module, name).unwrap_or_else(|| {
                calls.push(Step::binding(vec![name.clone()], &format!("from {} import {name}", callable.module)));
                name.clone()
            });
            starts.push([format!("{spelled}("), ")".to_owned()]);
        }
        for [start, end] in starts {
            // Where nothing says what a parameter takes, it is tried with a number and with a word.
            let is_vague = callable.parameters.iter().any(|it| !it.is_optional && it.example.is_none());
            for guess in [INTEGER, Form::Text].into_iter().take(if is_vague && callable.distance < 2 { 2 } else { 1 }) {
                let Some(code) = arguments(copy, callable, variables, guess).filter(|_| calls.len() < MOST_CALLS)
                else {
                    continue;
                };
                let code = code.between(&format!("{}{start}", if callable.is_async { "await " } else { "" }), &end);
                if calls.iter().all(|known| copy.template.as_written(&known.code) != copy.template.as_written(&code)) {
                    copy.template.promising.extend((callable.distance < 2).then(|| code.clone()));
                    calls.push(Step { kind: StepKind::Call, code, most: 20 });
                }
            }
        }
    }
    for Variable { name, attributes, classes } in variables.iter().rev() {
        let is_own = interface.callables.iter().any(|it| classes.contains(&it.class));
        views.push(name.clone());
        views.extend(attributes.iter().filter(|_| is_own).map(|attribute| format!("{name}.{attribute}")));
    }
    let views = views.into_iter().unique().take(MOST_VIEWS);
    copy.template.steps.extend(calls.into_iter().chain(views.map(Step::view)));
}

fn arguments(copy: &mut Copy, callable: &Callable, variables: &[Variable], guess: Form) -> Option<Code> {
    let mut parts = Vec::new();
    for parameter in &callable.parameters {
        let Parameter { name, annotation, .. } = parameter;
        if parameter.is_optional {
            // Written as nothing, until a variant gives it a value.
            let example = parameter.example.clone().filter(|_| !callable.name.starts_with("__"));
            parts.extend(example.map(|(value, form)| copy.template.add_slot("", value, form, name)));
            continue;
        }
        let fits = |it: &&Variable| {
            it.name == *name
                || words(annotation)
                    .any(|word| word.starts_with(char::is_uppercase) && it.classes.iter().any(|it| it == word))
                || name == "other" && it.classes.contains(&callable.class)
        };
        let form = parameter.example.as_ref().map_or(guess, |(_, form)| *form);
        let value = match variables.iter().find(fits) {
            Some(variable) => Part::Text(variable.name.clone()),
            None => literal(copy, form, &format!("{} {name}", callable.name))?,
        };
        let keyword = if parameter.is_positional { String::new() } else { format!("{name}=") };
        parts.extend([Part::Text(format!("{}{keyword}", if parts.is_empty() { "" } else { ", " })), value]);
    }
    Some(Code(parts))
}

/// It starts as a literal of the test's own, so that a key is in the mapping.
fn literal(copy: &mut Copy, form: Form, surroundings: &str) -> Option<Part> {
    let value = copy.template.start_value(form, surroundings)?;
    Some(copy.template.add_slot(&spell(&value, form), value, form, surroundings))
}
