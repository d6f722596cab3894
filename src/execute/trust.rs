//! How far a test's failure is believed. A well-behaved test earns cheaper confirmations; one that wavers loses them.

use std::time::Duration;

use anyhow::Result;

use super::case::Case;
use super::standing::{Standing, Trust};
use super::test::{Needs, Test};
use super::worker::{Conditions, Run, Worker, conditions};

/// What may be spent on finding out whether a test fails by itself, and the bounds on the number of runs.
const INQUIRY_TIME: Duration = Duration::from_secs(1);
const INQUIRY_RUNS: (u32, u32) = (3, 25);

/// What it takes to confirm one failure.
pub(super) struct Proof {
    /// Further runs with the mutant, which must all fail.
    pub repeats: u32,
    /// Whether a run without the mutant must pass.
    pub clean_run: bool,
    pub alone: bool,
}

impl Trust {
    /// For a test that failed with no mutant on, and then passed under the same conditions.
    pub fn after_unexplained_failure(
        worker: &mut Worker,
        test: &Test,
        needs: &Needs,
        duration: Duration,
    ) -> Result<Trust> {
        // With one worker there was nothing to clash with.
        let flaky = worker.site.options.workers == 1 || fails_by_itself(worker, test, needs, duration)?;
        Ok(Trust { standing: if flaky { Standing::Flaky } else { Standing::Wavering }, ..Trust::default() })
    }
}

fn fails_by_itself(worker: &mut Worker, test: &Test, needs: &Needs, duration: Duration) -> Result<bool> {
    let runs = (INQUIRY_TIME.div_duration_f64(duration) as u32).clamp(INQUIRY_RUNS.0, INQUIRY_RUNS.1);
    for _ in 0..runs {
        if !worker.run(&[test], Conditions { alone: true, recording: false, ..conditions(worker, needs) })?.passed() {
            return Ok(true);
        }
    }
    Ok(false)
}

impl Case {
    pub(super) fn is_flaky(&self) -> bool {
        self.trust().standing == Standing::Flaky
    }

    pub(super) fn runs_alone(&self) -> bool {
        let trust = self.trust();
        self.needs.alone || (trust.standing != Standing::Sound && !trust.wavered_alone)
    }

    /// Whether its timing can decide what it does.
    pub(super) fn is_timing_dependent(&self) -> bool {
        self.habits.timing || self.habits.threads
    }

    pub(super) fn proof_for(&self, failure: &Run) -> Proof {
        let output = &failure.finished.output;
        let met_the_system = output.contains("os error") || output.contains("Os {");
        let exposed = met_the_system || self.habits.shared || self.habits.timing;
        let cheap = self.is_cheap();
        let trust = self.trust();
        let (first, early) = (trust.confirmed_kills == 0, trust.confirmed_kills < 3);
        match trust.standing {
            Standing::Sound if self.habits.random || self.habits.clock => {
                Proof { repeats: if cheap && early { 4 } else { 2 }, clean_run: early, alone: exposed }
            }
            Standing::Sound if exposed => Proof { repeats: 1, clean_run: cheap || early, alone: true },
            Standing::Sound if cheap && first => Proof { repeats: 2, clean_run: true, alone: false },
            Standing::Sound => Proof {
                repeats: (cheap || first || self.habits.threads).into(),
                clean_run: cheap && early,
                alone: false,
            },
            Standing::Wavering | Standing::Flaky => {
                // Chance explains a random test's wavering, and a slow run without the mutant says little about chance.
                let clean_run = cheap || exposed || !self.habits.random;
                Proof { repeats: 4, clean_run, alone: exposed || !trust.wavered_alone }
            }
        }
    }

    pub(super) fn credit(&self) {
        self.trust().confirmed_kills += 1;
    }

    /// For a test that has just contradicted itself.
    pub(super) fn distrust(&self, worker: &mut Worker) -> Result<()> {
        let was_alone = self.runs_alone() || worker.site.options.workers == 1;
        let known = self.trust().wavered_alone;
        let flaky = !known && fails_by_itself(worker, &self.test, &self.needs, self.duration)?;
        let mut trust = self.trust();
        trust.wavered_alone |= was_alone || self.habits.random;
        trust.standing = trust.standing.max(if flaky { Standing::Flaky } else { Standing::Wavering });
        Ok(())
    }
}
