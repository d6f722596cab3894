//! A mutation as a record keeps it: edits that can be found again after their lines have moved.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::{Result, anyhow, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::files;
use super::mutation::{FileChange, Mutation};
use super::outline::{Outline, Sources};
use super::redact;
use crate::base::model::digest;
use crate::base::text::{BYTE_ORDER_MARK, clipped, indentation, line_end};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    #[default]
    ChangeLines,
    AddFile,
    DeleteFile,
    MakeExecutable,
    MakeNotExecutable,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Edit {
    pub action: Action,
    pub file: Utf8PathBuf,
    /// Where `before` stood at the time of the probe, from 1.
    pub line: usize,
    /// An insertion takes in the line beside it, so that it has something to be found by.
    pub before: Vec<String>,
    pub after: Vec<String>,
    /// Of the lines in `before`, or of the whole file for the other actions.
    pub hash: String,
    /// The function or other definition that holds the lines.
    pub within: String,
    /// How often the same lines occur there, and which of those these are, from 0.
    pub copies: usize,
    pub ordinal: usize,
    /// A hash of the line above and the line below, which tells copies apart once their number has changed.
    pub neighbours: String,
    /// A secret was taken out of `before` or `after`.
    pub redacted: bool,
}

impl Mutation {
    pub(super) fn edits(&self) -> Vec<Edit> {
        self.changes.iter().flat_map(edits_of).collect()
    }

    /// The recorded mutation, applied to the files as they are now.
    pub(super) fn from_edits(root: &Utf8Path, edits: &[Edit]) -> Result<Mutation> {
        let mut sources = Sources::new(root);
        let mut placed: Vec<(Range<usize>, &Edit)> = Vec::new();
        for edit in edits {
            ensure!(!edit.redacted, "the mutation held a secret, which its record leaves out; run the probe by hand");
            placed.push((edit.locate(&mut sources).map_err(|reason| anyhow!(reason))?, edit));
        }
        // From the bottom up, so that each edit leaves the places of the others alone.
        placed.sort_by_key(|(lines, _)| std::cmp::Reverse(lines.start));
        let mut changes: BTreeMap<Utf8PathBuf, FileChange> = BTreeMap::new();
        for (lines, edit) in placed {
            let path = files::inside(root, &edit.file)?;
            let old = match edit.action {
                Action::ChangeLines => Some(files::read_text(&root.join(&path))?),
                _ => files::read_lossy(&root.join(&path)).ok(),
            };
            let unchanged = FileChange { path: path.clone(), new: old.clone(), old, executable: None };
            let change = changes.entry(path).or_insert(unchanged);
            match edit.action {
                Action::ChangeLines => change.new = change.new.as_deref().map(|text| edit.splice(text, lines)),
                Action::AddFile => change.new = Some(edit.after.iter().flat_map(|line| [line, "\n"]).collect()),
                Action::DeleteFile => change.new = None,
                Action::MakeExecutable => change.executable = Some(true),
                Action::MakeNotExecutable => change.executable = Some(false),
            }
        }
        Mutation::new(changes.into_values().collect())
    }
}

fn lines_of(text: &str) -> Vec<&str> {
    text.trim_start_matches(BYTE_ORDER_MARK).lines().collect()
}

