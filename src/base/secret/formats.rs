//! Tokens that announce their issuer with a prefix.

use std::ops::RangeInclusive;

use super::{Secret, run_length, words};

/// No issuer's token is longer.
const LONGEST: usize = 512;
/// What a string mutant puts at both ends of a literal. It must not hide a token from redaction.
const MUTANT_PADDING: &str = "XX";

pub(super) struct Format {
    rule: &'static str,
    pub prefixes: &'static [&'static str],
    /// What may follow the prefix beside letters and digits.
    punctuation: &'static str,
    length: RangeInclusive<usize>,
}

const fn format(
    rule: &'static str,
    prefixes: &'static [&'static str],
    punctuation: &'static str,
    length: RangeInclusive<usize>,
) -> Format {
    Format { rule, prefixes, punctuation, length }
}

const AWS_KEY_ID: &str = "AWS Access Key ID";

pub(super) static FORMATS: [Format; 12] = [
    format("OpenAI / Anthropic API Key", &["sk-"], "_-", 20..=LONGEST),
    format(AWS_KEY_ID, &["AKIA"], "", 16..=16),
    format("GitHub Token", &["ghp_", "gho_", "ghu_", "ghs_", "ghr_"], "_", 36..=255),
    format("GitHub Token", &["github_pat_"], "_", 50..=LONGEST),
    format("Google API Key", &["AIza"], "_-", 35..=35),
    format("HuggingFace Token", &["hf_"], "", 34..=LONGEST),
    format("Slack Token", &["xoxb-", "xoxa-", "xoxp-", "xoxr-", "xoxs-"], "-", 10..=LONGEST),
    format("Stripe Secret Key", &["sk_live_", "sk_test_", "rk_live_", "rk_test_"], "", 24..=LONGEST),
    format("Cargo Registry Token", &["cio", "cio_tp_"], "", 32..=32),
    format("npm Token", &["npm_"], "", 36..=LONGEST),
    format("GitLab Token", &["glpat-", "gldt-", "glrt-", "glptt-"], "_-.", 20..=LONGEST),
    format("GitLab Token", &["GR1348941"], "_-", 20..=LONGEST),
];

impl Format {
    /// The token that starts at `at`, where `prefix` stands in any letter case.
    pub fn read(&self, text: &str, at: usize, prefix: &str) -> Option<Secret> {
        let (before, rest) = (&text[..at], text[at..].strip_prefix(prefix)?);
        let padded = before.ends_with(MUTANT_PADDING);
        if !padded && !starts_word(before) {
            return None;
        }
        let allowed = |byte: u8| byte.is_ascii_alphanumeric() || self.punctuation.as_bytes().contains(&byte);
        let run = rest[..run_length(rest, LONGEST + 1, allowed)].trim_end_matches('.');
        let body = run.strip_suffix(MUTANT_PADDING).filter(|_| padded).unwrap_or(run);
        let wrong_case = self.rule == AWS_KEY_ID && body.bytes().any(|byte| byte.is_ascii_lowercase());
        let fits =
            self.length.contains(&body.len()) && !(wrong_case || words::is_placeholder(body) || words::is_phrase(body));
        fits.then(|| Secret { rule: self.rule, range: at..at + prefix.len() + body.len() })
    }
}

/// An escape such as `\n` or `%3D` ends in a letter, yet what follows it is a new word.
fn starts_word(before: &str) -> bool {
    match before.as_bytes() {
        [.., b'\\', _] | [.., b'%', _, _] | [] => true,
        [.., last] => !last.is_ascii_alphanumeric(),
    }
}
