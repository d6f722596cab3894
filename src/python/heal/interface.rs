//! What the product offers to a test: its functions and methods, and how near each is to a survivor.

use std::collections::BTreeSet;

use ruff_python_ast::ParameterWithDefault;

use super::literals::{self, INTEGER, value_of};
use crate::base::model::Mutant;
use crate::base::text::words;
use crate::heal::naming::function_of;
use crate::heal::random::{Form, Literal};
use crate::python::project::{Project, Role};
use crate::python::syntax::{Function, Parsed, dotted, range};

#[derive(Default)]
pub struct Interface {
    /// The nearest to a survivor first.
    pub callables: Vec<Callable>,
}

pub struct Callable {
    pub name: String,
    /// Empty for a function.
    pub class: String,
    pub module: String,
    /// Without `self`.
    pub parameters: Vec<Parameter>,
    pub is_property: bool,
    pub is_async: bool,
    /// 0 if it holds a survivor, 1 if it names a function that does, and else 2.
    pub distance: u8,
    /// The survivors in it, by id, and its literals if there are any.
    pub survivors: Vec<String>,
    pub literals: Vec<Literal>,
}

pub struct Parameter {
    pub name: String,
    pub annotation: String,
    pub is_optional: bool,
    pub is_positional: bool,
    /// Its default, or else a plain value of its annotated type.
    pub example: Option<(Literal, Form)>,
}

impl Interface {
    pub fn of(project: &Project, survivors: &[&Mutant]) -> Interface {
        let wanted: BTreeSet<&str> = survivors.iter().copied().map(function_of).collect();
        let mut callables = Vec::new();
        for (path, source) in project.with_role(Role::Product) {
            let Ok(parsed) = Parsed::new(&source.text) else { continue };
            for Function { classes, definition, .. } in parsed.functions() {
                let has =
                    |name: &str| definition.decorator_list.iter().any(|it| dotted(&it.expression).ends_with(name));
                if has("overload") || has(".setter") || has(".deleter") {
                    continue;
                }
                let own = survivors.iter().filter(|it| it.file == path && range(definition).contains(&it.bytes.start));
                let survivors: Vec<String> = own.map(|it| it.id.clone()).collect();
                let calls =
                    words(parsed.source(definition)).any(|word| wanted.contains(word) && !word.starts_with("__"));
                let all = &definition.parameters;
                let receivers = usize::from(!classes.is_empty() && !has("staticmethod"));
                let positional = all.posonlyargs.iter().chain(&all.args).skip(receivers);
                let parameters = positional.map(|it| (it, true)).chain(all.kwonlyargs.iter().map(|it| (it, false)));
                let body = if survivors.is_empty() { &[][..] } else { &definition.body };
                callables.push(Callable {
                    name: definition.name.to_string(),
                    class: classes.last().copied().unwrap_or_default().to_owned(),
                    module: source.module.clone(),
                    parameters: parameters
                        .map(|(it, is_positional)| Parameter::of(&parsed, it, is_positional))
                        .collect(),
                    is_property: has("property"),
                    is_async: definition.is_async,
                    distance: if survivors.is_empty() { 2 - u8::from(calls) } else { 0 },
                    literals: literals::all_in(body),
                    survivors,
                });
            }
        }
        callables.sort_by_key(|it| it.distance);
        Interface { callables }
    }

    /// What a call of this name most likely runs.
    pub fn named(&self, name: &str) -> Option<&Callable> {
        self.callables.iter().find(|it| it.name == name || it.name == "__init__" && it.class == name)
    }
}

impl Parameter {
    fn of(parsed: &Parsed, parameter: &ParameterWithDefault, is_positional: bool) -> Parameter {
        let annotation = parameter.parameter.annotation.as_deref().map_or("", |it| parsed.source(it));
        let plain = |word: &str| match word {
            "int" => Some((Literal::Whole(0), INTEGER)),
            "bool" => Some((Literal::Whole(0), Form::Bool)),
            "float" => Some((Literal::Float(0.0), Form::Float)),
            "str" => Some((Literal::Text(String::new()), Form::Text)),
            "bytes" => Some((Literal::Text(String::new()), Form::Bytes)),
            _ => None,
        };
        let alternatives =
            annotation.trim_start_matches("Optional[").split(['|', ']']).map(|it| it.trim().trim_matches('"'));
        let example =
            parameter.default.as_deref().and_then(value_of).or_else(|| alternatives.into_iter().find_map(plain));
        let (name, annotation) = (parameter.name().to_string(), annotation.to_owned());
        Parameter { name, annotation, is_optional: parameter.default.is_some(), is_positional, example }
    }
}
