//! Runs tests in one worker's copy, under limits, and says how they ended.

use std::sync::{PoisonError, RwLock};
use std::time::Duration;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use super::test::{Needs, Test};
use crate::base::config::RunOptions;
use crate::base::model::Reason;
use crate::rust::compile::{Harness, TestBinary};
use crate::rust::schemata::{Record, Schemata, Trace};
use crate::system::process::{Ending, Finished, Job, Limits, Supervisor};
use crate::system::sandbox::{self, Sandbox, WorkerDir};

/// Four times libtest's usual stack for a test, because switches enlarge every frame.
const THREAD_STACK: u64 = 8 << 20;
/// A control run may take this many times `--timeout`.
const CONTROL_TIMEOUTS: u32 = 30;
const LEAST_WAIT: Duration = Duration::from_millis(25);
const FILE_SIZE: u64 = 256 << 20;
/// At this much `Needs::room`, memory and files have no limit.
pub(super) const UNLIMITED_ROOM: u32 = 3;

/// What all workers share.
pub struct Site<'a> {
    pub(super) sandbox: &'a Sandbox<'a>,
    pub(super) options: &'a RunOptions,
    /// Held shared by every running test, and exclusively by one that must run alone.
    pub(super) floor: RwLock<()>,
    pub(super) probes: usize,
    pub(super) switches: usize,
}

pub(super) struct Worker<'a> {
    pub site: &'a Site<'a>,
    pub place: WorkerDir,
    pub supervisor: Supervisor,
    pub record: Record,
}

#[derive(Clone, Copy)]
pub(super) struct Conditions<'a> {
    pub needs: &'a Needs,
    pub alone: bool,
    pub switch: Option<u32>,
    pub recording: bool,
    pub time: Duration,
    /// How long the run took with no mutant, if that is known.
    pub usual: Option<Duration>,
    pub steps: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    Passed,
    Failed(Reason),
    Overran,
}

pub(super) struct Run {
    pub verdict: Verdict,
    pub finished: Finished,
    pub trace: Trace,
}

impl Run {
    pub fn passed(&self) -> bool {
        self.verdict == Verdict::Passed
    }

    /// The first test that libtest says has failed, or else the one that it had started when it died.
    pub fn culprit(&self) -> Option<&str> {
        let results =
            || self.finished.output.lines().filter_map(|line| line.strip_prefix("test ")?.split_once(" ... "));
        let failed = results().find(|(_, result)| result.starts_with("FAILED")).or_else(|| results().next_back());
        failed.map(|(name, _)| name.trim_end_matches(" - should panic"))
    }
}

