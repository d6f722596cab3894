//! What is different from one report to the next, for `--watch`.

use std::collections::HashSet;

use super::gap::{self, ShownGap};
use super::{short, wording};
use crate::base::model::Report;

/// The gaps that `before` had and that are gone, all that is open now, and the verdict.
pub fn render(before: Option<&Report>, now: &Report) -> String {
    let Some(before) = before else { return short::render(now) };
    let (old_gaps, new_gaps) = (gap::all(&before.mutation_testing), gap::all(&now.mutation_testing));
    let ids = |gaps: &[ShownGap]| -> HashSet<String> { gaps.iter().flat_map(|it| it.gap.mutants.clone()).collect() };
    let (was_missed, is_missed) = (ids(&old_gaps), ids(&new_gaps));
    let mutants = now.mutation_testing.measurement.mutants.iter();
    let killed: HashSet<&String> =
        mutants.filter(|it| it.outcome.status.is_detected()).map(|it| &it.mutant.id).collect();
    let line = |label: &str, gap: &ShownGap| {
        short::line(&format!("{label} {}: {}", wording::place(&gap.lead.mutant), gap.headline()))
    };

    let mut text = String::new();
    for gap in old_gaps.iter().filter(|gap| !gap.gap.mutants.iter().any(|id| is_missed.contains(id))) {
        // Its code may have been edited or accepted, or have left the scope.
        text += &line(if gap.gap.mutants.iter().all(|id| killed.contains(id)) { "Closed" } else { "Gone" }, gap);
    }
    for gap in new_gaps.iter().filter(|gap| !gap.gap.mutants.iter().any(|id| was_missed.contains(id))) {
        text += &line("Opened", gap);
    }
    text + &short::render(now)
}
