//! What long work tells whoever is watching.

use super::{Judged, Report};

#[derive(Clone, Debug)]
pub enum Event {
    /// A phase begins. `total` is its number of steps, where that is known.
    Phase {
        name: String,
        total: Option<usize>,
    },
    /// One step of the current phase is done.
    Step,
    Warning(String),
    /// A test has just killed the mutant with this id. The kill is withdrawn if that test proves flaky.
    Killed(String),
    /// These verdicts have been reached. Secrets in them are not yet hidden.
    Judged(Vec<Judged>),
    /// A report on some functions that have gaps, while other mutants are still being judged.
    Found(Box<Report>),
}

/// Receives events, from any thread.
pub type Progress<'a> = &'a (dyn Fn(Event) + Sync);
