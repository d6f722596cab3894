//! Lays flags over config files over defaults, key by key.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

use super::keys::{self, Keys};
use super::layers::Layers;
use super::settings::{CargoOptions, HealOptions, RunOptions, Selection, Settings};
use super::{cargo_mutants, files};

/// What the command line and the environment say.
#[derive(Clone, Debug, Default)]
pub struct Given {
    /// The flags that a config file could stand in for.
    pub keys: Keys,
    pub base: Option<String>,
    /// These four hold the flags that no key stands for. The keys fill in the rest.
    pub selection: Selection,
    pub cargo: CargoOptions,
    pub run: RunOptions,
    pub heal: HealOptions,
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
    let start = given.cargo.manifest_path.as_deref().and_then(Utf8Path::parent).unwrap_or(&current_dir);
    let config_folders = if given.no_config_files { Vec::new() } else { files::folders(&root, start) };
    given.keys.advisory_db = given.keys.advisory_db.map(|folder| current_dir.join(folder));
    given.keys.python = given.keys.python.map(|typed| keys::program(&current_dir, typed));

    let mut layers = Layers::default();
    layers.add_keys(&given.keys, "flag");
    layers.add_keys(&Keys { offline: given.cargo_is_offline.then_some(true), ..Keys::default() }, "CARGO_NET_OFFLINE");
    layers.add_tables(files::tables(&root, &config_folders)?)?;
    let python_tables = files::pyproject_tables(&root, &config_folders)?;
    let is_python_configured = !python_tables.is_empty();
    layers.add_tables(python_tables)?;
    let has_own_excludes = layers.origins.contains_key("exclude");
    layers.add_tables(cargo_mutants::tables(&root, &config_folders)?)?;

    let Given { base, selection, cargo, run, heal, .. } = given;
    let defaults = Settings::new(root, cache_dir);
    let mut settings = Settings { current_dir, config_folders, selection, cargo, run, heal, ..defaults };
    settings.selection.base = base;
    layers.keys()?.apply_to(&mut settings);
    settings.python.is_configured = is_python_configured;
    if let Some(budget) = settings.run.budget {
        // Waiting for an answer counts too.
        settings.scans.lookup_timeout = settings.scans.lookup_timeout.min(budget / 2);
    }
    if !has_own_excludes {
        // Whoever wrote those for cargo-mutants did not mean to hide a secret from the scanners.
        settings.selection.exclude_from_mutation = std::mem::take(&mut settings.selection.exclude);
    }
    Ok(Resolved { settings, origins: layers.origins, warnings: layers.warnings })
}

fn default_cache_dir() -> Result<Utf8PathBuf> {
    let folder = dirs::cache_dir().context("this user has no cache folder; set DEPLOYPROOF_CACHE_DIR")?;
    Ok(Utf8PathBuf::try_from(folder)?.join("deployproof"))
}

/// An empty variable counts as unset.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
