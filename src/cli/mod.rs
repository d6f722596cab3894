//! The command line: one file for each command. Only this module prints.

pub mod exit;
pub mod flags;
pub mod output;
pub mod progress;
pub mod publish;
pub mod setup;

mod baseline;
mod check;
mod clean;
mod comment;
mod completions;
mod config;
mod evidence;
mod explain;
mod healing;
mod init;
mod list;
mod man;
mod merge;
mod pre_push;
mod probe;
mod report;
mod schema;
mod show;
mod survivors;
mod verbose;
mod watch;

use std::process::ExitCode;
use std::thread;

use anyhow::Result;
use clap::{ArgAction, CommandFactory, Parser, Subcommand};

use crate::rust::syntax::STACK_SIZE;
use crate::system::process;
use exit::Exit;

const EXIT_CODES: &str = "Exit codes: 0 passed or nothing to check, 1 the gate failed, 2 no verdict.";

/// Answers, before a push: if this change were broken, would any test notice?
#[derive(Parser)]
#[command(name = "deployproof", version, disable_version_flag = true, after_help = EXIT_CODES)]
struct Arguments {
    /// Print version
    #[arg(short = 'v', short_alias = 'V', long, action = ArgAction::Version)]
    version: (),
    /// Log what is built and run
    #[arg(long, global = true)]
    verbose: bool,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
#[allow(clippy::large_enum_variant, reason = "one value is made in a process")]
enum Command {
    /// Break the changed lines, see whether the tests notice, and run the scanners
    Check(check::Arguments),
    /// Make one chosen mutation in a copy of the tree, see whether the tests notice, and record it
    Probe(probe::Arguments),
    /// Check, list or replay the records of probes, or brief a reviewer
    Evidence(evidence::Arguments),
    /// Write .deployproof.json and a pre-push hook
    Init,
    /// Remove sandboxes and saved verdicts from the cache
    Clean(clean::Arguments),
    /// List the mutants in scope, without building anything
    List(list::Arguments),
    /// Print one mutant as a patch that `git apply` takes
    Show(show::Arguments),
    /// Tell how one mutant got its verdict, and how to repeat that by hand
    Explain(explain::Arguments),
    /// Record why a survivor or a gap needs no test, and leave it out of the score
    Accept(baseline::accept::Arguments),
    /// The ratchet: keep a baseline, so that what was killed stays killed
    Baseline(baseline::Arguments),
    /// Join the JSON reports of an audit's shards, and apply the gate
    Merge(merge::Arguments),
    /// Render a saved JSON report again, in any format
    Report(report::Arguments),
    /// Post the last report as a pull request's comment, or bring that comment up to date
    Comment(comment::Arguments),
    /// Serve gaps to an editor, by the Language Server Protocol on stdin and stdout
    Lsp {
        /// Accepted because editors pass it; there is no other way
        #[arg(long, hide = true)]
        stdio: bool,
    },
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
            Command::Check(arguments) => check::run(arguments),
            Command::Probe(arguments) => probe::run(arguments),
            Command::Evidence(arguments) => evidence::run(arguments),
            Command::Init => init::run(),
            Command::Clean(arguments) => clean::run(arguments),
            Command::List(arguments) => list::run(arguments),
            Command::Show(arguments) => show::run(arguments),
            Command::Explain(arguments) => explain::run(arguments),
            Command::Accept(arguments) => baseline::accept::run(arguments),
            Command::Baseline(arguments) => baseline::run(arguments),
            Command::Merge(arguments) => merge::run(arguments),
            Command::Report(arguments) => report::run(arguments),
            Command::Comment(arguments) => comment::run(arguments),
            Command::Lsp { .. } => {
                let settings_in = |folder: &_| Ok(setup::resolve_in(folder, &[&flags::NoConfigFiles])?.settings);
                Ok(if crate::lsp::serve(&settings_in)? { Exit::Passed } else { Exit::Failed })
            }
            Command::Config(arguments) => config::run(arguments),
            Command::Schema(arguments) => schema::run(arguments),
            Command::Man(arguments) => man::run(arguments, Arguments::command()),
            Command::Completions(arguments) => completions::run(arguments, Arguments::command()),
        }
    }
}

/// Runs the command that the process was started with.
pub fn run() -> ExitCode {
    if std::env::args_os().nth(1).is_some_and(|argument| argument == process::SUPERVISOR_ARGUMENT) {
        return process::serve();
    }
    if let Some(done) = crate::rust::compile::run_as_shim() {
        return done.unwrap_or_else(|error| exit::no_verdict(error).into());
    }
    for name in crate::system::git::REPOSITORY_VARIABLES {
        // SAFETY: no other thread has been started yet.
        unsafe { std::env::remove_var(name) };
    }
    let exit: Exit = match Arguments::try_parse() {
        Ok(Arguments { command: Some(command), verbose, .. }) => {
            verbose.then(verbose::start);
            on_big_stacks(command).unwrap_or_else(exit::no_verdict)
        }
        Ok(_) => exit::usage(Arguments::command().render_help()),
        Err(error) => exit::not_parsed(error),
    };
    process::interrupted().map_or(exit.into(), ExitCode::from)
}

/// Parsing and visiting deeply nested code takes more stack than a thread has by default.
fn on_big_stacks(command: Command) -> Result<Exit> {
    process::watch_signals()?;
    rayon::ThreadPoolBuilder::new().stack_size(STACK_SIZE).build_global()?;
    let work = thread::Builder::new().stack_size(STACK_SIZE).spawn(|| command.run())?;
    work.join().unwrap_or_else(|_| anyhow::bail!("deployproof has a bug: it panicked, as shown above"))
}
