//! Says in words which branch a test must take to kill a mutant, such as "when rest is empty".
//!
//! It goes by the layout of the source, in any language, and says nothing where the condition is not a simple one.

use super::inputs;
use crate::base::model::{Mutant, Operator};
use crate::base::text::words;

/// A comparison, with its words where it holds and where it does not.
const COMPARISONS: [(&str, &str, &str); 8] = [
    (" == ", "is", "is not"),
    (" != ", "is not", "is"),
    (" is not ", "is not", "is"),
    (" is ", "is", "is not"),
    (" <= ", "is at most", "is above"),
    (" >= ", "is at least", "is below"),
    (" < ", "is below", "is at least"),
    (" > ", "is above", "is at most"),
];
/// A shorter name, such as `ch` or `n`, means nothing outside its function.
const SHORTEST_NAME: usize = 3;

/// `source` is the text of the mutant's file.
pub(super) fn taken(mutant: &Mutant, source: &str) -> Option<String> {
    let lines: Vec<&str> = source.lines().take(mutant.line).collect();
    let own = lines.last()?;
    match mutant.operator {
        // The test goes the way that the mutant does not.
        Operator::Condition => return condition(own, mutant.skips_branch()),
        Operator::FunctionBody => return None,
        _ if own.contains(" =>") => return arm(own),
        _ => {}
    }
    let indent = |line: &str| line.len() - line.trim_start().len();
    let around = lines.iter().rev().find(|line| !line.trim().is_empty() && indent(line) < indent(own))?;
    condition(around, true).or_else(|| arm(around))
}

/// For a mutant that moves a comparison's boundary, the two sides that have to be equal.
pub(super) fn boundary(mutant: &Mutant) -> Option<String> {
    let code = &mutant.original_code;
    let at = code.char_indices().nth(mutant.column.checked_sub(1 + mutant.indent)?)?.0;
    let left = code[..at].trim_end().rsplit(' ').next()?.trim_start_matches('(');
    let right = code[at..].split(' ').nth(1)?.trim_end_matches([';', ',', ':']);
    match term(left) {
        Some(left) => Some(format!("when {left} equals {}", term(right)?)),
        None => Some(format!("at exactly {}", term(right)?)),
    }
}

fn arm(line: &str) -> Option<String> {
    let pattern = line.split_once(" =>")?.0.trim();
    let pattern = pattern.strip_prefix("Some(").and_then(|it| it.strip_suffix(')')).unwrap_or(pattern);
    let variant = || pattern.split(['(', ' ']).next()?.rsplit_once("::").map(|(_, variant)| variant.to_owned());
    let is_one = !pattern.contains(" | ") && !pattern.contains(" if ") && !pattern.contains("..=");
    Some(format!("for {}", literal(pattern).or_else(variant).filter(|_| is_one)?))
}

fn condition(line: &str, holds: bool) -> Option<String> {
    let line = line.trim().trim_start_matches("} else ");
    let line = line.find("= if ").map_or(line, |at| &line[at + "= ".len()..]);
    let code = line.strip_prefix("if ").or(line.strip_prefix("elif "))?.strip_suffix(['{', ':'])?.trim();
    let bare = code.strip_prefix('!').or(code.strip_prefix("not "));
    let (code, holds) = (bare.unwrap_or(code), holds == bare.is_none());
    if let Some((sign, if_so, if_not)) = COMPARISONS.iter().find(|(sign, ..)| code.contains(sign)) {
        let (left, right) = code.split_once(sign)?;
        let (verb, right) = (if holds { if_so } else { if_not }, term(right)?);
        return match term(left) {
            Some(left) if left == right && verb.len() <= "is not".len() => {
                Some(format!("when {left} {}", if *verb == "is" { "is equal" } else { "differs" }))
            }
            Some(left) if left == right => None,
            Some(left) => Some(format!("when {left} {verb} {right}")),
            None => (*verb == "is" && words(left).count() == 1 && code.ends_with('\'')).then(|| format!("for {right}")),
        };
    }
    match code.strip_suffix("()").and_then(|call| call.rsplit_once('.')) {
        Some((subject, test)) if test.starts_with("is_") => {
            Some(format!("when {} {}", term(subject)?, if holds { test.to_owned() } else { negated(test) }))
        }
        // In Python a bare name may be a flag, a list or `None`, and this is true of each.
        _ => Some(format!("{} {}", if holds { "with" } else { "without" }, term(code)?)),
    }
}

