//! The JSON report: writing it, and reading a saved one.

use std::fs::File;
use std::io::Read;

use anyhow::{Context, Result, anyhow, bail, ensure};
use camino::Utf8Path;
use rayon::prelude::*;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::base::model::{Judged, REPORT_FORMAT, Report};
use crate::gate;

/// Room for about half a million mutants.
const MAX_BYTES: u64 = 1 << 30;

/// A report, or any other document that a command prints.
pub fn render(document: &impl serde::Serialize) -> Result<String> {
    Ok(no_command(&serde_json::to_string_pretty(document)?) + "\n")
}

/// GitHub's runner obeys `##[` anywhere in a line. It can only occur in a string, where this spells the same text.
pub(super) fn no_command(json: &str) -> String {
    json.replace("##[", "##\\u005b")
}

pub fn read(path: &Utf8Path) -> Result<Report> {
    let load = || -> Result<Report> {
        let file = File::open(path)?;
        ensure!(file.metadata()?.len() <= MAX_BYTES, "it is larger than the limit of 1 GiB");
        let mut bytes: Vec<u8> = Vec::new();
        file.take(MAX_BYTES).read_to_end(&mut bytes)?;
        let mut report = parse(&bytes)?;
        let testing = &mut report.mutation_testing;
        // The first release wrote no gaps.
        if testing.gaps.is_empty() {
            testing.gaps = gate::gaps(&testing.measurement.mutants);
        }
        Ok(report)
    };
    load().with_context(|| format!("cannot read the report {path}"))
}

/// The little that is needed to say what is wrong with a document that is not a report.
#[derive(Deserialize)]
struct DocumentHead {
    format_version: Option<u32>,
    status: Option<String>,
    message: Option<String>,
}

/// The mutants are read apart and in parallel. As part of a flattened struct, all would first be buffered as one tree.
fn deserialize(text: &str) -> serde_json::Result<Report> {
    #[derive(Deserialize)]
    struct Outer<'a> {
        #[serde(borrow)]
        mutation_testing: Inner<'a>,
    }
    #[derive(Deserialize)]
    struct Inner<'a> {
        #[serde(borrow)]
        mutants: Vec<&'a RawValue>,
    }
    let mutants = serde_json::from_str::<Outer>(text)?.mutation_testing.mutants;
    let (Some(first), Some(last)) = (mutants.first(), mutants.last()) else { return serde_json::from_str(text) };
    let offset = |raw: &RawValue| raw.get().as_ptr().addr() - text.as_ptr().addr();
    // Blank lines stand in for what is left out, so that an error names the right line.
    let blanked = |part: &str| "\n".repeat(part.matches('\n').count());
    let (start, end) = (offset(first), offset(last) + last.get().len());
    let mut report: Report =
        serde_json::from_str(&[&text[..start], &blanked(&text[start..end]), &text[end..]].concat())?;
    let read: Vec<Option<Judged>> = mutants.par_iter().map(|raw| serde_json::from_str(raw.get()).ok()).collect();
    let or_error = |(judged, raw): (Option<Judged>, &&RawValue)| {
        judged.map_or_else(|| serde_json::from_str(&(blanked(&text[..offset(raw)]) + raw.get())), Ok)
    };
    report.mutation_testing.measurement.mutants =
        read.into_iter().zip(&mutants).map(or_error).collect::<serde_json::Result<_>>()?;
    Ok(report)
}

pub fn parse(bytes: &[u8]) -> Result<Report> {
    const ADVICE: &str = "save one with `deployproof check --json -o FILE`";
    let utf16 = bytes.starts_with(&[0xff, 0xfe]) || bytes.starts_with(&[0xfe, 0xff]);
    ensure!(!utf16, "it is UTF-16, as PowerShell's `>` writes; {ADVICE}");
    let text = str::from_utf8(bytes).context("it is not UTF-8 text")?.trim_start_matches('\u{feff}');
    let cause = match deserialize(text) {
        Ok(report) if report.format_version == REPORT_FORMAT => return Ok(report),
        other => other.err(),
    };
    match serde_json::from_str(text).map_err(|error| anyhow!("it is not a whole JSON report ({error}); {ADVICE}"))? {
        DocumentHead { format_version: Some(REPORT_FORMAT), .. } => {
            bail!("it is damaged: {}", cause.map(|cause| cause.to_string()).unwrap_or_default())
        }
        DocumentHead { format_version: Some(other), .. } => {
            bail!(
                "it has format {other}, and this deployproof reads format {REPORT_FORMAT}; use the release that wrote it"
            )
        }
        DocumentHead { status: Some(status), message: Some(message), .. } if status == "error" => {
            bail!("the run that wrote it ended in an error: {message}")
        }
        _ => bail!("it is not a report of this deployproof; {ADVICE}"),
    }
}
