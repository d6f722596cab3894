//! `deployproof baseline`: the ratchet's commands. Each loads, calls one pure function of `ratchet`, saves and tells.

pub mod accept;
mod counts;
mod inputs;
mod show;
mod text;

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand};
use itertools::Itertools;
use serde_json::{Value, json};

use super::exit::Exit;
use super::flags::ProjectFlags;
use super::{output, setup};
use crate::base::config::Settings;
use crate::base::secret;
use crate::base::text::{counted, harmless_lines};
use crate::ratchet::{self, Algorithm, Change, Class, Grounds, Ledgers, Merges, Mode, Movement, Request, Revocation};
use crate::system::git::Repository;
use inputs::{MeasureFlags, Need};

#[derive(Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Print one JSON document
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Measure the whole repository and write the baseline
    Update(Update),
    /// Measure afresh, and apply the rules against the base's ledgers
    Check(Check),
    /// Record why a mutant may survive, or may leave the baseline
    Admit(Admit),
    /// Carry the base's raw-v1 admissions over to authority-v2
    Certify(Certify),
    /// End an admission or the certificate, with a reason on record
    Revoke(Revoke),
    /// Print the recorded baseline's counts, digests and admissions, and what changed since the base
    Show(show::Arguments),
}

#[derive(Args)]
struct Update {
    /// Use strict mode from now on: an admission lands before the change that needs it
    #[arg(long)]
    strict: bool,
    /// Go back to plain mode
    #[arg(long, conflicts_with = "strict")]
    plain: bool,
    /// Remove the admissions and certificate of this branch that the change consumes
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    #[command(flatten)]
    measure: MeasureFlags,
}

#[derive(Args)]
struct Check {
    /// Compare with the ledgers at the merge base with this branch, tag or commit
    #[arg(long, value_name = "REF")]
    base: String,
    #[command(flatten)]
    measure: MeasureFlags,
}

#[derive(Args)]
struct Admit {
    /// The mutant's id, or a unique start of it
    #[arg(value_name = "ID", required_unless_present = "files")]
    ids: Vec<String>,
    /// Take every row of this file, from the repository root, that needs an admission; may be repeated
    #[arg(long = "file", value_name = "PATH")]
    files: Vec<String>,
    /// The kind of reason
    #[arg(long, ignore_case = true)]
    class: Class,
    /// Why, for whoever reviews it
    #[arg(long, value_name = "TEXT", value_parser = reason)]
    reason: String,
    /// In strict mode, the digest that ties the admission to its population
    #[arg(long, value_name = "ALGORITHM", value_enum, default_value_t)]
    digest: Algorithm,
    /// The branch that the admission will land on [default: the main branch]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    #[command(flatten)]
    measure: MeasureFlags,
}

#[derive(Args)]
struct Certify {
    /// Why, for whoever reviews it
    #[arg(long, value_name = "TEXT", value_parser = reason)]
    reason: String,
    /// The branch that holds the admissions [default: the main branch]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    #[command(flatten)]
    measure: MeasureFlags,
}

#[derive(Args)]
struct Revoke {
    /// The admitted mutant's id, or a unique start of it
    #[arg(value_name = "ID", required_unless_present = "certificate")]
    ids: Vec<String>,
    /// End the open certificate
    #[arg(long)]
    certificate: bool,
    /// Why, for whoever reviews it
    #[arg(long, value_name = "TEXT", value_parser = reason)]
    reason: String,
    #[command(flatten)]
    cargo: ProjectFlags,
}

fn reason(text: &str) -> Result<String, &'static str> {
    if text.trim().is_empty() { Err("say why, in words") } else { Ok(secret::redact(text.trim()).into_owned()) }
}

/// What a command has to say, in both forms.
struct Answer {
    exit: Exit,
    text: String,
    /// An object.
    json: Value,
}

pub fn run(Arguments { command, json }: Arguments) -> Result<Exit> {
    let answer = match command {
        Command::Update(arguments) => update(arguments),
        Command::Check(arguments) => check(arguments),
        Command::Admit(arguments) => admit(arguments),
        Command::Certify(arguments) => certify(arguments),
        Command::Revoke(arguments) => revoke(arguments),
        Command::Show(arguments) => show::run(arguments),
    }?;
    Ok(print(answer, json))
}

fn print(answer: Answer, json: bool) -> Exit {
    if json {
        answer.exit.print_json(answer.json);
    } else {
        output::print(&(harmless_lines(&answer.text) + "\n"));
    }
    answer.exit
}

/// Saves the ledgers, and adds to the answer which files that wrote.
fn saved(settings: &Settings, before: &Ledgers, after: &Ledgers, text: String, mut json: Value) -> Result<Answer> {
    let written = after.save(&settings.root, before)?;
    let repository = Repository::discover(&settings.root)?;
    if let Some(path) = written.iter().find(|path| repository.as_ref().is_some_and(|it| it.ignores(path.as_std_path())))
    {
        output::warn(&format!("git ignores {path}, and others see it only once it is committed; narrow that rule"));
    }
    json["written"] = json!(written);
    Ok(Answer { exit: Exit::Passed, text: format!("{text}\n{}", text::written(&written)), json })
}

