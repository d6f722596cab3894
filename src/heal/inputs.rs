//! Says in words what is special about a test's literals, such as "for trailing plus".

use crate::base::model::{Mutant, Operator};
use crate::base::text::{self, contains_any};

/// A longer value says nothing in a name.
const LONGEST_WORD: usize = 6;
#[rustfmt::skip]
const MARKS: &[(&str, &str)] = &[
    (" ", "space"), ("\\n", "newline"), ("\\r", "carriage_return"), ("\\t", "tab"), ("\\0", "nul"), ("\\\\", "backslash"),
    ("\\\"", "double_quote"), ("'", "quote"), ("+", "plus"), ("-", "dash"), ("*", "star"), ("/", "slash"), (",", "comma"),
    (".", "dot"), (":", "colon"), (";", "semicolon"), ("=", "equals_sign"), ("#", "hash"), ("%", "percent"),
    ("@", "at_sign"), ("_", "underscore"), ("?", "question_mark"), ("!", "exclamation_mark"), ("~", "tilde"),
    ("^", "caret"), ("<", "less_than"), (">", "greater_than"), ("[", "bracket"), ("]", "bracket"), ("&", "ampersand"),
];

/// The case, if the mutant moves a comparison's boundary by one.
pub(super) fn boundary(literals: &[String], mutant: &Mutant, sides: impl Fn() -> Option<String>) -> Option<String> {
    let without_equals = |code: &str| code.replace("<=", "<").replace(">=", ">");
    let is_moved = without_equals(&mutant.original_code) == without_equals(&mutant.mutated_code);
    let mut numbers = literals.iter().filter_map(|literal| word(literal).filter(|_| !literal.contains('"')));
    let is_compared = |number: &String| text::words(&mutant.original_code).any(|word| word.replace('_', "") == *number);
    // Where the boundary is written out, another number only leads up to it.
    let is_written =
        text::words(&mutant.original_code).any(|word| word.starts_with(|first: char| first.is_ascii_digit()));
    let number = if literals.len() == 1 && !is_written { numbers.next() } else { numbers.find(is_compared) };
    (mutant.operator == Operator::Comparison && is_moved).then(|| {
        number.map(|number| format!("at exactly {number}")).or_else(sides).unwrap_or("at the boundary".to_owned())
    })
}

/// What stands out in a text among `literals`. It has been shrunk, so what is left of it matters.
pub(super) fn feature(literals: &[String], mutant: &Mutant) -> Option<String> {
    let texts: Vec<&str> = literals.iter().filter_map(|literal| unquoted(literal)).collect();
    let text = match texts[..] {
        [only] => only,
        _ => texts.into_iter().find(|text| !text.is_ascii())?,
    };
    let mut marks: Vec<_> = MARKS.iter().filter(|(mark, _)| text.replace("\\x", "").contains(mark)).collect();
    // Beside another mark, these are only what a version, a number or an escape is made of.
    for plain in [".", "\\\\", " "] {
        let is_alone = marks.len() == 1;
        marks.retain(|(mark, _)| is_alone || *mark != plain || mutant.original_code.contains(&format!("'{mark}'")));
    }
    let is_in_code = |(mark, _): &&&(&str, &str)| {
        ["'", "\""].iter().any(|it| mutant.original_code.contains(&format!("{it}{mark}{it}")))
    };
    let words = match marks.iter().find(is_in_code).or(marks.first().filter(|_| marks.len() == 1)) {
        _ if text.is_empty() => "empty text".to_owned(),
        _ if contains_any(text, &["\\u{1}", "\\x01", "\\u{7f}", "\\x7f"]) => "control character".to_owned(),
        _ if !text.is_ascii() || text.contains("\\x") && literals[0].contains("b\"") => "non ascii text".to_owned(),
        Some((mark, name)) if text == *mark => format!("lone {name}"),
        Some((mark, name)) if text.matches(mark).count() > 1 => format!("text with {name}"),
        Some((mark, name)) if text.ends_with(mark) => format!("trailing {name}"),
        Some((mark, name)) if text.starts_with(mark) => format!("leading {name}"),
        Some((_, name)) => format!("text with {name}"),
        None => return None,
    };
    Some(format!("for {words}"))
}

/// One or two short values. A text counts only if it is a word of the `source`, since the search makes others up.
pub(super) fn values(literals: &[String], source: &str) -> Option<String> {
    let means_something =
        |literal: &&String| unquoted(literal).is_none_or(|it| it.is_empty() || source.contains(*literal));
    let word = |literal| Some(literal).filter(means_something).and_then(|it| word(it));
    Some(match literals {
        [only] => format!("for {}", word(only)?),
        [one, other] if one == other => "for equal inputs".to_owned(),
        [one, other] => format!("for {} and {}", word(one)?, word(other)?),
        _ => return None,
    })
}

/// The name of the mark that a literal holds, or else its `word`.
pub(super) fn name_of(literal: &str) -> Option<String> {
    let mark =
        MARKS.iter().find(|(mark, _)| unquoted(literal).is_some_and(|it| it == *mark || it == format!("\\{mark}")));
    mark.map(|(_, name)| (*name).to_owned()).or_else(|| word(literal))
}

fn unquoted(literal: &str) -> Option<&str> {
    literal.get(literal.find(['"', '\''])? + 1..literal.rfind(['"', '\''])?)
}

/// A literal that is short and plain enough to stand in a name.
pub(super) fn word(literal: &str) -> Option<String> {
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
