//! The rules and the edits together, over made-up histories. tests/e2e/ratchet/rules.rs repeats the numbered cases.

mod advice;
mod stored;

use serde_json::json;

use super::Algorithm::{AuthorityV2, RawV1};
use super::Rule::*;
use super::record::admission_set;
use super::row::Fate;
use super::testing::{History, fresh, judged, row, with_id};
use super::*;
use crate::base::model::Status::{self, Killed, NoCoverage, NotCompiled, Skipped, Survived, TimedOut, Unviable};
use crate::base::model::{Measurement, Operator};

fn measured(statuses: &[Status]) -> Fresh {
    fresh(["guarded", "neighbour", "new"].iter().zip(statuses).map(|(name, status)| judged(name, *status)))
}

fn main() -> Fresh {
    measured(&[Killed, Survived])
}

/// Adds the survivor `new`.
fn coming() -> Fresh {
    measured(&[Killed, Survived, Survived])
}

fn drifted(mut fresh: Fresh, key: &str) -> Fresh {
    fresh.analyzer[key] = json!("other");
    fresh
}

fn strict() -> History {
    History::adopt(Mode::Strict, &main())
}

fn plain() -> History {
    History::adopt(Mode::Plain, &main())
}

/// The admission of `new` has landed.
fn admitted(algorithm: Algorithm) -> History {
    let mut history = strict();
    history.admit("new", &coming(), algorithm);
    assert_eq!(history.broken(&main()), []);
    history.land();
    history
}

/// So has its certificate, after `edit`.
fn certified(edit: impl FnOnce(&mut History)) -> History {
    let mut history = admitted(RawV1);
    history.certify(&coming());
    assert_eq!(history.broken(&main()), []);
    edit(&mut history);
    history.land();
    history
}

#[test]
fn the_lawful_path_passes_at_every_step() {
    for mut history in [admitted(AuthorityV2), certified(|_| ())] {
        assert_eq!(history.broken(&main()), [], "an unrelated change leaves the records open");
        assert_eq!(history.updated(&coming()), []);
        assert_eq!((history.candidate.admissions.len(), &history.candidate.certificate), (0, &None));
        history.land();
        assert_eq!(history.updated(&coming()), []);
        assert_eq!(history.rows()[2].admitted.as_ref().unwrap().to_string(), "EQUIVALENT: same");
    }
}

#[test]
fn t01_a_neighbours_timeout_voids_nothing() {
    let loaded = measured(&[Killed, TimedOut, Survived]);
    assert_eq!(loaded.digest(AuthorityV2), coming().digest(AuthorityV2));
    assert_eq!(admitted(AuthorityV2).updated(&loaded), []);
    assert_eq!(certified(|_| ()).updated(&loaded), []);
}

#[test]
fn t02_a_neighbours_outcome_makes_the_admission_stale() {
    assert_eq!(admitted(AuthorityV2).updated(&measured(&[Killed, Killed, Survived])), [AdmittedPopulationDiffers]);
}

#[test]
fn t03_the_admitted_rows_own_status_is_exact() {
    assert_eq!(admitted(AuthorityV2).updated(&measured(&[Killed, Survived, TimedOut])), [AdmittedRowDiffers]);
}

#[test]
fn t04_a_raw_admission_needs_a_certificate() {
    assert_eq!(admitted(RawV1).updated(&coming()), [AdmittedPopulationDiffers]);
}

#[test]
fn t05_a_certificate_cannot_cover_an_admission_that_the_ledger_lacks() {
    let mut history = certified(|history| {
        let real = history.candidate.admissions[0].clone();
        let extra = Admission { row: row("absent", Survived), ..real.clone() };
        history.certificate().admission_set = admission_set(&[real, extra]);
    });
    assert_eq!(history.updated(&coming()), [AdmittedPopulationDiffers, CertificateCoverageDiffers]);
}

#[test]
fn t06_a_certificate_must_state_the_right_digest() {
    let whole = serde_json::to_value(certified(|_| ()).certificate()).unwrap();
    for key in ["from_digest", "to_digest", "admission_set"] {
        let (mut blank, mut absent) = (whole.clone(), whole.clone());
        blank[key] = json!("");
        absent.as_object_mut().unwrap().remove(key);
        assert!([blank, absent].into_iter().all(|it| serde_json::from_value::<Certificate>(it).is_err()), "{key}");
    }
    assert_eq!(
        certified(|it| it.certificate().to_digest = "0".repeat(64)).updated(&coming()),
        [AdmittedPopulationDiffers, CertificateTargetDiffers]
    );
    assert_eq!(
        certified(|it| it.certificate().to_algorithm = RawV1).updated(&coming()),
        [AdmittedPopulationDiffers, CertificateTargetDiffers]
    );
}

