//! `deployproof report`: renders a saved JSON report again, in any format, without running anything.

use anyhow::Result;
use camino::Utf8PathBuf;
use clap::Args;

use super::exit::Exit;
use super::publish::{self, ReportFlags};
use super::setup;
use crate::report::json;

#[derive(Args)]
pub struct Arguments {
    /// A JSON report [default: .deployproof/report.json, which the last check left]
    #[arg(value_name = "REPORT")]
    saved: Option<Utf8PathBuf>,
    #[command(flatten)]
    report: ReportFlags,
}

pub fn run(Arguments { saved, report }: Arguments) -> Result<Exit> {
    let root = setup::settings(&[])?.root;
    let saved = saved.unwrap_or_else(|| publish::last_report(&root));
    report.check_paths(&root, std::slice::from_ref(&saved))?;
    publish::republish(&root, &report, &json::read(&saved)?)
}
