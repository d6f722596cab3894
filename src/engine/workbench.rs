//! A repository's sandbox, opened for judging, with the verdicts and the journal that are kept in it.

use std::sync::Arc;

use anyhow::Result;

use super::inputs::InputDigests;
use super::journal::Journal;
use super::language::Project;
use super::saved::VerdictCache;
use super::scope::{Overlay, Scope};
use super::stopwatch::Stopwatch;
use super::task::{Purpose, Task};
use super::tiers::{self, TierResults};
use crate::base::config::Settings;
use crate::base::model::{Mutant, Progress};
use crate::base::secret::Redactor;
use crate::system::sandbox::Sandbox;

/// One project's part in a run.
#[derive(Clone, Copy)]
pub struct ProjectRun<'a> {
    pub settings: &'a Settings,
    pub scope: &'a Scope,
    pub project: &'a dyn Project,
    pub watch: &'a Stopwatch<'a>,
}

pub struct Workbench<'a> {
    pub sandbox: Sandbox<'a>,
    pub run: ProjectRun<'a>,
    /// A verdict may quote the compiler or a test, and with them a secret.
    redactor: Arc<Redactor>,
    journal: Journal,
}

/// The sandbox in which a repository's checks build, with `overlay` laid over the user's files.
pub fn open_sandbox<'a>(settings: &Settings, overlay: &Overlay, progress: Progress<'a>) -> Result<Sandbox<'a>> {
    Sandbox::open(settings, "check", overlay, progress)
}

impl<'a> Workbench<'a> {
    pub fn open(run: ProjectRun<'a>, overlay: &Overlay) -> Result<Self> {
        let ProjectRun { settings, project, watch, .. } = run;
        let mut sandbox = std::thread::scope(|threads| {
            // Asking a toolchain about itself takes as long as taking stock of the tree. The project keeps the answer.
            threads.spawn(|| project.inputs(&[]).is_ok());
            open_sandbox(settings, overlay, watch.progress)
        })?;
        project.lay_out(&mut sandbox);
        let mut redactor = Redactor::default();
        project.sources().iter().for_each(|text| redactor.learn(text));
        redactor.learn_surroundings(Some(&settings.root));
        let redactor = Arc::new(redactor);
        let journal = Journal::new(sandbox.folder(), redactor.clone());
        Ok(Workbench { sandbox, run, redactor, journal })
    }

    /// `records` names the file of saved verdicts, so that two versions or builds of a project keep theirs apart.
    pub fn judge(
        &self,
        records: &str,
        project: &dyn Project,
        mutants: &[&Mutant],
        purpose: Purpose,
        results: &mut TierResults,
    ) -> Result<()> {
        let (options, watch) = (&self.run.settings.run, self.run.watch);
        let cache = if options.cache {
            let digests = InputDigests::new(&project.inputs(mutants)?, &project.sources(), &self.sandbox, options);
            VerdictCache::open(&self.sandbox.folder().join(format!("{records}.jsonl")), digests, self.redactor.clone())?
        } else {
            VerdictCache::default()
        };
        // The base's mutants have the same ids as today's.
        let journal = if purpose.is_old_tests() { &Journal::default() } else { &self.journal };
        let task = Task { mutants, options, cache: &cache, journal, watch, purpose };
        tiers::judge(task, project, &self.sandbox, results)
    }
}
