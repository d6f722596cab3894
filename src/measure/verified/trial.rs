//! The verdict on one literal edit. A failure counts only if it can be told from a flaky test, a clash or load.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard, PoisonError, RwLock};

use anyhow::{Context, Result};

use super::bench::{Attempt, Bench, Terms};
use super::memory::Memory;
use super::reading::{Failure, TestName, credited};
use super::suite::{self, Step, Suite};
use crate::base::model::{Mutant, Outcome, Reason, Status, TestNote, TestNoteKind};
use crate::measure::task::Task;
use crate::rust::project::SourceFile;
use crate::rust::syntax;

/// How often a suspect test must fail again, alone, before it earns a kill. Any other must do so once.
const SUSPECT_REPEATS: usize = 4;
/// How often to start over because a test was found flaky.
const ROUNDS: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Doubt {
    /// It has given two results for one text.
    Suspect,
    /// It has failed alone with no mutant.
    Flaky,
}

pub(super) struct Doubts(Mutex<BTreeMap<TestName, Doubt>>);

impl Doubts {
    pub fn new<'a>(notes: impl Iterator<Item = &'a TestNote>) -> Doubts {
        let doubt = |note: &TestNote| {
            let doubt = match note.kind {
                TestNoteKind::Serial => Doubt::Suspect,
                TestNoteKind::Flaky => Doubt::Flaky,
                _ => return None,
            };
            Some((TestName { package: note.package.clone(), name: note.test.clone() }, doubt))
        };
        let sorted: BTreeSet<(TestName, Doubt)> = notes.filter_map(doubt).collect();
        Doubts(Mutex::new(sorted.into_iter().collect()))
    }

    fn all(&self) -> MutexGuard<'_, BTreeMap<TestName, Doubt>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Rises with every new doubt.
    pub fn count(&self) -> usize {
        self.all().values().map(|doubt| *doubt as usize + 1).sum()
    }

    /// The flaky tests, but for one that the fast tier has seen to fail steadily with this mutant.
    pub fn excused(&self, fast: Option<&Outcome>) -> BTreeSet<TestName> {
        let flaky =
            self.all().iter().filter(|(_, doubt)| **doubt == Doubt::Flaky).map(|(test, _)| test.clone()).collect();
        &flaky - &credited(fast).collect::<BTreeSet<TestName>>()
    }

    /// Whether a kill rests on a doubted test alone.
    pub fn taint(&self, outcome: &Outcome, fast: Option<&Outcome>) -> bool {
        !fast.is_some_and(|fast| fast.status.is_detected())
            && credited(Some(outcome)).any(|it| self.all().contains_key(&it))
    }

    pub fn suspect(&self, tests: &BTreeSet<TestName>, memory: &Memory) -> Result<()> {
        let message = "failed and then passed alone on the same code, so only its steady failures count";
        self.raise(tests, Doubt::Suspect, (TestNoteKind::Serial, message), memory)
    }

    fn condemn(&self, tests: &BTreeSet<TestName>, memory: &Memory) -> Result<()> {
        let message = "fails some of the time on the unchanged code, so it earns no kill";
        self.raise(tests, Doubt::Flaky, (TestNoteKind::Flaky, message), memory)
    }

    fn raise(
        &self,
        tests: &BTreeSet<TestName>,
        doubt: Doubt,
        note: (TestNoteKind, &str),
        memory: &Memory,
    ) -> Result<()> {
        let mut all = self.all();
        for test in tests {
            if all.get(test) < Some(&doubt) {
                all.insert(test.clone(), doubt);
                let (package, test) = (test.package.clone(), test.name.clone());
                memory.remark(|remarks| {
                    remarks.notes.retain(|old| (&old.package, &old.test) != (&package, &test));
                    remarks.notes.insert(TestNote { package, test, kind: note.0, message: note.1.to_owned() });
                })?;
            }
        }
        Ok(())
    }
}

pub(super) struct Trials<'a> {
    task: Task<'a>,
    suite: &'a Suite,
    doubts: &'a Doubts,
    memory: &'a Memory,
    /// Held shared by every build and test, and exclusively by those that must run alone.
    floor: RwLock<()>,
}

/// One mutant at one bench.
struct Trial<'a, 'b> {
    trials: &'a Trials<'a>,
    bench: &'a mut Bench<'b>,
    mutant: &'a Mutant,
    source: &'a SourceFile,
    fast: Option<&'a Outcome>,
}

impl<'a> Trials<'a> {
    pub fn new(task: Task<'a>, suite: &'a Suite, doubts: &'a Doubts, memory: &'a Memory) -> Trials<'a> {
        Trials { task, suite, doubts, memory, floor: RwLock::new(()) }
    }

    pub fn judge(&self, bench: &mut Bench, mutant: &Mutant, fast: Option<&Outcome>) -> Result<Outcome> {
        let source = self.task.project.source(&mutant.file).context("a mutant lies outside the workspace")?;
        let mut trial = Trial { trials: self, bench, mutant, source, fast };
        let caught = fast.filter(|fast| fast.status.is_detected());
        let likeliest = caught.and_then(|fast| self.suite.likeliest_part(fast));
        let steps: Vec<Step> = likeliest.into_iter().chain(self.suite.steps.iter().cloned()).collect();

        let floor = self.floor.read().unwrap_or_else(PoisonError::into_inner);
        match trial.attempt(&mutant.apply(&source.text), &steps)? {
            Attempt::Passed(_) => trial.missed(),
            Attempt::Unbuilt(errors) => Ok(unviable(&errors)),
            // The fast tier has confirmed it already.
            Attempt::Failed(_, failure) if caught.is_some() => Ok(failure.outcome(fast)),
            Attempt::Failed(step, failure) => {
                drop(floor);
                let _floor = self.floor.write().unwrap_or_else(PoisonError::into_inner);
                trial.confirm(step, failure)
            }
        }
    }
}

