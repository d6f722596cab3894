//! Hides secrets in text that is about to be shown or saved.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fs;
use std::ops::Range;
use std::sync::LazyLock;

use camino::Utf8Path;
use itertools::Itertools;

use super::{Quotes, Secret, find, overlapping, private_key};

/// What is left in place of a secret.
pub const MASK: &str = "****************";
/// What is left of a secret that is in no source, and so needs no hint of where to find it.
pub const REDACTED: &str = "[redacted]";
const MAX_DOTENV_BYTES: u64 = 1 << 20;

/// `text`, with every secret that it shows to be one hidden. Line numbers stay as they were.
pub fn redact(text: &str) -> Cow<'_, str> {
    let secrets = find(text, Quotes::Required);
    if secrets.is_empty() { Cow::Borrowed(text) } else { Cow::Owned(hide(text, 0..text.len(), &secrets)) }
}

/// Also hides the secrets in our own environment.
pub fn redact_with_environment(text: &str) -> String {
    static REDACTOR: LazyLock<Redactor> = LazyLock::new(|| {
        let mut redactor = Redactor::default();
        redactor.learn_surroundings(None);
        redactor
    });
    REDACTOR.redact(text).into_owned()
}

/// Also hides values that only their source shows to be secrets, such as a literal quoted without its name.
#[derive(Debug, Default)]
pub struct Redactor {
    values: BTreeSet<String>,
    /// Those of the environment and of `.env`.
    private: BTreeSet<String>,
}

impl Redactor {
    pub fn learn(&mut self, source: &str) {
        for secret in find(source, Quotes::Required) {
            let value = &source[secret.range];
            match secret.rule {
                private_key::RULE => self.values.extend(private_key::lines(value).map(str::to_owned)),
                // A short password may also be a word that has every right to be shown.
                _ => self.values.extend((value.len() >= 8).then(|| value.to_owned())),
            }
        }
    }

    /// For the output of tests, which may print a variable or a line of `.env`. Those need not look like any known key.
    pub fn learn_surroundings(&mut self, root: Option<&Utf8Path>) {
        let variables =
            std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        self.private.extend(variables.filter(|(name, value)| is_secret(name, value)).map(|(_, value)| value));
        let Some(path) = root.map(|root| root.join(".env")) else { return };
        // Password managers put a pipe there, and reading it would wait for them.
        if path.metadata().is_ok_and(|found| found.is_file() && found.len() <= MAX_DOTENV_BYTES) {
            self.learn_dotenv(&String::from_utf8_lossy(&fs::read(path).unwrap_or_default()));
        }
    }

    fn learn_dotenv(&mut self, text: &str) {
        self.learn(text);
        for line in text.trim_start_matches('\u{feff}').lines() {
            let Some((name, value)) = line.trim_start().trim_start_matches("export ").split_once('=') else { continue };
            let value = match value.trim_start().split_at_checked(1) {
                Some((quote @ ("\"" | "'"), rest)) => rest.rsplit_once(quote).map_or(rest, |(quoted, _)| quoted),
                _ => value.split(" #").next().unwrap_or(value).trim(),
            };
            self.private.extend(is_secret(name.trim(), value).then(|| value.to_owned()));
        }
    }

    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let replace = |text: Cow<'a, str>, value: &str, stand_in: fn(&str) -> String| match text.contains(value) {
            true => Cow::Owned(text.replace(value, &stand_in(value))),
            false => text,
        };
        // Backwards, a value comes before one that it starts with.
        let private = self.private.iter().rev();
        let text: Cow<str> = match private.fold(text.into(), |text, value| replace(text, value, |_| REDACTED.into())) {
            Cow::Borrowed(text) => redact(text),
            Cow::Owned(text) => redact(&text).into_owned().into(),
        };
        self.values.iter().rev().fold(text, |text, value| replace(text, value, mask))
    }
}

/// The part of `text` in `window`, with those of its `secrets` that reach into it hidden.
pub fn hide(text: &str, window: Range<usize>, secrets: &[Secret]) -> String {
    let mut shown = String::new();
    let mut at = window.start;
    for secret in overlapping(secrets, &window) {
        let hidden = secret.range.start.max(at)..secret.range.end.min(window.end);
        shown += &text[at..hidden.start];
        shown += &text[hidden.clone()].split('\n').map(mask).join("\n");
        at = hidden.end;
    }
    shown + &text[at..window.end]
}

/// Keeps the first and last two characters, unless that would be half of the value or more.
pub fn mask(value: &str) -> String {
    let characters: Vec<char> = value.trim_end().chars().collect();
    match characters[..] {
        [] => String::new(),
        [a, b, .., y, z] if characters.len() > 8 => format!("{a}{b}{MASK}{y}{z}"),
        _ => MASK.to_owned(),
    }
}

fn is_secret(name: &str, value: &str) -> bool {
    const WORDS: [&str; 7] = ["TOKEN", "SECRET", "PASSWORD", "PASSWD", "KEY", "APIKEY", "CREDENTIALS"];
    let name = name.to_uppercase();
    value.len() >= 8 && !value.starts_with('/') && name.split('_').any(|word| WORDS.contains(&word))
}

#[test]
fn variables_are_secret_by_name() {
    assert!(is_secret("api_key", "correct horse") && is_secret("DB_PASSWORD", "correct horse"));
    assert!(
        !is_secret("KEYBOARD", "correct horse") && !is_secret("TOKEN", "1") && !is_secret("KEY_FILE", "/etc/a/key")
    );
}

#[test]
fn nothing_is_left_of_a_secret_from_a_dotenv_file() {
    let files = [
        "API_KEY=correct horse\n",
        "\u{feff}API_KEY=correct horse\r\n",
        "\n  export API_KEY = 'correct horse' # ours\n",
        "API_KEY=correct horse # ours\nOLD_KEY=\"correct ho\"\n",
    ];
    for file in files {
        let mut redactor = Redactor::default();
        redactor.learn_dotenv(file);
        assert_eq!(redactor.redact("got correct horse!"), "got [redacted]!", "{file:?}");
    }
}
