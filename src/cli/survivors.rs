//! `check --survivors`: the scope is what the last run missed.

use anyhow::{Context, Result, ensure};
use itertools::Itertools;

use super::{output, publish};
use crate::base::config::Settings;
use crate::base::model::Judged;
use crate::base::text::counted;
use crate::gate::LeftOut;
use crate::languages::Languages;
use crate::pipeline;
use crate::report::json;

/// Narrows `settings` to those mutants. It fails if none of them is left to judge, since that would be no pass.
pub fn select(settings: &mut Settings) -> Result<()> {
    let report = json::read(&publish::last_report(&settings.root)).context("--survivors needs an earlier check")?;
    let (testing, measurement) = (&report.mutation_testing, &report.mutation_testing.measurement);
    let is_open = |it: &&Judged| it.outcome.is_survivor() || LeftOut::of(&it.outcome).is_some_and(LeftOut::is_failure);
    let lost = measurement.open_lost_kills().map(|lost| &lost.mutant);
    let missed = measurement.mutants.iter().filter(is_open).map(|it| &it.mutant);
    let ids = missed.chain(lost).map(|it| it.id.clone()).sorted().dedup().collect_vec();
    ensure!(
        !ids.is_empty() || testing.enabled && testing.collection_error.is_none(),
        "the last run judged no mutant, so its survivors are not known; check without --survivors"
    );
    let count = ids.len();
    // An empty list would choose every mutant.
    settings.selection.mutants = if ids.is_empty() { vec!["none".to_owned()] } else { ids };
    settings.selection.are_survivors = true;
    let (_, plan) = pipeline::plan(settings, &Languages::new(settings))?;
    let gone = count.saturating_sub(plan.mutants.len() + plan.skipped.len());
    let advice = "their code has changed, so check without --survivors";
    ensure!(gone == 0 || gone < count, "none of the last run's survivors exists any more: {advice}");
    if gone > 0 {
        output::warn(&format!("{} of the last run can no longer be found: {advice}", counted(gone, "survivor")));
    }
    Ok(())
}
