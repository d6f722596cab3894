//! Joins the reports of an audit's shards into the report that one run would have given.

use std::cmp::Reverse;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;

use crate::base::model::{FailOn, Judged, Measurement, Report, ScanStatus, Scanner, Scans, Shard};
use crate::base::text::counted;
use crate::gate;

/// A shard's report, and what to call it in an error.
pub type NamedReport = (String, Report);

/// Without a `threshold` or `fail_on`, those that the shards were run with apply.
pub fn merge(parts: Vec<NamedReport>, threshold: Option<f64>, fail_on: Option<Vec<FailOn>>) -> Result<Report> {
    let mut numbered: Vec<(Shard, NamedReport)> =
        parts.into_iter().map(|part| Ok((finished_shard(&part)?, part))).collect::<Result<_>>()?;
    numbered.sort_by_key(|(shard, _)| shard.index);
    let (shards, parts): (Vec<Shard>, Vec<NamedReport>) = numbered.into_iter().unzip();
    let (first_name, first) = parts.first().context("name the reports to merge")?;
    for (name, other) in &parts {
        if let Some(what) = mismatch(first, other, threshold.is_none()) {
            bail!("{first_name} and {name} are not shards of one audit: they differ in {what}");
        }
    }
    check_each_once(&shards, &parts)?;

    let mut reports = parts.into_iter().map(|(_, report)| report);
    let mut merged = reports.next().unwrap_or_default();
    reports.for_each(|report| absorb(&mut merged, report));
    let testing = &mut merged.mutation_testing;
    testing.threshold = threshold.unwrap_or(testing.threshold);
    if let Some(fail_on) = fail_on {
        testing.fail_on = fail_on;
    }
    testing.measurement.shard = None;
    check_no_overlap(&testing.measurement.mutants)?;
    Ok(gate::judge(merged))
}

fn finished_shard((name, report): &NamedReport) -> Result<Shard> {
    let testing = &report.mutation_testing;
    if let Some(error) = &testing.collection_error {
        bail!("{name} is unfinished; run that shard again. It ended with: {error}");
    }
    let shard =
        testing.measurement.shard.with_context(|| format!("{name} is not the report of a run with --shard K/N"))?;
    ensure!(testing.measurement.complete, "{name} is unfinished; run that shard again");
    ensure!((1..=shard.count).contains(&shard.index), "{name} is damaged: no shard is {}/{}", shard.index, shard.count);
    Ok(shard)
}

fn mismatch(one: &Report, other: &Report, thresholds_count: bool) -> Option<&'static str> {
    let (ours, theirs) = (&one.mutation_testing.measurement, &other.mutation_testing.measurement);
    let count = |measurement: &Measurement| measurement.shard.map(|shard| shard.count);
    let strictness = |report: &Report| {
        let strict_scans = report.scans.sections().iter().any(|section| section.coverage.required);
        (report.summary.strict_mocks_active, report.summary.strict_error_handling_active, strict_scans)
    };
    let scope = |report: &Report| {
        let scope = &report.scope;
        (scope.origin, scope.base_commit.clone(), scope.selected_mutants.clone(), scope.target_files.clone())
    };
    let differences = [
        (one.version != other.version, "the release of deployproof"),
        (count(ours) != count(theirs), "the number of shards"),
        (ours.tree != theirs.tree, "the content of the files that they measured"),
        (ours.analyzer != theirs.analyzer, "their settings (see `analyzer` in each)"),
        (scope(one) != scope(other), "their scope"),
        (strictness(one) != strictness(other), "their strict flags"),
        (thresholds_count && one.summary.threshold != other.summary.threshold, "the threshold (pass --threshold)"),
    ];
    differences.into_iter().find(|(differs, _)| *differs).map(|(_, what)| what)
}

