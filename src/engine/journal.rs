//! What happened to each mutant in the last run that judged it, for `deployproof explain`.

use std::fs::{self, File};
use std::io::Write;
use std::sync::Arc;

use camino::Utf8Path;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::run::Run;
use crate::base::model::{Mutant, Outcome};
use crate::base::secret::Redactor;

const FILE: &str = "journal.jsonl";
/// How many tests one line names.
const NAMED_TESTS: usize = 20;
/// A larger journal is started afresh.
const LARGEST_FILE: u64 = 32 << 20;
const OUTPUT_LINES: usize = 30;
const LINE_LENGTH: usize = 300;

/// The default one keeps nothing.
#[derive(Default)]
pub struct Journal {
    file: Option<File>,
    started: i64,
    redactor: Arc<Redactor>,
}

/// The history of one mutant in one run, or a part of it. Secrets in it are redacted.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct History {
    id: String,
    /// When the run began, in milliseconds since 1970.
    started: i64,
    /// Which tests had a reason to run, and why the others had none.
    pub reach: Vec<String>,
    /// What was done and seen, in order.
    pub events: Vec<String>,
    /// The end of what the failing test printed.
    pub output: Option<String>,
    pub outcome: Option<Outcome>,
}

impl History {
    /// Of a mutant that no run takes up.
    pub fn unjudged(outcome: Option<Outcome>) -> History {
        History { outcome, ..History::default() }
    }

    pub fn time(&self) -> Option<jiff::Timestamp> {
        jiff::Timestamp::from_millisecond(self.started).ok().filter(|_| self.started > 0)
    }
}

impl Journal {
    /// No verdict rests on the journal, so a failure to write it costs only the entries.
    pub fn new(sandbox_folder: &Utf8Path, redactor: Arc<Redactor>) -> Journal {
        let path = sandbox_folder.join(FILE);
        if path.metadata().is_ok_and(|file| file.len() > LARGEST_FILE) {
            fs::remove_file(&path).ok();
        }
        let started = jiff::Timestamp::now().as_millisecond();
        Journal { file: File::options().create(true).append(true).open(path).ok(), started, redactor }
    }

    /// From the last run that gave the mutant with this id a verdict.
    pub fn read(sandbox_folder: &Utf8Path, id: &str) -> Option<History> {
        let text = fs::read_to_string(sandbox_folder.join(FILE)).ok()?;
        let lines = text.lines().filter(|line| line.contains(id));
        let mut parts: Vec<History> = lines.filter_map(|line| serde_json::from_str(line).ok()).collect();
        let mut whole = parts.remove(parts.iter().rposition(|part| part.id == id && part.outcome.is_some())?);
        for part in parts.into_iter().filter(|part| part.id == id && part.started == whole.started) {
            whole.reach.extend(part.reach);
            whole.events.extend(part.events);
            whole.output = part.output.or(whole.output);
        }
        Some(whole)
    }

    pub fn add_reach(&self, mutant: &Mutant, reach: Vec<String>) {
        self.write(mutant, History { reach, ..History::default() });
    }

    pub fn add(&self, mutant: &Mutant, events: Vec<String>, failure: Option<&Run>) {
        for event in &events {
            tracing::debug!("mutant {}: {event}", mutant.short_id());
        }
        let output = failure.map(|run| {
            let redacted = self.redactor.redact(&run.tail(OUTPUT_LINES)).into_owned();
            redacted.lines().map(|line| &line[..line.floor_char_boundary(LINE_LENGTH)]).join("\n")
        });
        self.write(mutant, History { events, output, ..History::default() });
    }

    pub fn close(&self, mutant: &Mutant, outcome: &Outcome) {
        self.write(mutant, History::unjudged(Some(outcome.clone())));
    }

    fn write(&self, mutant: &Mutant, mut part: History) {
        let explanation = part.outcome.iter_mut().flat_map(|outcome| &mut outcome.explanation);
        for text in part.reach.iter_mut().chain(&mut part.events).chain(explanation) {
            *text = self.redactor.redact(text).into_owned();
        }
        if let Some(mut file) = self.file.as_ref()
            && let Ok(line) = serde_json::to_string(&History { id: mutant.id.clone(), started: self.started, ..part })
        {
            file.write_all(format!("\n{line}").as_bytes()).ok();
        }
    }
}

/// The first few of these tests by name, and the number of the rest.
pub fn named<'a>(tests: impl ExactSizeIterator<Item = &'a str>) -> String {
    let more = tests.len().saturating_sub(NAMED_TESTS);
    let names: Vec<String> = tests.take(NAMED_TESTS).map(|name| format!("`{name}`")).collect();
    if more > 0 { format!("{} and {more} more", names.join(", ")) } else { names.join(", ") }
}
