//! The ledger edits behind `baseline admit`, `certify` and `revoke`.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use serde_json::{Map, json};

use super::fresh::by_id;
use super::record::admission_set;
use super::{
    Admission, Algorithm, Base, Certificate, Direction, Fresh, Grounds, Ledgers, Mode, Movement, Revocation, Row,
    strict,
};

/// Which rows to admit, and why.
pub struct Request<'a> {
    /// Prefixes of ids.
    pub ids: &'a [String],
    /// Paths from the root. Each row in them that would break a rule is admitted.
    pub files: &'a [String],
    pub grounds: Grounds,
    pub algorithm: Algorithm,
}

/// Writes the admissions into `ledgers`, in place of any earlier ones for those rows, and returns them.
pub fn admit(ledgers: &mut Ledgers, base: Option<&Base>, fresh: &Fresh, request: &Request) -> Result<Vec<Admission>> {
    let mode = ledgers.mode(base);
    let movement = Movement::new(base.map_or(ledgers.rows(), |base| base.ledgers.rows()), fresh, mode);
    let admission = |(direction, row)| {
        let (Grounds { class, reason }, notes) = (request.grounds.clone(), Map::new());
        Admission { class, reason, direction, row, analyzer: None, algorithm: None, digest: None, base: None, notes }
    };
    let mut made: Vec<Admission> = chosen(request, fresh, &movement, mode)?.into_iter().map(admission).collect();
    let ids: HashSet<String> = made.iter().map(|admission| admission.row.id.clone()).collect();
    if mode == Mode::Strict {
        let base = base.context("strict mode ties an admission to a commit; name the main branch with --base")?;
        if let Some(open) =
            strict::admissions_in_force(base, ledgers).into_iter().find(|open| ids.contains(&open.row.id))
        {
            let id = open.row.short_id();
            bail!("{id} is already admitted; end that first with `deployproof baseline revoke {id} --reason TEXT`");
        }
        for admission in &mut made {
            admission.analyzer = Some(fresh.analyzer.clone());
            admission.algorithm = Some(request.algorithm);
            admission.digest = Some(fresh.digest(request.algorithm).to_owned());
            admission.base = Some(base.commit.clone());
        }
    }
    ledgers.admissions.retain(|admission| !ids.contains(&admission.row.id));
    ledgers.admissions.extend(made.clone());
    ledgers.tidy();
    Ok(made)
}

fn chosen(request: &Request, fresh: &Fresh, movement: &Movement, mode: Mode) -> Result<Vec<(Direction, Row)>> {
    let lost = movement.lost.iter().map(|row| (Direction::Enters, (*row).clone())).filter(|_| mode == Mode::Plain);
    let needed: HashMap<String, (Direction, Row)> = movement
        .crossings()
        .map(|it| (it.direction, Row { status: it.held.status.clone(), outcome: it.held.outcome, ..it.now.clone() }))
        .chain(lost)
        .map(|(direction, row)| (row.id.clone(), (direction, row)))
        .collect();
    let population = by_id(&fresh.rows);
    let mut chosen: Vec<(Direction, Row)> = Vec::new();
    for prefix in request.ids {
        let id = unique(prefix, fresh.mutants.keys(), "mutant")?;
        chosen.push(match (needed.get(id), population.get(id)) {
            (Some(needed), _) => needed.clone(),
            (None, Some(row)) if row.is_killed() => bail!("{prefix} is killed, so it needs no admission"),
            (None, Some(_)) if movement.lost.iter().any(|row| row.id == id) => {
                bail!("{prefix} is a lost kill, which strict mode cannot admit; restore a test that kills it")
            }
            (None, Some(row)) => (Direction::Enters, (*row).clone()),
            (None, None) => bail!("{prefix} counts neither in the score nor in the base, so it needs no admission"),
        });
    }
    for file in request.files {
        let count = chosen.len();
        chosen.extend(needed.values().filter(|(_, row)| row.file == *file).cloned());
        ensure!(chosen.len() > count, "no row of {file} needs an admission; give the path from the repository root");
    }
    Ok(chosen.into_iter().sorted_by(|(_, left), (_, right)| left.order().cmp(&right.order())).dedup().collect())
}

