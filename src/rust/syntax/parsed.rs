//! A parsed file, and the way from its spans back to bytes, lines and columns.

use std::cell::OnceCell;
use std::ops::Range;

use proc_macro2::TokenStream;
use syn::spanned::Spanned;

use super::editions;
use super::fragments::Fragments;
use super::limits::{MAX_BYTES, check_depth};
use crate::base::text::{BYTE_ORDER_MARK, LineNumbers};

/// Spans belong to the thread that parsed them, so this stays on it.
pub struct Parsed {
    pub file: syn::File,
    pub(super) fragments: OnceCell<Fragments>,
    lines: LineNumbers,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}, column {column}: {message}")]
pub struct ParseError {
    /// From 1.
    pub line: usize,
    pub column: usize,
    pub message: String,
}

impl ParseError {
    fn new(text: &str, error: syn::Error) -> ParseError {
        let bytes = error.span().byte_range();
        // An error without a span is about the end of the file.
        let before = if bytes.end == 0 { text.trim_end() } else { &text[..text.floor_char_boundary(bytes.start)] };
        let (line, column) = LineNumbers::of(text).position(before.len());
        ParseError { line, column, message: error.to_string() }
    }
}

/// Parses a source file of any edition.
pub fn parse(text: &str) -> Result<Parsed, ParseError> {
    if text.len() > MAX_BYTES {
        let message = format!("the file is larger than {} MiB, which is the limit", MAX_BYTES >> 20);
        return Err(ParseError { line: 1, column: 1, message });
    }
    // Blanks in place of the preamble keep every span at its offset in `text`.
    let preamble = preamble_length(text);
    let blanked = " ".repeat(preamble) + &text[preamble..];
    let file = parse_file(&blanked).map_err(|error| ParseError::new(text, error))?;

    Ok(Parsed { file, fragments: OnceCell::new(), lines: LineNumbers::of(text) })
}

fn parse_file(code: &str) -> syn::Result<syn::File> {
    let tokens: TokenStream = code.parse().map_err(|error: proc_macro2::LexError| {
        syn::Error::new(error.span(), "unbalanced bracket, unfinished literal or stray character")
    })?;
    check_depth(&tokens)?;
    editions::parse(tokens)
}

/// The bytes that a byte order mark and a shebang line take.
fn preamble_length(text: &str) -> usize {
    let code = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
    let is_shebang = code.strip_prefix("#!").is_some_and(|rest| !rest.trim_start().starts_with('['));
    let shebang = if is_shebang { code.find('\n').unwrap_or(code.len()) } else { 0 };
    text.len() - code.len() + shebang
}

impl Parsed {
    /// The bytes of a token, span or node in the text that was parsed.
    ///
    /// This prints a node to find its ends: for expressions and statements use the methods made for them.
    pub fn range(&self, node: impl Spanned) -> Range<usize> {
        node.span().byte_range()
    }

    /// The line and the column, in characters, of a byte. Both count from 1, and a byte order mark takes no column.
    pub fn position(&self, byte: usize) -> (usize, usize) {
        self.lines.position(byte)
    }
}
