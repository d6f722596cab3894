//! A credential's name that is given a literal value.

use std::ops::Range;

use super::{Quotes, Secret, run_length, words};
use crate::base::text::{contains_any, is_one_of};

/// Every credential's name holds one of these.
pub(super) const NAME_PARTS: [&str; 7] = ["passw", "passphrase", "pwd", "key", "secret", "token", "credential"];

const SHORTEST: usize = 16;
const LONGEST: usize = 4096;
const LEAST_ENTROPY: f64 = 3.8;
/// How far after its name a value may start.
const REACH: usize = 160;

/// These count wherever they stand in a name, once `_` and `-` are left out.
const CREDENTIALS: &str = "password passwd passphrase pwd apikey secretkey privatekey apisecret clientsecret \
    appsecret signingsecret jwtsecret authtoken accesstoken bearertoken refreshtoken sessiontoken securitytoken \
    deploytoken webhooktoken apitoken";
/// A name that ends in one of these describes a credential, and holds none.
const DESCRIPTIONS: &str = "url uri endpoint path file dir name type kind header pattern regex format \
    chars charset alphabet prefix label error";

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-'
}

pub(super) fn name_around(text: &str, at: usize) -> Range<usize> {
    let before = text[..at].bytes().rev().take_while(|&byte| is_name_byte(byte)).count();
    at - before..at + run_length(&text[at..], usize::MAX, is_name_byte)
}

pub(super) fn read(text: &str, name: Range<usize>, quotes: Quotes) -> Option<Secret> {
    let after = &text[name.end..text.floor_char_boundary(name.end + REACH)];
    let assigned = skip_operator(after)?;
    let opened = open_quote(assigned);
    let start =
        name.end + after.len() - opened.map_or(assigned.trim_start_matches([' ', '\t']), |(rest, _)| rest).len();
    let quote = opened.map(|(_, quote)| quote);
    if quote.is_none() && quotes == Quotes::Required && !text[name.clone()].to_ascii_lowercase().contains("aws") {
        return None;
    }
    let in_value = |byte: u8| byte.is_ascii_graphic() && Some(byte) != quote;
    let end = start + run_length(&text[start..], LONGEST, in_value);
    // In a string that holds JSON, the closing quote is escaped.
    let value = text[start..end].trim_end_matches('\\');

    let name = words::name_words(&text[name]);
    let joined = name.concat();
    let base64 = run_length(value, LONGEST, |byte| byte.is_ascii_alphanumeric() || b"/+=".contains(&byte));
    let is_aws = joined.ends_with("awssecretaccesskey") || joined.ends_with("awssecretkey");
    if is_aws && base64 == 40 && !words::is_placeholder(value) {
        return Some(Secret { rule: "AWS Secret Access Key", range: start..start + base64 });
    }
    let closed = match quote {
        Some(quote) => text.as_bytes().get(end) == Some(&quote),
        None => quotes == Quotes::Optional,
    };
    (closed && looks_generated(value) && names_credential(&name, &joined, value))
        .then(|| Secret { rule: "High-Entropy Credential Assignment", range: start..start + value.len() })
}

/// What follows `=`, `:`, `:=` or `=>`. The name may be in quotes or brackets, and may have a type.
fn skip_operator(after_name: &str) -> Option<&str> {
    let rest = after_name.trim_start_matches(['\\', '"', '\'', ']']).trim_start_matches([' ', '\t']);
    match rest.as_bytes() {
        [b'=', b'=', ..] | [b':', b':', ..] => None,
        [b':', b'=', ..] | [b'=', b'>', ..] => Some(&rest[2..]),
        [b'=', ..] => Some(&rest[1..]),
        [b':', ..] => Some(skip_type(&rest[1..]).unwrap_or(&rest[1..])),
        _ => None,
    }
}

fn skip_type(after_colon: &str) -> Option<&str> {
    let in_type = |byte: u8| byte.is_ascii_alphanumeric() || b" _&'<>[]:;".contains(&byte);
    let (written, rest) = after_colon.split_at(run_length(after_colon, REACH, in_type));
    let is_quoted_value = written.trim_start().starts_with('\'');
    let ends_statement = written.contains(';') && !written.contains('[');
    rest.strip_prefix('=').filter(|value| !is_quoted_value && !ends_statement && open_quote(value).is_some())
}

/// What follows the quote that opens a literal, and that quote. Calls that only wrap a string are looked through.
fn open_quote(assigned: &str) -> Option<(&str, u8)> {
    let mut rest = assigned.trim_start();
    loop {
        let callee = run_length(rest, REACH, |byte| byte.is_ascii_alphanumeric() || b"_:".contains(&byte));
        let Some(argument) = rest[callee..].strip_prefix('(') else { break };
        if !["Some", "String::from", "Cow::Borrowed"].contains(&&rest[..callee]) && !rest.starts_with("Secret") {
            return None;
        }
        rest = argument.trim_start();
    }
    let rest = rest.trim_start_matches(['&', '*']).trim_start_matches(['b', 'c', 'r']).trim_start_matches(['#', '\\']);
    let quote = rest.bytes().next().filter(|byte| b"\"'".contains(byte))?;
    Some((&rest[1..], quote))
}

fn looks_generated(value: &str) -> bool {
    let is_template = contains_any(value, &["${", "$(", "{{", "{}", "://"])
        || [('<', '>'), ('{', '}'), ('%', '%')]
            .iter()
            .any(|&(open, close)| value.starts_with(open) && value.ends_with(close));
    value.len() >= SHORTEST
        && words::entropy(value) >= LEAST_ENTROPY
        && !is_template
        // Escapes throughout are a test of an encoder.
        && value.matches('%').count() * 6 < value.len()
        && !words::is_placeholder(value)
        && !words::is_phrase(value.trim_start_matches(['$', '~']))
        && !words::is_camel_case(value)
}

fn names_credential(name: &[String], joined: &str, value: &str) -> bool {
    let has = |wanted: &str| name.iter().any(|word| word == wanted);
    if name.last().is_some_and(|last| is_one_of(last, DESCRIPTIONS)) {
        return false;
    }
    // Lexers have tokens too, so that word alone needs a value of the kind that servers issue.
    let is_issued = || {
        value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-+/=.~".contains(&byte))
            && value.as_bytes().windows(2).filter(|pair| pair[0].is_ascii_digit() != pair[1].is_ascii_digit()).count()
                > 1
    };
    CREDENTIALS.split(' ').any(|credential| joined.contains(credential))
        || has("secret")
        || has("credential")
        || (has("token") && is_issued())
}
