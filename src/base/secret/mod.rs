//! Finds secrets in text. One pass looks for short anchors, and each rule then reads only the text around its own.

mod assignment;
mod database_url;
mod formats;
mod private_key;
mod redact;
#[cfg(test)]
pub mod tests;
mod words;

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use camino::Utf8Path;

pub use redact::{MASK, REDACTED, Redactor, redact, redact_with_environment};
pub use redact::{hide, mask};
pub use words::name_words;

use super::model::fingerprint;
use formats::{FORMATS, Format};

#[derive(Clone, Debug, PartialEq)]
pub struct Secret {
    pub rule: &'static str,
    /// Where the value is.
    pub range: Range<usize>,
}

/// Whether a value has to be in quotes to count.
#[derive(Clone, Copy, PartialEq)]
pub enum Quotes {
    Required,
    Optional,
}

#[derive(Clone, Copy)]
enum Anchor {
    Prefix(&'static str, &'static Format),
    PrivateKey,
    Url,
    Name,
}

static ANCHORS: LazyLock<(AhoCorasick, Vec<Anchor>)> = LazyLock::new(|| {
    let prefixes = FORMATS.iter().flat_map(|format| format.prefixes.iter().map(move |&prefix| (prefix, format)));
    let (patterns, anchors): (Vec<&str>, Vec<Anchor>) = prefixes
        .map(|(prefix, format)| (prefix, Anchor::Prefix(prefix, format)))
        .chain([(private_key::OPENING, Anchor::PrivateKey), ("://", Anchor::Url)])
        .chain(assignment::NAME_PARTS.map(|part| (part, Anchor::Name)))
        .unzip();
    let searcher = AhoCorasick::builder().ascii_case_insensitive(true).kind(Some(AhoCorasickKind::DFA)).build(patterns);
    (searcher.expect("a few short patterns always compile"), anchors)
});

/// The secrets in `text`, in order. None overlap.
pub fn find(text: &str, quotes: Quotes) -> Vec<Secret> {
    let (searcher, anchors) = &*ANCHORS;
    let (mut known, mut guessed): (Vec<Secret>, Vec<Secret>) = Default::default();
    // Neither a name nor a secret is read twice, which keeps the work linear.
    let (mut name_end, mut secret_end): (usize, usize) = (0, 0);
    for hit in searcher.find_overlapping_iter(text) {
        let at = hit.start();
        let secret = match anchors[hit.pattern()] {
            _ if at < secret_end => continue,
            Anchor::Prefix(prefix, format) => format.read(text, at, prefix),
            Anchor::PrivateKey => private_key::read(text, at),
            Anchor::Url => database_url::read(text, at),
            Anchor::Name if at < name_end => continue,
            Anchor::Name => {
                let name = assignment::name_around(text, at);
                name_end = name.end;
                guessed.extend(assignment::read(text, name, quotes));
                continue;
            }
        };
        if let Some(secret) = secret {
            secret_end = secret.range.end;
            known.push(secret);
        }
    }
    guessed.retain(|guess| overlapping(&known, &guess.range).is_empty());
    known.append(&mut guessed);
    known.sort_by_key(|secret| secret.range.start);
    known.dedup_by(|later, earlier| later.range.start < earlier.range.end);
    known
}

/// Those of `secrets`, as [`find`] orders them, that reach into `range`.
pub fn overlapping<'a>(secrets: &'a [Secret], range: &Range<usize>) -> &'a [Secret] {
    let from = &secrets[secrets.partition_point(|secret| secret.range.end <= range.start)..];
    &from[..from.partition_point(|secret| secret.range.start < range.end)]
}

impl Secret {
    /// Depends on neither the place nor the layout, so it survives moves, squashes and other line ends.
    pub fn fingerprint(&self, text: &str) -> String {
        let value = &text[self.range.clone()];
        match self.rule {
            private_key::RULE => fingerprint(&[self.rule, &private_key::material(value)]),
            rule => fingerprint(&[rule, value]),
        }
    }
}

impl Quotes {
    pub fn in_file(path: &Utf8Path) -> Quotes {
        let name = path.file_name().unwrap_or_default().to_ascii_lowercase();
        let endings = [".env", ".envrc", ".ini", ".cfg", ".properties", ".npmrc"];
        match name.starts_with(".env.") || endings.iter().any(|ending| name.ends_with(ending)) {
            true => Quotes::Optional,
            false => Quotes::Required,
        }
    }
}

/// How many bytes at the start of `text`, up to `limit`, are wanted. `wanted` takes all bytes past ASCII or none.
fn run_length(text: &str, limit: usize, wanted: impl Fn(u8) -> bool) -> usize {
    text.floor_char_boundary(text.bytes().take(limit).take_while(|&byte| wanted(byte)).count())
}
