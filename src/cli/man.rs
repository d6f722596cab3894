//! `deployproof man`: manual pages, made from the same text as `--help`.

use std::io;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

use super::exit::Exit;
use super::output;
use crate::base::files;

#[derive(clap::Args)]
pub struct Arguments {
    /// Write a page for every command into this folder, such as ~/.local/share/man/man1
    folder: Option<Utf8PathBuf>,
}

pub fn run(arguments: Arguments, interface: clap::Command) -> Result<Exit> {
    if let Some(folder) = arguments.folder {
        let mut interface = interface.disable_help_subcommand(true);
        interface.build();
        write_pages(&interface, &folder).with_context(|| format!("cannot write manual pages to {folder}"))?;
    } else {
        output::print_raw(render(&clap_mangen::Man::new(interface))?);
    }
    Ok(Exit::Passed)
}

fn write_pages(command: &clap::Command, folder: &Utf8Path) -> io::Result<()> {
    let page = clap_mangen::Man::new(command.clone());
    files::write(folder.join(page.get_filename()), render(&page)?)?;
    command.get_subcommands().filter(|inner| !inner.is_hide_set()).try_for_each(|inner| write_pages(inner, folder))
}

fn render(page: &clap_mangen::Man) -> io::Result<Vec<u8>> {
    let mut roff = Vec::new();
    page.render(&mut roff)?;
    Ok(roff)
}
