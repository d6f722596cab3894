//! Groups of flags that several commands share. A command flattens those it takes, and hands them to `setup`.

use camino::Utf8PathBuf;
use clap::{Args, ValueEnum};

use crate::base::config::{Given, Glob, LanguageName, Megabytes, NamePattern, Percent, Seconds, TestCommand};
use crate::base::model::{FailOn, Operator, Shard, Tier};

/// Flags that bear on `Settings`.
pub trait Flags {
    fn give(&self, given: &mut Given);
}

/// A flag that is absent leaves the key to the config files.
pub fn on(flag: bool) -> Option<bool> {
    flag.then_some(true)
}

fn listed<T: Clone>(values: &[T]) -> Option<Vec<T>> {
    (!values.is_empty()).then(|| values.to_vec())
}

/// Checks a flag's value as a config file's is checked.
fn checked<T: TryFrom<String>>(typed: &str) -> Result<T, T::Error> {
    typed.to_owned().try_into()
}

/// For work that needs only the root and the cache, and that a broken config file must not stop.
pub struct NoConfigFiles;

impl Flags for NoConfigFiles {
    fn give(&self, given: &mut Given) {
        given.no_config_files = true;
    }
}

#[derive(Args, Clone, Debug, Default, PartialEq)]
#[command(next_help_heading = "Scope (by default the uncommitted changes, or else the last commit)")]
pub struct ScopeFlags {
    /// Take what changed since the merge base with this branch, tag or commit
    #[arg(long, value_name = "REF")]
    pub base: Option<String>,
    /// Take what no remote has yet, as the pre-push hook would, with the uncommitted changes
    #[arg(long, conflicts_with_all = ["base", "files", "full_repo"])]
    pub unpushed: bool,
    /// Take these files; needs no git
    #[arg(long, value_name = "PATH", num_args = 1..)]
    pub files: Vec<Utf8PathBuf>,
    /// Take every line, not only those that changed
    #[arg(long)]
    pub full_repo: bool,
    /// Take only the mutant whose id starts with this; may be repeated
    #[arg(long = "mutant", value_name = "ID", value_delimiter = ',')]
    pub mutants: Vec<String>,
    /// Take part K of N of the mutants, counting from 1; `merge` joins the reports
    #[arg(long, value_name = "K/N", value_parser = shard)]
    pub shard: Option<Shard>,
}

impl Flags for ScopeFlags {
    fn give(&self, given: &mut Given) {
        given.base = self.base.clone();
        given.selection.files = self.files.clone();
        (given.selection.full_repo, given.selection.unpushed) = (self.full_repo, self.unpushed);
        given.selection.mutants = self.mutants.clone();
        given.selection.shard = self.shard;
    }
}

fn shard(text: &str) -> Result<Shard, &'static str> {
    let numbers = text.split_once('/').and_then(|(index, count)| index.parse().ok().zip(count.parse().ok()));
    match numbers {
        Some((index, count)) if (1..=count).contains(&index) => Ok(Shard { index, count }),
        _ => Err("expected K/N with K from 1 to N, such as 2/4"),
    }
}

#[derive(Args, Clone, Debug, Default)]
#[command(next_help_heading = "Mutants")]
pub struct MutantFlags {
    /// Leave out files that match this glob, from the repository root; may be repeated
    #[arg(long, value_name = "GLOB", value_parser = checked::<Glob>)]
    pub exclude: Vec<Glob>,
    /// Leave out mutants whose name, as cargo-mutants spells it, matches this regular expression; may be repeated
    #[arg(short = 'E', long, value_name = "REGEX", value_parser = checked::<NamePattern>)]
    pub exclude_re: Vec<NamePattern>,
    /// Use only these operator families, separated by commas
    #[arg(long, value_name = "FAMILY", value_delimiter = ',', num_args = 1.., ignore_case = true)]
    pub operators: Vec<Operator>,
}

impl ValueEnum for Operator {
    fn value_variants<'a>() -> &'a [Operator] {
        Operator::ALL
    }

    fn to_possible_value(&self) -> Option<clap::builder::PossibleValue> {
        Some(self.as_str().into())
    }
}

impl Flags for MutantFlags {
    fn give(&self, given: &mut Given) {
        given.keys.exclude = listed(&self.exclude);
        given.keys.exclude_re = listed(&self.exclude_re);
        given.keys.operators = listed(&self.operators);
    }
}

