//! The rules that strict mode adds: no change can authorise itself.

use std::collections::{HashMap, HashSet};

use super::movement::Crossing;
use super::record::admission_set;
use super::{
    Admission, Algorithm, Base, Certificate, Change, Direction, Fresh, Grounds, LedgerKind, Ledgers, Movement, Rule,
    Violation, analyzer_difference,
};

/// Fingerprints of what this change revokes.
fn revoked<'a>(base: &Base, candidate: &'a Ledgers) -> HashSet<&'a str> {
    let earlier: HashSet<&str> = base.ledgers.revocations.iter().map(|it| it.fingerprint.as_str()).collect();
    candidate.revocations.iter().map(|it| it.fingerprint.as_str()).filter(|it| !earlier.contains(it)).collect()
}

/// The base's admissions that this change does not revoke. Only these have authority.
pub(super) fn admissions_in_force<'a>(base: &'a Base, candidate: &Ledgers) -> Vec<&'a Admission> {
    let revoked = revoked(base, candidate);
    base.ledgers.admissions.iter().filter(|it| !revoked.contains(it.fingerprint().as_str())).collect()
}

pub(super) fn certificate_in_force<'a>(base: &'a Base, candidate: &Ledgers) -> Option<&'a Certificate> {
    base.ledgers.certificate.as_ref().filter(|it| !revoked(base, candidate).contains(it.fingerprint().as_str()))
}

fn by_row<'a>(admissions: impl IntoIterator<Item = &'a Admission>) -> HashMap<&'a str, &'a Admission> {
    admissions.into_iter().map(|admission| (admission.row.id.as_str(), admission)).collect()
}

/// What a change uses up. The verifier and `baseline update` both work from this, so they cannot disagree.
pub(super) struct Consumption<'a> {
    /// By row id.
    pub admissions: HashMap<&'a str, (&'a Admission, Crossing<'a>)>,
    /// The base's, unless this change revokes it.
    certificate: Option<&'a Certificate>,
    /// Whether that certificate translates one of the admissions.
    pub uses_certificate: bool,
    /// Digest of the base's admissions.
    set: String,
}

impl<'a> Consumption<'a> {
    pub fn new(base: &'a Base, candidate: &Ledgers, fresh: &Fresh, movement: &Movement<'a>) -> Consumption<'a> {
        let in_force = by_row(admissions_in_force(base, candidate));
        let admissions: HashMap<&str, (&Admission, Crossing)> = movement
            .crossings()
            .filter_map(|crossing| Some((*in_force.get(crossing.now.id.as_str())?, crossing)))
            .filter(|(admission, crossing)| admission.direction == crossing.direction)
            .map(|(admission, crossing)| (admission.row.id.as_str(), (admission, crossing)))
            .collect();
        let certificate = certificate_in_force(base, candidate);
        let set = admission_set(&base.ledgers.admissions);
        let uses_certificate = certificate.is_some_and(|certificate| {
            admissions.values().any(|(it, _)| cites(it) && mismatches(certificate, it, &set, fresh).is_empty())
        });
        Consumption { admissions, certificate, uses_certificate, set }
    }

    /// The class and reason that each row has to carry, by id: the base's, and those admitted now.
    pub fn grounds(&self, base: &'a Base) -> HashMap<&'a str, Grounds> {
        let kept = base.ledgers.rows().iter().filter_map(|row| Some((row.id.as_str(), row.admitted.clone()?)));
        kept.chain(self.admissions.iter().map(|(id, (admission, _))| (*id, admission.grounds()))).collect()
    }
}

/// Only an admission under the older algorithm can lean on a certificate. Otherwise one could revive any other.
pub(super) fn cites(admission: &Admission) -> bool {
    admission.algorithm == Some(Algorithm::RawV1)
}

/// Why `certificate` does not translate `admission`.
fn mismatches(certificate: &Certificate, admission: &Admission, set: &str, fresh: &Fresh) -> Vec<(Rule, &'static str)> {
    let target = (Algorithm::AuthorityV2, fresh.digest(Algorithm::AuthorityV2));
    let source = (Some(certificate.from_algorithm), Some(&certificate.from_digest));
    [
        (
            Rule::CertificateTargetDiffers,
            (certificate.to_algorithm, certificate.to_digest.as_str()) != target,
            "the certificate leads to another population than the one measured",
        ),
        (
            Rule::CertificateSourceDiffers,
            source != (admission.algorithm, admission.digest.as_ref()),
            "the certificate starts from another digest than this admission's",
        ),
        (
            Rule::CertificateCoverageDiffers,
            certificate.admission_set != set,
            "the certificate covers other admissions than exactly the base's",
        ),
    ]
    .into_iter()
    .filter_map(|(rule, broken, message)| broken.then_some((rule, message)))
    .collect()
}

