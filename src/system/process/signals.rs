//! Turns Ctrl-C, Ctrl-Break and SIGTERM into an orderly end: jobs stop, and work unwinds through its errors.

use std::sync::atomic::{AtomicU8, Ordering};

use anyhow::{Context, Result, bail};

use super::{os, supervisor};

static EXIT_CODE: AtomicU8 = AtomicU8::new(0);

pub fn watch_signals() -> Result<()> {
    ctrlc::set_handler(|| interrupt(130)).context("cannot watch for Ctrl-C")?;
    os::on_termination(interrupt).context("cannot watch for signals")
}

fn interrupt(code: u8) {
    let repeated = EXIT_CODE.swap(code, Ordering::SeqCst) != 0;
    if repeated {
        // The supervisors see their pipes close, and the next run removes what is left.
        std::process::exit(code.into());
    }
    supervisor::stop_all();
}

/// The exit code that a signal has asked for, if one has come.
pub fn interrupted() -> Option<u8> {
    Some(EXIT_CODE.load(Ordering::SeqCst)).filter(|code| *code != 0)
}

pub fn check_interrupt() -> Result<()> {
    if interrupted().is_some() {
        bail!("the run was interrupted");
    }
    Ok(())
}
