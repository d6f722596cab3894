//! What the probe and the evidence commands say.

use itertools::Itertools;

use super::probe::{Probed, Verdict, tree_state};
use super::record::Record;
use super::requirements::{Requirement, key};
use super::status::{Standing, State};
use crate::base::text::{clipped, counted, harmless_lines, quoted};

/// Further failures are named without their messages.
const MESSAGES_SHOWN: usize = 20;

fn page(lines: Vec<String>) -> String {
    harmless_lines(&lines.join("\n")) + "\n"
}

fn indented(text: &str) -> impl Iterator<Item = String> {
    text.lines().map(|line| format!("    {line}"))
}

pub fn probe(probed: &Probed) -> String {
    let seen = &probed.observation;
    let is_killed = seen.outcome == Some(Verdict::Killed);
    let mut lines = vec![format!("{}: {}", if is_killed { "Killed" } else { "Survived" }, seen.headline())];
    for (index, test) in seen.failing_tests.iter().enumerate() {
        lines.extend((index <= MESSAGES_SHOWN).then(String::new));
        lines.push(format!("  {}", test.name));
        lines.extend(indented(&test.message).filter(|_| index < MESSAGES_SHOWN));
    }
    if let Some(failure) = seen.failure.as_ref().filter(|failure| !failure.output.is_empty()) {
        lines.extend([String::new(), "  The end of its output:".to_owned()]);
        lines.extend(indented(&failure.output));
    }
    lines.push(String::new());
    for (edit, ran) in seen.mutation.iter().zip(&seen.ran) {
        let place = format!("{}:{}", edit.file, edit.difference().0);
        lines.extend(match ran {
            Some(true) => Some(format!(
                "The line ran ({place}), and no test depends on what it does. Add an input or an assertion that does."
            )),
            Some(false) => {
                Some(format!("The line never ran ({place}): no test reaches the mutated code. Add one that does."))
            }
            None if edit.is_in_rust() => Some(format!(
                "It is unknown whether {place} runs: no marker can go there, as in a constant or a `const fn`."
            )),
            None => None,
        });
    }
    lines.extend(probed.notes.iter().cloned());
    lines.extend(is_killed.then(|| {
        "A kill shows that a test can fail. Read the failure to see that it is for the right reason.".to_owned()
    }));
    lines.push(format!("{} (digest {})", tree_state(probed.tree_unchanged), &probed.tree_digest[..12]));
    page(lines)
}

pub fn recorded(record: &Record, allows_self_review: bool) -> String {
    let mut lines = vec![format!("Recorded for {} in {}; commit that file.", record.requirement, record.path)];
    if record.self_supplied {
        let effect =
            if allows_self_review { "The config allows that." } else { "It does not satisfy `evidence check`." };
        lines.push(format!(
            "The record is self-supplied: {} is an author of the code or of the change. {effect}",
            record.reviewer
        ));
    }
    page(lines)
}

pub fn replayed(record: &Record, result: &anyhow::Result<Probed>) -> String {
    let then = if record.observation.outcome == Some(Verdict::Killed) { "killed" } else { "survived" };
    let now = result.as_ref().map_or_else(|error| format!("Cannot replay it: {error:#}\n"), probe);
    page(vec![format!("{} \"{}\", recorded as {then}\n{now}\n", record.requirement, record.criterion)])
}

/// The requirements that lack evidence, each with its reasons, and the verdict.
pub fn check(standings: &[Standing], base: Option<&str>) -> String {
    let failing: Vec<&Standing> = standings.iter().filter(|standing| standing.state != State::Killed).collect();
    let mut lines: Vec<String> = Vec::new();
    for Standing { requirement, state, criteria } in &failing {
        let Requirement { id, file, line, text } = requirement;
        lines.push(format!("{id} {} ({file}:{line}): {}", state, clipped(text, 100)));
        lines.extend(criteria.is_empty().then(|| "  no probe is on record".to_owned()));
        for criterion in criteria.iter().filter(|criterion| criterion.state != State::Killed) {
            lines.push(format!("  \"{}\" ({})", criterion.criterion, criterion.path));
            lines.extend(criterion.problems.iter().map(|problem| format!("    {}: {}", problem.state, problem.reason)));
        }
        let first = if *state == State::Survived { "add a test that notices; then " } else { "" };
        lines.extend([
            format!("  next: {first}have a reviewer follow `deployproof evidence prompt {id}`"),
            String::new(),
        ]);
    }
    let all = counted(standings.len(), "requirement");
    let all = base.map_or(all.clone(), |base| format!("{all} that the change since {base} touches"));
    lines.push(match (failing.len(), base) {
        (0, Some(base)) if standings.is_empty() => format!("Passed: the change since {base} touches no requirement."),
        (0, _) => format!("Passed: evidence holds for {all}."),
        (count, _) => format!("Failed: evidence is lacking for {count} of {all}."),
    });
    page(lines)
}

