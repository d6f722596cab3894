//! Files and places as the protocol names them: URIs, and columns in UTF-16.

use camino::{Utf8Path, Utf8PathBuf};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::base::model::Mutant;

const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~').remove(b':');

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Position {
    pub line: usize,
    pub character: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Range {
    pub start: Position,
    pub end: Position,
}

pub fn path_of(uri: &str) -> Option<Utf8PathBuf> {
    let rest = uri.strip_prefix("file://")?;
    let path = percent_decode_str(rest.strip_prefix("localhost").unwrap_or(rest)).decode_utf8().ok()?;
    Some(if cfg!(windows) { path.trim_start_matches('/') } else { &path }.into())
}

pub fn uri_of(path: &Utf8Path) -> String {
    let path = if cfg!(windows) { format!("/{}", path.as_str().replace('\\', "/")) } else { path.to_string() };
    format!("file://{}", utf8_percent_encode(&path, ESCAPED))
}

/// `text` is that of the mutant's file.
pub fn range_of(mutant: &Mutant, text: &str) -> Range {
    let position = |line: usize, column: usize| {
        let line = line.saturating_sub(1);
        let characters = text.trim_start_matches('\u{feff}').split('\n').nth(line).unwrap_or_default().chars();
        Position { line, character: characters.take(column.saturating_sub(1)).map(char::len_utf16).sum() }
    };
    Range { start: position(mutant.line, mutant.column), end: position(mutant.end_line, mutant.end_column) }
}

/// The one edit that turns `old` into `new`, which only adds text.
pub fn insertion(old: &str, new: &str) -> Value {
    let [old, new] = [old, new].map(|text| text.trim_start_matches('\u{feff}'));
    let mut same =
        old.floor_char_boundary(old.bytes().zip(new.bytes()).take_while(|(one, other)| one == other).count());
    // No position lies within a line end.
    same -= usize::from(old[..same].ends_with('\r'));
    let before = &old[..same];
    let at = Position {
        line: before.matches('\n').count(),
        character: before.rsplit('\n').next().unwrap_or_default().encode_utf16().count(),
    };
    json!({ "range": Range { start: at, end: at }, "newText": new.get(same..same + new.len().saturating_sub(old.len())) })
}

#[test]
fn columns_count_utf16_and_uris_keep_odd_names() {
    let mutant = Mutant { line: 2, column: 5, end_line: 2, end_column: 7, ..Mutant::default() };
    let range = range_of(&mutant, "\u{feff}a\r\n\"😀é\">= 1");
    assert_eq!((range.start.line, range.start.character, range.end.character), (1, 5, 7));
    let edit = insertion("a\r\n😀}", "a\r\n😀 b }");
    assert_eq!((&edit["range"]["end"], &edit["newText"]), (&json!({ "line": 1, "character": 2 }), &json!(" b ")));
    let path = Utf8Path::new(if cfg!(windows) { "C:/my app#1/é.rs" } else { "/my app#1/é.rs" });
    assert!(uri_of(path).ends_with("/my%20app%231/%C3%A9.rs"));
    assert_eq!(path_of(&uri_of(path)).unwrap(), path);
}
