//! Names a test after the case that it checks, such as `ships_free_at_exactly_50`.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::branch::{self, negated};
use super::inputs::{self, word};
use crate::base::model::{Mutant, SynthesizedTest};
use crate::base::text;

const LONGEST_VARIANT: usize = 24;

/// What a test does, in Rust's spelling.
#[derive(Default)]
pub struct Case<'a> {
    /// The call whose result it asserts on, and the type that this belongs to.
    pub call: &'a str,
    pub owner: &'a str,
    /// An earlier call that matters.
    pub after: Option<&'a str>,
    /// An optional argument that it gives.
    pub option: Option<&'a str>,
    /// The variant of an enum that it passes.
    pub variant: Option<&'a str>,
    /// Whether it calls the mutant's function itself.
    pub is_direct: bool,
    /// The inputs that matter.
    pub literals: &'a [String],
    pub statements: &'a str,
    /// What it asserts on, with its type and value.
    pub expression: &'a str,
    pub ty: &'a str,
    pub seen: &'a str,
    pub panics: bool,
    /// It has further cases of the same call, so no one of them can name it.
    pub is_table: bool,
}

/// Names for the test, the best first and without end. `source` is the text of the mutant's file.
pub fn names(found: &Case, mutant: &Mutant, source: &str) -> impl Iterator<Item = String> + use<> {
    let (claim, takes_object) = claim(found);
    let after = found.after.map(|call| match call {
        "default" => "by default".to_owned(),
        "new" => "when new".to_owned(),
        "from" => "after conversion".to_owned(),
        _ => format!("after {call}"),
    });
    let name = |case: &str| {
        let object = match case.strip_prefix("for ") {
            _ if !takes_object => case.to_owned(),
            Some(object) => object.to_owned(),
            None => format!("input {case}"),
        };
        // One circumstance is enough, and an earlier call is the surer.
        let object = if after.is_some() && case.starts_with("when ") { "" } else { &object };
        let name = slug(&format!("{claim} {} {object}", after.as_deref().unwrap_or_default()));
        // A test with its function's own name would hide that function.
        if name == slug(found.call) { format!("{name}_works") } else { name }
    };
    let mut names: Vec<String> = match found.is_table {
        true => vec![slug(&format!("{} {} edge cases", found.owner, found.call))],
        false => circumstances(found, mutant, source).iter().map(|case| name(case)).chain([name("")]).collect(),
    };
    // The mutated function tells this test from its neighbours.
    let (best, function) = (names[0].clone(), slug(function_of(mutant)));
    names.extend((!found.is_direct && !best.contains(&function)).then(|| format!("{best}_in_{function}")));
    names.into_iter().chain((2..).map(move |number: usize| format!("{best}_{number}")))
}

/// Ways to say what is special about the test, the best first.
pub fn circumstances(found: &Case, mutant: &Mutant, source: &str) -> Vec<String> {
    let cases = [
        inputs::boundary(found.literals, mutant, || branch::boundary(mutant)),
        found.option.map(|name| format!("with {name}")),
        inputs::feature(found.literals, mutant),
        found.variant.map(|variant| format!("for {variant}")),
        branch::taken(mutant, source),
        inputs::values(found.literals, source).filter(|_| found.after.is_none()),
    ];
    cases.into_iter().flatten().collect()
}

/// The first of `names` that is no word of the file's `text`, and that none of the `others` has.
pub fn first_free<'a>(
    mut names: impl Iterator<Item = String>,
    text: &str,
    others: impl Iterator<Item = &'a SynthesizedTest>,
) -> String {
    let mut taken: BTreeSet<&str> = others.map(|test| test.test_name.as_str()).collect();
    taken.extend(text::words(text));
    names.find(|name| !taken.contains(name.as_str())).unwrap_or_default()
}

/// The last name of the mutant's function.
pub fn function_of(mutant: &Mutant) -> &str {
    text::words(&mutant.function).next_back().unwrap_or_default()
}

/// The type that the mutant's function belongs to.
pub fn owner_of(mutant: &Mutant) -> Option<&str> {
    text::words(&mutant.function).find(|word| word.starts_with(char::is_uppercase))
}

