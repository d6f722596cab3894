//! Flips a boolean, and gives a number, character or string a neighbouring value of the same type.

use proc_macro2::Literal;
use syn::{Expr, Lit, LitFloat, LitInt};

use crate::base::model::Operator;
use crate::rust::mutate::context::{Edit, NodeContext, Place};
use crate::rust::mutate::fingerprint::is_unquotable;

const WIDTHS: [u32; 5] = [8, 16, 32, 64, 128];

pub(super) fn edits(context: &NodeContext) -> Vec<Edit> {
    let Some(Expr::Lit(literal)) = context.expression() else { return Vec::new() };
    let literal = &literal.lit;
    let written = context.text(literal.span());
    let number = |replacement: Option<String>| (Operator::NumberLiteral, "numeric constant", replacement);
    let character =
        |replacement: Literal| (Operator::CharacterLiteral, "character literal", Some(replacement.to_string()));
    let string = |replacement: Option<String>| (Operator::StringLiteral, "string literal", replacement);
    let (operator, what, replacement) = match literal {
        Lit::Bool(flag) => (Operator::BooleanLiteral, "boolean literal", Some((!flag.value).to_string())),
        Lit::Int(value) => number(next_integer(value, written, context.place == Place::Negated)),
        Lit::Float(value) => number(next_float(value)),
        Lit::Char(value) => character(Literal::character(next_character(value.value()))),
        Lit::Byte(value) => character(Literal::byte_character(value.value().wrapping_add(1))),
        Lit::Str(_) | Lit::CStr(_) => string(wrapped(written)),
        Lit::ByteStr(value) => string(altered_bytes(value.value(), written)),
        _ => return Vec::new(),
    };
    let Some(replacement) = replacement else { return Vec::new() };
    if operator == Operator::StringLiteral && is_unquotable(written) {
        let description = "Replace string literal with other text";
        return vec![Edit::of(operator, literal, context.range(literal.span()), &replacement, description)];
    }
    vec![context.swap(operator, what, literal.span(), &replacement)]
}

/// The widths that the literal's type may have: one if it has a suffix, else all.
fn widths(number: &LitInt) -> Vec<u32> {
    match number.suffix().get(1..) {
        Some("size") => vec![32, 64],
        Some(width) => width.parse().into_iter().collect(),
        None => WIDTHS.to_vec(),
    }
}

/// Whether the literal, after a minus sign, may be the least value of its type.
pub(super) fn is_signed_minimum(number: &LitInt) -> bool {
    let value: Option<u128> = number.base10_parse().ok();
    widths(number).into_iter().any(|width| value == 1u128.checked_shl(width.wrapping_sub(1)))
}

/// One more, or one less where the literal may be at the end of its type's range.
fn next_integer(number: &LitInt, written: &str, negated: bool) -> Option<String> {
    let value: u128 = number.base10_parse().ok()?;
    let suffix = number.suffix();
    let is_maximum = |width: u32| {
        let unsigned: u128 = u128::MAX >> (128 - width.clamp(1, 128));
        (value == unsigned && !suffix.starts_with('i')) || (value == unsigned >> 1 && !suffix.starts_with('u'))
    };
    let at_end = if negated { is_signed_minimum(number) } else { widths(number).into_iter().any(is_maximum) };
    let next: u128 = if at_end { value.checked_sub(1)? } else { value.checked_add(1)? };
    Some(match written.get(..2) {
        Some("0x") if written.contains(|digit: char| digit.is_ascii_uppercase()) => format!("{next:#X}{suffix}"),
        Some("0x") => format!("{next:#x}{suffix}"),
        Some("0o") => format!("{next:#o}{suffix}"),
        Some("0b") => format!("{next:#b}{suffix}"),
        _ => format!("{next}{suffix}"),
    })
}

/// One more, or half where the number is too large for 1 to make a difference.
fn next_float(number: &LitFloat) -> Option<String> {
    let value: f64 = number.base10_parse().ok().filter(|value: &f64| value.is_finite())?;
    let next = if value < 1e7 { ((value + 1.0) * 1e8).round() / 1e8 } else { value / 2.0 };
    Some(format!("{next:?}{}", number.suffix()))
}

fn next_character(character: char) -> char {
    char::from_u32(u32::from(character) + 1).unwrap_or('X')
}

/// `"text"` becomes `"XXtextXX"`, and a text that is unfit to be repeated becomes `"XX"`.
fn wrapped(written: &str) -> Option<String> {
    let (open, close) = (written.find('"')? + 1, written.rfind('"')?);
    let middle = if is_unquotable(written) { String::new() } else { format!("{}XX", &written[open..close]) };
    Some(format!("{}XX{middle}{}", &written[..open], &written[close..]))
}

/// Keeps the length, which is part of a byte string's type.
fn altered_bytes(mut bytes: Vec<u8>, written: &str) -> Option<String> {
    let other = if *bytes.first()? == b'X' { b'Y' } else { b'X' };
    let changed = if is_unquotable(written) { bytes.len() } else { 1 };
    bytes[..changed].fill(other);
    Some(Literal::byte_string(&bytes).to_string())
}
