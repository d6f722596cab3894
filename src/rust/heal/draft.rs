//! Turns what the search found into the text of a test.

use std::collections::{BTreeMap, BTreeSet};

use itertools::{Itertools, chain};

use super::catalog::Executor;
use super::expected;
use super::explore::{DistinguishingInput, Flaw};
use super::names::Names;
use super::operation::{CRATE, Operation, Role};
use crate::base::model::Mutant;
use crate::heal::naming::{self, Case};

/// Calls that only make the value which a test is about.
const CONSTRUCTORS: &[&str] = &["default", "from", "new", "with_capacity"];

/// A test without its name.
#[derive(Clone)]
pub struct Draft {
    attributes: Vec<String>,
    is_async: bool,
    lines: Vec<String>,
    /// Each of its lines is a case of its own.
    is_joined: bool,
}

impl Draft {
    pub fn is_one_assertion(&self) -> bool {
        self.lines.len() == 1 && self.attributes == ["#[test]"]
    }

    pub fn joined<'a>(drafts: impl Iterator<Item = &'a Draft>) -> Draft {
        let lines = drafts.flat_map(|draft| draft.lines.clone()).collect();
        Draft { attributes: vec!["#[test]".to_owned()], is_async: false, lines, is_joined: true }
    }

    /// `separator` goes between its lines.
    pub fn text(&self, name: &str, separator: &str) -> String {
        let start = format!("{}fn {name}() {{", if self.is_async { "async " } else { "" });
        let body = self.lines.iter().map(|line| format!("    {line}"));
        chain!(self.attributes.clone(), [start], body, ["}".to_owned()]).join(separator)
    }
}

pub struct Drafter<'a> {
    pub names: &'a Names<'a>,
    pub operations: &'a BTreeMap<usize, Operation>,
    /// All that the search found.
    pub inputs: &'a [DistinguishingInput],
    pub executor: Option<Executor>,
    /// Whether the project's own tests assert on the text of errors.
    pub pins_error_text: bool,
    /// The private functions that the project's tests run, but only through their callers.
    pub tested_through_callers: BTreeSet<&'a str>,
}

