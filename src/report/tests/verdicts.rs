//! The gate's rules.

use super::formats::plain_text;
use super::*;
use crate::base::config::Settings;
use crate::engine::scope::Scope;
use crate::gate::EMPTY_SCOPE;

fn run_scoring(killed: usize, missed: usize) -> Results {
    run_with(&[vec![Killed; killed], vec![Survived; missed]].concat())
}

#[test]
fn the_score_is_rounded_and_then_held_to_the_threshold() {
    assert_ruling(run_scoring(4, 3), 1, Some(57.1), "Pre-check FAILED: mutation score 57.1% (4/7) is below");
    assert_ruling(run_scoring(4, 1), 0, Some(80.0), "Pre-check PASSED");
    assert_ruling(run_scoring(403, 101), 0, Some(80.0), "Pre-check PASSED");
    assert_ruling(run_scoring(267, 67), 1, Some(79.9), "Pre-check FAILED");
    assert_ruling(run_with(&[Killed, TimedOut, Unviable]), 0, Some(100.0), "Pre-check clean:");
    assert_ruling(run_with(&[Killed, NotCompiled]), 0, Some(100.0), "but 1 mutant went unmeasured");
}

#[test]
fn what_was_not_measured_has_no_score_and_says_what_would_measure_it() {
    assert_ruling(run_with(&[]), 0, Some(100.0), "no mutable code changed");
    assert_ruling(run_with(&[NotCompiled]), 0, None, "--features");
    let constant = |run: &mut Measurement| run.mutants[0].outcome.reason = Some(Reason::NeedsVerify);
    assert_ruling(changed(run_with(&[Skipped]), constant), 0, None, "--verify");
    assert_ruling(Results::default(), 0, None, "--no-mutation");
}

#[test]
fn a_run_that_went_wrong_has_no_verdict() {
    assert_ruling(run_with(&[Error, Error, Unviable]), 2, None, "runner error");
    assert_ruling(changed(run_with(&[Killed]), |run| run.complete = false), 2, None, "incomplete");
    assert_ruling(changed(run_with(&[]), |run| run.error = Some("red\nsuite".to_owned())), 2, None, "ERROR: red.");
    let mut unreadable = run_with(&[Killed]);
    unreadable.plan.unreadable.push("cannot parse src/new.rs".to_owned());
    unreadable.scans.sast = file_scan(vec![risky_code(Severity::High)]);
    assert_ruling(unreadable, 2, None, "src/new.rs; 1 risky code pattern");
    assert_eq!(failure(80.0, "no such reference").status, ReportStatus::Error);
}

#[test]
fn lost_kills_and_a_missing_suite_fail_whatever_the_score() {
    let lose = |accepted: Option<&str>| {
        changed(run_with(&[Killed]), |run| {
            let (mutant, accepted) = (run.mutants[0].mutant.clone(), accepted.map(str::to_owned));
            run.lost_kills.push(LostKill { mutant, was_killed_by: Vec::new(), accepted });
        })
    };
    assert_ruling(lose(None), 1, Some(100.0), "miss 1 mutant that they used to kill");
    assert_ruling(lose(Some("meant")), 0, Some(100.0), "1 lost kill accepted");
    assert_ruling(changed(run_with(&[NoCoverage]), |run| run.no_tests = true), 1, Some(0.0), "there are no tests");
}

#[test]
fn an_admitted_survivor_does_not_count() {
    let admit = |run: &mut Measurement| run.mutants[0].outcome.admitted = Some("equivalent".to_owned());
    assert_ruling(changed(run_with(&[Survived, Killed]), admit), 0, Some(100.0), "(1/1)");
    assert_ruling(changed(run_with(&[Survived]), admit), 0, None, "1 mutant admitted");
}

