//! A mutant as a patch that `git apply` takes.

use similar::TextDiff;

use crate::base::model::Mutant;

/// The mutant as a patch that `git apply` takes at the root. `source` is the text that it was found in.
pub fn patch(mutant: &Mutant, source: &str) -> String {
    let mutated = mutant.apply(source);
    // Only `\n` ends a line for git.
    let [old, new] = [source, &mutated].map(|text| text.split_inclusive('\n').collect::<Vec<&str>>());
    let [from, to] = ["a", "b"].map(|side| quoted(&format!("{side}/{}", mutant.file)));
    let diff = TextDiff::configure().newline_terminated(true).diff_slices(&old, &new);
    diff.unified_diff().header(&from, &to).to_string()
}

/// A path as git writes it in a patch.
fn quoted(path: &str) -> String {
    match path.contains(|character: char| character.is_control() || matches!(character, '"' | '\\')) {
        true => {
            let escape = |byte: u8| {
                if byte.is_ascii_alphanumeric() { char::from(byte).to_string() } else { format!("\\{byte:03o}") }
            };
            format!("\"{}\"", path.bytes().map(escape).collect::<String>())
        }
        false if path.contains(' ') => format!("{path}\t"),
        false => path.to_owned(),
    }
}
