//! Takes a plan through sandbox, build and tests to a `Measurement`.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::Result;
use itertools::Itertools;

use super::failure;
use super::language::Language;
use super::lost_kills::{self, OldKill};
use super::orphans;
use super::scope::{self, Origin, Overlay, Scope};
use super::stopwatch::Stopwatch;
use super::task::Purpose;
use super::tiers::TierResults;
use super::workbench::{ProjectRun, Workbench};
use crate::base::config::{RunOptions, Settings};
use crate::base::model::{
    ANALYZER_VERSION, Analyzer, Event, Judged, LostKill, Measurement, Mutant, Outcome, Plan, Progress, Reason, Status,
    Tier,
};
use crate::base::text::counted;
use crate::system::process;

const CANNOT_CONFINE: &str =
    "This system cannot confine a test's writes to its sandbox, so a mutant could change files outside it.";

/// Call it before any mutated code runs. Returns whether it warned.
pub fn warn_if_unconfined(progress: Progress) -> bool {
    (!process::can_confine()).then(|| progress(Event::Warning(CANNOT_CONFINE.to_owned()))).is_some()
}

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
        disabled_filters: sorted(&settings.selection.disabled_filters),
        packages: sorted(&settings.cargo.packages),
        features: sorted(&settings.cargo.feature_arguments()),
        tests: sorted(&settings.run.tests),
        test_command: settings.run.test_command.clone(),
        timeout: settings.run.timeout.as_secs_f64(),
        memory_limit_mb: settings.run.memory_limit_mb,
    }
}

#[derive(Clone, Copy)]
pub struct Planned<'a> {
    pub settings: &'a Settings,
    pub language: &'a dyn Language,
    pub scope: &'a Scope,
    pub plan: &'a Plan,
}

/// Judges the plan's mutants. A suite that does not build or pass is the measurement's `error`.
pub fn measure(Planned { settings, language, scope, plan }: Planned, progress: Progress) -> Result<Measurement> {
    let projects = language.projects(scope)?;
    let watch = Stopwatch::new(progress);
    let measurement = Measurement {
        tier: settings.run.tier,
        analyzer: analyzer(settings),
        shard: settings.selection.shard,
        ..Measurement::default()
    };
    let mut run = Measuring { measurement, outcomes: BTreeMap::new() };
    if !plan.mutants.is_empty() && warn_if_unconfined(progress) {
        run.measurement.notices.push(CANNOT_CONFINE.to_owned());
    }
    let ended = scope::tree_digest(settings).and_then(|tree| {
        run.measurement.tree = tree;
        let mut runs =
            projects.iter().map(|project| ProjectRun { settings, scope, project: &**project, watch: &watch });
        runs.try_for_each(|project| run.measure_project(project, plan))
    });

    let Measuring { mut measurement, mut outcomes, .. } = run;
    measurement.complete = ended.is_ok();
    measurement.error = process::check_interrupt().and(ended).err().map(|error| format!("{error:#}"));
    let not_run = || Outcome::skipped(Reason::NotRun, "the run ended before its turn");
    let judged = |mutant: &Mutant| Judged {
        outcome: outcomes.remove(&mutant.id).unwrap_or_else(not_run),
        mutant: mutant.clone(),
    };
    measurement.mutants = plan.mutants.iter().map(judged).chain(plan.skipped.iter().cloned()).collect();
    measurement.mutants.sort_by(|left, right| left.mutant.order().cmp(&right.mutant.order()));
    measurement.timings = watch.finish();
    Ok(measurement)
}

struct Measuring {
    measurement: Measurement,
    /// By the mutant's id.
    outcomes: BTreeMap<String, Outcome>,
}

impl Measuring {
    fn measure_project(&mut self, run: ProjectRun, plan: &Plan) -> Result<()> {
        let ProjectRun { settings, scope, project, watch } = run;
        let is_own =
            |mutant: &&Mutant| project.source(&mutant.file).is_some() && !self.outcomes.contains_key(&mutant.id);
        let planned: Vec<&Mutant> = plan.mutants.iter().filter(is_own).collect();
        let mut old = lost_kills::old_tests(run)?;
        self.add_notices(std::mem::take(&mut old.notices));
        let suspects = orphans::suspects(run)?;
        let mut mutants: Vec<&Mutant> = planned.clone();
        let planned_ids: BTreeSet<&str> = planned.iter().map(|mutant| mutant.id.as_str()).collect();
        let mut ids = planned_ids.clone();
        mutants
            .extend(old.kills.iter().map(|kill| &kill.mutant).chain(&suspects).filter(|mutant| ids.insert(&mutant.id)));
        if mutants.is_empty() {
            return Ok(());
        }

        watch.phase("Preparing the sandbox", None);
        let is_audit = scope.origin == Origin::FullRepo && settings.selection.mutants.is_empty();
        let is_only_compared =
            |kill: &&OldKill| settings.run.tier == Tier::Fast && !planned_ids.contains(kill.mutant.id.as_str());
        let old_kills: BTreeMap<String, Outcome> =
            old.kills.iter().filter(is_only_compared).map(|it| (it.mutant.id.clone(), it.outcome.clone())).collect();
        let purpose = if is_audit { Purpose::Audit } else { Purpose::Change { old_kills: &old_kills } };
        let bench = Workbench::open(run, &Overlay::new())?;
        let mut results = TierResults::default();
        let mut ended = bench.judge("verdicts", project, &mutants, purpose, &mut results);
        if ended.is_ok() && !is_audit {
            ended = try_other_configurations(&bench, &planned, &mut results);
        }

        self.measurement.reused_verdicts += results.reused;
        self.measurement.tests_count += results.notes.tests_count;
        self.measurement.no_tests |= results.notes.no_tests && !planned.is_empty();
        self.measurement.test_notes.extend(results.notes.notes);
        self.measurement.disagreements.extend(results.disagreements);
        self.add_notices(results.notes.notices);
        self.outcomes.extend(results.outcomes);
        drop(bench);
        ended?;

        self.prove_suspected(run, &mut old.kills)?;
        self.add_lost_kills(&old.kills, &settings.run);
        let is_news = |suspect: &&Mutant| {
            self.outcomes.get(&suspect.id).is_some_and(|outcome| outcome.status == Status::NoCoverage)
                && !old.kills.iter().any(|kill| kill.mutant.id == suspect.id)
        };
        let unreached: Vec<&Mutant> = suspects.iter().filter(is_news).collect();
        self.add_notices(orphans::warnings(run, &unreached)?);
        Ok(())
    }

