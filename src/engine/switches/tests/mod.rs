//! The fast tier's verdicts on scripted suites.

mod script;

use camino::Utf8PathBuf;

use super::SwitchResults;
use crate::base::model::{Status, TestNoteKind};
use crate::engine::suite::SwitchVerdict;
use script::Effect::*;
use script::Habit::*;
use script::{Script, ScriptedTest};

/// Each verdict, with its reason and its killer.
fn verdicts(results: &SwitchResults) -> Vec<String> {
    let describe = |verdict: &Option<SwitchVerdict>| match verdict {
        Some(SwitchVerdict::Final(it)) => {
            let reason = it.reason.map(|reason| format!(" {reason:?}")).unwrap_or_default();
            format!("{:?}{reason} {}", it.status, it.killed_by.concat()).trim_end().to_owned()
        }
        Some(SwitchVerdict::Unproved { cause, .. }) => format!("unproved: {cause}"),
        other => format!("{other:?}"),
    };
    results.verdicts.iter().map(describe).collect()
}

fn notes(results: &SwitchResults) -> Vec<(&str, TestNoteKind)> {
    results.notes.notes.iter().map(|note| (&*note.test, note.kind)).collect()
}

#[test]
fn a_mutant_meets_only_the_tests_in_which_it_changes_a_value() {
    let mut script = Script::of(3, &[(Sound, &[(0, SameValue), (1, SameValue)]), (Sound, &[]), (Sound, &[(0, Fails)])]);
    let expected = ["Killed TestFailed t2", "Survived NotInfected", "NoCoverage"];
    assert_eq!(verdicts(&script.judge()), expected);
    assert!(script.runs_with(0).iter().all(|tests| *tests == [2]));
    assert_eq!((script.runs_with(1).len(), script.runs_with(2).len()), (0, 0));

    script.options.prune = false;
    assert_eq!(verdicts(&script.judge()), expected);
    assert!((0..3).all(|test| script.runs_with(2).concat().contains(&test)));
}

#[test]
fn cheap_tests_share_a_process_and_the_one_that_fails_is_repeated_alone() {
    let mut tests = vec![(Sound, &[(0, Unnoticed)][..]); 100];
    tests[90].1 = &[(0, Fails)];
    let script = Script::of(1, &tests);
    assert_eq!(verdicts(&script.judge()), ["Killed TestFailed t90"]);
    assert_eq!(script.runs_with(0).iter().map(Vec::len).collect::<Vec<_>>(), [1, 16, 83, 1, 1, 1]);
}

#[test]
fn each_way_to_fail_or_to_seem_to_has_its_verdict() {
    let cases = [
        (Sound, Hangs, "TimedOut t1"),
        (Sound, Loops, "Killed Runaway t1"),
        (Sound, WorksLonger, "Survived NotAsserted"),
        (Sound, FailsOnce, "Survived NotAsserted"),
        (Slow, FailsOnce, "Survived NotAsserted"),
        (Slow, Fails, "Killed TestFailed t1"),
        (Sound, FailsInCompany, "Killed TestFailed t1"),
        (Sound, EndsWorker, "Error"),
        (AlwaysFails, Fails, "unproved: `t1` passes only without switches"),
    ];
    for (habit, effect, expected) in cases {
        let script = Script::of(1, &[(Sound, &[]), (habit, &[(0, effect)])]);
        assert_eq!(verdicts(&script.judge()), [expected], "{habit:?} {effect:?}");
    }
}

#[test]
fn a_failure_does_not_wait_for_a_hang() {
    let script = Script::of(1, &[(Sound, &[(0, Hangs)]), (Sound, &[(0, Fails)])]);
    assert_eq!(verdicts(&script.judge()), ["Killed TestFailed t1"]);
    assert_eq!(script.runs_with(0).iter().filter(|tests| **tests == [0]).count(), 1);
}

#[test]
fn a_flaky_test_earns_nothing() {
    let all: Vec<_> = (0..6).map(|mutant| (mutant, Unnoticed)).collect();
    let results = Script::of(6, &[(FailsEvery(3), &all)]).judge();
    assert_eq!(verdicts(&results), ["Survived NotAsserted"; 6]);
    assert_eq!(notes(&results), [("t0", TestNoteKind::Flaky)]);
}

#[test]
fn a_test_that_clashes_runs_alone_and_earns_only_its_real_kills() {
    let mut script = Script::of(2, &[(Clashes, &[(0, Unnoticed), (1, Fails)])]);
    script.options.workers = 2;
    let results = script.judge();
    assert_eq!(verdicts(&results), ["Survived NotAsserted", "Killed TestFailed t0"]);
    assert_eq!(notes(&results), [("t0", TestNoteKind::Serial)]);
}

