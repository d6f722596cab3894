//! One probe: the command unchanged, then with the mutation, and what that showed.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::command::TestCommand;
use super::edit::Edit;
use super::mutation::{FileChange, Mutation};
use super::runner::{FailedRun, ProbeCommand, WORKER};
use super::test_code::{Finder, TestCode};
use super::{files, marker, redact};
use crate::base::config::Settings;
use crate::base::model::{Event, Progress};
use crate::base::paths;
use crate::base::secret::Redactor;
use crate::base::text::{clipped, harmless_lines, listed, quoted, with_additions};
use crate::engine::literal::{Attempt, Control, Judgement, Tester};
use crate::engine::pool::Pool;
use crate::engine::run::RunResult;
use crate::engine::{self, scope};
use crate::system::process;
use crate::system::runner_output::{self, Failure};
use crate::system::sandbox::{Overlay, Sandbox};

const MESSAGE_LINES: usize = 12;
const OUTPUT_LINES: usize = 25;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Killed,
    Survived,
}

/// What a probe did and saw. Secrets in it are redacted.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Observation {
    pub mutation: Vec<Edit>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mutant: Option<String>,
    #[serde(flatten)]
    pub command: TestCommand,
    /// `None` only in a record that lacks it.
    pub outcome: Option<Verdict>,
    pub failing_tests: Vec<FailingTest>,
    /// For a kill that names no test.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<CommandFailure>,
    pub tests: Vec<TestCode>,
    /// For a survivor in Rust: whether the code at each edit ran, where that could be found out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ran: Vec<Option<bool>>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct FailingTest {
    pub name: String,
    pub message: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct CommandFailure {
    pub status: String,
    /// The end of it.
    pub output: String,
}

#[derive(Default, Serialize)]
pub struct Probed {
    #[serde(flatten)]
    pub observation: Observation,
    pub notes: Vec<String>,
    pub tree_digest: String,
    pub tree_unchanged: bool,
}

/// An error is no verdict.
pub fn run(settings: &Settings, mutation: &Mutation, command: &TestCommand, progress: Progress) -> Result<Probed> {
    let tree_digest = scope::tree_digest(settings)?;
    let observed = observe(settings, mutation, command, progress);
    process::check_interrupt()?;
    let tree_unchanged = scope::tree_digest(settings)? == tree_digest;
    let failed = |error| anyhow::anyhow!("{}\n{}", harmless_lines(&format!("{error:#}")), tree_state(tree_unchanged));
    Ok(Probed { tree_digest, tree_unchanged, ..observed.map_err(failed)? })
}

/// Runs a recorded probe again, on the code as it is now.
pub fn replay(settings: &Settings, recorded: &Observation, progress: Progress) -> Result<Probed> {
    let mutation = Mutation::from_edits(&settings.root, &recorded.mutation)?;
    let TestCommand { words, folder } = &recorded.command;
    ensure!(!words.is_empty(), "the record names no command");
    ensure!(*folder == "" || files::is_plain(folder), "the record's folder is outside the project");
    run(settings, &mutation, &recorded.command, progress)
}

