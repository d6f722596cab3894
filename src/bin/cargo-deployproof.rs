//! `cargo deployproof`: starts the `deployproof` that was installed beside this program.

use std::process::{Command, ExitCode};
use std::{env, io};

/// What deployproof exits with when it has no verdict.
const NO_VERDICT: u8 = 2;

fn main() -> ExitCode {
    let mut arguments = env::args_os().skip(1).peekable();
    // Cargo passes the subcommand's name first.
    arguments.next_if(|first| first == "deployproof");
    let program = env::current_exe().map(|own| own.with_file_name(format!("deployproof{}", env::consts::EXE_SUFFIX)));
    program.and_then(|program| run(Command::new(program).args(arguments))).unwrap_or_else(|error| {
        eprintln!("Error: cannot start the deployproof beside cargo-deployproof: {error}; install both again");
        ExitCode::from(NO_VERDICT)
    })
}

/// On Unix the program takes this process's place, so that signals reach it.
fn run(command: &mut Command) -> io::Result<ExitCode> {
    cfg_select! {
        unix => Err(std::os::unix::process::CommandExt::exec(command)),
        _ => Ok(command.status()?.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(NO_VERDICT).into()),
    }
}
