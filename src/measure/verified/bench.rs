//! One worker's copy of the tree with a target folder of its own, and the runs of the suite in it.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;
use camino::Utf8Path;

use super::reading::{self, FAILURE_SIGN, Failure, Section, TestName};
use super::suite::{self, Guard, Step};
use crate::rust::compile::CargoSetup;
use crate::system::process::{Ending, Finished, Job, Limits, Supervisor};
use crate::system::runner_output;
use crate::system::sandbox::{self, Sandbox, WorkerDir};

/// A run with a mutant may take this many times as long as one without, if that is more than `--timeout`.
const SLOWDOWN: u32 = 4;
/// A build may take this many times `--timeout`. Evaluating a mutated constant can go on for ever.
const BUILD_TIMEOUTS: u32 = 12;
/// A run with no mutant may take this many times `--timeout`.
const CONTROL_TIMEOUTS: u32 = 360;
const FILE_SIZE: u64 = 256 << 20;
/// How much higher the limits are for a suite that needs room.
const ROOM: u64 = 16;

/// How the steps are to be run.
#[derive(Clone, Copy)]
pub(super) struct Terms<'a> {
    pub guard: Guard,
    /// Tests whose failure counts for nothing.
    pub excused: &'a BTreeSet<TestName>,
    /// The run that the limits on time will follow from.
    pub is_control: bool,
}

pub(super) enum Attempt {
    Passed(Vec<Passed>),
    /// With the compiler's words.
    Unbuilt(String),
    /// With the index of the step.
    Failed(usize, Failure),
}

pub(super) struct Passed {
    pub took: (Duration, Duration),
    pub output: String,
}

pub(super) struct Bench<'a> {
    pub cargo: &'a CargoSetup<'a>,
    place: WorkerDir,
    supervisor: Supervisor,
}

impl<'a> Bench<'a> {
    pub fn new(cargo: &'a CargoSetup, sandbox: &Sandbox, index: usize) -> Result<Bench<'a>> {
        let place = sandbox.building_worker_dir(index)?;
        std::fs::create_dir_all(place.target_dir())?;
        crate::rust::cargo::seed_target(cargo.workspace, &sandbox.target_dir(), &place.target_dir())?;
        Ok(Bench { cargo, place, supervisor: Supervisor::start()? })
    }

    /// Runs the steps up to the first that fails, in a fresh tree that has `text` at `path`.
    pub fn attempt(&mut self, (path, text): (&Utf8Path, &str), steps: &[Step], terms: Terms) -> Result<Attempt> {
        self.place.restore()?;
        self.place.edit(path, text)?;
        let attempt = self.run_steps(steps, terms)?;
        if !matches!(attempt, Attempt::Passed(_)) {
            sandbox::ensure_room(self.place.tree())?;
        }
        Ok(attempt)
    }

    fn run_steps(&mut self, steps: &[Step], terms: Terms) -> Result<Attempt> {
        let timeout = self.cargo.settings.run.timeout;
        let mut passed: Vec<Passed> = Vec::new();
        for (index, step) in steps.iter().enumerate() {
            let step = if terms.excused.is_empty() { step.clone() } else { step.to_the_end() };
            let mut build_time = Duration::ZERO;
            if !step.build.is_empty() {
                let time = timeout.saturating_mul(BUILD_TIMEOUTS).max(step.usual.0 * SLOWDOWN);
                let time = (!terms.is_control).then_some(time.max(Duration::from_secs(60)));
                let built = self.run(&step.build, terms.guard, time, false)?;
                if !built.succeeded() {
                    return Ok(self.unbuilt(&built));
                }
                build_time = built.duration;
            }
            let time = match terms.is_control {
                true => timeout.saturating_mul(CONTROL_TIMEOUTS),
                false => timeout.max(step.usual.1 * SLOWDOWN),
            };
            let ran = self.run(&step.run, terms.guard, Some(time), step.stops_early && !terms.is_control)?;
            if !ran.succeeded() {
                let failure = reading::failure(&ran, &self.sections(&ran.output), self.cargo.workspace, terms.excused);
                match failure {
                    Some(_) if reading::is_build_failure(&ran.output) => return Ok(self.unbuilt(&ran)),
                    Some(failure) => return Ok(Attempt::Failed(index, failure)),
                    None => {}
                }
            }
            passed.push(Passed { took: (build_time, ran.duration), output: ran.output });
        }
        Ok(Attempt::Passed(passed))
    }

    fn unbuilt(&self, built: &Finished) -> Attempt {
        if built.ending == Ending::TimedOut {
            return Attempt::Unbuilt(format!("error: the build had not ended after {} s", built.duration.as_secs()));
        }
        let errors: Vec<&str> = built.output.lines().skip_while(|line| !line.starts_with("error")).take(40).collect();
        let text = if errors.is_empty() { built.tail(30) } else { errors.join("\n") };
        Attempt::Unbuilt(text.replace(self.place.tree().as_str(), self.cargo.settings.root.as_str()))
    }

    pub fn sections<'t>(&self, output: &'t str) -> Vec<Section<'a, 't>> {
        reading::sections(output, self.cargo.workspace, &self.place.target_dir())
    }

    pub fn run(&mut self, words: &[String], guard: Guard, time: Option<Duration>, stops: bool) -> Result<Finished> {
        let mut job = self.job(words, guard)?;
        job.limits.time = time;
        job.stop_at = stops.then(|| FAILURE_SIGN.to_owned());
        let finished = self.supervisor.run(&job)?;
        Ok(Finished { output: runner_output::plain(&finished.output), ..finished })
    }

    fn job(&self, words: &[String], guard: Guard) -> Result<Job> {
        let (settings, place) = (self.cargo.settings, &self.place);
        // A path into the user's tree would lead to code that the edit has not reached.
        let mut words = words.iter().map(|word| match Utf8Path::new(word) {
            path if path.starts_with(&settings.root) => place.locate(path).into_string(),
            _ => word.clone(),
        });
        let program = words.next().unwrap_or_default();
        let mut job = self.cargo.job(&program, |path| place.locate(path), &place.target_dir(), false).with(words);
        if suite::is_configured(settings) {
            job.folder = place.locate(&self.cargo.workspace.root);
        }
        sandbox::isolate(&mut job, place.temp());
        // Printing a backtrace takes far longer than most tests do.
        job.set("RUST_BACKTRACE", "0");
        job.set("DEPLOYPROOF_WORKER", "1");
        // The output is read for the names of targets and tests.
        job.set("CARGO_TERM_QUIET", "false");
        job.set("CARGO_TERM_VERBOSE", "false");
        job.unset("RUST_TEST_NOCAPTURE");
        if guard == Guard::Absent {
            return Ok(job);
        }

        let own = vec![place.folder().to_owned(), place.temp().to_owned()];
        let is_confined = guard != Guard::Unconfined;
        // Macros and build scripts run mutated code too.
        job.limits.writable = is_confined.then(|| [own.clone(), sandbox::tool_caches(&settings.root)].concat());
        let scale: u64 = if guard == Guard::Roomy { ROOM } else { 1 };
        let limits = Limits {
            memory_bytes: Some(settings.run.memory_limit_mb.saturating_mul(scale << 20)),
            file_bytes: Some(FILE_SIZE * scale),
            writable: is_confined.then_some(own),
            ..Limits::default()
        };
        self.cargo.limit_tests(&mut job, &limits)?;
        Ok(job)
    }
}