#[derive(Args, Clone, Debug, Default)]
#[command(next_help_heading = "Project")]
pub struct ProjectFlags {
    /// Mutate only this package; may be repeated
    #[arg(short, long = "package", value_name = "NAME")]
    pub packages: Vec<String>,
    /// Take every member of the workspace
    #[arg(long)]
    pub workspace: bool,
    /// Turn on these features, separated by commas or spaces
    #[arg(short = 'F', long, value_name = "FEATURES")]
    pub features: Vec<String>,
    /// Turn on every feature
    #[arg(long)]
    pub all_features: bool,
    /// Turn off the default features
    #[arg(long)]
    pub no_default_features: bool,
    /// The Cargo.toml of the project
    #[arg(long, value_name = "PATH")]
    pub manifest_path: Option<Utf8PathBuf>,
    /// Mutate and scan these languages [default: rust, or python where there is no Cargo.toml]
    #[arg(long = "language", value_name = "NAME", value_delimiter = ',', ignore_case = true)]
    pub languages: Vec<LanguageName>,
    /// The Python interpreter [default: that of the active environment, of .venv, or on PATH]
    #[arg(long, value_name = "PATH")]
    pub python: Option<Utf8PathBuf>,
    /// Make no network request [env: CARGO_NET_OFFLINE=true]
    #[arg(long)]
    pub offline: bool,
}

impl Flags for ProjectFlags {
    fn give(&self, given: &mut Given) {
        // As in Cargo, --workspace overrules -p.
        given.cargo.packages = if self.workspace { Vec::new() } else { self.packages.clone() };
        given.cargo.workspace = self.workspace;
        given.cargo.manifest_path = self.manifest_path.clone();
        given.keys.features = listed(&self.features);
        given.keys.all_features = on(self.all_features);
        given.keys.no_default_features = on(self.no_default_features);
        given.keys.languages = listed(&self.languages);
        given.keys.python = self.python.clone();
        given.keys.offline = on(self.offline);
    }
}

#[derive(Args, Clone, Debug, Default)]
#[command(next_help_heading = "Running tests")]
pub struct RunFlags {
    /// Give the verified score: make each mutant as a literal edit, and run the real test command
    #[arg(long, value_name = "WHICH", num_args = 0..=1, default_missing_value = "all")]
    pub verify: Option<Verify>,
    /// Run only these test files, folders, test targets or name filters
    #[arg(long, value_name = "TEST", num_args = 1..)]
    pub tests: Vec<String>,
    /// The command that literal edits are tested with [default: cargo test]
    #[arg(long, value_name = "COMMAND")]
    pub test_command: Option<TestCommand>,
    /// How many mutants to test at once [default: the number of cores, at most 8]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    pub workers: Option<i64>,
    /// Neither use nor keep cached verdicts
    #[arg(long)]
    pub no_cache: bool,
    /// Run every test against every mutant, even where it can make no difference
    #[arg(long)]
    pub no_prune: bool,
    #[command(flatten)]
    pub limits: LimitFlags,
}

