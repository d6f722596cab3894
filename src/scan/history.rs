//! Secrets that commits added, whether or not they are still there.

use std::collections::HashSet;

use anyhow::Result;
use camino::Utf8Path;
use itertools::Itertools;
use serde_json::json;

use super::source::{self, Source};
use super::tally::Tally;
use super::{EXCLUDED, Subject, repository};
use crate::base::config::Settings;
use crate::base::model::{FileScan, Finding, HistoryScan, Scanner};
use crate::base::secret::redact;
use crate::engine::scope::Exclusions;
use crate::system::git::{self, Authorship, Commit, FileVersion, Repository};

const ADVICE: &str = "Revoke it: deleting it later leaves it in history. If the commit is not pushed yet, rewrite it. \
    Once it is harmless, add its fingerprint to `accepted_findings`.";

struct Search<'a> {
    settings: &'a Settings,
    repository: Repository,
    exclusions: &'a Exclusions,
    tally: Tally<'a>,
    found: Vec<Finding>,
    /// Fingerprints that a marker accepts in some version, since history cannot be given one afterwards.
    marked: HashSet<String>,
}

pub(super) fn scan(Subject { settings, exclusions, .. }: &Subject) -> Result<HistoryScan> {
    let mut tally = Tally::new(settings, settings.scans.history_secrets, "history_secrets_scanning");
    if tally.is_on
        && let Some(repository) = tally.checked(repository(settings))
    {
        tally = Search { settings, repository, exclusions, tally, found: Vec::new(), marked: HashSet::new() }.run()?;
    }
    let FileScan { clean, files_scanned, findings, coverage } = tally.into_file_scan();
    Ok(HistoryScan { clean, commits_scanned: files_scanned, findings, coverage })
}

impl<'a> Search<'a> {
    fn run(mut self) -> Result<Tally<'a>> {
        let base = self.settings.selection.base.as_ref().map(|name| self.repository.resolve(name)).transpose()?;
        let limit = if base.is_some() { usize::MAX } else { self.settings.scans.history_depth };
        // The commits since a base are being judged, so each must be read. Without a base, older ones are a bonus.
        let judged = self.repository.head()?.zip(base);
        if let Some((head, base)) = judged {
            self.repository.ensure_history(head, &[base])?;
        }
        let commits = self.repository.commits(base, limit)?;
        if limit == 0 {
            self.tally.coverage.required = false;
            self.tally.not_checked("switched off (history_depth is 0)");
        } else if base.is_none() && commits.len() < limit && self.repository.is_shallow() {
            self.tally.not_checked("this clone is shallow; `git fetch --unshallow` brings the older commits");
        }
        for commit in commits {
            match (self.search(commit), judged) {
                (Ok(()), _) => self.tally.scanned += 1,
                (Err(error), Some((head, base))) => return Err(self.repository.unread(error, head, &[base])),
                (Err(_), None) if self.repository.is_partial() => self.tally.not_checked(format!(
                    "this partial clone lacks the files of older commits; `{} -{limit}` fetches them",
                    git::fetch_history("HEAD", &[])
                )),
                (Err(error), None) => self.tally.not_checked(format!("a commit was not searched: {error:#}")),
            }
        }
        let paths: HashSet<String> = self.found.iter().map(|finding| finding.file.clone()).collect();
        for path in paths.iter().map(Utf8Path::new) {
            if let Ok(Ok(content)) = source::read(&self.settings.root, path)
                && let Some(text) = source::decode(&content)
            {
                self.note_markers(&Source::new(path, &text));
            }
        }
        // Oldest first, so that a secret is laid to the commit that first added it.
        let first = self.found.into_iter().rev().unique_by(|it| (it.fingerprint.clone(), it.file.clone()));
        for finding in first.sorted_by_key(|it| (it.file.clone(), it.details["line_in_commit"].as_u64())) {
            let marked = self.marked.contains(&finding.fingerprint);
            self.tally.add(finding, marked);
        }
        Ok(self.tally)
    }

    /// A commit adds a secret if no file that it replaces had it. That needs no diff of lines, and it sees through
    /// merges, renames and moves.
    fn search(&mut self, commit: Commit) -> Result<()> {
        let mut found: Vec<Finding> = Vec::new();
        for FileVersion { path, id } in self.repository.written_by(commit)? {
            if self.exclusions.excludes(&path) {
                self.tally.skip(path, EXCLUDED);
                continue;
            }
            let content = self.repository.content(id, source::LARGEST_FILE)?;
            let Some(text) = content.as_deref().and_then(source::decode) else {
                self.tally.skip(path, if content.is_some() { source::BINARY } else { source::TOO_LARGE });
                continue;
            };
            let source = Source::new(&path, &text);
            self.note_markers(&source);
            found.extend(source.secret_places().map(|(secret, place)| Finding {
                file: path.to_string(),
                rule: secret.rule.to_owned(),
                details: json!({"redacted_value": source.redacted_value(secret), "line_in_commit": place.line}),
                snippet: Some(place.snippet),
                advice: ADVICE.to_owned(),
                fingerprint: secret.fingerprint(&text),
                ..Finding::of(Scanner::History)
            }));
        }
        if found.is_empty() {
            return Ok(());
        }
        let inherited = self.secrets_replaced_by(commit)?;
        let Authorship { author, date, subject } = self.repository.authorship(commit)?;
        found.retain(|finding| !inherited.contains(&finding.fingerprint));
        for mut finding in found.into_iter().rev() {
            finding.details["commit"] = json!(commit.to_string()[..10]);
            finding.details["author"] = json!(redact(&author));
            finding.details["date"] = json!(date);
            finding.details["commit_message"] = json!(redact(&subject));
            self.found.push(finding);
        }
        Ok(())
    }

    fn secrets_replaced_by(&self, commit: Commit) -> Result<HashSet<String>> {
        let mut fingerprints: HashSet<String> = HashSet::new();
        for FileVersion { path, id } in self.repository.replaced_by(commit)? {
            let content = self.repository.content(id, source::LARGEST_FILE)?.unwrap_or_default();
            let text = source::decode(&content).unwrap_or_default();
            fingerprints.extend(Source::new(&path, &text).secrets.iter().map(|secret| secret.fingerprint(&text)));
        }
        Ok(fingerprints)
    }

    fn note_markers(&mut self, source: &Source) {
        let marked = source.secret_places().filter(|(_, place)| place.marked);
        self.marked.extend(marked.map(|(secret, _)| secret.fingerprint(source.text)));
    }
}
