//! Names a test after the case that it checks, such as `ships_free_at_exactly_50`.

use std::collections::BTreeSet;

use crate::base::model::{Mutant, Operator, SynthesizedTest};
use crate::base::text;

/// A longer value says nothing in a name.
const LONGEST_WORD: usize = 6;
/// In a longer text no one mark stands out.
const LONGEST_MARKED_TEXT: usize = 7;
const LONGEST_VARIANT: usize = 24;
#[rustfmt::skip]
const MARKS: &[(&str, &str)] = &[
    (" ", "space"), ("\\n", "newline"), ("\\r", "carriage_return"), ("\\t", "tab"), ("\\0", "nul"), ("\\\\", "backslash"),
    ("\\\"", "double_quote"), ("'", "quote"), ("+", "plus"), ("-", "dash"), ("*", "star"), ("/", "slash"), (",", "comma"),
    (".", "dot"), (":", "colon"), (";", "semicolon"), ("=", "equals_sign"), ("#", "hash"), ("%", "percent"),
    ("@", "at_sign"), ("_", "underscore"), ("?", "question_mark"), ("!", "exclamation_mark"), ("~", "tilde"),
    ("^", "caret"), ("<", "less_than"), (">", "greater_than"), ("[", "bracket"), ("]", "bracket"), ("&", "ampersand"),
];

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
}