#[test]
fn scanners_fail_warn_or_say_that_they_did_not_look() {
    let with = |scans: Scans| Results { scans, ..run_with(&[Killed]) };
    let sast = |severity| Scans { sast: file_scan(vec![risky_code(severity)]), ..Scans::default() };
    assert_ruling(with(sast(Severity::High)), 1, Some(100.0), "Pre-check FAILED: 1 risky code pattern");
    assert_ruling(with(sast(Severity::Medium)), 0, Some(100.0), "Pre-check PASSED");
    let secrets = file_scan(vec![Finding::of(Scanner::Secrets)]);
    assert_ruling(with(Scans { secrets, ..Scans::default() }), 1, Some(100.0), "SECURITY ALERT: 1 secret");
    let offline = AdvisoryScan { coverage: Coverage::not_checked("offline"), ..AdvisoryScan::default() };
    let scans = Scans { cve_vulnerabilities: Some(offline), ..Scans::default() };
    assert_ruling(with(scans), 0, Some(100.0), "advisories not checked");
}

#[test]
fn a_file_is_untested_only_if_no_test_reaches_any_of_its_mutants() {
    let untested = |statuses: &[Status]| report(run_with(statuses)).mutation_testing.untested_files;
    assert_eq!(untested(&[NoCoverage, Unviable]), [FILE]);
    assert!(untested(&[NoCoverage, Survived]).is_empty());
    assert!(untested(&[NotCompiled]).is_empty());
}

#[test]
fn a_secret_is_hidden_wherever_it_is_quoted() {
    let secret = ["q8Zr2LmX", "7vTn4KpW", "9sHd3JfB"].concat();
    let source = format!("let api_key = \"{secret}\";");
    let literal = format!("\"{secret}\"");
    let mut leak =
        judged(mutant(&source, "key", Operator::StringLiteral, &literal, &format!("\"XX{secret}XX\"")), Survived);
    leak.mutant.description = format!("Replace '{}…'", &secret[..20]);
    leak.outcome.explanation = Some(format!("left: {secret}"));
    leak.outcome.observed.push(Operands { left: literal.clone(), right: literal.clone() });
    let mut results = changed(run_of(vec![leak.clone()]), |run| {
        run.error = Some(format!("assertion failed: {secret}"));
        run.lost_kills.push(LostKill { mutant: leak.mutant, was_killed_by: Vec::new(), accepted: None });
        run.lost_kills[0].was_killed_by.push(secret.clone());
        run.notices.push(secret.clone());
        let (test, message) = (secret.clone(), secret.clone());
        run.test_notes.push(TestNote { package: String::new(), test, kind: TestNoteKind::Flaky, message });
    });
    let (file, description, original_code) = (FILE.to_owned(), format!("Replace '{}…'", &secret[..20]), source);
    results.plan.pruned.push(PrunedMutant {
        file: file.clone(),
        line: 1,
        category: String::new(),
        description,
        original_code,
    });
    results.plan.skipped_constructs.push(SkippedConstruct {
        file,
        line: 1,
        construct: secret.clone(),
        reason: String::new(),
    });
    results.unhealed.push(Unhealed { id: String::new(), reason: secret.clone() });
    results.synthesized_tests.push(SynthesizedTest { test_code: literal, ..SynthesizedTest::default() });
    let json = serde_json::to_string(&report(results)).unwrap();
    assert!(!json.contains(&secret[2..12]), "{json}");
    assert!(json.contains("q8****************fB"));
}

#[test]
fn one_severe_finding_among_mild_ones_fails_the_gate() {
    let mut sast = file_scan([Severity::Medium, Severity::High].map(risky_code).into());
    sast.as_mut().unwrap().coverage.status = ScanStatus::PartlyChecked;
    let results = Results { scans: Scans { sast, ..Scans::default() }, ..run_with(&[Killed]) };
    assert_ruling(results, 1, Some(100.0), "2 risky code patterns, one at src/fetch.rs (partly checked)");
}

#[test]
fn a_dependency_that_does_not_exist_fails_the_gate_and_hides_no_error() {
    let absent = Finding { severity: Severity::High, ..Finding::of(Scanner::Dependencies) };
    let dependencies = Some(DependencyScan { findings: vec![absent], ..Default::default() });
    let with = |results| Results { scans: Scans { dependencies: dependencies.clone(), ..Scans::default() }, ..results };
    assert_ruling(with(Results::default()), 1, None, "1 suspicious dependency");
    assert_eq!(
        report(with(Results::default())).message.unwrap(),
        "Nothing was built, since a dependency does not exist."
    );
    assert_ruling(with(changed(run_with(&[]), |run| run.error = Some("red:".to_owned()))), 2, None, "ERROR: red; 1");
}

