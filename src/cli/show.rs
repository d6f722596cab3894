//! `deployproof show`: one mutant as a patch that `git apply` takes.

use anyhow::{Context, Result};
use camino::Utf8PathBuf;
use clap::Args;

use super::exit::Exit;
use super::flags::{Flags, ProjectFlags};
use super::output;
use super::setup;
use crate::base::config::Given;
use crate::engine::language::Language;
use crate::engine::patch::patch;
use crate::languages::Languages;

#[derive(Args)]
pub struct Arguments {
    /// The mutant's id, or any unique prefix of it
    #[arg(value_name = "ID")]
    id: String,
    /// Look in these files; needs no git
    #[arg(long, value_name = "PATH", num_args = 1..)]
    files: Vec<Utf8PathBuf>,
    #[command(flatten)]
    cargo: ProjectFlags,
}

impl Flags for Arguments {
    fn give(&self, given: &mut Given) {
        (given.selection.mutants, given.selection.files) = (vec![self.id.clone()], self.files.clone());
        self.cargo.give(given);
    }
}

pub fn run(arguments: Arguments) -> Result<Exit> {
    let settings = setup::settings(&[&arguments])?;
    let languages = Languages::new(&settings);
    let (scope, plan) = setup::plan(&settings, &languages)?;
    let projects = languages.projects(&scope)?;
    let mutant = setup::named_mutant(&plan)?;
    let source =
        projects.iter().find_map(|project| project.source(&mutant.file)).context("the mutant's file is gone")?;
    // Not redacted: a patch has to match the file.
    output::print_raw(patch(mutant, source));
    Ok(Exit::Passed)
}