pub(super) fn verify(change: Change, movement: &Movement) -> Vec<Violation> {
    let consumption = Consumption::new(change.base, change.candidate, change.fresh, movement);
    let mut found: Vec<Violation> = Vec::new();
    for (admission, crossing) in consumption.admissions.values() {
        found.extend(consumed(change, &consumption, admission, *crossing));
    }
    found.extend(admission_ledger(change, &consumption, movement));
    found.extend(certificate_ledger(change, &consumption));
    found.extend(erased_revocations(change));
    found.extend(forged_grounds(change, &consumption));
    found
}

/// The rules for one admission that is being consumed.
fn consumed(change: Change, consumption: &Consumption, admission: &Admission, crossing: Crossing) -> Vec<Violation> {
    let Change { base, candidate, fresh, .. } = change;
    let first = |commands: String| {
        format!("save a full report of this change, and on a branch from {} land {commands} first", base.reference)
    };
    let id = admission.row.short_id();
    let admit_again = first(format!(
        "`deployproof baseline revoke {id} --reason TEXT` and `deployproof baseline admit {id} --class {} --reason \
         TEXT --from REPORT`",
        admission.class
    ));
    let certify = "`deployproof baseline certify --reason TEXT --from REPORT`";
    let certify_again = first(format!("`deployproof baseline revoke --certificate --reason TEXT` and {certify}"));

    let mut found: Vec<Violation> = Vec::new();
    let mut flag = |rule, message: &str, fix: &str| found.push(Violation::at(rule, crossing.now, message, fix));
    if let Some(difference) = admission.row.difference(crossing.held, Algorithm::RawV1) {
        flag(Rule::AdmittedRowDiffers, &format!("this is not the row that was admitted: {difference}"), &admit_again);
    }
    match admission.analyzer.as_ref().map(|analyzer| analyzer_difference(analyzer, &fresh.analyzer)) {
        None => flag(Rule::AdmittedAnalyzerDiffers, "the admission names no analyzer", &admit_again),
        Some(Some(difference)) => {
            flag(Rule::AdmittedAnalyzerDiffers, &format!("admitted under another analyzer: {difference}"), &admit_again)
        }
        Some(None) => {}
    }
    if !cites(admission) {
        if admission.algorithm.is_none() || admission.digest.as_deref() != Some(fresh.digest(Algorithm::AuthorityV2)) {
            flag(
                Rule::AdmittedPopulationDiffers,
                "the admission was made for another population than the one measured",
                &admit_again,
            );
        }
        return found;
    }
    let untranslated = "the admission has a raw-v1 digest, and no certificate in the base translates it";
    if let Some(certificate) = consumption.certificate {
        for (rule, message) in mismatches(certificate, admission, &consumption.set, fresh) {
            flag(Rule::AdmittedPopulationDiffers, untranslated, &certify_again);
            flag(rule, message, &certify_again);
        }
    } else {
        flag(Rule::AdmittedPopulationDiffers, untranslated, &first(certify.to_owned()));
    }
    if consumption.certificate.is_none() && candidate.certificate.is_some() {
        flag(
            Rule::SelfCertification,
            "the certificate comes in the change that would consume it",
            &first(certify.to_owned()),
        );
    }
    found
}

