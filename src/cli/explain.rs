//! `deployproof explain`: how one mutant got its verdict.

use anyhow::{Context, Result, bail};
use clap::Args;

use super::exit::Exit;
use super::flags::RunFlags;
use super::{output, progress, setup};
use crate::base::config::Settings;
use crate::base::model::{Mutant, json_name};
use crate::base::secret::redact;
use crate::base::text::{harmless_lines, quoted};
use crate::engine;
use crate::engine::Planned;
use crate::engine::journal::{History, Journal};
use crate::engine::language::Language;
use crate::engine::run::TestName;
use crate::engine::scope::Overlay;
use crate::languages::Languages;

#[derive(Args)]
#[group(skip)]
pub struct Arguments {
    /// Judge it now, even if an earlier run has left its history
    #[arg(long)]
    again: bool,
    #[command(flatten)]
    mutant: super::show::Arguments,
    #[command(flatten)]
    run: RunFlags,
}

pub fn run(Arguments { again, mutant, run }: Arguments) -> Result<Exit> {
    let mut settings = setup::settings(&[&mutant, &run])?;
    // A saved verdict would leave no history.
    settings.run.cache = false;
    let languages = Languages::new(&settings);
    let (scope, plan) = setup::plan(&settings, &languages)?;
    let mutant = setup::named_mutant(&plan)?;
    let mut history = History::unjudged(plan.skipped.first().map(|skipped| skipped.outcome.clone()));
    if history.outcome.is_none() {
        history = match saved_history(&settings, mutant)?.filter(|_| !again) {
            Some(history) => history,
            None => {
                let planned = Planned { settings: &settings, language: &languages, scope: &scope, plan: &plan };
                if let Some(error) = progress::watch(|progress| engine::measure(planned, progress))?.error {
                    bail!("{error}");
                }
                saved_history(&settings, mutant)?.context("the mutant's history could not be written to the cache")?
            }
        };
    }
    let projects = languages.projects(&scope)?;
    let project = projects.iter().find(|it| it.source(&mutant.file).is_some()).context("the mutant's file is gone")?;
    let usual = project.command_by_hand(mutant, history.outcome.as_ref().and_then(TestName::killer).as_ref());
    let command = quoted(if settings.run.has_own_command() { &settings.run.test_command } else { &usual });
    output::print(&harmless_lines(&redact(&page(mutant, &history, &command))));
    Ok(Exit::Passed)
}

fn saved_history(settings: &Settings, mutant: &Mutant) -> Result<Option<History>> {
    Ok(Journal::read(engine::open_sandbox(settings, &Overlay::new(), &progress::log_phases)?.folder(), &mutant.id))
}

fn page(mutant: &Mutant, history: &History, command: &str) -> String {
    let id = mutant.short_id();
    let mut page = format!("{id} {}:{}: {}\n", mutant.file, mutant.line, mutant.description);
    if let Some(outcome) = &history.outcome {
        let killer = outcome.killed_by.first().map(|test| format!(" by `{test}`")).unwrap_or_default();
        let why = outcome.explanation.as_ref().map(|text| format!(": {text}")).unwrap_or_default();
        page += &format!("Verdict: {}{killer}{why}\n", json_name(outcome.status));
    }
    if let Some(time) = history.time() {
        page += &format!("Judged at {time:.0}; --again judges it anew.\n");
    }
    let mut section = |title: &str, lines: Vec<&str>| {
        if !lines.is_empty() {
            page += &format!("\n{title}:\n  {}\n", lines.join("\n  "));
        }
    };
    section("Which tests were chosen", history.reach.iter().map(String::as_str).collect());
    section("What was run", history.events.iter().map(String::as_str).collect());
    section("What the failing test printed", history.output.iter().flat_map(|output| output.lines()).collect());
    let (apply, undo) =
        (format!("deployproof show {id} > mutant.patch && git apply mutant.patch"), "git apply -R mutant.patch");
    section("To repeat it by hand", vec![&apply, command, undo]);
    page
}
