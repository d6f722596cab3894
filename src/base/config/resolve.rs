//! Lays flags over config files over defaults, key by key.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

use super::keys::{self, Keys};
use super::layers::Layers;
use super::settings::Settings;
use super::values::Seconds;
use super::{cargo_mutants, files};
use crate::base::model::{Shard, Tier};

/// What the command line and the environment say.
#[derive(Clone, Debug, Default)]
pub struct Given {
    /// The flags that a config file could stand in for.
    pub keys: Keys,
    pub base: Option<String>,
    pub files: Vec<Utf8PathBuf>,
    pub full_repo: bool,
    pub unpushed: bool,
    pub mutants: Vec<String>,
    pub shard: Option<Shard>,
    pub manifest_path: Option<Utf8PathBuf>,
    pub packages: Vec<String>,
    pub workspace: bool,
    pub tier: Tier,
    pub no_cache: bool,
    pub no_prune: bool,
    pub accept_lost_kills: bool,
    pub budget: Option<Seconds>,
    pub fail_fast: bool,
    pub suggest_tests: bool,
    pub cache_dir: Option<Utf8PathBuf>,
    pub cargo_is_offline: bool,
    pub no_config_files: bool,
}

pub struct Resolved {
    pub settings: Settings,
    /// For each key that is not at its default: `flag`, a variable's name, or `file:line`.
    pub origins: BTreeMap<String, String>,
    pub warnings: Vec<String>,
}

pub fn resolve(root: Utf8PathBuf, current_dir: Utf8PathBuf, mut given: Given) -> Result<Resolved> {
    let cache_dir: Utf8PathBuf = match &given.cache_dir {
        Some(folder) => current_dir.join(folder).components().collect(),
        None => default_cache_dir()?,
    };
    let start = given.manifest_path.as_deref().and_then(Utf8Path::parent).unwrap_or(&current_dir);
    let config_folders = if given.no_config_files { Vec::new() } else { files::folders(&root, start) };
    given.keys.advisory_db = given.keys.advisory_db.map(|folder| current_dir.join(folder));
    given.keys.python = given.keys.python.map(|typed| keys::program(&current_dir, typed));

    let mut layers = Layers::default();
    layers.add_keys(&given.keys, "flag");
    layers.add_keys(&Keys { offline: given.cargo_is_offline.then_some(true), ..Keys::default() }, "CARGO_NET_OFFLINE");
    for table in files::tables(&root, &config_folders)? {
        layers.add_table(table)?;
    }
    let python_tables = files::pyproject_tables(&root, &config_folders)?;
    let is_python_configured = !python_tables.is_empty();
    for table in python_tables {
        layers.add_table(table)?;
    }
    let has_own_excludes = layers.origins.contains_key("exclude");
    for table in cargo_mutants::tables(&root, &config_folders)? {
        layers.add_table(table)?;
    }

    let mut settings = Settings { current_dir, config_folders, ..Settings::new(root, cache_dir) };
    layers.keys()?.apply_to(&mut settings);
    settings.python.is_configured = is_python_configured;
    (settings.selection.unpushed, settings.run.fail_fast) = (given.unpushed, given.fail_fast);
    settings.run.budget = given.budget.map(|seconds| std::time::Duration::from_secs_f64(seconds.0));
    // Waiting for an answer counts too.
    settings.scans.lookup_timeout =
        settings.scans.lookup_timeout.min(settings.run.budget.map_or(std::time::Duration::MAX, |it| it / 2));
    if !has_own_excludes {
        // Whoever wrote those for cargo-mutants did not mean to hide a secret from the scanners.
        settings.selection.exclude_from_mutation = std::mem::take(&mut settings.selection.exclude);
    }
    apply_flags(&mut settings, given);
    Ok(Resolved { settings, origins: layers.origins, warnings: layers.warnings })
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
