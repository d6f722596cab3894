//! A test program that stays, and runs one copy on request. For a copy that shows no sign of files, that is far quicker
//! than a process for each run. What one run leaves in a static can mislead the next, so a proof never uses it.

use std::fs::File;
use std::io::{Read, Write};
use std::thread::JoinHandle;

use anyhow::Result;
use camino::Utf8Path;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{CWD, Mode, mkfifoat};

use super::runtime::{END_OF_ANSWER, REQUESTS_VARIABLE};
use crate::engine::limits::Conditions;
use crate::engine::runner::Worker;
use crate::system::process::{Finished, Job};

/// How often to look whether the program has died.
const PATIENCE: Timespec = Timespec { tv_sec: 0, tv_nsec: 2_000_000 };

/// It ends when it is dropped.
pub struct Server {
    requests: Option<File>,
    answers: File,
    process: Option<JoinHandle<Result<Finished>>>,
}

impl Server {
    /// Its two named pipes lie beside `place`. A socket would not get through where there is no network.
    pub fn start(worker: &Worker, mut job: Job, place: &Utf8Path) -> Result<Server> {
        let pipe = |name: &str| {
            let path = place.with_extension(name);
            crate::system::sandbox::remove(&path)?;
            mkfifoat(CWD, path.as_str(), Mode::RUSR | Mode::WUSR)?;
            // Opened both ways, it does not wait for the other side.
            anyhow::Ok((File::options().read(true).write(true).open(&path)?, path))
        };
        let ((requests, requests_path), (answers, answers_path)) = (pipe("requests")?, pipe("answers")?);
        job.set(REQUESTS_VARIABLE, requests_path);
        job.stdout_file = Some(answers_path);
        let process = worker.start_server(job, Conditions { no_network: true, ..Conditions::default() })?;
        Ok(Server { requests: Some(requests), answers, process: Some(process) })
    }

    /// What the copy printed, and whether it passed. `None` if the program has died.
    pub fn ask(&mut self, variables: &[(String, String)]) -> Result<Option<(String, bool)>> {
        let line: String = variables.iter().map(|(name, value)| format!("{name}={value} ")).collect();
        // A write that fits in the pipe never waits.
        let Some(mut requests) = self.requests.as_ref().filter(|_| line.len() < 4000) else { return Ok(None) };
        requests.write_all((line + "\n").as_bytes())?;
        let (mut printed, mut buffer) = (Vec::new(), [0; 1 << 14]);
        while !printed.ends_with(END_OF_ANSWER.as_bytes()) {
            if poll(&mut [PollFd::new(&self.answers, PollFlags::IN)], Some(&PATIENCE)).is_ok_and(|ready| ready > 0) {
                let count = self.answers.read(&mut buffer)?;
                printed.extend(&buffer[..count]);
            } else if self.process.as_ref().is_none_or(JoinHandle::is_finished) {
                return Ok(None);
            }
        }
        printed.truncate(printed.len() - END_OF_ANSWER.len());
        let passed = printed.pop() == Some(b'1');
        Ok(Some((String::from_utf8_lossy(&printed).into_owned(), passed)))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.requests.take();
        self.process.take().map(JoinHandle::join);
    }
}