impl Trial<'_, '_> {
    fn attempt(&mut self, text: &str, steps: &[Step]) -> Result<Attempt> {
        let excused = self.trials.doubts.excused(self.fast);
        let terms = Terms { guard: self.trials.suite.guard, excused: &excused, is_control: false };
        self.bench.attempt((&self.source.path, text), steps, terms)
    }

    /// The same test must fail again with the mutant, and its step must pass without.
    fn confirm(&mut self, mut step: usize, mut failure: Failure) -> Result<Outcome> {
        let Trials { suite, doubts, memory, .. } = self.trials;
        let mutated = self.mutant.apply(&self.source.text);
        for _ in 0..ROUNDS {
            let is_sound = |test: &TestName| !doubts.all().contains_key(test);
            let is_suspect = !failure.tests.is_empty() && !failure.tests.iter().any(is_sound);
            let mut is_steady = true;
            for _ in 0..if is_suspect { SUSPECT_REPEATS } else { 1 } {
                match self.attempt(&mutated, &suite.steps)? {
                    Attempt::Passed(_) => return doubts.suspect(&failure.tests, memory).and_then(|()| self.missed()),
                    Attempt::Unbuilt(errors) => return Ok(unviable(&errors)),
                    Attempt::Failed(at, again) => {
                        // A run ends at its first failure, so two sound tests may take turns.
                        is_steady &= at == step;
                        (step, failure) = (at, again);
                    }
                }
            }
            match self.attempt(&self.source.text, &suite.steps[step..=step])? {
                Attempt::Passed(_) if is_steady => return Ok(failure.outcome(None)),
                Attempt::Passed(_) => {}
                Attempt::Failed(_, clean) if !clean.tests.is_empty() && !clean.timed_out => {
                    doubts.condemn(&clean.tests, memory)?;
                }
                Attempt::Failed(..) | Attempt::Unbuilt(_) => break,
            }
        }
        Ok(Outcome::new(Status::Error, None).explained("the test command fails now and then without the mutant too"))
    }

    /// The suite passes. That says nothing if the compiler never saw the edit.
    fn missed(&mut self) -> Result<Outcome> {
        let is_known_to_be_built = self.fast.is_some() && !suite::is_configured(self.trials.task.settings);
        if !is_known_to_be_built
            && let Some(text) = poisoned(self.mutant, &self.source.text)
            && let Attempt::Passed(_) = self.attempt(&text, &self.trials.suite.steps)?
        {
            return Ok(Outcome::new(Status::NotCompiled, None).explained("the test command does not compile this code"));
        }
        Ok(Outcome::new(Status::Survived, Some(Reason::NotAsserted))
            .explained("the test command passes with this edit"))
    }
}

fn unviable(errors: &str) -> Outcome {
    let first = errors.lines().next().unwrap_or_default();
    Outcome::new(Status::Unviable, None).explained(first.split_once(": ").map_or(first, |(_, message)| message))
}

/// The file with an error in the mutant's place. It has to parse, or it would fail where `cfg` leaves it out too.
fn poisoned(mutant: &Mutant, source: &str) -> Option<String> {
    const FORMS: [&str; 9] = ["@", "@;", "{ @ }", "+ @ +", "@ +", "_ => @,", "a(@).b", "| @ |", "0 | @ | 0"];
    let text = |form: &str| {
        let replacement = format!(" {} ", form.replace('@', "compile_error!(\"\")"));
        Mutant { replacement, ..mutant.clone() }.apply(source)
    };
    FORMS.into_iter().map(text).find(|text| syntax::parse(text).is_ok())
}

#[test]
fn poison_fits_wherever_a_mutant_does() {
    let bodies = [
        "«a»",
        "a «<» b",
        "a «+=» b;",
        "«!»a",
        "«a();» b",
        "a.«min»(b)",
        "a[«..»b]",
        "loop { «break» }",
        "match a { «1 => b,» _ => c }",
        "match a { «1»..=5 => b }",
        "match a { 1«..=»5 => b }",
        "match a { 1..=«5» => b }",
    ];
    for body in bodies {
        let marked = format!("fn f() {{ {body} }}");
        let bytes = marked.find('«').unwrap()..marked.find('»').unwrap() - '«'.len_utf8();
        let text = poisoned(&Mutant { bytes, ..Mutant::default() }, &marked.replace(['«', '»'], ""));
        assert!(text.is_some_and(|text| text.contains("compile_error!")), "{body}");
    }
}
