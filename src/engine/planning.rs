//! Applies the user's selection to the mutants that a language finds.

use std::sync::LazyLock;

use anyhow::{Result, bail};
use camino::Utf8Path;
use regex::{Regex, RegexSet};

use super::scope::{Exclusions, Scope};
use crate::base::config::{CargoOptions, Selection, Settings};
use crate::base::model::{
    Judged, Mutant, Operator, Outcome, Plan, PrunedMutant, Reason, Shard, SkippedConstruct, TargetFile,
};
use crate::base::text::regex;

/// A file of this many lines gets a notice.
const LARGE_FILE_LINES: usize = 300;
/// A mutant for each entry of so long a table of literals would bury the rest, so only its first is mutated.
pub const TABLE_LENGTH: usize = 32;

/// The words in a comment by which authors ask for a line to be left alone.
pub static PRAGMA: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?i-u)pragma:[ \t]*no[ \t-]+mutate|(?:mutmut|cosmic-ray):[ \t]*disable"));

/// What a language found in one file, in source order.
#[derive(Default)]
pub struct Discovery {
    pub mutants: Vec<(Mutant, Option<Dropping>)>,
    pub skipped_constructs: Vec<SkippedConstruct>,
}

/// Why a marker or a filter drops a mutant.
pub struct Dropping {
    pub outcome: Outcome,
    /// The report's category, if the mutant cannot change behaviour.
    pub equivalence: Option<&'static str>,
}

/// What `--exclude-re` matches, given a mutant and the text of its file.
type Naming = fn(&Mutant, &str) -> String;

pub struct Planner<'a> {
    pub selection: &'a Selection,
    exclusions: Exclusions,
    excluded_names: RegexSet,
    name: Naming,
    prefixes: Vec<String>,
    plan: Plan,
    skipped: Vec<(Mutant, Dropping)>,
}

impl<'a> Planner<'a> {
    pub fn new(settings: &'a Settings, name: Naming) -> Result<Planner<'a>> {
        let selection = &settings.selection;
        Ok(Planner {
            selection,
            exclusions: Exclusions::new(settings, &selection.exclude_from_mutation)?,
            excluded_names: RegexSet::new(&selection.exclude_re)?,
            name,
            prefixes: selection.mutants.iter().map(|prefix| prefix.to_ascii_lowercase()).collect(),
            plan: Plan::default(),
            skipped: Vec::new(),
        })
    }

    pub fn wants(&self, operator: Operator, id: &str) -> bool {
        match self.prefixes.is_empty() {
            true => self.selection.operators.is_empty() || self.selection.operators.contains(&operator),
            false => self.prefixes.iter().any(|prefix| id.starts_with(prefix)),
        }
    }

    /// An error says why the file does not parse.
    pub fn add(&mut self, path: &Utf8Path, text: &str, discovery: Result<Discovery, String>) {
        let (is_excluded, takes_all) = (self.exclusions.excludes(path), self.prefixes.is_empty());
        let discovery = match discovery {
            Ok(discovery) if takes_all || !discovery.mutants.is_empty() => discovery,
            Err(error) if takes_all && is_excluded => {
                let reason = format!("it is excluded, and does not parse: {error}");
                return self.plan.skipped_constructs.push(whole_file(path, &reason));
            }
            Err(error) if takes_all => return self.plan.unreadable.push(format!("cannot parse {path}: {error}")),
            _ => return,
        };
        for (mutant, dropping) in discovery.mutants {
            let is_named =
                || !self.excluded_names.is_empty() && self.excluded_names.is_match(&(self.name)(&mutant, text));
            let why = is_excluded.then_some("an exclude pattern matches its file");
            let why = why.or_else(|| is_named().then_some("exclude_re matches its name"));
            let excluded =
                why.map(|why| Dropping { outcome: Outcome::skipped(Reason::Excluded, why), equivalence: None });
            match excluded.or(dropping) {
                Some(dropping) => self.skipped.push((mutant, dropping)),
                None => self.plan.mutants.push(mutant),
            }
        }
        if !is_excluded {
            let loc = text.lines().count();
            self.plan.target_files.push(TargetFile { file: path.to_string(), loc, is_large: loc >= LARGE_FILE_LINES });
            self.plan.skipped_constructs.extend(discovery.skipped_constructs.into_iter().filter(|_| takes_all));
        }
    }

    /// Lists a changed file that is not mutated at all.
    pub fn leave_out(&mut self, path: &Utf8Path, reason: &str) {
        if self.prefixes.is_empty() && !self.exclusions.excludes(path) {
            self.plan.skipped_constructs.push(whole_file(path, reason));
        }
    }

    pub fn finish(self) -> Plan {
        let Planner { mut plan, mut skipped, selection, .. } = self;
        plan.skipped_constructs.sort();
        deal(&mut plan.mutants, selection.shard);
        deal(&mut skipped, selection.shard);
        plan.pruned = skipped.iter().filter_map(|(mutant, why)| Some(pruned(mutant, why.equivalence?))).collect();
        plan.skipped = skipped.into_iter().map(|(mutant, why)| Judged { mutant, outcome: why.outcome }).collect();
        plan
    }
}

/// The settings and scope that give every mutant of `files`, whatever the run's scope, packages and shard.
pub fn for_whole_files(settings: &Settings, files: &[&Utf8Path]) -> (Settings, Scope) {
    let selection = Selection { files: Vec::new(), mutants: Vec::new(), shard: None, ..settings.selection.clone() };
    let settings = Settings { selection, cargo: CargoOptions::default(), ..settings.clone() };
    (settings, Scope::whole_files(files.iter().map(|path| path.to_path_buf())))
}

pub fn whole_file(path: &Utf8Path, reason: &str) -> SkippedConstruct {
    SkippedConstruct { file: path.to_string(), line: 1, construct: "file".to_owned(), reason: reason.to_owned() }
}

/// Fails unless `prefix` names exactly one mutant of `plan`.
pub fn require_one(plan: &Plan, prefix: &str) -> Result<()> {
    let (all, prefix) =
        (plan.mutants.iter().chain(plan.skipped.iter().map(|it| &it.mutant)), prefix.to_ascii_lowercase());
    let matching: Vec<&Mutant> = all.filter(|mutant| mutant.id.starts_with(&prefix)).collect();
    match matching.as_slice() {
        [_] => Ok(()),
        [] => bail!(
            "no mutant has an id that starts with '{prefix}'; its code may have changed. `deployproof list --full-repo` shows the ids"
        ),
        [one, other, ..] => bail!(
            "{} mutants have an id that starts with '{prefix}', such as {} and {}; give more of the id",
            matching.len(),
            one.short_id(),
            other.short_id()
        ),
    }
}

/// Keeps a shard's part. Dealing in turn spreads slow functions over all the shards.
fn deal<T>(items: &mut Vec<T>, shard: Option<Shard>) {
    if let Some(Shard { index, count }) = shard {
        let mut turns = (1..=count).cycle();
        items.retain(|_| turns.next() == Some(index));
    }
}

fn pruned(mutant: &Mutant, category: &str) -> PrunedMutant {
    PrunedMutant {
        file: mutant.file.to_string(),
        line: mutant.line,
        category: category.to_owned(),
        description: mutant.description.clone(),
        original_code: mutant.original_code.clone(),
    }
}
