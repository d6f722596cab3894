//! Starts test programs that were built with switches, the way Cargo would, and reads what they did.

use std::collections::HashSet;
use std::fs;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use parking_lot::Mutex;

use crate::base::config::RunOptions;
use crate::base::model::{Reason, WorkerIndex};
use crate::engine::limits::{Conditions, JobKind, Needs};
use crate::engine::pool::Pool;
use crate::engine::run::{Run, RunResult, TestName};
use crate::engine::runner::{Runner, Worker};
use crate::engine::suite::Mode;
use crate::rust::compile::{CargoSetup, Harness, TestBinary};
use crate::rust::schemata::{Record, Schemata};
use crate::system::process::Job;
use crate::system::runner_output::libtest;
use crate::system::sandbox::Sandbox;

/// libtest's usual stack for a test. It gets four times that, because switches enlarge every frame.
const THREAD_STACK: u64 = 2 << 20;

/// One test, or a whole program.
#[derive(Clone, Debug)]
pub struct RustTest {
    pub binary: Arc<TestBinary>,
    pub name: Option<String>,
}

/// A program, the arguments that choose among its tests, and whether those may be several.
type Tests<'a> = (&'a TestBinary, &'a [String], bool);

pub struct Launcher<'a> {
    sandbox: &'a Sandbox<'a>,
    cargo: &'a CargoSetup,
    runner: Runner<'a>,
    pub pool: Pool,
    /// Each worker's, once it has run something.
    records: Vec<Mutex<Option<Record>>>,
    /// Each test that has passed in a fork, by the id of the server, and the test's name.
    passed_in_forks: Mutex<HashSet<(i32, String)>>,
    function_count: usize,
    switch_count: usize,
}

impl RustTest {
    pub fn label(&self) -> &str {
        self.name.as_deref().unwrap_or(&self.binary.name)
    }

    pub fn test_name(&self) -> TestName {
        TestName { package: self.binary.package.clone(), name: self.label().to_owned() }
    }

    /// The arguments that make a program run these tests of its own and no others, one after the other.
    pub fn arguments<'t>(tests: impl IntoIterator<Item = &'t RustTest>) -> Vec<String> {
        let names: Vec<String> = tests.into_iter().filter_map(|test| test.name.clone()).collect();
        let flags = ["--test-threads=1", "--color=never", "--exact", "--"].map(String::from);
        if names.is_empty() { names } else { flags.into_iter().chain(names).collect() }
    }
}

