//! The joining of shards.

use super::*;

/// The eventful run, dealt out in turn.
fn shard(index: usize, count: usize) -> NamedReport {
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
        let mut parts: Vec<NamedReport> = (1..=count).map(|index| shard(index, count)).collect();
        fastrand::Rng::with_seed(count as u64).shuffle(&mut parts);
        assert_eq!(merge(parts, None, None).unwrap(), report(eventful()));
    }
    let lenient = merge(vec![shard(1, 1)], Some(10.0), None).unwrap();
    assert_eq!(lenient.gate(GateName::Mutation).unwrap().status, GateStatus::Warning);
}

#[test]
fn a_finding_that_only_one_shard_could_look_up_is_kept() {
    let mut blind = shard(1, 2);
    blind.1.scans.sast = Some(FileScan { coverage: Coverage::not_checked("off"), ..file_scan(Vec::new()).unwrap() });
    assert_eq!(merge(vec![blind, shard(2, 2)], None, None).unwrap().summary.sast_findings, 1);
}

#[test]
fn merge_refuses_shards_that_are_not_one_whole_audit() {
    let refusal = |parts: Vec<NamedReport>| merge(parts, None, None).unwrap_err().to_string();
    assert!(refusal(vec![shard(2, 3)]).contains("2 shards missing: 1/3, 3/3"));
    assert!(refusal(vec![shard(1, 2), shard(1, 2), shard(2, 2)]).contains("shard 1/2 is repeated"));
    assert!(refusal(vec![shard(1, 2), shard(2, 3)]).contains("the number of shards"));
    type Spoil = fn(&mut Report);
    let cases: [(Spoil, &str); 11] = [
        (|report| report.mutation_testing.measurement.shard = Some(Shard { index: 3, count: 2 }), "damaged"),
        (|report| report.summary.strict_mocks_active = true, "their strict flags"),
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

#[test]
fn what_only_a_later_shard_saw_is_in_the_merged_report() {
    let blank = || {
        let mut part = shard(1, 2);
        let testing = &mut part.1.mutation_testing;
        (testing.synthesized_tests, testing.unhealed) = Default::default();
        let run = &mut testing.measurement;
        (run.lost_kills, run.disagreements, run.test_notes, run.notices, run.tests_count) = Default::default();
        part
    };
    let mut second = shard(1, 1);
    let testing = &mut second.1.mutation_testing;
    let [file, category, description, original_code] = [FILE, "Identity", "Replace", "a * 1"].map(str::to_owned);
    testing.pruned_equivalent_mutants.push(PrunedMutant { file, line: 1, category, description, original_code });
    testing.measurement.mutants = shard(2, 2).1.mutation_testing.measurement.mutants;
    testing.measurement.shard = Some(Shard { index: 2, count: 2 });

    let mut expected = report(eventful()).mutation_testing;
    expected.pruned_equivalent_mutants = testing.pruned_equivalent_mutants.clone();
    (expected.pruned_equivalent_count, expected.duration_seconds) = (1, 3.0);
    (expected.measurement.reused_verdicts, expected.measurement.timings[0].seconds) = (4, 2.5);
    assert_eq!(merge(vec![blank(), second], None, None).unwrap().mutation_testing, expected);
}

#[test]
fn there_are_no_tests_only_if_no_shard_found_one() {
    for (second, expected) in [((false, 0), true), ((true, 0), true), ((false, 4), false)] {
        let mut parts = vec![shard(1, 2), shard(2, 2)];
        for (part, seen) in parts.iter_mut().zip([(!second.0, 0), second]) {
            let run = &mut part.1.mutation_testing.measurement;
            (run.no_tests, run.tests_count) = seen;
        }
        assert_eq!(merge(parts, None, None).unwrap().mutation_testing.measurement.no_tests, expected, "{second:?}");
    }
}

#[test]
fn a_shard_that_could_not_look_up_hides_nothing_whichever_comes_first() {
    for blind in [0, 1] {
        let mut parts = vec![shard(1, 2), shard(2, 2)];
        parts[blind].1.scans.sast = file_scan(Vec::new());
        parts[1 - blind].1.scans.cve_vulnerabilities = Some(AdvisoryScan::default());
        let merged = merge(parts, None, None).unwrap();
        assert_eq!(merged.summary.sast_findings, 1);
        assert_eq!(merged.scans.cve_vulnerabilities, Some(AdvisoryScan::default()));
    }
}

#[test]
fn merge_weighs_the_runner_errors_and_fail_on_of_the_whole_audit() {
    let merged = |last: [Status; 2], fail_on: Option<Vec<FailOn>>| {
        let parts = [1, 2].map(|index| {
            let part = report(changed(run_with(&[&[Killed; 6][..], &last].concat()), |run| {
                run.shard = Some(Shard { index, count: 2 });
                run.mutants = run.mutants.iter().skip(index - 1).step_by(2).cloned().collect();
            }));
            assert_eq!(part.status, ReportStatus::Passed);
            (index.to_string(), part)
        });
        merge(parts.into(), None, fail_on).unwrap().status
    };
    assert_eq!(merged([Killed, Error], None), ReportStatus::Passed);
    assert_eq!(merged([Error, Error], None), ReportStatus::Error);
    assert_eq!(merged([Killed, Survived], Some(vec![FailOn::Gap])), ReportStatus::Failed);
}
