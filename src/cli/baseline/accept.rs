//! `deployproof accept`: puts a reason on record for a survivor, a gap or a lost kill. It needs no baseline.

use anyhow::{Context, Result, bail, ensure};

use super::inputs::{self, MeasureFlags, Need};
use super::{print, reason, saved, text};
use crate::base::config::Settings;
use crate::base::model::{Judged, Measurement, MutationTesting, Outcome, Status};
use crate::cli::exit::Exit;
use crate::cli::publish;
use crate::ratchet::{self, Algorithm, Class, Fresh, Grounds, Ledgers, Merges, Mode, Request};
use crate::report::json;

#[derive(clap::Args)]
pub struct Arguments {
    /// The id of a mutant, or of a gap in the last report; a unique start of it will do
    #[arg(value_name = "ID", required = true)]
    ids: Vec<String>,
    /// Why no test should kill it, for whoever reviews it
    #[arg(long, value_name = "TEXT", value_parser = reason)]
    reason: String,
    /// The kind of reason
    #[arg(long, ignore_case = true, default_value = "EXCLUDED")]
    class: Class,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    measure: MeasureFlags,
}

pub fn run(Arguments { ids, reason, class, json, measure }: Arguments) -> Result<Exit> {
    let mut settings = measure.settings()?;
    let before = Ledgers::read(&settings.root, Merges::Refuse)?;
    let base = inputs::base_or_main(&settings, None)?;
    ensure!(
        before.mode(base.as_ref()) == Mode::Plain,
        "the ratchet is in strict mode, where a change cannot accept its own survivors; use `deployproof baseline admit`"
    );
    let fresh = match reported(&settings, &measure, &ids)? {
        Some(mutants) => Fresh::new(Measurement { mutants, complete: true, ..Measurement::default() })?,
        None => {
            settings.selection.mutants = ids.clone();
            measure
                .fresh(&settings, Need::SomeMutants)
                .context("the last report lacks an id, so it was looked for afresh")?
        }
    };
    if let Some(Judged { mutant, .. }) = fresh.mutants.values().find(|judged| !judged.outcome.status.is_missed()) {
        bail!("{} did not survive, so there is nothing to accept", mutant.short_id());
    }
    let ids: Vec<String> = fresh.mutants.keys().cloned().collect();
    let request =
        Request { ids: &ids, files: &[], grounds: Grounds { class, reason }, algorithm: Algorithm::default() };
    let mut after = before.clone();
    let made = ratchet::admit(&mut after, base.as_ref(), &fresh, &request)?;
    let text = text::admissions("Accepted", &made) + "\nTo undo: deployproof baseline revoke ID --reason TEXT";
    Ok(print(saved(&settings, &before, &after, text, serde_json::json!({ "admissions": made }))?, json))
}

/// The mutants that `ids` name in the report of `--from`, or else in the last one. `None` if the last one lacks any.
fn reported(settings: &Settings, measure: &MeasureFlags, ids: &[String]) -> Result<Option<Vec<Judged>>> {
    let report = match &measure.from {
        Some(path) => json::read(path)?,
        None => match json::read(&publish::last_report(&settings.root)) {
            Ok(report) => report,
            Err(_) => return Ok(None),
        },
    };
    let mut mutants: Vec<Judged> = Vec::new();
    for id in ids {
        match (named(&report.mutation_testing, id)?, &measure.from) {
            (Some(found), _) => mutants.extend(found),
            (None, Some(path)) => bail!("no mutant or gap of {path} has an id that starts with {id}"),
            (None, None) => return Ok(None),
        }
    }
    Ok(Some(mutants))
}

/// The mutants of the one gap, or the one mutant, whose id starts with `typed`.
fn named(testing: &MutationTesting, typed: &str) -> Result<Option<Vec<Judged>>> {
    let measurement = &testing.measurement;
    let lost = measurement.lost_kills.iter().map(|lost| &lost.mutant);
    let mutant_ids = measurement.mutants.iter().map(|judged| &judged.mutant).chain(lost).map(|mutant| &mutant.id);
    let ids = mutant_ids.chain(testing.gaps.iter().map(|gap| &gap.id));
    let Some(id) = ratchet::id_starting_with(typed, ids)? else { return Ok(None) };

    let wanted = testing.gaps.iter().find(|gap| gap.id == *id).map_or(std::slice::from_ref(id), |gap| &gap.mutants);
    let mut found: Vec<Judged> =
        measurement.mutants.iter().filter(|it| wanted.contains(&it.mutant.id)).cloned().collect();
    if found.is_empty() {
        // A lost kill need not lie in the changed lines, so the report may know it only as that.
        let lost = measurement.lost_kills.iter().filter(|lost| lost.mutant.id == *id);
        let outcome = || Outcome::new(Status::Survived, None);
        found.extend(lost.map(|lost| Judged { mutant: lost.mutant.clone(), outcome: outcome() }));
    }
    Ok(Some(found))
}