/// The shards are sorted, and agree on their count.
fn check_each_once(shards: &[Shard], parts: &[NamedReport]) -> Result<()> {
    if let Some(at) = shards.windows(2).position(|pair| pair[0] == pair[1]) {
        let Shard { index, count } = shards[at];
        bail!("shard {index}/{count} is repeated: {} and {}", parts[at].0, parts[at + 1].0);
    }
    let count = shards[0].count;
    let absent = (1..=count).filter(|index| shards.binary_search_by_key(index, |shard| shard.index).is_err());
    let absent: Vec<String> = absent.take(10).map(|index| format!("{index}/{count}")).collect();
    let missing = counted(count - shards.len(), "shard");
    ensure!(absent.is_empty(), "{missing} missing: {}; name the report of every shard", absent.join(", "));
    Ok(())
}

fn absorb(merged: &mut Report, report: Report) {
    absorb_scans(merged, &report);
    let (ours, theirs) = (&mut merged.mutation_testing, report.mutation_testing);
    ours.duration_seconds = ((ours.duration_seconds + theirs.duration_seconds) * 1000.0).round() / 1000.0;
    ours.pruned_equivalent_mutants.extend(theirs.pruned_equivalent_mutants);
    ours.unhealed.extend(theirs.unhealed);
    extend_new(&mut ours.fail_on, theirs.fail_on);
    extend_new(&mut ours.synthesized_tests, theirs.synthesized_tests);

    let (ours, theirs) = (&mut ours.measurement, theirs.measurement);
    ours.reused_verdicts = ours.reused_verdicts.saturating_add(theirs.reused_verdicts);
    ours.tests_count = ours.tests_count.max(theirs.tests_count);
    ours.no_tests = (ours.no_tests || theirs.no_tests) && ours.tests_count == 0;
    ours.mutants.extend(theirs.mutants);
    ours.stopped_by = None;
    ours.lost_kills.extend(theirs.lost_kills);
    ours.disagreements.extend(theirs.disagreements);
    ours.test_notes.extend(theirs.test_notes);
    extend_new(&mut ours.notices, theirs.notices);
    for timing in theirs.timings {
        match ours.timings.iter_mut().find(|known| known.phase == timing.phase) {
            Some(known) => known.seconds += timing.seconds,
            None => ours.timings.push(timing),
        }
    }
}

fn extend_new<T: PartialEq>(list: &mut Vec<T>, mut more: Vec<T>) {
    more.retain(|item| !list.contains(item));
    list.extend(more);
}

/// Every shard scans the same files, but a lookup can fail on one machine. The scan that saw most is kept.
fn absorb_scans(merged: &mut Report, report: &Report) {
    let insight = |scans: &Scans, scanner: Scanner| {
        let section = scans.sections().into_iter().find(|section| section.scanner == scanner)?;
        let fails = section.findings.iter().any(|finding| finding.fails_gate);
        let unchecked = section.coverage.status == ScanStatus::NotChecked;
        Some((fails, section.findings.len(), !unchecked, Reverse(section.coverage.not_checked.len())))
    };
    let (ours, theirs) = (&mut merged.scans, &report.scans);
    for scanner in theirs.sections().iter().map(|section| section.scanner) {
        if insight(theirs, scanner) <= insight(ours, scanner) {
            continue;
        }
        match scanner {
            Scanner::Symlinks => ours.symlinks.clone_from(&theirs.symlinks),
            Scanner::Secrets => ours.secrets.clone_from(&theirs.secrets),
            Scanner::History => ours.git_history_secrets.clone_from(&theirs.git_history_secrets),
            Scanner::Sast => ours.sast.clone_from(&theirs.sast),
            Scanner::Dependencies => ours.dependencies.clone_from(&theirs.dependencies),
            Scanner::Advisories => ours.cve_vulnerabilities.clone_from(&theirs.cve_vulnerabilities),
            Scanner::Mocks => ours.mocks.clone_from(&theirs.mocks),
            Scanner::ControlFlow => ours.control_flow.clone_from(&theirs.control_flow),
        }
    }
}

fn check_no_overlap(mutants: &[Judged]) -> Result<()> {
    if let Some(Judged { mutant, .. }) = mutants.iter().duplicates_by(|judged| &judged.mutant.id).next() {
        bail!("the shards overlap: more than one has mutant {} in {}", mutant.short_id(), mutant.file);
    }
    Ok(())
}
