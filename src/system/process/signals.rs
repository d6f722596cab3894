//! Turns Ctrl-C, Ctrl-Break and SIGTERM into an orderly end: jobs stop, and work unwinds through its errors.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use super::{os, supervisor};

/// `timeout` signals its child and then its whole group, which must not count as asking twice.
const SAME_REQUEST: Duration = Duration::from_millis(250);

static FIRST_SIGNAL: OnceLock<Instant> = OnceLock::new();
static EXIT_CODE: AtomicU8 = AtomicU8::new(0);
static IS_STOPPED_EARLY: AtomicBool = AtomicBool::new(false);

pub fn watch_signals() -> Result<()> {
    ctrlc::set_handler(|| interrupt(130)).context("cannot watch for Ctrl-C")?;
    os::on_termination(interrupt).context("cannot watch for signals")
}

fn interrupt(code: u8) {
    EXIT_CODE.store(code, Ordering::SeqCst);
    if FIRST_SIGNAL.get_or_init(Instant::now).elapsed() > SAME_REQUEST {
        // The supervisors see their pipes close, and the next run removes what is left.
        std::process::exit(code.into());
    }
    supervisor::stop_all();
}

/// Takes the end of standard input for SIGTERM. A parent can then stop this run on any system, also by dying.
pub fn end_with_standard_input() {
    std::thread::spawn(|| {
        std::io::copy(&mut std::io::stdin(), &mut std::io::sink()).ok();
        if interrupted().is_none() {
            interrupt(143);
        }
    });
}

/// Ends the jobs and the work on them as a signal would, but leaves the exit code to the gate. No job starts again.
pub fn stop_early() {
    IS_STOPPED_EARLY.store(true, Ordering::SeqCst);
    supervisor::stop_all();
}

/// Lets work that needs no job go on after `stop_early`.
pub fn go_on() {
    IS_STOPPED_EARLY.store(false, Ordering::SeqCst);
}

/// The exit code that a signal has asked for, if one has come.
pub fn interrupted() -> Option<u8> {
    Some(EXIT_CODE.load(Ordering::SeqCst)).filter(|code| *code != 0)
}

pub fn check_interrupt() -> Result<()> {
    if interrupted().is_some() || IS_STOPPED_EARLY.load(Ordering::SeqCst) {
        bail!("the run was interrupted");
    }
    Ok(())
}

/// The next message, or `None` if the sender has gone. A signal ends the wait.
pub fn receive<T>(receiver: &Receiver<T>) -> Result<Option<T>> {
    loop {
        match receiver.recv_timeout(Duration::from_millis(50)) {
            Err(RecvTimeoutError::Timeout) => check_interrupt()?,
            received => return Ok(received.ok()),
        }
    }
}
