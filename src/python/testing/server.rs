//! A Python process that stays, and forks for each request.

use std::io::{BufRead, BufReader, Read, Write};
use std::thread::JoinHandle;

use anyhow::{Context, Result, anyhow, bail};

use super::protocol::{Answer, Request};
use crate::engine::runner::Worker;
use crate::system::process::{self, Finished, Job};

trait Connection: Read + Write + Send {}

impl<T: Read + Write + Send> Connection for T {}

pub struct Server {
    connection: Option<BufReader<Box<dyn Connection>>>,
    process: Option<JoinHandle<Result<Finished>>>,
}

impl Server {
    /// Elsewhere, system libraries do not work in a process that has forked.
    pub const CAN_FORK: bool = cfg!(target_os = "linux");

    /// `job` gets the address to connect to as its last argument. Returns the server's greeting too.
    pub fn start(worker: &Worker, job: Job) -> Result<(Server, Answer)> {
        let mut server = Server { connection: None, process: None };
        server.connection = server.connect(worker, job)?.map(BufReader::new);
        let greeting = server.read()?;
        Ok((server, greeting))
    }

    /// `None` if the process ends first.
    #[cfg(unix)]
    fn connect(&mut self, worker: &Worker, job: Job) -> Result<Option<Box<dyn Connection>>> {
        use std::time::{Duration, Instant};

        let address = worker.dir.temp().join("server");
        let listener =
            std::os::unix::net::UnixListener::bind(&address).with_context(|| format!("cannot listen at {address}"))?;
        listener.set_nonblocking(true)?;
        let server = worker.start_server(job.with([address.as_str()]), Default::default())?;
        let deadline = Instant::now() + Duration::from_secs(600);
        let mut accepted = listener.accept();
        while accepted.is_err() && !server.is_finished() {
            anyhow::ensure!(Instant::now() < deadline, "pytest has been collecting tests for ten minutes");
            std::thread::sleep(Duration::from_millis(2));
            accepted = listener.accept();
        }
        self.process = Some(server);
        std::fs::remove_file(address).ok();
        Ok(accepted.ok().map(|(stream, _)| Box::new(stream) as Box<dyn Connection>))
    }

    #[cfg(not(unix))]
    fn connect(&mut self, _: &Worker, _: Job) -> Result<Option<Box<dyn Connection>>> {
        bail!("this system cannot fork")
    }

    pub fn ask(&mut self, request: &Request) -> Result<Answer> {
        let mut line = serde_json::to_string(request)?;
        loop {
            line.push('\n');
            // A server that has gone is noticed where its answer is read.
            self.connection.as_mut().map(|connection| connection.get_mut().write_all(line.as_bytes()));
            let answer = self.read()?;
            let Some(fork) = answer.overdue else { return Ok(answer) };
            line = process::is_deadlocked_group(fork).to_string();
        }
    }

    fn read(&mut self) -> Result<Answer> {
        let mut line = String::new();
        if self.connection.as_mut().is_some_and(|it| it.read_line(&mut line).is_ok_and(|length| length > 0)) {
            return serde_json::from_str(&line).context("pytest's answer cannot be read");
        }
        let ended = self.stop();
        process::check_interrupt()?;
        bail!("pytest did not collect or run the tests:\n{}", ended?.tail(30))
    }

    fn stop(&mut self) -> Result<Finished> {
        self.connection = None;
        self.process.take().context("pytest has ended")?.join().map_err(|_| anyhow!("pytest was lost"))?
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stop().ok();
    }
}
