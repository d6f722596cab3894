//! Reads what the copy of a test printed. Each language's runtime writes these lines.

use std::collections::BTreeMap;

use super::find::{Observation, Observed};
use super::template::{StepKind, Template};

/// Starts each line. Then come, with tabs between: what is said, an index, and two texts in hex.
pub const TAG: &str = "deployproof-copy\t";

#[derive(Clone, Default)]
pub struct Showing {
    /// Only its `seen` is filled in.
    pub observed: Observed,
    /// The step that began last.
    pub last_step: Option<usize>,
    /// The names of types, by slot and by step.
    pub slot_types: BTreeMap<usize, String>,
    pub step_types: BTreeMap<usize, String>,
    /// What only one language says, with the index and the first text.
    pub others: Vec<(String, usize, String)>,
}

impl Showing {
    pub fn read(printed: &str) -> Showing {
        let mut showing = Showing::default();
        for line in printed.lines().filter_map(|line| line.strip_prefix(TAG)) {
            let [what, index, ty, shown] = line.split('\t').collect::<Vec<&str>>()[..] else { continue };
            let (Ok(index), ty) = (index.parse::<usize>(), from_hex(ty)) else { continue };
            match what {
                "step" => showing.last_step = Some(index),
                "slot" => _ = showing.slot_types.insert(index, ty),
                "hides" => _ = showing.step_types.insert(index, ty),
                "holds" | "shows" => {
                    showing.step_types.insert(index, ty.clone());
                    showing
                        .observed
                        .seen
                        .insert(index, Observation { ty, shown: from_hex(shown), holds: what == "holds" });
                }
                _ => showing.others.push((what.to_owned(), index, ty)),
            }
        }
        showing
    }

    /// The name and the type of each variable that was looked at, but not of one that a later one shadows.
    pub fn variables(&self, template: &Template) -> Vec<(String, &str)> {
        let mut variables: Vec<(String, &str)> = Vec::new();
        for (at, ty) in self.step_types.iter().filter(|(at, _)| template.steps[**at].kind == StepKind::View) {
            let name = template.as_written(&template.steps[*at].code);
            variables.retain(|(shadowed, _)| *shadowed != name);
            variables.push((name, ty));
        }
        variables
    }
}

pub fn from_hex(hex: &str) -> String {
    String::from_utf8_lossy(&hex::decode(hex).unwrap_or_default()).into_owned()
}