#[test]
fn a_later_stage_is_built_only_for_a_mutant_that_is_still_open() {
    for (effect, stages, killer) in [(Fails, 1, "t0"), (Unnoticed, 2, "t1")] {
        let mut script = Script::of(1, &[(Sound, &[(0, effect)]), (Sound, &[(0, Fails)])]);
        script.tests[1].stage = 1;
        assert_eq!(verdicts(&script.judge()), [format!("Killed TestFailed {killer}")]);
        assert_eq!(*script.stages_built.lock().unwrap(), stages);
    }
}

fn saved_file() -> (tempfile::TempDir, Utf8PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("verdicts.jsonl").try_into().unwrap();
    (folder, file)
}

#[test]
fn a_saved_kill_stands_until_any_edit_and_then_only_goes_first() {
    let (_folder, file) = saved_file();
    let mut script = Script::of(1, &[(Sound, &[(0, Unnoticed)]), (Sound, &[(0, Fails)])]);
    for (version, runs) in [("first", 4), ("first", 0), ("second", 3)] {
        assert_eq!(verdicts(&script.judge_saved(&file, version)), ["Killed TestFailed t1"]);
        assert_eq!(script.runs_with(0).len(), runs, "{version}");
    }
    script.tests[1].effects.insert(0, Unnoticed);
    assert_eq!(verdicts(&script.judge_saved(&file, "third")), ["Survived NotAsserted"]);
}

#[test]
fn a_failure_that_was_confirmed_before_is_seen_once_more_and_not_waited_for() {
    let (_folder, file) = saved_file();
    let mut script = Script::of(4, &[(Sound, &[(0, Fails), (1, Fails), (2, Loops), (3, Hangs)])]);
    script.options.workers = 1;
    let first = verdicts(&script.judge_saved(&file, "first"));
    assert_eq!(verdicts(&script.judge_saved(&file, "second")), first);
    assert_eq!([0, 1, 2, 3].map(|mutant| script.runs_with(mutant).len()), [3, 1, 1, 1]);

    script.tests[0].effects.insert(1, Loops);
    script.tests[0].effects.insert(3, WorksLonger);
    let changed = verdicts(&script.judge_saved(&file, "third"));
    assert_eq!([&changed[1], &changed[3]], ["Killed Runaway t0", "Survived NotAsserted"]);
}

#[test]
fn a_test_that_fails_as_its_old_form_did_has_lost_nothing_and_leaves_no_verdict() {
    let (_folder, file) = saved_file();
    let mut script = Script::of(1, &[(Sound, &[(0, Unnoticed)]), (Sound, &[(0, Loops)])]);
    let Some(SwitchVerdict::Final(old)) = script.judge().verdicts.remove(0) else { panic!() };
    script.old_kills.insert(crate::base::model::digest(["0"]), old);
    assert_eq!(verdicts(&script.judge_saved(&file, "today")), ["Killed Runaway t1"]);
    assert_eq!(script.runs_with(0), [[1]]);

    script.old_kills.clear();
    assert!(script.judge_saved(&file, "today").reused.is_empty());
}

/// Edits a suite again and again, with the hints of earlier runs in place.
#[test]
fn every_shortcut_gives_what_running_everything_would() {
    for seed in 0..60 {
        let (mut random, (_folder, file)) = (fastrand::Rng::with_seed(seed), saved_file());
        let mut script = Script { mutants: 8, tests: vec![ScriptedTest::default(); 10], ..Script::default() };
        script.options.workers = random.usize(1..4);
        for version in 0..4 {
            for _ in 0..8 {
                let test = &mut script.tests[random.usize(..10)];
                let effects = [SameValue, SameValue, Unnoticed, Unnoticed, Fails, Hangs, Loops, WorksLonger, FailsOnce];
                test.effects.remove(&random.usize(..8));
                test.effects.insert(random.usize(..8), random.choice(effects).unwrap());
                (test.stage, test.habit) = (random.usize(..2), random.choice([Sound, Sound, Slow]).unwrap());
            }
            let results = script.judge_saved(&file, &version.to_string());
            for (mutant, verdict) in results.verdicts.iter().enumerate() {
                let Some(SwitchVerdict::Final(outcome)) = verdict else { panic!("seed {seed}: {verdict:?}") };
                let effects = || script.tests.iter().filter_map(|test| test.effects.get(&mutant));
                let plain = (effects().any(|it| matches!(it, Fails | Hangs | Loops)), effects().count() == 0);
                let found = (outcome.status.is_detected(), outcome.status == Status::NoCoverage);
                assert_eq!(found, plain, "seed {seed}, version {version}, mutant {mutant}: {:?}", script.tests);
            }
        }
    }
}
