//! A file's text with its secrets, and the way from a byte in it to a place that is safe to show.

use std::borrow::Cow;
use std::fs;
use std::io::ErrorKind;
use std::ops::Range;

use anyhow::{Context, Result};
use camino::Utf8Path;

use crate::base::files;
use crate::base::secret::{self, Quotes, Secret};
use crate::base::text::contains_any;

pub(super) const LARGEST_FILE: u64 = 10 << 20;
pub(super) const TOO_LARGE: &str = "larger than 10 MiB";
pub(super) const BINARY: &str = "binary";
/// A snippet shows this many bytes on either side of a finding.
const SNIPPET_REACH: usize = 120;
const MARKERS: [&str; 4] = ["deployproof: allow", "deployproof:allow", "gitleaks:allow", "pragma: allowlist secret"];

pub(super) struct Source<'a> {
    pub path: &'a Utf8Path,
    pub text: &'a str,
    pub secrets: Vec<Secret>,
}

pub(super) struct Place {
    pub line: usize,
    pub column: usize,
    pub snippet: String,
    /// Whether a comment on this line, or alone on the line above, accepts what is found here.
    pub marked: bool,
}

/// The content of the regular file at `path`, from `root`, or why it is skipped. Links are not followed.
pub(super) fn read(root: &Utf8Path, path: &Utf8Path) -> Result<Result<Vec<u8>, &'static str>> {
    let advice = || format!("cannot read {path} to scan it; make it readable, or leave it out with --exclude");
    let absolute = root.join(path);
    Ok(match absolute.symlink_metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => Err("not on disk"),
        Err(error) => return Err(error).with_context(advice),
        Ok(metadata) if metadata.is_symlink() => Err("symbolic link"),
        Ok(metadata) if !metadata.is_file() => Err("not a regular file"),
        Ok(metadata) if metadata.len() > LARGEST_FILE => Err(TOO_LARGE),
        Ok(_) => Ok(fs::read(absolute).with_context(advice)?),
    })
}

/// `None` for binary content. Secrets are ASCII, so bytes of an unknown encoding can be replaced.
pub(super) fn decode(content: &[u8]) -> Option<Cow<'_, str>> {
    let text = match content {
        // UTF-16 is full of NUL bytes. Half a unit at its end is dropped.
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => content.as_chunks::<2>().0.as_flattened(),
        _ if files::is_binary(content) => return None,
        _ => content,
    };
    // A byte order mark overrides the encoding, and is left out.
    Some(encoding_rs::UTF_8.decode(text).0)
}

impl<'a> Source<'a> {
    pub fn new(path: &'a Utf8Path, text: &'a str) -> Source<'a> {
        Source { path, text, secrets: secret::find(text, Quotes::in_file(path)) }
    }

    /// The place of each byte. They come in order, so that the text is read once however long its lines are.
    pub fn places(&self, bytes: impl IntoIterator<Item = usize>) -> impl Iterator<Item = Place> {
        let mut lines = self.text.split_inclusive('\n');
        let (mut line, mut extent, mut above): (usize, Range<usize>, &str) = (0, 0..0, "");
        let (mut column, mut counted, mut marked): (usize, usize, bool) = (1, 0, false);
        bytes.into_iter().map(move |byte| {
            if byte >= extent.end {
                while byte >= extent.end
                    && let Some(next) = lines.next()
                {
                    above = &self.text[extent.clone()];
                    (line, extent) = (line + 1, extent.end..extent.end + next.len());
                }
                (column, counted) = (1, extent.start);
                marked = has_marker(&self.text[extent.clone()]) || (is_comment(above) && has_marker(above));
            }
            column += self.text[counted..byte].chars().count();
            counted = byte;
            Place { line, column, snippet: self.snippet(&extent, byte), marked }
        })
    }

    pub fn secret_places(&self) -> impl Iterator<Item = (&Secret, Place)> {
        self.secrets.iter().zip(self.places(self.secrets.iter().map(|secret| secret.range.start)))
    }

    pub fn redacted_value(&self, secret: &Secret) -> String {
        secret::mask(self.text[secret.range.clone()].lines().next().unwrap_or_default())
    }

    fn snippet(&self, line: &Range<usize>, byte: usize) -> String {
        let start = self.text.ceil_char_boundary(byte.saturating_sub(SNIPPET_REACH)).max(line.start);
        let end = self.text.floor_char_boundary(byte + SNIPPET_REACH).min(line.end);
        let cut = |is_cut: bool| if is_cut { "…" } else { "" };
        let shown = secret::hide(self.text, start..end, &self.secrets);
        format!("{}{}{}", cut(start > line.start), shown.trim(), cut(end + "\r\n".len() < line.end))
    }
}

fn has_marker(line: &str) -> bool {
    let line = line.to_ascii_lowercase();
    contains_any(&line, &MARKERS)
}

fn is_comment(line: &str) -> bool {
    ["//", "/*", "# ", "#deployproof", "<!--", "--", ";"].iter().any(|sign| line.trim_start().starts_with(sign))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::secret::tests::generated;

    fn places(text: &str) -> Vec<(usize, usize, String, bool)> {
        let text = text.replace('@', &format!("ghp_{}yz", generated(34, 0)));
        let source = Source::new("a.txt".into(), &text);
        source.secret_places().map(|(_, place)| (place.line, place.column, place.snippet, place.marked)).collect()
    }

    #[test]
    fn a_place_counts_characters_and_hides_every_secret_on_its_line() {
        let snippet = "é gh****************yz gh****************yz".to_owned();
        assert_eq!(places("one\r\n\r\n  é @ @\r\n"), [(3, 5, snippet.clone(), false), (3, 46, snippet, false)]);
    }

    #[test]
    fn a_marker_covers_its_own_line_or_the_one_below_a_comment() {
        let text = "@ // DeployProof: allow\n@\n  # deployproof: allow (revoked)\n@\n@";
        assert_eq!(places(text).iter().map(|place| place.3).collect::<Vec<_>>(), [true, false, true, false]);
    }

    #[test]
    fn a_snippet_that_is_cut_through_a_secret_still_hides_it() {
        for (.., snippet, _) in places(&"@ ".repeat(50)) {
            assert!(snippet.len() < 300 && !snippet.contains(&generated(34, 0)[8..16]), "{snippet}");
        }
    }

    #[cfg(unix)]
    #[test]
    fn a_file_that_cannot_be_read_is_an_error_that_names_it() {
        let name = "n".repeat(5000);
        assert!(read("/".into(), name.as_str().into()).unwrap_err().to_string().contains(&name));
    }

    #[test]
    fn text_is_read_in_the_encodings_that_editors_save() {
        let cases: [(&[u8], Option<&str>); 5] = [
            (b"\xef\xbb\xbfab", Some("ab")),
            (b"\xff\xfea\0b\0", Some("ab")),
            (b"\xfe\xff\0a\0b", Some("ab")),
            (b"caf\xe9 ab", Some("caf\u{fffd} ab")),
            (b"\x7fELF\0", None),
        ];
        for (content, text) in cases {
            assert_eq!(decode(content).as_deref(), text);
        }
    }
}