fn edits_of(change: &FileChange) -> Vec<Edit> {
    let (old_text, new_text) = (change.old.as_deref().unwrap_or_default(), change.new.as_deref().unwrap_or_default());
    let (old, new, outline) = (lines_of(old_text), lines_of(new_text), Outline::new(&change.path, old_text));
    let everything = hash(&outline, 0..old.len());
    let whole =
        |action| Edit { action, file: change.path.clone(), line: 1, hash: everything.clone(), ..Edit::default() };
    let mut edits: Vec<Edit> = if change.new.is_none() {
        vec![whole(Action::DeleteFile)]
    } else if old.iter().all(|line| line.trim().is_empty()) {
        vec![whole(Action::AddFile).with_text(&[], &new)]
    } else {
        let edit = |(from, to): (Range<usize>, Range<usize>)| {
            let within = outline.within(filled(&outline, from.clone()).next().unwrap_or(0)).to_owned();
            let edit =
                Edit { line: from.start + 1, hash: hash(&outline, from.clone()), within, ..whole(Action::ChangeLines) };
            let edit = edit.with_text(&old[from.clone()], &new[to]);
            let copies = edit.copies_in(&outline);
            let ordinal = copies.partition_point(|copy| copy.start < from.start);
            Edit { copies: copies.len(), ordinal, neighbours: neighbours(&outline, &from), ..edit }
        };
        hunks(&old, &new).into_iter().map(edit).collect()
    };
    let mode = change.executable.map(|set| if set { Action::MakeExecutable } else { Action::MakeNotExecutable });
    edits.extend(mode.map(whole));
    edits
}

/// The runs of old lines that change, with what they become. Each holds an old line that is not blank.
fn hunks(old: &[&str], new: &[&str]) -> Vec<(Range<usize>, Range<usize>)> {
    let is_filled = |line: &&str| !line.trim().is_empty();
    let mut hunks: Vec<(Range<usize>, Range<usize>)> = Vec::new();
    for operation in similar::capture_diff_slices(similar::Algorithm::Myers, old, new) {
        let (tag, from, to) = operation.as_tag_tuple();
        let lacks_line = |from: &Range<usize>| !old[from.clone()].iter().any(is_filled);
        let unfinished = hunks.last_mut().filter(|(last, _)| lacks_line(last));
        if tag == similar::DiffTag::Equal {
            // A hunk at the top of the file has no line above, and takes the first below.
            if let Some((last_from, last_to)) = unfinished {
                let taken = old[from.clone()].iter().position(is_filled).map_or(from.len(), |at| at + 1);
                (last_from.end, last_to.end) = (from.start + taken, to.start + taken);
            }
            continue;
        }
        let above = old[..from.start].iter().rposition(is_filled).filter(|_| lacks_line(&from));
        let start = above.unwrap_or(from.start);
        match hunks.last_mut() {
            Some((last_from, last_to)) if last_from.end >= start => (last_from.end, last_to.end) = (from.end, to.end),
            _ => hunks.push((start..from.end, to.start - (from.start - start)..to.end)),
        }
    }
    hunks
}

fn filled(outline: &Outline, lines: Range<usize>) -> impl DoubleEndedIterator<Item = usize> {
    lines.filter(|&at| !outline.lines[at].text.is_empty())
}

fn hash(outline: &Outline, lines: Range<usize>) -> String {
    digest(filled(outline, lines).map(|at| &outline.lines[at].text))
}

fn neighbours(outline: &Outline, lines: &Range<usize>) -> String {
    let beside = [filled(outline, 0..lines.start).next_back(), filled(outline, lines.end..outline.lines.len()).next()];
    digest(beside.map(|at| at.map_or("", |at| &outline.lines[at].text)))
}

impl Edit {
    fn with_text(self, before: &[&str], after: &[&str]) -> Edit {
        let [kept_before, kept_after] = [before, after].map(redact::lines);
        Edit { redacted: kept_before != before || kept_after != after, before: kept_before, after: kept_after, ..self }
    }

    /// Whether it changes lines of Rust, where a marker can show that they ran.
    pub(super) fn is_in_rust(&self) -> bool {
        self.action == Action::ChangeLines && self.file.extension() == Some("rs")
    }