#[test]
fn t07_the_candidates_word_on_the_population_counts_for_nothing() {
    // The candidate records the very population that was admitted, and the measurement says otherwise.
    let mut history = admitted(AuthorityV2);
    history.update(&coming());
    assert_eq!(history.broken(&measured(&[Killed, Killed, Survived])), [UntrueRecord, AdmittedPopulationDiffers]);
}

#[test]
fn t08_operators_and_budgets_cannot_drift_with_the_code() {
    for key in ["operators", "timeout"] {
        assert_eq!(
            admitted(AuthorityV2).updated(&drifted(coming(), key)),
            [AnalyzerChangedWithCode, AdmittedAnalyzerDiffers, AdmittedPopulationDiffers]
        );
        assert_eq!(plain().updated(&drifted(main(), key)), [AnalyzerChangedWithCode]);
    }
}

#[test]
fn t09_the_admitted_row_cannot_move_module_or_family() {
    let mut moved = coming();
    moved.rows[2].module = "demo::other".to_owned();
    assert_eq!(admitted(AuthorityV2).updated(&moved), [AdmittedRowDiffers, AdmittedPopulationDiffers]);
    let mut history = admitted(AuthorityV2);
    history.base.ledgers.admissions[0].row.operator = Operator::Range.as_str().to_owned();
    assert_eq!(history.updated(&coming()), [AdmittedRowDiffers]);
}

#[test]
fn t10_a_status_must_be_known_and_agree_with_its_outcome() {
    let edits: [fn(&mut Row); 2] = [|row| row.status = "flaky".into(), |row| row.status = "killed".into()];
    for edit in edits {
        let mut history = plain();
        edit(&mut history.rows()[1]);
        assert_eq!(history.broken(&main()), [MalformedStatus]);
    }
    let mut history = plain();
    history.rows()[1].outcome = Fate::Killed;
    assert_eq!(history.broken(&main()), [MalformedStatus, UntrueRecord]);
}

#[test]
fn t11_an_update_does_not_hide_a_lost_kill() {
    for (mut history, status) in [(plain(), Survived), (strict(), NoCoverage), (plain(), TimedOut)] {
        let weakened = measured(&[status, Survived]);
        assert_eq!(history.broken(&weakened), [LostKill, UntrueRecord]);
        assert_eq!(history.updated(&weakened), [LostKill]);
    }
}

#[test]
fn t12_a_new_survivor_needs_an_admission() {
    for mut history in [plain(), strict()] {
        assert_eq!(history.updated(&measured(&[Killed, Survived, Killed])), []);
        assert_eq!(history.updated(&coming()), [NewSurvivor]);
        assert_eq!(history.candidate.admissions, []);
    }
}

#[test]
fn t13_migration_cannot_edit_an_admission() {
    let mut history = admitted(RawV1);
    history.candidate.admissions[0].notes.insert("ticket".into(), json!(7));
    assert_eq!(history.broken(&main()), []);
    history.candidate.admissions[0].algorithm = Some(AuthorityV2);
    history.candidate.admissions[0].digest = Some(coming().digest(AuthorityV2).to_owned());
    assert_eq!(history.broken(&main()), [AdmissionEdited]);
}

#[test]
fn t14_a_certificate_cannot_be_made_and_used_in_one_change() {
    let mut history = admitted(RawV1);
    history.certify(&coming());
    assert_eq!(history.updated(&coming()), [AdmittedPopulationDiffers, SelfCertification]);
}

#[test]
fn t15_a_certificate_must_start_from_the_admissions() {
    assert_eq!(
        certified(|it| it.certificate().from_digest = "0".repeat(64)).updated(&coming()),
        [AdmittedPopulationDiffers, CertificateSourceDiffers]
    );
    assert_eq!(
        certified(|it| it.certificate().from_algorithm = AuthorityV2).updated(&coming()),
        [AdmittedPopulationDiffers, CertificateSourceDiffers]
    );
    assert_eq!(
        certified(|it| it.certificate().admission_set = admission_set(&[])).updated(&coming()),
        [AdmittedPopulationDiffers, CertificateCoverageDiffers]
    );
}

#[test]
fn t16_a_certificate_goes_once_it_is_used() {
    let mut history = certified(|_| ());
    history.update(&coming());
    history.candidate.certificate = history.base.ledgers.certificate.clone();
    assert_eq!(history.broken(&coming()), [ConsumedCertificateKept]);
}