fn unique<'a>(prefix: &str, ids: impl Iterator<Item = &'a String>, noun: &str) -> Result<&'a str> {
    Ok(id_starting_with(prefix, ids)?.with_context(|| format!("no {noun} has an id that starts with {prefix}"))?)
}

/// The one id that the user's `prefix` can mean, if there is any.
pub fn id_starting_with<'a>(prefix: &str, ids: impl Iterator<Item = &'a String>) -> Result<Option<&'a String>> {
    let wanted = prefix.trim().to_ascii_lowercase();
    ensure!(!wanted.is_empty(), "an id cannot be empty");
    let matches: BTreeSet<&String> = ids.filter(|id| id.starts_with(&wanted)).collect();
    ensure!(matches.len() < 2, "{} ids start with {prefix}; give more of it", matches.len());
    Ok(matches.first().copied())
}

/// Writes a certificate that carries the base's `raw-v1` admissions over to the population of `fresh`.
pub fn certify(ledgers: &mut Ledgers, base: &Base, fresh: &Fresh, reason: &str) -> Result<Certificate> {
    ensure!(ledgers.mode(Some(base)) == Mode::Strict, "only strict mode has digests to certify");
    ensure!(
        strict::certificate_in_force(base, ledgers).is_none(),
        "{} already has a certificate; end it first with `deployproof baseline revoke --certificate --reason TEXT`",
        base.reference
    );
    let set = admission_set(&base.ledgers.admissions);
    ensure!(
        set == admission_set(&ledgers.admissions),
        "a certificate covers exactly the admissions of {}, and those here differ; land them first",
        base.reference
    );
    let movement = Movement::new(base.ledgers.rows(), fresh, Mode::Strict);
    let consumption = strict::Consumption::new(base, ledgers, fresh, &movement);
    let cited = consumption.admissions.values().map(|(admission, _)| *admission).filter(|it| strict::cites(it));
    let digests: BTreeSet<&String> = cited.filter_map(|admission| admission.digest.as_ref()).collect();
    let from_digest: &String = digests.first().with_context(|| {
        format!(
            "the measured change consumes no raw-v1 admission of {}, so there is nothing to certify",
            base.reference
        )
    })?;
    ensure!(digests.len() == 1, "those admissions come from different reports; revoke them and admit them from one");
    // For the reviewer: when this is false, no digest can show that only timeouts moved since the admission.
    let same_measurement: bool = from_digest == fresh.digest(Algorithm::RawV1);
    let certificate = Certificate {
        reason: reason.to_owned(),
        from_algorithm: Algorithm::RawV1,
        from_digest: from_digest.clone(),
        to_algorithm: Algorithm::AuthorityV2,
        to_digest: fresh.digest(Algorithm::AuthorityV2).to_owned(),
        admission_set: set,
        base: base.commit.clone(),
        notes: Map::from_iter([("same_measurement".to_owned(), json!(same_measurement))]),
    };
    ledgers.certificate = Some(certificate.clone());
    Ok(certificate)
}

/// Ends the admission whose row's id starts with `prefix`, or without one the certificate.
pub fn revoke(ledgers: &mut Ledgers, prefix: Option<&str>, reason: &str) -> Result<Revocation> {
    let (admission, fingerprint): (Option<String>, String) = match prefix {
        None => (None, ledgers.certificate.take().context("there is no open certificate")?.fingerprint()),
        Some(prefix) => {
            let ids = ledgers.admissions.iter().map(|admission| &admission.row.id);
            let id = unique(prefix, ids, "open admission")?.to_owned();
            let ended: Vec<Admission> = ledgers.admissions.extract_if(.., |it| it.row.id == id).collect();
            (Some(id), ended[0].fingerprint())
        }
    };
    let revocation = Revocation { admission, reason: reason.to_owned(), fingerprint };
    ledgers.revocations.push(revocation.clone());
    ledgers.tidy();
    Ok(revocation)
}
