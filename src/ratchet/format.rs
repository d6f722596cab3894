//! A ledger as text: a header line, then one JSON object a line.
//!
//! The header has no count and no digest, so two branches that change different rows merge.

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

const SCHEMA: u64 = 1;

/// What to do with the traces that a merge leaves: conflict markers, and a second header.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Merges {
    Refuse,
    /// Take the lines of both sides.
    Join,
}

pub(super) struct Ledger<T> {
    /// More than one only after `Merges::Join`. Each has its line number.
    pub headers: Vec<(usize, Value)>,
    pub records: Vec<(usize, T)>,
    /// Whether a merge left traces.
    pub joined: bool,
}

/// `place` names the file in errors, and `kind` is the `ledger` that its header must declare.
pub(super) fn parse<T: DeserializeOwned>(place: &str, kind: &str, bytes: &[u8], merges: Merges) -> Result<Ledger<T>> {
    let mut ledger = Ledger { headers: Vec::new(), records: Vec::new(), joined: false };
    let mut in_ancestor = false;
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    for (line, number) in bytes.split(|byte| *byte == b'\n').zip(1..) {
        let mut read = || -> Result<()> {
            let line = str::from_utf8(line).ok().context("this is not UTF-8; save the file as UTF-8")?.trim();
            if ["<<<<<<<", "|||||||", "=======", ">>>>>>>"].iter().any(|marker| line.starts_with(marker)) {
                ensure!(merges == Merges::Join, "a merge left a conflict; `deployproof baseline update` resolves it");
                (ledger.joined, in_ancestor) = (true, line.starts_with('|'));
            } else if line.is_empty() || in_ancestor {
            } else if ledger.headers.is_empty() {
                ledger.headers.push((number, header(kind, line)?));
            } else {
                match (serde_json::from_str::<T>(line), merges) {
                    (Ok(record), _) => ledger.records.push((number, record)),
                    (Err(error), _) if header(kind, line).is_err() => return Err(malformed(&error)),
                    (Err(_), Merges::Refuse) => {
                        bail!("a merge left a second header; `deployproof baseline update` resolves it")
                    }
                    (Err(_), Merges::Join) => {
                        ledger.headers.push((number, header(kind, line)?));
                        ledger.joined = true;
                    }
                }
            }
            Ok(())
        };
        read().with_context(|| format!("{place}:{number}"))?;
    }
    ensure!(!ledger.headers.is_empty(), "{place}:1: the ledger is empty; restore it from git");
    Ok(ledger)
}

fn header(kind: &str, line: &str) -> Result<Value> {
    let header: Value = serde_json::from_str(line).map_err(|error| malformed(&error))?;
    ensure!(header["ledger"] == kind, "expected the header of the {kind} ledger; restore the file from git");
    ensure!(
        header["schema"] == SCHEMA,
        "unknown schema version {}: this release reads version {SCHEMA}; use the release that wrote the ledger",
        header["schema"]
    );
    Ok(header)
}

/// Each line is parsed alone, so the position that serde gives would always say line 1.
fn malformed(error: &serde_json::Error) -> anyhow::Error {
    let text = error.to_string();
    let cause: &str = text.rsplit_once(" at line ").map_or(&text, |(cause, _)| cause);
    anyhow!("malformed ledger line: {cause}; correct it, or restore the file from git")
}

/// `header` is an object with the fields that this ledger's header has of its own.
pub(super) fn render<T: Serialize>(kind: impl ToString, mut header: Value, records: &[T]) -> Result<String> {
    (header["ledger"], header["schema"]) = (json!(kind.to_string()), json!(SCHEMA));
    let mut text = super::row::canonical(&header) + "\n";
    for record in records {
        text += &serde_json::to_string(record)?;
        text.push('\n');
    }
    Ok(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    const HEADER: &str = r#"{"ledger":"numbers","schema":1}"#;

    fn read(text: impl AsRef<[u8]>, merges: Merges) -> Result<Vec<u8>, String> {
        let ledger = parse::<u8>("file", "numbers", text.as_ref(), merges).map_err(|error| format!("{error:#}"))?;
        Ok(ledger.records.into_iter().map(|(_, record)| record).collect())
    }

    #[test]
    fn files_as_people_save_them_read_alike() {
        let clean = render("numbers", json!({}), &[1, 2]).unwrap();
        assert_eq!(clean, format!("{HEADER}\n1\n2\n"));
        let spaced = clean.replace('\n', " \n\n\t");
        for text in [clean.replace('\n', "\r\n"), format!("\u{feff}{clean}"), spaced, clean.trim().to_owned()] {
            assert_eq!(read(&text, Merges::Refuse), Ok(vec![1, 2]), "{text:?}");
        }
    }

    #[test]
    fn a_bad_ledger_is_refused_with_its_line() {
        for (text, expected) in [
            (String::new(), "file:1: the ledger is empty"),
            ("1\n".to_owned(), "file:1: expected the header"),
            (HEADER.replace("numbers", "other"), "file:1: expected the header"),
            (HEADER.replace('1', "7"), "file:1: unknown schema version 7"),
            (format!("{HEADER}\n1\n\n{{"), "file:4: malformed ledger line"),
            (format!("{HEADER}\n{}", "[".repeat(100_000)), "file:2: malformed ledger line"),
            (format!("{HEADER}\n<<<<<<< HEAD"), "file:2: a merge left a conflict"),
            (format!("{HEADER}\n{HEADER}"), "file:2: a merge left a second header"),
        ] {
            let error = read(&text, Merges::Refuse).unwrap_err();
            assert!(error.starts_with(expected), "{error}");
        }
        assert!(read(b"\xff\xfe{\0", Merges::Join).unwrap_err().starts_with("file:1: this is not UTF-8"));
    }

    #[test]
    fn joining_takes_both_sides_of_a_conflict_and_not_their_ancestor() {
        let text = format!("<<<<<<< a\n{HEADER}\n1\n||||||| b\n2\n=======\n{HEADER}\n3\n>>>>>>> c\n4\n");
        assert_eq!(read(text, Merges::Join), Ok(vec![1, 3, 4]));
    }
}
