//! The one place where mutated code is run: in a worker's copy of the tree, confined and under limits.

use std::fs::{self, File};
use std::io::Write;
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use parking_lot::{Mutex, RwLock};

use super::limits::{Conditions, JobKind};
use crate::base::config::RunOptions;
use crate::base::model::WorkerIndex;
use crate::system::process::{Finished, Job, Supervisor};
use crate::system::sandbox::{self, Sandbox, WorkerDir};

pub struct Runner<'a> {
    sandbox: &'a Sandbox<'a>,
    options: &'a RunOptions,
    /// Whether its workers build in their own copies.
    builds: bool,
    /// Each is set up when it is first needed.
    workers: Vec<Mutex<Option<Worker<'a>>>>,
    exclusive_run_lock: Arc<RwLock<()>>,
}

pub struct Worker<'a> {
    pub dir: WorkerDir,
    /// Files of ours outside `dir` that its jobs write to.
    pub also_writable: Vec<Utf8PathBuf>,
    sandbox: &'a Sandbox<'a>,
    options: &'a RunOptions,
    supervisor: Supervisor,
    /// For jobs that may be forks, since any other job would end their servers.
    forking_supervisor: Option<Supervisor>,
    /// Held shared by every job, and exclusively by one that must run alone.
    exclusive_run_lock: Arc<RwLock<()>>,
    /// The edits that were made last, and the time that their files were given.
    last_edits: (Vec<FileEdit>, SystemTime),
}

/// One file as a literal edit leaves it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileEdit {
    /// From the root. No part of it is a link.
    pub path: Utf8PathBuf,
    /// `None` removes the file.
    pub text: Option<String>,
    /// `None` keeps the mode.
    pub executable: Option<bool>,
}

impl<'a> Runner<'a> {
    /// For test programs that were built in the sandbox's build tree.
    pub fn for_programs(sandbox: &'a Sandbox, options: &'a RunOptions) -> Runner<'a> {
        let workers = (0..options.workers.max(1)).map(|_| Mutex::new(None)).collect();
        Runner { sandbox, options, builds: false, workers, exclusive_run_lock: Arc::default() }
    }

    /// For commands that build in the worker's copy.
    pub fn for_commands(sandbox: &'a Sandbox, options: &'a RunOptions) -> Runner<'a> {
        let mut runner = Runner::for_programs(sandbox, options);
        runner.builds = true;
        runner
    }

    pub fn with_worker<T>(&self, index: WorkerIndex, work: impl FnOnce(&mut Worker) -> Result<T>) -> Result<T> {
        let mut slot = self.workers[index.0].lock();
        match &mut *slot {
            Some(worker) => work(worker),
            None => work(slot.insert(self.new_worker(index)?)),
        }
    }

    fn new_worker(&self, index: WorkerIndex) -> Result<Worker<'a>> {
        for folder in self.options.writable.iter().filter(|folder| !folder.exists()) {
            fs::create_dir_all(folder).with_context(|| format!("cannot create {folder}, which `writable` names"))?;
        }
        // Both kinds can be at work in one run, so they take turns at the numbers.
        let dir = match self.builds {
            false => self.sandbox.worker_dir(2 * index.0)?,
            true => self.sandbox.building_worker_dir(2 * index.0 + 1)?,
        };
        Ok(Worker {
            dir,
            also_writable: Vec::new(),
            sandbox: self.sandbox,
            options: self.options,
            supervisor: Supervisor::start()?,
            forking_supervisor: None,
            exclusive_run_lock: self.exclusive_run_lock.clone(),
            last_edits: (Vec::new(), SystemTime::now()),
        })
    }
}

impl Drop for Runner<'_> {
    /// Closing a watch on a tree takes the kernel a while, so all workers leave at once.
    fn drop(&mut self) {
        let workers = self.workers.drain(..).filter_map(|slot| slot.into_inner());
        std::thread::scope(|threads| workers.for_each(|worker| drop(threads.spawn(|| drop(worker)))));
    }
}

