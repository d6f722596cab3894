//! Reads each file in scope once, for the scanners that look at text: secrets, risky code, mocks and control flow.

use std::cell::LazyCell;

use anyhow::Result;
use camino::Utf8Path;
use rayon::prelude::*;
use serde_json::json;

use super::code::FileTallies;
use super::source::{self, Source};
use super::tally::Tally;
use super::{EXCLUDED, Subject, fingerprint, repository};
use crate::base::model::{Finding, Scanner, Scans};
use crate::base::text::is_one_of;
use crate::engine::scope::ChangedFile;
use crate::python::is_python;

const ENVIRONMENT_FILE: &str = "Tracked Environment File";
/// An environment file with one of these in its name is meant to be shared, and is judged by its content alone.
const TEMPLATES: &str = "example examples sample template tmpl tpl dist defaults default schema";

pub(super) fn scan(subject: &Subject, with_python: bool) -> Result<Scans> {
    let Subject { settings, scope, .. } = subject;
    let mut all = FileTallies::new(settings);
    let scanned: Vec<_> = scope.files.par_iter().map(|file| scan_file(subject, file, with_python)).collect();
    let repository = LazyCell::new(|| repository(settings).ok());
    for (file, scanned) in scope.files.iter().zip(scanned) {
        let mut own = scanned?;
        if !own.secrets.findings.is_empty()
            && let Some(stored) = repository.as_ref().and_then(|repository| repository.stored_form(&file.path))
        {
            keep_stored_secrets(&mut own.secrets, &settings.root, &file.path, &stored)?;
        }
        all.merge(own);
    }
    Ok(Scans {
        secrets: Some(all.secrets.into_file_scan()),
        sast: Some(all.sast.into_file_scan()),
        mocks: Some(all.mocks.into_strict_scan(settings.scans.strict_mocks)),
        control_flow: Some(all.control_flow.into_strict_scan(settings.scans.strict_error_handling)),
        ..Scans::default()
    })
}

fn scan_file<'a>(subject: &Subject<'a, '_>, file: &ChangedFile, with_python: bool) -> Result<FileTallies<'a>> {
    let Subject { settings, exclusions, .. } = subject;
    let mut tallies = FileTallies::new(settings);
    let is_code = file.path.extension() == Some("rs") || with_python && is_python(&file.path);
    let (for_secrets, for_code) = (tallies.secrets.is_on, is_code && tallies.of_code().next().is_some());
    if !for_secrets && !for_code {
        return Ok(tallies);
    }
    let content =
        if exclusions.excludes(&file.path) { Err(EXCLUDED) } else { source::read(&settings.root, &file.path)? };
    match content.as_deref().map_err(|reason| *reason).and_then(|bytes| source::decode(bytes).ok_or(source::BINARY)) {
        Ok(text) => {
            let source = Source::new(&file.path, &text);
            if for_secrets {
                add_secrets(&source, &mut tallies.secrets);
            }
            if for_code {
                tallies.scan(&source, &file.lines);
            }
        }
        Err(reason) => {
            if for_secrets {
                tallies.secrets.skip(&file.path, reason);
            }
            if for_code {
                tallies.of_code().for_each(|tally| tally.skip(&file.path, reason));
            }
        }
    }
    Ok(tallies)
}

fn add_secrets(source: &Source, tally: &mut Tally) {
    tally.scanned += 1;
    let blank = Finding { file: source.path.to_string(), ..Finding::of(Scanner::Secrets) };
    if is_environment_file(source.path) {
        let name = source.path.file_name().unwrap_or_default();
        let finding = Finding {
            line: Some(1),
            column: Some(1),
            rule: ENVIRONMENT_FILE.to_owned(),
            details: json!({ "redacted_value": name }),
            // Any line of such a file may be a secret that no rule knows.
            snippet: Some(name.to_owned()),
            message: "An environment file is in the repository".to_owned(),
            advice: "Add it to .gitignore, run `git rm --cached` on it, and share a .env.example instead.".to_owned(),
            fingerprint: fingerprint(&[ENVIRONMENT_FILE, source.path.as_str()]),
            ..blank.clone()
        };
        tally.add(finding, source.places([0]).any(|place| place.marked));
    }
    for (secret, place) in source.secret_places() {
        let redacted_value = source.redacted_value(secret);
        let finding = Finding {
            line: Some(place.line),
            column: Some(place.column),
            rule: secret.rule.to_owned(),
            message: format!("{} found: {redacted_value}", secret.rule),
            details: json!({ "redacted_value": redacted_value }),
            snippet: Some(place.snippet),
            advice: "Revoke it, and read it from the environment. If it is no secret, add the comment \
                     `deployproof: allow` to its line."
                .to_owned(),
            fingerprint: secret.fingerprint(source.text),
            ..blank.clone()
        };
        tally.add(finding, place.marked);
    }
}

/// A filter such as git-crypt's keeps secrets out of what git stores, and only that is pushed.
fn keep_stored_secrets(tally: &mut Tally, root: &Utf8Path, path: &Utf8Path, stored: &[u8]) -> Result<()> {
    let content = source::read(root, path)?;
    let Some(text) = content.as_deref().ok().and_then(source::decode) else { return Ok(()) };
    let stored = source::decode(stored).unwrap_or_else(|| String::from_utf8_lossy(stored));
    let secrets = Source::new(path, &text).secrets;
    // By lines, since git may change the line ends within a private key.
    let shows = |part: &str| part.lines().map(str::trim).any(|line| !line.is_empty() && stored.contains(line));
    let hidden = secrets.iter().filter(|secret| !shows(&text[secret.range.clone()]));
    let mut hidden: Vec<String> = hidden.map(|secret| secret.fingerprint(&text)).collect();
    if !shows(&text) {
        hidden.push(fingerprint(&[ENVIRONMENT_FILE, path.as_str()]));
    }
    if tally.findings.extract_if(.., |finding| hidden.contains(&finding.fingerprint)).count() > 0 {
        tally.skip(path, "a filter keeps its secrets out of git");
    }
    Ok(())
}

fn is_environment_file(path: &Utf8Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_ascii_lowercase();
    (name == ".env" || name.starts_with(".env.")) && !name.split('.').any(|part| is_one_of(part, TEMPLATES))
}

#[test]
fn environment_files_count_and_their_templates_do_not() {
    let cases =
        [(".env", true), ("a/.env.local", true), (".ENV", true), (".env.local.example", false), (".envrc", false)];
    for (path, counts) in cases {
        assert_eq!(is_environment_file(path.into()), counts, "{path}");
    }
}