impl<'a> Launcher<'a> {
    pub fn new(
        sandbox: &'a Sandbox,
        cargo: &'a CargoSetup,
        options: &'a RunOptions,
        schemata: &Schemata,
    ) -> Result<Launcher<'a>> {
        let pool = Pool::new(options.workers)?;
        Ok(Launcher {
            sandbox,
            cargo,
            runner: Runner::for_programs(sandbox, options),
            records: (0..pool.size()).map(|_| Mutex::new(None)).collect(),
            pool,
            passed_in_forks: Mutex::default(),
            function_count: schemata.probe_count(),
            switch_count: schemata.switch_count(),
        })
    }

    /// Asks each binary for its tests. One that libtest does not drive is a single test.
    pub fn list(&self, binaries: Vec<TestBinary>) -> Result<Vec<RustTest>> {
        let binaries: Vec<Arc<TestBinary>> = binaries.into_iter().map(Arc::new).collect();
        let lists = self.pool.map(&binaries, |index, binary| {
            let test = |name: Option<&str>| RustTest { binary: binary.clone(), name: name.map(str::to_owned) };
            if binary.harness != Harness::Libtest {
                return Ok(vec![test(None)]);
            }
            let listing = self.with_record(index, |worker, record| self.listing(worker, record.path(), binary));
            // The program may have been damaged in the cache. Cargo builds it again if it is gone.
            let listing = listing.inspect_err(|_| drop(fs::remove_file(&binary.program)))?;
            Ok(libtest::listed(&listing).map(|name| test(Some(name))).collect())
        })?;
        Ok(lists.concat())
    }

    fn listing(&self, worker: &mut Worker, record: &Utf8Path, binary: &TestBinary) -> Result<String> {
        let mut job = self.job(worker, binary, Conditions::default()).with(["--list", "--format=terse"]);
        let file = job.stdout_file.insert(record.with_extension("list")).clone();
        let finished = worker.run(job, JobKind::Test, Conditions::default())?;
        ensure!(finished.succeeded(), "`{}` cannot list its tests:\n{}", binary.name, finished.tail(20));
        Ok(String::from_utf8_lossy(&fs::read(file)?).into_owned())
    }

    /// With `holds_many`, the run ends at the first test that fails, and that test is named.
    ///
    /// Forks of one server share the layout of their memory, and so the order of some hash maps. A test's failure in
    /// a fork therefore stands only if that test can pass in a fork of the same server.
    pub fn run(&self, index: WorkerIndex, tests: Tests, mode: Mode, conditions: Conditions) -> Result<Run> {
        let ((binary, arguments, holds_many), cargo) = (tests, self.cargo);
        let can_fork = binary.shares_program() && cargo.config.runner.is_empty() && cargo.toolchain.can_fork_tests();
        let may_fork = conditions.may_fork && conditions.needs == Needs::default() && can_fork;
        let conditions = Conditions { may_fork, ..conditions };
        let (run, server) = self.run_once(index, tests, mode, conditions)?;
        let is_endless_control = run.result == RunResult::TimedOut && conditions.usual.is_none();
        let Some(server) = server.filter(|_| !holds_many && !is_endless_control) else { return Ok(run) };
        let key = (server, arguments.last().unwrap_or(&binary.name).clone());
        let can_pass = run.passed() || self.passed_in_forks.lock().contains(&key) || {
            let (unchanged, its_server) = self.run_once(index, tests, Mode::Unchanged, conditions)?;
            unchanged.passed() && its_server == Some(server)
        };
        if !can_pass {
            return Ok(self.run_once(index, tests, mode, Conditions { may_fork: false, ..conditions })?.0);
        }
        self.passed_in_forks.lock().insert(key);
        Ok(run)
    }

    /// The run, and the id of the fork server that it came from.
    fn run_once(
        &self,
        index: WorkerIndex,
        (binary, arguments, holds_many): Tests,
        mode: Mode,
        conditions: Conditions,
    ) -> Result<(Run, Option<i32>)> {
        self.with_record(index, |worker, record| {
            let mut job = Job { may_fork: conditions.may_fork, ..self.job(worker, binary, conditions).with(arguments) };
            let is_mutated = matches!(mode, Mode::With(_));
            job.stop_at = (holds_many && is_mutated).then(|| libtest::FAILURE_SIGN.to_owned());
            let builds = builds_file(record.path());
            if mode == Mode::Recording {
                self.cargo.watch_for_builds(&mut job, &builds);
            }
            record.arm(&mut job, mode, conditions.steps);
            let was_terse = conditions.terse && job.variable("RUST_BACKTRACE").is_some();
            let finished = worker.run(job, JobKind::Test, conditions);
            let (trace, is_out_of_steps) = record.take();
            let finished = finished?;
            let (server, mut run) = (finished.server, Run { trace, was_terse, ..Run::of(finished) });
            run.result = result_of(binary.harness, &run, holds_many);
            run.count_steps(is_out_of_steps);
            if holds_many && !run.passed() {
                let name = |name: &str| TestName { package: binary.package.clone(), name: name.to_owned() };
                run.failed_tests.extend(libtest::culprit(&run.output).map(name));
            }
            if mode == Mode::Recording && builds.metadata()?.len() > 0 {
                run.trace.started_build = true;
                fs::write(builds, "")?;
            }
            Ok((run, server))
        })
    }

    pub fn with_record<T>(
        &self,
        index: WorkerIndex,
        work: impl FnOnce(&mut Worker, &mut Record) -> Result<T>,
    ) -> Result<T> {
        self.runner.with_worker(index, |worker| {
            let mut slot = self.records[index.0].lock();
            if slot.is_none() {
                let path = self.sandbox.scratch().join(format!("record{}", index.0));
                fs::write(builds_file(&path), "")?;
                *slot = Some(Record::create(&path, self.function_count, self.switch_count)?);
                worker.also_writable = vec![builds_file(&path), path];
            }
            work(worker, slot.as_mut().context("the worker has no record")?)
        })
    }

    /// The binary as Cargo would start it, but in the worker's copy of the tree.
    pub fn job(&self, worker: &Worker, binary: &TestBinary, conditions: Conditions) -> Job {
        let (shared, own, needs) = (self.sandbox.tree(), worker.dir.tree(), conditions.needs);
        let relocate = |path: &str| match Utf8Path::new(path).starts_with(&shared) && !needs.build_tree {
            true => format!("{own}{}", &path[shared.as_str().len()..]),
            false => path.to_owned(),
        };
        let in_copy = |word: &String| match Utf8Path::new(word) {
            path if path.starts_with(&self.cargo.root) => relocate(self.sandbox.locate(path).as_str()),
            _ => word.clone(),
        };
        let mut words = self.cargo.config.runner.iter().map(in_copy).chain([binary.program.to_string()]);
        let mut job =
            Job::new(words.next().unwrap_or_default(), relocate(binary.folder.as_str()).as_str().into()).with(words);
        job.environment
            .extend(binary.environment.iter().map(|(name, value)| (name.clone(), value.as_deref().map(relocate))));
        // A Cargo that the test starts keeps what it builds from one run to the next.
        self.cargo.config.redirect_output(&mut job, &worker.dir.target_dir(), false);
        job.unset("RUST_TEST_NOCAPTURE");
        if binary.harness == Harness::MergedDoctests {
            job.set("RUST_TEST_THREADS", "1");
        }
        let asked = job.variable("RUST_MIN_STACK");
        let stack = asked.and_then(|bytes| bytes.parse().ok()).unwrap_or(THREAD_STACK);
        job.set("RUST_MIN_STACK", needs.scaled(stack.saturating_mul(4)));
        if conditions.terse {
            print_no_backtraces(&mut job);
        }
        job
    }
}

/// Only a panic prints less. A backtrace that the code captures stays as the user has it.
fn print_no_backtraces(job: &mut Job) {
    if let Some(setting) = job.variable("RUST_BACKTRACE") {
        job.set("RUST_LIB_BACKTRACE", job.variable("RUST_LIB_BACKTRACE").unwrap_or(setting));
        job.set("RUST_BACKTRACE", "0");
    }
}

/// A Cargo that a test starts leaves its mark in this file.
fn builds_file(record: &Utf8Path) -> Utf8PathBuf {
    record.with_extension("builds")
}

fn result_of(harness: Harness, run: &Run, holds_many: bool) -> RunResult {
    let should_panic = harness == Harness::Doctest { should_panic: true };
    match run.result {
        RunResult::Failed(Reason::Crashed) if run.output.contains("memory allocation of ") => {
            RunResult::Failed(Reason::Runaway)
        }
        RunResult::Failed(Reason::Crashed | Reason::TestFailed) if should_panic => RunResult::Passed,
        RunResult::Passed if should_panic => RunResult::Failed(Reason::TestFailed),
        RunResult::Passed if harness == Harness::Libtest && !holds_many && libtest::ran_only_ignored(&run.output) => {
            RunResult::Ignored
        }
        result => result,
    }
}