pub fn list(standings: &[Standing]) -> String {
    let width = standings.iter().map(|standing| standing.requirement.id.len()).max().unwrap_or(0);
    let mut lines: Vec<String> = Vec::new();
    for Standing { requirement, state, criteria } in standings {
        lines.push(format!("{:width$}  {:13}  {}", requirement.id, state, clipped(&requirement.text, 100)));
        for criterion in criteria {
            let (state, record) = (criterion.state, criterion.record);
            let day = record.time.get(..10).unwrap_or_default();
            lines.push(format!("{:width$}    {state}: \"{}\", by {} on {day}", "", record.criterion, record.reviewer));
        }
    }
    let held = standings.iter().filter(|standing| standing.state == State::Killed).count();
    lines.extend([String::new(), format!("Evidence holds for {held} of {}.", counted(standings.len(), "requirement"))]);
    page(lines)
}

/// Instructions for a reviewer. They leave the choice of the mutation to whoever follows them.
pub fn prompt(standing: &Standing, records: &[Record], has_default_command: bool) -> String {
    let Requirement { id, text, file, line } = standing.requirement;
    let earlier: Vec<&Record> = records.iter().filter(|record| key(&record.requirement) == key(id)).collect();
    let probe = |record: &&Record| {
        let counting = standing.criteria.iter().find(|criterion| criterion.path == record.path);
        let state = counting.map_or("superseded", |criterion| criterion.state.into());
        format!("- \"{}\" ({state}), by {}: {}", record.criterion, record.reviewer, record.observation.headline())
    };
    let probes = if earlier.is_empty() { "None.".to_owned() } else { earlier.iter().map(probe).join("\n") };
    let ending = match earlier.last().map(|record| &record.observation.command) {
        Some(last) if !has_default_command || last.words.first().is_some_and(|program| program != "cargo") => {
            let folder = if last.folder == "" { "the project's root" } else { last.folder.as_str() };
            format!(
                " \\\n      -- {}\n\nThat is the command of the last probe, which ran it in {folder}.",
                quoted(&last.words)
            )
        }
        _ if has_default_command => {
            "\n\nThat runs the project's tests. To run another command, put it after `--`.".to_owned()
        }
        _ => " \\\n      -- TEST_COMMAND\n\nTEST_COMMAND is whatever runs the project's tests.".to_owned(),
    };
    page(vec![format!(
        "# Review of {id}

Find out whether the tests would notice if this requirement, from {file}:{line}, were broken:

> {id} {text}

If you wrote the code or the change under review, stop and hand this to someone else. An author's record does not count.

## What to do

1. Name the property that the requirement states. That is your criterion. If it states several, probe each on its own.
2. Find the code that provides the property. Choose from the requirement and the code, not from what the tests check.
3. Break that very property, and nothing else, as a plausible mistake would. The code must still build and run. A crash,
   a changed message or any other incidental breakage shows nothing about the requirement.
4. Run the probe. It works on a copy, so do not edit the working tree yourself.
5. If it is killed (exit 0), read each failure. If the tests failed for another reason than your criterion, probe again
   with the same criterion and a better mutation. If it survived (exit 1), you have found a gap: report it, and do not
   look for an easier mutation. Exit 2 is no verdict, and the message says why.
6. Commit the record that the probe writes.

## Earlier probes

{probes}

Only the newest record for each criterion counts. To replace one, give the same criterion.

## The command

In place of the second line you may give `--patch FILE`, or `--mutant ID` from `deployproof list`.

    deployproof probe --requirement {id} --criterion 'THE PROPERTY' --reviewer 'YOUR NAME <EMAIL>' \\
      --file FILE --line N --replace 'OLD' --with 'NEW'{ending}"
    )])
}
