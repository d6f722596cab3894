//! A chosen mutation, as the new contents of the files that it touches.

use anyhow::{Context, Result, bail, ensure};
use camino::{Utf8Path, Utf8PathBuf};

use super::files;
use crate::base::config::Settings;
use crate::base::model::Mutant;
use crate::base::text::line_end;

#[derive(Clone, Debug)]
pub struct Mutation {
    pub(super) changes: Vec<FileChange>,
    /// The id of the mutant that it came from.
    pub(super) mutant: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct FileChange {
    /// From the root, with links resolved.
    pub path: Utf8PathBuf,
    /// `None` where the file does not exist.
    pub old: Option<String>,
    pub new: Option<String>,
    /// What the file's executable bit becomes, if that changes.
    pub executable: Option<bool>,
}

impl Mutation {
    pub(super) fn new(mut changes: Vec<FileChange>) -> Result<Mutation> {
        changes.retain(|change| change.old != change.new || (change.new.is_some() && change.executable.is_some()));
        ensure!(!changes.is_empty(), "the mutation changes nothing");
        Ok(Mutation { changes, mutant: None })
    }

    /// Replaces `old`, which must occur exactly once on the line.
    pub fn replace(settings: &Settings, file: &Utf8Path, line: usize, old: &str, new: &str) -> Result<Mutation> {
        // Reports give paths from the root, and people type them from where they stand.
        let typed = settings.current_dir.join(file);
        let path = files::inside(&settings.root, if typed.exists() { &typed } else { file })?;
        let text = files::read_text(&settings.root.join(&path))?;
        let mutated = replace_on_line(&text, line, old, new).with_context(|| format!("{path}:{line}"))?;
        Mutation::new(vec![FileChange { path, old: Some(text), new: Some(mutated), executable: None }])
    }

    pub fn of_mutant(root: &Utf8Path, mutant: &Mutant) -> Result<Mutation> {
        let text = files::read_text(&root.join(&mutant.file))?;
        ensure!(text.get(mutant.bytes.clone()).is_some(), "{} changed while it was being read", mutant.file);
        let new = Some(mutant.apply(&text));
        let change = FileChange { path: mutant.file.clone(), old: Some(text), new, executable: None };
        Ok(Mutation { mutant: Some(mutant.id.clone()), ..Mutation::new(vec![change])? })
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &Utf8Path> {
        self.changes.iter().map(|change| change.path.as_path())
    }
}

fn replace_on_line(text: &str, number: usize, old: &str, new: &str) -> Result<String> {
    ensure!(!old.is_empty(), "--replace is empty; name the text to replace");
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    let Some(line) = number.checked_sub(1).and_then(|index| lines.get(index)) else {
        bail!("there is no such line; the file has lines 1 to {}", lines.len());
    };
    let shown = format!("{number:>5} | {}", super::redact::shown(line.trim_end()));
    let Some(at) = line.find(old) else {
        let elsewhere = (1..).zip(&lines).filter(|(_, line)| line.contains(old)).map(|(other, _)| other);
        let hint = match elsewhere.min_by_key(|other: &usize| other.abs_diff(number)) {
            Some(other) => format!("; it is on line {other}"),
            None if old.contains('\n') => "; use --patch to change several lines".to_owned(),
            None => String::new(),
        };
        bail!("`{old}` is not on that line{hint}\n{shown}");
    };
    ensure!(
        line.rfind(old) == Some(at),
        "`{old}` is ambiguous: it is on that line more than once; give more of the text around it\n{shown}"
    );
    let start = lines[..number - 1].iter().map(|line| line.len()).sum::<usize>() + at;
    let new = new.replace("\r\n", "\n").replace('\n', line_end(text));
    Ok([&text[..start], &new, &text[start + old.len()..]].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_named_line_changes() {
        assert_eq!(replace_on_line("a < b\r\né < b\r\n", 2, "<", "<=\n").unwrap(), "a < b\r\né <=\r\n b\r\n");
        assert_eq!(replace_on_line("\u{feff}guard();", 1, "guard();", "").unwrap(), "\u{feff}");
    }

    #[test]
    fn absent_or_ambiguous_text_is_an_error_that_shows_the_line() {
        let error = |line, old| replace_on_line("if a === b {\nc\n", line, old, "x").unwrap_err().to_string();
        assert_eq!(error(1, "c"), "`c` is not on that line; it is on line 2\n    1 | if a === b {");
        assert!(error(1, "==").contains("ambiguous") && error(1, "==").ends_with("1 | if a === b {"));
        assert!(error(0, "c").contains("lines 1 to 2") && error(3, "c").contains("lines 1 to 2"));
        assert!(error(1, "").contains("empty"));
    }
}
