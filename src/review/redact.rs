//! Makes text from a project or its tests fit to print and to commit.

use std::sync::LazyLock;

use crate::report::harmless_lines;
use crate::scan;

/// The values of variables whose names say that they are secret. They need not look like any known kind of key.
static SECRET_VALUES: LazyLock<Vec<String>> = LazyLock::new(|| {
    let variables =
        std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    variables.filter(|(name, value)| is_secret(name, value)).map(|(_, value)| value).collect()
});

fn is_secret(name: &str, value: &str) -> bool {
    const WORDS: [&str; 7] = ["TOKEN", "SECRET", "PASSWORD", "PASSWD", "KEY", "APIKEY", "CREDENTIALS"];
    let name: String = name.to_uppercase();
    value.len() >= 8 && !value.starts_with('/') && name.split('_').any(|word| WORDS.contains(&word))
}

pub(super) fn secrets(text: &str) -> String {
    let hide = |text: String, value: &String| text.replace(value, "[redacted]");
    scan::redact(&SECRET_VALUES.iter().fold(text.to_owned(), hide)).into_owned()
}

/// Redacts lines together, since a private key spans several, and keeps their number.
pub(super) fn lines(lines: &[&str]) -> Vec<String> {
    let text: String = secrets(&lines.join("\n"));
    let mut kept: Vec<String> = text.split('\n').map(str::to_owned).collect();
    kept.resize(lines.len(), "[redacted]".to_owned());
    kept
}

pub(super) fn clip(text: &str, characters: usize) -> String {
    text.char_indices().nth(characters).map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}

/// One line of a file, for a message.
pub(super) fn shown(line: &str) -> String {
    harmless_lines(&clip(&secrets(line), 300))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_are_secret_by_name() {
        assert!(is_secret("api_key", "correct horse") && is_secret("DB_PASSWORD", "correct horse"));
        assert!(
            !is_secret("KEYBOARD", "correct horse") && !is_secret("TOKEN", "1") && !is_secret("KEY_FILE", "/etc/a/key")
        );
    }
}
