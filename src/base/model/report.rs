//! The JSON document, from which every other format is rendered.
//!
//! In each object the keys shared with the Python DeployProof come first, in its order.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, IntoStaticStr};

use super::{Gap, Measurement, PrunedMutant, Scanner, Scans, SkippedConstruct, TargetFile};

/// Rises when a key is removed or changes its meaning. Adding a key leaves it alone.
pub const REPORT_FORMAT: u32 = 1;

/// Secrets are redacted throughout. That includes a mutant's `replacement` and the tokens in its `identity`;
/// the id can still be checked, since it hashes their digest.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Report {
    /// The release of deployproof that wrote the report.
    pub version: String,
    pub status: ReportStatus,
    /// Why there was nothing to measure, when there was nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    pub summary: Summary,
    pub scope: ScopeSummary,
    pub mutation_testing: MutationTesting,
    #[serde(flatten)]
    pub scans: Scans,
    /// One entry for each check that ran. `status` follows from these.
    pub gates: Vec<Gate>,
    /// The verdict as a sentence.
    pub verdict: String,
    pub format_version: u32,
}

impl Report {
    /// Whether every mutant of the whole repository had its turn.
    pub fn is_full_audit(&self) -> bool {
        let testing = &self.mutation_testing;
        self.scope.origin == Some(ScopeOrigin::FullRepo)
            && self.scope.selected_mutants.is_empty()
            && testing.enabled
            && testing.collection_error.is_none()
            && testing.measurement.shard.is_none()
    }

    pub fn gate(&self, name: GateName) -> Option<&Gate> {
        self.gates.iter().find(|gate| gate.name == name)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "UPPERCASE")]
pub enum ReportStatus {
    Passed,
    Failed,
    /// There is no verdict.
    #[default]
    Error,
}

impl ReportStatus {
    pub fn exit_code(self) -> u8 {
        match self {
            ReportStatus::Passed => 0,
            ReportStatus::Failed => 1,
            ReportStatus::Error => 2,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Gate {
    pub name: GateName,
    pub status: GateStatus,
    /// What was counted, or why nothing was.
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum GateName {
    Mutation,
    LostKills,
    Sast,
    Secrets,
    HistorySecrets,
    Dependencies,
    Advisories,
    Symlinks,
    ControlFlow,
    Mocks,
}

impl From<Scanner> for GateName {
    fn from(scanner: Scanner) -> GateName {
        match scanner {
            Scanner::Symlinks => GateName::Symlinks,
            Scanner::Secrets => GateName::Secrets,
            Scanner::History => GateName::HistorySecrets,
            Scanner::Sast => GateName::Sast,
            Scanner::Dependencies => GateName::Dependencies,
            Scanner::Advisories => GateName::Advisories,
            Scanner::Mocks => GateName::Mocks,
            Scanner::ControlFlow => GateName::ControlFlow,
        }
    }
}

/// In rising order of concern.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "UPPERCASE")]
pub enum GateStatus {
    Passed,
    /// All or part of it was not looked at. That is not the same as clean, and does not fail the gate.
    #[strum(to_string = "NOT CHECKED")]
    NotChecked,
    /// One shard of an audit: `merge` applies the threshold.
    Partial,
    /// There are findings, and none fails the gate.
    Warning,
    Failed,
    Error,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Summary {
    pub target_files_count: usize,
    pub mutation_score: Option<f64>,
    pub collection_error: Option<String>,
    pub threshold: f64,
    pub secrets_found: usize,
    pub symlink_escapes_found: usize,
    pub dependency_findings: DependencySummary,
    pub mock_usages_found: usize,
    pub control_flow_findings: usize,
    pub sast_findings: usize,
    pub history_secrets_found: usize,
    pub cve_advisories_found: usize,
    pub strict_mocks_active: bool,
    pub strict_mocks_triggered: bool,
    pub strict_error_handling_active: bool,
    pub strict_error_handling_triggered: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct DependencySummary {
    pub high_risk: usize,
    pub medium_risk: usize,
    pub ok: usize,
    pub unknown: usize,
    pub unscanned: usize,
}

/// What the run was about.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ScopeSummary {
    pub target_files: Vec<TargetFile>,
    /// Null if the run failed before it had a scope.
    pub origin: Option<ScopeOrigin>,
    /// The argument of `--base`.
    pub base_ref: Option<String>,
    /// The commit that the working tree was compared with.
    pub base_commit: Option<String>,
    /// Files of any kind in scope, deleted ones included.
    pub files_count: usize,
    /// The arguments of `--mutant`.
    pub selected_mutants: Vec<String>,
    pub notices: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ScopeOrigin {
    Files,
    FullRepo,
    Base,
    Uncommitted,
    LastCommit,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct MutationTesting {
    /// 100 x `killed_mutants` / `valid_mutants_count`, to one decimal. Null on an error or if nothing was measured.
    pub score: Option<f64>,
    pub collection_error: Option<String>,
    pub threshold: f64,
    /// The length of `mutants`.
    pub total_mutants: usize,
    /// Killed or timed out.
    pub killed_mutants: usize,
    /// Survived or never reached, and not admitted.
    pub survived_mutants_count: usize,
    pub runner_errors_count: usize,
    pub valid_mutants_count: usize,
    pub duration_seconds: f64,
    pub surviving_mutants: Vec<SurvivingMutant>,
    pub skipped_constructs: Vec<SkippedConstruct>,
    pub pruned_equivalent_count: usize,
    pub pruned_equivalent_mutants: Vec<PrunedMutant>,
    pub synthesized_tests_count: usize,
    pub synthesized_tests: Vec<SynthesizedTest>,
    /// Files with mutants, none of which any test reaches.
    pub untested_files: Vec<String>,
    /// False under `--no-mutation`.
    pub enabled: bool,
    /// Survivors that the ratchet admits. They are left out of the score.
    pub admitted_mutants_count: usize,
    pub unhealed: Vec<Unhealed>,
    /// The survivors in groups, the most serious first. Each of `surviving_mutants` is in exactly one.
    #[serde(default)]
    pub gaps: Vec<Gap>,
    /// What fails the gate whatever the score.
    #[serde(default)]
    pub fail_on: Vec<FailOn>,
    /// Its `error` is always `None` here; read `collection_error`.
    #[serde(flatten)]
    pub measurement: Measurement,
}

/// Something that fails the gate whatever the score.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum FailOn {
    /// Changed code that no test runs
    Uncovered,
    /// Any survivor that is not accepted
    Gap,
    /// Changed code that could not be mutated or was not compiled
    Unmeasured,
}

/// The short form of a missed mutant. `mutants` has the rest, under the same id.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct SurvivingMutant {
    pub file: String,
    pub line: usize,
    pub description: String,
    pub original_code: String,
    pub mutated_code: String,
    pub id: String,
}

/// A test that was proved to pass on the original and fail on a mutant.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SynthesizedTest {
    pub test_name: String,
    pub target_file: String,
    pub target_line: usize,
    pub function_name: String,
    pub strategy: String,
    pub test_code: String,
    /// The file that the test belongs in.
    pub destination: String,
    /// Ids of the mutants that it kills.
    pub kills: Vec<String>,
    /// The test in `destination` that it is a changed copy of, and which it follows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub grown_from: Option<String>,
}

/// A missed mutant for which the search found no test. That does not make it equivalent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Unhealed {
    pub id: String,
    pub reason: String,
}
