//! Lines and words of source text.

pub const BYTE_ORDER_MARK: char = '\u{feff}';

/// The offsets of a text's line ends.
pub struct LineNumbers(Vec<usize>);

impl LineNumbers {
    pub fn of(text: &str) -> LineNumbers {
        LineNumbers(text.match_indices('\n').map(|(at, _)| at).collect())
    }

    /// The line that holds `byte`, from 1.
    pub fn at(&self, byte: usize) -> usize {
        self.0.partition_point(|&end| end < byte) + 1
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
