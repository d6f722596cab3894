//! `deployproof completions`: a completion script for a shell.

use anyhow::Result;
use clap_complete::Shell;

use super::exit::Exit;
use super::output;

#[derive(clap::Args)]
pub struct Arguments {
    shell: Shell,
}

pub fn run(arguments: Arguments, mut interface: clap::Command) -> Result<Exit> {
    let mut script: Vec<u8> = Vec::new();
    clap_complete::generate(arguments.shell, &mut interface, "deployproof", &mut script);
    output::print_raw(script);
    Ok(Exit::Passed)
}
