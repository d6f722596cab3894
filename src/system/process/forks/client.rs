//! A supervisor's side of its fork servers.

use std::ffi::OsString;
use std::io::{self, PipeReader, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};
use std::time::Duration;

use camino::Utf8PathBuf;
use rustix::process::Pid;

use super::protocol::*;
use crate::system::process::descriptors::leave_open;
use crate::system::process::{Job, Limits};

/// Each holds its program's relocated data in memory.
const MOST_SERVERS: usize = 16;
/// A fork writes its arguments over the server's, so the server is started with this many.
const MOST_ARGUMENTS: usize = 160;

/// Those that wait for a job, the one that had the last job last. A server ends when it is dropped.
#[derive(Default)]
pub struct Servers(Vec<Server>);

pub struct Server {
    pub id: Pid,
    /// The output of all its forks, while none is running.
    pub pipe: Option<PipeReader>,
    socket: UnixStream,
    /// The job that it was started for.
    first: Job,
    key: Key,
    state: State,
}

/// All that a fork inherits and cannot change.
#[derive(PartialEq)]
struct Key {
    /// With its inode and time, since it may be built again.
    program: (String, u64, i64, i64),
    limits: Limits,
    inherited_file: Option<(Utf8PathBuf, i32)>,
    has_arguments: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    /// It has not answered yet, and never will if its program has no server in it.
    New,
    Asked,
    Running,
    Idle,
    HasOrphans,
}

pub enum Heard {
    Started(Pid),
    Ended(ExitStatus),
    /// The process is no server. It does the job itself.
    NoServer,
}

impl Key {
    /// `None` if the job cannot be a fork.
    fn of(job: &Job) -> Option<Key> {
        let fits = job.stdout_file.is_none() && job.throwaway.is_empty() && job.arguments.len() <= MOST_ARGUMENTS;
        let file = (job.may_fork && fits).then(|| std::fs::metadata(&job.program).ok())??;
        Some(Key {
            program: (job.program.clone(), file.ino(), file.mtime(), file.mtime_nsec()),
            limits: Limits { time: None, deadlock_after: None, ..job.limits.clone() },
            inherited_file: job.inherited_file.clone(),
            has_arguments: !job.arguments.is_empty(),
        })
    }
}

/// `None` if it is too long. `first` is the job that the server was started for.
fn request(job: &Job, first: &Job) -> Option<Vec<u8>> {
    let value = |job: &Job, name: &str| match job.environment.get(name) {
        Some(value) => value.as_ref().map(OsString::from),
        None => std::env::var_os(name),
    };
    let names = job.environment.keys().chain(first.environment.keys());
    let changed = names.filter(|name| job.environment.get(*name) != first.environment.get(*name));
    let setting = |name: &String| match value(job, name) {
        Some(value) => [name.as_bytes(), b"=", &value.into_vec()].concat(),
        None => name.clone().into_bytes(),
    };
    let mut strings: Vec<Vec<u8>> = vec![job.folder.as_str().into(), format!("PWD={}", job.folder).into()];
    strings.extend(changed.map(setting));
    strings.push(Vec::new());
    strings.extend(job.arguments.iter().map(|argument| argument.clone().into_bytes()));
    let text: Vec<u8> = strings.into_iter().flat_map(|string| string.into_iter().chain([0])).collect();
    (text.len() <= LONGEST_REQUEST).then(|| [&(text.len() as u32).to_ne_bytes()[..], &text].concat())
}

impl Servers {
    /// Hands the job to a server that waits, if one fits it.
    pub fn ask(&mut self, job: &Job) -> Option<Server> {
        let key = Key::of(job)?;
        let mut server = self.0.remove(self.0.iter().position(|server| server.key == key)?);
        server.socket.write_all(&request(job, &server.first)?).ok()?;
        server.state = State::Asked;
        Some(server)
    }

    pub fn put_back(&mut self, server: Server) {
        if self.0.len() == MOST_SERVERS {
            self.0.remove(0);
        }
        self.0.push(server);
    }

    pub fn ids(&self) -> impl Iterator<Item = Pid> {
        self.0.iter().map(|server| server.id)
    }

    pub fn dismiss(&mut self) {
        self.0.clear();
    }
}

impl Server {
    /// Has `spawn` start `command`, as a server if the job may be a fork.
    pub fn start(
        job: &Job,
        mut command: Command,
        spawn: impl FnOnce(Command) -> io::Result<Pid>,
    ) -> io::Result<(Pid, Option<Server>)> {
        let connect = |key: Key| {
            let (mut socket, other_end) = UnixStream::pair().ok()?;
            socket.write_all(&request(job, job)?).ok()?;
            Some((key, socket, leave_open(other_end.into(), SOCKET)?))
        };
        let Some((key, socket, _other_end)) = Key::of(job).and_then(connect) else {
            return Ok((spawn(command)?, None));
        };
        command.env(SUPERVISOR_VARIABLE.trim_end_matches('\0'), std::process::id().to_string());
        command.args(job.arguments.last().into_iter().cycle().take(MOST_ARGUMENTS - job.arguments.len()));
        let id = spawn(command)?;
        Ok((id, Some(Server { id, pipe: None, socket, first: job.clone(), key, state: State::New })))
    }

    /// Becomes readable when there is something to `hear`.
    pub fn replies(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }

    pub fn hear(&mut self) -> io::Result<Heard> {
        let mut reply = [[0; 4]; 2];
        let heard = self.socket.read_exact(reply.as_flattened_mut()).map(|()| reply.map(i32::from_ne_bytes));
        let (state, heard) = match (heard, self.state) {
            (Ok([STARTED, id]), _) if let Some(id) = Pid::from_raw(id.max(0)) => (State::Running, Heard::Started(id)),
            (Ok([kind @ (ENDED | ENDED_WITH_ORPHANS), status]), State::Running) => (
                if kind == ENDED { State::Idle } else { State::HasOrphans },
                Heard::Ended(ExitStatus::from_raw(status)),
            ),
            (Err(_), State::New) => (State::New, Heard::NoServer),
            _ => return Err(io::Error::other("its fork server has failed")),
        };
        self.state = state;
        Ok(heard)
    }

    /// Whether its job has left no process behind. A fork that is still there is ended by `kill`, and waited for.
    pub fn is_free(&mut self, kill: impl FnOnce(), patience: Duration) -> bool {
        if self.state == State::Running {
            kill();
            self.socket.set_read_timeout(Some(patience)).and_then(|()| self.hear()).ok();
        }
        self.state == State::Idle
    }
}