#[test]
fn t17_a_certificate_names_its_base() {
    let mut history = admitted(RawV1);
    history.certify(&coming());
    history.base.commit = "later".to_owned();
    assert_eq!(history.broken(&main()), [CertificateOffBase]);
}

#[test]
fn t18_a_kept_certificate_may_change_only_its_notes() {
    let mut history = certified(|_| ());
    history.certificate().notes.clear();
    assert_eq!(history.broken(&main()), []);
    history.certificate().reason = "reworded".to_owned();
    assert_eq!(history.broken(&main()), [CertificateEdited]);
}

#[test]
fn t19_an_unused_certificate_cannot_be_removed() {
    let mut history = certified(|_| ());
    history.candidate.certificate = None;
    assert_eq!(history.broken(&main()), [CertificateErased]);

    let mut history = certified(|it| it.certificate().from_digest = "0".repeat(64));
    history.update(&coming());
    history.candidate.certificate = None;
    assert_eq!(
        history.broken(&coming()),
        [AdmittedPopulationDiffers, CertificateSourceDiffers, CertificateErased],
        "one that translates nothing has not been used"
    );
}

#[test]
fn in_strict_mode_no_change_admits_itself() {
    let mut history = strict();
    history.admit("new", &coming(), AuthorityV2);
    assert_eq!(history.updated(&coming()), [SelfAdmission]);

    let mut history = strict();
    history.rows()[1].admitted = Some(Grounds { class: Class::Equivalent, reason: "trust me".into() });
    assert_eq!(history.broken(&main()), [UntrueRecord]);

    let mut history = strict();
    history.candidate.baseline.as_mut().unwrap().mode = Mode::Plain;
    history.admit("new", &coming(), AuthorityV2);
    assert_eq!(history.updated(&coming()), [AnalyzerChangedWithCode, SelfAdmission]);
}

#[test]
fn an_admission_names_its_base_and_stays_until_it_is_consumed() {
    let mut history = strict();
    history.admit("new", &coming(), AuthorityV2);
    history.base.commit = "later".to_owned();
    assert_eq!(history.broken(&main()), [AdmissionOffBase]);

    let mut history = admitted(AuthorityV2);
    history.candidate = update(&history.candidate, None, &coming(), None).unwrap();
    assert_eq!(history.broken(&coming()), [UntrueRecord, ConsumedAdmissionKept]);

    let mut history = admitted(AuthorityV2);
    history.candidate.admissions.clear();
    assert_eq!(history.broken(&main()), [AdmissionErased]);
}

#[test]
fn revoking_ends_a_record_and_stays_on_record() {
    let mut history = certified(|_| ());
    let other = measured(&[Killed, Killed, Survived]);
    assert!(history.try_admit("new", &other, AuthorityV2).unwrap_err().to_string().contains("already admitted"));
    revoke(&mut history.candidate, Some(&row("new", Survived).id[..6]), "stale").unwrap();
    revoke(&mut history.candidate, None, "stale").unwrap();
    assert_eq!(history.clone().updated(&coming()), [NewSurvivor], "a revoked admission has no authority");
    history.admit("new", &other, AuthorityV2);
    assert_eq!(history.broken(&main()), []);
    history.land();
    assert_eq!(history.updated(&other), []);
    let mut erased = history.clone();
    erased.candidate.revocations.retain(|revocation| revocation.admission.is_none());
    assert_eq!(erased.broken(&other), [AdmissionErased]);
    history.candidate.revocations.clear();
    assert_eq!(history.broken(&other), [AdmissionErased, CertificateErased]);
}

#[test]
fn a_row_cannot_leave_while_its_code_stays() {
    for (status, broken) in [(Skipped, &[RowLeftOut][..]), (NotCompiled, &[RowLeftOut]), (Unviable, &[])] {
        assert_eq!(plain().updated(&measured(&[status, Survived])), broken, "{status:?}");
    }
    assert_eq!(strict().updated(&measured(&[])), [], "deleted code passes");

    let marked = measured(&[Skipped, Survived]);
    let mut history = plain();
    history.admit("guarded", &marked, AuthorityV2);
    assert_eq!(history.updated(&marked), []);
    assert_eq!(history.updated(&measured(&[Survived, Survived])), [LostKill], "leave to go is not leave to survive");

    let mut history = strict();
    history.admit("guarded", &marked, AuthorityV2);
    assert_eq!(history.clone().updated(&marked), [SelfAdmission]);
    history.land();
    assert_eq!(history.updated(&marked), []);
    assert_eq!(history.candidate.admissions, []);
}