impl Worker<'_> {
    /// After a job of the kind `Test`, everything that it wrote is undone. After others, the next `edit` does that.
    pub fn run(&mut self, mut job: Job, kind: JobKind, conditions: Conditions) -> Result<Finished> {
        self.hold_back(&mut job, kind, conditions);
        let finished = self.in_turn(kind, conditions, |worker| worker.supervisor_for(&job)?.run(&job))?;
        job.log(&finished);
        if !finished.succeeded() {
            self.ensure_room()?;
        }
        Ok(finished)
    }

    fn supervisor_for(&mut self, job: &Job) -> Result<&mut Supervisor> {
        Ok(match &mut self.forking_supervisor {
            _ if !job.may_fork => &mut self.supervisor,
            Some(supervisor) => supervisor,
            none => none.insert(Supervisor::start()?),
        })
    }

    /// Starts a job that runs tests on request, with no limit on time.
    ///
    /// A request that may write or clash has to go through `in_turn`. The job has to end by itself, as when its connection closes.
    #[cfg(unix)]
    pub fn start_server(
        &self,
        mut job: Job,
        conditions: Conditions,
    ) -> Result<std::thread::JoinHandle<Result<Finished>>> {
        self.hold_back(&mut job, JobKind::Test, conditions);
        (job.limits.time, job.limits.stack_bytes) = (None, None);
        let mut supervisor = Supervisor::start()?;
        Ok(std::thread::spawn(move || supervisor.run(&job).inspect(|finished| job.log(finished))))
    }

    fn hold_back(&self, job: &mut Job, kind: JobKind, conditions: Conditions) {
        job.limits = conditions.limits(kind, self.options);
        job.set("DEPLOYPROOF_WORKER", "1");
        if conditions.unconfined {
            return sandbox::isolate(job, self.dir.temp());
        }
        let uses_build_tree = conditions.needs.build_tree && kind == JobKind::Test;
        let shared = if uses_build_tree { self.sandbox.shared_folders() } else { Vec::new() };
        let writable = [&self.options.writable[..], &self.also_writable, &shared].concat();
        self.dir.confine(job, conditions.needs.access, &writable);
    }

    /// Does `work` beside the other workers or alone, as `conditions` ask, and then undoes what a test wrote.
    pub fn in_turn<T>(
        &mut self,
        kind: JobKind,
        conditions: Conditions,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let lock = self.exclusive_run_lock.clone();
        let done = if conditions.needs.alone && kind != JobKind::Build {
            let _alone = lock.write();
            let done = work(self);
            if conditions.needs.build_tree && kind == JobKind::Test {
                self.sandbox.restore_shared()?;
            }
            done
        } else {
            let _beside_others = lock.read();
            work(self)
        };
        if kind == JobKind::Test {
            self.dir.restore()?;
        }
        done
    }

    /// A failure on a full disk says nothing about the mutant.
    pub fn ensure_room(&self) -> Result<()> {
        sandbox::ensure_room(self.dir.tree()).and_then(|()| sandbox::ensure_room(self.dir.temp()))
    }

    /// Puts the copy right, and then makes `edits` in it.
    pub fn edit(&mut self, edits: &[FileEdit]) -> Result<()> {
        self.dir.restore()?;
        // Build tools go by times. The same edits keep theirs, so that running them again needs no new build.
        if self.last_edits.0 != edits {
            self.last_edits = (edits.to_vec(), SystemTime::now());
        }
        for edit in edits {
            write(&self.dir.place_to_edit(&edit.path)?, edit, self.last_edits.1)
                .with_context(|| format!("cannot change {} in the copy of the tree", edit.path))?;
        }
        Ok(())
    }
}

fn write(place: &Utf8Path, edit: &FileEdit, time: SystemTime) -> Result<()> {
    let permissions = place.metadata().map(|old| old.permissions()).ok();
    sandbox::remove(place)?;
    let Some(text) = &edit.text else { return Ok(()) };
    fs::create_dir_all(place.parent().unwrap_or(place))?;
    let mut file = File::create_new(place)?;
    file.write_all(text.as_bytes())?;
    file.set_modified(time)?;
    permissions.map(|permissions| file.set_permissions(permissions)).transpose()?;
    #[cfg(unix)]
    if let Some(executable) = edit.executable {
        file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(if executable { 0o755 } else { 0o644 }))?;
    }
    Ok(())
}
