//! The gate's rules, and the merging of shards.

use super::sample::*;
use super::*;
use crate::model::Status::*;
use crate::model::*;

#[track_caller]
fn assert_ruling(results: Results, exit: u8, score: Option<f64>, verdict: &str) {
    let report = report(results);
    assert_eq!((report.status.exit_code(), report.summary.mutation_score), (exit, score), "{}", report.verdict);
    assert!(report.verdict.contains(verdict), "{}", report.verdict);
    assert_eq!(report.summary.collection_error.is_some(), exit == 2);
}

fn run_scoring(killed: usize, missed: usize) -> Results {
    run_with(&[vec![Killed; killed], vec![Survived; missed]].concat())
}

#[test]
fn the_score_is_rounded_and_then_held_to_the_threshold() {
    assert_ruling(run_scoring(4, 3), 1, Some(57.1), "Pre-check FAILED: mutation score 57.1% (4/7) is below");
    assert_ruling(run_scoring(4, 1), 0, Some(80.0), "Pre-check PASSED");
    assert_ruling(run_scoring(403, 101), 0, Some(80.0), "Pre-check PASSED");
    assert_ruling(run_scoring(267, 67), 1, Some(79.9), "Pre-check FAILED");
    assert_ruling(run_with(&[Killed, TimedOut, Unviable, NotCompiled, Skipped]), 0, Some(100.0), "Pre-check clean:");
    assert_ruling(run_with(&[Killed, NoCoverage, Error]), 1, Some(50.0), "(1/2)");
    assert_ruling(run_with(&[Killed, Error]), 0, Some(100.0), "Pre-check PASSED");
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
    assert_eq!(failure(80.0, "no such reference").status, Verdict::Error);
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
    let secrets = file_scan(vec![SecretFinding { severity: Severity::High, ..SecretFinding::default() }]);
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
    });
    results.synthesized_tests.push(SynthesizedTest { test_code: literal, ..SynthesizedTest::default() });
    let json = serde_json::to_string(&report(results)).unwrap();
    assert!(!json.contains(&secret[2..12]), "{json}");
    assert!(json.contains("q8****************fB"));
}

/// The eventful run, dealt out in turn.
fn shard(index: usize, count: usize) -> Part {
    let mut results = changed(eventful(), |run| {
        run.shard = Some(Shard { index, count });
        run.mutants = run.mutants.iter().skip(index - 1).step_by(count).cloned().collect();
    });
    if index > 1 {
        let run = results.measurement.as_mut().unwrap();
        (run.reused_verdicts, run.timings, run.disagreements) = Default::default();
        (results.duration, results.unhealed) = Default::default();
    }
    (format!("{index}.json"), report(results))
}

#[test]
fn a_shard_leaves_the_threshold_to_merge() {
    let part = |statuses| changed(run_with(statuses), |run| run.shard = Some(Shard { index: 1, count: 2 }));
    assert_ruling(part(&[Survived]), 0, Some(0.0), "shard 1/2 is partial");
    assert_ruling(part(&[]), 0, None, "shard 1/2 is partial");
}

#[test]
fn merged_shards_equal_a_single_run_in_any_order() {
    for count in [1, 2, 3, 5] {
        let mut parts: Vec<Part> = (1..=count).map(|index| shard(index, count)).collect();
        fastrand::Rng::with_seed(count as u64).shuffle(&mut parts);
        assert_eq!(merge(parts, None).unwrap(), report(eventful()));
    }
    let lenient = merge(vec![shard(1, 1)], Some(10.0)).unwrap();
    assert_eq!(lenient.gate(GateName::Mutation).unwrap().status, GateStatus::Warning);
}

#[test]
fn a_finding_that_only_one_shard_could_look_up_is_kept() {
    let mut blind = shard(1, 2);
    blind.1.scans.sast = Some(FileScan { coverage: Coverage::not_checked("off"), ..file_scan(Vec::new()).unwrap() });
    assert_eq!(merge(vec![blind, shard(2, 2)], None).unwrap().summary.sast_findings, 1);
}

#[test]
fn merge_refuses_shards_that_are_not_one_whole_audit() {
    let refusal = |parts: Vec<Part>| merge(parts, None).unwrap_err().to_string();
    assert!(refusal(vec![shard(2, 3)]).contains("2 shards missing: 1/3, 3/3"));
    assert!(refusal(vec![shard(1, 2), shard(1, 2), shard(2, 2)]).contains("shard 1/2 is repeated"));
    assert!(refusal(vec![shard(1, 2), shard(2, 3)]).contains("the number of shards"));
    type Spoil = fn(&mut Report);
    let cases: [(Spoil, &str); 9] = [
        (|report| report.mutation_testing.measurement.complete = false, "2.json is unfinished"),
        (|report| report.mutation_testing.collection_error = Some("red".to_owned()), "2.json is unfinished"),
        (|report| report.mutation_testing.measurement.shard = None, "not the report of a run with --shard"),
        (|report| report.mutation_testing.measurement.tree.push('x'), "the content of the files"),
        (|report| report.mutation_testing.measurement.analyzer.timeout = 1.0, "their settings"),
        (|report| report.scope.base_commit = Some("abc".to_owned()), "their scope"),
        (|report| report.summary.threshold = 1.0, "the threshold"),
        (|report| report.version.push('1'), "the release"),
        (
            |report| {
                report.mutation_testing.measurement.mutants =
                    sample::report(eventful()).mutation_testing.measurement.mutants
            },
            "overlap",
        ),
    ];
    for (spoil, message) in cases {
        let mut second = shard(2, 2);
        spoil(&mut second.1);
        let said = refusal(vec![shard(1, 2), second]);
        assert!(said.contains(message), "{said}");
    }
}