fn update(Update { strict, plain, base, measure }: Update) -> Result<Answer> {
    let settings = measure.settings()?;
    let before = Ledgers::read(&settings.root, Merges::Join)?;
    let base = base.map(|reference| inputs::base(&settings, &reference)).transpose()?;
    let fresh = measure.fresh(&settings, Need::ThisTree)?;
    let mode = strict.then_some(Mode::Strict).or(plain.then_some(Mode::Plain));
    let after = ratchet::update(&before, base.as_ref(), &fresh, mode)?;

    let mode = after.mode(None);
    let mut text = format!("Baseline in {mode} mode: {}", text::population(&fresh));
    let mut json = show::population(mode, &fresh);
    let earlier = base.as_ref().map_or((&before, "the last update"), |base| (&base.ledgers, &base.reference));
    if let (Ledgers { baseline: Some(baseline), .. }, name) = earlier {
        let movement = Movement::new(&baseline.rows, &fresh, baseline.mode);
        text += &format!("\n{}", text::movement(name, &movement));
        json["changes"] = show::changes(&movement);
        if let Some(difference) = ratchet::analyzer_difference(&baseline.analyzer, &fresh.analyzer) {
            text += &format!("\nThe analyzer changed ({difference}): land this without changes to sources or tests.");
        }
    }
    let ended = before.admissions.len().saturating_sub(after.admissions.len());
    if ended > 0 {
        text += &format!("\nRemoved {} that this change consumes or ends.", counted(ended, "admission"));
    }
    if before.certificate.is_some() && after.certificate.is_none() {
        text += "\nRemoved the certificate, which this change consumes.";
    }
    saved(&settings, &before, &after, text, json)
}

fn check(Check { base, measure }: Check) -> Result<Answer> {
    let settings = measure.settings()?;
    let fresh = || measure.fresh(&settings, Need::ThisTree);
    let ledgers = || rayon::join(|| Ledgers::read(&settings.root, Merges::Refuse), || inputs::base(&settings, &base));
    // A saved report is read meanwhile. A new measurement is too dear to start before the ledgers are known to load.
    let (saved, (candidate, base)) = rayon::join(|| measure.from.is_some().then(fresh), ledgers);
    let (candidate, base) = (candidate?, base?);
    ensure!(candidate.baseline.is_some() || base.ledgers.baseline.is_some(), show::NO_BASELINE);
    let fresh = saved.unwrap_or_else(fresh)?;
    let change = Change { base: &base, candidate: &candidate, fresh: &fresh, touched: None };
    // Finding what the change touches asks Cargo, and matters only when the analyzer or mode differs.
    let touched = if change.drift().is_some() { inputs::touched(&settings, &base)? } else { None };
    let digests = || rayon::join(|| fresh.digest(Algorithm::RawV1), || fresh.digest(Algorithm::AuthorityV2));
    let ruling = rayon::join(|| ratchet::verify(Change { touched: touched.as_deref(), ..change }), digests).0;

    let mut json = show::population(ruling.mode, &fresh);
    json["base"] = json!({ "reference": base.reference, "commit": base.commit });
    json["adoption"] = json!(ruling.adoption);
    json["notices"] = json!(ruling.notices);
    json["violations"] = json!(ruling.violations);
    let exit = if ruling.violations.is_empty() { Exit::Passed } else { Exit::Failed };
    let text = text::ruling(&ruling, &base, &fresh);
    // The process is about to end, and freeing the rows one by one would take a tenth of its time.
    std::mem::forget((candidate, base, fresh));
    Ok(Answer { exit, text, json })
}

fn admit(Admit { ids, files, class, reason, digest, base, measure }: Admit) -> Result<Answer> {
    let mut settings = measure.settings()?;
    let before = Ledgers::read(&settings.root, Merges::Refuse)?;
    let base = inputs::base_or_main(&settings, base)?;
    let mode = before.mode(base.as_ref());
    // A plain admission has no digest, so only its own mutant has to be judged.
    let need = if mode == Mode::Plain && files.is_empty() { Need::SomeMutants } else { Need::AnyTree };
    if need == Need::SomeMutants {
        settings.selection.mutants = ids.clone();
    }
    let fresh = measure.fresh(&settings, need)?;
    let request = Request { ids: &ids, files: &files, grounds: Grounds { class, reason }, algorithm: digest };
    let mut after = before.clone();
    let made = ratchet::admit(&mut after, base.as_ref(), &fresh, &request)?;
    let mut text = text::admissions("Admitted", &made);
    if mode == Mode::Strict {
        text += "\nStrict mode: land this in a change of its own, before the change that needs it.";
    }
    saved(&settings, &before, &after, text, json!({ "admissions": made }))
}

fn certify(Certify { reason, base, measure }: Certify) -> Result<Answer> {
    let settings = measure.settings()?;
    let before = Ledgers::read(&settings.root, Merges::Refuse)?;
    let base = inputs::base_or_main(&settings, base)?.context("found no main branch; name it with --base")?;
    let fresh = measure.fresh(&settings, Need::AnyTree)?;
    let mut after = before.clone();
    let certificate = ratchet::certify(&mut after, &base, &fresh, &reason)?;
    if certificate.from_digest != fresh.digest(certificate.from_algorithm) {
        output::warn(
            "this is not the measurement that the admissions were made from. If more than a timeout has moved since, \
             revoke them and admit again.",
        );
    }
    let text = format!(
        "{}\nLand this in a change of its own, before the change that needs it.",
        text::certificate(&certificate)
    );
    saved(&settings, &before, &after, text, json!({ "certificate": certificate }))
}

fn revoke(Revoke { ids, certificate, reason, cargo }: Revoke) -> Result<Answer> {
    let settings = setup::settings(&[&cargo])?;
    let before = Ledgers::read(&settings.root, Merges::Refuse)?;
    let mut after = before.clone();
    let targets = ids.iter().map(|id| Some(id.as_str())).chain(certificate.then_some(None));
    let made: Vec<Revocation> = targets.map(|id| ratchet::revoke(&mut after, id, &reason)).collect::<Result<_>>()?;
    let text = made.iter().map(text::revocation).join("\n");
    saved(&settings, &before, &after, text, json!({ "revocations": made }))
}
