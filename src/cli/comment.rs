//! `deployproof comment`: keeps one comment on a pull request up to date with the last report.

use std::fs;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use camino::Utf8PathBuf;
use serde_json::Value;

use super::exit::Exit;
use super::flags::NoConfigFiles;
use super::{output, publish, setup};
use crate::base::config;
use crate::base::model::{ReportStatus, digest};
use crate::report::{json, markdown};
use crate::system::http::github::{PullRequest, Refusal};
use crate::system::http::{CargoConfig, Client};

/// GitHub takes 65,536 characters.
const LARGEST_COMMENT: usize = 65_000;
const TIME_LIMIT: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
#[command(
    after_help = "It reads GITHUB_TOKEN, GITHUB_REPOSITORY, GITHUB_EVENT_PATH and GITHUB_API_URL, as a workflow has them."
)]
pub struct Arguments {
    /// A JSON report [default: .deployproof/report.json, which the last check left]
    #[arg(value_name = "REPORT")]
    saved: Option<Utf8PathBuf>,
    /// Keeps apart the comments of several jobs on one pull request
    #[arg(long, value_name = "NAME", default_value = "")]
    key: String,
}

pub fn run(Arguments { saved, key }: Arguments) -> Result<Exit> {
    let root = setup::settings(&[&NoConfigFiles])?.root;
    let variable = |name: &str| {
        config::variable(name)
            .with_context(|| format!("{name} is not set; `deployproof comment` is for a GitHub workflow"))
    };
    let event = fs::read(variable("GITHUB_EVENT_PATH")?).context("cannot read GITHUB_EVENT_PATH")?;
    let event: Value = serde_json::from_slice(&event).context("GITHUB_EVENT_PATH holds no JSON")?;
    let Some(number) = event["pull_request"]["number"].as_u64() else {
        output::note("This run is for no pull request, so there is no comment to write.");
        return Ok(Exit::Passed);
    };
    let report = json::read(&saved.unwrap_or_else(|| publish::last_report(&root)))?;
    let api = variable("GITHUB_API_URL").unwrap_or_else(|_| "https://api.github.com".to_owned());
    let (api, token) = (api.trim_end_matches('/'), variable("GITHUB_TOKEN")?);
    // The checkout's own Cargo config could name a proxy, and so be sent the token.
    let client = Client::new(&CargoConfig::default(), TIME_LIMIT).map_err(|reason| anyhow!(reason))?;
    let repository = format!("{api}/repos/{}", variable("GITHUB_REPOSITORY")?);
    let pull_request = PullRequest { client: &client, repository, number, token: &token };

    let marker = format!("<!-- deployproof {} -->", &digest([key])[..8]);
    let has_news = report.status != ReportStatus::Passed || !report.mutation_testing.gaps.is_empty();
    match pull_request.keep_comment(api, &marker, &markdown::render(&report, LARGEST_COMMENT), has_news) {
        Ok(()) => {}
        Err(Refusal::NotAllowed) => output::warn(
            "the token may not write comments, so there is none. A fork's never may; otherwise give the job `pull-requests: write`",
        ),
        Err(Refusal::Other(reason)) => bail!("cannot write the comment: {reason}"),
    }
    Ok(Exit::Passed)
}