/// Names for the test, the best first and without end.
pub fn names(found: &Case, mutant: &Mutant) -> impl Iterator<Item = String> + use<> {
    let after = found.after.map(|call| format!("after {call}"));
    let option = found.option.map(|name| format!("with {name}"));
    let case = boundary(found, mutant).or(option).or_else(|| inputs(found.literals).filter(|_| after.is_none()));
    let (claim, takes_object) = claim(found);
    let case = case.map(|case| if takes_object { case.trim_start_matches("for ").to_owned() } else { case });
    let object = (takes_object && case.as_ref().is_none_or(|case| case.starts_with("at "))).then(|| "input".to_owned());
    let short = slug(&[Some(claim), object, after, case.clone()].into_iter().flatten().collect::<Vec<_>>().join(" "));

    // Where the name says too little, the mutated function tells this test from its neighbours.
    let function = slug(function_of(mutant));
    let is_named = short.contains(&function) || found.is_direct;
    let long = if is_named { short.clone() } else { format!("{short}_through_{function}") };
    let first = if short.contains('_') || !is_named { short } else { format!("{short}_gives_the_right_result") };
    let first = if case.is_none() && !is_named { long.clone() } else { first };
    let stem = if is_named { first.clone() } else { long };
    [first, stem.clone()].into_iter().chain((2..).map(move |number: usize| format!("{stem}_case_{number}")))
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
    let variant = variant.filter(|word| word.len() <= LONGEST_VARIANT && !found.ty.ends_with(word));
    let claim = match (shown, found.expression.rsplit('.').next().unwrap_or_default()) {
        _ if found.panics => format!("{subject} panics"),
        ("true", "is_ok()") => return (format!("{subject} accepts"), true),
        ("false", "is_ok()") => return (format!("{subject} rejects"), true),
        ("true", "is_some()") => format!("{subject} is some"),
        ("false", "is_some()") | ("None", _) => format!("{subject} is none"),
        ("true", _) if name == "eq" => format!("{owner} values are equal"),
        ("false", _) if name == "eq" => format!("{owner} values differ"),
        ("true", _) => subject,
        ("false", _) => format!("{owner} {}", negated(name)),
        ("()", _) => format!("{subject} does not panic"),
        (r#""""# | "[]", _) => format!("{subject} is empty"),
        _ if shown.starts_with("Err(") || found.expression.ends_with(".unwrap_err()") => match variant {
            Some(variant) => format!("{subject} fails with {variant}"),
            None => return (format!("{subject} rejects"), true),
        },
        _ if found.statements.contains(".unwrap_err()") => format!("{subject} describes the fault"),
        _ => match variant.map(str::to_owned).or_else(|| word(inner.unwrap_or(shown))) {
            Some(value) => format!("{subject} is {value}"),
            None => subject,
        },
    };
    (claim, false)
}

/// `is_low` becomes `is not low`, and `matches` becomes `does not match`.
fn negated(predicate: &str) -> String {
    let (verb, rest) = predicate.split_once('_').unwrap_or((predicate, ""));
    let stem = verb.strip_suffix("es").filter(|stem| stem.ends_with(['h', 's', 'x'])).or(verb.strip_suffix('s'));
    match (verb, stem) {
        ("is" | "can" | "should", _) => format!("{verb} not {rest}"),
        ("has", _) => format!("has no {rest}"),
        (_, Some(stem)) if !stem.ends_with(['u', 's']) => format!("does not {stem} {rest}"),
        _ => format!("not {predicate}"),
    }
}

/// The case, if the mutant moves a comparison's boundary by one.
fn boundary(found: &Case, mutant: &Mutant) -> Option<String> {
    let without_equals = |code: &str| code.replace("<=", "<").replace(">=", ">");
    let is_moved = without_equals(&mutant.original_code) == without_equals(&mutant.mutated_code);
    let mut numbers = found.literals.iter().filter_map(|literal| word(literal).filter(|_| !literal.contains('"')));
    let is_compared = |number: &String| text::words(&mutant.original_code).any(|word| word.replace('_', "") == *number);
    // Where the boundary is written out, another number only leads up to it.
    let is_written =
        text::words(&mutant.original_code).any(|word| word.starts_with(|first: char| first.is_ascii_digit()));
    let number = if found.literals.len() == 1 && !is_written { numbers.next() } else { numbers.find(is_compared) };
    (mutant.operator == Operator::Comparison && is_moved)
        .then(|| number.map_or("at the boundary".to_owned(), |number| format!("at exactly {number}")))
}

fn inputs(literals: &[String]) -> Option<String> {
    Some(match literals {
        [only] => format!("for {}", word(only).or_else(|| feature(only))?),
        [one, other] if one == other => "for equal inputs".to_owned(),
        [one, other] => format!("for {} and {}", word(one)?, word(other)?),
        _ => return None,
    })
}

/// A literal that is short and plain enough to stand in a name.
fn word(literal: &str) -> Option<String> {
    let plain = match literal.split(['"', '\'']).collect::<Vec<&str>>()[..] {
        [_, "", _] => return Some("empty text".to_owned()),
        [_, text, _] => text.to_owned(),
        [limit] if limit.ends_with("::MAX") => return Some("max".to_owned()),
        [truth @ ("true" | "false")] => truth.to_owned(),
        [number] => number.split(['u', 'i', 'f']).next()?.trim_end_matches(".0").replace('_', ""),
        _ => return None,
    };
    let (sign, digits) = plain.strip_prefix('-').map_or(("", &*plain), |digits| ("minus ", digits));
    let is_plain = (1..=LONGEST_WORD).contains(&digits.len()) && digits.chars().all(|it| it.is_ascii_alphanumeric());
    is_plain.then(|| format!("{sign}{digits}"))
}

/// The mark that stands out in a string. It has been shrunk, so what is left of it matters.
fn feature(literal: &str) -> Option<String> {
    let text = literal.get(literal.find(['"', '\''])? + 1..literal.rfind(['"', '\''])?)?;
    let place = |(mark, name): &(&str, &str)| match text {
        _ if text == *mark => Some((0, format!("lone {name}"))),
        _ if text.ends_with(mark) => Some((1, format!("trailing {name}"))),
        _ if text.starts_with(mark) => Some((2, format!("leading {name}"))),
        _ => text.contains(mark).then(|| (2 + text.matches(mark).count(), format!("text with {name}"))),
    };
    let found = MARKS.iter().filter_map(place).min_by_key(|(rank, _)| *rank).map(|(_, words)| words);
    if text.is_ascii() {
        found.filter(|_| text.len() <= LONGEST_MARKED_TEXT)
    } else {
        Some("non ascii text".to_owned())
    }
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
    spaced.split_whitespace().collect::<Vec<&str>>().join("_")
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
        ("r#match", "1|2|3", "", "[1, 2]", "match_gives_the_right_result"),
    ];
    for (cases, mutated) in [(&boundaries[..], "a > 50"), (&others, "a < 50")] {
        for (calls, literals, expression, seen, expected) in cases {
            let mut calls = calls.rsplit(' ').map(|call| call.split_once("::").unwrap_or(("", call)));
            let (owner, call) = calls.next().unwrap();
            let after = calls.next().map(|(_, call)| call);
            let literals = &literals.split('|').map(str::to_owned).collect::<Vec<_>>();
            let found = Case { call, owner, after, is_direct: true, literals, expression, seen, ..Case::default() };
            let mutant = Mutant { original_code: "a >= 50".into(), mutated_code: mutated.into(), ..Mutant::default() };
            assert_eq!(names(&found, &mutant).next().unwrap(), *expected);
        }
    }
}
