//! The project's own test command, as plain as the user's: their wrappers, runner, profile and environment.

mod chosen;
mod poison;
mod reading;
mod steps;

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use anyhow::{Result, bail};
use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::CompilerMessage;
use parking_lot::Mutex;

use super::Subject;
use super::packages::{self, Packages};
use crate::base::model::{Mutant, Reason, WorkerIndex};
use crate::engine::failure::{self, NoVerdict};
use crate::engine::limits::{Conditions, JobKind};
use crate::engine::literal::{Attempt, Request, TestCommand};
use crate::engine::run::{Run, RunResult, TestName};
use crate::engine::runner::{FileEdit, Runner, Worker};
use crate::rust::cargo::{self, BuildLog};
use crate::rust::compile::doctest_filter;
use crate::system::process::{Ending, Finished, Job};
use crate::system::runner_output::{self, libtest};
use crate::system::sandbox::{self, Sandbox};
use steps::Step;

pub struct CargoCommand<'a> {
    subject: Subject<'a>,
    runner: Runner<'a>,
    packages: Packages,
    steps: Vec<Step>,
    /// Where the dependencies were built first. Other workers copy them from there.
    first_target: Utf8PathBuf,
    /// How long that build took, and so at most how long an edit's should.
    first_build: Duration,
    notices: Vec<String>,
    learnt: Mutex<Learnt>,
}

/// What control runs have shown.
#[derive(Default)]
struct Learnt {
    seeded: BTreeSet<WorkerIndex>,
    /// For each test, its step and the arguments that choose its target.
    targets: HashMap<TestName, (usize, Vec<String>)>,
    /// Members that do not depend on the mutated code, and whose tests fail.
    red_outsiders: BTreeSet<String>,
    /// A test prints the report of other tests, so a failure in the output is not yet one of the suite's.
    quotes_failures: bool,
}

struct Build {
    finished: Finished,
    log: BuildLog,
    caps_lints: bool,
}

