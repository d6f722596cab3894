//! `deployproof schema`: the JSON Schemas that are published under `schemas/`.

use anyhow::Result;
use schemars::generate::SchemaSettings;

use super::exit::Exit;
use super::output;
use crate::base::config::Keys;
use crate::base::model::Report;

#[derive(clap::Args)]
pub struct Arguments {
    document: Document,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Document {
    /// .deployproof.json
    Config,
    /// What `check --json` prints
    Report,
}

pub fn run(arguments: Arguments) -> Result<Exit> {
    // Editors know draft 7 best.
    let settings = SchemaSettings::draft07();
    output::print_json(&match arguments.document {
        Document::Config => settings.into_generator().into_root_schema_for::<Keys>(),
        Document::Report => settings.for_serialize().into_generator().into_root_schema_for::<Report>(),
    });
    Ok(Exit::Passed)
}
