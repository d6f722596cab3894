//! How a command ends: its exit code, and what it prints when it has no verdict.

use std::env;
use std::ffi::OsString;
use std::process::ExitCode;

use clap::builder::StyledStr;
use serde_json::{Value, json};

use super::output;
use crate::base::config::DEFAULT_THRESHOLD;
use crate::base::model::Report;
use crate::base::secret;
use crate::report::{self, json, jsonl};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    /// The gate passed, or there was nothing to check.
    Passed = 0,
    Failed = 1,
    /// Usage, scope, config, build or control run.
    NoVerdict = 2,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> ExitCode {
        ExitCode::from(exit as u8)
    }
}

impl Exit {
    /// Prints the JSON object of a command that ends like this.
    pub(super) fn print_json(self, mut document: Value) {
        document["version"] = json!(env!("CARGO_PKG_VERSION"));
        document["status"] = json!(["passed", "failed", "error"][self as usize]);
        output::print_json(&document);
    }
}

/// Where every `Err` of a command ends up. With `--json`, stdout gets its one document.
pub(super) fn no_verdict(error: anyhow::Error) -> Exit {
    print_error_document(&format!("{error:#}"));
    late_failure(&error)
}

/// For an error after the report is out, since `--json` must stay one document.
pub(super) fn late_failure(error: &anyhow::Error) -> Exit {
    output::error(&format!("{error:#}"));
    Exit::NoVerdict
}

/// Clap reports `--help` and `--version` as errors too.
pub(super) fn not_parsed(error: clap::Error) -> Exit {
    if !error.use_stderr() {
        return usage(error.render());
    }
    output::print_to_stderr(&error.render().ansi().to_string());
    let text = error.render().to_string();
    let cause = text.split("\n\n").next().unwrap_or_default();
    print_error_document(cause.trim_start_matches("error: ").trim_end());
    Exit::NoVerdict
}

pub(super) fn usage(help: StyledStr) -> Exit {
    output::print(&help.ansi().to_string());
    Exit::Passed
}

pub(super) fn failure_report(threshold: f64, message: &str) -> Report {
    let message = secret::redact_with_environment(message);
    Report { message: Some(message.clone()), ..report::failure(threshold, &message) }
}

/// A command whose `--json` is a report gives a whole one, so that a reader finds every key.
fn print_error_document(message: &str) {
    // Read from the raw arguments, since it matters most when they do not parse.
    let arguments: Vec<OsString> = env::args_os().skip(1).take_while(|argument| argument != "--").collect();
    if arguments.iter().any(|it| it == "--format=jsonl")
        || arguments.windows(2).any(|pair| pair == ["--format", "jsonl"])
    {
        return output::print_raw(jsonl::render(&failure_report(DEFAULT_THRESHOLD, message)).unwrap_or_default());
    }
    if !arguments.iter().any(|argument| argument == "--json") {
        return;
    }
    if ["check", "merge", "report"].iter().any(|command| arguments[0] == *command) {
        output::print_raw(json::render(&failure_report(DEFAULT_THRESHOLD, message)).unwrap_or_default());
    } else {
        Exit::NoVerdict.print_json(json!({ "message": secret::redact(message) }));
    }
}