/// All but what it says of the tree.
fn observe(settings: &Settings, mutation: &Mutation, command: &TestCommand, progress: Progress) -> Result<Probed> {
    let phase = |name: String| progress(Event::Phase { name, total: None });
    let excerpts = Excerpts::new(&settings.root, mutation);
    let words: Vec<String> = command.words.iter().map(|word| redact::secrets(word)).collect();
    let shown = harmless_lines(&quoted(&words));
    phase("Copying the tree".to_owned());
    let sandbox = Sandbox::open(settings, "probe", &Overlay::new(), progress)?;
    engine::warn_if_unconfined(progress);
    let probe = ProbeCommand::new(settings, &sandbox, command, mutation)?;

    phase(format!("Running `{shown}` unchanged"));
    let started = Tester::start(&probe, 1, &Pool::new(1)?, &probe.rewritten()?, &BTreeSet::new());
    let tester = match started.map_err(|error| anyhow::anyhow!(excerpts.head(&format!("{error:#}"), OUTPUT_LINES)))? {
        Control::Green(tester) => tester,
        Control::Red(_, Attempt::Refused(errors)) => {
            bail!("no verdict: the code does not build\n{}", excerpts.tail(&errors))
        }
        Control::Red(_, Attempt::Ran(run)) => {
            let FailedRun { status, failures, .. } = probe.last_failure();
            let names: Vec<&str> = failures.iter().map(|failure| failure.name.as_str()).collect();
            let cause = if names.is_empty() { status } else { format!("fails {}", listed(&names)) };
            let advice = if run.result == RunResult::TimedOut { "raise --timeout" } else { "make it pass first" };
            bail!("no verdict: on the unchanged code, `{shown}` {cause}; {advice}\n{}", excerpts.tail(&run.output));
        }
    };
    let failed_anyway = runner_output::failures(&tester.control[0].output);

    phase(format!("Running `{shown}` with the mutation"));
    let judgement = tester.judge(WORKER, &probe.edits(&mutation.changes)?, None, &mut Vec::new())?;
    let mut seen = Observation {
        mutation: mutation.edits(),
        mutant: mutation.mutant.clone(),
        command: TestCommand { words, folder: command.folder.clone() },
        ..Observation::default()
    };
    let doubts = tester.notes().into_iter().map(|note| format!("`{}` {}.", note.test, note.message));
    let mut notes: Vec<String> = tester.notice().into_iter().chain(doubts).map(|note| redact::secrets(&note)).collect();
    let mutated = match judgement {
        Judgement::Failed(run) => run,
        Judgement::Unsteady => {
            bail!("no verdict: `{shown}` fails now and then on the unchanged code too; choose steady tests")
        }
        Judgement::Refused(error) => bail!(
            "no verdict: the mutation only broke the build, so no test judged it; choose one that builds\n{}",
            excerpts.head(&error, OUTPUT_LINES)
        ),
        Judgement::Passed(run) => {
            seen.outcome = Some(Verdict::Survived);
            if runner_output::passed(&run.output) == Some(0) {
                notes.push("The command ran no test at all.".to_owned());
            }
            if runner_output::failures(&run.output).len() > failed_anyway.len() {
                notes.push(
                    "The command printed a failure and still exited with status 0, which passes in CI too.".to_owned(),
                );
            }
            seen.ran = reach(&probe, &tester, &seen.mutation, &phase)?;
            return Ok(Probed { observation: seen, notes, ..Probed::default() });
        }
    };

    seen.outcome = Some(Verdict::Killed);
    let FailedRun { status, exited, failures } = probe.last_failure();
    // What the unchanged run reported too is no failure of the mutation's making.
    let is_new = |failure: &&Failure| !failure.never_ran && failed_anyway.iter().all(|old| old.name != failure.name);
    let failures: Vec<&Failure> = failures.iter().filter(is_new).collect();
    if failures.is_empty() {
        seen.failure = Some(CommandFailure { status, output: excerpts.tail(&mutated.output) });
    } else if !exited {
        notes.push(format!("The command {status}."));
    }
    let tree = paths::real(sandbox.tree())?;
    let mut finder = Finder::new(&tree, &command.folder, &seen.mutation);
    let found: Vec<Vec<TestCode>> = failures.iter().map(|failure| finder.test(failure)).collect();
    let is_complete = !found.is_empty() && found.iter().all(|tests| !tests.is_empty());
    let named = if is_complete { Vec::new() } else { finder.files_named(&command.words, &mutated.output) };
    seen.tests = found.into_iter().flatten().chain(named).collect::<BTreeSet<TestCode>>().into_iter().collect();
    let failing = |failure: &Failure| FailingTest {
        name: redact::secrets(&failure.name),
        message: excerpts.head(&failure.message, MESSAGE_LINES),
    };
    seen.failing_tests = failures.into_iter().map(failing).collect();
    Ok(Probed { observation: seen, notes, ..Probed::default() })
}

