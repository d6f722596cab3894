//! Writing to stdout and stderr. A closed pipe is no error, so `| head` leaves the verdict as it is.

use std::io::{self, ErrorKind, Write};

use anstyle::{AnsiColor, Style};
use serde::Serialize;

use crate::base::secret::redact;
use crate::base::text::harmless_lines;

/// Prints text that may hold styles. They are dropped unless stdout is a terminal and `NO_COLOR` is unset.
pub fn print(text: &str) {
    write_results(anstream::stdout(), text.as_bytes());
}

/// Prints bytes exactly as they are, as a patch or a script needs.
pub fn print_raw(content: impl AsRef<[u8]>) {
    write_results(io::stdout(), content.as_ref());
}

pub fn print_json(document: &impl Serialize) {
    match crate::report::json::render(document) {
        Ok(json) => print_raw(json),
        Err(cause) => error(&format!("cannot write JSON: {cause}")),
    }
}

/// One line on stderr.
pub fn note(message: &str) {
    print_to_stderr(&format!("{message}\n"));
}

pub fn warn(message: &str) {
    labelled(AnsiColor::Yellow.on_default(), "Warning", message);
}

pub fn error(message: &str) {
    labelled(AnsiColor::Red.on_default(), "Error", message);
}

pub fn print_to_stderr(text: &str) {
    // There is nowhere left to report a failure to write here.
    anstream::stderr().write_all(text.as_bytes()).unwrap_or_default();
}

/// Messages quote files, names and the output of other programs.
fn labelled(colour: Style, label: &str, message: &str) {
    let style = colour.bold();
    note(&format!("{style}{label}:{style:#} {}", harmless_lines(&redact(message)).trim_end()));
}

fn write_results(mut stream: impl Write, content: &[u8]) {
    if let Err(cause) = stream.write_all(content).and_then(|()| stream.flush())
        && cause.kind() != ErrorKind::BrokenPipe
    {
        warn(&format!("cannot write to stdout: {cause}"));
    }
}
