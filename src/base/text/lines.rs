//! Lines and words of source text.

use itertools::Itertools;
use regex::Regex;

pub const BYTE_ORDER_MARK: char = '\u{feff}';

/// The way from a text's bytes to its lines and columns.
pub struct LineNumbers {
    starts: Vec<usize>,
    /// For each character wider than a byte: where it ends, and the extra bytes in the text up to there.
    wide_characters: Vec<(usize, usize)>,
}

impl LineNumbers {
    pub fn of(text: &str) -> LineNumbers {
        let first = if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len_utf8() } else { 0 };
        let starts = std::iter::once(first).chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        let mut extra = 0;
        let wide = text.char_indices().filter(|(_, character)| !character.is_ascii()).map(|(at, character)| {
            extra += character.len_utf8() - 1;
            (at + character.len_utf8(), extra)
        });
        LineNumbers { starts, wide_characters: wide.collect() }
    }

    /// The line that holds `byte`, from 1.
    pub fn at(&self, byte: usize) -> usize {
        self.starts.partition_point(|&start| start <= byte).max(1)
    }

    /// The line and the column, in characters. Both count from 1, and a byte order mark takes no column.
    pub fn position(&self, byte: usize) -> (usize, usize) {
        let start = self.starts[self.at(byte) - 1];
        (self.at(byte), self.characters_before(byte.max(start)) - self.characters_before(start) + 1)
    }

    fn characters_before(&self, byte: usize) -> usize {
        let passed = self.wide_characters.partition_point(|&(end, _)| end <= byte);
        byte - passed.checked_sub(1).map_or(0, |last| self.wide_characters[last].1)
    }
}

/// The line end for lines that are added to `text`.
pub fn line_end(text: &str) -> &'static str {
    if text.contains("\r\n") { "\r\n" } else { "\n" }
}

pub fn indentation(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// The runs of letters, digits and underscores.
pub fn words(code: &str) -> impl DoubleEndedIterator<Item = &str> {
    code.split(|mark: char| !mark.is_alphanumeric() && mark != '_').filter(|word| !word.is_empty())
}

/// The names that stand before an opening bracket.
pub fn calls(code: &str) -> impl Iterator<Item = &str> {
    let heads = code.split_inclusive('(').filter_map(|piece| piece.strip_suffix('('));
    heads.filter_map(|head| words(head).next_back().filter(|name| head.ends_with(name)))
}

/// The pieces of `code` that lie within none of these brackets, each with the bracket that ends it.
pub fn outside_brackets<'a>(code: &'a str, opening: &'a str, closing: &'a str) -> impl Iterator<Item = &'a str> {
    let mut depth = 0;
    code.split_inclusive(|mark| opening.contains(mark) || closing.contains(mark)).filter(move |piece| {
        let is_outside = depth == 0;
        depth += if piece.ends_with(|mark| opening.contains(mark)) { 1 } else { -1 };
        is_outside
    })
}

/// Whether `word` is among the space-separated `words`.
pub fn is_one_of(word: &str, words: &str) -> bool {
    words.split(' ').any(|listed| listed == word)
}

/// `code` with one blank for each run of white space.
pub fn on_one_line(code: &str) -> String {
    code.split_whitespace().join(" ")
}

pub fn contains_any(text: &str, parts: &[&str]) -> bool {
    parts.iter().any(|part| text.contains(part))
}

pub fn last_lines(text: &str, count: usize) -> String {
    text.trim().lines().tail(count).join("\n")
}

/// For a pattern of our own.
pub fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

/// At most so many characters, and `…` if there were more.
pub fn clipped(text: &str, characters: usize) -> String {
    text.char_indices().nth(characters).map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}

/// `text` with each addition at its byte. Those at the same byte keep their order.
pub fn with_additions(text: &str, additions: Vec<(usize, String)>) -> String {
    let mut text = text.to_owned();
    additions.iter().sorted_by_key(|(at, _)| *at).rev().for_each(|(at, added)| text.insert_str(*at, added));
    text
}
