//! `--verbose`: the log of what is built and run, on standard error and without secrets.

use std::io::{self, Write};
use std::sync::Mutex;

use tracing_subscriber::fmt::time::Uptime;

use super::output;
use crate::base::secret::Redactor;
use crate::base::text::harmless_lines;

/// Gets one whole entry with each write.
struct Log(Redactor);

pub fn start() {
    let mut redactor = Redactor::default();
    redactor.learn_surroundings(None);
    let format = tracing_subscriber::fmt().with_timer(Uptime::default()).with_level(false).with_target(false);
    format.with_max_level(tracing::Level::DEBUG).with_writer(Mutex::new(Log(redactor))).init();
}

impl Write for Log {
    fn write(&mut self, entry: &[u8]) -> io::Result<usize> {
        output::note(&harmless_lines(self.0.redact(&String::from_utf8_lossy(entry)).trim_end()));
        Ok(entry.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
