//! `check` as a pre-push hook: one check for each pushed ref, of the commits that it sends.

use anyhow::{Context, Result};

use super::exit::Exit;
use super::flags::{Flags, NoConfigFiles};
use super::publish::{self, ReportFlags};
use super::{output, progress, setup};
use crate::base::config::{HealOptions, Settings};
use crate::base::text::counted;
use crate::hook::{Checkout, Push};
use crate::system::git::Repository;

/// Stops at the first ref that does not pass, since git then sends none of them.
pub fn run(
    push: &Push,
    flags: &dyn Flags,
    reports: &ReportFlags,
    check: impl Fn(&Settings) -> Result<Exit>,
) -> Result<Exit> {
    // The config that counts is the pushed commit's.
    let home = setup::settings(&[flags, &NoConfigFiles])?;
    let repository = Repository::discover(&home.root)?.context("--pre-push needs a git repository")?;
    let refs = repository.outgoing(&push.remote, &push.updates);
    // A push that sends no commit is no run, and leaves the last report alone.
    if !refs.as_ref().is_ok_and(|refs| refs.iter().all(|(_, outgoing)| outgoing.is_none())) {
        publish::begin(&home.root, reports, &[])?;
    }
    for (update, outgoing) in refs? {
        let name = &update.remote_ref;
        let Some(outgoing) = outgoing else {
            output::note(&format!("deployproof: no new commits to check for {name}."));
            continue;
        };
        output::note(&format!("deployproof: checking {} for {name}.", counted(outgoing.commits.len(), "new commit")));
        let checkout = Checkout::of(&outgoing, &repository, &home, &progress::log_phases)?;
        let mut settings = setup::resolve_in(&checkout.root, &[flags])?.settings;
        (settings.cache_dir, settings.users_root) = (home.cache_dir.clone(), Some(home.root.clone()));
        settings.selection.base = checkout.base.map(|commit| commit.to_string());
        settings.selection.full_repo = checkout.base.is_none();
        settings.scans.history_depth = settings.scans.history_depth.max(outgoing.commits.len());
        // A hook neither asks questions nor changes what is being pushed.
        settings.heal = HealOptions { write_to: None, interactive: false, ..settings.heal };
        let exit = check(&settings)?;
        if exit != Exit::Passed {
            output::note("deployproof: the push was stopped. Commit a fix, or skip this with `git push --no-verify`.");
            return Ok(exit);
        }
    }
    Ok(Exit::Passed)
}
