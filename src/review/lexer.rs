//! Tells code from comments and strings, line by line, in most languages and without parsing any.

/// What a line starts inside of.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) enum Within {
    #[default]
    Code,
    Comment,
    Text {
        closer: String,
        escapes: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Language {
    Rust,
    Python,
    /// `//` and `/* */` comments.
    Slashes,
    /// `#` comments.
    Hashes,
    Unknown,
}

impl Language {
    pub fn of(extension: Option<&str>) -> Language {
        match extension.unwrap_or_default() {
            "rs" => Language::Rust,
            "py" => Language::Python,
            "js" | "mjs" | "cjs" | "jsx" | "ts" | "mts" | "cts" | "tsx" | "java" | "kt" | "scala" | "go" | "c"
            | "h" | "cc" | "cpp" | "hpp" | "cs" | "swift" | "php" | "dart" => Language::Slashes,
            "sh" | "bash" | "bats" | "rb" | "pl" | "t" | "ex" | "exs" => Language::Hashes,
            _ => Language::Unknown,
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Lexed {
    pub starts: Within,
    /// Brackets open at its start.
    pub depth: isize,
    /// Without comments, and without white space outside strings.
    pub code: String,
    /// Without comments and strings.
    pub bare: String,
    pub first_string: Option<String>,
}

pub(super) struct Lexer {
    language: Language,
    within: Within,
    depth: isize,
}

impl Lexer {
    pub fn new(language: Language) -> Lexer {
        Lexer { language, within: Within::Code, depth: 0 }
    }

    pub fn line(&mut self, mut rest: &str) -> Lexed {
        let mut line = Lexed { starts: self.within.clone(), depth: self.depth, ..Lexed::default() };
        while !rest.is_empty() {
            let taken = match &self.within {
                Within::Code => self.code(rest, &mut line),
                Within::Comment => rest.find("*/").map_or(rest.len(), |at| {
                    self.within = Within::Code;
                    at + 2
                }),
                Within::Text { closer, escapes } => {
                    let end = string_end(rest, closer, *escapes);
                    let taken = end.map_or(rest.len(), |end| end + closer.len());
                    line.code.push_str(&rest[..taken]);
                    line.first_string.get_or_insert_with(|| rest[..end.unwrap_or(taken)].replace('\\', ""));
                    if end.is_some() {
                        self.within = Within::Code;
                    }
                    taken
                }
            };
            rest = &rest[taken..];
        }
        // Ending plain quotes with their line keeps a quote in a regular expression from swallowing the file.
        if self.language != Language::Rust
            && matches!(&self.within, Within::Text { closer, .. } if closer == "'" || closer == "\"")
        {
            self.within = Within::Code;
        }
        line
    }

    /// Takes the next piece of code, and returns its length.
    fn code(&mut self, rest: &str, line: &mut Lexed) -> usize {
        let plain = rest.bytes().position(is_special).unwrap_or(rest.len());
        if plain > 0 {
            line.bare.push_str(&rest[..plain]);
            line.code.extend(rest[..plain].split_ascii_whitespace());
            return plain;
        }
        let is_rust = self.language == Language::Rust;
        let has_slashes = is_rust || self.language == Language::Slashes;
        let after_space = line.bare.is_empty() || line.bare.ends_with([' ', '\t']);
        let mut taken: usize = 1;
        match rest.as_bytes() {
            [b'/', b'/', ..] if has_slashes => return rest.len(),
            [b'/', b'*', ..] if has_slashes => {
                self.within = Within::Comment;
                return 2;
            }
            [b'#', ..] if self.language == Language::Python || (self.language == Language::Hashes && after_space) => {
                return rest.len();
            }
            [b'"' | b'\'' | b'`', ..] if self.language == Language::Unknown => {}
            [b'\'', ..] if is_rust => taken = character_length(rest),
            [b'"', ..] if is_rust => {
                let before = line.code.trim_end_matches('#');
                let is_raw = before.ends_with('r') && !after_space;
                let hashes = if is_raw { &line.code[before.len()..] } else { "" };
                self.within = Within::Text { closer: format!("\"{hashes}"), escapes: !is_raw };
            }
            [quote @ (b'"' | b'\'' | b'`'), others @ ..] => {
                taken = if others.starts_with(&[*quote, *quote]) { 3 } else { 1 };
                self.within = Within::Text { closer: rest[..taken].to_owned(), escapes: true };
            }
            [b'\\', b' '..=b'~', ..] => taken = 2,
            [b'(' | b'[' | b'{', ..] => self.depth += 1,
            [b')' | b']' | b'}', ..] => self.depth -= 1,
            _ => {}
        }
        line.code.push_str(&rest[..taken]);
        line.bare.push_str(&rest[..1]);
        taken
    }
}

fn is_special(byte: u8) -> bool {
    matches!(byte, b'/' | b'#' | b'"' | b'\'' | b'`' | b'\\' | b'(' | b')' | b'[' | b']' | b'{' | b'}')
}

fn string_end(text: &str, closer: &str, escapes: bool) -> Option<usize> {
    let bytes = text.as_bytes();
    let mut at: usize = 0;
    while at < bytes.len() {
        if bytes[at..].starts_with(closer.as_bytes()) {
            return Some(at);
        }
        at += if escapes && bytes[at] == b'\\' { 2 } else { 1 };
    }
    None
}

/// The length of a Rust character literal, or 1 for the quote of a lifetime.
fn character_length(rest: &str) -> usize {
    let mut characters = rest.char_indices().skip(1);
    match (characters.next(), characters.next()) {
        (Some((_, '\\')), _) => characters.take(9).find(|&(_, next)| next == '\'').map_or(1, |(at, _)| at + 1),
        (_, Some((at, '\''))) => at + 1,
        _ => 1,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_go_and_brackets_in_strings_do_not_count() {
        let cases = [
            (Language::Rust, "f( \"a ( b\" ) // (", "f(\"a ( b\")"),
            (Language::Rust, "g::<'a>('(', '\\'', '\"') /* ( \n ( */ ;", "g::<'a>('(','\\'','\"');"),
            (Language::Rust, "r#\"a\" (\n\\\"# + \"\\\"(\"", "r#\"a\" (\\\"#+\"\\\"(\""),
            (Language::Python, "x = '''(\n# ''' // 2 # (", "x='''(# '''//2"),
            (Language::Slashes, "a = /\\('/\nb = `(\n//`", "a=/\\('/b=`(//`"),
            (Language::Hashes, "echo $# # (", "echo$#"),
        ];
        for (language, text, expected) in cases {
            let mut lexer = Lexer::new(language);
            let code: String = text.lines().map(|line| lexer.line(line).code).collect();
            assert_eq!((code.as_str(), lexer.depth, lexer.within), (expected, 0, Within::Code), "{text}");
        }
    }

    #[test]
    fn no_text_makes_it_panic() {
        let pieces = ["'", "\"", "`", "\\", "é", "r#", "#", "/*", "*/", "//", "(", "}", " ", "\n", "a"];
        let mut random = fastrand::Rng::with_seed(7);
        for language in [Language::Rust, Language::Python, Language::Slashes, Language::Hashes, Language::Unknown] {
            for _ in 0..1000 {
                let text: String = (0..12).map(|_| pieces[random.usize(..pieces.len())]).collect();
                let mut lexer = Lexer::new(language);
                assert!(text.lines().all(|line| lexer.line(line).code.len() <= line.len()), "{text:?}");
            }
        }
    }
}