/// What the test says of its last call, and whether that is a verb which takes the input as its object.
fn claim(found: &Case) -> (String, bool) {
    let Case { owner, call: name, .. } = *found;
    let subject = match format!("{owner} {name}") {
        subject if subject.trim().starts_with(char::is_alphabetic) => subject,
        subject => format!("value {subject}"),
    };
    let shown = found.seen;
    let inner = ["Some(", "Ok(", "Err("].iter().find_map(|case| shown.strip_prefix(case)?.strip_suffix(')'));
    let variant = inner.unwrap_or(shown).split([' ', '(']).next().filter(|word| word.starts_with(char::is_uppercase));
    let names_type = |word: &str| text::words(found.ty).any(|part| part == word);
    let variant = variant.filter(|word| word.len() <= LONGEST_VARIANT && !names_type(word));
    let claim = match (shown, found.expression.rsplit('.').next().unwrap_or_default()) {
        _ if found.panics => format!("{subject} panics"),
        ("true", "is_ok()") | ("false", "is_err()") => return (format!("{subject} accepts"), true),
        ("false", "is_ok()") | ("true", "is_err()") => return (format!("{subject} rejects"), true),
        ("true", "is_some()") | ("false", "is_none()") => format!("{subject} is some"),
        ("false", "is_some()") | ("true", "is_none()") | ("None", _) => format!("{subject} is none"),
        ("true", _) if name == "eq" => format!("{owner} values are equal"),
        ("false", _) if name == "eq" => format!("{owner} values differ"),
        ("true", _) => subject,
        ("false", _) => format!("{owner} {}", negated(name)),
        ("", _) => subject,
        ("()", _) => format!("{subject} does not panic"),
        (r#""""# | "[]", _) => format!("{subject} is empty"),
        _ if shown.starts_with("Err(") || found.expression.ends_with(".unwrap_err()") => match variant {
            Some(variant) => format!("{subject} fails with {variant}"),
            None => return (format!("{subject} rejects"), true),
        },
        _ if found.statements.contains(".unwrap_err()") => format!("{subject} describes the fault"),
        // A made-up text says nothing.
        _ if inner.unwrap_or(shown).ends_with(['"', '\'']) => subject,
        _ => match variant.map(str::to_owned).or_else(|| word(inner.unwrap_or(shown))) {
            Some(value) => format!("{subject} is {value}"),
            None => subject,
        },
    };
    (claim, false)
}

/// The words of `text` in snake case.
pub fn slug(text: &str) -> String {
    let mut spaced = String::new();
    let mut previous = ' ';
    for letter in text.replace("r#", "").chars() {
        spaced.extend((letter.is_uppercase() && previous.is_lowercase()).then_some(' '));
        spaced.extend(if letter.is_alphanumeric() { letter } else { ' ' }.to_lowercase());
        previous = letter;
    }
    spaced.split_whitespace().join("_")
}

#[test]
fn a_name_says_the_case() {
    // The calls, the inputs, the end of the expression, its value, and the name. The mutant is `>= 50` made `> 50`.
    let boundaries = [
        ("ships_free", "50", "", "true", "ships_free_at_exactly_50"),
        ("ships_free", "7|50u8", "", "false", "does_not_ship_free_at_exactly_50"),
        ("Gauge::is_low", "\"aaaaaaa\"", "", "false", "gauge_is_not_low_at_the_boundary"),
        ("ships_free", "43", "", "true", "ships_free_at_the_boundary"),
    ];
    let others = [
        ("größeÄndern", "-3", "", "Some(2)", "größe_ändern_is_2_for_minus_3"),
        ("Version::parse", "\"1.1.1+\"", ".is_ok()", "false", "version_parse_rejects_trailing_plus"),
        ("parse", "\"\"", "", "Err(TooShort(0))", "parse_fails_with_too_short_for_empty_text"),
        ("Set::eq", "1|1", "", "true", "set_values_are_equal_for_equal_inputs"),
        ("Stack::push Stack::len", "0", "", "1", "stack_len_is_1_after_push"),
        ("unit_base", "2.0", "", "6.931471805599453", "unit_base_for_2"),
        ("r#match", "1|2|3", "", "[1, 2]", "match_works"),
        ("parse", "\"<a b=\\\"\\u{1}\\\">\"", ".is_err()", "true", "parse_rejects_control_character"),
        ("parse", "\"<1:a\"", ".is_ok()", "false", "parse_rejects_input"),
        ("distance", "\"ah\"|\"na\"", "", "2", "distance_is_2"),
    ];
    for (cases, mutated) in [(&boundaries[..], "a > 50"), (&others, "a < 50")] {
        for (calls, literals, expression, seen, expected) in cases {
            let mut calls = calls.rsplit(' ').map(|call| call.split_once("::").unwrap_or(("", call)));
            let (owner, call) = calls.next().unwrap();
            let after = calls.next().map(|(_, call)| call);
            let literals = &literals.split('|').map(str::to_owned).collect::<Vec<_>>();
            let found = Case { call, owner, after, is_direct: true, literals, expression, seen, ..Case::default() };
            let mutant = Mutant { original_code: "a >= 50".into(), mutated_code: mutated.into(), ..Mutant::default() };
            assert_eq!(names(&found, &mutant, "").next().unwrap(), *expected);
        }
    }
}