fn literal(code: &str) -> Option<String> {
    let is_literal = code.ends_with(['"', '\'']) || code.starts_with(|first: char| first.is_ascii_digit());
    inputs::name_of(code).filter(|_| is_literal && (!code.contains(' ') || code.len() <= "b' '".len()))
}

/// A literal, or the last name of a variable, a field, a constant or a call without arguments.
fn term(code: &str) -> Option<String> {
    if let Some(literal) = literal(code) {
        return Some(literal);
    }
    let path = code.trim_start_matches(['*', '&']).replace("()", "");
    let is_path = path.chars().all(|letter| letter.is_alphanumeric() || "_.:".contains(letter));
    let mut names = words(&path).rev().filter(|name| *name != "self");
    match names.next().filter(|name| is_path && name.len() >= SHORTEST_NAME)? {
        "len" => Some(
            names
                .next()
                .filter(|it| it.len() >= SHORTEST_NAME)
                .map_or("length".to_owned(), |it| format!("{it} length")),
        ),
        name => Some(name.to_owned()),
    }
}

/// `is_low` becomes `is not low`, and `matches` becomes `does not match`.
pub(super) fn negated(predicate: &str) -> String {
    let (verb, rest) = predicate.split_once('_').unwrap_or((predicate, ""));
    let stem = verb.strip_suffix("es").filter(|stem| stem.ends_with(['h', 's', 'x'])).or(verb.strip_suffix('s'));
    match (verb, stem) {
        ("is" | "can" | "should", _) => format!("{verb} not {rest}"),
        ("has", _) => format!("has no {rest}"),
        (_, Some(stem)) if !stem.ends_with(['u', 's']) => format!("does not {stem} {rest}"),
        _ => format!("not {predicate}"),
    }
}

#[test]
fn a_branch_is_named_by_its_condition_or_its_pattern() {
    // The mutant is on the last line. A forced condition has its value there.
    let cases = [
        ("if rest.is_empty() {", "false", Some("when rest is_empty")),
        ("} else if !rest.is_empty() {", "false", Some("when rest is not empty")),
        ("if self.items.len() >= LIMIT {", "true", Some("when items length is below LIMIT")),
        ("if ver.patch != patch {\n    return 1;", "", Some("when patch differs")),
        ("if ch == '\\\\' {\n\n    skip();", "", Some("for backslash")),
        ("if self.options.trim {", "true", Some("without trim")),
        ("let name = if self.trim {", "false", Some("with trim")),
        ("if salt is None:\n    salt = b''", "", Some("when salt is None")),
        ("Op::Tilde => \"~\",", "", Some("for Tilde")),
        ("Some('\\r') => {\n    bump();", "", Some("for carriage_return")),
        ("_ => 0,", "", None),
        ("if a < b {", "false", None),
        ("if total > 0 && paid {", "false", None),
        ("if let Some(item) = next {\n    add(item);", "", None),
        ("if full {\n    a();\n} else {\n    b();", "", None),
    ];
    for (source, forced, expected) in cases {
        let operator = if forced.is_empty() { Operator::Statement } else { Operator::Condition };
        let mutant = Mutant { line: source.lines().count(), operator, replacement: forced.into(), ..Mutant::default() };
        assert_eq!(taken(&mutant, source).as_deref(), expected, "{source}");
    }
}

#[test]
fn a_boundary_is_named_by_its_sides() {
    let cases = [
        ("bit < self.length,", Some("when bit equals length")),
        ("if c < 256 {", Some("at exactly 256")),
        ("a < b", None),
    ];
    for (code, expected) in cases {
        let mutant =
            Mutant { original_code: code.into(), indent: 4, column: 5 + code.find('<').unwrap(), ..Mutant::default() };
        assert_eq!(boundary(&mutant).as_deref(), expected, "{code}");
    }
}
