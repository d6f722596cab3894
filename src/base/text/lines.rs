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
