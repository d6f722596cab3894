//! What one run found out about the mutants in scope, before any gate is applied.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Judged, Mutant, Operator, Status};

/// Rises when a release changes operators, filters, ids or budgets.
pub const ANALYZER_VERSION: u32 = 2;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Measurement {
    pub tier: Tier,
    pub analyzer: Analyzer,
    /// Digest of the measured files, by content. Equal for two checkouts of one commit.
    pub tree: String,
    pub shard: Option<Shard>,
    /// False if a signal or a fault ended the run before every mutant had its turn.
    pub complete: bool,
    /// Why the run was ended before that on purpose. The gate then rules if the rest could not change its verdict.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stopped_by: Option<EarlyStop>,
    /// Verdicts taken from the cache.
    pub reused_verdicts: usize,
    pub tests_count: usize,
    /// There were mutants to judge, and the packages that could notice them have no test.
    pub no_tests: bool,
    /// Tests that needed special handling.
    pub test_notes: Vec<TestNote>,
    /// Anything else that qualifies the verdicts.
    pub notices: Vec<String>,
    pub lost_kills: Vec<LostKill>,
    /// Mutants that the old form of a changed test killed, and that ended in a runner error with today's suite.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unjudged_old_kills: Vec<Judged>,
    pub disagreements: Vec<Disagreement>,
    pub timings: Vec<Timing>,
    pub mutants: Vec<Judged>,
    /// Why there is no score. The report shows it as `collection_error`.
    #[serde(skip)]
    pub error: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum EarlyStop {
    Budget,
    FailFast,
}

/// How the verdicts were reached.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Tier {
    /// One build with every mutant behind a switch.
    #[default]
    Fast,
    /// A literal edit and the project's test command for every mutant.
    Verified,
    /// The fast tier's kills, and a literal edit for the rest.
    VerifiedSurvivors,
}

/// All that decides which mutants exist and how they are judged; not the machine or the worker count.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Analyzer {
    /// Rises when a release changes operators, filters, ids or budgets.
    pub version: u32,
    pub tier: Tier,
    pub operators: Vec<Operator>,
    pub exclude: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub exclude_re: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub disabled_filters: Vec<super::Noise>,
    pub packages: Vec<String>,
    /// Cargo's feature flags.
    pub features: Vec<String>,
    pub tests: Vec<String>,
    pub test_command: Vec<String>,
    pub timeout: f64,
    pub memory_limit_mb: u64,
}

/// Part `index` of `count`, from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Shard {
    pub index: usize,
    pub count: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct TestNote {
    pub package: String,
    pub test: String,
    pub kind: TestNoteKind,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TestNoteKind {
    /// Passes and fails under the same conditions, so it earns no kill.
    Flaky,
    /// Clashes with other tests, so it runs alone.
    Serial,
    /// Uses randomness or the clock, so it is not pruned.
    Unpredictable,
    /// Needs more than the usual confinement allows.
    Widened,
    /// Cannot be used, or was not built.
    SetAside,
}

/// A mutant that the old form of a changed test killed, and that today's suite misses.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LostKill {
    #[serde(flatten)]
    pub mutant: Mutant,
    pub was_killed_by: Vec<String>,
    /// Why the loss does not fail the gate, if it was accepted.
    pub accepted: Option<String>,
}

/// A mutant that one tier detected and the other missed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Disagreement {
    pub id: String,
    pub fast: Status,
    pub verified: Status,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Timing {
    pub phase: String,
    pub seconds: f64,
}

impl Measurement {
    /// The lost kills that nobody has accepted.
    pub fn open_lost_kills(&self) -> impl Iterator<Item = &LostKill> {
        self.lost_kills.iter().filter(|lost| lost.accepted.is_none())
    }
}
