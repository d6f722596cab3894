//! The files that `--exclude` keeps from being mutated and scanned.

use anyhow::{Context, Result};
use camino::Utf8Path;
use globset::{Glob, GlobBuilder, GlobSet};

use crate::base::config::Settings;

pub struct Exclusions(GlobSet);

impl Exclusions {
    /// In the `further` patterns, which are as cargo-mutants has them, `*` matches no `/`.
    pub fn new(settings: &Settings, further: &[String]) -> Result<Exclusions> {
        let glob = |pattern: &String| {
            Glob::new(pattern.trim_start_matches("./").trim_matches('/'))
                .with_context(|| format!("'{pattern}' is not a valid exclude pattern"))
        };
        let further = further.iter().map(|glob| Ok(GlobBuilder::new(glob).literal_separator(true).build()?));
        let all: Result<Vec<Glob>> = settings.selection.exclude.iter().map(glob).chain(further).collect();
        Ok(Exclusions(GlobSet::new(all?)?))
    }

    /// Whether a pattern matches `path`, from the root, or a folder above it.
    pub fn excludes(&self, path: &Utf8Path) -> bool {
        path.ancestors().any(|ancestor| self.0.is_match(ancestor))
    }
}