impl<'a> CargoCommand<'a> {
    /// Builds the unchanged code once with nothing holding it back, since Cargo may have to download packages.
    /// With `rewritten` in place, that build serves the control run too.
    pub fn new(subject: Subject<'a>, sandbox: &'a Sandbox, rewritten: &[FileEdit]) -> Result<CargoCommand<'a>> {
        sandbox.sync()?;
        let workspace = &subject.cargo.workspace;
        cargo::seed_target(workspace, &workspace.target_dir, &sandbox.target_dir())?;
        let mut packages = Packages::choose(&subject, sandbox);
        packages.built.extend(packages.outsiders.iter().cloned());
        let mut command = CargoCommand {
            runner: Runner::for_commands(sandbox, subject.options),
            steps: steps::of(&subject, &packages.built),
            packages,
            first_target: sandbox.target_dir(),
            first_build: Duration::ZERO,
            notices: Vec::new(),
            learnt: Mutex::default(),
            subject,
        };
        let mut built = command.build_unchanged(rewritten);
        if let Err(error) = &built
            && error.is::<NoVerdict>()
            && command.packages.built != command.subject.tested
        {
            command.notices.push(packages::not_unified(&failure::headline(error)));
            command.packages.built = command.subject.tested.clone();
            command.steps = steps::of(&command.subject, &command.packages.built);
            built = command.build_unchanged(rewritten);
        }
        (command.first_target, command.first_build) = built?;
        command.choose_tests()?;
        Ok(command)
    }

    /// Returns the target folder, and the time that it took.
    fn build_unchanged(&self, rewritten: &[FileEdit]) -> Result<(Utf8PathBuf, Duration)> {
        self.with_worker(WorkerIndex(0), rewritten, |worker| {
            let mut build = self.build(worker, &self.steps[0].build, Conditions::as_the_user_runs_it(), false)?;
            if build.log.suggests_damage() {
                sandbox::remove(worker.dir.target_dir())?;
                std::fs::create_dir(worker.dir.target_dir())?;
                build = self.build(worker, &self.steps[0].build, Conditions::as_the_user_runs_it(), false)?;
            }
            if !build.finished.succeeded() {
                bail!(NoVerdict::RedSuite(self.cause(worker, &build)));
            }
            Ok((worker.dir.target_dir(), build.finished.duration))
        })
    }

    fn with_worker<T>(
        &self,
        index: WorkerIndex,
        edits: &[FileEdit],
        work: impl FnOnce(&mut Worker) -> Result<T>,
    ) -> Result<T> {
        self.runner.with_worker(index, |worker| {
            let is_new = self.learnt.lock().seeded.insert(index);
            if is_new {
                cargo::seed_target(&self.subject.cargo.workspace, &self.first_target, &worker.dir.target_dir())?;
            }
            worker.edit(edits)?;
            work(worker)
        })
    }

    fn job(&self, worker: &Worker, words: &[String], caps_lints: bool) -> Job {
        let (cargo, dir) = (self.subject.cargo, &worker.dir);
        // A path into the user's tree would lead to code that the edit has not reached.
        let mut words = words.iter().map(|word| match Utf8Path::new(word) {
            path if path.starts_with(&cargo.root) => dir.locate(path).into_string(),
            _ => word.clone(),
        });
        let mut job = cargo.job(&words.next().unwrap_or_default(), |path| dir.locate(path)).with(words);
        if self.subject.options.has_own_command() {
            job.folder = dir.locate(&cargo.workspace.root);
        }
        cargo.config.build_in_copy(&mut job, dir, &cargo.workspace.root);
        if caps_lints {
            cargo.cap_lints(&mut job);
        }
        // The output is read for the names of targets and tests.
        job.set("CARGO_TERM_VERBOSE", "false");
        job.unset("RUST_TEST_NOCAPTURE");
        job
    }

    fn build(&self, worker: &mut Worker, words: &[String], conditions: Conditions, caps_lints: bool) -> Result<Build> {
        let mut job = self.job(worker, words, caps_lints);
        if words.is_empty() {
            return Ok(Build { finished: Finished::new(Ending::Exited(0), ""), log: BuildLog::default(), caps_lints });
        }
        let messages = job.stdout_file.insert(worker.dir.folder().join("messages")).clone();
        let finished = worker.run(job, JobKind::Build, conditions)?;
        Ok(Build { finished, log: BuildLog::parse(&std::fs::read(messages)?), caps_lints })
    }

    fn cause(&self, worker: &Worker, build: &Build) -> String {
        build.log.cause(&build.finished).replace(worker.dir.tree().as_str(), self.subject.cargo.root.as_str())
    }

    /// What a build that did not succeed says about the edits. Only the compiler's word makes them unviable.
    fn unbuilt(&self, worker: &Worker, build: &Build, request: &Request) -> Result<Attempt> {
        let (project, cause) = (self.subject.project, self.cause(worker, build));
        let edited = || request.edits.iter().filter_map(|edit| project.source(&edit.path)).flat_map(|it| &it.packages);
        let build_time = project.workspace.build_time_members();
        let runs_in_compiler = edited().any(|name| build_time.contains(name));
        let failure = |result: RunResult, failed_tests: Vec<TestName>| {
            Ok(Attempt::Ran(Run { result, output: cause.clone(), failed_tests, ..Run::default() }))
        };
        let name_of = |error: &CompilerMessage| {
            let inside = error.target.src_path.strip_prefix(worker.dir.tree()).unwrap_or(&error.target.src_path);
            let package = project.workspace.owner(&self.subject.cargo.root.join(inside));
            let package = package.map(|package| package.name.to_string()).unwrap_or_default();
            let is_edited =
                !error.target.is_test() && !error.target.is_example() && edited().any(|name| *name == package);
            (TestName { package, name: error.target.name.clone() }, is_edited)
        };
        let broken: Vec<(TestName, bool)> = build.log.errors_in_code().map(name_of).collect();
        match &build.finished {
            _ if request.conditions.usual.is_none() => failure(RunResult::Failed(Reason::TestFailed), Vec::new()),
            Finished { ending: Ending::TimedOut, .. } if runs_in_compiler => failure(RunResult::TimedOut, Vec::new()),
            // A macro is tested by compiling code that uses it.
            _ if runs_in_compiler && !broken.is_empty() && !broken.iter().any(|(_, is_edited)| *is_edited) => {
                failure(RunResult::Failed(Reason::TestFailed), vec![broken[0].0.clone()])
            }
            Finished { output, .. } if !broken.is_empty() || reading::is_refusal(output) => Ok(Attempt::Refused(cause)),
            Finished { output, .. } if reading::is_build_script_failure(output) => {
                failure(RunResult::Failed(Reason::TestFailed), Vec::new())
            }
            _ => bail!("the build failed with no error in the code:\n{cause}"),
        }
    }

    /// The step, cut down to the target or the doctest that holds `only` where that is known.
    fn step_for(&self, request: &Request) -> Step {
        let (step, learnt) = (&self.steps[request.part], self.learnt.lock());
        let step = match request.only.and_then(|test| Some((test, &learnt.targets.get(test)?.1))) {
            Some((test, targets)) => step.narrowed(targets, doctest_filter(&test.name)),
            None => step.clone(),
        };
        let has_outsiders = self.packages.built != self.subject.tested;
        let may_fail = !request.excused.is_empty() || !learnt.red_outsiders.is_empty();
        let is_control = request.conditions.usual.is_none();
        let step = if may_fail || has_outsiders && is_control { step.to_the_end() } else { step };
        Step { stops_early: step.stops_early && !is_control && !learnt.quotes_failures, ..step }
    }

    fn read(&self, job: &Job, finished: Finished, request: &Request) -> Run {
        let mut run = Run::of(Finished { output: runner_output::plain(&finished.output), ..finished });
        let workspace = &self.subject.cargo.workspace;
        let sections = reading::sections(&run.output, workspace, &job.folder);
        let failures = if run.passed() { Default::default() } else { reading::failures(&run, &sections, workspace) };
        let mut learnt = self.learnt.lock();
        if request.conditions.usual.is_none() {
            learnt.quotes_failures |= run.passed() && run.output.contains(libtest::FAILURE_SIGN);
            for section in &sections {
                let place = (request.part, steps::target_arguments(section.target, section.is_doctests));
                learnt.targets.extend(section.passed().chain([section.whole()]).map(|test| (test, place.clone())));
            }
            let packages = failures.iter().map(|test| &test.package).filter(|name| !name.is_empty());
            learnt.red_outsiders.extend(packages.filter(|name| !self.subject.tested.contains(*name)).cloned());
        }
        let counts =
            |test: &&TestName| !request.excused.contains(test) && !learnt.red_outsiders.contains(&test.package);
        let failed_tests: Vec<TestName> = failures.iter().filter(counts).cloned().collect();
        run.result = match run.result {
            RunResult::Failed(_) if failed_tests.is_empty() && !failures.is_empty() => RunResult::Passed,
            RunResult::Failed(reason) => RunResult::Failed(reading::reason(&run.output, reason)),
            result => result,
        };
        Run { failed_tests, ..run }
    }
}

