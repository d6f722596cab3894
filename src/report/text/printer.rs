//! Lays out styled lines. All text passes through here, and comes out harmless.

use anstyle::{AnsiColor, Style};

use crate::base::model::GateStatus;
use crate::base::text::{counted, harmless, harmless_text, no_command};

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const RED: Style = AnsiColor::Red.on_default();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();

/// How many gaps, lost kills or findings the short form shows.
pub const MOST_DIAGNOSTICS: usize = 10;
/// How many items the short form shows of a list that needs no action.
pub const MOST_LISTED: usize = 3;
const FIELD_INDENT: usize = 6;
const LABEL_WIDTH: usize = 10;

pub fn colour(status: GateStatus) -> Style {
    match status {
        GateStatus::Passed => GREEN,
        GateStatus::NotChecked | GateStatus::Partial | GateStatus::Warning => YELLOW,
        GateStatus::Failed | GateStatus::Error => RED,
    }
}

#[derive(Default)]
pub struct Printer {
    pub text: String,
    /// No list is cut short.
    pub shows_all: bool,
}

impl Printer {
    pub fn line(&mut self, indent: usize, spans: &[(Style, &str)]) {
        let spans: Vec<(Style, String)> = spans.iter().map(|(style, text)| (*style, harmless(text))).collect();
        let plain: String = spans.iter().map(|(_, text)| text.as_str()).collect();
        let safe = no_command(&plain);
        if !plain.is_empty() {
            self.text += &" ".repeat(indent);
        }
        if safe == plain {
            self.text.extend(spans.iter().map(|(style, text)| format!("{style}{text}{style:#}")));
        } else {
            self.text += &safe;
        }
        self.text.push('\n');
    }

    pub fn blank(&mut self) {
        if !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    pub fn heading(&mut self, title: &str) {
        self.blank();
        self.line(0, &[(BOLD, title)]);
    }

    pub fn paragraph(&mut self, indent: usize, style: Style, text: &str) {
        harmless_text(text).lines().for_each(|line| self.line(indent, &[(style, line)]));
    }

    /// A labelled part of a diagnostic. Its lines are aligned under the first.
    pub fn field(&mut self, label: &str, style: Style, text: &str) {
        for (index, line) in harmless_text(text).lines().enumerate() {
            let label = format!("{:LABEL_WIDTH$}", if index == 0 { label } else { "" });
            self.line(FIELD_INDENT, &[(DIM, &label), (style, line)]);
        }
    }

    /// How many items to show of a list whose short form has `most`.
    pub fn limit(&self, most: usize) -> usize {
        if self.shows_all { usize::MAX } else { most }
    }

    pub fn list(&mut self, indent: usize, items: impl ExactSizeIterator<Item = String>) {
        let more = items.len().saturating_sub(self.limit(MOST_LISTED));
        items.take(self.limit(MOST_LISTED)).for_each(|item| self.paragraph(indent, PLAIN, &item));
        if more > 0 {
            self.line(indent, &[(DIM, &format!("… and {more} more"))]);
        }
    }

    /// Writes the first few of `items`, with their numbers from 1, and says how to see the rest.
    pub fn diagnostics<T>(&mut self, items: &[T], noun: &str, mut write: impl FnMut(&mut Printer, usize, &T)) {
        let limit = self.limit(MOST_DIAGNOSTICS);
        for (number, item) in (1..).zip(items).take(limit) {
            self.blank();
            write(self, number, item);
        }
        if items.len() > limit {
            let more = counted(items.len() - limit, &format!("more {noun}"));
            self.blank();
            self.line(
                2,
                &[(BOLD, &format!("… and {more}.")), (PLAIN, " The saved report has all, and --all prints them.")],
            );
        }
    }

    /// A list under a heading with its count; nothing if it is empty.
    pub fn section(&mut self, title: &str, items: impl Iterator<Item = String>) {
        let items = Vec::from_iter(items).into_iter();
        if items.len() > 0 {
            self.heading(&format!("{title} ({})", items.len()));
            self.list(2, items);
        }
    }
}