    fn add_notices(&mut self, notices: impl IntoIterator<Item = String>) {
        self.measurement.notices = self.measurement.notices.drain(..).chain(notices).unique().collect();
    }

    /// A kill that today's tests do not repeat is held against them only once it has been proved.
    fn prove_suspected(&self, run: ProjectRun, old_kills: &mut Vec<OldKill>) -> Result<()> {
        let is_due = |kill: &mut OldKill| {
            let is_lost = |today: &Outcome| today.status.is_missed() || today.status == Status::Error;
            kill.is_suspected() && self.outcomes.get(&kill.mutant.id).is_some_and(is_lost)
        };
        let ids: HashSet<String> = old_kills.extract_if(.., is_due).map(|kill| kill.mutant.id).collect();
        if !ids.is_empty() {
            old_kills.extend(lost_kills::measure(run, Some(&ids))?.kills);
            old_kills.sort_by(|one, other| one.mutant.order().cmp(&other.mutant.order()));
        }
        Ok(())
    }

    fn add_lost_kills(&mut self, old_kills: &[OldKill], options: &RunOptions) {
        for OldKill { mutant, outcome: before } in old_kills {
            let Some(outcome) = self.outcomes.get(&mutant.id) else { continue };
            if outcome.status == Status::Error && !options.accept_lost_kills {
                self.measurement.unjudged_old_kills.push(Judged { mutant: mutant.clone(), outcome: outcome.clone() });
            }
            // A configured command may leave a test out, as nextest does doctests. That is not a loss.
            let is_left_out =
                options.has_own_command() && self.measurement.disagreements.iter().any(|tiers| tiers.id == mutant.id);
            if outcome.status.is_missed() && !is_left_out {
                self.measurement.lost_kills.push(LostKill {
                    mutant: mutant.clone(),
                    was_killed_by: before.killed_by.clone(),
                    accepted: options.accept_lost_kills.then(|| "--accept-lost-kills".to_owned()),
                });
            }
        }
    }
}

/// Judges the mutants that the build left out in builds that hold them. One that fails leaves them as they are.
fn try_other_configurations(bench: &Workbench, planned: &[&Mutant], results: &mut TierResults) -> Result<()> {
    let left_out = |results: &TierResults| -> Vec<&Mutant> {
        let is_left_out = |id: &String| results.outcomes.get(id).is_some_and(|it| it.status == Status::NotCompiled);
        planned.iter().copied().filter(|mutant| is_left_out(&mutant.id)).collect()
    };
    for configuration in bench.run.project.other_configurations(&left_out(results)) {
        let (name, mut mutants) = (configuration.name, left_out(results));
        mutants.retain(|mutant| configuration.mutant_ids.contains(&mutant.id));
        if mutants.is_empty() {
            continue;
        }
        let mut other = TierResults::default();
        let records = format!("verdicts-{}", &crate::base::model::digest([&name])[..8]);
        if let Err(error) = bench.judge(&records, &*configuration.project, &mutants, Purpose::CHANGE, &mut other) {
            process::check_interrupt()?;
            let cause = format!("it needs {name}, and with that the tests do not pass: {}", failure::headline(&error));
            let not_compiled = Outcome::new(Status::NotCompiled, None).explained(cause);
            results.outcomes.extend(mutants.iter().map(|mutant| (mutant.id.clone(), not_compiled.clone())));
            continue;
        }
        other.outcomes.retain(|_, outcome| outcome.status != Status::NotCompiled);
        other.outcomes.values_mut().for_each(|outcome| outcome.is_from_second_build = true);
        if !other.outcomes.is_empty() {
            let count = counted(other.outcomes.len(), "mutant");
            results.notes.notices.insert(format!("A second build with {name} judged {count} that the first left out."));
            results.outcomes.extend(other.outcomes);
            results.disagreements.extend(other.disagreements);
            results.notes.add(other.notes);
        }
    }
    Ok(())
}
