//! Gets a request to pytest by the quickest way that is right for it.

use std::fs;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use camino::Utf8PathBuf;

use super::command::with_edits;
use super::probes::Probes;
use super::protocol::{Answer, Ending, Plan, Request};
use super::server::Server;
use super::{Subject, bytecode};
use crate::base::model::{WorkerIndex, digest};
use crate::engine::limits::{Conditions, JobKind, Needs};
use crate::engine::run::{Run, RunResult};
use crate::engine::runner::{FileEdit, Runner, Worker};
use crate::system::process::Job;
use crate::system::sandbox::Sandbox;

const RUNTIME: [(&str, &str); 4] = [
    ("deployproof_runner.py", include_str!("runtime/deployproof_runner.py")),
    ("deployproof_code.py", include_str!("runtime/deployproof_code.py")),
    ("deployproof_forks.py", include_str!("runtime/deployproof_forks.py")),
    ("deployproof_recorder.py", include_str!("runtime/deployproof_recorder.py")),
];

pub struct Launcher<'a> {
    subject: Subject<'a>,
    sandbox: &'a Sandbox<'a>,
    /// Before `runner`, so that they end while their folders are still there.
    servers: Vec<Mutex<Servers>>,
    runner: Runner<'a>,
    script: Utf8PathBuf,
    probed: Utf8PathBuf,
    /// Whether a pytest that has collected the tests may fork.
    is_warm_safe: bool,
    /// How long that collection took.
    start_time: Duration,
}

/// One worker's, each started when it is first needed.
#[derive(Default)]
struct Servers {
    plan: Option<Utf8PathBuf>,
    warm: Option<Server>,
    cold: Option<Server>,
}

