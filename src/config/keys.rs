//! The keys of a config file. Their comments are the descriptions in the published schema.

use camino::Utf8PathBuf;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::values::{Megabytes, Percent, Seconds, TestCommand};
use crate::model::Operator;

/// Settings for deployproof: `.deployproof.json`, or `[package.metadata.deployproof]` in `Cargo.toml`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(title = "deployproof configuration")]
pub struct Keys {
    /// The lowest passing mutation score, in percent.
    pub threshold: Option<Percent>,
    /// The least time, in seconds, that a mutant's tests are given.
    pub timeout: Option<Seconds>,
    /// How many mutants to test at once. Below 1 means 1.
    pub workers: Option<i64>,
    /// The memory that one test may use, in megabytes.
    pub memory_limit_mb: Option<Megabytes>,
    /// Globs, from the repository root, of files that are neither mutated nor scanned.
    pub exclude: Option<Vec<String>>,
    /// The operator families to use. Empty means all.
    pub operators: Option<Vec<Operator>>,
    /// Cargo features to turn on.
    pub features: Option<Vec<String>>,
    /// Turn on every Cargo feature.
    pub all_features: Option<bool>,
    /// Turn off Cargo's default features.
    pub no_default_features: Option<bool>,
    /// Test files, folders, test targets or name filters to run. Empty means all.
    pub tests: Option<Vec<String>>,
    /// The command that literal edits are tested with.
    pub test_command: Option<TestCommand>,
    /// Make no network request.
    pub offline: Option<bool>,
    /// Look for secrets in the files in scope.
    pub secrets_scanning: Option<bool>,
    /// Look for symbolic links that lead out of the repository.
    pub symlink_scanning: Option<bool>,
    /// Look up new dependencies in the registry.
    pub dependency_scanning: Option<bool>,
    /// Look for unsafe patterns in Rust code.
    pub sast_scanning: Option<bool>,
    /// Look for secrets in git's history.
    pub history_secrets_scanning: Option<bool>,
    /// Look up advisories for locked dependencies.
    pub cve_scanning: Option<bool>,
    /// Fail on new mocks.
    pub strict_mocks: Option<bool>,
    /// Fail on swallowed errors and unreachable code.
    pub strict_error_handling: Option<bool>,
    /// How many commits to search for secrets.
    pub history_depth: Option<usize>,
    /// A local copy of the RustSec database, from the repository root, to read in place of OSV.
    #[schemars(with = "Option<String>")]
    pub advisory_db: Option<Utf8PathBuf>,
    /// Fingerprints of findings that the project accepts.
    pub accepted_findings: Option<Vec<String>>,
    /// The file, from the repository root, that tests for survivors are appended to on every check.
    #[schemars(with = "Option<String>")]
    pub generate_tests: Option<Utf8PathBuf>,
    /// Ask about each test for a survivor before appending it.
    pub interactive: Option<bool>,
    /// Globs, from the repository root, of the Markdown files that hold requirements.
    pub requirements: Option<Vec<String>>,
    /// Let an author's own probe count as evidence, for a project of one.
    pub allow_self_review: Option<bool>,
}
