//! `deployproof probe`: one chosen mutation, and its record.

use anyhow::{Context, Result, ensure};
use camino::Utf8PathBuf;
use clap::{ArgGroup, Args};
use serde::Serialize;

use super::exit::Exit;
use super::flags::{Flags, LimitFlags, ProjectFlags};
use super::{output, progress, setup};
use crate::base::config::{Given, Settings};
use crate::base::model::Mutant;
use crate::languages::Languages;
use crate::review::command::TestCommand;
use crate::review::probe::{self, Probed, Verdict};
use crate::review::record::{Claim, Record};
use crate::review::{Mutation, independence, render, requirements};
use crate::system::git::Repository;

#[derive(Args)]
#[command(group = ArgGroup::new("mutation").required(true), after_help = "Exit codes: 0 killed, 1 survived, 2 no verdict.")]
pub struct Arguments {
    /// Change this file, with --line, --replace and --with
    #[arg(long, group = "mutation", value_name = "FILE", requires_all = ["line", "replace", "with"])]
    file: Option<Utf8PathBuf>,
    /// The line to change, from 1
    #[arg(long, value_name = "N", conflicts_with_all = ["patch", "mutant"])]
    line: Option<usize>,
    /// Text that occurs once on that line
    #[arg(long, value_name = "OLD", allow_hyphen_values = true, conflicts_with_all = ["patch", "mutant"])]
    replace: Option<String>,
    /// The text to put in its place; may be empty
    #[arg(long, value_name = "NEW", allow_hyphen_values = true, conflicts_with_all = ["patch", "mutant"])]
    with: Option<String>,
    /// Apply this unified diff, which may add, change or delete files
    #[arg(long, group = "mutation", value_name = "FILE")]
    patch: Option<Utf8PathBuf>,
    /// Apply the mutant whose id starts with this, from `list` or a report
    #[arg(long, group = "mutation", value_name = "ID")]
    mutant: Option<String>,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
    /// The command that runs the tests [default: cargo test]
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<String>,
    #[command(flatten)]
    record: RecordFlags,
    #[command(flatten)]
    limits: LimitFlags,
    #[command(flatten)]
    cargo: ProjectFlags,
}

#[derive(Args)]
#[command(next_help_heading = "Record")]
struct RecordFlags {
    /// Write a record for this requirement under .deployproof/evidence/
    #[arg(long, value_name = "ID", requires = "criterion")]
    requirement: Option<String>,
    /// The property of the requirement that the mutation breaks
    #[arg(long, value_name = "TEXT", requires = "requirement")]
    criterion: Option<String>,
    /// Who chose the mutation, as a name, an address or "Name <address>" [default: git's identity]
    #[arg(long, value_name = "WHO")]
    reviewer: Option<String>,
    /// What the probe shows, in your words [default: what was broken and what failed]
    #[arg(long, value_name = "TEXT", requires = "requirement")]
    summary: Option<String>,
    /// The change under review is all since the merge base with this [default: uncommitted code, or the last commit]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
}

impl Flags for RecordFlags {
    fn give(&self, given: &mut Given) {
        given.base = self.base.clone();
    }
}

#[derive(Serialize)]
struct Document<'a> {
    version: &'a str,
    status: Option<Verdict>,
    summary: String,
    #[serde(flatten)]
    probed: &'a Probed,
    record: Option<&'a Utf8PathBuf>,
    self_supplied: Option<bool>,
}

pub fn run(arguments: Arguments) -> Result<Exit> {
    let settings = setup::settings(&[&arguments.record, &arguments.limits, &arguments.cargo])?;
    let mutation = mutation(&settings, &arguments)?;
    let command = TestCommand::choose(&settings, &mutation, &arguments.command)?;
    let claim = claim(&settings, &mutation, arguments.record)?;
    let probed = progress::watch(|progress| probe::run(&settings, &mutation, &command, progress))?;

    // The result comes first, so that it is seen even if the record cannot be written.
    if !arguments.json {
        output::print(&render::probe(&probed));
    }
    let record = claim.map(|claim| Record::new(claim, probed.observation.clone()));
    record.iter().try_for_each(|record| record.save(&settings.root))?;
    let status = probed.observation.outcome;
    if arguments.json {
        output::print_json(&Document {
            version: env!("CARGO_PKG_VERSION"),
            status,
            summary: probed.observation.headline(),
            probed: &probed,
            record: record.as_ref().map(|record| &record.path),
            self_supplied: record.as_ref().map(|record| record.self_supplied),
        });
    }
    if let Some(record @ Record { path, .. }) = &record {
        if !arguments.json {
            output::print(&render::recorded(record, settings.review.allow_self_review));
        }
        if Repository::discover(&settings.root)?.is_some_and(|repository| repository.ignores(path.as_std_path())) {
            output::warn(&format!("git ignores {path}, so it would not be committed; correct .gitignore"));
        }
        if status == Some(Verdict::Killed) && record.observation.tests.is_empty() {
            output::warn("found no source for what failed, so a change to the test will not make this record stale");
        }
    }
    Ok(if status == Some(Verdict::Killed) { Exit::Passed } else { Exit::Failed })
}

fn mutation(settings: &Settings, arguments: &Arguments) -> Result<Mutation> {
    match arguments {
        Arguments { file: Some(file), line: Some(line), replace: Some(old), with: Some(new), .. } => {
            Mutation::replace(settings, file, *line, old, new)
        }
        Arguments { patch: Some(patch), .. } => Mutation::from_patch_file(settings, patch),
        Arguments { mutant, .. } => {
            let id = mutant.as_deref().context("give --file, --patch or --mutant")?;
            Mutation::of_mutant(&settings.root, &find_mutant(settings, id)?)
        }
    }
}

fn find_mutant(settings: &Settings, id: &str) -> Result<Mutant> {
    let mut settings = settings.clone();
    // The packages name what to test, and the base whose change it is. Neither says where the mutant lies.
    (settings.selection.mutants, settings.selection.base, settings.cargo.packages) =
        (vec![id.to_owned()], None, Vec::new());
    setup::named_mutant(&setup::plan(&settings, &Languages::new(&settings))?.1).cloned()
}

/// Settles all that a record needs before anything is run.
fn claim(settings: &Settings, mutation: &Mutation, flags: RecordFlags) -> Result<Option<Claim>> {
    let RecordFlags { requirement: Some(id), criterion: Some(criterion), reviewer, summary, .. } = flags else {
        return Ok(None);
    };
    ensure!(!criterion.trim().is_empty(), "--criterion is empty; name the property that the mutation breaks");
    let requirement = requirements::find(&requirements::load(settings)?, &id)?.clone();
    let independence =
        progress::watch(|progress| independence::assess(settings, mutation, reviewer.as_deref(), progress))?;
    Ok(Some(Claim { requirement, criterion, summary, independence }))
}