impl<'a> Launcher<'a> {
    pub fn new(subject: Subject<'a>, sandbox: &'a Sandbox, probes: &Probes) -> Result<Launcher<'a>> {
        // A folder for each version, so that no bytecode of another can stand in.
        let runtime = sandbox.folder().join(format!("python-{}", &digest(RUNTIME.map(|it| it.1))[..12]));
        fs::create_dir_all(&runtime)?;
        for (name, text) in
            RUNTIME.iter().filter(|it| fs::read(runtime.join(it.0)).ok().as_deref() != Some(it.1.as_bytes()))
        {
            fs::write(runtime.join(name), text)?;
        }
        let probed = sandbox.scratch().join("probed.json");
        fs::write(&probed, serde_json::to_vec(&probes.texts)?)?;
        Ok(Launcher {
            subject,
            sandbox,
            servers: (0..subject.options.workers.max(1)).map(|_| Mutex::default()).collect(),
            runner: Runner::for_programs(sandbox, subject.options),
            script: runtime.join(RUNTIME[0].0),
            probed,
            is_warm_safe: Server::CAN_FORK,
            start_time: Duration::ZERO,
        })
    }

    /// Collects the tests. A second worker does so meanwhile, since it will be needed at once.
    pub fn list(&mut self) -> Result<Answer> {
        let (started, count) = (Instant::now(), if Server::CAN_FORK { self.servers.len().min(2) } else { 1 });
        let collect = |index: usize| {
            self.with_servers(WorkerIndex(index), |worker, servers| {
                if !Server::CAN_FORK {
                    let request = Request { lists: true, records: true, ..Request::default() };
                    return self.run_once(worker, servers, &request, Conditions::default());
                }
                let (server, listing) = Server::start(worker, self.job("warm", worker, servers)?)?;
                servers.warm = Some(server).filter(|_| listing.can_fork);
                Ok(listing)
            })
        };
        let listing = std::thread::scope(|threads| {
            (1..count).for_each(|index| drop(threads.spawn(move || collect(index))));
            collect(0)
        })?;
        self.is_warm_safe &= listing.can_fork;
        self.start_time = started.elapsed();
        Ok(listing)
    }

    /// With `needs_import`, the project is imported anew, from a tree that holds the mutant. Returns the time too.
    pub fn run(
        &self,
        index: WorkerIndex,
        mut request: Request,
        needs_import: bool,
        mut conditions: Conditions,
    ) -> Result<(Answer, Duration)> {
        let limit = conditions.time_limit(JobKind::Test, self.subject.options.timeout).unwrap_or_default();
        let can_fork = Server::CAN_FORK && Needs { alone: false, ..conditions.needs } == Needs::default();
        self.with_servers(index, |worker, servers| {
            if can_fork && self.is_warm_safe && !needs_import {
                request.seconds = limit.as_secs_f64();
                let (answer, time) = self.ask("warm", worker, servers, &request, conditions)?;
                if answer.ending != Ending::NeedsImport {
                    return Ok((answer, time));
                }
            }
            let edit = request.mutant.take().map(|it| FileEdit {
                path: it.file.into(),
                text: Some(it.text),
                executable: None,
            });
            conditions.time = Some(limit + self.start_time * 4);
            request.seconds = conditions.time.unwrap_or_default().as_secs_f64();
            with_edits(worker, edit.as_slice(), |worker| {
                let started = Instant::now();
                match can_fork {
                    true => self.ask("cold", worker, servers, &request, conditions),
                    false => Ok((self.run_once(worker, servers, &request, conditions)?, started.elapsed())),
                }
            })
        })
    }

    fn with_servers<T>(
        &self,
        index: WorkerIndex,
        work: impl FnOnce(&mut Worker, &mut Servers) -> Result<T>,
    ) -> Result<T> {
        let mut servers = self.servers[index.0].lock().unwrap_or_else(PoisonError::into_inner);
        self.runner.with_worker(index, |worker| work(worker, &mut servers))
    }

    fn ask(
        &self,
        role: &str,
        worker: &mut Worker,
        servers: &mut Servers,
        request: &Request,
        conditions: Conditions,
    ) -> Result<(Answer, Duration)> {
        fn slot<'s>(servers: &'s mut Servers, role: &str) -> &'s mut Option<Server> {
            if role == "warm" { &mut servers.warm } else { &mut servers.cold }
        }
        // After an error it is not put back, so the next request starts another.
        let mut server = match slot(servers, role).take() {
            Some(server) => server,
            None => Server::start(worker, self.job(role, worker, servers)?)?.0,
        };
        let (answer, time) = worker.in_turn(JobKind::Test, conditions, |_| {
            let started = Instant::now();
            Ok((server.ask(request)?, started.elapsed()))
        })?;
        *slot(servers, role) = Some(server);
        tracing::debug!(
            "{:?} after {time:.2?}: {role} pytest {:?}",
            answer.ending,
            request.tests.as_ref().map(|it| &it[..1])
        );
        if answer.ending != Ending::Passed {
            worker.ensure_room()?;
        }
        Ok((answer, time))
    }

    /// In a process of its own, which can be given more than the strictest conditions.
    fn run_once(
        &self,
        worker: &mut Worker,
        servers: &mut Servers,
        request: &Request,
        conditions: Conditions,
    ) -> Result<Answer> {
        let (job, file) = (self.job("once", worker, servers)?, worker.dir.target_dir().join("request.json"));
        fs::write(&file, serde_json::to_vec(&Request { cpu_seconds: None, ..request.clone() })?)?;
        let run = Run::of(worker.run(job.with([file.as_str()]), JobKind::Test, conditions)?);
        let ending = match run.result {
            RunResult::Passed => return serde_json::from_slice(&fs::read(file)?).context("pytest left no answer"),
            RunResult::TimedOut => Ending::TimedOut,
            _ => Ending::Crashed,
        };
        Ok(Answer { ending, output: run.output, ..Answer::default() })
    }

    fn job(&self, role: &str, worker: &Worker, servers: &mut Servers) -> Result<Job> {
        let environment = self.subject.environment;
        let file = worker.dir.folder().join("plan.json");
        if servers.plan.replace(file.clone()).is_none() {
            bytecode::forget_changed(&worker.dir, self.subject.project)?;
            // A traceback in pytest's own style costs more than most tests.
            let options = [&environment.options[..], &["-q", "--tb=native", "--color=no"].map(String::from)].concat();
            let plan = Plan {
                tree: worker.dir.tree(),
                root: &environment.root,
                shared_tree: self.sandbox.tree(),
                probed: &self.probed,
                options,
                paths: &environment.test_paths,
            };
            fs::write(&file, serde_json::to_vec(&plan)?)?;
        }
        Ok(environment.job(environment.interpreter.as_str(), &worker.dir).with([
            self.script.as_str(),
            role,
            file.as_str(),
        ]))
    }
}
