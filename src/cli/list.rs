//! `deployproof list`: the mutants in scope, found without a build.

use anyhow::Result;
use clap::Args;
use itertools::Itertools;
use serde::Serialize;

use super::exit::Exit;
use super::flags::{MutantFlags, ProjectFlags, ScopeFlags};
use super::{output, setup};
use crate::base::config::Settings;
use crate::base::model::{Judged, Mutant, Outcome, Plan, Reason, SkippedConstruct, Status};
use crate::base::secret::redact;
use crate::base::text::{counted, harmless_lines};
use crate::languages::Languages;
use crate::report;

/// More would push the mutants off the screen.
const MOST_CONSTRUCTS: usize = 10;

#[derive(Args)]
pub struct Arguments {
    /// Print one JSON document
    #[arg(long)]
    json: bool,
    /// Also list the mutants that a marker, an exclude or a filter drops, and all code that has none
    #[arg(long)]
    skipped: bool,
    #[command(flatten)]
    scope: ScopeFlags,
    #[command(flatten)]
    mutants: MutantFlags,
    #[command(flatten)]
    cargo: ProjectFlags,
}

#[derive(Serialize)]
struct Listing {
    version: &'static str,
    mutants: Vec<Entry>,
    skipped_constructs: Vec<SkippedConstruct>,
    /// Files whose mutants are missing, and why.
    errors: Vec<String>,
}

/// A mutant has an outcome only if it is skipped.
#[derive(Serialize)]
struct Entry {
    #[serde(flatten)]
    mutant: Mutant,
    status: Option<Status>,
    reason: Option<Reason>,
    killed_by: [String; 0],
    #[serde(skip_serializing_if = "Option::is_none")]
    explanation: Option<String>,
}

pub fn run(arguments: Arguments) -> Result<Exit> {
    let settings = setup::settings(&[&arguments.scope, &arguments.mutants, &arguments.cargo])?;
    let (scope, plan) = setup::plan(&settings, &Languages::new(&settings))?;
    let listing = listing(&settings, plan);
    if arguments.json {
        output::print_json(&listing);
    } else {
        let shown = listing.mutants.iter().filter(|entry| arguments.skipped || entry.status.is_none());
        output::print(&shown.map(line).collect::<String>());
        output::note(&harmless_lines(&summary(&listing, arguments.skipped)));
    }
    scope.notices.iter().for_each(|notice| output::note(&harmless_lines(notice)));
    listing.errors.iter().for_each(|error| output::error(&harmless_lines(error)));
    Ok(if listing.errors.is_empty() { Exit::Passed } else { Exit::NoVerdict })
}

fn listing(settings: &Settings, plan: Plan) -> Listing {
    let entry = |mutant: Mutant, outcome: Option<Outcome>| Entry {
        mutant,
        status: outcome.as_ref().map(|outcome| outcome.status),
        reason: outcome.as_ref().and_then(|outcome| outcome.reason),
        killed_by: [],
        explanation: outcome.and_then(|outcome| outcome.explanation),
    };
    let skipped = plan.skipped.into_iter().map(|Judged { mutant, outcome }| entry(mutant, Some(outcome)));
    let mut mutants: Vec<Entry> = plan.mutants.into_iter().map(|mutant| entry(mutant, None)).chain(skipped).collect();
    mutants.sort_by(|one, other| one.mutant.order().cmp(&other.mutant.order()));
    report::redact_mutants(&settings.root, mutants.iter_mut().map(|entry| &mut entry.mutant).collect());
    let Plan { skipped_constructs, unreadable: errors, .. } = plan;
    Listing { version: env!("CARGO_PKG_VERSION"), mutants, skipped_constructs, errors }
}

fn line(Entry { mutant, explanation, .. }: &Entry) -> String {
    let Mutant { file, line, column, function, description, .. } = mutant;
    let skipped = explanation.as_ref().map(|why| format!(" [skipped: {why}]")).unwrap_or_default();
    let text = format!("{}  {file}:{line}:{column}  {function}: {description}{skipped}", mutant.short_id());
    harmless_lines(&text.replace('\n', "\\n")) + "\n"
}

fn summary(listing: &Listing, shows_skipped: bool) -> String {
    let skipped = listing.mutants.iter().filter_map(|entry| entry.explanation.as_deref()).counts();
    let mut lines: Vec<String> = Vec::new();
    let constructs = &listing.skipped_constructs;
    if shows_skipped || constructs.len() <= MOST_CONSTRUCTS {
        for SkippedConstruct { file, line, construct, reason } in constructs {
            lines.push(redact(&format!("Not mutated: {file}:{line}: {construct}: {reason}")).into_owned());
        }
    } else {
        lines.push(format!("Not mutated: {} macros, functions and files; --skipped lists them", constructs.len()));
    }
    if !skipped.is_empty() {
        let counts = skipped.iter().sorted().map(|(why, count)| format!("{why} ({count})")).join(", ");
        let hint = if shows_skipped { "" } else { "; --skipped lists them" };
        lines.push(format!("Skipped: {counts}{hint}"));
    }
    lines.push(match listing.mutants.iter().filter(|entry| entry.status.is_none()).count() {
        0 => "No mutants in scope.".to_owned(),
        count => format!("{}.", counted(count, "mutant")),
    });
    lines.join("\n")
}
