//! Who wrote a line or a commit, and who is at the keyboard.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::Range;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use git2::{BlameOptions, Signature};
use itertools::Itertools;

use super::repository::explain;
use super::{Commit, Repository};
use crate::base::text::on_one_line;

/// Either part may be empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Person {
    pub name: String,
    pub email: String,
}

impl Person {
    /// From `Name <email>`, a name or an address.
    pub fn parse(text: &str) -> Person {
        let (name, email) = match text.split_once('<') {
            Some((name, rest)) => (name, rest.split('>').next().unwrap_or(rest)),
            None if text.trim().contains('@') && !text.trim().starts_with('@') => ("", text),
            None => (text, ""),
        };
        Person { name: on_one_line(name), email: email.trim().to_owned() }
    }

    fn of(signature: &Signature) -> Person {
        let [name, email] = [signature.name_bytes(), signature.email_bytes()].map(String::from_utf8_lossy);
        Person { name: name.into_owned(), email: email.into_owned() }
    }
}

impl fmt::Display for Person {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match (self.name.as_str(), self.email.as_str()) {
            (only, "") | ("", only) => formatter.write_str(only),
            (name, email) => write!(formatter, "{name} <{email}>"),
        }
    }
}

impl Repository {
    /// Who would be the author of a commit made now.
    pub fn identity(&self) -> Option<Person> {
        self.git.author_from_env().ok().as_ref().map(Person::of)
    }

    /// The person as `.mailmap` names them.
    pub fn mapped(&self, person: &Person) -> Person {
        let name = if person.name.is_empty() { &person.email } else { &person.name };
        let mapped = || self.git.mailmap()?.resolve_signature(&Signature::now(name, &person.email)?);
        mapped().map_or_else(|_| person.clone(), |signature| Person::of(&signature))
    }

    /// The author of a commit, and those whom its message names as co-authors.
    pub fn authors_of(&self, commit: Commit) -> Result<Vec<Person>> {
        let commit = self.git.find_commit(commit)?;
        // Any line counts, since a squash leaves trailers in the middle of a message.
        let message = String::from_utf8_lossy(commit.message_bytes());
        let trailers = message.lines().filter_map(|line| line.split_once(':'));
        let others = trailers.filter(|(key, _)| key.trim().eq_ignore_ascii_case("co-authored-by"));
        Ok([Person::of(&commit.author())].into_iter().chain(others.map(|(_, who)| Person::parse(who))).collect())
    }

    /// The commits that last changed these lines of `text`, which count from 0. `None` stands for uncommitted lines.
    pub fn blame(&self, path: &Utf8Path, text: &str, lines: &[Range<usize>]) -> Result<BTreeSet<Option<Commit>>> {
        let uncommitted = || Ok(BTreeSet::from([None]));
        let Some(head) = self.head()? else { return uncommitted() };
        let Some(committed) = self.read_at(head, path)? else { return uncommitted() };
        let committed = String::from_utf8_lossy(&committed);
        let [old, new] = [&*committed, text].map(|text| text.lines().map(str::trim).collect::<Vec<&str>>());
        let mut origins = vec![None; new.len()];
        for operation in similar::capture_diff_slices(similar::Algorithm::Myers, &old, &new) {
            if let (similar::DiffTag::Equal, from, to) = operation.as_tag_tuple() {
                from.zip(to).for_each(|(from, to)| origins[to] = Some(from));
            }
        }
        // Whoever only re-indented a line did not write it.
        let mut options = BlameOptions::new();
        let blame =
            self.history().blame_file(path.as_std_path(), Some(options.ignore_whitespace(true).newest_commit(head)));
        let blame = blame.map_err(|error| explain(error, &format!("cannot find who wrote {path}")))?;
        let wanted = lines.iter().cloned().flatten().filter_map(|line| origins.get(line));
        Ok(wanted.map(|origin| Some(blame.get_line((*origin)? + 1)?.final_commit_id())).collect())
    }

    /// The commits that `head` has and `base` lacks, without merges.
    pub fn commits_between(&self, base: Option<Commit>, head: Commit) -> Result<Vec<Commit>> {
        let commits: Vec<Commit> = self.walk(head, base.as_slice())?.try_collect()?;
        Ok(commits.into_iter().filter(|&id| self.git.find_commit(id).is_ok_and(|it| it.parent_count() < 2)).collect())
    }

    /// The paths that a commit changed against its first parent.
    pub fn paths_changed_by(&self, commit: Commit) -> Result<Vec<Utf8PathBuf>> {
        let parent = self.git.find_commit(commit)?.parent(0).ok().map(|parent| parent.tree()).transpose()?;
        let diff = self.git.diff_tree_to_tree(parent.as_ref(), Some(&self.tree_of(commit)?), None)?;
        Ok(diff.deltas().filter_map(|delta| Some(delta.new_file().path()?.to_string_lossy().as_ref().into())).collect())
    }
}
