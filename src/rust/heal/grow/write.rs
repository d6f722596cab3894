//! Turns a find into the text of a test.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::Copy;
use super::assertions::Assertions;
use crate::base::text::regex;
use crate::heal::find::Find;
use crate::heal::random::{Form, Literal, bytes, character};
use crate::heal::template::{Code, StepKind};
use crate::rust::heal::names::Names;
use crate::rust::heal::operation::CRATE;

const MOST_ASSERTIONS: usize = 3;

/// The modules on the way to one of the crate's types.
static WAY_TO_TYPE: LazyLock<Regex> = LazyLock::new(|| regex(&format!("{CRATE}::(?:[a-z_][a-z0-9_]*::)*")));

/// `value` in the manner of the literal that was `written` there.
pub fn spell_literal(value: &Literal, form: Form, written: &str) -> String {
    let suffix = || {
        written.find(['i', 'u']).or(written.rfind('f').filter(|_| form == Form::Float)).map_or("", |at| &written[at..])
    };
    match (value, form) {
        (Literal::Whole(number), Form::Bool) => (*number != 0).to_string(),
        (Literal::Whole(number), Form::Character) => format!("{:?}", character(*number)),
        (Literal::Whole(number), _) if written.starts_with('b') => {
            proc_macro2::Literal::byte_character(*number as u8).to_string()
        }
        (Literal::Whole(number @ 10..), _) if written.starts_with("0x") => format!("{number:#x}{}", suffix()),
        (Literal::Whole(number), _) => format!("{number}{}", suffix()),
        (Literal::Float(number), _) => format!("{number:?}{}", suffix()),
        (Literal::Text(text), Form::Bytes) => proc_macro2::Literal::byte_string(&bytes(text)).to_string(),
        (Literal::Text(text), _) => format!("{text:?}"),
    }
}

/// With the semicolon that a block's last statement may lack.
pub fn statement(code: String, kind: &StepKind) -> String {
    if code.ends_with([';', '}']) || *kind == StepKind::Opening { code } else { code + ";" }
}

pub struct Writer<'a> {
    pub names: &'a Names<'a>,
    pub assertions: &'a Assertions,
    pub copy: &'a Copy<'a>,
    pub find: &'a Find,
}

impl Writer<'_> {
    pub fn spell(&self, slot: usize, value: &Literal) -> String {
        let slot = &self.copy.template.slots[slot];
        spell_literal(value, slot.form.unwrap_or(Form::Text), &slot.written)
    }

    fn render(&self, code: &Code) -> String {
        self.find.render(&self.copy.template, code, |slot, value| self.spell(slot, value))
    }

    /// What follows the test's name, in several ways, the best first. `krate` is how it names the crate.
    pub fn drafts(&self, krate: &str) -> Vec<String> {
        let (frame, template) = (&self.copy.frame, &self.copy.template);
        if frame.is_macro {
            return vec![self.render(&template.steps[0].code) + &frame.closing];
        }
        let mut drafts = Vec::new();
        for is_lean in [true, false] {
            let mut steps = self.find.steps(template, is_lean);
            steps.pop();
            let start: String =
                steps.iter().map(|step| self.step(*step, template.count(&self.find.variant, *step))).collect();
            for ending in self.endings() {
                // Steps beyond the last may have opened blocks that the closing ends.
                let later = template.steps[self.find.step..].iter().filter(|step| step.kind == StepKind::Opening);
                let closing = if later.count() > 0 { "}" } else { &frame.closing };
                let whole = format!("{}\n{start}    {ending}\n{closing}", frame.after_name).replace("\r\n", "\n");
                drafts.extend([WAY_TO_TYPE.replace_all(&whole, "").into_owned(), whole.replace(CRATE, krate)]);
            }
        }
        drafts.into_iter().unique().collect()
    }

    /// The statements that lead to the difference, and the expression that shows it, on one line.
    pub fn summary(&self) -> String {
        self.find.subjects(&self.copy.template, |code| self.render(code)).join(" ")
    }

    /// A step that is there for what it does.
    fn step(&self, index: usize, count: usize) -> String {
        let (step, seen) = (&self.copy.template.steps[index], self.find.seen.get(&index));
        let (code, subject) = (self.render(&step.code), self.render(step.subject()));
        let code = match (&step.kind, seen) {
            (StepKind::Assertion { .. }, Some(seen)) if !seen.holds => self
                .assertions
                .on(self.names, &subject, (seen, None))
                .into_iter()
                .next()
                .unwrap_or(format!("let _ = {subject};")),
            (StepKind::Call, Some(seen)) if seen.shown.starts_with("Ok(") => format!("{code}.unwrap();"),
            (StepKind::Call, Some(seen)) if seen.shown.starts_with("Err(") => format!("assert!({code}.is_err());"),
            _ => statement(code, &step.kind),
        };
        match count {
            0..=2 => format!("    {code}\n").repeat(count),
            _ => format!("    for _ in 0..{count} {{\n        {code}\n    }}\n"),
        }
    }

    fn endings(&self) -> Vec<String> {
        let (find, template) = (self.find, &self.copy.template);
        let step = &template.steps[find.step];
        if find.original().is_told_from(find.mutated.as_ref()) {
            return vec![statement(self.render(&step.code), &step.kind)];
        }
        let earlier = self.step(find.step, template.count(&find.variant, find.step) - 1);
        let mut endings =
            self.assertions.on(self.names, &self.render(step.subject()), (find.original(), find.mutated.as_ref()));
        // A large number that comes of inputs in hex is read in hex.
        let mut inputs = find.steps(template, true).into_iter().flat_map(|at| template.steps[at].subject().slots());
        if let Ok(number @ 256..) = find.original().shown.parse::<u128>()
            && inputs.any(|slot| template.slots[slot].written.starts_with("0x"))
        {
            let in_hex = |ending: &String| ending.replace(&format!(", {number});"), &format!(", {number:#X});"));
            endings = endings.iter().map(in_hex).collect();
        }
        endings.iter().take(MOST_ASSERTIONS).map(|it| format!("{earlier}    {it}").trim_start().to_owned()).collect()
    }
}

#[test]
fn a_new_literal_keeps_the_manner_of_the_old() {
    let number = Form::Integer(0, 255);
    let cases = [
        (Literal::Whole(7), number, "1_u8", "7u8"),
        (Literal::Whole(255), number, "0xf0", "0xff"),
        (Literal::Whole(10), number, "b'a'", "b'\\n'"),
        (Literal::Float(2.0), Form::Float, "1.5f32", "2.0f32"),
        (Literal::Text("é\"".into()), Form::Bytes, "b\"a\"", "b\"\\xE9\\\"\""),
    ];
    for (value, form, written, expected) in cases {
        assert_eq!(spell_literal(&value, form, written), expected);
    }
}