impl Drafter<'_> {
    pub fn used(&self, found: &DistinguishingInput) -> Vec<&Operation> {
        found.operations.iter().filter_map(|id| self.operations.get(id)).collect()
    }

    /// What the test does, for its name.
    pub fn case<'s>(&'s self, found: &'s DistinguishingInput, draft: &Draft, mutant: &'s Mutant) -> Case<'s> {
        let used = self.used(found);
        let mut calls: Vec<&Operation> = used.iter().copied().filter(|operation| !operation.name.is_empty()).collect();
        let (mut call, owner) = calls.pop().map_or(("", ""), |last| (&*last.name, &*last.owner));
        // A constructor says nothing of what is then done with its value, as by `collect`.
        if CONSTRUCTORS.contains(&call) && !used.last().is_some_and(|last| last.calls(mutant)) {
            call = naming::function_of(mutant);
        }
        let variant = used.iter().rev().find(|it| it.is_variant && !it.calls(mutant));
        let is_step = |it: &&&Operation| {
            it.role == Role::Call && it.name != call && (it.calls(mutant) || !CONSTRUCTORS.contains(&&*it.name))
        };
        let changes = |it: &&&Operation| it.parameters.iter().any(|parameter| parameter.mode == "Mutable");
        let steps = || calls.iter().filter(is_step);
        Case {
            call,
            owner,
            after: steps().rfind(|it| it.calls(mutant)).or_else(|| steps().rfind(changes)).map(|it| it.name.as_str()),
            is_direct: used.iter().any(|operation| operation.calls(mutant)),
            literals: &found.literals,
            statements: &found.statements,
            expression: &found.expression,
            ty: &found.ty,
            seen: &found.seen,
            panics: found.panics,
            option: None,
            variant: variant.and_then(|it| it.template.split(['(', ' ']).next()?.rsplit("::").next()),
            is_table: draft.is_joined,
        }
    }

    /// Why a maintainer would not want a test of this input.
    pub fn flaw(&self, found: &DistinguishingInput) -> Option<Flaw> {
        let used = self.used(found);
        // A value that nothing was given for is written somewhere in the code.
        let takes_nothing = match used[..] {
            [only] => only.parameters.is_empty(),
            [first, last] => first.parameters.is_empty() && (last.role == Role::View || found.ty.starts_with('f')),
            _ => false,
        };
        let is_constant = takes_nothing && found.ty != "bool";
        let last = used.last().filter(|_| !found.panics);
        let spells_error = last.is_some_and(|it| it.name == "to_string" && it.owner.contains("Err"));
        match found.flaw.or(spells_error.then_some(Flaw::ErrorText)) {
            _ if last.is_some_and(|it| it.template.starts_with("format!(\"{:?}\"")) => Some(Flaw::DebugText),
            Some(Flaw::ErrorText) if self.pins_error_text => None,
            // The search goes by the type, and the value at hand may be a simple one.
            Some(Flaw::DebugText) if expected::literal(self.names, &found.ty, &found.seen).is_some() => None,
            None if used.iter().any(|it| it.private && self.tested_through_callers.contains(&*it.name)) => {
                Some(Flaw::Private)
            }
            None if is_constant => Some(Flaw::Constant),
            flaw => flaw,
        }
    }

    /// Ways to write the test, the best first. `krate` is how it names the crate. `bare` says that `std` may not be in
    /// scope there, and `sees_parent` that the tests there have `use super::*`.
    pub fn drafts(&self, found: &DistinguishingInput, krate: &str, bare: bool, sees_parent: bool) -> Vec<Draft> {
        let used = self.used(found);
        let is_async = used.iter().any(|operation| operation.template.ends_with(".await"));
        let conditions: BTreeSet<&String> = used.iter().flat_map(|operation| &operation.conditions).collect();
        let mut attributes: Vec<String> = conditions.into_iter().cloned().collect();
        attributes.push(self.executor.and_then(|it| it.attribute).filter(|_| is_async).unwrap_or("#[test]").to_owned());
        let expression = &found.expression;
        let mut endings: Vec<String> = Vec::new();
        if found.panics {
            let message: String = found.seen.lines().next().unwrap_or_default().chars().take(60).collect();
            attributes.push(format!("#[should_panic(expected = {message:?})]"));
            let is_variable = expression.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
            endings.push(match found.ty.as_str() {
                _ if is_variable => String::new(),
                "()" => format!("{expression};"),
                _ => format!("let _ = {expression};"),
            });
        } else {
            // The search borrows a field that the test reads in place.
            let is_field = used.last().is_some_and(|operation| operation.role == Role::View);
            let ty = found.ty.strip_prefix('&').filter(|_| is_field).unwrap_or(&found.ty);
            if let Some(literal) = expected::literal(self.names, ty, &found.seen) {
                endings = self::endings(expression, &literal);
            }
        }
        let mut drafts: Vec<Draft> = Vec::new();
        for ending in endings {
            let lines = found.statements.lines().chain([ending.as_str()]).filter(|line| !line.is_empty());
            let parent = if sees_parent { "" } else { "super::" };
            let lines: Vec<String> = lines.map(|line| line.replace(CRATE, krate).replace("super::", parent)).collect();
            let imports = if bare { imports_for(&lines.concat()) } else { Vec::new() };
            let draft = |lines| Draft { attributes: attributes.clone(), is_async, lines, is_joined: false };
            drafts.push(draft(lines.clone()));
            drafts.extend((!imports.is_empty()).then(|| draft([imports, lines].concat())));
        }
        drafts
    }
}

/// What `code` needs in a `no_std` crate.
fn imports_for(code: &str) -> Vec<String> {
    let needs = [
        ("Box::", "boxed::Box"),
        ("format!", "format"),
        ("String", "string::String"),
        (".to_string()", "string::ToString"),
        ("vec![", "vec"),
        ("Vec", "vec::Vec"),
    ];
    let lines = needs.iter().filter(|(sign, _)| code.contains(sign)).map(|(_, path)| format!("use std::{path};"));
    let lines: Vec<String> = lines.collect();
    if lines.is_empty() && !code.contains("std::") {
        lines
    } else {
        [vec!["extern crate std;".to_owned()], lines].concat()
    }
}

/// Ways to assert that `expression` is `literal`, the best first.
pub fn endings(expression: &str, literal: &str) -> Vec<String> {
    let is_simple = !expression.starts_with(['&', '*', '-']) && syn::parse_str::<syn::ExprBinary>(expression).is_err();
    let operand = if is_simple { expression.to_owned() } else { format!("({expression})") };
    let mut endings = vec![match (literal, expression.rsplit_once('.').filter(|_| is_simple)) {
        ("true", _) => format!("assert!({expression});"),
        ("false", Some((result, "is_ok()"))) => format!("assert!({result}.is_err());"),
        ("false", Some((result, "is_err()"))) => format!("assert!({result}.is_ok());"),
        ("false", Some((result, "is_some()"))) => format!("assert!({result}.is_none());"),
        ("false", Some((result, "is_none()"))) => format!("assert!({result}.is_some());"),
        ("false", _) => format!("assert!(!{operand});"),
        ("[]", _) => format!("assert!({operand}.is_empty());"),
        ("()", _) => format!("{expression};"),
        _ => format!("assert_eq!({expression}, {literal});"),
    }];
    // For a type without `==`. A string or a list cannot stand in a pattern.
    if literal.contains(CRATE) && !literal.contains(['"', '[']) {
        endings.push(format!("assert!(matches!({expression}, {literal}));"));
    }
    endings
}
