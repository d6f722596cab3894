//! Turns what the search found into the text of a test.

use std::collections::{BTreeMap, BTreeSet};

use super::catalog::Executor;
use super::expected;
use super::explore::DistinguishingInput;
use super::names::Names;
use super::operation::{CRATE, Operation, Role};
use crate::base::model::Mutant;
use crate::base::{secret, text};

const LONGEST_NAME_PART: usize = 24;
const MOST_NAMED_MUTANTS: usize = 3;

/// A test without its name.
#[derive(Clone)]
pub struct Draft {
    attributes: Vec<String>,
    is_async: bool,
    lines: Vec<String>,
}

impl Draft {
    /// `separator` goes between its lines.
    pub fn text(&self, name: &str, separator: &str) -> String {
        let start = format!("{}fn {name}() {{", if self.is_async { "async " } else { "" });
        let body = self.lines.iter().map(|line| format!("    {line}"));
        self.attributes
            .iter()
            .cloned()
            .chain([start])
            .chain(body)
            .chain(["}".to_owned()])
            .collect::<Vec<_>>()
            .join(separator)
    }
}

pub struct Drafter<'a> {
    pub names: &'a Names<'a>,
    pub operations: &'a BTreeMap<usize, Operation>,
    pub executor: Option<Executor>,
}

impl Drafter<'_> {
    pub fn used(&self, found: &DistinguishingInput) -> Vec<&Operation> {
        found.operations.iter().filter_map(|id| self.operations.get(id)).collect()
    }

    /// Ways to write the test, the best first. `krate` is how it names the crate. `bare` says that `std` may not be in
    /// scope there.
    pub fn drafts(&self, found: &DistinguishingInput, krate: &str, bare: bool) -> Vec<Draft> {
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
            endings.push(if is_variable { String::new() } else { format!("let _ = {expression};") });
        } else {
            // The search borrows a field that the test reads in place.
            let is_field = used.last().is_some_and(|operation| operation.role == Role::View);
            let ty = found.ty.strip_prefix('&').filter(|_| is_field).unwrap_or(&found.ty);
            let literal = expected::literal(self.names, ty, &found.seen).filter(|_| found.comparable);
            endings.extend(literal.map(|literal| match literal.as_str() {
                "true" => format!("assert!({expression});"),
                "false" => format!("assert!(!{expression});"),
                "[]" => format!("assert!({expression}.is_empty());"),
                "()" => format!("{expression};"),
                _ => format!("assert_eq!({expression}, {literal});"),
            }));
            endings.push(format!("assert_eq!(format!(\"{{:?}}\", {expression}), {});", quoted(&found.seen)));
        }
        let mut drafts: Vec<Draft> = Vec::new();
        for ending in endings {
            let lines = found.statements.lines().chain([ending.as_str()]).filter(|line| !line.is_empty());
            let lines: Vec<String> = lines.map(|line| line.replace(CRATE, krate)).collect();
            let imports = if bare { imports_for(&lines.concat()) } else { Vec::new() };
            drafts.push(Draft { attributes: attributes.clone(), is_async, lines: lines.clone() });
            if !imports.is_empty() {
                drafts.push(Draft { attributes: attributes.clone(), is_async, lines: [imports, lines].concat() });
            }
        }
        drafts
    }

    /// Such as `shipping_of_50_is_0`.
    pub fn name(&self, found: &DistinguishingInput) -> String {
        let mut calls: Vec<&str> =
            self.used(found).iter().map(|it| it.name.as_str()).filter(|it| !it.is_empty()).collect();
        calls.dedup();
        let subject: Vec<String> =
            calls[calls.len().saturating_sub(2)..].iter().map(|name| slug(name, usize::MAX)).collect();
        let mut name = subject.join("_then_");
        if !name.starts_with(char::is_alphabetic) {
            name = format!("value_{name}");
        }
        // Not every letter in a value may stand in a name.
        let ascii = |value: &str| value.replace(|letter: char| !letter.is_ascii(), " ");
        let input = slug(&ascii(&found.literals), LONGEST_NAME_PART);
        if !input.is_empty() && found.literals.len() < LONGEST_NAME_PART {
            name += &format!("_of_{input}");
        }
        // Bytes show as numbers, which say nothing in a name.
        let result = slug(
            &ascii(found.seen.split(|letter| letter == '[' && found.ty.contains("u8")).next().unwrap_or("")),
            LONGEST_NAME_PART,
        );
        name += &match result.as_str() {
            _ if found.panics => "_panics".to_owned(),
            "" if found.seen.len() <= 2 => "_is_empty".to_owned(),
            "" => "_keeps_its_value".to_owned(),
            _ => format!("_is_{result}"),
        };
        name.replace("__", "_")
    }
}

/// The first words of `text`, in snake case.
pub fn slug(text: &str, longest: usize) -> String {
    let mut spaced = String::new();
    let mut letters = text.strip_prefix("r#").unwrap_or(text).chars().peekable();
    let mut previous = ' ';
    while let Some(letter) = letters.next() {
        match letter {
            '\\' => spaced.extend(letters.next().map(|_| ' ')),
            'b' if letters.peek() == Some(&'"') && !previous.is_alphanumeric() && previous != '"' => {}
            '-' if !previous.is_alphanumeric() && letters.peek().is_some_and(char::is_ascii_digit) => {
                spaced += " minus "
            }
            _ if letter.is_uppercase() && previous.is_lowercase() => spaced += &format!(" {}", letter.to_lowercase()),
            _ if letter.is_alphabetic() || letter.is_ascii_digit() => spaced.extend(letter.to_lowercase()),
            _ => spaced.push(' '),
        }
        previous = letter;
    }
    let mut slug = String::new();
    for word in spaced.split_whitespace() {
        if slug.len() + word.len() > longest {
            break;
        }
        slug += &format!("_{word}");
    }
    slug.trim_start_matches('_').to_owned()
}

fn quoted(text: &str) -> String {
    let suits_raw = !text.contains("\"#") && text.chars().all(|letter| letter == ' ' || letter.is_ascii_graphic());
    if suits_raw && text.contains('"') { format!("r#\"{text}\"#") } else { format!("{text:?}") }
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

/// Source text for a comment, which it must neither end nor hide in.
pub fn one_line(words: &str) -> String {
    let plain = secret::redact(words).replace(|letter| letter == '\t' || text::is_unsafe(letter), " ");
    match plain.chars().count() {
        ..=84 => plain.trim_end().to_owned(),
        _ => plain.chars().take(81).chain("...".chars()).collect(),
    }
}

/// The lines above a test.
pub fn comment(kills: &[&Mutant]) -> String {
    let line = |it: &&Mutant| {
        format!("// Kills {}\n", one_line(&format!("{} in {}: {}", it.short_id(), it.function, it.description)))
    };
    let named: String = kills.iter().take(MOST_NAMED_MUTANTS).map(line).collect();
    let more = match kills.len().saturating_sub(MOST_NAMED_MUTANTS) {
        0 => String::new(),
        count => format!("// It kills {count} more.\n"),
    };
    format!("{named}{more}// This pins today's behaviour; confirm that it is right.\n")
}
