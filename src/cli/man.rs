//! `deployproof man`: manual pages, made from the same text as `--help`.

use std::fs;

use anyhow::{Context, Result};
use camino::Utf8PathBuf;

use super::exit::Exit;
use super::output;

#[derive(clap::Args)]
pub struct Arguments {
    /// Write a page for every command into this folder, such as ~/.local/share/man/man1
    folder: Option<Utf8PathBuf>,
}

pub fn run(arguments: Arguments, interface: clap::Command) -> Result<Exit> {
    if let Some(folder) = arguments.folder {
        let written = fs::create_dir_all(&folder).and_then(|()| clap_mangen::generate_to(interface, &folder));
        written.with_context(|| format!("cannot write manual pages to {folder}"))?;
    } else {
        let mut page: Vec<u8> = Vec::new();
        clap_mangen::Man::new(interface).render(&mut page)?;
        output::print_raw(page);
    }
    Ok(Exit::Passed)
}
