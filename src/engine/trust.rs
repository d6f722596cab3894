//! The one policy for believing a failure: a test earns a kill only if the mutant, and nothing else, made it fail.
//!
//! A test that has behaved well earns cheaper confirmations. One that has contradicted itself loses them.

use std::time::Duration;

use anyhow::Result;

use super::run::{Run, RunResult};
use crate::base::model::{NondeterminismHints, TestNoteKind};
use crate::base::text::counted;

/// Below this, running a test again costs little more than starting a process.
pub const CHEAP: Duration = Duration::from_millis(40);
/// What may be spent on finding out whether a test fails by itself, and the bounds on the number of runs.
const INQUIRY_TIME: Duration = Duration::from_secs(1);
const INQUIRY_RUNS: (u32, u32) = (3, 25);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reliability {
    #[default]
    Sound,
    /// Gave two results for one version of the code, but has not failed alone with no mutant.
    Wavering,
    /// Fails now and then with no mutant, so it earns no kill.
    Flaky,
}

/// What one test's conduct so far says about it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Trust {
    pub reliability: Reliability,
    /// It has wavered even when alone, so a clash with other tests is not the cause.
    pub wavered_alone: bool,
    pub confirmed_kills: u32,
}

/// What it takes to confirm one failure.
#[derive(Clone, Copy, Debug)]
pub struct Proof {
    /// Further runs with the mutant, which must all fail.
    repeats: u32,
    /// Whether a run without the mutant must pass.
    clean_run: bool,
    /// Whether no other test may run during those.
    pub alone: bool,
}

pub enum Confirmation {
    Confirmed,
    PassedWithMutant,
    FailedWithout(Box<Run>),
}

impl Trust {
    /// Whether it has clashed with other tests.
    pub fn runs_alone(&self) -> bool {
        self.reliability != Reliability::Sound && !self.wavered_alone
    }

    /// `usual` is how long the test takes with no mutant.
    pub fn proof_for(&self, failure: &Run, hints: NondeterminismHints, usual: Duration) -> Proof {
        let met_the_system = failure.output.contains("os error") || failure.output.contains("Os {");
        // Other tests, or load on the machine, can fail such a test.
        let exposed = met_the_system || hints.shared || hints.timing;
        let cheap = usual < CHEAP;
        let (first, early) = (self.confirmed_kills == 0, self.confirmed_kills < 3);
        let proof = |repeats: u32, clean_run: bool, alone: bool| Proof { repeats, clean_run, alone };
        match (failure.result, self.reliability) {
            // Waiting again is dear, so the second run that the caller has made has to do.
            (RunResult::TimedOut, _) => proof(0, true, !failure.is_deadlocked),
            // Chance explains a random test's wavering, and a slow run without the mutant says little about chance.
            (_, Reliability::Wavering | Reliability::Flaky) => {
                proof(4, cheap || exposed || !hints.random, exposed || !self.wavered_alone)
            }
            _ if hints.random || hints.clock => proof(if cheap && early { 4 } else { 2 }, early, exposed),
            // The test has run away twice already: past its steps, and then for as long as it was let.
            (RunResult::OutOfSteps, _) => proof(0, hints.depends_on_timing(), true),
            _ if exposed => proof(1, cheap || early, true),
            _ if cheap && first => proof(2, true, false),
            // Even a sound test is repeated, since a signal from outside can end any one run.
            _ => proof(1, cheap && early, false),
        }
    }

    /// Takes in that the test has just contradicted itself.
    pub fn lower(&mut self, is_flaky: bool, was_alone: bool) {
        self.wavered_alone |= was_alone;
        self.reliability = self.reliability.max(if is_flaky { Reliability::Flaky } else { Reliability::Wavering });
    }

    /// What the report should say of the test.
    pub fn note(&self) -> Option<(TestNoteKind, &'static str)> {
        Some(match self.reliability {
            Reliability::Sound => return None,
            Reliability::Wavering if self.wavered_alone => {
                (TestNoteKind::Flaky, "fails only some of the time with a mutant, so only its steady failures count")
            }
            Reliability::Wavering => {
                (TestNoteKind::Serial, "failed beside other tests and passed alone, so it runs alone")
            }
            Reliability::Flaky => {
                (TestNoteKind::Flaky, "fails some of the time on the unchanged code, so it earns no kill")
            }
        })
    }
}

impl Proof {
    pub fn needs_run_alone(self) -> bool {
        self.alone && (self.repeats > 0 || self.clean_run)
    }

    /// `run_again` repeats the failed run, with the mutant if it is given `true`.
    pub fn confirm(self, mut run_again: impl FnMut(bool) -> Result<Run>) -> Result<Confirmation> {
        for _ in 0..self.repeats {
            if run_again(true)?.passed() {
                return Ok(Confirmation::PassedWithMutant);
            }
        }
        Ok(match self.clean_run.then(|| run_again(false)).transpose()? {
            Some(clean) if !clean.passed() => Confirmation::FailedWithout(Box::new(clean)),
            _ => Confirmation::Confirmed,
        })
    }
}

/// Whether a test that takes `usual` fails in any of several runs. `run_alone` makes one, with no mutant.
pub fn fails_by_itself(usual: Duration, mut run_alone: impl FnMut() -> Result<Run>) -> Result<bool> {
    for _ in 0..(INQUIRY_TIME.div_duration_f64(usual) as u32).clamp(INQUIRY_RUNS.0, INQUIRY_RUNS.1) {
        if !run_alone()?.passed() {
            return Ok(true);
        }
    }
    Ok(false)
}

impl Confirmation {
    /// In words, for the journal.
    pub fn describe(&self, proof: Proof) -> String {
        match self {
            Confirmation::Confirmed => {
                let repeats =
                    (proof.repeats > 0).then(|| format!("failed again in {}", counted(proof.repeats as usize, "run")));
                let clean = proof.clean_run.then(|| "passed without the mutant".to_owned());
                let checks: Vec<String> = repeats.into_iter().chain(clean).collect();
                if checks.is_empty() {
                    "that counts".to_owned()
                } else {
                    format!("that counts: it {}", checks.join(" and "))
                }
            }
            Confirmation::PassedWithMutant => "that does not count: it passed when it was run again".to_owned(),
            Confirmation::FailedWithout(_) => "that does not count: it failed without the mutant too".to_owned(),
        }
    }
}
