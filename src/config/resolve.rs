//! Lays flags over config files over defaults, key by key.

use std::time::Duration;

use anyhow::{Context, Result};
use camino::Utf8PathBuf;

use super::keys::Keys;
use super::settings::Settings;
use crate::model::{Shard, Tier};

/// What the command line and the environment say.
#[derive(Clone, Debug, Default)]
pub struct Given {
    /// The flags that a config file could stand in for.
    pub keys: Keys,
    pub base: Option<String>,
    pub files: Vec<Utf8PathBuf>,
    pub full_repo: bool,
    pub mutants: Vec<String>,
    pub shard: Option<Shard>,
    pub manifest_path: Option<Utf8PathBuf>,
    pub packages: Vec<String>,
    pub workspace: bool,
    pub tier: Tier,
    pub no_cache: bool,
    pub no_prune: bool,
    pub accept_lost_kills: bool,
    pub suggest_tests: bool,
    pub cache_dir: Option<Utf8PathBuf>,
}

pub struct Resolved {
    pub settings: Settings,
    pub warnings: Vec<String>,
}

pub fn resolve(root: Utf8PathBuf, current_dir: Utf8PathBuf, mut given: Given) -> Result<Resolved> {
    let cache_dir: Utf8PathBuf = match &given.cache_dir {
        Some(folder) => current_dir.join(folder),
        None => default_cache_dir()?,
    };
    given.keys.advisory_db = given.keys.advisory_db.map(|folder| current_dir.join(folder));
    let mut settings = Settings { current_dir, ..Settings::new(root, cache_dir) };
    apply_keys(&mut settings, given.keys.clone());
    apply_flags(&mut settings, given);
    Ok(Resolved { settings, warnings: Vec::new() })
}

fn default_cache_dir() -> Result<Utf8PathBuf> {
    let folder = dirs::cache_dir().context("this user has no cache folder; set DEPLOYPROOF_CACHE_DIR")?;
    Ok(Utf8PathBuf::try_from(folder)?.join("deployproof"))
}

fn apply_flags(settings: &mut Settings, given: Given) {
    let Settings { selection, cargo, run, heal, .. } = settings;
    selection.base = given.base;
    selection.files = given.files;
    selection.full_repo = given.full_repo;
    selection.mutants = given.mutants;
    selection.shard = given.shard;
    cargo.manifest_path = given.manifest_path;
    cargo.packages = given.packages;
    cargo.workspace = given.workspace;
    run.tier = given.tier;
    run.cache = !given.no_cache;
    run.prune = !given.no_prune;
    run.accept_lost_kills = given.accept_lost_kills;
    heal.suggest = given.suggest_tests;
}

fn apply_keys(settings: &mut Settings, keys: Keys) {
    fn set<T>(setting: &mut T, value: Option<T>) {
        if let Some(value) = value {
            *setting = value;
        }
    }
    let Settings { root, selection, cargo, run, scans, heal, review, threshold, offline, .. } = settings;
    set(threshold, keys.threshold.map(|percent| percent.0));
    set(offline, keys.offline);
    set(&mut selection.exclude, keys.exclude);
    set(&mut selection.operators, keys.operators);
    set(&mut cargo.features, keys.features.as_deref().map(feature_names));
    set(&mut cargo.all_features, keys.all_features);
    set(&mut cargo.no_default_features, keys.no_default_features);
    set(&mut run.timeout, keys.timeout.map(|seconds| Duration::from_secs_f64(seconds.0)));
    set(&mut run.workers, keys.workers.map(|count| usize::try_from(count).unwrap_or(1).max(1)));
    set(&mut run.memory_limit_mb, keys.memory_limit_mb.map(|megabytes| megabytes.0));
    set(&mut run.tests, keys.tests);
    set(&mut run.test_command, keys.test_command.map(|command| command.0));
    set(&mut scans.secrets, keys.secrets_scanning);
    set(&mut scans.symlinks, keys.symlink_scanning);
    set(&mut scans.dependencies, keys.dependency_scanning);
    set(&mut scans.sast, keys.sast_scanning);
    set(&mut scans.history_secrets, keys.history_secrets_scanning);
    set(&mut scans.advisories, keys.cve_scanning);
    set(&mut scans.strict_mocks, keys.strict_mocks);
    set(&mut scans.strict_error_handling, keys.strict_error_handling);
    set(&mut scans.history_depth, keys.history_depth);
    set(&mut scans.advisory_db, keys.advisory_db.map(|folder| Some(root.join(folder))));
    set(&mut scans.accepted_findings, keys.accepted_findings);
    set(&mut heal.write_to, keys.generate_tests.map(Some));
    set(&mut heal.interactive, keys.interactive);
    set(&mut review.requirements, keys.requirements);
    set(&mut review.allow_self_review, keys.allow_self_review);
}

/// Sorted and once each, so that two ways to write one set of features count as the same analyzer.
fn feature_names(lists: &[String]) -> Vec<String> {
    let names = lists.iter().flat_map(|list| list.split([',', ' '])).filter(|name| !name.is_empty());
    names.map(str::to_owned).collect::<std::collections::BTreeSet<String>>().into_iter().collect()
}
