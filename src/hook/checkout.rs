//! A folder that holds exactly a pushed commit, whatever the user's working tree holds.

use std::fs;

use anyhow::{Context, Result};
use camino::Utf8PathBuf;

use crate::base::config::{CONFIG_FILE, Settings};
use crate::base::model::Progress;
use crate::system::git::{Commit, Outgoing, PrivateCopy, Repository};
use crate::system::sandbox::{Overlay, Sandbox};

pub struct Checkout<'a> {
    pub root: Utf8PathBuf,
    /// The diff from here is the push. `None` if it starts from nothing.
    pub base: Option<Commit>,
    _claim: Option<Sandbox<'a>>,
}

impl<'a> Checkout<'a> {
    pub fn of(
        outgoing: &Outgoing,
        repository: &Repository,
        settings: &Settings,
        progress: Progress<'a>,
    ) -> Result<Checkout<'a>> {
        repository.ensure_history(outgoing.tip, &outgoing.bases)?;
        repository.ensure_content(outgoing.tip, &outgoing.bases)?;
        // The usual case, which shares its warm build with a plain `check`.
        if outgoing.bases.len() <= 1 && repository.is_exactly(outgoing.tip)? {
            return Ok(Checkout { root: settings.root.clone(), base: outgoing.bases.first().copied(), _claim: None });
        }
        // A sandbox has a stable path, the ignored files, and links to what lies beside the repository.
        let sandbox = Sandbox::open(settings, "push", &Overlay::new(), progress)?;
        sandbox.sync()?;
        let copy = PrivateCopy::open(&sandbox.tree())?;
        let base = copy.check_out(outgoing.tip, repository).and_then(|()| copy.join_bases(&outgoing.bases));
        let base = base.with_context(|| {
            let advice = repository.checkout_advice(outgoing.tip, &outgoing.bases);
            format!("cannot check out {} in the cache{advice}", outgoing.tip)
        })?;
        // Someone who has not committed a config still means it to count.
        let (own, committed) = (settings.root.join(CONFIG_FILE), sandbox.tree().join(CONFIG_FILE));
        if own.is_file() && committed.symlink_metadata().is_err() {
            fs::copy(own, committed)?;
        }
        Ok(Checkout { root: sandbox.tree(), base, _claim: Some(sandbox) })
    }
}
