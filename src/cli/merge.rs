//! `deployproof merge`: joins the shards of an audit, and applies the gate once.

use anyhow::Result;
use camino::Utf8PathBuf;
use clap::Args;
use rayon::prelude::*;

use super::exit::Exit;
use super::flags::GateFlags;
use super::publish::{self, ReportFlags, publish};
use super::setup;
use crate::base::config::Percent;
use crate::base::model::FailOn;
use crate::report::{self, NamedReport, json};

#[derive(Args)]
pub struct Arguments {
    /// The JSON report of every shard
    #[arg(value_name = "REPORT", required = true)]
    reports: Vec<Utf8PathBuf>,
    /// The lowest passing score [default: the one that the shards were run with]
    #[arg(long, value_name = "PERCENT", allow_negative_numbers = true)]
    threshold: Option<Percent>,
    /// Also fail on these, whatever the score [default: those that the shards were run with]
    #[arg(long, value_name = "WHAT", value_delimiter = ',', ignore_case = true)]
    fail_on: Option<Vec<FailOn>>,
    #[command(flatten)]
    report: ReportFlags,
}

pub fn run(Arguments { reports, threshold, fail_on, report }: Arguments) -> Result<Exit> {
    let settings = setup::settings(&[&GateFlags { threshold, ..GateFlags::default() }])?;
    publish::begin(&settings.root, &report, &reports)?;
    let parts: Vec<Result<NamedReport>> =
        reports.par_iter().map(|path| Ok((path.to_string(), json::read(path)?))).collect();
    let merged =
        report::merge(parts.into_iter().collect::<Result<_>>()?, threshold.map(|_| settings.threshold), fail_on)?;
    publish(&settings.root, &report, &merged)
}
