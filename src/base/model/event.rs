//! What long work tells whoever is watching.

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    /// A phase begins. `total` is its number of steps, where that is known.
    Phase {
        name: String,
        total: Option<usize>,
    },
    /// One step of the current phase is done.
    Step,
    Warning(String),
}

/// Receives events, from any thread.
pub type Progress<'a> = &'a (dyn Fn(Event) + Sync);
