//! Takes a plan through sandbox, build and tests to a `Measurement`.

use crate::config::Settings;
use crate::model::{Measurement, Progress};
use crate::mutate::Plan;
use crate::scope::{Project, Scope};

/// Judges the plan's mutants. A suite that does not build or pass is the measurement's `error`.
pub fn measure(_: &Settings, _: &Scope, _: &[Project], _: &Plan, _: Progress) -> Measurement {
    Measurement { error: Some("the engine is not built yet".to_owned()), ..Measurement::default() }
}
