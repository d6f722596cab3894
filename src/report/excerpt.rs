//! Cuts a mutant's code down to what fits on a screen, around the exact columns of its change.

use unicode_width::UnicodeWidthStr;

use crate::base::model::Mutant;
use crate::base::text::{harmless, no_inline_command};

const MAX_LINES: usize = 4;
const MAX_CHARACTERS: usize = 100;
const CONTEXT: usize = 40;

/// The lines of a mutant before and after its edit. Their text is harmless.
pub(super) struct Excerpt {
    pub original: Vec<String>,
    pub mutated: Vec<String>,
    /// Carets to put under the first original line. `None` where redaction has moved the columns.
    pub carets: Option<String>,
}

impl Excerpt {
    pub fn of(mutant: &Mutant) -> Excerpt {
        let line: Vec<char> = mutant.original_code.lines().next().unwrap_or_default().chars().collect();
        let offset = |column: usize| column.saturating_sub(1).saturating_sub(mutant.indent).min(line.len());
        let start = offset(mutant.column);
        let end = if mutant.end_line == mutant.line { offset(mutant.end_column).max(start) } else { line.len() };
        let skip = if line.len() > MAX_CHARACTERS { start.saturating_sub(CONTEXT) } else { 0 };
        let width = |characters: &[char]| no_inline_command(&harmless(&String::from_iter(characters))).width();
        let head = String::from_iter(&line[..start]) + mutant.replacement.lines().next().unwrap_or_default();
        let carets = mutant.mutated_code.starts_with(head.trim()).then(|| {
            let before = usize::from(skip > 0) + width(&line[skip..start]);
            " ".repeat(before) + &"^".repeat(width(&line[start..end.min(skip + MAX_CHARACTERS)]).max(1))
        });
        Excerpt {
            original: cut(&mutant.original_code, skip, mutant.indent),
            mutated: cut(&mutant.mutated_code, skip, mutant.indent),
            carets,
        }
    }
}

/// Leaves out `skip` characters of the first line, and `indent` blanks of the others.
fn cut(code: &str, skip: usize, indent: usize) -> Vec<String> {
    let count = code.lines().count();
    let shown = if count > MAX_LINES { MAX_LINES - 1 } else { count };
    let mut lines: Vec<String> = Vec::new();
    for (index, line) in code.lines().take(shown).enumerate() {
        let blanks = line.chars().take(indent).take_while(|character| character.is_whitespace()).count();
        let mut rest = line.chars().skip(if index == 0 { skip } else { blanks });
        let text: String = rest.by_ref().take(MAX_CHARACTERS).collect();
        let opening = if index == 0 && skip > 0 { "…" } else { "" };
        lines.push(format!("{opening}{}{}", no_inline_command(&harmless(&text)), rest.next().map_or("", |_| "…")));
    }
    lines.extend((count > shown).then(|| format!("… {} more lines", count - shown)));
    lines
}