/// The rules on which admissions may come, change and go.
fn admission_ledger(change: Change, consumption: &Consumption, movement: &Movement) -> Vec<Violation> {
    let Change { base, candidate, .. } = change;
    let restore = |admission: &Admission| {
        let (line, id) = (restore_line(base, LedgerKind::Admissions), admission.row.short_id());
        format!("{line}; to end it, run `deployproof baseline revoke {id} --reason TEXT`")
    };
    let in_force = by_row(admissions_in_force(base, candidate));
    let crossing: HashSet<(&str, Direction)> =
        movement.crossings().map(|it| (it.now.id.as_str(), it.direction)).collect();
    let mut found: Vec<Violation> = Vec::new();
    for admission in &candidate.admissions {
        let id: &str = &admission.row.id;
        let mut flag = |rule, message: &str, fix: String| found.push(Violation::at(rule, &admission.row, message, fix));
        let earlier = in_force.get(id).copied();
        if earlier.is_some_and(|earlier| earlier.fingerprint() != admission.fingerprint()) {
            flag(Rule::AdmissionEdited, "an admission from the base was edited", restore(admission));
        }
        if consumption.admissions.contains_key(id) {
            flag(
                Rule::ConsumedAdmissionKept,
                "this change consumes the admission, but it is still there",
                change.update(),
            );
        } else if crossing.contains(&(id, admission.direction)) {
            let fix = format!("land the admission on {} in a change of its own, then rebase", base.reference);
            flag(Rule::SelfAdmission, "the admission comes in the change that would consume it", fix);
        }
        if earlier.is_none() && admission.base.as_ref() != Some(&base.commit) {
            let made_on = admission.base.as_deref().unwrap_or("no commit");
            let fix = format!(
                "run `deployproof baseline admit {} --class {} --reason TEXT --from REPORT --base {}` again",
                admission.row.short_id(),
                admission.class,
                base.reference
            );
            flag(
                Rule::AdmissionOffBase,
                &format!("a new admission names {made_on:.10}, and the base is {:.10}", base.commit),
                fix,
            );
        }
    }
    let kept = by_row(&candidate.admissions);
    for (id, admission) in in_force {
        if !kept.contains_key(id) && !consumption.admissions.contains_key(id) {
            let message = "an admission from the base is gone, and this change does not consume it";
            found.push(Violation::at(Rule::AdmissionErased, &admission.row, message, restore(admission)));
        }
    }
    found
}

/// The same rules for the certificate.
fn certificate_ledger(change: Change, consumption: &Consumption) -> Option<Violation> {
    let Change { base, candidate, .. } = change;
    let restore = format!(
        "run `git checkout {:.10} -- {}`; to end it, run `deployproof baseline revoke --certificate --reason TEXT`",
        base.commit,
        LedgerKind::Certificate.path()
    );
    let (rule, message, fix): (Rule, String, String) = match (consumption.certificate, &candidate.certificate) {
        (Some(old), Some(new)) if old.fingerprint() != new.fingerprint() => {
            (Rule::CertificateEdited, "the base's certificate was edited".into(), restore)
        }
        (Some(_), Some(_)) if consumption.uses_certificate => (
            Rule::ConsumedCertificateKept,
            "this change consumes the certificate, but it is still there".into(),
            change.update(),
        ),
        (Some(_), None) if !consumption.uses_certificate => (
            Rule::CertificateErased,
            "the base's certificate is gone, and this change makes no valid use of it".into(),
            restore,
        ),
        (None, Some(new)) if new.base != base.commit => (
            Rule::CertificateOffBase,
            format!("a new certificate names {:.10}, and the base is {:.10}", new.base, base.commit),
            format!("run `deployproof baseline certify --reason TEXT --from REPORT --base {}` again", base.reference),
        ),
        _ => return None,
    };
    Some(Violation::in_ledger(rule, LedgerKind::Certificate, message, fix))
}

/// Without its revocation, what was ended would be gone with no reason on record.
fn erased_revocations(Change { base, candidate, .. }: Change) -> impl Iterator<Item = Violation> {
    let kept: HashSet<_> = candidate.revocations.iter().collect();
    base.ledgers.revocations.iter().filter(move |revocation| !kept.contains(revocation)).map(|revocation| {
        let rule = if revocation.admission.is_some() { Rule::AdmissionErased } else { Rule::CertificateErased };
        let message = format!("a revocation from the base is gone or edited: {}", revocation.reason);
        Violation::in_ledger(rule, LedgerKind::Revocations, message, restore_line(base, LedgerKind::Revocations))
    })
}

/// `check` trusts the reason on a row, so writing one by hand would be a way to admit oneself.
fn forged_grounds(change: Change, consumption: &Consumption) -> Vec<Violation> {
    let lawful = consumption.grounds(change.base);
    let rows = change.candidate.rows().iter().filter(|row| !row.is_killed());
    let forged = rows.filter(|row| row.admitted.as_ref() != lawful.get(row.id.as_str()));
    let message = "the row's class and reason are not those it was admitted with";
    forged.map(|row| Violation::at(Rule::UntrueRecord, row, message, change.update())).collect()
}

fn restore_line(base: &Base, kind: LedgerKind) -> String {
    format!("restore its line from `git show {:.10}:{}`", base.commit, kind.path())
}
