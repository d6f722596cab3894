//! Signs, in the text of the functions that a test enters, that it may not do the same thing twice.
//!
//! A hint only adds caution: more runs, or less pruning. It settles no verdict.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct NondeterminismHints {
    pub random: bool,
    pub clock: bool,
    /// Measures or waits for a stretch of time, so load on the machine can fail it.
    pub timing: bool,
    /// Ports and locks, which another test may want at the same moment.
    pub shared: bool,
    pub threads: bool,
    /// Keeps state that another test of its process may see.
    pub global_state: bool,
}

impl NondeterminismHints {
    pub fn join(self, other: NondeterminismHints) -> NondeterminismHints {
        NondeterminismHints {
            random: self.random || other.random,
            clock: self.clock || other.clock,
            timing: self.timing || other.timing,
            shared: self.shared || other.shared,
            threads: self.threads || other.threads,
            global_state: self.global_state || other.global_state,
        }
    }

    /// Whether the scheduler can decide what the test does.
    pub fn depends_on_timing(self) -> bool {
        self.timing || self.threads
    }
}