impl<'a> Worker<'a> {
    pub fn new(site: &'a Site<'a>, index: usize) -> Result<Worker<'a>> {
        let record =
            Record::create(&site.sandbox.scratch().join(format!("record{index}")), site.probes, site.switches)?;
        Ok(Worker { site, place: site.sandbox.worker_dir(index)?, supervisor: Supervisor::start()?, record })
    }

    /// How `--list` ended, and what it printed.
    pub fn list(&mut self, binary: &TestBinary) -> Result<(Finished, String)> {
        let list = self.record.path().with_extension("list");
        let mut job = self.job(binary, &Needs::default()).with(["--list", "--format=terse"]);
        job.limits = Limits { time: Some(self.site.options.timeout.saturating_mul(30)), ..Limits::default() };
        job.stdout_file = Some(list.clone());
        let finished = self.supervisor.run(&job)?;
        Ok((finished, String::from_utf8_lossy(&std::fs::read(list)?).into_owned()))
    }

    /// Runs tests of one binary in one process, up to the first that fails.
    pub fn run(&mut self, tests: &[&Test], conditions: Conditions) -> Result<Run> {
        let binary = &tests[0].binary;
        let mut job = self.job(binary, conditions.needs);
        if binary.harness == Harness::Libtest && tests[0].name.is_some() {
            job = job
                .with(["--test-threads=1", "--color=never", "--exact", "--"])
                .with(tests.iter().map(|test| test.label()));
        }
        let holds_many = tests.len() > 1 || binary.harness == Harness::MergedDoctests;
        if (conditions.switch.is_some() && holds_many) || tests[0].is_last_resort() {
            job.stop_at = Some(" ... FAILED\n".to_owned());
        }
        job.limits.time = Some(conditions.time);
        // A signal can end any wait, so one that is no longer than usual is left alone.
        job.limits.deadlock_after = conditions.switch.and(conditions.usual).map(|usual| usual * 3 + LEAST_WAIT);
        self.record.arm(&mut job, conditions.switch, conditions.recording, conditions.steps);

        let finished = if conditions.alone || conditions.needs.alone {
            let _floor = self.site.floor.write().unwrap_or_else(PoisonError::into_inner);
            let finished = self.supervisor.run(&job)?;
            if conditions.needs.build_tree {
                self.site.sandbox.sync()?;
            }
            finished
        } else {
            let _floor = self.site.floor.read().unwrap_or_else(PoisonError::into_inner);
            self.supervisor.run(&job)?
        };
        let trace = self.record.take();
        let verdict = verdict_of(binary.harness, &finished, &trace);
        self.place.restore()?;
        if verdict != Verdict::Passed {
            sandbox::ensure_room(self.place.tree())?;
        }
        Ok(Run { verdict, finished, trace })
    }

    pub fn job(&self, binary: &TestBinary, needs: &Needs) -> Job {
        let sandbox = self.site.sandbox;
        let (shared, own) = (sandbox.tree(), self.place.tree());
        let relocate = |path: &str| -> String {
            match Utf8Path::new(path).strip_prefix(&shared) {
                Ok(_) if !needs.build_tree => format!("{own}{}", &path[shared.as_str().len()..]),
                _ => path.to_owned(),
            }
        };
        let mut job = Job::new(binary.program.clone(), relocate(binary.folder.as_str()).as_str().into());
        // Printing a backtrace takes far longer than most tests do.
        job.set("RUST_BACKTRACE", "0");
        job.environment
            .extend(binary.environment.iter().map(|(name, value)| (name.clone(), value.as_deref().map(relocate))));
        sandbox::isolate(&mut job, self.place.temp());
        job.set("CARGO_TARGET_DIR", self.place.target_dir());
        job.set("DEPLOYPROOF_WORKER", "1");
        job.unset("RUST_TEST_NOCAPTURE");
        if binary.harness == Harness::MergedDoctests {
            job.set("RUSTDOC_DOCTEST_BIN_PATH", &binary.program);
            job.set("RUST_TEST_THREADS", "1");
        }

        let scaled = |bytes: u64| bytes.saturating_mul(4u64.pow(needs.room));
        let limited = |bytes: u64| (needs.room < UNLIMITED_ROOM).then(|| scaled(bytes));
        let asked = binary
            .environment
            .get("RUST_MIN_STACK")
            .cloned()
            .flatten()
            .or_else(|| std::env::var("RUST_MIN_STACK").ok());
        let stack: u64 =
            asked.and_then(|bytes| bytes.parse::<u64>().ok()).map_or(THREAD_STACK, |bytes| bytes.saturating_mul(4));
        job.set("RUST_MIN_STACK", scaled(stack));
        let mut writable: Vec<Utf8PathBuf> =
            vec![own.into(), self.place.temp().into(), self.place.target_dir(), self.record.path().into()];
        writable
            .extend(needs.build_tree.then(|| [shared.clone(), sandbox.target_dir().join("tmp")]).into_iter().flatten());
        writable.extend(needs.writable.iter().cloned());
        job.limits = Limits {
            time: None,
            deadlock_after: None,
            memory_bytes: limited(self.site.options.memory_limit_mb.saturating_mul(1 << 20)),
            file_bytes: limited(FILE_SIZE),
            stack_bytes: Some(scaled(4 * THREAD_STACK)),
            writable: (!needs.unconfined).then_some(writable),
            ..Limits::default()
        };
        job
    }
}

fn verdict_of(harness: Harness, finished: &Finished, trace: &Trace) -> Verdict {
    let should_panic = harness == Harness::Doctest { should_panic: true };
    match finished.ending {
        _ if trace.ran_away => Verdict::Failed(Reason::Runaway),
        Ending::TimedOut => Verdict::Overran,
        Ending::FileTooLarge | Ending::OutOfMemory => Verdict::Failed(Reason::Runaway),
        Ending::Signalled(_) if finished.output.contains("memory allocation of ") => Verdict::Failed(Reason::Runaway),
        _ if finished.succeeded() != should_panic => Verdict::Passed,
        Ending::Signalled(_) => Verdict::Failed(Reason::Crashed),
        Ending::Exited(_) | Ending::Stopped => Verdict::Failed(Reason::TestFailed),
    }
}

pub(super) fn conditions<'a>(worker: &Worker, needs: &'a Needs) -> Conditions<'a> {
    let time = worker.site.options.timeout.saturating_mul(CONTROL_TIMEOUTS).max(Duration::from_secs(20));
    Conditions { needs, alone: false, switch: None, recording: true, time, usual: None, steps: None }
}

impl<'a> Site<'a> {
    pub fn new(sandbox: &'a Sandbox, options: &'a RunOptions, schemata: &Schemata) -> Site<'a> {
        Site {
            sandbox,
            options,
            floor: RwLock::new(()),
            probes: schemata.probe_count(),
            switches: schemata.switch_count(),
        }
    }
}
