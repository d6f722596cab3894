//! What a written test says above itself, and what is said where there is none.

use crate::base::model::Mutant;
use crate::base::{secret, text};

const LONGEST_CODE: usize = 300;
pub const LONGEST_VALUE: usize = 120;

/// Source text for a comment or a message, which it must neither end nor hide in.
pub fn one_line(words: &str, longest: usize) -> String {
    let plain = secret::redact(words).replace(|letter| letter == '\t' || text::is_unsafe(letter), " ");
    match plain.chars().count() {
        count if count <= longest => plain.trim_end().to_owned(),
        _ => plain.chars().take(longest - 3).chain("...".chars()).collect(),
    }
}

/// The comment above a test, without its marker.
pub fn comment(mutant: &Mutant, longest: usize) -> String {
    let name = super::naming::function_of(mutant);
    let edit = mutant.description.replace(&format!("body of '{name}'"), "its body");
    let comment = |function: &str| format!("Kills a mutant of {function}: {edit}");
    one_line(
        &Some(comment(&mutant.function)).filter(|it| it.len() <= longest).unwrap_or_else(|| comment(name)),
        longest,
    )
}

/// For an input that tells a mutant apart, and whose test is not offered.
pub fn refused(code: &str, original: &str, mutated: &str, why: &str) -> String {
    let [original, mutated] = [original, mutated].map(|value| one_line(value, LONGEST_VALUE));
    let code = one_line(code.trim(), LONGEST_CODE);
    format!("`{code}` gives {original}, and with the mutant {mutated}. Its test is not offered: {why}")
}

pub const TOO_LONG: &str = "the value is too long to read in a test";
pub const ERROR_TEXT: &str = "it would pin the wording of an error";
pub const DEBUG_TEXT: &str = "it could compare only `Debug` text";
pub const UNPROVED: &str =
    "as written, it did not build without warnings, or did not pass on the code and fail on the mutant";
pub const NO_OTHER_RESULT: &str =
    "the search ran it, and no input that it tried gave another result; that does not make it equivalent";
pub const NO_ASSERTION: &str = "it would have nothing to assert";
pub const HASH_VALUE: &str = "a test would have to pin a hash, which may change with the toolchain";
