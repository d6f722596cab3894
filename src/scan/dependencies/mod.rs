//! New dependencies that do not exist, are very young, are yanked, or look like a slip for another crate.

mod change;
mod lookalike;
mod python;
mod risks;

use std::collections::HashMap;

use anyhow::Result;
use camino::Utf8PathBuf;
use jiff::Timestamp;

use super::manifest::{Origin, folder_of};
use super::tally::Tally;
use super::{OFFLINE, Subject};
use crate::base::config::Settings;
use crate::base::model::{DependencyScan, FileScan, Severity, UnscannedSource};
use crate::python::Python;
use crate::system::http::index::{self, Answer, Query, Release};
use crate::system::http::{CargoConfig, Client, Registry, pypi};

use change::Newcomer;

type Configs = HashMap<Utf8PathBuf, Result<CargoConfig, String>>;

pub(super) fn scan(subject: &Subject, python: Option<&Python>) -> Result<DependencyScan> {
    let settings = subject.settings;
    let mut tally = Tally::new(settings, settings.scans.dependencies, "dependency_scanning");
    let mut newcomers = if tally.is_on { change::newcomers(subject, &mut tally)? } else { Vec::new() };
    let mut configs: Configs = HashMap::new();
    for newcomer in &mut newcomers {
        let load = || CargoConfig::load(&settings.root.join(folder_of(&newcomer.file)));
        let config = configs.entry(newcomer.file.clone()).or_insert_with(load);
        if config.as_ref().is_ok_and(|config| config.patches(&newcomer.package)) {
            newcomer.origin = Origin::Patched;
        }
    }
    if let Some(python) = python.filter(|_| tally.is_on) {
        newcomers.extend(python::newcomers(subject, python, &mut tally)?);
    }
    let (public, private): (Vec<Newcomer>, Vec<Newcomer>) =
        newcomers.into_iter().partition(|new| new.origin == Origin::CratesIo);

    let mut ok: usize = 0;
    let (crates, packages) = public.split_at(public.partition_point(|it| it.registry == Registry::CratesIo));
    let answers = look_up(settings, &configs, crates).into_iter().chain(look_up_on_pypi(settings, packages));
    for (newcomer, answer) in public.iter().zip(answers) {
        tally.scanned += usize::from(answer.is_ok());
        let reported = tally.findings.len();
        for finding in risks::of(newcomer, &answer, Timestamp::now()) {
            if finding.severity == Severity::Unknown {
                tally.not_checked(answer.as_ref().err().map_or(risks::NO_DATES, String::as_str));
            }
            tally.add(finding, false);
        }
        ok += usize::from(tally.findings.len() == reported);
    }
    let unscanned = |newcomer: Newcomer| {
        let reason = match newcomer.registry {
            Registry::CratesIo => newcomer.origin.reason_unchecked().unwrap_or_default(),
            Registry::PyPi => "from a path, a repository or another index",
        };
        tally.skip(&newcomer.package, reason);
        UnscannedSource {
            source: newcomer.package,
            file: newcomer.file.to_string(),
            line: Some(newcomer.line),
            source_type: newcomer.source_type,
            reason: reason.to_owned(),
        }
    };
    let unscanned_sources: Vec<UnscannedSource> = private.into_iter().map(unscanned).collect();
    let FileScan { clean, findings, coverage, .. } = tally.into_file_scan();
    Ok(DependencyScan { clean, total_scanned: public.len(), findings, unscanned_sources, ok, coverage })
}

/// One answer for each newcomer, from the index that Cargo would use for it.
fn look_up(settings: &Settings, configs: &Configs, newcomers: &[Newcomer]) -> Vec<Answer> {
    let index_of = |newcomer: &Newcomer| match configs[&newcomer.file].as_ref()? {
        config if settings.offline || config.is_offline() => Err(OFFLINE.to_owned()),
        config => config.index(),
    };
    let checks: Vec<_> = newcomers.iter().map(|new| |releases: &[Release]| risks::is_settled(new, releases)).collect();
    let mut answers: Vec<Answer> = Vec::new();
    let (mut places, mut queries): (Vec<usize>, Vec<Query>) = Default::default();
    for (place, (newcomer, settles)) in newcomers.iter().zip(&checks).enumerate() {
        let index = index_of(newcomer);
        // A name that no crate can have is answered without asking.
        answers.push(index.clone().map(|_| None));
        if let Some(index) = index.ok().filter(|_| is_crate_name(&newcomer.package)) {
            places.push(place);
            queries.push(Query { index, name: &newcomer.package, settles });
        }
    }
    let Some(Ok(config)) = places.first().map(|&place| &configs[&newcomers[place].file]) else { return answers };
    let cache = settings.run.cache.then(|| settings.cache_dir.join("index"));
    let found = match Client::new(config, settings.scans.lookup_timeout) {
        Ok(client) => index::look_up(&client, cache.as_deref(), &queries),
        Err(reason) => vec![Err(reason); queries.len()],
    };
    for (place, answer) in places.into_iter().zip(found) {
        answers[place] = answer;
    }
    answers
}

fn look_up_on_pypi(settings: &Settings, newcomers: &[Newcomer]) -> Vec<Answer> {
    let names: Vec<&str> = newcomers.iter().map(|newcomer| newcomer.package.as_str()).collect();
    let client = match settings.offline || names.is_empty() {
        true => Err(OFFLINE.to_owned()),
        false => Client::new(&CargoConfig::default(), settings.scans.lookup_timeout),
    };
    client.map_or_else(|reason| vec![Err(reason); names.len()], |client| pypi::look_up(&client, &names))
}

fn is_crate_name(name: &str) -> bool {
    (1..=64).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}
