//! Whether the reviewer wrote the code that the probe breaks, or the change under review.

use std::collections::BTreeSet;
use std::ops::Range;

use anyhow::{Context, Result};
use camino::Utf8Path;

use super::edit::{Action, Edit};
use super::mutation::Mutation;
use crate::base::config::Settings;
use crate::base::model::{Event, Progress};
use crate::base::paths;
use crate::engine::scope::{self};
use crate::system::git::{Commit, Person, Repository};

#[derive(Default)]
pub struct Independence {
    pub(super) reviewer: String,
    pub(super) authors: Vec<String>,
    pub(super) self_supplied: bool,
    pub(super) commit: Option<Commit>,
}

/// `reviewer` is what `--reviewer` gave.
pub fn assess(
    settings: &Settings,
    mutation: &Mutation,
    reviewer: Option<&str>,
    progress: Progress,
) -> Result<Independence> {
    let warn = |message: &str| progress(Event::Warning(message.to_owned()));
    let repository = Repository::discover(&settings.root)?;
    let identity = repository.as_ref().and_then(Repository::identity);
    let reviewer = reviewer.map(Person::parse).or(identity.clone()).filter(|who| *who != Person::default()).context(
        "a record needs its reviewer; give --reviewer \"Name <email>\", or set git's user.name and user.email",
    )?;
    let Some(repository) = repository else {
        warn("this is not a git repository, so the authors are unknown and the reviewer is taken to be independent");
        return Ok(Independence { reviewer: reviewer.to_string(), ..Independence::default() });
    };
    if repository.is_shallow() {
        warn(
            "this clone is shallow, so its oldest commit takes the blame for older lines; run `git fetch --unshallow`",
        );
    }
    let mut commits = under_review(settings, &repository, mutation)?;
    let edits = mutation.edits();
    for change in &mutation.changes {
        let Some(text) = &change.old else { continue };
        let lines = edits.iter().filter(|edit| edit.file == change.path).map(|edit| blamed_lines(edit, text));
        commits.extend(repository.blame(&change.path, text, &lines.collect::<Vec<Range<usize>>>())?);
    }
    let mut written_as: BTreeSet<Person> = BTreeSet::new();
    for commit in commits {
        match (commit, &identity) {
            (Some(commit), _) => written_as.extend(repository.authors_of(commit)?),
            (None, Some(identity)) => _ = written_as.insert(identity.clone()),
            (None, None) => {
                warn("git has no user.name and user.email, so the author of the uncommitted code is unknown")
            }
        }
    }
    let authors: BTreeSet<Person> = written_as.iter().map(|author| repository.mapped(author)).collect();
    let mapped = repository.mapped(&reviewer);
    let is_reviewer = |author: &Person| is_same(&reviewer, author) || is_same(&mapped, author);
    Ok(Independence {
        reviewer: reviewer.to_string(),
        self_supplied: written_as.iter().chain(&authors).any(is_reviewer),
        authors: authors.iter().map(Person::to_string).collect(),
        commit: repository.head()?,
    })
}

fn blamed_lines(edit: &Edit, text: &str) -> Range<usize> {
    match edit.action {
        Action::ChangeLines => edit.line - 1..edit.line - 1 + edit.before.len(),
        _ => 0..text.lines().count(),
    }
}

/// The commits since `--base`; without it, the uncommitted code or else the last commit. `None` is uncommitted work.
fn under_review(settings: &Settings, repository: &Repository, mutation: &Mutation) -> Result<BTreeSet<Option<Commit>>> {
    let Some(head) = repository.head()? else { return Ok(BTreeSet::from([None])) };
    // Notes and patches that lie about in the reviewer's checkout are not code.
    let is_code =
        |path: &Utf8Path| !is_review_work(path) && mutation.paths().any(|own| own.extension() == path.extension());
    let uncommitted = scope::changes_since(settings, head)?;
    let is_dirty =
        uncommitted.files.iter().map(|file| &file.path).chain(&uncommitted.deleted).any(|path| is_code(path));
    let is_authored = |commit: Commit| -> Result<bool> {
        let paths = repository.paths_changed_by(commit)?;
        Ok(paths.is_empty() || !paths.iter().all(|path| is_review_work(path)))
    };
    let mut commits: BTreeSet<Option<Commit>> = is_dirty.then_some(None).into_iter().collect();
    let base = match &settings.selection.base {
        Some(name) => Some(repository.merge_base(name)?),
        None if is_dirty => return Ok(commits),
        None => {
            // A shallow clone has no parent to give, and then all that it holds counts.
            let parent = |commit: Commit| repository.first_parent(commit).ok().flatten();
            let mut last = head;
            while let (false, Some(earlier)) = (is_authored(last)?, parent(last)) {
                last = earlier;
            }
            parent(last)
        }
    };
    for commit in repository.commits_between(base, head)? {
        commits.extend(is_authored(commit)?.then_some(Some(commit)));
    }
    Ok(commits)
}

/// Committing records does not make a reviewer an author.
fn is_review_work(path: &Utf8Path) -> bool {
    path.starts_with(paths::OWN_FOLDER) || matches!(path.extension(), Some("patch" | "diff"))
}

/// One address or one name is enough. A reviewer given by a bare name also matches the user of an address.
fn is_same(reviewer: &Person, author: &Person) -> bool {
    let equal = |left: &str, right: &str| !left.is_empty() && left.to_lowercase() == right.to_lowercase();
    let user = author.email.split('@').next().unwrap_or_default();
    equal(&reviewer.email, &author.email)
        || equal(&reviewer.name, &author.name)
        || (reviewer.email.is_empty() && equal(reviewer.name.trim_start_matches('@'), user))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_author_is_recognised_by_name_or_address() {
        let author = Person::parse("The Author <author@example.invalid>");
        for same in
            ["the  author", "AUTHOR@example.invalid", "Other <author@example.invalid>", "The Author <x@y>", "@author"]
        {
            assert!(is_same(&Person::parse(same), &author), "{same}");
        }
        for other in ["Reviewer", "author@elsewhere.invalid", "Author <reviewer@example.invalid>", ""] {
            assert!(!is_same(&Person::parse(other), &author), "{other}");
        }
    }
}
