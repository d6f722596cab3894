//! Compares code across renames: what a name used to be, and digests of code that do not depend on it.

use std::collections::HashMap;

use super::Row;
use crate::base::model::{Identity, Mutant, Operator, digest, mutant_id};
use crate::base::text::words;

/// The renames that paired rows give away.
#[derive(Default)]
pub(super) struct Renames<'a> {
    /// The former name of each function, type or module, by its name now.
    names: HashMap<&'a str, &'a str>,
    /// An earlier row of each function, by its file and path now.
    functions: HashMap<(&'a str, &'a str), &'a Row>,
}

impl<'a> Renames<'a> {
    pub fn learn(&mut self, old: &'a Row, new: &'a Row) {
        let is_moved = (&old.file, &old.function) != (&new.file, &new.function);
        if is_moved && self.functions.insert((&new.file, &new.function), old).is_none() {
            for (old, new) in [(&old.function, &new.function), (&old.module, &new.module)] {
                let names = words(new).rev().zip(words(old).rev());
                self.names.extend(names.filter(|(new, old)| new != old));
            }
        }
    }

    fn undo(&self, text: &str) -> String {
        replace_words(text, |word| self.names.get(word).copied())
    }

    pub fn former_edit(&self, Identity { original, replacement, .. }: &Identity) -> String {
        Identity::digest_edit(&self.undo(original), &self.undo(replacement))
    }

    pub fn former_id(&self, row: &Row, former_edit: &str) -> String {
        match self.functions.get(&(row.file.as_str(), row.function.as_str())) {
            Some(old) => mutant_id(&old.file, &old.function, &row.operator, former_edit, row.ordinal),
            None => mutant_id(&row.file, &self.undo(&row.function), &row.operator, former_edit, row.ordinal),
        }
    }

    /// A short digest of the mutant's lines, as they were before these renames. Where the mutant replaces a whole
    /// body it is of that body without the function's own name, by which one that calls itself is recognised.
    pub fn context(&self, mutant: &Mutant) -> String {
        let code: String = if mutant.operator == Operator::FunctionBody {
            let body: String =
                mutant.original_code.chars().skip(mutant.column.saturating_sub(mutant.indent + 1)).collect();
            let body: Vec<&str> = body.lines().filter_map(|line| line.split("//").next()).collect();
            let name = words(&mutant.function).next_back();
            replace_words(
                &body.join("\n"),
                |word| if Some(word) == name { Some("") } else { self.names.get(word).copied() },
            )
        } else {
            mutant.original_code.clone()
        };
        let rustfmt_may_add = |character: char| character.is_whitespace() || matches!(character, ',' | ';' | '{' | '}');
        digest([code.replace(rustfmt_may_add, "")])[..8].to_owned()
    }
}

fn is_separator(character: char) -> bool {
    !character.is_alphanumeric() && character != '_'
}

fn replace_words<'a>(text: &str, replacement: impl Fn(&str) -> Option<&'a str>) -> String {
    let mut replaced = String::with_capacity(text.len());
    for piece in text.split_inclusive(is_separator) {
        let (word, separator) = piece.split_at(piece.trim_end_matches(is_separator).len());
        replaced.extend([replacement(word).unwrap_or(word), separator]);
    }
    replaced
}
