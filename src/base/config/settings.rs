//! Everything that a run may be told.

use std::time::Duration;

use camino::Utf8PathBuf;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::model::{FailOn, Noise, Operator, Shard, Tier};

pub const DEFAULT_THRESHOLD: f64 = 80.0;

#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// The git top level; outside git, the Cargo workspace root or the current folder. Absolute, with links resolved.
    pub root: Utf8PathBuf,
    /// Where the command was started. Absolute, with links resolved.
    pub current_dir: Utf8PathBuf,
    /// The user's own checkout, if `root` is that of a pushed commit in the cache.
    pub users_root: Option<Utf8PathBuf>,
    pub cache_dir: Utf8PathBuf,
    /// The folders whose config files were read.
    pub config_folders: Vec<Utf8PathBuf>,
    pub selection: Selection,
    pub cargo: CargoOptions,
    /// Empty means that the repository decides.
    pub languages: Vec<LanguageName>,
    pub python: PythonOptions,
    pub run: RunOptions,
    pub scans: ScanOptions,
    pub heal: HealOptions,
    pub review: ReviewOptions,
    pub threshold: f64,
    pub fail_on: Vec<FailOn>,
    pub offline: bool,
}

/// Which lines and mutants a run is about.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub base: Option<String>,
    /// As typed: relative to the current folder.
    pub files: Vec<Utf8PathBuf>,
    pub full_repo: bool,
    /// From the last commit that a remote has.
    pub unpushed: bool,
    /// Globs, matched against paths from the root.
    pub exclude: Vec<String>,
    /// The globs of cargo-mutants' config. Their files are not mutated, but are still scanned.
    pub exclude_from_mutation: Vec<String>,
    /// Regular expressions, matched against the names of mutants.
    pub exclude_re: Vec<String>,
    pub disabled_filters: Vec<Noise>,
    /// Empty means every family.
    pub operators: Vec<Operator>,
    /// Id prefixes. These are looked for in the whole repository.
    pub mutants: Vec<String>,
    /// `mutants` are what the last run missed, so some may be gone.
    pub are_survivors: bool,
    pub shard: Option<Shard>,
}

#[derive(Clone, Debug, Default)]
pub struct CargoOptions {
    /// Absolute.
    pub manifest_path: Option<Utf8PathBuf>,
    pub packages: Vec<String>,
    pub workspace: bool,
    pub features: Vec<String>,
    pub all_features: bool,
    pub no_default_features: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum LanguageName {
    Rust,
    Python,
}

#[derive(Clone, Debug, Default)]
pub struct PythonOptions {
    /// A path, or a name to look for on `PATH`.
    pub interpreter: Option<Utf8PathBuf>,
    /// Whether a `pyproject.toml` has a `[tool.deployproof]` table.
    pub is_configured: bool,
}

/// How mutants are judged.
#[derive(Clone, Debug)]
pub struct RunOptions {
    pub tier: Tier,
    /// Test files, folders, target names or name filters.
    pub tests: Vec<String>,
    /// The verified tier's command and arguments. Empty means `cargo test`.
    pub test_command: Vec<String>,
    pub workers: usize,
    pub timeout: Duration,
    pub memory_limit_mb: u64,
    /// The folders outside the sandbox that tests may write to. Absolute.
    pub writable: Vec<Utf8PathBuf>,
    /// Whether changed code behind a feature gets a second build with that feature.
    pub auto_features: bool,
    pub cache: bool,
    pub prune: bool,
    pub accept_lost_kills: bool,
    /// The time for the whole check.
    pub budget: Option<Duration>,
    pub fail_fast: bool,
}

impl RunOptions {
    pub fn has_own_command(&self) -> bool {
        !self.test_command.is_empty() && self.test_command != ["cargo", "test"]
    }
}

impl Default for RunOptions {
    fn default() -> RunOptions {
        RunOptions {
            tier: Tier::Fast,
            tests: Vec::new(),
            test_command: Vec::new(),
            workers: std::thread::available_parallelism().map_or(1, |cores| cores.get().min(8)),
            timeout: Duration::from_secs(10),
            memory_limit_mb: 1024,
            writable: Vec::new(),
            auto_features: true,
            cache: true,
            prune: true,
            accept_lost_kills: false,
            budget: None,
            fail_fast: false,
        }
    }
}

#[derive(Clone, Debug)]
pub struct ScanOptions {
    pub secrets: bool,
    pub history_secrets: bool,
    pub symlinks: bool,
    pub dependencies: bool,
    pub advisories: bool,
    pub sast: bool,
    pub mocks: bool,
    pub control_flow: bool,
    pub strict_mocks: bool,
    pub strict_error_handling: bool,
    /// Whether "not checked" fails the gate.
    pub strict: bool,
    /// For all the requests to one service.
    pub lookup_timeout: Duration,
    pub history_depth: usize,
    /// Absolute.
    pub advisory_db: Option<Utf8PathBuf>,
    /// Fingerprints of findings that the project accepts.
    pub accepted_findings: Vec<String>,
}

impl Default for ScanOptions {
    fn default() -> ScanOptions {
        ScanOptions {
            secrets: true,
            history_secrets: true,
            symlinks: true,
            dependencies: true,
            advisories: true,
            sast: true,
            mocks: true,
            control_flow: true,
            strict_mocks: false,
            strict_error_handling: false,
            strict: false,
            // OSV aims to answer 95% of batches within 6 seconds; further pages and the details come after that.
            lookup_timeout: Duration::from_secs(20),
            history_depth: 50,
            advisory_db: None,
            accepted_findings: Vec::new(),
        }
    }
}

/// Where tests for survivors go when no file is named.
pub const HEALED_TESTS: &str = "tests/test_deployproof_healed.rs";

/// What to do about tests for survivors.
#[derive(Clone, Debug)]
pub struct HealOptions {
    /// Show them.
    pub suggest: bool,
    /// Append them to this file, from the root.
    pub write_to: Option<Utf8PathBuf>,
    /// Ask about each one.
    pub interactive: bool,
    /// The longest that the search for them may run.
    pub budget: Duration,
}

impl Default for HealOptions {
    fn default() -> HealOptions {
        HealOptions { suggest: false, write_to: None, interactive: false, budget: Duration::from_secs(20) }
    }
}

#[derive(Clone, Debug, Default)]
pub struct ReviewOptions {
    /// Globs, matched against paths from the root.
    pub requirements: Vec<String>,
    pub allow_self_review: bool,
}

impl Settings {
    /// The defaults, for a run started at `root`.
    pub fn new(root: Utf8PathBuf, cache_dir: Utf8PathBuf) -> Settings {
        let (current_dir, config_folders) = (root.clone(), vec![root.clone()]);
        Settings { root, current_dir, cache_dir, config_folders, threshold: DEFAULT_THRESHOLD, ..Settings::default() }
    }
}

impl Selection {
    /// The globs of all files that are not mutated.
    pub fn all_excludes(&self) -> Vec<String> {
        [&self.exclude[..], &self.exclude_from_mutation].concat()
    }
}

impl CargoOptions {
    /// The feature flags, as Cargo takes them.
    pub fn feature_arguments(&self) -> Vec<String> {
        let mut arguments: Vec<String> = self.features.iter().map(|name| format!("--features={name}")).collect();
        arguments.extend(self.all_features.then(|| "--all-features".to_owned()));
        arguments.extend(self.no_default_features.then(|| "--no-default-features".to_owned()));
        arguments
    }
}
