//! Writes the copy of a test that can run any of its variants.

use std::collections::BTreeMap;

use super::Copy;
use crate::heal::random::Form;
use crate::heal::template::{Code, StepKind};
use crate::rust::heal::harness_build::{RANK, marked};
use crate::rust::heal::operation::MARK;

const MODULE: &str = "__deployproof_copy";

/// A part of a copy that the compiler may refuse without loss of the rest.
#[derive(Clone, Copy)]
pub enum Piece {
    Whole,
    /// Without it, the step stays as it is written.
    Step(usize),
    Slot(usize),
    Added(usize),
    /// A second test, which runs the copy on request.
    Server,
}

impl Piece {
    pub fn id(self, copy: usize) -> usize {
        let (rank, index) = match self {
            Piece::Whole => (0, 0),
            Piece::Step(step) => (1, step),
            Piece::Slot(slot) => (2, slot),
            Piece::Added(step) => (3, step),
            Piece::Server => (4, 0),
        };
        rank * RANK + copy * 100_000 + index
    }

    pub fn of_step(copy: &Copy, step: usize) -> Piece {
        if copy.template.steps[step].is_added() { Piece::Added(step) } else { Piece::Step(step) }
    }
}

/// The module that each module with a copy in it needs.
pub fn runtime() -> String {
    let prelude = "pub extern crate std; use self::std::prelude::v1::*; use self::std::format;";
    format!(
        "#[cfg(test)] mod {MODULE} {{ {prelude}\n{}}}",
        include_str!("runtime.rs").replace("use std::", "use self::std::")
    )
}

pub fn instrumented(index: usize, copy: &Copy, pieces: &BTreeMap<usize, ()>) -> String {
    let (template, frame, has) = (&copy.template, &copy.frame, |piece: Piece| pieces.contains_key(&piece.id(index)));
    let varied = |code: &Code| {
        code.render(|slot| {
            let written = &template.slots[slot].written;
            let usual = if template.slots[slot].form == Some(Form::Bytes) {
                format!("&{written}[..]")
            } else {
                written.clone()
            };
            let call = marked(Piece::Slot(slot).id(index), &format!("self::{MODULE}::value({slot}, {usual})"));
            if has(Piece::Slot(slot)) { call } else { written.clone() }
        })
    };
    let mut text = format!("{}{MARK}{index}{}", frame.before_name, frame.after_name);
    for (at, step) in template.steps.iter().enumerate() {
        let (piece, code) = (Piece::of_step(copy, at), varied(&step.code));
        let count = format!("self::{MODULE}::count({at}, {})", step.usual_count());
        let counted = |body: String| match step.most {
            0 | 1 => format!("if {count} > 0 {{ {body} }};"),
            _ => format!("for _ in 0..{count} {{ {body} }};"),
        };
        let whole = match &step.kind {
            _ if frame.is_macro => code,
            StepKind::Opening | StepKind::Binding(_) => format!("{count}; {code}"),
            StepKind::Action => counted(format!("{code};")),
            StepKind::Check => counted(format!("{code}; self::{MODULE}::see({at}, &(), true);")),
            StepKind::Assertion { subject, expected } => {
                let (subject, expected) = (varied(subject), expected.as_ref().map(varied).unwrap_or_default());
                counted(format!(
                    "match (&({subject}), &({expected})) {{ (left, right) => self::{MODULE}::see({at}, left, *left == *right) }}"
                ))
            }
            StepKind::Call | StepKind::View => {
                let end = if copy.last_steps.contains(&at) { format!("self::{MODULE}::end()") } else { String::new() };
                counted(format!(
                    "use self::{MODULE}::{{Hides, Shows}}; (&self::{MODULE}::Seen(&({code}))).show({at}); {end}"
                ))
            }
        };
        text += &match has(piece) {
            true => marked(piece.id(index), &whole),
            false if step.is_added() => String::new(),
            false if frame.is_macro => template.as_written(&step.code),
            false => format!("{count}; {}", super::write::statement(template.as_written(&step.code), &step.kind)),
        };
        text.push('\n');
    }
    let server = format!("#[test] fn {MARK}{}() {{ self::{MODULE}::serve({MARK}{index}) }}", Piece::Server.id(index));
    let server = if has(Piece::Server) { marked(Piece::Server.id(index), &server) } else { String::new() };
    marked(Piece::Whole.id(index), &(text + &frame.closing)) + &server
}
