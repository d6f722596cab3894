//! Takes a plan through sandbox, build and tests to a `Measurement`.

mod choice;
mod fast;
mod inputs;
mod lost;
mod stopwatch;
mod task;
mod verdicts;
mod verified;

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;

use crate::base::config::Settings;
use crate::base::model::{
    ANALYZER_VERSION, Analyzer, Judged, LostKill, Measurement, Mutant, Outcome, Progress, Reason, Tier,
};
use crate::engine::scope::{self, Scope};
use crate::rust::compile::CargoSetup;
use crate::rust::mutate::Plan;
use crate::rust::project::Project;
use crate::system::process;
use crate::system::sandbox::{Overlay, Sandbox};
use lost::{OldKill, OldTests};
use stopwatch::Stopwatch;
use task::{Findings, Task};

/// The purpose of the sandbox that checks use.
pub const SANDBOX: &str = "check";

/// All that decides which mutants exist and how they are judged.
pub fn analyzer(settings: &Settings) -> Analyzer {
    fn sorted<T: Ord + Clone>(items: &[T]) -> Vec<T> {
        items.iter().cloned().collect::<BTreeSet<T>>().into_iter().collect()
    }
    Analyzer {
        version: ANALYZER_VERSION,
        tier: settings.run.tier,
        operators: sorted(&settings.selection.operators),
        exclude: sorted(&settings.selection.all_excludes()),
        exclude_re: sorted(&settings.selection.exclude_re),
        packages: sorted(&settings.cargo.packages),
        features: sorted(&settings.cargo.feature_arguments()),
        tests: sorted(&settings.run.tests),
        test_command: settings.run.test_command.clone(),
        timeout: settings.run.timeout.as_secs_f64(),
        memory_limit_mb: settings.run.memory_limit_mb,
    }
}

/// Judges the plan's mutants. A suite that does not build or pass is the measurement's `error`.
pub fn measure(
    settings: &Settings,
    scope: &Scope,
    projects: &[Project],
    plan: &Plan,
    progress: Progress,
) -> Measurement {
    let watch = Stopwatch::new(progress);
    let mut measurement = Measurement {
        tier: settings.run.tier,
        analyzer: analyzer(settings),
        shard: settings.selection.shard,
        ..Measurement::default()
    };
    let mut outcomes: HashMap<String, Outcome> = HashMap::new();
    let ended = scope::tree_digest(settings).and_then(|tree| {
        measurement.tree = tree;
        projects.iter().try_for_each(|project| {
            measure_project(settings, scope, project, plan, &watch, &mut measurement, &mut outcomes)
        })
    });
    measurement.complete = ended.is_ok();
    measurement.error = process::check_interrupt().and(ended).err().map(|error| format!("{error:#}"));

    let judged = |mutant: &Mutant| Judged {
        outcome: outcomes
            .remove(&mutant.id)
            .unwrap_or_else(|| Outcome::skipped(Reason::NotRun, "the run ended before its turn")),
        mutant: mutant.clone(),
    };
    measurement.mutants = plan.mutants.iter().map(judged).chain(plan.skipped.iter().cloned()).collect();
    measurement.mutants.sort_by(|left, right| left.mutant.order().cmp(&right.mutant.order()));
    measurement.timings = watch.finish();
    measurement
}

fn measure_project(
    settings: &Settings,
    scope: &Scope,
    project: &Project,
    plan: &Plan,
    watch: &Stopwatch,
    measurement: &mut Measurement,
    outcomes: &mut HashMap<String, Outcome>,
) -> Result<()> {
    let is_own = |mutant: &&Mutant| project.source(&mutant.file).is_some() && !outcomes.contains_key(&mutant.id);
    let mut mutants: Vec<&Mutant> = plan.mutants.iter().filter(is_own).collect();
    let OldTests { kills: old_kills, notices } = lost::old_tests(settings, scope, project, watch)?;
    measurement.notices.extend(notices);
    let planned: BTreeSet<&str> = mutants.iter().map(|mutant| mutant.id.as_str()).collect();
    mutants.extend(old_kills.iter().map(|kill| &kill.mutant).filter(|mutant| !planned.contains(mutant.id.as_str())));
    if mutants.is_empty() {
        return Ok(());
    }

    let task = Task { settings, project, mutants: &mutants, focus: None, watch };
    let mut findings = Findings::for_task(&task);
    let ended = judge(task, &mut findings);
    outcomes.extend(
        mutants.iter().zip(findings.outcomes).filter_map(|(mutant, outcome)| Some((mutant.id.clone(), outcome?))),
    );
    measurement.reused_verdicts += findings.reused;
    measurement.tests_count += findings.remarks.tests_count;
    measurement.no_tests |= findings.remarks.no_tests && !planned.is_empty();
    measurement.test_notes.extend(findings.remarks.notes);
    measurement.notices.extend(
        findings.remarks.notices.into_iter().filter(|notice| !measurement.notices.contains(notice)).collect::<Vec<_>>(),
    );
    measurement.disagreements.extend(findings.disagreements);

    let unreached =
        old_kills.iter().filter_map(|kill| outcomes.get(&kill.mutant.id)).filter(|it| lost::needs_verify(it));
    measurement.notices.extend(Some(unreached.count()).filter(|count| *count > 0).map(lost::unreached_notice));
    // The old kills are `cargo test`'s. One that a configured command leaves out, as nextest does doctests, is not lost.
    let is_left_out = |id: &String| {
        verified::is_configured(settings) && measurement.disagreements.iter().any(|tiers| tiers.id == *id)
    };
    let is_lost = |kill: &&OldKill| {
        outcomes.get(&kill.mutant.id).is_some_and(|outcome| outcome.status.is_missed()) && !is_left_out(&kill.mutant.id)
    };
    for OldKill { mutant, .. } in old_kills.iter().filter(|_| !settings.run.accept_lost_kills) {
        if let Some(outcome) = outcomes.get(&mutant.id).filter(|it| it.status == crate::base::model::Status::Error) {
            measurement.unjudged_old_kills.push(Judged { mutant: mutant.clone(), outcome: outcome.clone() });
        }
    }
    measurement.lost_kills.extend(old_kills.iter().filter(is_lost).map(|kill| LostKill {
        mutant: kill.mutant.clone(),
        was_killed_by: kill.killed_by.clone(),
        accepted: settings.run.accept_lost_kills.then(|| "--accept-lost-kills".to_owned()),
    }));
    ended
}

fn judge(task: Task, findings: &mut Findings) -> Result<()> {
    task.watch.phase("Preparing the sandbox", None);
    let open =
        || Sandbox::open(&task.settings.root, &task.settings.cache_dir, SANDBOX, &Overlay::new(), task.watch.progress);
    let (cargo, sandbox) = std::thread::scope(|threads| {
        let cargo = threads.spawn(|| CargoSetup::new(task.settings, &task.project.workspace));
        let sandbox = open();
        (cargo.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), sandbox)
    });
    let judge = if task.settings.run.tier == Tier::Fast { fast::judge } else { verified::judge };
    judge(task, &cargo?, &mut sandbox?, findings)
}
