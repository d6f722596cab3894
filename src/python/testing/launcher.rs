//! Gets a request to pytest by the quickest way that is right for it.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use camino::Utf8PathBuf;
use parking_lot::Mutex;

use super::command::with_edits;
use super::probes::Probes;
use super::protocol::{Answer, Ending, MutatedFile, Plan, Request};
use super::server::Server;
use super::{Subject, bytecode};
use crate::base::model::{WorkerIndex, digest};
use crate::engine::limits::{Conditions, JobKind, Needs};
use crate::engine::run::{Run, RunResult};
use crate::engine::runner::{FileEdit, Runner, Worker};
use crate::python::project::is_test_file;
use crate::system::process::Job;
use crate::system::sandbox::Sandbox;

const RUNTIME: [(&str, &str); 6] = [
    ("deployproof_start.py", include_str!("runtime/deployproof_start.py")),
    ("deployproof_runner.py", include_str!("runtime/deployproof_runner.py")),
    ("deployproof_code.py", include_str!("runtime/deployproof_code.py")),
    ("deployproof_forks.py", include_str!("runtime/deployproof_forks.py")),
    ("deployproof_libraries.py", include_str!("runtime/deployproof_libraries.py")),
    ("deployproof_recorder.py", include_str!("runtime/deployproof_recorder.py")),
];

/// How a mutant gets into the tests' process, the quickest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Way {
    /// Its function is replaced in a fork of a pytest that has collected the tests.
    Swap,
    /// And it is on disk too, for other interpreters to find.
    SwapAndEdit,
    /// It is on disk, and a fork of a pytest that holds only libraries imports the project.
    Import,
    /// It is on disk, and everything starts anew.
    NewProcess,
}

pub struct Launched {
    pub answer: Answer,
    pub time: Duration,
    /// It may be a slower one than was asked for.
    pub way: Way,
}

pub struct Launcher<'a> {
    subject: Subject<'a>,
    sandbox: &'a Sandbox<'a>,
    /// Before `runner`, so that they end while their folders are still there.
    servers: Vec<Mutex<Servers>>,
    runner: Runner<'a>,
    script: Utf8PathBuf,
    probed: Utf8PathBuf,
    libraries: Utf8PathBuf,
    /// Whether a pytest that has collected the tests may fork.
    is_warm_safe: bool,
    /// Whether one that is about to import the project may.
    is_cold_safe: AtomicBool,
    /// How long it took to start one and collect the tests.
    pub start_time: Duration,
}

/// One worker's, each started when it is first needed.
#[derive(Default)]
struct Servers {
    plan: Option<Utf8PathBuf>,
    warm: Option<Server>,
    cold: Option<Server>,
}

