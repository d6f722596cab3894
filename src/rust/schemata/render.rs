//! Writes the probes, ticks and switches into one file's text.

use std::collections::BTreeMap;
use std::ops::Range;

use super::outline::Function;
use super::place::{Form, Position, SwitchSite};
use super::quotes::Quote;
use super::runtime::CRATE_NAME as RUNTIME;
use super::runtime::layout::{EQUAL, GREATER, LESS, UNORDERED};
use super::splice::{Owner, Splices, Text, one_line};
use super::{File, MARKER_PREFIX, Placement, Schemata};

/// Which of several wraps around one range is outside.
const CONSTANT: u8 = 0;
const FUNCTION: u8 = 1;
const STATEMENT: u8 = 2;
const CONDITION: u8 = 3;
const EXPRESSION: u8 = 4;
const OPERANDS: u8 = 5;

pub(super) fn render(schemata: &Schemata, file: &File) -> (String, Vec<(Range<usize>, Owner)>) {
    let mut page = Page { schemata, source: &file.source.text, quotes: &file.quotes, splices: Splices::default() };
    for (range, entry, marker) in &file.marked_constants {
        match entry {
            Some(entry) => page.splices.replace(*entry..*entry, mark(*marker)),
            None => page.splices.wrap(range, CONSTANT, None, format!("{{ {} ", mark(*marker)).into(), " }".into()),
        }
    }
    for function in file.functions.clone() {
        page.function(function);
    }
    for Quote { call, literal } in page.quotes {
        page.splices
            .replace(call.clone(), literal.clone() + &"\n".repeat(page.source[call.clone()].matches('\n').count()));
    }
    page.splices.apply(page.source, 0..page.source.len())
}

/// The compiler lists this variable in its dependency file exactly if `cfg` lets it see the statement.
fn mark(marker: usize) -> String {
    format!("let _ = option_env!(\"{MARKER_PREFIX}{marker}\");")
}

/// The orderings for which a comparison holds.
fn truth(symbol: &str) -> u64 {
    match symbol {
        "<" => LESS,
        "<=" => LESS | EQUAL,
        ">" => GREATER,
        ">=" => GREATER | EQUAL,
        "==" => EQUAL,
        _ => LESS | GREATER | UNORDERED,
    }
}

struct Page<'a> {
    schemata: &'a Schemata<'a>,
    source: &'a str,
    quotes: &'a [Quote],
    splices: Splices,
}

