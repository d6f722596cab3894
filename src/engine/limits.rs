//! The one policy for what a run may use: time, steps, memory, file size and the places that it may write to.

use std::time::Duration;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::run::Cost;
use crate::base::config::RunOptions;
use crate::system::process::Limits;
use crate::system::sandbox::Access;

/// A run with a mutant may take this many times as long as one without, if that is more than `--timeout`.
const SLOWDOWN: u32 = 4;
const FILE_SIZE: u64 = 256 << 20;
/// Four times the usual 8 MB, because switches enlarge every frame.
const MAIN_STACK: u64 = 32 << 20;
/// The least step budget, and that for a test whose runs may differ: a few hundredths of a second.
pub const LEAST_STEPS: u64 = 50_000;
const LEAST_STEPS_IF_UNSTEADY: u64 = 2_000_000;
/// At this `Needs::room`, memory and files have no limit.
pub const UNLIMITED_ROOM: u32 = 3;

/// What a test needs beyond the strictest conditions. None of it lets a mutant change a file outside the sandbox.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Needs {
    /// No other test may run meanwhile.
    pub alone: bool,
    /// Runs in the build tree, which paths fixed at compile time lead to, and may write there.
    pub build_tree: bool,
    pub access: Access,
    /// Each step is four times the memory, stack and file size.
    pub room: u32,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Conditions {
    pub needs: Needs,
    /// The cost of the same run with no mutant. `None` for that control run itself.
    pub usual: Option<Cost>,
    /// In place of the time limit that follows from `usual`.
    pub time: Option<Duration>,
    pub steps: Option<u64>,
    /// A failure may be reported without a stack trace, which can take longer to print than the test takes to run.
    pub terse: bool,
    /// It may be a fork of a loaded program. That is quicker, but two such runs have the same layout of memory.
    pub may_fork: bool,
    /// It may open no socket. For tests that we wrote ourselves.
    pub no_network: bool,
    /// Nothing holds the run back but time, as when the user starts it. Never for a run with a mutant.
    pub unconfined: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JobKind {
    /// A test program that we start ourselves.
    Test,
    /// A command that runs many tests, and may start compilers.
    Command,
    Build,
}

impl Needs {
    /// Multiplies a size by the room.
    pub fn scaled(self, bytes: u64) -> u64 {
        bytes.saturating_mul(4u64.pow(self.room))
    }

    /// What it has been given besides running alone, in words. Empty if nothing.
    pub fn grants(self) -> String {
        let access = match self.access {
            Access::Sandbox => None,
            Access::OwnHome => Some("a home folder of its own"),
            Access::Throwaway => Some("a throwaway view of the folders outside its sandbox"),
        };
        let build_tree = self.build_tree.then_some("the shared build tree");
        let room = (self.room > 0).then_some("higher limits on memory, stack or file size");
        [build_tree, access, room].into_iter().flatten().join(" and ")
    }
}

impl Conditions {
    /// Only for code with no mutant in it.
    pub fn as_the_user_runs_it() -> Conditions {
        Conditions { unconfined: true, ..Conditions::default() }
    }

    pub fn control(needs: Needs) -> Conditions {
        Conditions { needs, ..Conditions::default() }
    }

    pub fn following(usual: Cost, needs: Needs) -> Conditions {
        Conditions { needs, usual: Some(usual), ..Conditions::default() }
    }

    pub fn alone_if(mut self, alone: bool) -> Conditions {
        self.needs.alone |= alone;
        self
    }

    pub fn time_limit(&self, kind: JobKind, timeout: Duration) -> Option<Duration> {
        let timeouts =
            |count: u32, least_seconds: u64| timeout.saturating_mul(count).max(Duration::from_secs(least_seconds));
        self.time.or(match (kind, self.usual) {
            (JobKind::Test, None) => Some(timeouts(30, 20)),
            (JobKind::Command, None) => Some(timeouts(360, 0)),
            (JobKind::Build, None) => None,
            // Mutated code that runs inside the compiler can go on for ever.
            (JobKind::Build, Some(usual)) => Some(timeouts(12, 60).max(usual.build * SLOWDOWN)),
            (_, Some(usual)) => Some(timeout.max(usual.time * SLOWDOWN)),
        })
    }

    /// All but the places that may be written.
    pub fn limits(&self, kind: JobKind, options: &RunOptions) -> Limits {
        let is_limited = !self.unconfined && self.needs.room < UNLIMITED_ROOM;
        let limited = |bytes: u64| is_limited.then(|| self.needs.scaled(bytes));
        let memory = limited(options.memory_limit_mb.saturating_mul(1 << 20));
        let time = self.time_limit(kind, options.timeout);
        let mut limits = Limits { time, no_network: self.no_network, ..Limits::default() };
        match kind {
            JobKind::Test => {
                limits.memory_bytes = memory;
                limits.file_bytes = limited(FILE_SIZE);
                limits.stack_bytes = Some(self.needs.scaled(MAIN_STACK));
                // A signal can end any wait, so one that is no longer than usual is left alone.
                limits.deadlock_after = self.usual.map(|usual| usual.time * 3 + Duration::from_millis(25));
            }
            // A limit on reserved memory would break compilers, Node and the JVM, so what they touch is counted.
            JobKind::Command => {
                let allowed = |usual: Cost| memory.map(|memory| memory.max(usual.memory.saturating_mul(2)));
                limits.resident_bytes = self.usual.map_or(Some(u64::MAX), allowed);
                limits.file_bytes = limited(FILE_SIZE);
            }
            JobKind::Build => {}
        }
        limits
    }
}

/// The steps after which a test is suspected of an endless loop. One whose runs may differ gets 100 times those of its
/// control run, or 20 times if it is long.
pub fn step_budget(usual_steps: u64, is_steady: bool, depends_on_timing: bool) -> u64 {
    if is_steady {
        return usual_steps.saturating_mul(4).saturating_add(LEAST_STEPS);
    }
    let budget = usual_steps.saturating_mul(100).min(usual_steps.saturating_mul(20).saturating_add(20_000_000));
    // A thread that spins while it waits takes as many steps as the scheduler lets it.
    budget.max(LEAST_STEPS_IF_UNSTEADY).saturating_mul(if depends_on_timing { 20 } else { 1 })
}
