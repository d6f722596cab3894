//! The files that `--exclude` keeps from being mutated and scanned.

use anyhow::{Context, Result};
use camino::Utf8Path;
use globset::{Glob, GlobSet};

use crate::base::config::Settings;

pub struct Exclusions(GlobSet);

impl Exclusions {
    pub fn new(settings: &Settings) -> Result<Exclusions> {
        let glob = |pattern: &String| {
            Glob::new(pattern.trim_start_matches("./").trim_matches('/'))
                .with_context(|| format!("'{pattern}' is not a valid exclude pattern"))
        };
        Ok(Exclusions(GlobSet::new(settings.selection.exclude.iter().map(glob).collect::<Result<Vec<Glob>>>()?)?))
    }

    /// Whether a pattern matches `path`, from the root, or a folder above it.
    pub fn excludes(&self, path: &Utf8Path) -> bool {
        path.ancestors().any(|ancestor| self.0.is_match(ancestor))
    }
}
