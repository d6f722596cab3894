//! What users commit has to mean the same to every release.

use super::*;
use crate::base::model::Judged;

fn with_code(operator: Operator, column: usize, code: &str) -> Judged {
    let mut one = judged("shop::total", Survived);
    (one.mutant.operator, one.mutant.column, one.mutant.original_code) = (operator, column, code.to_owned());
    with_id(one)
}

#[test]
fn rows_digests_and_fingerprints_stay_as_they_were_released() {
    let mut population = fresh([
        judged("guarded", Killed),
        with_code(Operator::Comparison, 3, "a >= b,"),
        with_code(Operator::FunctionBody, 18, "fn total() -> u8 {\n total(a_b) // Again.\n}"),
    ]);
    population.analyzer = json!({"version": 1, "timeout": 10.0});
    let mut history = History::adopt(Mode::Strict, &drifted(main(), "version"));
    history.admit("new", &coming(), AuthorityV2);
    let admission = Admission { analyzer: None, digest: None, ..history.candidate.admissions[0].clone() };
    let other = Admission { reason: "other".to_owned(), ..admission.clone() };
    let set = admission_set(&[admission.clone(), other.clone()]);
    assert_eq!(set, admission_set(&[other, admission]));
    let rows = population.rows.iter().map(|row| serde_json::to_string(row).unwrap() + "\n");
    let digests = format!("{}\n{}\n{set}", population.digest(RawV1), population.digest(AuthorityV2));
    insta::assert_snapshot!(rows.collect::<String>() + &digests);
}

#[test]
fn formatting_changes_no_ledger_and_an_edit_does() {
    let mut history = History::adopt(Mode::Plain, &fresh([with_code(Operator::Comparison, 3, "a >= b && c")]));
    let before = history.rows().clone();
    let mut broken_in_two = with_code(Operator::Comparison, 3, "a >= b");
    history.update(&fresh([broken_in_two.clone()]));
    assert_eq!(*history.rows(), before);
    broken_in_two.mutant.identity.body = "edited".to_owned();
    history.update(&fresh([broken_in_two]));
    assert_ne!(history.rows()[0].context, before[0].context);
}

#[test]
fn an_update_undoes_the_doubling_and_disorder_of_a_merge() {
    let weakened = measured(&[Survived, Survived, Survived]);
    let mut history = plain();
    for function in ["guarded", "new"] {
        history.admit(function, &weakened, AuthorityV2);
    }
    history.update(&weakened);
    let tidy = history.candidate.admissions.clone();
    history.candidate.admissions = [tidy.clone(), tidy.clone()].concat().into_iter().rev().collect();
    history.update(&weakened);
    assert_eq!(history.candidate.admissions, tidy);
}

#[test]
fn a_reason_stays_on_its_row_until_the_row_is_killed() {
    let mut history = admitted(AuthorityV2);
    history.update(&coming());
    for (status, keeps_reason) in [(Survived, true), (Killed, false)] {
        let ledgers = update(&history.candidate, None, &measured(&[Killed, Survived, status]), None).unwrap();
        assert_eq!(ledgers.rows()[2].admitted.is_some(), keeps_reason);
    }
}

#[test]
fn nothing_is_built_on_a_forged_row() {
    let mut forged = main();
    forged.rows[0].ordinal = 7;
    assert!(update(&Ledgers::default(), None, &forged, None).unwrap_err().to_string().contains("M12"));
    assert_eq!(History::default().broken(&forged), [MalformedId]);
    let baseline = Baseline { rows: forged.rows, ..plain().candidate.baseline.unwrap() };
    assert!(Fresh::recorded(baseline).unwrap_err().to_string().contains("M12"));

    let mut history = plain();
    history.admit("new", &coming(), AuthorityV2);
    history.candidate.admissions[0].row.ordinal = 7;
    assert_eq!(history.broken(&main()), [MalformedId]);
}