#[test]
fn scanners_that_did_not_run_found_nothing() {
    let summary = report(run_with(&[Killed])).summary;
    assert_eq!(
        summary,
        Summary { target_files_count: 1, mutation_score: Some(100.0), threshold: 80.0, ..Summary::default() }
    );
}

#[test]
fn each_reason_to_leave_a_mutant_out_is_told() {
    for (reason, words) in [
        (Reason::Marker, "1 mutant skipped by a marker"),
        (Reason::Excluded, "1 mutant skipped by --exclude"),
        (Reason::Filter, "1 mutant dropped by a filter"),
    ] {
        assert_ruling(
            changed(run_with(&[Skipped]), |run| run.mutants[0].outcome.reason = Some(reason)),
            0,
            None,
            words,
        );
    }
    let cut_short =
        |run: &mut Measurement| (run.complete, run.mutants[0].outcome.reason) = (false, Some(Reason::NotRun));
    assert_ruling(changed(run_with(&[Skipped, Killed, Killed]), cut_short), 2, None, "1 of 3 mutants had no turn");
}

#[test]
fn only_a_scope_without_any_file_is_called_empty() {
    let is_empty = |deleted: &[&str], results: Results| {
        let scope = Scope { files: Vec::new(), deleted: deleted.iter().map(Into::into).collect(), ..scope() };
        assemble(&Settings::new("/".into(), "/".into()), &scope, results).message.as_deref() == Some(EMPTY_SCOPE)
    };
    assert!(is_empty(&[], run_with(&[])));
    assert!(!is_empty(&["tests/gone.rs"], run_with(&[])));
    assert!(!is_empty(&[], changed(run_with(&[]), |run| run.error = Some("red".to_owned()))));
}

fn report_failing_on(fail_on: &[FailOn], results: Results) -> Report {
    assemble(&Settings { fail_on: fail_on.to_vec(), ..Settings::new("/".into(), "/".into()) }, &scope(), results)
}

fn with_skipped_construct(mut results: Results) -> Results {
    let [file, construct, reason] = [FILE, "quote!", "it is no expression"].map(str::to_owned);
    results.plan.skipped_constructs.push(SkippedConstruct { file, line: 1, construct, reason });
    results
}

#[test]
fn runner_errors_give_no_verdict_exactly_when_their_own_verdicts_could_change_it() {
    use FailOn::*;
    let mut undecided = 0;
    for fail_on in [&[][..], &[Uncovered], &[Gap]] {
        for (killed, survived, errors) in (1..10).flat_map(|k| (0..3).flat_map(move |s| (1..4).map(move |e| (k, s, e))))
        {
            let ending = |status: Status| {
                let statuses = [vec![Killed; killed], vec![Survived; survived], vec![status; errors]].concat();
                report_failing_on(fail_on, run_with(&statuses))
            };
            let possible = [Killed, Survived, NoCoverage, Unviable].map(|status| ending(status).status);
            let is_settled = possible.iter().all(|status| *status == possible[0]);
            let report = ending(Error);
            assert_eq!(report.status, if is_settled { possible[0] } else { ReportStatus::Error }, "{}", report.verdict);
            assert_eq!(report.summary.mutation_score.is_some(), is_settled);
            undecided += usize::from(!is_settled);
        }
    }
    assert!(undecided > 50, "{undecided}");
}

#[test]
fn a_runner_error_is_told_with_its_cause_and_never_passes_for_a_kept_kill() {
    let full = |run: &mut Measurement| run.mutants[1].outcome.explanation = Some("the disk is full".to_owned());
    let error = report(changed(run_with(&[Killed, Error]), full)).summary.collection_error.unwrap();
    assert!(
        error.contains("src/cart.rs:2: the disk is full") && error.contains("run the same command again"),
        "{error}"
    );

    let old_kill = judged(mutant(CART, "clear", Operator::Statement, "items.clear();", ""), Error);
    assert_ruling(changed(run_with(&[]), |run| run.unjudged_old_kills.push(old_kill)), 2, None, "a kill may be lost");
}

