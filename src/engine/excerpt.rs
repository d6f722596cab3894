//! Where an edit is, and the lines around it before and after.

use std::ops::Range;

use crate::base::model::Mutant;

/// The most bytes shown on either side of an edit. Only minified and generated lines are longer.
const MOST_AROUND: usize = 400;
/// The most bytes shown of the replaced code itself.
const MOST_WITHIN: usize = 20_000;

/// A mutant with only its place and its code filled in. `position` gives a byte's line and column.
pub fn placed(
    text: &str,
    bytes: Range<usize>,
    replacement: String,
    position: impl Fn(usize) -> (usize, usize),
) -> Mutant {
    let ((line, column), (end_line, end_column)) = (position(bytes.start), position(bytes.end));
    let before = &text[text.ceil_char_boundary(bytes.start.saturating_sub(MOST_AROUND))..bytes.start];
    let before = before.rsplit('\n').next().unwrap_or(before).trim_start_matches('\u{feff}').trim_start();
    let after = &text[bytes.end..text.floor_char_boundary(bytes.end + MOST_AROUND)];
    let after = after.split('\n').next().unwrap_or(after);
    let around = |middle: &str| {
        let shown = &middle[..middle.floor_char_boundary(MOST_WITHIN)];
        let cut = if shown.len() < middle.len() { "…" } else { "" };
        [before, shown, cut, after].concat().trim().replace("\r\n", "\n")
    };
    let (original_code, mutated_code) = (around(&text[bytes.clone()]), around(&replacement));
    let indent = column - 1 - before.chars().count();
    let place = Mutant { line, column, end_line, end_column, bytes, indent, ..Mutant::default() };
    Mutant { replacement, original_code, mutated_code, ..place }
}
