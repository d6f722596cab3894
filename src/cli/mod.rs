//! The command line: one file for each command. Only this module prints.

pub mod exit;
pub mod flags;
pub mod output;
pub mod progress;
pub mod publish;
pub mod setup;

mod completions;
mod config;
mod man;
mod merge;
mod report;
mod schema;

use std::process::ExitCode;
use std::thread;

use anyhow::Result;
use clap::{ArgAction, CommandFactory, Parser, Subcommand};

use crate::process;
use crate::syntax::STACK_SIZE;
use exit::Exit;

const EXIT_CODES: &str = "Exit codes: 0 passed or nothing to check, 1 the gate failed, 2 no verdict.";

/// Answers, before a push: if this change were broken, would any test notice?
#[derive(Parser)]
#[command(name = "deployproof", version, disable_version_flag = true, after_help = EXIT_CODES)]
struct Arguments {
    /// Print version
    #[arg(short = 'v', short_alias = 'V', long, action = ArgAction::Version)]
    version: (),
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
#[allow(clippy::large_enum_variant, reason = "one value is made in a process")]
enum Command {
    /// Join the JSON reports of an audit's shards, and apply the gate
    Merge(merge::Arguments),
    /// Render a saved JSON report again, in any format
    Report(report::Arguments),
    /// Print each setting and where it came from
    Config(config::Arguments),
    /// Print the JSON Schema of the config file or of the report
    Schema(schema::Arguments),
    /// Print the manual page, or write all pages into a folder
    Man(man::Arguments),
    /// Print a completion script for a shell
    Completions(completions::Arguments),
}

impl Command {
    fn run(self) -> Result<Exit> {
        match self {
            Command::Merge(arguments) => merge::run(arguments),
            Command::Report(arguments) => report::run(arguments),
            Command::Config(arguments) => config::run(arguments),
            Command::Schema(arguments) => schema::run(arguments),
            Command::Man(arguments) => man::run(arguments, Arguments::command()),
            Command::Completions(arguments) => completions::run(arguments, Arguments::command()),
        }
    }
}

/// Runs the command that the process was started with.
pub fn run() -> ExitCode {
    if std::env::args_os().nth(1).is_some_and(|argument| argument == process::WARDEN_ARGUMENT) {
        return process::serve();
    }
    let exit: Exit = match Arguments::try_parse() {
        Ok(Arguments { command: Some(command), .. }) => on_big_stacks(command).unwrap_or_else(exit::no_verdict),
        Ok(_) => exit::usage(Arguments::command().render_help()),
        Err(error) => exit::not_parsed(error),
    };
    exit.into()
}

/// Parsing and visiting deeply nested code takes more stack than a thread has by default.
fn on_big_stacks(command: Command) -> Result<Exit> {
    process::watch_signals()?;
    rayon::ThreadPoolBuilder::new().stack_size(STACK_SIZE).build_global()?;
    let work = thread::Builder::new().stack_size(STACK_SIZE).spawn(|| command.run())?;
    work.join().unwrap_or_else(|_| anyhow::bail!("deployproof has a bug: it panicked, as shown above"))
}
