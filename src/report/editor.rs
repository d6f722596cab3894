//! Gaps and lost kills as an editor shows them: a stretch of code, a line about it, and more on hovering.

use super::{gap, markdown, wording};
use crate::base::model::{Mutant, Operator, Report};

pub struct Marker {
    /// The mutant that shows it.
    pub mutant: Mutant,
    /// All that a test would have to kill.
    pub mutant_ids: Vec<String>,
    /// What `accept` takes.
    pub id: String,
    pub is_lost_kill: bool,
    pub message: String,
    /// Markdown.
    pub details: String,
}

pub fn markers(report: &Report) -> Vec<Marker> {
    let testing = &report.mutation_testing;
    let lost_kills = testing.measurement.open_lost_kills().map(|lost| {
        let text = format!("{}\n{}", wording::change(&lost.mutant).join("\n"), wording::LOST_KILL_ADVICE);
        let id = lost.mutant.id.clone();
        Marker {
            is_lost_kill: true,
            ..Marker::of(&lost.mutant, &wording::was_killed_by(lost), &text, vec![id.clone()], id)
        }
    });
    let gaps = gap::shown(testing).into_iter().map(|gap| {
        Marker::of(&gap.lead.mutant, &gap.headline(), &gap.text(), gap.gap.mutants.clone(), gap.gap.id.clone())
    });
    lost_kills.chain(gaps).collect()
}

impl Marker {
    fn of(mutant: &Mutant, headline: &str, text: &str, mutant_ids: Vec<String>, id: String) -> Marker {
        let mut mutant = mutant.clone();
        if mutant.operator == Operator::FunctionBody && mutant.end_line > mutant.line {
            // A whole body underlined would hide the compiler's own marks.
            (mutant.column, mutant.end_line, mutant.end_column) = (1, mutant.line, mutant.column + 1);
        }
        let message = format!("{headline}: {}", mutant.description);
        let details = markdown::fenced("text", text).trim_end().to_owned();
        Marker { mutant, mutant_ids, id, is_lost_kill: false, message, details }
    }
}
