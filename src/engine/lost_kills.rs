//! Finds what the old form of changed tests used to kill, so that today's suite can be held to it.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::Result;
use camino::Utf8Path;

use super::failure;
use super::language::{BaseProject, TestChanges};
use super::scope::{self};
use super::task::{Care, Purpose};
use super::tiers::TierResults;
use super::workbench::{ProjectRun, Workbench};
use crate::base::model::{Mutant, Operator, Outcome, Reason, Shard, Status, Tier};
use crate::base::text::counted;
use crate::system::process;

type Ids = HashSet<String>;

/// A mutant of today's code, and what the old tests made of it.
pub struct OldKill {
    pub mutant: Mutant,
    pub outcome: Outcome,
}

impl OldKill {
    /// Whether the old test may only have been slow: it was not waited for.
    pub fn is_suspected(&self) -> bool {
        self.outcome.status == Status::TimedOut || self.outcome.reason == Some(Reason::Runaway)
    }
}

#[derive(Default)]
pub struct OldTests {
    pub kills: Vec<OldKill>,
    /// What was left out of the comparison.
    pub notices: Vec<String>,
}

/// Empty, at no cost, if the change only adds tests. Old tests that cannot be run leave a notice.
pub fn old_tests(run: ProjectRun) -> Result<OldTests> {
    measure(run, None).or_else(|error| {
        let cause = failure::headline(&error);
        let notice = format!("Tests changed, and what their old form caught was not measured: {cause}");
        process::check_interrupt().map(|()| OldTests { notices: vec![notice], ..OldTests::default() })
    })
}

/// With `to_prove`, only today's mutants with those ids are judged, and the old tests get their full time.
///
/// The base's own dependencies and its other programs are built only if the changed tests do not pass without them.
pub fn measure(run: ProjectRun, to_prove: Option<&Ids>) -> Result<OldTests> {
    let scope = run.scope.of_tests();
    let Some(changes) = run.project.test_changes(scope)? else { return Ok(OldTests::default()) };
    let run = ProjectRun { scope, watch: &run.watch.all_as("Measuring the old tests"), ..run };
    let with = |care: Care| measure_with(run, &*changes, care, to_prove);
    match with(Care::Quick) {
        Ok(Some(found)) => Ok(found),
        _ => process::check_interrupt().and_then(|()| with(Care::Faithful)).map(Option::unwrap_or_default),
    }
}

/// `None` if a quick attempt does not work.
fn measure_with(run: ProjectRun, change: &dyn TestChanges, care: Care, ids: Option<&Ids>) -> Result<Option<OldTests>> {
    let ProjectRun { settings, scope, project, .. } = run;
    let mut overlay = scope::base_overlay(settings, scope)?;
    change.lock_file().filter(|_| care == Care::Quick).map(|file| overlay.remove(&file));
    // The usual sandbox, so that its dependencies and incremental state serve both versions.
    let bench = Workbench::open(run, &overlay)?;
    let mut found = OldTests::default();
    let BaseProject { project: old_project, mutants: mut old } = change.at_base(&bench.sandbox, care)?;
    old.retain(|mutant| is_in_shard(mutant, settings.selection.shard));

    let moves: HashMap<&Utf8Path, &Utf8Path> =
        scope.files.iter().filter_map(|file| Some((file.old_path.as_deref()?, file.path.as_path()))).collect();
    let file_today = |old: &Mutant| moves.get(old.file.as_path()).map_or(old.file.clone(), |file| file.to_path_buf());
    let files: BTreeSet<_> = old.iter().map(file_today).chain(scope.files.iter().map(|it| it.path.clone())).collect();
    let plan = project.mutants_in(&files.iter().map(|file| file.as_path()).collect::<Vec<_>>())?;
    let id_today = |old: &Mutant| old.identity.id(file_today(old).as_str(), &old.function, old.operator);

    // A marked mutant is never run, so whether it is still killed stays unknown.
    let marked = plan.skipped.iter().filter(|judged| judged.outcome.reason == Some(Reason::Marker));
    let marked: HashSet<&str> = marked.map(|judged| judged.mutant.id.as_str()).collect();
    let excused = old.iter().filter(|old| marked.contains(id_today(old).as_str())).count();
    if excused > 0 {
        let mutants = counted(excused, "mutant");
        found
            .notices
            .push(format!("Tests changed, and new skip markers leave out {mutants} that they may have caught."));
    }

    let mut pairs = pair_up(&old, &plan.mutants, id_today);
    pairs.retain(|(_, today)| ids.is_none_or(|ids| ids.contains(&today.id)));
    if pairs.is_empty() {
        return Ok(Some(found));
    }
    let (mutants, mut results): (Vec<&Mutant>, _) =
        (pairs.iter().map(|(old, _)| *old).collect(), TierResults::default());
    let waits = ids.is_some() || settings.run.tier != Tier::Fast;
    let records = format!("base-verdicts-{care:?}-{waits}").to_lowercase();
    bench.judge(&records, &*old_project, &mutants, Purpose::OldTests { care, waits }, &mut results)?;
    if results.notes.gave_up {
        return Ok(None);
    }
    let outcomes = || results.outcomes.values();
    let unjudged = outcomes().filter(|it| it.reason == Some(Reason::NeedsVerify) || it.status == Status::Error).count();
    if unjudged > 0 {
        let mutants = counted(unjudged, "mutant");
        found.notices.push(format!(
            "Tests changed, and a lost kill would go unseen for {mutants} that only --verify can judge."
        ));
    }
    for (old, today) in pairs {
        if let Some(outcome) = results.outcomes.remove(&old.id).filter(|outcome| outcome.status.is_detected()) {
            found.kills.push(OldKill { mutant: today.clone(), outcome });
        }
    }
    Ok(Some(found))
}

/// By id, since the two versions list different mutants.
fn is_in_shard(mutant: &Mutant, shard: Option<Shard>) -> bool {
    let lot = usize::from_str_radix(&mutant.id[..7], 16).unwrap_or_default();
    shard.is_none_or(|shard| lot % shard.count + 1 == shard.index)
}

/// Each old mutant with today's form of it. One whose function was renamed or moved has the same edit in the same body.
fn pair_up<'a>(
    old: &'a [Mutant],
    today: &'a [Mutant],
    id_today: impl Fn(&Mutant) -> String,
) -> Vec<(&'a Mutant, &'a Mutant)> {
    fn edit_in_body(mutant: &Mutant) -> (&str, Operator, &str, usize) {
        (&mutant.identity.body, mutant.operator, &mutant.identity.edit, mutant.identity.ordinal)
    }
    let mut by_id: HashMap<&str, &Mutant> = today.iter().map(|mutant| (mutant.id.as_str(), mutant)).collect();
    let kept: Vec<Option<&Mutant>> = old.iter().map(|old| by_id.remove(id_today(old).as_str())).collect();
    let new = today.iter().filter(|mutant| by_id.contains_key(mutant.id.as_str()));
    let mut by_body: HashMap<_, &Mutant> = new.map(|mutant| (edit_in_body(mutant), mutant)).collect();
    let pair = |(old, kept): (&'a Mutant, Option<&'a Mutant>)| {
        Some((old, kept.or_else(|| by_body.remove(&edit_in_body(old)))?))
    };
    old.iter().zip(kept).filter_map(pair).collect()
}