    /// The lines, from 0, where the mutated code stands now; or why it is no longer there.
    pub(super) fn locate(&self, sources: &mut Sources) -> Result<Range<usize>, String> {
        let file = &self.file;
        let Some(outline) = sources.get(file) else {
            // An added file has its mode set after it is made.
            let expects_none = self.action != Action::DeleteFile && self.hash == digest([""; 0]);
            return if expects_none { Ok(0..0) } else { Err(format!("{file} is gone")) };
        };
        if self.action != Action::ChangeLines {
            let all: Range<usize> = 0..outline.lines.len();
            return if hash(&outline, all.clone()) == self.hash { Ok(all) } else { Err(format!("{file} has changed")) };
        }
        let mut copies = self.copies_in(&outline);
        let mut ordinal = self.ordinal;
        if copies.len() != self.copies {
            copies.retain(|copy| neighbours(&outline, copy) == self.neighbours);
            ordinal = if copies.len() == 1 { 0 } else { usize::MAX };
        }
        copies.get(ordinal).cloned().ok_or_else(|| format!("the mutated code at {file}:{} has changed", self.line))
    }

    fn copies_in(&self, outline: &Outline) -> Vec<Range<usize>> {
        let wanted: Vec<&str> = self.before.iter().map(|line| line.trim()).filter(|line| !line.is_empty()).collect();
        let starts: Vec<usize> = match wanted.first() {
            Some(_) if self.redacted => filled(outline, 0..outline.lines.len()).collect(),
            Some(first) => outline.lines_reading(first).to_vec(),
            None => Vec::new(),
        };
        let copy = |start: usize| Some(start..filled(outline, start..outline.lines.len()).nth(wanted.len() - 1)? + 1);
        let copies = starts.into_iter().filter(|&start| outline.within(start) == self.within).filter_map(copy);
        copies.filter(|lines| hash(outline, lines.clone()) == self.hash).collect()
    }

    /// Puts `after` in the place of `lines`, indented as they are now.
    fn splice(&self, text: &str, lines: Range<usize>) -> String {
        let body = text.trim_start_matches(BYTE_ORDER_MARK);
        let offset = |line: usize| text.len() - body.split_inclusive('\n').skip(line).map(str::len).sum::<usize>();
        let (start, end) = (offset(lines.start), offset(lines.end));
        let then = self.before.iter().find(|line| !line.trim().is_empty()).map_or("", |line| indentation(line));
        let now = indentation(&text[start..end]);
        let moved = |line: &String| match line.strip_prefix(then).filter(|rest| !rest.is_empty()) {
            Some(rest) => [now, rest, line_end(text)].concat(),
            None => [line, line_end(text)].concat(),
        };
        [&text[..start], &self.after.iter().map(moved).collect::<String>(), &text[end..]].concat()
    }

    /// The first line that differs, and the lines that go and come, without the line that an insertion took in.
    pub(super) fn difference(&self) -> (usize, &[String], &[String]) {
        let is_same = |(old, new): &(&String, &String)| old == new && !self.redacted;
        let head = self.before.iter().zip(&self.after).take_while(is_same).count();
        let (before, after) = (&self.before[head..], &self.after[head..]);
        let tail = before.iter().rev().zip(after.iter().rev()).take_while(is_same).count();
        (self.line.saturating_add(head), &before[..before.len() - tail], &after[..after.len() - tail])
    }

