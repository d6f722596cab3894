//! `deployproof config`: each setting, its value, and where that came from.

use std::collections::BTreeMap;

use anyhow::Result;
use camino::Utf8Path;
use serde::Serialize;
use serde_json::Value;

use super::exit::Exit;
use super::flags::{GateFlags, HealFlags, MutantFlags, ProjectFlags, RunFlags, ScanFlags};
use super::{output, setup};
use crate::base::config::{Keys, Resolved};

/// Longer values do not widen the column.
const VALUE_WIDTH: usize = 32;

#[derive(clap::Args)]
pub struct Arguments {
    /// Print one JSON document
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    gate: GateFlags,
    #[command(flatten)]
    mutants: MutantFlags,
    #[command(flatten)]
    run: RunFlags,
    #[command(flatten)]
    cargo: ProjectFlags,
    #[command(flatten)]
    scans: ScanFlags,
    #[command(flatten)]
    heal: HealFlags,
}

#[derive(Serialize)]
struct Document<'a> {
    root: &'a Utf8Path,
    cache_dir: &'a Utf8Path,
    settings: BTreeMap<String, Setting<'a>>,
}

#[derive(Serialize)]
struct Setting<'a> {
    value: Value,
    origin: &'a str,
}

pub fn run(arguments: Arguments) -> Result<Exit> {
    let Arguments { json, gate, mutants, run, cargo, scans, heal } = arguments;
    let Resolved { settings, origins, .. } = setup::resolve(&[&gate, &mutants, &run, &cargo, &scans, &heal])?;
    let rows = Keys::of(&settings).by_name().into_iter().map(|(key, value)| {
        let origin = origins.get(&key).map_or("default", String::as_str);
        (key, Setting { value, origin })
    });
    let document = Document { root: &settings.root, cache_dir: &settings.cache_dir, settings: rows.collect() };
    if json {
        output::print_json(&document);
    } else {
        output::print(&table(&document));
    }
    Ok(Exit::Passed)
}

fn table(document: &Document) -> String {
    let key_width = document.settings.keys().map(String::len).max().unwrap_or(0);
    let row = |key: &str, value: &str, origin: &str| format!("{key:key_width$}  {value:VALUE_WIDTH$}  {origin}\n");
    let rows = document.settings.iter().map(|(key, setting)| row(key, &setting.value.to_string(), setting.origin));
    let heading = row("KEY", "VALUE", "FROM");
    format!("Root:  {}\nCache: {}\n\n{heading}{}", document.root, document.cache_dir, rows.collect::<String>())
}
