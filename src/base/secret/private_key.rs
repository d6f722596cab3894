//! A private key in PEM form, in a file of its own, a string or a comment.

use super::{Secret, run_length};
use crate::base::text::contains_any;

pub(super) const RULE: &str = "Private Key Header";
pub(super) const OPENING: &str = "-----BEGIN ";
const DASHES: &str = "-----";
/// Room for the largest keys in use, with indentation.
const LONGEST: usize = 16 << 10;
/// A run of base64 this long is key material, and not a word.
const SHORTEST_LINE: usize = 24;
/// Code that has these before a header is looking for keys, and holds none.
const SEARCHES: [&str; 9] =
    ["`", "==", "starts_with", "startswith", "contains", "find(", "strip_prefix", "split", "grep"];

/// The key whose opening line is at `at`. Its range takes in the key material, so that redaction hides that too.
pub(super) fn read(text: &str, at: usize) -> Option<Secret> {
    let rest = text[at..].strip_prefix(OPENING)?;
    let (label, rest) = rest.split_at(run_length(rest, 40, |byte| byte.is_ascii_alphanumeric() || byte == b' '));
    let rest = rest.strip_prefix(DASHES).filter(|_| label.contains("PRIVATE KEY"))?;
    let header_end = text.len() - rest.len();

    let window = &rest[..rest.floor_char_boundary(LONGEST)];
    let (body, closing) = match window.split_once(DASHES) {
        Some((body, after)) => (body, after.strip_prefix("END ")),
        None => (window, None),
    };
    let offset = |run: &str| run.as_ptr().addr() - body.as_ptr().addr();
    let mut length: usize = 0;
    for line in lines(body) {
        // Between lines of a key stand only quotes, indentation, comment signs and the headers of encryption.
        if offset(line) - length > 100 {
            break;
        }
        length = offset(line) + line.len();
    }
    if length > 0 {
        let length = if closing.is_some() { body.len() } else { length };
        return Some(Secret { rule: RULE, range: at..header_end + length });
    }
    let before = text[text.ceil_char_boundary(at.saturating_sub(80))..at].rsplit('\n').next()?;
    let next = body.trim_start_matches("\\n").trim_start();
    let is_mention = contains_any(before, &SEARCHES) || next.starts_with(['.', '{', '<', '…']);
    (!is_mention).then_some(Secret { rule: RULE, range: at..header_end })
}

/// The lines of key material in `text`.
pub(super) fn lines(text: &str) -> impl Iterator<Item = &str> {
    let runs = text.split(|character: char| !character.is_ascii_alphanumeric() && !"+/=".contains(character));
    runs.filter(|run| run.len() >= SHORTEST_LINE)
}

/// A key without its layout.
pub(super) fn material(key: &str) -> String {
    let unescaped = key.replace("\\n", "\n").replace("\\r", "\n");
    unescaped.chars().filter(char::is_ascii_alphanumeric).collect()
}