impl Page<'_> {
    fn function(&mut self, index: usize) {
        let (function, unit) = (&self.schemata.functions[index], &self.schemata.units[index]);
        let owner = Some(Owner::Function(index));
        if !unit.probed || unit.muted {
            return self.splices.wrap(&function.body, FUNCTION, owner, Text::default(), Text::default());
        }
        let mut entry: Text = format!("{RUNTIME}::enter({}); ", unit.probe).into();
        entry = unit.mutants.first().into_iter().fold(entry, |entry, first| entry.then(&mark(*first)));
        let mut shared: BTreeMap<usize, (&SwitchSite, Vec<usize>)> = BTreeMap::new();
        let mut reached: Vec<(usize, usize)> = Vec::new();
        for &mutant in &unit.mutants {
            let switch = &self.schemata.switches[mutant];
            match &switch.placement {
                Placement::At(site @ SwitchSite { form: Form::Operands { operator, .. }, .. }) => {
                    shared.entry(operator.start).or_insert((site, Vec::new())).1.push(mutant);
                }
                Placement::At(site) => self.switch(function, mutant, site),
                Placement::Body { statement } => {
                    reached.extend(statement.map(|statement| (statement, mutant)));
                    let ask = if statement.is_some() { "is" } else { "on" };
                    let body = self.edited_copy(function, mutant, &function.body);
                    entry = entry.then(&format!("if {RUNTIME}::{ask}({}) {{ ", mutant + 1));
                    entry = entry.then_mutated(mutant, &format!("return {body};")).then(" } ");
                }
                Placement::Dropped(_) => {}
            }
        }
        match function.entry {
            Some(at) => {
                self.splices.wrap(&function.body, FUNCTION, owner, Text::default(), Text::default());
                self.splices.replace(at..at, entry);
            }
            None => {
                let brace = function.body.start;
                self.splices.replace(brace..brace, "{ ");
                self.splices.wrap(&function.body, FUNCTION, owner, entry, " }".into());
            }
        }
        for &head in &function.loop_heads {
            self.splices.replace(head..head, format!("{RUNTIME}::tick(); "));
        }
        for (statement, mutant) in reached {
            self.splices.replace(statement..statement, format!("{RUNTIME}::reach({}); ", mutant + 1));
        }
        for (site, mutants) in shared.into_values() {
            self.operands(site, mutants);
        }
    }

    /// The switch's number, as an argument.
    fn number(&self, mutant: usize) -> String {
        if self.schemata.switches[mutant].marks_itself {
            format!("{{ {} {} }}", mark(self.schemata.own_marker(mutant)), mutant + 1)
        } else {
            (mutant + 1).to_string()
        }
    }

    /// `range` with the mutant's edit made and no other switch in it, so that the text does not double at each level.
    fn edited_copy(&self, function: &Function, mutant: usize, range: &Range<usize>) -> String {
        let mutant = self.schemata.switches[mutant].mutant;
        let mut splices = Splices::default();
        let is_copied =
            |head: &&usize| range.contains(head) && (**head <= mutant.bytes.start || **head >= mutant.bytes.end);
        for &head in function.loop_heads.iter().filter(is_copied) {
            splices.replace(head..head, format!("{RUNTIME}::tick(); "));
        }
        let is_kept = |Quote { call, .. }: &&Quote| range.contains(&call.start) && !mutant.bytes.contains(&call.start);
        for Quote { call, literal } in self.quotes.iter().filter(is_kept) {
            splices.replace(call.clone(), literal.as_str());
        }
        splices.replace(mutant.bytes.clone(), mutant.replacement.as_str());
        one_line(&splices.apply(self.source, range.clone()).0)
    }

    fn switch(&mut self, function: &Function, mutant: usize, site: &SwitchSite) {
        let on = format!("{RUNTIME}::on({})", self.number(mutant));
        let (depth, open, close): (u8, Text, &str) = match site.form {
            Form::Statement => (STATEMENT, format!("if !{on} {{ ").into(), " }"),
            Form::Arm { .. } if site.range.is_empty() => {
                return self.splices.replace(site.range.clone(), format!(" if !{on} "));
            }
            Form::Arm { guard_binds: true } => (STATEMENT, format!("!{on} && ").into(), ""),
            Form::Arm { guard_binds: false } => (STATEMENT, format!("!{on} && (").into(), ")"),
            Form::Forced { quiet } => {
                let forced = &self.schemata.switches[mutant].mutant.replacement;
                let watch: String =
                    if quiet { format!("{RUNTIME}::seen({}, {forced}, ", mutant + 1) } else { "(".into() };
                (CONDITION, format!("(if {on} {{ {forced} }} else {{ {watch}").into(), ") })")
            }
            Form::Either(position) => {
                // Where a statement may start, a parenthesis would make a call or need a semicolon.
                let (before, between, after) = match position {
                    Position::Statement => ("", "; } else { ", "; }"),
                    Position::Tail => ("", " } else { ", " }"),
                    _ => ("(", " } else { ", " })"),
                };
                let open: Text = format!("{before}if {on} {{ ").into();
                let depth = if before.is_empty() { CONDITION } else { EXPRESSION };
                (
                    depth,
                    open.then_mutated(mutant, &self.edited_copy(function, mutant, &site.range)).then(between),
                    after,
                )
            }
            Form::Operands { .. } => unreachable!("operands are shared, and written apart"),
        };
        self.splices.wrap(&site.range, depth, Some(Owner::Switch(vec![mutant])), open, close.into());
    }

    /// A `match` keeps the operands' temporaries alive for as long as the plain expression did.
    fn operands(&mut self, site: &SwitchSite, mutants: Vec<usize>) {
        let Form::Operands { operator, compares } = &site.form else { return };
        let original = &self.source[operator.clone()];
        let (borrow, follow) = if *compares { ("&", "*") } else { ("", "") };
        let operation = |symbol: &str| format!("{follow}__left {symbol} {follow}__right");
        let mut close: Text = ")) { (__left, __right) => ".into();
        for &mutant in &mutants {
            let (number, replacement) = (self.number(mutant), self.schemata.switches[mutant].mutant.replacement.trim());
            let on = if *compares {
                format!("compare({number}, {}, __left, __right)", truth(original) ^ truth(replacement))
            } else {
                format!("on({number})")
            };
            close = close
                .then(&format!("if {RUNTIME}::{on} {{ "))
                .then_mutated(mutant, &operation(replacement))
                .then(" } else ");
        }
        close = close.then(&format!("{{ {} }} }})", operation(original)));
        self.splices.replace(operator.clone(), format!("), {borrow}("));
        self.splices.wrap(
            &site.range,
            OPERANDS,
            Some(Owner::Switch(mutants)),
            format!("(match ({borrow}(").into(),
            close,
        );
    }
}