type Seat<'s, 'w> = (&'s mut Worker<'w>, &'s mut Servers);
/// An answer, and how long it took.
type Asked = Option<(Answer, Duration)>;

impl Servers {
    fn of(&mut self, role: &str) -> &mut Option<Server> {
        if role == "warm" { &mut self.warm } else { &mut self.cold }
    }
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
            libraries: sandbox.scratch().join("libraries.json"),
            is_warm_safe: Server::CAN_FORK,
            is_cold_safe: Server::CAN_FORK.into(),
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
                    return self.run_once((worker, servers), &request, Conditions::default());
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
        // What pytest loads as a plugin is there before any fork.
        *self.is_cold_safe.get_mut() &= listing.notes.unprobed.iter().all(|file| is_test_file(file));
        self.start_time = started.elapsed();
        fs::write(&self.libraries, serde_json::to_vec(&listing.libraries)?)?;
        Ok(listing)
    }

    /// Takes `way`, or the next that is open.
    pub fn run(&self, index: WorkerIndex, request: &Request, way: Way, conditions: Conditions) -> Result<Launched> {
        let limit = conditions.time_limit(JobKind::Test, self.subject.options.timeout).unwrap_or_default();
        let can_fork = Needs { alone: false, ..conditions.needs } == Needs::default();
        let edit = |it: &MutatedFile| FileEdit { path: it.file.into(), text: Some(it.text.clone()), executable: None };
        let edits = || Vec::from_iter(request.mutant.as_ref().map(edit));
        self.with_servers(index, |worker, servers| {
            if can_fork && self.is_warm_safe && way < Way::Import {
                self.start("warm", worker, servers)?;
                let mut request = Request { seconds: limit.as_secs_f64(), ..request.clone() };
                request.may_stay &= way == Way::Swap;
                let mut ask = |worker: &mut Worker| self.ask("warm", (worker, servers), &request, conditions);
                let asked = if way == Way::Swap { ask(worker) } else { with_edits(worker, &edits(), ask) }?;
                if let Some((answer, time)) = asked.filter(|(answer, _)| answer.ending != Ending::NeedsImport) {
                    return Ok(Launched { answer, time, way });
                }
            }
            let time = limit + self.start_time * 4;
            let conditions = Conditions { time: Some(time), ..conditions };
            let (seconds, may_stay, repeats) = (time.as_secs_f64(), false, false);
            let request = Request { mutant: None, seconds, may_stay, repeats, ..request.clone() };
            if can_fork && way < Way::NewProcess && self.is_cold_safe.load(Ordering::Relaxed) {
                self.start("cold", worker, servers)?;
                match with_edits(worker, &edits(), |worker| self.ask("cold", (worker, servers), &request, conditions))?
                {
                    Some((answer, time)) => return Ok(Launched { answer, time, way: Way::Import }),
                    None => self.is_cold_safe.store(false, Ordering::Relaxed),
                }
            }
            with_edits(worker, &edits(), |worker| {
                let started = Instant::now();
                let answer = self.run_once((worker, servers), &request, conditions)?;
                Ok(Launched { answer, time: started.elapsed(), way: Way::NewProcess })
            })
        })
    }

    fn with_servers<T>(
        &self,
        index: WorkerIndex,
        work: impl FnOnce(&mut Worker, &mut Servers) -> Result<T>,
    ) -> Result<T> {
        let mut servers = self.servers[index.0].lock();
        self.runner.with_worker(index, |worker| work(worker, &mut servers))
    }

    /// Starts the server of that role if it is not running, and keeps it if it can fork. No edit may be on disk.
    fn start(&self, role: &str, worker: &Worker, servers: &mut Servers) -> Result<()> {
        if servers.of(role).is_none() {
            let (server, greeting) = Server::start(worker, self.job(role, worker, servers)?)?;
            *servers.of(role) = greeting.can_fork.then_some(server);
        }
        Ok(())
    }

    /// `None` if the server of that role is not running.
    fn ask(&self, role: &str, (worker, servers): Seat, request: &Request, conditions: Conditions) -> Result<Asked> {
        // After an error it is not put back, so the next request starts another.
        let Some(mut server) = servers.of(role).take() else { return Ok(None) };
        let (answer, time) = worker.in_turn(JobKind::Test, conditions, |_| {
            let started = Instant::now();
            Ok((server.ask(request)?, started.elapsed()))
        })?;
        *servers.of(role) = Some(server);
        let (tests, ending) = (request.tests.as_deref().unwrap_or_default(), answer.ending);
        let fork = if request.continues { "the same fork" } else { "a fork" };
        tracing::debug!("{ending:?} after {time:.2?}: {role} pytest, {fork}, {} from {:?}", tests.len(), tests.first());
        if answer.ending != Ending::Passed {
            worker.ensure_room()?;
        }
        Ok(Some((answer, time)))
    }

    /// In a process of its own, which can be given more than the strictest conditions.
    fn run_once(&self, (worker, servers): Seat, request: &Request, conditions: Conditions) -> Result<Answer> {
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
                libraries: &self.libraries,
                options,
                paths: &environment.test_paths,
            };
            fs::write(&file, serde_json::to_vec(&plan)?)?;
        }
        let job = environment.job(environment.interpreter.as_str(), &worker.dir);
        Ok(job.with([self.script.as_str(), role, file.as_str()]))
    }
}
