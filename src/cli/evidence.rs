//! `deployproof evidence`: the records of probes, held against the requirements.

use anyhow::{Result, ensure};
use clap::{Args, Subcommand};
use serde_json::{Value, json};

use super::exit::Exit;
use super::flags::LimitFlags;
use super::{output, progress, setup};
use crate::base::config::Settings;
use crate::base::text::{counted, harmless_lines};
use crate::review::probe::{self, Verdict};
use crate::review::requirements::{self, Requirement};
use crate::review::status::{self, Criterion, Standing, State};
use crate::review::{record, render, touched};
use crate::system::process;

#[derive(Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Fail if a requirement's record is missing, survived, self-supplied, vague or stale; runs nothing
    Check(View),
    /// Show the state of every requirement
    List(View),
    /// Print instructions for the reviewer of a requirement
    Prompt {
        /// The requirement's id
        id: String,
    },
    /// Run the newest recorded probe of each criterion again, with its recorded command; writes nothing
    Replay {
        /// Only these requirements
        #[arg(value_name = "ID")]
        ids: Vec<String>,
        #[command(flatten)]
        view: View,
        #[command(flatten)]
        limits: LimitFlags,
    },
}

#[derive(Args)]
struct View {
    /// Only the requirements touched by what changed since the merge base with this branch, tag or commit
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
}

pub fn run(Arguments { action }: Arguments) -> Result<Exit> {
    let settings = match &action {
        Action::Replay { limits, .. } => setup::settings(&[limits])?,
        _ => setup::settings_without_cargo()?,
    };
    let requirements: Vec<Requirement> = requirements::load(&settings)?;
    let records = record::load(&settings.root)?;
    for id in status::unknown_ids(&requirements, &records) {
        output::warn(&harmless_lines(&format!("there are records for {id}, which is no requirement; delete them")));
    }
    let mut standings = status::standings(&settings, &requirements, &records);
    if let Action::Check(view) | Action::List(view) | Action::Replay { view, .. } = &action
        && let Some(base) = &view.base
    {
        touched::retain(&settings, base, &mut standings)?;
    }
    let exit = if standings.iter().all(|it| it.state == State::Killed) { Exit::Passed } else { Exit::Failed };
    match &action {
        Action::Check(view) | Action::List(view) if view.json => exit.print_json(json!({ "requirements": standings })),
        Action::Check(view) => output::print(&render::check(&standings, view.base.as_deref())),
        Action::List(_) => output::print(&render::list(&standings)),
        Action::Prompt { id } => {
            keep(&mut standings, &requirements, std::slice::from_ref(id))?;
            let is_cargo = settings.current_dir.ancestors().any(|folder| folder.join("Cargo.toml").is_file());
            let has_default_command = is_cargo || !settings.run.test_command.is_empty();
            standings.iter().for_each(|it| output::print(&render::prompt(it, &records, has_default_command)));
        }
        Action::Replay { ids, view, .. } => {
            if !ids.is_empty() {
                keep(&mut standings, &requirements, ids)?;
                let lacking = standings.iter().find(|it| it.criteria.is_empty()).map(|it| it.requirement.id.as_str());
                ensure!(lacking.is_none(), "{} has no recorded probe to replay", lacking.unwrap_or_default());
            }
            return replay(&settings, &standings, view.json);
        }
    }
    Ok(if matches!(action, Action::Check(_)) { exit } else { Exit::Passed })
}

fn keep(standings: &mut Vec<Standing>, requirements: &[Requirement], ids: &[String]) -> Result<()> {
    let wanted: Vec<&Requirement> = ids.iter().map(|id| requirements::find(requirements, id)).collect::<Result<_>>()?;
    standings.retain(|standing| wanted.contains(&standing.requirement));
    Ok(())
}

fn replay(settings: &Settings, standings: &[Standing], as_json: bool) -> Result<Exit> {
    let mut exits: Vec<Exit> = Vec::new();
    let mut entries: Vec<Value> = Vec::new();
    for Criterion { record, path, .. } in standings.iter().flat_map(|standing| &standing.criteria) {
        let result = progress::watch(|progress| probe::replay(settings, &record.observation, progress));
        process::check_interrupt()?;
        exits.push(match &result {
            Ok(probed) if probed.observation.outcome == Some(Verdict::Killed) => Exit::Passed,
            Ok(_) => Exit::Failed,
            Err(_) => Exit::NoVerdict,
        });
        if !as_json {
            output::print(&render::replayed(record, &result));
        }
        entries.push(json!({
            "requirement": record.requirement,
            "criterion": record.criterion,
            "record": path,
            "recorded_outcome": record.observation.outcome,
            "probe": result.as_ref().ok(),
            "error": result.as_ref().err().map(|error| format!("{error:#}")),
        }));
    }
    let exit = exits.iter().copied().max().unwrap_or(Exit::Passed);
    if as_json {
        exit.print_json(json!({ "replays": entries }));
    } else {
        let [killed, survived, unknown] = [Exit::Passed, Exit::Failed, Exit::NoVerdict]
            .map(|kind| exits.iter().filter(|exit| **exit == kind).count());
        let all = counted(exits.len(), "probe");
        output::print(&format!("Replayed {all}: {killed} killed, {survived} survived, {unknown} without a verdict.\n"));
    }
    Ok(exit)
}
