//! Follows a check's measurement as it goes: tells of each gap when it is known, and ends the run early if asked to.

use std::collections::{BTreeMap, HashMap};
use std::sync::OnceLock;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::Result;
use camino::Utf8Path;
use parking_lot::Mutex;

use crate::base::config::Settings;
use crate::base::model::{EarlyStop, Event, FailOn, Judged, Measurement, Mutant, Plan, Progress, Status};
use crate::engine::Planned;
use crate::report::{self, Results};
use crate::system::process;
use crate::{engine, gate, ratchet};

/// Of a budget, what is kept for ending the jobs and writing the report.
const TIME_TO_WIND_UP: Duration = Duration::from_millis(400);

type Function<'a> = (&'a Utf8Path, &'a str);

/// The verdicts so far, on the mutants in scope.
#[derive(Default)]
struct Tally<'a> {
    /// By their ids.
    waiting: HashMap<&'a str, &'a Mutant>,
    /// For each function, the number of its mutants that wait, and the verdicts on the others.
    functions: BTreeMap<Function<'a>, (usize, Vec<Judged>)>,
    detected: usize,
    survivors: usize,
    has_uncovered: bool,
}

/// `started` is when the budget began.
pub fn measure(planned: Planned, started: Instant, progress: Progress) -> Result<Measurement> {
    let Planned { settings, language, scope, plan } = planned;
    let (tally, stopped_by) = (Mutex::new(Tally::of(plan)), OnceLock::new());
    let stop = |why: EarlyStop| stopped_by.set(why).map(|()| process::stop_early());
    let follow = |event: Event| {
        let Event::Judged(mutants) = event else { return progress(event) };
        let mut news = Measurement { mutants, ..Measurement::default() };
        // Ledgers that cannot be read end the run later.
        ratchet::mark_admitted(&settings.root, &mut news).ok();
        let mut tally = tally.lock();
        let whole = tally.add(news.mutants);
        if tally.waiting.is_empty() {
            return;
        }
        if whole.iter().any(|judged| judged.outcome.is_survivor()) {
            let measurement = Some(Measurement { mutants: whole, complete: true, ..Measurement::default() });
            progress(Event::Found(Box::new(report::assemble(
                settings,
                scope,
                Results { measurement, ..Results::default() },
            ))));
        }
        if settings.run.fail_fast && tally.has_lost(settings) {
            stop(EarlyStop::FailFast).ok();
        }
    };
    let measurement = std::thread::scope(|threads| {
        let (_running, ended) = mpsc::channel::<()>();
        if let Some(budget) = settings.run.budget {
            let left = budget.saturating_sub(started.elapsed() + TIME_TO_WIND_UP.min(budget / 5));
            threads.spawn(move || {
                (ended.recv_timeout(left) == Err(RecvTimeoutError::Timeout)).then(|| stop(EarlyStop::Budget))
            });
        }
        engine::measure(planned, &follow)
    });

    process::go_on();
    let mut measurement = measurement?;
    let Some(&why) = stopped_by.get().filter(|_| process::interrupted().is_none()) else { return Ok(measurement) };
    measurement.error = None;
    measurement.stopped_by = (!measurement.complete).then_some(why);
    // A lost kill fails the gate whatever the score, so no pass can do without that comparison.
    for project in language.projects(scope)?.iter().filter(|_| measurement.stopped_by == Some(EarlyStop::Budget)) {
        if project.test_changes(scope.of_tests())?.is_some() && !settings.run.accept_lost_kills {
            let message = "The time ran out before the changed tests were compared with their old form\n\
                           Run the same command again to go on from here, or raise --budget.";
            measurement.error = Some(message.to_owned());
        }
    }
    Ok(measurement)
}

impl<'a> Tally<'a> {
    fn of(plan: &'a Plan) -> Tally<'a> {
        let mut tally = Tally::default();
        for mutant in &plan.mutants {
            tally.waiting.insert(&mutant.id, mutant);
            tally.functions.entry((&mutant.file, &mutant.function)).or_default().0 += 1;
        }
        tally
    }

    /// Returns the verdicts of the functions that these complete.
    fn add(&mut self, verdicts: Vec<Judged>) -> Vec<Judged> {
        let mut whole = Vec::new();
        // A build with more features may yet hold what this one left out.
        for judged in verdicts.into_iter().filter(|judged| judged.outcome.status != Status::NotCompiled) {
            let Some(mutant) = self.waiting.remove(judged.mutant.id.as_str()) else { continue };
            self.detected += usize::from(judged.outcome.status.is_detected());
            self.survivors += usize::from(judged.outcome.is_survivor());
            self.has_uncovered |= judged.outcome.is_survivor() && judged.outcome.status == Status::NoCoverage;
            let (waiting, known) = self.functions.entry((&mutant.file, &mutant.function)).or_default();
            known.push(judged);
            *waiting -= 1;
            if *waiting == 0 {
                whole.append(known);
            }
        }
        whole
    }

    /// Whether the gate fails even if every mutant that waits is killed.
    fn has_lost(&self, settings: &Settings) -> bool {
        let at_best = self.detected + self.waiting.len();
        let is_too_low = gate::score(at_best, at_best + self.survivors).is_some_and(|score| score < settings.threshold);
        let breaks = |rule: FailOn, is_found: bool| is_found && settings.fail_on.contains(&rule);
        settings.selection.shard.is_none()
            && (is_too_low || breaks(FailOn::Gap, self.survivors > 0) || breaks(FailOn::Uncovered, self.has_uncovered))
    }
}