#[derive(Args, Clone, Debug, Default)]
#[command(next_help_heading = "Running tests")]
pub struct LimitFlags {
    /// The least time that a mutant's tests are given; slow tests get more [default: 10]
    #[arg(long, value_name = "SECONDS", allow_negative_numbers = true)]
    timeout: Option<Seconds>,
    /// The memory that one test may use; a whole command may get more [default: 1024]
    #[arg(long, value_name = "MB", allow_negative_numbers = true)]
    memory_limit: Option<Megabytes>,
    #[command(flatten)]
    cache: CacheFlags,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Verify {
    /// Every mutant
    All,
    /// Only those that the fast check missed or could not judge
    Survivors,
}

impl Flags for RunFlags {
    fn give(&self, given: &mut Given) {
        given.run.tier = match self.verify {
            None => Tier::Fast,
            Some(Verify::All) => Tier::Verified,
            Some(Verify::Survivors) => Tier::VerifiedSurvivors,
        };
        given.run.cache = !self.no_cache;
        given.run.prune = !self.no_prune;
        given.keys.tests = listed(&self.tests);
        given.keys.test_command = self.test_command.clone();
        given.keys.workers = self.workers;
        self.limits.give(given);
    }
}

impl Flags for LimitFlags {
    fn give(&self, given: &mut Given) {
        given.keys.timeout = self.timeout;
        given.keys.memory_limit_mb = self.memory_limit;
        self.cache.give(given);
    }
}

#[derive(Args, Clone, Debug, Default)]
pub struct CacheFlags {
    /// Where sandboxes and verdicts are kept [env: DEPLOYPROOF_CACHE_DIR]
    #[arg(long, value_name = "DIR")]
    pub cache_dir: Option<Utf8PathBuf>,
}

impl Flags for CacheFlags {
    fn give(&self, given: &mut Given) {
        given.cache_dir = self.cache_dir.clone();
    }
}

#[derive(Args, Clone, Debug, Default)]
#[command(next_help_heading = "Gate")]
pub struct GateFlags {
    /// The lowest passing score [default: 80]
    #[arg(long, value_name = "PERCENT", allow_negative_numbers = true)]
    pub threshold: Option<Percent>,
    /// Also fail on these, whatever the score; separated by commas
    #[arg(long, value_name = "WHAT", value_delimiter = ',', ignore_case = true)]
    pub fail_on: Vec<FailOn>,
    /// Fail on new mocks
    #[arg(long)]
    pub strict_mocks: bool,
    /// Fail on swallowed errors and unreachable code
    #[arg(long)]
    pub strict_error_handling: bool,
    /// Fail when a scanner could not check everything, as when a lookup fails
    #[arg(long)]
    pub strict_scans: bool,
    /// Pass even if a changed test no longer kills a mutant that it used to
    #[arg(long)]
    pub accept_lost_kills: bool,
}

impl Flags for GateFlags {
    fn give(&self, given: &mut Given) {
        given.run.accept_lost_kills = self.accept_lost_kills;
        given.keys.threshold = self.threshold;
        given.keys.fail_on = listed(&self.fail_on);
        given.keys.strict_mocks = on(self.strict_mocks);
        given.keys.strict_error_handling = on(self.strict_error_handling);
        given.keys.strict_scans = on(self.strict_scans);
    }
}

#[derive(Args, Clone, Debug, Default)]
#[command(next_help_heading = "Scanners")]
pub struct ScanFlags {
    /// Search this many commits for secrets [default: 50]
    #[arg(long, value_name = "N")]
    pub history_depth: Option<usize>,
    /// Read advisories from this copy of the RustSec database, not from OSV
    #[arg(long, value_name = "DIR")]
    pub advisory_db: Option<Utf8PathBuf>,
    /// How long the crates.io index and OSV may each take to answer [default: 20]
    #[arg(long, value_name = "SECONDS")]
    pub lookup_timeout: Option<Seconds>,
    /// Do not look up advisories
    #[arg(long, overrides_with = "check_cve")]
    pub no_check_cve: bool,
    /// Look up advisories, even if the config turns that off
    #[arg(long)]
    pub check_cve: bool,
    /// Look for unsafe patterns, even if the config turns that off
    #[arg(long)]
    pub sast: bool,
    /// Search history for secrets, even if the config turns that off
    #[arg(long)]
    pub scan_git_history: bool,
}

impl Flags for ScanFlags {
    fn give(&self, given: &mut Given) {
        given.keys.history_depth = self.history_depth;
        given.keys.lookup_timeout = self.lookup_timeout;
        given.keys.advisory_db = self.advisory_db.clone();
        given.keys.cve_scanning = if self.no_check_cve { Some(false) } else { on(self.check_cve) };
        given.keys.sast_scanning = on(self.sast);
        given.keys.history_secrets_scanning = on(self.scan_git_history);
    }
}

#[derive(Args, Clone, Debug, Default)]
#[command(next_help_heading = "Tests for survivors")]
pub struct HealFlags {
    /// Show a proven test under each survivor, and write nothing
    #[arg(long)]
    pub suggest_tests: bool,
    /// Append those tests to this file, from the repository root
    #[arg(long, visible_alias = "heal-tests", value_name = "PATH", num_args = 0..=1)]
    #[arg(default_missing_value = crate::base::config::HEALED_TESTS)]
    pub generate_tests: Option<Utf8PathBuf>,
    /// Ask about each test before appending it
    #[arg(short, long)]
    pub interactive: bool,
    /// How long to search for those tests, builds apart [default: 20]
    #[arg(long, value_name = "SECONDS")]
    pub heal_budget: Option<Seconds>,
}

impl Flags for HealFlags {
    fn give(&self, given: &mut Given) {
        given.heal.suggest = self.suggest_tests;
        given.keys.generate_tests = self.generate_tests.clone();
        given.keys.interactive = on(self.interactive);
        given.keys.heal_budget = self.heal_budget;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_whole_workspace_overrules_a_named_package() {
        for (workspace, kept) in [(false, 1), (true, 0)] {
            let mut given = Given::default();
            ProjectFlags { packages: vec!["core".to_owned()], workspace, ..ProjectFlags::default() }.give(&mut given);
            assert_eq!(given.cargo.packages.len(), kept);
        }
    }

    #[test]
    fn shards_count_from_one() {
        assert_eq!(shard("1/1"), Ok(Shard { index: 1, count: 1 }));
        assert_eq!(shard("2/4"), Ok(Shard { index: 2, count: 4 }));
        for bad in ["0/4", "5/4", "1/0", "2", "a/b", "-1/4", "1/2/3", ""] {
            assert!(shard(bad).is_err(), "{bad}");
        }
    }
}
