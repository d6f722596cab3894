//! Which requirements a change touches.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use anyhow::{Context, Result};
use camino::Utf8Path;

use super::outline::{Outline, Sources};
use super::record::Record;
use super::requirements::{self, Requirement, key};
use super::status::Standing;
use crate::base::config::Settings;
use crate::base::paths::EVIDENCE_FOLDER;
use crate::engine::scope::{self, ChangedFile, Lines, Scope};
use crate::system::git::{Commit, Repository};

/// Keeps the requirements whose text, records, probed code or tests changed since `base`, or that a changed line names.
pub fn retain(settings: &Settings, base: &str, standings: &mut Vec<Standing>) -> Result<()> {
    let repository = Repository::discover(&settings.root)?.context("--base needs a git repository; leave it out")?;
    let base = repository.merge_base(base)?;
    let scope = scope::changes_since(settings, base)?;
    let mut change = Change { scope: &scope, repository: &repository, base, sources: Sources::new(&settings.root) };

    let homes: HashSet<&Utf8Path> = standings.iter().map(|standing| standing.requirement.file.as_path()).collect();
    let earlier = change.earlier_texts(&homes)?;
    let is_reworded =
        |now: &Requirement| scope_file(&scope, &now.file).is_some() && earlier.get(&key(&now.id)) != Some(&now.text);
    let named = change.named_ids(&homes);
    standings.retain(|Standing { requirement, criteria, .. }| {
        is_reworded(requirement)
            || named.contains(&key(&requirement.id))
            || criteria.iter().any(|it| scope_file(&scope, it.path).is_some() || change.touches(it.record))
    });
    Ok(())
}

fn scope_file<'a>(scope: &'a Scope, path: &Utf8Path) -> Option<&'a ChangedFile> {
    scope.files.binary_search_by(|file| file.path.as_path().cmp(path)).ok().map(|at| &scope.files[at])
}

struct Change<'a> {
    scope: &'a Scope,
    repository: &'a Repository,
    base: Commit,
    sources: Sources<'a>,
}

impl Change<'_> {
    fn text_at_base(&self, path: &Utf8Path) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.repository.read_at(self.base, path)?.unwrap_or_default()).into_owned())
    }

    /// The text that each requirement had, wherever among the changed files it stood.
    fn earlier_texts(&self, homes: &HashSet<&Utf8Path>) -> Result<HashMap<String, String>> {
        let kept = self.scope.files.iter().filter(|file| homes.contains(file.path.as_path()));
        let deleted = self.scope.deleted.iter().filter(|path| path.extension() == Some("md"));
        let mut texts: HashMap<String, String> = HashMap::new();
        for path in deleted.chain(kept.filter_map(|file| file.old_path.as_ref())) {
            let found = requirements::parse(path, &self.text_at_base(path)?);
            texts.extend(found.into_iter().map(|requirement| (key(&requirement.id), requirement.text)));
        }
        Ok(texts)
    }

    /// The words on changed lines that could be ids, and the ids of deleted records.
    fn named_ids(&mut self, homes: &HashSet<&Utf8Path>) -> HashSet<String> {
        let old_paths = self.scope.files.iter().filter_map(|file| file.old_path.as_ref());
        let records = self.scope.deleted.iter().chain(old_paths).filter(|path| path.starts_with(EVIDENCE_FOLDER));
        let mut ids: HashSet<String> =
            records.filter_map(|path| Some(key(path.file_stem()?.rsplit_once('-')?.0))).collect();
        let is_code =
            |file: &&ChangedFile| !homes.contains(file.path.as_path()) && !file.path.starts_with(EVIDENCE_FOLDER);
        for file in self.scope.files.iter().filter(is_code) {
            let Some(outline) = self.sources.get(&file.path) else { continue };
            let changed = (1..).zip(&outline.lines).filter(|(number, _)| file.lines.touch(*number, *number));
            let words =
                changed.flat_map(|(_, line)| line.text.split(|c: char| !c.is_alphanumeric() && !"-_.".contains(c)));
            let words = words.filter(|word| word.contains(|c: char| c.is_ascii_digit()));
            ids.extend(words.map(|word| word.trim_matches(['.', '-', '_']).to_owned()));
        }
        ids
    }

    fn touches(&mut self, record: &Record) -> bool {
        let seen = &record.observation;
        seen.mutation.iter().any(|edit| self.reaches(&edit.file, |sources| edit.locate(sources).ok()))
            || seen.tests.iter().any(|test| self.reaches(&test.file, |sources| test.locate(sources).ok()))
    }

    /// Whether the change reaches into the definition around the lines that `locate` finds.
    fn reaches(&mut self, path: &Utf8Path, locate: impl Fn(&mut Sources) -> Option<Range<usize>>) -> bool {
        let Some(file) = scope_file(self.scope, path) else {
            let moved = self.scope.files.iter().filter_map(|file| file.old_path.as_ref());
            return self.scope.deleted.iter().chain(moved).any(|gone| gone == path);
        };
        let (Some(lines), Some(now)) =
            (locate(&mut self.sources).filter(|lines| !lines.is_empty()), self.sources.get(path))
        else {
            return true;
        };
        let lines = now.around(lines);
        if file.lines == Lines::All || file.lines.touch(lines.start + 1, lines.end) {
            return true;
        }
        // No line was added there, but one may have been deleted.
        let then = Outline::new(path, &self.text_at_base(path).unwrap_or_default());
        let texts = || now.lines[lines.clone()].iter().map(|line| &line.text);
        let is_same = |&start: &usize| then.lines[start..].iter().take(lines.len()).map(|line| &line.text).eq(texts());
        !then.lines_reading(&now.lines[lines.start].text).iter().any(is_same)
    }
}
