//! Tells what a person wrote from what a generator made.

const PLACEHOLDERS: &str = "placeholder changeme change_me your-api-key your_api_key your-api-token your_token \
    my-secret-key sample_key dummy_token fake_key mock_key test_secret test_token xxxxxxxx ********";

pub(super) fn is_placeholder(value: &str) -> bool {
    let value = value.to_ascii_lowercase();
    PLACEHOLDERS.split(' ').any(|placeholder| value.contains(placeholder))
}

/// Whether this is words joined by punctuation, such as a variable's name, a path or an algorithm.
pub(super) fn is_phrase(value: &str) -> bool {
    let pieces: Vec<&str> = value.split(['-', '_', '.', '/', ':', '\\']).filter(|piece| !piece.is_empty()).collect();
    pieces.len() > 1 && pieces.into_iter().all(is_word)
}

/// Letters in one case or capitalised, and perhaps a short number: `sha2`, `Bearer`, `ED25519`.
fn is_word(piece: &str) -> bool {
    let letters = piece.trim_end_matches(|character: char| character.is_ascii_digit()).as_bytes();
    let [first, rest @ ..] = letters else { return false };
    let one_case = rest.iter().all(u8::is_ascii_lowercase) || letters.iter().all(u8::is_ascii_uppercase);
    first.is_ascii_alphabetic() && one_case && letters.len() <= 15 && piece.len() - letters.len() <= 5
}

/// Whether this is an identifier such as `UnexpectedClosingBrace`, whose words are longer than chance makes them.
pub(super) fn is_camel_case(value: &str) -> bool {
    let words = name_words(value).len();
    value.bytes().all(|byte| byte.is_ascii_alphabetic()) && words > 1 && value.len() >= 4 * words
}

/// The words of a name in any style, in lower case.
pub fn name_words(name: &str) -> Vec<String> {
    let mut spaced = String::with_capacity(name.len() + 4);
    let mut after_lowercase = false;
    for character in name.chars() {
        if after_lowercase && character.is_ascii_uppercase() {
            spaced.push('_');
        }
        after_lowercase = character.is_ascii_lowercase();
        spaced.push(character.to_ascii_lowercase());
    }
    spaced.split(['_', '-']).filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

/// Shannon entropy, in bits a byte.
pub(super) fn entropy(value: &str) -> f64 {
    let mut counts = [0u32; 256];
    for byte in value.bytes() {
        counts[usize::from(byte)] += 1;
    }
    let shares = counts.into_iter().filter(|&count| count > 0).map(|count| f64::from(count) / value.len() as f64);
    shares.map(|share| -share * share.log2()).sum()
}
