//! The source text for formats that show it. A report holds none, so it comes from the working tree.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use camino::Utf8Path;
use rayon::prelude::*;
use serde::Serialize;

use crate::base::collections::grouped;
use crate::base::model::{Judged, Mutant, Report};
use crate::base::paths;
use crate::base::secret::MASK;
use crate::base::secret::Redactor;

/// A damaged report could name any line, and the gap before it would have to be filled.
const MAX_LINE: usize = 2_000_000;
const MAX_COLUMN: usize = 10_000;
const LONG_LINE: usize = 400;
const CHANGED: &str = "has changed since the report was made";

/// A file that has mutants.
pub struct Source<'a> {
    pub file: &'a Utf8Path,
    /// Says so if the working tree no longer has the file that was measured.
    pub warning: Option<String>,
    pub(super) mutants: Vec<&'a Judged>,
    /// Redacted, without line ends.
    pub(super) lines: Vec<String>,
    /// Numbers of the lines in which redaction has moved the columns.
    masked: BTreeSet<usize>,
}

/// Both from 1. The column counts UTF-16 units, as JavaScript does.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub(super) struct Position {
    pub line: usize,
    pub column: usize,
}

pub fn read<'a>(root: &Utf8Path, report: &'a Report) -> Vec<Source<'a>> {
    let files = grouped(report.mutation_testing.measurement.mutants.iter().map(|it| (&*it.mutant.file, it)));
    let lengths: BTreeMap<&str, usize> = report.scope.target_files.iter().map(|one| (&*one.file, one.loc)).collect();
    let length = |file: &Utf8Path| lengths.get(file.as_str()).copied();
    files
        .into_par_iter()
        .map(|(file, mutants)| Source::new(file, length(file), mutants, text_inside(root, file)))
        .collect()
}

/// A saved report may come from anywhere, so it cannot have a file outside the repository read.
fn text_inside(root: &Utf8Path, file: &Utf8Path) -> Option<String> {
    let path = paths::real(root.join(file)).ok()?;
    (path.starts_with(root) && path.is_file()).then(|| fs::read_to_string(path).ok())?
}

impl<'a> Source<'a> {
    /// `length` is the number of lines that the file had.
    fn new(file: &'a Utf8Path, length: Option<usize>, mutants: Vec<&'a Judged>, text: Option<String>) -> Source<'a> {
        let lines = text.as_deref().map(redacted_lines);
        let quoted = |fault: &str| {
            (quoted_lines(&mutants), Some(format!("{file} {fault}; only the lines that the report quotes are shown")))
        };
        let (lines, warning) = match lines {
            None => quoted("cannot be read in the working tree"),
            Some(lines) if !mutants.iter().all(|judged| is_at_its_place(&judged.mutant, &lines)) => quoted(CHANGED),
            Some(lines) if length.is_some_and(|length| length != lines.len()) => {
                (lines, Some(format!("{file} {CHANGED}, though not on the lines of its mutants")))
            }
            Some(lines) => (lines, None),
        };
        let masked = lines.iter().enumerate().filter(|(_, line)| line.contains(MASK)).map(|(index, _)| index + 1);
        Source { file, warning, mutants, masked: masked.collect(), lines }
    }

    /// Where a mutant's edit starts and ends in `lines`. On a redacted line that is the whole line.
    pub(super) fn span(&self, mutant: &Mutant) -> [Position; 2] {
        let position = |line: usize, column: usize, if_masked: usize| {
            let line = line.clamp(1, self.lines.len().max(1));
            let before = if self.masked.contains(&line) { if_masked } else { column.saturating_sub(1) };
            let text = self.lines.get(line - 1).map_or("", String::as_str);
            Position { line, column: 1 + text.chars().take(before).map(char::len_utf16).sum::<usize>() }
        };
        [position(mutant.line, mutant.column, 0), position(mutant.end_line, mutant.end_column, usize::MAX)]
    }
}

fn redacted_lines(text: &str) -> Vec<String> {
    let mut redactor = Redactor::default();
    redactor.learn(text);
    redactor.redact(text.trim_start_matches('\u{feff}')).lines().map(str::to_owned).collect()
}

/// A report quotes only part of a very long line or body, and ends a cut with an ellipsis.
fn is_at_its_place(mutant: &Mutant, lines: &[String]) -> bool {
    let mut found = lines.get(mutant.line.saturating_sub(1)..).unwrap_or_default().iter();
    mutant.original_code.lines().take_while(|quoted| !quoted.contains('…')).all(|quoted| {
        found.next().is_some_and(|line| {
            let same = if line.len() > LONG_LINE { line.contains(quoted.trim()) } else { line.trim() == quoted.trim() };
            same || line.contains(MASK) || quoted.contains(MASK)
        })
    })
}

/// The file as far as the report knows it: each quoted line at its number, and blank lines between.
fn quoted_lines(mutants: &[&Judged]) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for Judged { mutant, .. } in mutants.iter().filter(|judged| (1..=MAX_LINE).contains(&judged.mutant.line)) {
        let code = " ".repeat(mutant.indent.min(MAX_COLUMN)) + &mutant.original_code;
        for (index, text) in (mutant.line - 1..).zip(code.lines()) {
            lines.resize(lines.len().max(index + 1), String::new());
            text.clone_into(&mut lines[index]);
        }
    }
    lines
}
