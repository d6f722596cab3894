//! `deployproof clean`: removes sandboxes and saved verdicts from the cache.

use anyhow::Result;

use super::exit::Exit;
use super::flags::{CacheFlags, NoConfigFiles};
use super::{output, setup};
use crate::system::sandbox;

#[derive(clap::Args)]
pub struct Arguments {
    /// Those of every repository, not only this one
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    cache: CacheFlags,
}

pub fn run(arguments: Arguments) -> Result<Exit> {
    let settings = setup::settings(&[&arguments.cache, &NoConfigFiles])?;
    let removed = match sandbox::clean(&settings.root, &settings.cache_dir, arguments.all)? {
        0 => "nothing".to_owned(),
        1 => "1 sandbox and its saved verdicts".to_owned(),
        count => format!("{count} sandboxes and their saved verdicts"),
    };
    output::print(&format!("Removed {removed} from {}.\n", settings.cache_dir));
    Ok(Exit::Passed)
}
