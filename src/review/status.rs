//! The static check: what the records say of each requirement today.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use camino::Utf8Path;
use serde::Serialize;

use super::edit::{Action, Edit};
use super::outline::Sources;
use super::probe::Verdict;
use super::record::Record;
use super::requirements::{Requirement, key};
use crate::base::config::Settings;
use crate::base::text::on_one_line;

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "kebab-case")]
pub enum State {
    Killed,
    Stale,
    Vague,
    SelfSupplied,
    Survived,
    Missing,
}

#[derive(Serialize)]
pub struct Standing<'a> {
    #[serde(flatten)]
    pub requirement: &'a Requirement,
    /// The worst state of its criteria.
    pub state: State,
    pub criteria: Vec<Criterion<'a>>,
}

/// The newest record for one criterion.
#[derive(Serialize)]
pub struct Criterion<'a> {
    pub criterion: &'a str,
    pub state: State,
    pub problems: Vec<Problem>,
    #[serde(rename = "record")]
    pub path: &'a Utf8Path,
    #[serde(skip)]
    pub record: &'a Record,
}

#[derive(Serialize)]
pub struct Problem {
    pub state: State,
    pub reason: String,
}

/// `records` are oldest first.
pub fn standings<'a>(settings: &Settings, requirements: &'a [Requirement], records: &'a [Record]) -> Vec<Standing<'a>> {
    let mut newest: HashMap<String, BTreeMap<String, &Record>> = HashMap::new();
    for record in records {
        let criterion = on_one_line(&record.criterion).trim_end_matches('.').to_lowercase();
        newest.entry(key(&record.requirement)).or_default().insert(criterion, record);
    }
    let mut sources = Sources::new(&settings.root);
    let counting = || newest.values().flat_map(BTreeMap::values).map(|record| &record.observation);
    let mutated = counting().flat_map(|seen| &seen.mutation).map(|edit| &edit.file);
    sources.preload(mutated.chain(counting().flat_map(|seen| &seen.tests).map(|test| &test.file)).collect());
    let standing = |requirement: &'a Requirement| {
        let criterion = |record: &'a Record| {
            let problems = problems(settings, requirement, record, &mut sources);
            let state = problems.iter().map(|problem| problem.state).max().unwrap_or(State::Killed);
            Criterion { criterion: &record.criterion, state, problems, path: &record.path, record }
        };
        let criteria: Vec<Criterion> =
            newest.remove(&key(&requirement.id)).unwrap_or_default().into_values().map(criterion).collect();
        let state = criteria.iter().map(|criterion| criterion.state).max().unwrap_or(State::Missing);
        Standing { requirement, state, criteria }
    };
    requirements.iter().map(standing).collect()
}

/// The ids that records name and no requirement has.
pub fn unknown_ids<'a>(requirements: &[Requirement], records: &'a [Record]) -> BTreeSet<&'a str> {
    let known: BTreeSet<String> = requirements.iter().map(|requirement| key(&requirement.id)).collect();
    records.iter().map(|record| record.requirement.as_str()).filter(|id| !known.contains(&key(id))).collect()
}

fn problems(settings: &Settings, requirement: &Requirement, record: &Record, sources: &mut Sources) -> Vec<Problem> {
    let seen = &record.observation;
    let mut problems: Vec<Problem> = Vec::new();
    let mut add = |state: State, reason: String| problems.push(Problem { state, reason });
    if seen.outcome == Some(Verdict::Survived) {
        add(State::Survived, seen.headline());
    }
    if record.self_supplied && !settings.review.allow_self_review {
        add(State::SelfSupplied, format!("{} is an author of the code or of the change", record.reviewer));
    }
    if record.requirement_hash != requirement.hash() {
        add(State::Stale, "the requirement's text has changed".to_owned());
    }
    if let Some(lack) = lack(record) {
        add(State::Vague, format!("the record names no {lack}"));
        return problems;
    }
    let code: Vec<String> = seen.mutation.iter().filter_map(|edit| edit.locate(sources).err()).collect();
    let tests = seen.tests.iter().filter_map(|test| test.locate(sources).err());
    code.into_iter().chain(tests).for_each(|reason| add(State::Stale, reason));
    problems
}

/// What a vague record leaves out.
fn lack(record: &Record) -> Option<&'static str> {
    let seen = &record.observation;
    let is_blank = |text: &str| text.trim().is_empty();
    let has_place = |edit: &Edit| !is_blank(edit.file.as_str()) && edit.line > 0;
    let has_change = |edit: &Edit| edit.action != Action::ChangeLines || edit.before != edit.after || edit.redacted;
    let has_failure = seen.failing_tests.iter().any(|test| !is_blank(&test.name))
        || seen.failure.as_ref().is_some_and(|failure| !is_blank(&failure.status));
    let needs = [
        ("place", !seen.mutation.is_empty() && seen.mutation.iter().all(has_place)),
        ("change", seen.mutation.iter().any(has_change)),
        ("outcome", seen.outcome.is_some()),
        ("failure", has_failure || seen.outcome == Some(Verdict::Survived)),
        ("criterion", !is_blank(&record.criterion)),
        ("reviewer", !is_blank(&record.reviewer)),
    ];
    needs.into_iter().find(|(_, is_met)| !is_met).map(|(need, _)| need)
}
