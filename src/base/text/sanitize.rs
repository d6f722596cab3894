//! Keeps users' text from steering a terminal or a CI runner.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::regex;

/// One line with control characters, and the invisible ones that reorder or hide text, written as escapes.
pub fn harmless(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\t' => shown.push_str("    "),
            _ if is_unsafe(character) => shown.extend(character.escape_default()),
            _ => shown.push(character),
        }
    }
    shown
}

pub fn is_unsafe(character: char) -> bool {
    character != '\t' && (character.is_control() || is_invisible(character))
}

fn is_invisible(character: char) -> bool {
    matches!(
        character,
        '\u{ad}' | '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}'
            | '\u{feff}' | '\u{fffe}' | '\u{ffff}'
    )
}

/// The same for text of several lines. Colours in a tool's output are dropped rather than spelled out.
pub fn harmless_text(text: &str) -> String {
    static COLOUR: LazyLock<Regex> = LazyLock::new(|| regex(r"\x1b\[[0-9;]*m"));
    text.lines().map(|line| harmless(&COLOUR.replace_all(line, ""))).join("\n")
}

/// Text for an HTML or XML element or attribute, on one line.
pub fn markup(text: &str) -> String {
    let text = harmless_text(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    text.replace('"', "&quot;").replace('\n', "&#10;")
}

/// Text that is safe to print anywhere: no control character, and no line that a runner would obey.
pub fn harmless_lines(text: &str) -> String {
    harmless_text(text).lines().map(no_command).join("\n")
}

/// GitHub's runner obeys a line that starts with `::`, after any blanks, or that has `##[` anywhere.
pub fn no_command(line: &str) -> String {
    let line = no_inline_command(line);
    if !line.chars().filter(char::is_ascii_graphic).take(2).eq([':', ':']) {
        return line;
    }
    let text = line.trim_start();
    format!("{}| {text}", &line[..line.len() - text.len()])
}

pub fn no_inline_command(line: &str) -> String {
    line.replace("##[", "## [")
}

/// The words as a POSIX shell would take them.
pub fn quoted(words: &[impl AsRef<str>]) -> String {
    shlex::Quoter::new().allow_nul(true).join(words.iter().map(AsRef::as_ref)).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_steer_a_terminal_or_a_runner() {
        let cases = [
            ("plain é→ a::b", "plain é→ a::b"),
            ("a\x1b[2Jb\x07", "a\\u{1b}[2Jb\\u{7}"),
            ("\x1b[1;31merror\x1b[0m: no", "error: no"),
            ("a\r\nb\r::error::c", "a\nb\\r::error::c"),
            ("a\u{202e}b\u{9b}\u{2028}", "a\\u{202e}b\\u{9b}\\u{2028}"),
            ("a\n  ::add-mask::b", "a\n  | ::add-mask::b"),
            ("\u{a0}\u{200d}::error::b", "\u{a0}| \u{200d}::error::b"),
            ("\x1b[0m::error::b", "| ::error::b"),
            ("a ###[error]b", "a ### [error]b"),
        ];
        for (text, shown) in cases {
            assert_eq!(harmless_lines(text), shown);
        }
    }
}
