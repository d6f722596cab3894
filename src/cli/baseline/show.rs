//! `baseline show`, and the parts of its JSON that the other commands share. It measures nothing.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use itertools::Itertools;
use serde_json::{Value, json};

use super::counts::Counts;
use super::{Answer, inputs, text};
use crate::cli::exit::Exit;
use crate::cli::flags::ProjectFlags;
use crate::cli::setup;
use crate::ratchet::{Algorithm, Base, Fresh, Ledgers, Merges, Mode, Movement, Row};

pub const NO_BASELINE: &str = "there is no baseline; write one with `deployproof baseline update`";

#[derive(clap::Args)]
pub struct Arguments {
    /// Show what changed since the merge base with this branch, tag or commit [default: the main branch]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    #[command(flatten)]
    cargo: ProjectFlags,
}

pub(super) fn run(Arguments { base, cargo }: Arguments) -> Result<Answer> {
    let settings = setup::settings(&[&cargo])?;
    let Ledgers { baseline, admissions, certificate, revocations, .. } = Ledgers::read(&settings.root, Merges::Refuse)?;
    let baseline = baseline.context(NO_BASELINE)?;
    let base = inputs::base_or_main(&settings, base)?;
    let mode = baseline.mode;
    let recorded = Fresh::recorded(baseline)?;
    let (modules, families) =
        (Counts::by(&recorded.rows, |row| &row.module), Counts::by(&recorded.rows, |row| &row.operator));

    let mut parts = vec![
        format!("Baseline in {mode} mode: {}", text::population(&recorded)),
        text::table("Module", &modules),
        text::table("Family", &families),
        text::digests(&recorded),
        text::admissions("Open admissions", &admissions),
    ];
    parts.extend(certificate.as_ref().map(text::certificate));
    parts.extend((!revocations.is_empty()).then(|| revocations.iter().map(text::revocation).join("\n")));
    let mut json = population(mode, &recorded);
    json["analyzer"] = recorded.analyzer.clone();
    (json["modules"], json["families"]) = (json!(modules), json!(families));
    (json["admissions"], json["certificate"]) = (json!(admissions), json!(certificate));
    json["revocations"] = json!(revocations);
    json["base"] = json!(base.as_ref().map(|base| json!({ "reference": base.reference, "commit": base.commit })));
    json["changes"] = Value::Null;
    parts.push(match &base {
        Some(Base { reference, ledgers: Ledgers { baseline: Some(earlier), .. }, .. }) => {
            let movement = Movement::new(&earlier.rows, &recorded, earlier.mode);
            json["changes"] = changes(&movement);
            text::movement(reference, &movement)
        }
        Some(base) => format!("The ratchet starts here: {} has no baseline.", base.reference),
        None => "Found no main branch to compare with; name one with --base.".to_owned(),
    });
    Ok(Answer { exit: Exit::Passed, text: parts.join("\n\n"), json })
}

pub fn population(mode: Mode, fresh: &Fresh) -> Value {
    let digests =
        [Algorithm::RawV1, Algorithm::AuthorityV2].map(|algorithm| (algorithm.to_string(), fresh.digest(algorithm)));
    json!({ "mode": mode, "counts": Counts::of(&fresh.rows), "digests": BTreeMap::from(digests) })
}

/// The ids in each group of `movement`.
pub fn changes(movement: &Movement) -> Value {
    let ids = |rows: Vec<&Row>| rows.iter().map(|row| row.id.clone()).collect::<Value>();
    text::groups(movement).into_iter().map(|(name, rows)| (name.replace(' ', "_"), ids(rows))).collect()
}