/// Runs the unchanged code once more, with a marker at each edit to Rust.
fn reach(probe: &ProbeCommand, tester: &Tester, edits: &[Edit], phase: &dyn Fn(String)) -> Result<Vec<Option<bool>>> {
    if !edits.iter().any(Edit::is_in_rust) {
        return Ok(Vec::new());
    }
    let signs: Vec<Utf8PathBuf> = (0..edits.len()).map(|index| probe.signs().join(index.to_string())).collect();
    let mut is_marked = vec![false; edits.len()];
    let mut changes: Vec<FileChange> = Vec::new();
    for change in &probe.mutation.changes {
        let source = change.old.as_deref().unwrap_or_default();
        let own: Vec<usize> =
            (0..edits.len()).filter(|&at| edits[at].file == change.path && edits[at].is_in_rust()).collect();
        let markers = marker::markers(source, own.iter().map(|&at| (&edits[at], signs[at].as_path())));
        own.iter().zip(&markers).for_each(|(&at, marker)| is_marked[at] = !marker.is_empty());
        let new = with_additions(source, markers.concat());
        changes.extend((new != source).then(|| FileChange { new: Some(new), executable: None, ..change.clone() }));
    }
    phase("Finding out whether the mutated code runs".to_owned());
    // Only a run that ends well shows that a marker was never met. In a `const fn` it does not even build.
    let is_complete = !changes.is_empty() && tester.passes(WORKER, &probe.edits(&changes)?)?;
    Ok(signs
        .iter()
        .zip(is_marked)
        .map(|(sign, is_marked)| (sign.exists() || (is_marked && is_complete)).then(|| sign.exists()))
        .collect())
}

/// Cuts output down to what is shown and recorded, without its secrets.
struct Excerpts(Redactor);

impl Excerpts {
    /// A test may print a value that only its place in the source, or in `.env`, shows to be a secret.
    fn new(root: &Utf8Path, mutation: &Mutation) -> Excerpts {
        let mut redactor = Redactor::default();
        let texts = mutation.changes.iter().flat_map(|change| [&change.old, &change.new]).flatten();
        texts.for_each(|text| redactor.learn(text));
        redactor.learn_surroundings(Some(root));
        Excerpts(redactor)
    }

    fn lines(&self, text: &str) -> Vec<String> {
        self.0.redact(text.trim_end()).lines().map(|line| clipped(line, 400)).collect()
    }

    fn head(&self, text: &str, count: usize) -> String {
        let lines = self.lines(text);
        lines[..lines.len().min(count)].join("\n") + if lines.len() > count { "\n…" } else { "" }
    }

    fn tail(&self, text: &str) -> String {
        let lines = self.lines(text);
        lines[lines.len().saturating_sub(OUTPUT_LINES)..].join("\n")
    }
}

impl Observation {
    /// What was broken and what failed, on one line.
    pub fn headline(&self) -> String {
        let edits: Vec<String> = self.mutation.iter().map(Edit::describe).collect();
        let names: Vec<&str> = self.failing_tests.iter().map(|test| test.name.as_str()).collect();
        let result = match (&self.failure, names.len()) {
            (Some(failure), 0) => format!("the command {}", failure.status),
            (None, 0) => "no test failed".to_owned(),
            (_, 1) => format!("test {} failed", listed(&names)),
            _ => format!("tests {} failed", listed(&names)),
        };
        format!("broke {} → {result}", listed(&edits.iter().map(String::as_str).collect::<Vec<&str>>()))
    }
}

pub(super) fn tree_state(is_unchanged: bool) -> &'static str {
    match is_unchanged {
        true => "The working tree is unchanged.",
        false => "The working tree changed while the probe ran, and this result is about the tree as it was before.",
    }
}