#[test]
fn ids_are_checked_and_keep_their_module() {
    let edits: [fn(&mut Vec<Row>); 3] =
        [|rows| rows[0].ordinal = 1, |rows| rows[0].id.truncate(9), |rows| rows.push(rows[0].clone())];
    for edit in edits {
        let mut history = plain();
        edit(history.rows());
        assert_eq!(history.broken(&main())[0], MalformedId);
    }
    let mut moved = main();
    moved.rows[0].module = "demo::other".to_owned();
    assert_eq!(plain().updated(&moved), [RowRelocated]);
}

#[test]
fn only_strict_mode_holds_the_baseline_to_raw_status() {
    let loaded = measured(&[Killed, TimedOut]);
    assert_eq!(plain().broken(&loaded), []);
    assert_eq!(strict().broken(&loaded), [UntrueRecord]);
    assert_eq!(History::adopt(Mode::Plain, &loaded).broken(&main()), [], "a timeout that goes is no lost kill");
}

#[test]
fn adoption_asks_only_for_a_true_record_and_cannot_be_undone() {
    let mut history = History { base: Base::default(), ..strict() };
    assert_eq!(history.broken(&main()), []);
    assert_eq!(history.broken(&coming()), [UntrueRecord]);
    assert_eq!(history.updated(&coming()), []);
    assert_eq!(History { candidate: Ledgers::default(), ..plain() }.broken(&main()), [UntrueRecord]);
}

#[test]
fn a_new_analyzer_alone_brings_its_survivors_but_loses_no_kill() {
    for (statuses, broken) in [(&[Killed, Survived, Survived], &[][..]), (&[Survived, Survived, Killed], &[LostKill])] {
        let (mut history, upgraded) = (strict(), drifted(measured(statuses), "version"));
        history.update(&upgraded);
        assert_eq!(history.broken_touching(&upgraded, None), broken);
    }
}

#[test]
fn a_new_analyzer_may_consume_an_admission_that_was_made_for_it() {
    let (mut history, widened) = (strict(), drifted(coming(), "operators"));
    history.admit("new", &widened, AuthorityV2);
    history.land();
    history.update(&widened);
    assert_eq!(history.broken_touching(&widened, None), []);
}

#[test]
fn a_plain_admission_comes_with_its_row_follows_it_and_ends_with_it() {
    let mut history = plain();
    let weakened = measured(&[Survived, Survived, Survived]);
    history.admit("guarded", &weakened, AuthorityV2);
    history.admit("new", &weakened, AuthorityV2);
    assert_eq!(history.updated(&weakened), []);
    history.land();

    let mut renamed = judged("new", Survived);
    renamed.mutant.function = "renamed".to_owned();
    assert_eq!(history.updated(&fresh([judged("guarded", Killed), with_id(renamed)])), []);
    let open: Vec<&str> = history.candidate.admissions.iter().map(|it| it.row.function.as_str()).collect();
    assert_eq!(open, ["renamed"]);
    assert_eq!(history.updated(&measured(&[Killed])), []);
    assert_eq!(history.candidate.admissions, []);
}

#[test]
fn a_rename_does_not_hide_a_lost_kill() {
    for (status, broken) in [(Killed, &[][..]), (Survived, &[LostKill]), (Skipped, &[RowLeftOut])] {
        let mut renamed = judged("guarded", status);
        renamed.mutant.function = "renamed".to_owned();
        assert_eq!(plain().updated(&fresh([with_id(renamed)])), broken);
    }
}

#[test]
fn what_needs_no_admission_or_can_have_none_is_refused() {
    for (statuses, function, expected) in [
        (&[Killed, Survived][..], "guarded", "is killed"),
        (&[Survived, Survived], "guarded", "strict mode cannot admit"),
        (&[Killed, Survived, Skipped], "new", "needs no admission"),
        (&[Killed, Survived], "new", "no mutant has an id"),
    ] {
        let error = strict().try_admit(function, &measured(statuses), AuthorityV2).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_measurement_with_gaps_is_refused() {
    let failed = Measurement { mutants: vec![judged("a", Status::Error)], complete: true, ..Default::default() };
    for measurement in [failed, Measurement::default()] {
        assert!(Fresh::new(measurement).unwrap_err().to_string().contains("partial"));
    }
    let red = Measurement { error: Some("red".to_owned()), complete: true, ..Default::default() };
    assert_eq!(Fresh::new(red).unwrap_err().to_string(), "red");
}

#[test]
fn an_admission_that_names_no_analyzer_has_no_authority() {
    let mut history = admitted(AuthorityV2);
    history.base.ledgers.admissions[0].analyzer = None;
    assert_eq!(history.updated(&coming()), [AdmittedAnalyzerDiffers]);
}
