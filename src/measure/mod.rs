//! Takes a plan through sandbox, build and tests to a `Measurement`.

use crate::config::Settings;
use crate::model::{Analyzer, Measurement, Progress};
use crate::mutate::Plan;
use crate::scope::{Project, Scope};

/// Judges the plan's mutants. A suite that does not build or pass is the measurement's `error`.
pub fn measure(_: &Settings, _: &Scope, _: &[Project], _: &Plan, _: Progress) -> Measurement {
    Measurement { error: Some("the engine is not built yet".to_owned()), ..Measurement::default() }
}

/// All in `settings` that decides which mutants exist and how they are judged. Lists of equal meaning are equal.
pub fn analyzer(settings: &Settings) -> Analyzer {
    fn sorted<T: Ord + Clone>(values: &[T]) -> Vec<T> {
        std::collections::BTreeSet::from_iter(values).into_iter().cloned().collect()
    }
    Analyzer {
        version: 1,
        tier: settings.run.tier,
        operators: sorted(&settings.selection.operators),
        exclude: sorted(&settings.selection.exclude),
        packages: sorted(&settings.cargo.packages),
        features: sorted(&settings.cargo.feature_arguments()),
        tests: sorted(&settings.run.tests),
        test_command: settings.run.test_command.clone(),
        timeout: settings.run.timeout.as_secs_f64(),
        memory_limit_mb: settings.run.memory_limit_mb,
    }
}