#[test]
fn fail_on_fails_what_a_score_lets_through() {
    use FailOn::*;
    let mostly_killed = |last: Status| run_with(&[Killed, Killed, Killed, Killed, last]);
    let skipped = |reason: Reason| changed(mostly_killed(Skipped), |run| run.mutants[4].outcome.reason = Some(reason));
    let accepted =
        || changed(mostly_killed(NoCoverage), |run| run.mutants[4].outcome.admitted = Some("why".to_owned()));
    let cases: [(&dyn Fn() -> Results, &[FailOn]); 9] = [
        (&|| mostly_killed(NoCoverage), &[Uncovered, Gap]),
        (&|| mostly_killed(Survived), &[Gap]),
        (&|| mostly_killed(NotCompiled), &[Unmeasured]),
        (&|| skipped(Reason::NeedsVerify), &[Unmeasured]),
        (&|| with_skipped_construct(run_with(&[])), &[Unmeasured]),
        (&|| skipped(Reason::Marker), &[]),
        (&|| mostly_killed(Unviable), &[]),
        (&accepted, &[]),
        (&Results::default, &[]),
    ];
    for (index, (results, expected)) in cases.into_iter().enumerate() {
        assert_eq!(report(results()).status, ReportStatus::Passed, "{index}");
        let fails = |rule: &FailOn| report_failing_on(&[*rule], results()).status == ReportStatus::Failed;
        assert_eq!(Vec::from_iter([Uncovered, Gap, Unmeasured].into_iter().filter(fails)), expected, "{index}");
    }
}

#[test]
fn no_line_of_the_text_contradicts_another_whatever_the_run_found() {
    type Ingredient = fn(&mut Results);
    fn add(results: &mut Results, status: Status, reason: Option<Reason>, count: usize) {
        let mutants = &mut results.measurement.as_mut().unwrap().mutants;
        for _ in 0..count {
            let mutant = mutant(CART, "f", Operator::NumberLiteral, "50", &mutants.len().to_string());
            mutants.push(Judged { mutant, outcome: Outcome::new(status, reason) });
        }
    }
    let ingredients: [Ingredient; 11] = [
        |run| add(run, Killed, None, 9),
        |run| add(run, Unviable, None, 1),
        // Each from here on rules out that the tests noticed every change.
        |run| add(run, Survived, None, 1),
        |run| add(run, NotCompiled, None, 1),
        |run| add(run, Error, None, 1),
        |run| add(run, Skipped, Some(Reason::Marker), 1),
        |run| add(run, Skipped, Some(Reason::Filter), 1),
        |run| add(run, Skipped, Some(Reason::NeedsVerify), 1),
        |run| *run = with_skipped_construct(std::mem::take(run)),
        |run| run.measurement.as_mut().unwrap().shard = Some(Shard { index: 1, count: 2 }),
        |run| {
            let lost = LostKill { mutant: Mutant::default(), was_killed_by: Vec::new(), accepted: None };
            run.measurement.as_mut().unwrap().lost_kills.push(lost);
        },
    ];
    for chosen in 0..1 << ingredients.len() {
        let mut results = run_with(&[]);
        let present = ingredients.iter().enumerate().filter(|(index, _)| chosen & 1 << index != 0);
        present.for_each(|(_, ingredient)| ingredient(&mut results));
        let report = report_failing_on(if chosen % 3 == 0 { &[FailOn::Unmeasured] } else { &[] }, results);
        let text = plain_text(&report);
        let says = |words: &str| text.contains(words);
        let score = report.summary.mutation_score;
        assert_eq!(says("noticed every change"), [0b01, 0b11].contains(&chosen), "{text}");
        assert_eq!(says("FAILED (threshold"), says("is below the threshold"), "{text}");
        assert_eq!(says("Status: FAILED"), report.status == ReportStatus::Failed, "{text}");
        assert_eq!(says("Status: ERROR"), report.status == ReportStatus::Error, "{text}");
        assert!(!(says("PARTIALLY VERIFIED") && says("nothing was measured")), "{text}");
        assert!(!(says("100.0% (0/0") && says("FAILED")), "{text}");
        assert!(!(says("nothing was measured") && score.is_some()), "{text}");
        assert!(!(says("no mutable code changed") && says("Skipped Constructs")), "{text}");
        assert!(!(says("Status: PASSED (threshold") && says("unmeasured")), "{text}");
    }
}