impl TestCommand for CargoCommand<'_> {
    fn parts(&self) -> usize {
        self.steps.len()
    }

    fn describe(&self, part: usize) -> String {
        self.steps[part].run.join(" ")
    }

    fn part_holding(&self, test: &TestName) -> Option<usize> {
        self.learnt.lock().targets.get(test).map(|(part, _)| *part).filter(|part| self.steps[*part].can_narrow)
    }

    fn attempt(&self, index: WorkerIndex, request: Request) -> Result<Attempt> {
        let step = self.step_for(&request);
        self.with_worker(index, request.edits, |worker| {
            let mut build = self.build(worker, &step.build, request.conditions, false)?;
            // An edit often leaves a variable unused, and a project that denies warnings must not lose mutants by that.
            if !build.finished.succeeded() && request.conditions.usual.is_some() && build.log.fails_by_lints_alone() {
                build = self.build(worker, &step.build, request.conditions, true)?;
            }
            if !build.finished.succeeded() {
                return self.unbuilt(worker, &build, &request);
            }
            let mut job = self.job(worker, &step.run, build.caps_lints);
            job.stop_at = step.stops_early.then(|| libtest::FAILURE_SIGN.to_owned());
            let finished = worker.run(job.clone(), JobKind::Command, request.conditions)?;
            if !finished.succeeded() && reading::is_refusal(&finished.output) {
                return self.unbuilt(worker, &Build { finished, log: BuildLog::default(), ..build }, &request);
            }
            let mut run = self.read(&job, finished, &request);
            run.cost.build = build.finished.duration.max(self.first_build);
            Ok(Attempt::Ran(run))
        })
    }

    fn poisoned(&self, mutant: &Mutant) -> Option<String> {
        poison::poisoned(mutant, &self.subject.project.source(&mutant.file)?.text)
    }

    fn notices(&self) -> Vec<String> {
        self.notices.clone()
    }
}
