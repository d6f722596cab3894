//! The lines around an edit, before and after it.

use std::ops::Range;

/// The most bytes shown on either side of an edit. Only minified and generated lines are longer.
const MOST_AROUND: usize = 400;
/// The most bytes shown of the replaced code itself.
const MOST_WITHIN: usize = 20_000;

pub struct Excerpt {
    pub original: String,
    pub mutated: String,
    /// Characters of the first line that are left off.
    pub indent: usize,
}

/// `column` is where the edit starts on its line, from 1.
pub fn excerpt(text: &str, bytes: &Range<usize>, replacement: &str, column: usize) -> Excerpt {
    let before = &text[text.ceil_char_boundary(bytes.start.saturating_sub(MOST_AROUND))..bytes.start];
    let before = before.rsplit('\n').next().unwrap_or(before).trim_start_matches('\u{feff}').trim_start();
    let after = &text[bytes.end..text.floor_char_boundary(bytes.end + MOST_AROUND)];
    let after = after.split('\n').next().unwrap_or(after);
    let around = |middle: &str| {
        let shown = &middle[..middle.floor_char_boundary(MOST_WITHIN)];
        let cut = if shown.len() < middle.len() { "…" } else { "" };
        [before, shown, cut, after].concat().trim().replace("\r\n", "\n")
    };
    Excerpt {
        original: around(&text[bytes.clone()]),
        mutated: around(replacement),
        indent: column - 1 - before.chars().count(),
    }
}
