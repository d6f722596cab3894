//! `python -m pytest`, or the configured command, on a copy with literal edits in it.

use std::collections::BTreeSet;

use anyhow::Result;
use parking_lot::Mutex;

use super::{Subject, bytecode};
use crate::base::model::WorkerIndex;
use crate::engine::limits::{JobKind, Needs};
use crate::engine::literal::{Attempt, Request, TestCommand};
use crate::engine::run::{Run, RunResult, TestName};
use crate::engine::runner::{FileEdit, Runner, Worker};
use crate::python::syntax::{self, Parsed};
use crate::system::process::Ending;
use crate::system::runner_output;
use crate::system::sandbox::Sandbox;

/// pytest's exit code when it finds no test.
const NO_TESTS: i32 = 5;

pub struct PytestCommand<'a> {
    subject: Subject<'a>,
    runner: Runner<'a>,
    /// The workers whose bytecode has been checked.
    ready: Mutex<BTreeSet<WorkerIndex>>,
    /// The test that failed in the last whole run with no mutant.
    red: Mutex<Option<String>>,
}

/// Does `work` with `edits` in the worker's copy, and leaves no bytecode of theirs behind.
pub(super) fn with_edits<T>(
    worker: &mut Worker,
    edits: &[FileEdit],
    work: impl FnOnce(&mut Worker) -> Result<T>,
) -> Result<T> {
    let forget = |worker: &Worker| edits.iter().try_for_each(|edit| bytecode::forget(&worker.dir, &edit.path));
    let as_utf8 =
        |edit: &FileEdit| FileEdit { text: edit.text.as_deref().map(syntax::declared_as_utf8), ..edit.clone() };
    worker.edit(&Vec::from_iter(edits.iter().map(as_utf8)))?;
    forget(worker)?;
    let done = work(worker);
    forget(worker).and(done)
}

impl<'a> PytestCommand<'a> {
    pub fn new(subject: Subject<'a>, sandbox: &'a Sandbox) -> Result<PytestCommand<'a>> {
        sandbox.sync()?;
        let (ready, red) = Default::default();
        Ok(PytestCommand { subject, runner: Runner::for_commands(sandbox, subject.options), ready, red })
    }

    fn words(&self, request: Option<&Request>, paths: &[String]) -> Vec<String> {
        let Subject { environment, options, .. } = self.subject;
        if options.has_own_command() {
            return options.test_command.clone();
        }
        let mut words = [environment.interpreter.as_str(), "-m", "pytest"].map(String::from).to_vec();
        words.extend(environment.options.iter().cloned());
        if let Some(request) = request {
            words.extend(["-q", "-rfE", "--tb=short", "--color=no"].map(String::from));
            words.extend(request.excused.is_empty().then(|| "-x".to_owned()));
        }
        [&words, paths].concat()
    }

    /// `paths` may be pytest's ids.
    fn run(&self, index: WorkerIndex, request: &Request, paths: &[String]) -> Result<Run> {
        let finished = self.runner.with_worker(index, |worker| {
            if self.ready.lock().insert(index) {
                bytecode::forget_changed(&worker.dir, self.subject.project)?;
            }
            let words = self.words(Some(request), paths);
            let job = self.subject.environment.job(&words[0], &worker.dir).with(&words[1..]);
            with_edits(worker, request.edits, |worker| worker.run(job, JobKind::Command, request.conditions))
        })?;
        let is_empty = finished.ending == Ending::Exited(NO_TESTS) && self.subject.options.tests.is_empty();
        let mut run = Run::of(finished);
        run.output = runner_output::plain(&run.output);
        let failures = if run.passed() { Vec::new() } else { runner_output::failures(&run.output) };
        let named = failures.iter().map(|it| TestName { package: String::new(), name: it.name.clone() });
        run.failed_tests = named.filter(|test| !request.excused.contains(test)).collect();
        let is_excused = run.failed_tests.is_empty() && !failures.is_empty() && run.result != RunResult::TimedOut;
        if is_excused || is_empty {
            run.result = RunResult::Passed;
        }
        Ok(run)
    }
}

impl TestCommand for PytestCommand<'_> {
    fn describe(&self, _: usize) -> String {
        self.words(None, &self.subject.environment.test_paths).join(" ")
    }

    fn attempt(&self, index: WorkerIndex, request: Request) -> Result<Attempt> {
        let edited = || request.edits.iter().filter_map(|edit| edit.text.as_deref());
        if let Some(error) = edited().find_map(|text| Parsed::new(text).err()) {
            return Ok(Attempt::Refused(error));
        }
        let conditions = request.conditions;
        // A search for what the tests need goes on to the whole suite only once the one that failed passes.
        let is_search = conditions.usual.is_none() && conditions.needs != Needs::default();
        let failed = self.red.lock().clone().filter(|_| is_search && !self.subject.options.has_own_command());
        if let Some(test) = failed {
            let run = self.run(index, &request, &[test])?;
            if !run.failed_tests.is_empty() {
                return Ok(Attempt::Ran(run));
            }
        }
        let run = self.run(index, &request, &self.subject.environment.test_paths)?;
        if conditions.usual.is_none() && !run.passed() {
            *self.red.lock() = run.failed_tests.first().map(|test| test.name.clone());
        }
        Ok(Attempt::Ran(run))
    }
}