    /// What it does and where, to follow the word "broke".
    pub(super) fn describe(&self) -> String {
        let flat = |lines: &[String]| lines.iter().flat_map(|line| line.split_whitespace()).join(" ");
        let (old, new) = (flat(self.difference().1), flat(self.difference().2));
        // A long line is shown from a little before where it changes.
        let same = old.chars().zip(new.chars()).take_while(|(old, new)| old == new).count();
        let skipped = if same > 70 { same - 30 } else { 0 };
        let quote = |lines: &[String]| {
            let rest: String = flat(lines).chars().skip(skipped).collect();
            format!("`{}{}`", if skipped > 0 { "…" } else { "" }, clipped(&rest, 100))
        };
        let file = &self.file;
        match (self.action, self.difference()) {
            (Action::ChangeLines, (line, [], new)) => format!("the code at {file}:{line} (inserted {})", quote(new)),
            (Action::ChangeLines, (line, old, new)) if new.iter().all(|line| line.trim().is_empty()) => {
                format!("{} at {file}:{line} (deleted)", quote(old))
            }
            (Action::ChangeLines, (line, old, new)) => format!("{} at {file}:{line} (now {})", quote(old), quote(new)),
            (Action::AddFile, _) => format!("{file} (added)"),
            (Action::DeleteFile, _) => format!("{file} (deleted)"),
            (Action::MakeExecutable, _) => format!("{file} (made executable)"),
            (Action::MakeNotExecutable, _) => format!("{file} (no longer executable)"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOURCE: &str = "fn a() {\n    guard();\n    one();\n    guard();\n    two();\n}\nfn b() {\n    guard();\n}\n";

    fn edits(old: &str, new: &str) -> Vec<Edit> {
        edits_of(&FileChange { path: "f.rs".into(), old: Some(old.into()), new: Some(new.into()), executable: None })
    }

    fn replayed(edits: &[Edit], text: &str) -> Option<String> {
        let (_folder, root) = files::tree(&[("f.rs", text)]);
        Mutation::from_edits(&root, edits).ok()?.changes.remove(0).new
    }

    #[test]
    fn mutated_code_is_found_after_it_moves_and_not_after_it_changes() {
        let edits = edits(SOURCE, &SOURCE.replace("one();\n    guard();", "one();\n    broken();"));
        assert_eq!(edits[0].describe(), "`guard();` at f.rs:4 (now `broken();`)");
        let cases = [
            ("fn a", "fn new() {\n    guard();\n}\nfn a", Some(7)),
            ("    one();\n", "    one();\n\n    // Why.\n", Some(6)),
            ("fn a() {\n", "fn a() {\n    guard();\n", Some(5)),
            ("fn a() {\n    guard();", "fn a() {", Some(3)),
            ("\n", "\r\n", Some(4)),
            ("    ", "\t", Some(4)),
            ("guard();\n}", "other();\n}", Some(4)),
            ("guard();\n    two", "guard(1);\n    two", None),
            ("    guard();\n    two", "    two", None),
            ("    guard();\n    two", "    /*\n    guard();\n    */\n    two", None),
        ];
        for (old, new, line) in cases {
            let (_folder, root) = files::tree(&[("f.rs", &SOURCE.replace(old, new))]);
            let found = edits[0].locate(&mut Sources::new(&root));
            assert_eq!(found.ok().map(|lines| lines.start + 1), line, "{old:?} -> {new:?}");
        }
    }

    #[test]
    fn a_long_line_is_described_where_it_changes() {
        let (start, shown) = ("é".repeat(200), "é".repeat(30));
        let edits = edits(&format!("{start}<"), &format!("{start}>"));
        assert_eq!(edits[0].describe(), format!("`…{shown}<` at f.rs:1 (now `…{shown}>`)"));
    }

    #[test]
    fn a_replay_takes_the_indentation_and_line_ends_of_today() {
        let edits = edits("if a {\n  b();\n}\n", "if a {\n  b();\n  c();\n}\n");
        assert_eq!(edits[0].describe(), "the code at f.rs:3 (inserted `c();`)");
        assert_eq!(replayed(&edits, "x\r\nif a {\r\n\tb();\r\n}").unwrap(), "x\r\nif a {\r\n\tb();\r\n\tc();\r\n}");
    }

    #[test]
    fn any_mutation_replays_to_the_same_text_apart_from_blank_lines() {
        let mut random = fastrand::Rng::with_seed(3);
        let pieces = ["a\n", "b\n", "\n", "}\n", "fn f() {\n"];
        let filled = |text: &str| text.lines().filter(|line| !line.is_empty()).join("\n");
        for _ in 0..500 {
            let [old, new] =
                [(); 2].map(|()| (0..random.usize(..9)).map(|_| pieces[random.usize(..5)]).collect::<String>());
            if filled(&old) != filled(&new) {
                let again = replayed(&edits(&old, &new), &old);
                assert_eq!(again.as_deref().map(filled), Some(filled(&new)), "{old:?} -> {new:?}");
            }
        }
    }
}
