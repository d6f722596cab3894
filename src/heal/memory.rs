//! Keeps what a search came to, for as long as the product's code and the settings stay the same.

use std::collections::BTreeMap;

use anyhow::Result;
use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use super::Healing;
use crate::base::config::{HEALED_TESTS, Settings};
use crate::base::model::digest;
use crate::system::sandbox;

pub struct Memory<'a> {
    settings: &'a Settings,
    file: Utf8PathBuf,
    digest: String,
}

#[derive(Default, Serialize, Deserialize)]
struct Saved {
    digest: String,
    healing: Healing,
    /// The digest of each file that a test was grown in. Such a test counts on the helpers there.
    origins: BTreeMap<String, String>,
}

impl<'a> Memory<'a> {
    /// `code` is the product's digest. A result also depends on this program, the budget and the file for tests.
    pub fn new(settings: &'a Settings, file: Utf8PathBuf, code: String) -> Memory<'a> {
        let program = std::env::current_exe().and_then(|program| program.metadata()).map(|it| sandbox::stamp_of(&it));
        let destination = settings.heal.write_to.as_deref().unwrap_or(HEALED_TESTS.into());
        let options = format!("{:?} {:?} {destination}", program.ok(), settings.heal.budget);
        Memory { settings, file, digest: digest([code, options]) }
    }

    /// What still holds.
    pub fn recall(&self) -> Healing {
        let saved = self.settings.run.cache.then(|| sandbox::load::<Saved>(&self.file));
        let Saved { mut healing, origins, .. } = saved.filter(|it| it.digest == self.digest).unwrap_or_default();
        let is_unchanged = |file: &String| origins.get(file) == Some(&self.digest_of(file));
        healing.tests.retain(|test| test.grown_from.is_none() || is_unchanged(&test.destination));
        healing
    }

    pub fn save(&self, healing: &Healing) -> Result<()> {
        let grown = healing.tests.iter().filter(|test| test.grown_from.is_some());
        let origins = grown.map(|test| (test.destination.clone(), self.digest_of(&test.destination))).collect();
        sandbox::save(&self.file, &Saved { digest: self.digest.clone(), healing: healing.clone(), origins })
    }

    fn digest_of(&self, file: &str) -> String {
        digest([std::fs::read(self.settings.root.join(file)).unwrap_or_default()])
    }
}
