//! A violation says where it is, and gives the remedy that works in its case.

use super::*;
use crate::base::model::Reason;

fn ruling(history: &History, fresh: &Fresh, touched: Option<&str>) -> Ruling {
    verify(Change { base: &history.base, candidate: &history.candidate, fresh, touched })
}

#[track_caller]
fn only_violation(mut history: History, fresh: &Fresh) -> Violation {
    history.update(fresh);
    let [violation] = ruling(&history, fresh, Some("src/lib.rs")).violations.try_into().unwrap();
    violation
}

#[test]
fn a_lost_kill_is_shown_in_its_code_and_only_plain_mode_offers_to_admit_it() {
    let mut lost = judged("guarded", Survived);
    let mutant = &mut lost.mutant;
    (mutant.line, mutant.original_code, mutant.mutated_code) = (7, "a >= b".into(), "a > b".into());
    let weakened = fresh([lost]);
    let Violation { line, original_code, mutated_code, fix, .. } = only_violation(plain(), &weakened);
    assert_eq!((line, original_code.as_deref(), mutated_code.as_deref()), (Some(7), Some("a >= b"), Some("a > b")));
    assert!(fix.contains(&format!("baseline admit {:.10} ", weakened.rows[0].id)), "{fix}");
    assert_eq!(only_violation(strict(), &weakened).fix, "restore or add a test that kills it");
    assert!(only_violation(strict(), &measured(&[TimedOut])).fix.starts_with("run again on a quieter machine"));
}

#[test]
fn a_row_that_leaves_is_told_why_and_which_class_fits() {
    let cases = [
        (Skipped, Some(Reason::Marker), "a marker now", "EXCLUDED"),
        (Skipped, Some(Reason::Excluded), "an exclude pattern now", "EXCLUDED"),
        (Skipped, Some(Reason::NeedsVerify), "being constant now", "TOOLING_LIMITATION"),
        (Skipped, Some(Reason::Filter), "a filter now", "TOOLING_LIMITATION"),
        (NotCompiled, None, "a `cfg` now", "TOOLING_LIMITATION"),
    ];
    for (status, reason, cause, class) in cases {
        let mut left = judged("guarded", status);
        left.outcome.reason = reason;
        let Violation { message, fix, .. } = only_violation(plain(), &fresh([left]));
        assert!(message.contains(cause) && fix.contains(&format!("--class {class} ")), "{message}; {fix}");
    }
}

#[test]
fn each_way_for_a_baseline_to_be_untrue_is_named() {
    let cases = [
        (measured(&[Killed]), "a row that was not measured"),
        (measured(&[Killed, Survived, Killed]), "lacks this row"),
        (measured(&[Killed, TimedOut]), "a timeout moved: status survived, now timed_out"),
        (measured(&[Killed, NoCoverage]), "was measured: status survived, now no_coverage"),
        (drifted(main(), "timeout"), "another analyzer: timeout 0.0, now \"other\""),
    ];
    for (fresh, words) in cases {
        let [violation] = ruling(&strict(), &fresh, None).violations.try_into().unwrap();
        assert!(violation.rule == UntrueRecord && violation.message.contains(words), "{violation:?}");
        assert!(violation.fix.contains("baseline update --base main"), "{violation:?}");
    }
}

#[test]
fn survivors_are_taken_over_only_at_adoption_or_with_a_new_analyzer_and_that_is_said() {
    let adoption = ruling(&History { base: Base::default(), ..strict() }, &main(), None);
    assert!(adoption.adoption && adoption.notices[0].contains("starts here"));

    let (mut history, upgraded) = (strict(), drifted(coming(), "version"));
    history.update(&upgraded);
    assert!(ruling(&history, &upgraded, None).notices[0].contains("admission: 1. Rows that no longer exist: 0."));

    history.update(&coming());
    let same_analyzer = ruling(&history, &coming(), None);
    assert!(!same_analyzer.adoption && same_analyzer.notices.is_empty());
    assert_eq!(history.broken_touching(&coming(), None), [NewSurvivor]);
}
