//! Hides secrets in text that is about to be shown or saved.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;

use super::{Quotes, Secret, find, overlapping, private_key};
use camino::Utf8Path;

/// What is left in place of a secret.
pub const MASK: &str = "****************";

/// `text`, with every secret that it shows to be one hidden. Line numbers stay as they were.
pub fn redact(text: &str) -> Cow<'_, str> {
    let secrets: Vec<Secret> = find(text, Quotes::Required);
    if secrets.is_empty() { Cow::Borrowed(text) } else { Cow::Owned(hide(text, 0..text.len(), &secrets)) }
}

/// Also hides values that only their source shows to be secrets, such as a literal quoted without its name.
#[derive(Debug, Default)]
pub struct Redactor {
    values: BTreeSet<String>,
}

impl Redactor {
    pub fn learn(&mut self, source: &str) {
        for secret in find(source, Quotes::Required) {
            let value: &str = &source[secret.range];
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
        self.values.extend(variables.filter(|(name, value)| is_secret(name, value)).map(|(_, value)| value));
        let file: String = root.and_then(|root| std::fs::read_to_string(root.join(".env")).ok()).unwrap_or_default();
        self.learn(&file);
        let pairs = file.lines().filter_map(|line| line.trim_start_matches("export ").split_once('='));
        let pairs = pairs.map(|(name, value)| (name.trim(), value.trim().trim_matches(['"', '\''])));
        self.values.extend(pairs.filter(|(name, value)| is_secret(name, value)).map(|(_, value)| value.to_owned()));
    }

    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.values.iter().fold(redact(text), |text, value| match text.contains(value) {
            true => Cow::Owned(text.replace(value, &mask(value))),
            false => text,
        })
    }
}

/// The part of `text` in `window`, with those of its `secrets` that reach into it hidden.
pub(in crate::scan) fn hide(text: &str, window: Range<usize>, secrets: &[Secret]) -> String {
    let mut shown = String::new();
    let mut at: usize = window.start;
    for secret in overlapping(secrets, &window) {
        let hidden: Range<usize> = secret.range.start.max(at)..secret.range.end.min(window.end);
        shown += &text[at..hidden.start];
        let lines = text[hidden.clone()].split('\n').map(mask);
        shown += &lines.collect::<Vec<String>>().join("\n");
        at = hidden.end;
    }
    shown + &text[at..window.end]
}

/// Keeps the first and last two characters, unless that would be half of the value or more.
pub(in crate::scan) fn mask(value: &str) -> String {
    let characters: Vec<char> = value.trim_end().chars().collect();
    match characters[..] {
        [] => String::new(),
        [a, b, .., y, z] if characters.len() > 8 => format!("{a}{b}{MASK}{y}{z}"),
        _ => MASK.to_owned(),
    }
}

fn is_secret(name: &str, value: &str) -> bool {
    const WORDS: [&str; 7] = ["TOKEN", "SECRET", "PASSWORD", "PASSWD", "KEY", "APIKEY", "CREDENTIALS"];
    let name: String = name.to_uppercase();
    value.len() >= 8 && !value.starts_with('/') && name.split('_').any(|word| WORDS.contains(&word))
}

#[test]
fn variables_are_secret_by_name() {
    assert!(is_secret("api_key", "correct horse") && is_secret("DB_PASSWORD", "correct horse"));
    assert!(
        !is_secret("KEYBOARD", "correct horse") && !is_secret("TOKEN", "1") && !is_secret("KEY_FILE", "/etc/a/key")
    );
}
